"""Who attends in comparisons: each choice is set against what all the other answers predict.

An attentive person of sensitivity s chooses an image that leads by d JOD with the probability
`0.02 + 0.96 Phi(s d / 1.4826)`. A careless one tosses a coin, or favours a side. The crowd's sensitivity is 1
if the fit has the right unit, and more while guessers still shrink it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln

from scaling.arrays import Bools, Floats, sum_by
from scaling.inference.bootstrap import reweighted
from scaling.model.factorisation import one_blas_thread
from scaling.model.fitting import Fit
from scaling.model.observations import ANONYMOUS, ObserverRecords
from scaling.model.solver import Solution
from scaling.model.thurstone import SD_DIFFERENCE_JOD, probit
from scaling.observers.mixture import SENSITIVITIES, Evidence, Verdicts, classify, settle

# Even careful people press the wrong key now and then.
_LAPSE = 0.02
# Each person's votes are summed by the predicted lead of the image that got them, on this grid.
_LEADS_JOD = np.linspace(-6, 6, 97)
_CHANCE = _LAPSE + (1 - 2 * _LAPSE) * probit(np.outer(_LEADS_JOD, SENSITIVITIES)).win
_LOG_RATIO = np.log(2 * _CHANCE)
# A vote with more leverage than this is nearly all that is known of its pair, so nothing predicts it.
_MOST_LEVERAGE = 0.9
# The log-likelihood ratio, at the best sensitivity, from which someone's choices depend on the images.
_FOLLOWS_THE_IMAGES = 1.0


@dataclass(frozen=True)
class Choosers:
    """How each observer's comparisons fare against the others'. Every array has an element an observer.

    They gave `answers`, of which `decided` were no tie. `left_share` of those chose side a, which is NaN if
    sides are not recorded, and an attentive person would have given that side the share `left_deserved`.
    `by_lead` has a row of their votes, summed by the predicted lead of the image that got the vote. `jod`
    holds the rough scores that they were last held to.
    """

    verdicts: Verdicts
    answers: Floats
    decided: Floats
    left_share: Floats
    left_deserved: Floats
    by_lead: Floats
    jod: Floats

    def log_likelihood(self) -> tuple[Floats, Floats]:
        """Return the mean log-likelihood of each observer's answers, if they are like the crowd.

        Also return by how many standard deviations that falls short of what is expected of them.
        """
        chance = _CHANCE @ self.verdicts.crowd
        log_odds, votes = np.log(chance / (1 - chance)), self.answers
        mean = np.divide(
            self.by_lead @ np.log(chance), votes, out=np.full(len(votes), np.log(0.5)), where=votes > 0
        )
        variance = self.by_lead @ (chance * (1 - chance) * log_odds**2)
        return mean, self.by_lead @ ((chance - 1) * log_odds) / np.sqrt(variance + 1e-9)


@one_blas_thread()
def judge_choosers(fit: Fit) -> Choosers:
    """Judge every observer's comparisons, starting from a `fit` in which all weigh the same."""
    votes, solution = _Votes(fit), fit.solution
    records = fit.observations.records.only(votes.answers > 0)

    def judge_without(left_out: Bools) -> Choosers:
        nonlocal solution
        if left_out.any():
            likelihood = reweighted(fit, np.append(~left_out, True).astype(np.int64))
            solution = fit.solve_again(likelihood.at(solution.point.theta))
        jod = solution.point.theta[: fit.observations.size]
        return _judge(votes, votes.leads_jod(solution, left_out), records, jod)

    return settle(judge_without, records.kept)


