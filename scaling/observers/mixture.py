"""The model of a crowd: some people attend to the images, and the rest answer without looking.

There are two classes and no grades between them. Attention and the JOD unit trade against each other, so a
free attention for each person would stretch the scale. Attentive people still differ in sensitivity, which is
log-normal about the crowd's. Comparisons and ratings each supply the evidence, as log-likelihood ratios; this
module turns it into probabilities and verdicts.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, expit, logit, softmax

from scaling.arrays import Bools, Floats
from scaling.checking import FEWEST_ANSWERS
from scaling.model.observations import ObserverRecords

# Nobody loses their weight among fewer people who can be checked.
FEWEST_PEOPLE = 3
# Nor unless guessing is this probable. Much more would leave enough guessers in to shorten the scale.
_LIKELY_GUESSING = 0.7
# Nor unless their trials were so easy that a guesser would be expected to leave this log-likelihood ratio.
_LEAST_EXPECTED_EVIDENCE = 3.0
# Unless the others together beat chance by this log-likelihood ratio, there is nothing to hold anyone to.
_LEAST_EVIDENCE_OF_CROWD = 8.0
# The log-likelihood ratio that names a kind of carelessness.
_CLEAR_EVIDENCE = 2.0

SENSITIVITIES = np.geomspace(0.1, 6, 36)
_SD_OF_LOG_SENSITIVITY = 0.3
_SD_OF_LOG_CROWD_SENSITIVITY = 0.6
_LOGS = np.log(SENSITIVITIES)
# Column k is the distribution of people's sensitivities if the crowd's is the k-th.
_SPREAD = softmax(-0.5 * ((_LOGS[:, None] - _LOGS) / _SD_OF_LOG_SENSITIVITY) ** 2, axis=0)
# The share of guessers has a Beta(1, 3) prior. Rows are shares, and columns the crowd's sensitivities.
_SHARES = np.linspace(0.01, 0.79, 27)
_LOG_PRIOR = 2 * np.log1p(-_SHARES)[:, None] - 0.5 * (_LOGS / _SD_OF_LOG_CROWD_SENSITIVITY) ** 2
# People with fewer answers than this say too little of the crowd to be worth the arithmetic.
_FEWEST_TO_LEARN_FROM = 10

# Attentive people pass about this share of traps, until the data say more. That belief, and the likeness of
# one person's rate to the crowd's, are each worth so many traps.
_USUAL_PASS_RATE = 0.9
_WORTH_IN_TRAPS = 12.0


@dataclass(frozen=True)
class AttentionEvidence:
    """What each person's `answers` say of their class, as log-likelihood ratios against blind chance.

    `forwards` has a row for each person and a column for each of `SENSITIVITIES`: the ratio for attending
    with that sensitivity. `backwards` is the same for attending with the scale upside down. `habit` is the
    ratio for a careless habit, such as keeping to one side, or 0.
    """

    forwards: Floats
    backwards: Floats
    habit: Floats
    answers: Floats

    @property
    def expected(self) -> Floats:
        """How far below 0 a guesser, whose answers go either way, would leave `forwards` on average."""
        return -(self.forwards + self.backwards) / 2


@dataclass(frozen=True)
class Verdicts:
    """Each person's probability of `guessing`, and what follows from it.

    Someone who `has_enough` answers is `checked` if their trials could have shown guessing. `careless` marks
    those who are checked and likely guessing. Of those, the answers of the `backwards` run against the scale,
    and the `one_sided` keep to a side. The `dissenting` would be careless, but that they agree with each
    other. `crowd` is the posterior probability that the crowd has each of `SENSITIVITIES`.
    """

    guessing: Floats
    has_enough: Bools
    checked: Bools
    careless: Bools
    backwards: Bools
    one_sided: Bools
    dissenting: Bools
    crowd: Floats


def classify(
    evidence: AttentionEvidence, left_out: Bools, records: ObserverRecords, guessers_pass: float
) -> Verdicts:
    """Learn the share of guessers and the sensitivity of the rest, and judge each person in that light.

    The evidence holds everyone to the answers of those who are not `left_out`. Traps add to it. A guesser
    passes the share `guessers_pass` of them; what an attentive person passes is learned, so traps that are
    too hard count for little.
    """
    agrees = evidence.forwards[~left_out].sum(axis=0).max() >= _LEAST_EVIDENCE_OF_CROWD
    forwards, backwards = (
        agrees * _over_sensitivities(ratios) - evidence.habit[:, None]
        for ratios in (evidence.forwards, evidence.backwards)
    )
    answers, guessing = evidence.answers + records.traps, np.zeros(len(forwards))
    for _ in range(3 if records.traps.any() else 1):
        of_traps, expected = _trap_evidence(records, guessing, guessers_pass)
        ratios = forwards + of_traps[:, None]
        share, crowd = _crowd(ratios[answers >= _FEWEST_TO_LEARN_FROM])
        guessing = expit(logit(share) - ratios @ crowd)
    expected += agrees * evidence.expected @ crowd
    has_enough = answers >= FEWEST_ANSWERS
    checked = has_enough & (expected >= _LEAST_EXPECTED_EVIDENCE)
    # A verdict is a contrast with people who did attend. Without those, the task may simply be too hard.
    attentive = (checked & (guessing < 0.5)).sum()
    checked &= checked.sum() >= FEWEST_PEOPLE and attentive >= max(2, (1 - _SHARES[-1]) * checked.sum())
    # However many others guess, a person's own answers must speak against them.
    careless = checked & (guessing > max(_LIKELY_GUESSING, share))
    is_backwards, one_sided = (
        careless & (ratio > _CLEAR_EVIDENCE) for ratio in (backwards @ crowd, evidence.habit)
    )
    nobody = np.zeros(len(careless), bool)
    return Verdicts(guessing, has_enough, checked, careless, is_backwards, one_sided, nobody, crowd)


def _over_sensitivities(log_ratios: Floats) -> Floats:
    """Average the ratios at each sensitivity of a person into ratios at each sensitivity of the crowd."""
    largest = log_ratios.max(axis=1, keepdims=True)
    return np.asarray(largest + np.log(np.exp(log_ratios - largest) @ _SPREAD))


def _crowd(ratios: Floats) -> tuple[float, Floats]:
    """Return the posterior mean of the share of guessers, and the posterior of the crowd's sensitivity."""
    attentive = expit(ratios)  # One likelihood over the sum of both, which cannot overflow.
    mixed = np.array([np.log(share + (1 - 2 * share) * attentive).sum(axis=0) for share in _SHARES])
    posterior = softmax(mixed + np.logaddexp(0, ratios).sum(axis=0) + _LOG_PRIOR)
    return float(_SHARES @ posterior.sum(axis=1)), posterior.sum(axis=0)


def _trap_evidence(records: ObserverRecords, guessing: Floats, guessers_pass: float) -> tuple[Floats, Floats]:
    """Return the log-likelihood ratio of each person's traps, and how far below 0 a guesser's would be."""
    passed, attending = records.traps - records.failed_traps, 1 - guessing
    rate = (attending @ passed + _USUAL_PASS_RATE * _WORTH_IN_TRAPS) / (
        attending @ records.traps + _WORTH_IN_TRAPS
    )
    a, b = _WORTH_IN_TRAPS * rate, _WORTH_IN_TRAPS * (1 - rate)

    def ratio(passes: Floats) -> Floats:
        fails = records.traps - passes
        by_chance = passes * np.log(guessers_pass) + fails * np.log1p(-guessers_pass)
        return np.asarray((rate > guessers_pass) * (betaln(a + passes, b + fails) - betaln(a, b) - by_chance))

    return ratio(passed), -ratio(guessers_pass * records.traps)
