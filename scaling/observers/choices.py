"""Who attends in comparisons: each choice is set against what all the other answers predict.

An attentive person of sensitivity s chooses an image that leads by d JOD with the probability
`0.02 + 0.96 Phi(s d / 1.4826)`. A careless one tosses a coin, or favours a side. The crowd's sensitivity is 1
if the fit has the right unit, and more while guessers still shrink it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln

from scaling.arrays import Bools, Floats
from scaling.inference.bootstrap import reweighted
from scaling.model.factorisation import one_blas_thread
from scaling.model.fitting import Fit
from scaling.model.observations import ObserverRecords
from scaling.model.thurstone import probit
from scaling.observers.mixture import SENSITIVITIES, AttentionEvidence, Verdicts, classify, settle
from scaling.observers.votes import LEADS_JOD, Votes

# Even careful people press the wrong key now and then.
_LAPSE = 0.02
_CHANCE = _LAPSE + (1 - 2 * _LAPSE) * probit(np.outer(LEADS_JOD, SENSITIVITIES)).win
_LOG_RATIO = np.log(2 * _CHANCE)
# The log-likelihood ratio, at the best sensitivity, from which choices clearly depend on the images.
_FOLLOWS_THE_IMAGES = 5.0
# The length of a solver's last step. The error that it leaves is far smaller.
_TOLERANCE_JOD = 0.4


@dataclass(frozen=True)
class Choosers:
    """How each observer's comparisons fare against the others'.

    `leads_jod` is the predicted lead of the image that got each of the `votes`, and `by_lead` sums each
    observer's votes by that. `left_share` is the share of an observer's choices, ties apart, that went to
    side a, or NaN if sides are not recorded. `jod` holds the rough scores that the votes were last held to.
    """

    verdicts: Verdicts
    votes: Votes
    leads_jod: Floats
    by_lead: Floats
    left_share: Floats
    jod: Floats

    def left_deserved(self) -> Floats:
        """Return the `left_share` that is expected of each observer, if they are like the crowd."""
        votes, chance = self.votes, np.interp(self.leads_jod, LEADS_JOD, _CHANCE @ self.verdicts.crowd)
        deserved = votes.total(votes.is_decided * np.where(votes.is_left, chance, 1 - chance))
        return deserved / np.maximum(votes.decided, 1)

    def log_likelihood(self) -> tuple[Floats, Floats]:
        """Return the mean log-likelihood of each observer's answers, if they are like the crowd.

        Also return by how many standard deviations that falls short of what is expected of them.
        """
        chance = _CHANCE @ self.verdicts.crowd
        log_odds, votes = np.log(chance / (1 - chance)), self.votes.answers
        mean = np.divide(
            self.by_lead @ np.log(chance), votes, out=np.full(len(votes), np.log(0.5)), where=votes > 0
        )
        variance = self.by_lead @ (chance * (1 - chance) * log_odds**2)
        return mean, self.by_lead @ ((chance - 1) * log_odds) / np.sqrt(variance + 1e-9)


@one_blas_thread()
def judge_choosers(fit: Fit) -> Choosers:
    """Judge every observer's comparisons, starting from a `fit` in which all weigh the same."""
    votes, solution = Votes(fit), fit.solution
    records = fit.observations.records.only(votes.answers > 0)

    def judge_without(left_out: Bools) -> Choosers:
        nonlocal solution
        if left_out.any():
            likelihood = reweighted(fit, np.append(~left_out, True).astype(np.int64))
            solution = fit.solve_again(likelihood.at(solution.point.theta), _TOLERANCE_JOD)
        jod = solution.point.theta[: fit.observations.size]
        return _judge(votes, votes.leads_jod(solution, left_out), records, jod)

    return settle(judge_without, records.kept)


def _judge(votes: Votes, leads_jod: Floats, records: ObserverRecords, jod: Floats) -> Choosers:
    """Classify the observers, given the predicted lead of the image that got each vote."""
    by_lead, left, right = votes.by_lead(leads_jod), votes.left, votes.decided - votes.left
    forwards, backwards = by_lead @ _LOG_RATIO, by_lead @ _LOG_RATIO[::-1]
    has_sides = _has_sides(left, right, forwards)
    # Half of the careless toss a fair coin, and half a bent one, whose bias is drawn from Beta(2, 2).
    bent = betaln(2 + left, 2 + right) - betaln(2, 2) + votes.decided * np.log(2)
    habit = has_sides * (np.logaddexp(0, bent) - np.log(2))
    evidence = AttentionEvidence(forwards, backwards, -(forwards + backwards) / 2, habit, votes.answers)
    verdicts = classify(evidence, records, guessers_pass=0.5)

    return Choosers(
        verdicts, votes, leads_jod, by_lead, left / np.where(has_sides, votes.decided, np.nan), jod
    )


def _has_sides(left: Floats, right: Floats, forwards: Floats) -> Bools:
    """Mark those whose choices of a side are real, and no artefact of a table that lists the winner first.

    Such a table shows as a whole crowd that never changes sides; or, beside other tables, as people who never
    do and yet follow the images, singly or taken together.
    """
    is_listed = np.full(len(left), not (left.any() and right.any()))
    for never_changes in (left == 0, right == 0):
        evidence = np.maximum(forwards.max(axis=1), forwards[never_changes].sum(axis=0).max())
        is_listed |= never_changes & (evidence >= _FOLLOWS_THE_IMAGES)
    return np.asarray(~is_listed & (left + right > 0))
