"""The function through which every sampler is called."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from scaling.errors import ScalingError
from scaling.sampling.batch import BatchBuilder, pair_counts
from scaling.sampling.easy import add_easy_pairs
from scaling.sampling.information import information, rows_in_fit
from scaling.sampling.plain import all_pairs, random_pairs
from scaling.sampling.rules import AllowedPairs, PairRules
from scaling.sampling.similar import similar_quality
from scaling.scores.jod import scale
from scaling.scores.result import Scale

SAMPLERS = ("information", "similar-quality", "random", "all-pairs")
_EVERY_PAIR = PairRules()


def choose_pairs(
    conditions: pd.DataFrame,
    *,
    sampler: str,
    count: int,
    fit: Scale | None = None,
    pending: pd.DataFrame | None = None,
    guess: ArrayLike | None = None,
    taken: pd.DataFrame | None = None,
    earlier: pd.DataFrame | None = None,
    rated: ArrayLike | None = None,
    rules: PairRules = _EVERY_PAIR,
    repeats: int = 6,
    easy_share: float = 0.0,
    seed: int,
) -> pd.DataFrame:
    """Choose the next batch of pairs to be judged.

    A pair comes once in a batch, with its two sides in random order. The same arguments give the same pairs.

    Parameters
    ----------
    conditions : pandas.DataFrame
        A row for each condition, with the columns dataset, content, condition and is_reference, and any
        factors; for example the `conditions` of a result of `scale`.
    sampler : {"information", "similar-quality", "random", "all-pairs"}
        `information` takes the pairs expected to lower the error of the scale most. `similar-quality` is
        UPIQ's way [1]_: pairs within each dataset, then pairs of similar score across datasets. `random`
        draws a condition and then a partner. `all-pairs` takes every allowed pair in turn, the least judged
        first.
    count : int
        The number of pairs wanted. Fewer come back only when the rules leave no more.
    fit : Scale, optional
        For `information`: the present result of `scale` for these conditions, independent or pooled. Without
        one, no answer is known, and all of `taken` and `earlier` count as still to come.
    pending : pandas.DataFrame, optional
        For `information`: the judgments asked for that `fit` does not hold yet, in the form of `taken`.
    guess : array_like, optional
        For `similar-quality`: each condition's present score in JOD, or NaN where it is unknown. The
        `provisional` scores of a result of `scale` are made for this.
    taken : pandas.DataFrame, optional
        The judgments made or asked for in this study: columns a and b of row positions in `conditions`, and
        count. They count towards the `max_repeats` of the rules.
    earlier : pandas.DataFrame, optional
        Imported comparisons, in the same form. They show what is linked, but count towards no cap.
    rated : array_like of bool, optional
        For `similar-quality`: whether each condition has ratings.
    rules : PairRules, optional
        Which pairs are allowed. By default all are, except pairs of two references.
    repeats : int, default 6
        The number of judgments that each chosen pair will get. `information` does best with 1.
    easy_share : float, default 0
        The share of the pairs that are to be easy, about 3 JOD apart by `guess` or `fit`, so that guessing
        shows. They are spread evenly over the batch.
    seed : int
        The seed of every random choice.

    Returns
    -------
    pandas.DataFrame
        A row for each pair, with columns a and b of row positions in `conditions`. With an `easy_share`,
        a third column marks the `easy` ones.

    Raises
    ------
    ScalingError
        If the sampler is unknown, an argument does not match `conditions`, or `repeats` is under 1 or over
        the rules' `max_repeats`.

    References
    ----------
    .. [1] Mikhailiuk, Perez-Ortiz, Yue, Suen and Mantiuk, arXiv:2012.10758 (UPIQ).

    Examples
    --------
    Three of four conditions have been compared, so the most informative pairs all involve the fourth.

    >>> import pandas as pd
    >>> import scaling
    >>> conditions = pd.DataFrame({"condition": ["ref", "high", "low", "new"]})
    >>> comparisons = pd.DataFrame(
    ...     [("ref", "high", "a", 20), ("ref", "high", "b", 10)]
    ...     + [("high", "low", "a", 20), ("high", "low", "b", 10)],
    ...     columns=["condition_a", "condition_b", "choice", "count"],
    ... )
    >>> result = scaling.scale(comparisons, conditions=conditions, reference="ref")
    >>> pairs = choose_pairs(result.conditions, sampler="information", count=3, fit=result, repeats=1, seed=0)
    >>> names = result.conditions["condition"].to_numpy()
    >>> sorted(sorted(pair) for pair in names[pairs.to_numpy()].tolist())
    [['high', 'new'], ['low', 'new'], ['new', 'ref']]
    """
    size = len(conditions)
    scores = None if guess is None else np.asarray(guess, float)
    has_ratings = np.zeros(size, bool) if rated is None else np.asarray(rated, bool)
    if sampler not in SAMPLERS:
        raise ScalingError(f"There is no sampler '{sampler}'. Use one of: {', '.join(SAMPLERS)}.")
    if has_ratings.shape != (size,) or (scores is not None and scores.shape != (size,)):
        raise ScalingError(f"guess and rated need one value for each of the {size} conditions.")
    if repeats < 1 or (rules.max_repeats is not None and repeats > rules.max_repeats):
        raise ScalingError(
            f"A pair cannot get {repeats} judgments: the least is 1 and the most is max_repeats."
        )
    batch = BatchBuilder(
        AllowedPairs(conditions, rules), pair_counts(taken, size), count if size > 1 else 0, repeats, seed
    )
    if easy_share:
        # Rounded at random, so that small batches hold the share too.
        wanted = int(easy_share * batch.count + batch.rng.random())
        known = scores if fit is None or scores is not None else fit.provisional[rows_in_fit(conditions, fit)]
        add_easy_pairs(batch, conditions, known, min(wanted, batch.count))
    easy = len(batch.pairs)
    if sampler == "random":
        random_pairs(batch)
    elif sampler == "all-pairs":
        all_pairs(batch)
    elif sampler == "information" and not batch.is_full:
        unseen = pair_counts(pending, size) if fit else batch.taken + pair_counts(earlier, size)
        information(batch, conditions, fit or scale(conditions=conditions), unseen)
    elif not batch.is_full:
        similar_quality(batch, scores, pair_counts(earlier, size), has_ratings)
    pairs = batch.rng.permuted(np.array(batch.pairs, np.intp).reshape(-1, 2), axis=1)
    table = pd.DataFrame(pairs, columns=["a", "b"])
    if not easy_share:
        return table
    places = np.concatenate([(np.arange(size) + 0.5) / max(size, 1) for size in (easy, len(table) - easy)])
    return (
        table.assign(easy=table.index < easy).take(np.argsort(places, kind="stable")).reset_index(drop=True)
    )
