"""Ratings alone: mean opinion scores, on the rating scale itself. They are not JOD."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scaling.arrays import Bools, Floats, sum_by
from scaling.inference.diagnostics import Diagnostic
from scaling.inference.intervals import StandardErrors
from scaling.keys import KEY, some
from scaling.model.observations import ANONYMOUS, Observations, RatingSummaries
from scaling.model.reading import Sources, as_names, read_observations
from scaling.observers.attention import Attention, keeping, weighs_observers
from scaling.observers.raters import Raters, Recovery, recover
from scaling.tables import Source


@dataclass(frozen=True)
class Opinions:
    """Mean opinion scores, and what is known of those who gave them.

    `scores` has a row for each condition and rating scale, `observers` one for each observer and scale, and
    `conditions` one for each condition, with its factors. The scores are of the ratings that carry
    weight. `attention.weights` has everyone's, and `attention.guessing` sums them up.
    """

    scores: pd.DataFrame
    observers: pd.DataFrame
    diagnostics: list[Diagnostic]
    conditions: pd.DataFrame
    attention: Attention


def _recovered_half_width(raters: Raters, recovery: Recovery, summaries: RatingSummaries) -> Floats:
    """Half-width of the recovered scores' 95% Student-t intervals.

    The scale's zero is the mean of these raters' biases, so it is uncertain too.
    """
    size, scale = int(summaries.scale.max()) + 1, summaries.scale
    named, count = np.bincount(raters.summary, minlength=len(scale)), np.bincount(raters.rater)
    people, values = (sum_by(raters.scale, part, size) for part in (np.ones(len(count)), count))
    freedom = values - sum_by(scale, named > 0, size) - people + 1
    freedom = np.where((freedom[scale] > 0) & (named > 1), freedom[scale], np.nan)
    # Residuals are smaller than errors, and weights that were estimated are not the best ones.
    roughness = (1 + 6 * recovery.has_own_weight / count)[raters.rater]
    noise = sum_by(raters.summary, recovery.weight[raters.rater] * roughness, len(scale))
    noise *= values[scale] / freedom / np.where(named > 0, recovery.precision, np.nan) ** 2
    others = np.maximum(people - 1, 1)[scale]
    zero = sum_by(raters.scale, recovery.bias**2, size)[scale] / others / (others + 1)
    satterthwaite = (noise + zero) ** 2 / (noise**2 / freedom + zero**2 / others)
    return StandardErrors(np.sqrt(noise + zero), satterthwaite).half_width()


def _errors_of_means(data: Observations, raters: Raters) -> StandardErrors:
    """Standard errors of the plain means.

    One observer's repeats are not independent, so where there are any, their sum counts as one rating.
    """
    summaries, ratings, size = data.summaries, data.ratings, len(data.summaries.n)
    anonymous = ratings.observer == ANONYMOUS
    summary = np.append(raters.summary, ratings.summary[anonymous])
    n, value = (
        np.append(raters.repeats, ratings.n[anonymous]),
        np.append(raters.value, ratings.value[anonymous]),
    )
    repeated = sum_by(raters.summary, raters.repeats > 1, size) > 0
    freedom = np.where(repeated, np.bincount(summary, minlength=size) - 1, summaries.freedom)
    freedom = np.where(freedom > 0, freedom, np.nan)
    between = (
        sum_by(summary, (n * (value - summaries.mean[summary])) ** 2, size) * (freedom + 1) / summaries.n
    )
    return StandardErrors(
        np.sqrt(np.where(repeated, between, summaries.squares) / freedom / summaries.n), freedom
    )


def mean_opinion_scores(
    ratings: Sources,
    conditions: Source | None = None,
    *,
    observer_model: str | None = None,
    keep: str | Sequence[str] | None = None,
    across_contents: bool = False,
) -> Opinions:
    """Average ratings on the scale that was rated. `jodlab.mean_opinion_scores` is the everyday form of this.

    Parameters
    ----------
    ratings : path, DataFrame or a list of them
    conditions : path or DataFrame, optional
        Sets the order of the scores.
    observer_model : {"attention", "equal"}, optional
        `attention`, the default, gives no weight to raters who guess or answer backwards.
    keep : str or sequence of str, optional
        Observers who have full weight whatever their ratings.
    across_contents : bool
        Give each condition one score for all contents.

    Returns
    -------
    Opinions
        In its `scores`, `mos` is the plain mean, with Student's 95% interval where its spread is known.
        `recovered` corrects for each observer's bias and weighs the consistent ones more.

    References
    ----------
    The model of observers is that of Netflix's sureal, arXiv:2004.02067.

    Examples
    --------
    >>> import pandas as pd
    >>> ratings = pd.DataFrame({"condition": ["a", "b"], "user1": [5, 3], "user2": [4, 2]})
    >>> mean_opinion_scores(ratings).observers[["observer", "bias"]]
      observer  bias
    0    user1   0.5
    1    user2  -0.5
    """
    everyone = keeping(read_observations(None, ratings, conditions, None, across_contents), as_names(keep))
    attention = Attention(everyone, weighs_observers(observer_model))
    data = attention.observations
    summaries, raters = data.summaries, Raters.of(data)
    recovery = recover(raters, summaries.mean)
    errors = _errors_of_means(data, raters)
    half = errors.half_width()
    scores = data.conditions[KEY].take(summaries.condition).reset_index(drop=True)
    scores = scores.assign(
        rating_scale=[data.rating_scales[scale] for scale in summaries.scale],
        mos=summaries.mean,
        se=errors.se,
        mos_low=summaries.mean - half,
        mos_high=summaries.mean + half,
        sd=np.sqrt(summaries.squares / np.where(summaries.freedom > 0, summaries.freedom, np.nan)),
        ratings=pd.Series(summaries.n).where(summaries.counted).convert_dtypes(),
    )
    named = np.bincount(raters.summary, minlength=len(summaries.n))
    if (named > 1).any():
        quality = np.where(named > 0, recovery.quality, np.nan)
        half = _recovered_half_width(raters, recovery, summaries)
        scores = scores.assign(recovered=quality, recovered_low=quality - half, recovered_high=quality + half)
    if data is not everyone:
        raters, recovery = attention.raters, recover(attention.raters, everyone.summaries.mean)
    observers = raters.labels.assign(bias=recovery.bias, inconsistency=recovery.inconsistency)
    diagnostics = _diagnose(data, np.isnan(errors.se))
    if attention.applied:
        diagnostics += attention.guessing.diagnostics()
    return Opinions(scores, observers, diagnostics, data.conditions, attention)


def _diagnose(data: Observations, single: Bools) -> list[Diagnostic]:
    found = [
        Diagnostic(
            "ratings-only",
            "Ratings alone have no JOD unit. These are mean opinion scores on the scale that was rated; "
            "add comparisons of some of the conditions to get JOD.",
        )
    ]
    if len(np.unique(data.summaries.scale)) > 1:
        found.append(
            Diagnostic(
                "rating-scales",
                f"Means on different rating scales cannot be compared: {some(data.rating_scales)}.",
            )
        )
    if single.any():
        names = some(data.names(data.summaries.condition[single]))
        found.append(
            Diagnostic("bare-means", f"One observer, or a mean without sd and n, gives no interval: {names}.")
        )
    return found