class _Votes:
    """The comparisons of named observers that a fit used, with a tie as half a vote for each side."""

    def __init__(self, fit: Fit) -> None:
        rows, self.size = fit.observations.comparisons, len(fit.observations.observers)
        used = np.flatnonzero(fit.used_pairs[rows.pair] & (rows.observer != ANONYMOUS))
        share = rows.wins[used] / rows.count[used]
        ties = np.flatnonzero(share == 0.5)
        row, self.share = np.append(used, used[ties]), np.append(share, share[ties])
        self.observer, self.pair = rows.observer[row], (np.cumsum(fit.used_pairs) - 1)[rows.pair[row]]
        for_first = np.append(share >= 0.5, np.zeros(len(ties), bool))
        self.sign, self.is_left = np.where(for_first, 1.0, -1.0), for_first == rows.first_is_a[row]
        self.is_decided = self.share != 0.5
        self.count = np.where(self.is_decided, 1, 0.5) * rows.count[row]
        self.answers, self.decided = self.total(1), self.total(self.is_decided)
        self.left = self.total(self.is_decided & self.is_left)

    def total(self, values: Floats | Bools | float) -> Floats:
        """Sum, for each observer, a value of each vote."""
        return sum_by(self.observer, self.count * values, self.size)

    def leads_jod(self, solution: Solution, left_out: Bools) -> Floats:
        """Predict by how much the image that got each vote leads, from a fit that has not seen that vote.

        The votes of the observers who are `left_out` are not in the solution. Any other is taken out by one
        Newton step. An uncertain prediction is shrunk towards 0.
        """
        point, design = solution.point, solution.information.design
        chances, likelihood = point.probit, point.likelihood
        gap = point.theta[design.first] - point.theta[design.second]
        variance = solution.information.pair_variances(solution.factors)
        leverage = chances.information() * variance
        without = variance / (1 - np.minimum(leverage, _MOST_LEVERAGE))
        # Each vote takes its share of the pair's pseudo-count with it.
        pseudo_share = likelihood.pseudo_count / np.maximum(likelihood.pairs.count, 1)
        expected = chances.win - pseudo_share * (0.5 - chances.win)
        pull = without * chances.slope / chances.win / chances.loss
        shrink = (leverage < _MOST_LEVERAGE) / np.sqrt(1 + without / SD_DIFFERENCE_JOD**2)
        level = np.append(
            shrink * (gap + pull * expected), gap / np.sqrt(1 + variance / SD_DIFFERENCE_JOD**2)
        )
        slope = np.append(shrink * pull, np.zeros(len(gap)))
        place = self.pair + len(gap) * left_out[self.observer]
        return np.asarray(self.sign * (level[place] - slope[place] * self.share))

    def by_lead(self, leads_jod: Floats) -> Floats:
        """Sum each observer's votes on the grid of leads, sharing each between its two nearest points."""
        points, step = len(_LEADS_JOD), _LEADS_JOD[1] - _LEADS_JOD[0]
        position = np.clip((leads_jod - _LEADS_JOD[0]) / step, 0, points - 1 - 1e-9)
        below = position.astype(np.int64)
        cell, upper = self.observer * points + below, self.count * (position - below)
        sums = sum_by(cell, self.count - upper, self.size * points)
        return (sums + sum_by(cell + 1, upper, self.size * points)).reshape(self.size, points)


def _judge(votes: _Votes, leads_jod: Floats, records: ObserverRecords, jod: Floats) -> Choosers:
    """Classify the observers, given the predicted lead of the image that got each vote."""
    by_lead, left, right = votes.by_lead(leads_jod), votes.left, votes.decided - votes.left
    forwards, backwards = by_lead @ _LOG_RATIO, by_lead @ _LOG_RATIO[::-1]
    # A table that lists the winner first records no sides. It shows as a whole crowd that never changes
    # sides, or as a person who never does and yet follows the images.
    has_sides = (np.minimum(left, right) > 0) | (forwards.max(axis=1) < _FOLLOWS_THE_IMAGES)
    has_sides &= (votes.decided > 0) & bool(left.any() and right.any())
    # Half of the careless toss a fair coin, and half a bent one, whose bias is drawn from Beta(2, 2).
    bent = betaln(2 + left, 2 + right) - betaln(2, 2) + votes.decided * np.log(2)
    habit = has_sides * (np.logaddexp(0, bent) - np.log(2))
    evidence = Evidence(forwards, backwards, -(forwards + backwards) / 2, habit, votes.answers)
    verdicts = classify(evidence, records, guessers_pass=0.5)

    chance = np.interp(leads_jod, _LEADS_JOD, _CHANCE @ verdicts.crowd)
    deserved = votes.total(votes.is_decided * np.where(votes.is_left, chance, 1 - chance))
    decided = np.where(has_sides, votes.decided, np.nan)
    return Choosers(verdicts, votes.answers, votes.decided, left / decided, deserved / decided, by_lead, jod)
