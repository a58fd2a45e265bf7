"""Who attends in ratings: each rater's ratings are correlated with the others' of the same conditions.

A correlation ignores where on the scale a person rates, and how much of it they use. An attentive rater of
sensitivity s, whose conditions spread d times as widely as all that were rated, has Fisher's
z = asinh(s d). A guesser has 0, and someone who answers backwards the negative.
"""

import numpy as np

from scaling.arrays import Bools, Floats, Ints, centred_by, sum_by
from scaling.model.observations import Observations
from scaling.observers.camps import Stances
from scaling.observers.mixture import SENSITIVITIES, AttentionEvidence, Verdicts, classify
from scaling.observers.raters import Raters
from scaling.observers.rounds import settle

# The middle of a rating scale never fails a trap, so chance passes three points of five.
_GUESSERS_PASS = 0.6
_HIGHEST_CORRELATION = 0.999
_BIAS_ROUNDS = 3


class RatersOfScale:
    """The `verdicts` on the raters of one rating scale, whose numbers among all raters are `members`.

    `correlation` is Pearson's, of each one's ratings with the others' of the same conditions. It is 0 if
    either does not vary.
    """

    correlation: Floats

    def __init__(self, data: Observations, raters: Raters, scale: int) -> None:
        self.members, rows = np.flatnonzero(raters.scale == scale), raters.scale[raters.rater] == scale
        self._rater, self._value = raters.rater[rows] - self.members[0], raters.value[rows]
        self._condition = np.unique(raters.summary[rows], return_inverse=True)[1]
        self._repeats = raters.repeats[rows]
        self._is_reference = data.is_reference[data.summaries.condition[raters.summary[rows]]]
        self._records = data.records.take(raters.observer[self.members])
        self.verdicts = settle(self, self._records.kept)

    def judge_without(self, left_out: Bools) -> Verdicts:
        """Classify every rater by their correlation with those others who are not left out."""
        rater = self._rater
        predicted, noise = _consensus(rater, self._condition, self._value, ~left_out[rater])
        shared = np.isfinite(predicted)
        x, y = (centred_by(rater, values, shared) for values in (np.nan_to_num(predicted), self._value))
        xx, xy, yy, count = (sum_by(rater, product, 0) for product in (x * x, x * y, y * y, shared))
        varies = np.minimum(xx, yy) > 1e-12 * np.mean(self._value**2)
        self.correlation = np.divide(xy, np.sqrt(xx * yy), out=np.zeros(len(xy)), where=varies)
        z = np.arctanh(self.correlation.clip(-_HIGHEST_CORRELATION, _HIGHEST_CORRELATION))[:, None]
        # Nobody can be expected to follow the part of a prediction's spread that is its noise.
        real = np.maximum(xx - sum_by(rater, noise, 0), 0) ** 2 / np.maximum(xx, 1e-300)
        spread = np.sqrt(real / np.maximum(count, 1) * count.sum() / max(real.sum(), 1e-300))
        attentive, precision = np.arcsinh(np.outer(spread, SENSITIVITIES)), np.maximum(count - 3, 0)[:, None]
        agreement, expected = precision * z * attentive, precision * attentive**2 / 2
        answers = sum_by(rater, shared * self._repeats, 0)
        evidence = AttentionEvidence(agreement - expected, -agreement - expected, 0 * count, answers)
        return classify(evidence, left_out, self._records, _GUESSERS_PASS)

    def stances(self, people: Bools) -> Stances:
        """Standardise each of these raters' ratings."""
        own = people[self._rater]
        return Stances(self._rater[own], self._condition[own], self._standardised()[own], np.ones(own.sum()))

    def prefer_references(self) -> Bools:
        """Mark the raters who put the references clearly at the same end of the scale as most raters do."""
        total, count = (
            sum_by(self._rater, self._is_reference * part, 0) for part in (self._standardised(), 1)
        )
        return np.asarray(np.sign(np.median(total)) * total > np.sqrt(count))

    def _standardised(self) -> Floats:
        centred = centred_by(self._rater, self._value, np.ones(len(self._value), bool))
        sd = np.sqrt(sum_by(self._rater, centred**2, 0) / np.bincount(self._rater))[self._rater]
        return np.asarray(
            np.divide(centred, sd, out=np.zeros(len(sd)), where=sd > 1e-9 * np.abs(self._value))
        )


def _consensus(rater: Ints, condition: Ints, value: Floats, counts: Bools) -> tuple[Floats, Floats]:
    """Predict each rating from the other ratings of its condition that count, less their raters' biases.

    The prediction is measured from the mean of all and shrunk where the others are few; it is NaN where there
    are none. Also return the variance of its noise.
    """
    raters_of = sum_by(condition, counts, 0)
    level = value - value[counts].mean()
    for _ in range(_BIAS_ROUNDS):
        quality = sum_by(condition, level * counts, 0) / (raters_of + 1)
        level = level - (sum_by(rater, level - quality[condition], 0) / np.bincount(rater))[rater]
    total, others = sum_by(condition, level * counts, 0), raters_of[condition] - counts
    within = counts @ (level - (total / np.maximum(raters_of, 1))[condition]) ** 2
    variance = within / max(counts.sum() - (raters_of > 0).sum(), 1)
    predicted = (total[condition] - level * counts) / np.where(others > 0, others + 1, np.nan)
    return predicted, variance * others / (others + 1) ** 2
