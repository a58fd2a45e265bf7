"""Screening of ratings: each observer's ratings against the others' scores of the same conditions."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from scaling.arrays import centred_by, sum_by
from scaling.model.reading import Sources, read_observations
from scaling.observers.attention import Attention
from scaling.observers.raters import recover
from scaling.screening.flags import FEWEST_ANSWERS, FEWEST_OBSERVERS, SIGNIFICANT_Z, seem_to_guess, with_flags

_INCONSISTENT_RATIO = 1.5


def screen_ratings(ratings: Sources) -> pd.DataFrame:
    """Flag observers whose ratings are erratic, or unrelated to those of the others.

    Guessing is judged by the model by which `scale` weighs raters. Bias and inconsistency are those of
    Netflix's sureal: ``rating = quality + bias + Normal(0, inconsistency)``. A bias alone is never flagged. A
    flag needs ratings of 10 conditions that others rated too, and 3 such observers on the rating scale.

    Parameters
    ----------
    ratings : path or pandas.DataFrame, or a list of them
        The ratings, as for `scale`: single ones, which name their observer.

    Returns
    -------
    pandas.DataFrame
        A row for each named `observer` on each `rating_scale`, with the number of `ratings` and these
        columns:

        - bias, inconsistency: the mean and the standard deviation of the observer's ratings about the
          recovered scores, in the units of the ratings.
        - correlation: Pearson's, with the others' scores of the same conditions; 0 if either does not vary.
        - outlier: strays from the others over 1.5 times as far as the median observer, and significantly so.
        - guessing: `p_guessing`, the probability that the ratings are chance or backwards, is over a half.
        - flagged, reason: whether either flag is set, and why in words.
        - weight, weight_reason: 0 or 1 under the attention model, and why in words.

    Raises
    ------
    ScalingError
        If a table cannot be read.

    Examples
    --------
    Eight simulated observers rate 40 conditions, and one of them answers at random.

    >>> import numpy as np
    >>> from scaling.planning import plain_design
    >>> from scaling.simulate import simulate_ratings
    >>> rng = np.random.default_rng(0)
    >>> table = simulate_ratings(plain_design(1, 39), np.linspace(0, -8, 40), 8, rng)
    >>> table.loc[table["observer"] == "o3", "rating"] = rng.uniform(-3, 5, 40)
    >>> found = screen_ratings(table)
    >>> found.loc[found["flagged"], ["observer", "outlier", "guessing"]]
      observer  outlier  guessing
    3       o3     True      True
    """
    return flag_raters(Attention(read_observations(None, ratings)))


def flag_raters(attention: Attention) -> pd.DataFrame:
    """Return the table of `screen_ratings` for the verdicts of a fit, such as a `Scale`'s `attention`."""
    raters, weights = attention.raters, attention.weights.query("task == 'ratings'")
    summary, rater = raters.summary, raters.rater
    recovery = recover(raters, attention.data.summaries.mean)
    shared = np.bincount(summary)[summary] > 1
    count, weight = sum_by(rater, shared, 0), recovery.weight[rater]
    # How far each rating lies from its condition's recovered score, had this rater not rated it.
    own = raters.value - recovery.bias[rater] - recovery.quality[summary]
    away = shared * own * (1 + weight / (recovery.precision[summary] - weight).clip(1e-300 + ~shared))
    variance = sum_by(rater, centred_by(rater, away, shared) ** 2, 0) / np.maximum(count - 1, 1)

    enough = count >= FEWEST_ANSWERS
    enough &= sum_by(raters.scale, enough, 0)[raters.scale] >= FEWEST_OBSERVERS
    usual = pd.Series(variance).where(enough).groupby(raters.scale).transform("median").to_numpy()
    ratio = variance / np.maximum(usual, 1e-12)
    rare = ndtr(-SIGNIFICANT_Z)
    erratic = enough & (ratio > _INCONSISTENT_RATIO**2) & (chdtrc(count - 1, ratio * (count - 1)) < rare)
    table = raters.labels.assign(
        bias=recovery.bias,
        inconsistency=recovery.inconsistency,
        correlation=np.concatenate([np.zeros(0), *(one.correlation for one in attention.of_scales)]),
        p_guessing=weights["p_guessing"].to_numpy(),
    )
    strays = [f"strays from the others {times:.1f} times as far as is usual" for times in np.sqrt(ratio)]
    return with_flags(
        table,
        weights,
        outlier=(erratic, strays),
        guessing=(seem_to_guess(weights, enough), weights["finding"].tolist()),
    )
