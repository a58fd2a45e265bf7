"""Pairs that anyone who looks can tell apart. Guessing shows on these, and they still measure a distance."""

import numpy as np
import pandas as pd

from scaling.arrays import Floats
from scaling.sampling.batch import BatchBuilder

# Chosen rightly 98 times in 100. A wider gap would add little evidence, and let one slip bend the scale.
_EASY_GAP_JOD = 3.0
_NEARLY_EASY_JOD = 2.5
# Where few conditions lie that far below the best of their content, this share of the lowest stands in.
_LOWEST_SHARE = 0.25
# What an earlier judgment of a pair costs it, in JOD away from that gap, so that the pairs vary.
_COST_OF_JUDGMENT_JOD = 0.02


def add_easy_pairs(batch: BatchBuilder, conditions: pd.DataFrame, guess: Floats | None, count: int) -> None:
    """Add up to `count` easy pairs: a poor condition, and a far better one of its content if the rules allow.

    `guess` has each condition's present score, or NaN. While nothing is known, the references are the better
    ones.
    """
    allowed = batch.allowed
    jod = pd.Series(np.nan if guess is None else guess, range(allowed.size))
    # One condition's early score is mostly luck, which its namesakes in other contents do not share.
    jod = (jod + jod.groupby([allowed.dataset, conditions["condition"].to_numpy()]).transform("mean")) / 2
    jod = jod.fillna(-1.0).mask(allowed.is_reference, 0.0)
    loss, scores = (jod.groupby(allowed.content).transform("max") - jod).to_numpy(), jod.to_numpy()
    tests = np.flatnonzero(~allowed.is_reference)
    if not len(tests):
        return
    # The poor come in random order. Should they run out of pairs, the rest of the lower half follows.
    poor_jod = min(_NEARLY_EASY_JOD, np.quantile(loss[tests], 1 - _LOWEST_SHARE))
    rows = batch.rng.permutation(tests[loss[tests] >= min(poor_jod, np.median(loss[tests]))])
    wanted = len(batch.pairs) + count
    for row in rows[np.argsort(-np.minimum(loss[rows], poor_jod), kind="stable")].tolist():
        if len(batch.pairs) >= wanted:
            break
        for among in (allowed.in_content[allowed.content[row]], allowed.candidates(row)):
            partners, judged = batch.partners(row, among)
            gap = scores[partners] - scores[row]
            # A pair of two contents is harder than its gap suggests, so it is the second choice.
            if (is_wide := gap >= min(_NEARLY_EASY_JOD, loss[row]) - 1e-9).any():
                cost = np.abs(gap - _EASY_GAP_JOD) + _COST_OF_JUDGMENT_JOD * judged
                batch.add(row, batch.cheapest(partners[is_wide], cost[is_wide]))
                break
