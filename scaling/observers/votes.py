"""Named observers' comparisons one by one, and what a fit that had not seen each would predict of it."""

import numpy as np

from scaling.arrays import Bools, Floats, places_among, sum_by
from scaling.model.fitting import Fit
from scaling.model.observations import ANONYMOUS
from scaling.model.solver import Solution
from scaling.model.thurstone import SD_DIFFERENCE_JOD

# Each person's votes are summed by the predicted lead of the image that got them, on this grid.
LEADS_JOD = np.linspace(-6, 6, 97)
# A vote with more leverage than this is nearly all that is known of its pair, so nothing predicts it.
_MOST_LEVERAGE = 0.9


class Votes:
    """The comparisons of named observers that a fit used, with a tie as half a vote for each side.

    Each observer gave `answers`, of which `decided` were no tie and `left` of those chose side a. The other
    arrays have an element for each vote. `share` is that of a win which its answer gave the pair's first
    condition, and `sign` is 1 if the vote is for that condition and -1 if not.
    """

    def __init__(self, fit: Fit) -> None:
        rows, self.size = fit.observations.comparisons, len(fit.observations.observers)
        used = np.flatnonzero(fit.used_pairs[rows.pair] & (rows.observer != ANONYMOUS))
        share = rows.wins[used] / rows.count[used]
        ties = np.flatnonzero(share == 0.5)
        row, self.share = np.append(used, used[ties]), np.append(share, share[ties])
        self.observer, self.pair = rows.observer[row], places_among(fit.used_pairs)[rows.pair[row]]
        for_first = np.append(share >= 0.5, np.zeros(len(ties), bool))
        self.sign, self.is_left = np.where(for_first, 1.0, -1.0), for_first == rows.first_is_a[row]
        self.is_decided, self.has_sides = self.share != 0.5, rows.has_sides[row]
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
        gap = point.theta[design.first] - point.theta[design.second]
        variance = solution.information.pair_variances(solution.factors)
        leverage = point.probit.information() * variance
        without = variance / (1 - np.minimum(leverage, _MOST_LEVERAGE))
        expected, per_win = point.judgment_scores()
        pull = without * per_win
        shrink = (leverage < _MOST_LEVERAGE) / np.sqrt(1 + without / SD_DIFFERENCE_JOD**2)
        level = np.append(
            shrink * (gap + pull * expected), gap / np.sqrt(1 + variance / SD_DIFFERENCE_JOD**2)
        )
        slope = np.append(shrink * pull, np.zeros(len(gap)))
        place = self.pair + len(gap) * left_out[self.observer]
        return np.asarray(self.sign * (level[place] - slope[place] * self.share))

    def by_lead(self, leads_jod: Floats) -> Floats:
        """Sum each observer's votes on the grid of leads, sharing each between its two nearest points."""
        points, step = len(LEADS_JOD), LEADS_JOD[1] - LEADS_JOD[0]
        position = np.clip((leads_jod - LEADS_JOD[0]) / step, 0, points - 1 - 1e-9)
        below = position.astype(np.int64)
        cell, upper = self.observer * points + below, self.count * (position - below)
        sums = sum_by(cell, self.count - upper, self.size * points)
        return (sums + sum_by(cell + 1, upper, self.size * points)).reshape(self.size, points)
