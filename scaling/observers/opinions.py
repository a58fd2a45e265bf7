"""Who attends in ratings: each rater's ratings are correlated with the others' of the same conditions.

A correlation ignores where on the scale a person rates, and how much of it they use. An attentive rater of
sensitivity s, whose conditions spread d times as widely as all that were rated, has Fisher's
z = asinh(s d). A guesser has 0, and someone who answers backwards the negative.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from scaling.arrays import Bools, Floats, Ints, sum_by
from scaling.model.observations import ObserverRecords
from scaling.observers.mixture import SENSITIVITIES, AttentionEvidence, Verdicts, classify, settle
from scaling.observers.raters import Raters

# The middle of a rating scale never fails a trap, so chance passes three points of five.
_GUESSERS_PASS = 0.6
_HIGHEST_CORRELATION = 0.999
_BIAS_ROUNDS = 3


@dataclass(frozen=True)
class RatersOfScale:
    """How the raters of one rating scale fare against each other.

    For each of the raters numbered `rater`: the number of conditions that they `shared` with others, and
    Pearson's `correlation` with those others' ratings, which is 0 if either does not vary.
    """

    verdicts: Verdicts
    rater: Ints
    shared: Floats
    correlation: Floats


def judge_raters(raters: Raters, records: ObserverRecords) -> list[RatersOfScale]:
    """Judge the raters of each rating scale that has any. `records` are those of all observers."""
    judged = []
    for scale in np.unique(raters.scale):
        members, rows = np.flatnonzero(raters.scale == scale), raters.scale[raters.rater] == scale
        condition = np.unique(raters.summary[rows], return_inverse=True)[1]
        own = records.take(raters.observer[members])
        ratings = raters.rater[rows] - members[0], condition, raters.value[rows]
        judged.append(settle(partial(_judge_without, members, *ratings, own), own.kept))
    return judged


def _judge_without(
    members: Ints, rater: Ints, condition: Ints, value: Floats, records: ObserverRecords, left_out: Bools
) -> RatersOfScale:
    """Classify the `members` of one scale, holding each to those others who are not `left_out`."""
    predicted, shared = _consensus(rater, condition, value, ~left_out[rater])
    count = sum_by(rater, shared, 0)
    x, y = (
        shared * (part - (sum_by(rater, part * shared, 0) / np.maximum(count, 1))[rater])
        for part in (predicted, value)
    )
    xx, xy, yy = (sum_by(rater, product, 0) for product in (x * x, x * y, y * y))
    varies = np.minimum(xx, yy) > 1e-12 * np.mean(value**2)
    correlation = np.divide(xy, np.sqrt(xx * yy), out=np.zeros(len(xy)), where=varies)
    z = np.arctanh(correlation.clip(-_HIGHEST_CORRELATION, _HIGHEST_CORRELATION))[:, None]
    spread = np.sqrt(xx / np.maximum(count, 1) * count.sum() / max(xx.sum(), 1e-300))
    attentive, precision = np.arcsinh(np.outer(spread, SENSITIVITIES)), np.maximum(count - 3, 0)[:, None]
    agreement, expected = precision * z * attentive, precision * attentive**2 / 2
    evidence = AttentionEvidence(
        agreement - expected, -agreement - expected, expected, np.zeros(len(count)), count
    )
    return RatersOfScale(classify(evidence, records, _GUESSERS_PASS), members, count, correlation)


def _consensus(rater: Ints, condition: Ints, value: Floats, counts: Bools) -> tuple[Floats, Bools]:
    """Predict each rating from the other ratings of its condition that count, less their raters' biases.

    The prediction is measured from the mean of all, and shrunk where the others are few. Also return whether
    there are any others.
    """
    raters_of = sum_by(condition, counts, 0)
    level = value - value[counts].mean()
    for _ in range(_BIAS_ROUNDS):
        quality = sum_by(condition, level * counts, 0) / (raters_of + 1)
        level = level - (sum_by(rater, level - quality[condition], 0) / np.bincount(rater))[rater]
    others = raters_of[condition] - counts
    return (sum_by(condition, level * counts, 0)[condition] - level * counts) / (others + 1), others > 0
