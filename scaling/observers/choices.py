"""Who attends in comparisons: each choice is set against what all the other answers predict.

An attentive person of sensitivity s chooses an image that leads by d JOD with the probability
`0.02 + 0.96 Phi(s d / 1.4826)`. A careless one tosses a coin, or favours a side. The crowd's sensitivity is 1
if the fit has the right unit, and more while guessers still shrink it.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.special import betaln

from scaling.arrays import Bools, Floats
from scaling.inference.bootstrap import reweighted
from scaling.model.factorisation import one_blas_thread
from scaling.model.fitting import Fit
from scaling.model.thurstone import probit
from scaling.observers.camps import Stances
from scaling.observers.mixture import SENSITIVITIES, AttentionEvidence, Verdicts, classify
from scaling.observers.rounds import settle
from scaling.observers.votes import LEADS_JOD, Votes

# Even careful people press the wrong key now and then.
_LAPSE = 0.02
_CHANCE = _LAPSE + (1 - 2 * _LAPSE) * probit(np.outer(LEADS_JOD, SENSITIVITIES)).win
_LOG_RATIO = np.log(2 * _CHANCE)
# The log-likelihood ratio, at the best sensitivity, from which choices clearly depend on the images.
_FOLLOWS_THE_IMAGES = 5.0
# The length of a solver's last step. The error that it leaves is far smaller.
_TOLERANCE_JOD = 0.4


class Choosers:
    """The `verdicts` on every observer's comparisons, starting from a `fit` in which all weigh the same.

    The other attributes are from the last round of judging. `leads_jod` is the predicted lead of the image
    that got each of the `votes`, and `by_lead` sums each observer's votes by that. `left_share` is the share
    of an observer's choices, ties apart, that went to side a, or NaN if sides are not recorded.
    """

    leads_jod: Floats
    by_lead: Floats
    left_share: Floats

    @one_blas_thread()
    def __init__(self, fit: Fit) -> None:
        self._fit, self._solution, self.votes = fit, fit.solution, Votes(fit)
        self._records = fit.observations.records.only(self.votes.answers > 0)
        self.verdicts = settle(self, self._records.kept)

    @property
    def jod(self) -> Floats:
        """The rough scores that the votes were last held to."""
        return self._solution.point.theta[: self._fit.observations.size]

    def judge_without(self, left_out: Bools) -> Verdicts:
        """Solve the model without some observers, and classify all by how well it predicts their votes."""
        votes = self.votes
        if left_out.any() or self._solution is not self._fit.solution:
            likelihood = reweighted(self._fit, np.append(~left_out, True).astype(np.int64))
            self._solution = self._fit.solve_again(likelihood.at(self._solution.point.theta), _TOLERANCE_JOD)
        self.leads_jod = votes.leads_jod(self._solution, left_out)
        self.by_lead = votes.by_lead(self.leads_jod)
        forwards, backwards = self.by_lead @ _LOG_RATIO, self.by_lead @ _LOG_RATIO[::-1]
        has_sides = _has_sides(votes, forwards)
        self.left_share = votes.left / np.where(has_sides, votes.decided, np.nan)
        # Half of the careless toss a fair coin, and half a bent one, whose bias is drawn from Beta(2, 2).
        bent = (
            betaln(2 + votes.left, 2 + votes.decided - votes.left) - betaln(2, 2) + votes.decided * np.log(2)
        )
        habit = has_sides * (np.logaddexp(0, bent) - np.log(2))
        evidence = AttentionEvidence(forwards, backwards, habit, votes.answers)
        return classify(evidence, left_out, self._records, guessers_pass=0.5)

    def stances(self, people: Bools) -> Stances:
        """Count each of these observers' wins less their losses, for each condition."""
        votes, design = self.votes, self._fit.design
        own = np.flatnonzero(people[votes.observer] & votes.is_decided)
        pair, count = votes.pair[own], np.tile(votes.count[own], 2)
        cells = np.tile(votes.observer[own], 2), np.append(design.first[pair], design.second[pair])
        # One sparse sum gives both totals: the net wins as its real part, and the votes as its imaginary one.
        values = count * (np.append(votes.sign[own], -votes.sign[own]) + 1j)
        sums = coo_array((values, cells), shape=(votes.size, design.size)).tocsr().tocoo()
        return Stances(sums.row, sums.col, sums.data.real, sums.data.imag)

    def prefer_references(self) -> Bools:
        """Mark the observers who chose the reference, where a pair had one, clearly more often than not."""
        is_reference, design = self._fit.observations.is_reference, self._fit.design
        side = (is_reference[design.first].astype(float) - is_reference[design.second])[self.votes.pair]
        return self.votes.total(side * self.votes.sign) > 2 * np.sqrt(self.votes.total(side**2))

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


def _has_sides(votes: Votes, forwards: Floats) -> Bools:
    """Mark those whose choices of a side are real, and no artefact of a table that lists the winner first.

    Such a table may have been joined to others. It then shows as people who never change sides and yet follow
    the images, singly or taken together.
    """
    has_sides = (votes.decided > 0) & (votes.total(~votes.has_sides) == 0)
    for never_changes in (has_sides & (votes.left == 0), has_sides & (votes.left == votes.decided)):
        evidence = np.maximum(forwards.max(axis=1), forwards[never_changes].sum(axis=0).max())
        has_sides &= ~(never_changes & (evidence >= _FOLLOWS_THE_IMAGES))
    return np.asarray(has_sides)
