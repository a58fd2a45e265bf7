"""The joint likelihood of comparisons and ratings (Perez-Ortiz et al., IEEE TIP 2019).

The unknowns are `theta = [jod of each condition, gain of each rating scale, offset of each]`. Ratings are
standardised to `rating_z`, and `jod = gain * rating_z + offset` is the inverse of the paper's `rating = a *
jod + b`. In that form a dataset stretches along a straight line in theta, which Newton's method follows in
one step.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array

from scaling.arrays import Bools, Floats, Ints, sum_by
from scaling.model.factorisation import Factorisation, Sparsity
from scaling.model.observations import Pairs, RatingSummaries
from scaling.model.partition import CORE
from scaling.model.thurstone import SD_CONDITION_JOD, Probit, probit

# Far too weak to move a score. They keep H invertible, so that an unknown shows as a huge variance.
_RIDGE = 1e-7
_GAIN_RIDGE = 1e-4


@dataclass(frozen=True)
class DesignMatrix:
    """The sparse design matrix X, which says which unknowns each observation involves.

    A pair's row is +1 at condition `first` and -1 at `second`. A rating summary's row is 1 at condition
    `rated`, and -rating_z and -1 at the gain and offset of its rating `scale`. `content` numbers each
    condition's content, and `free` is false for the unknowns that are held fixed.
    """

    first: Ints
    second: Ints
    rated: Ints
    scale: Ints
    content: Ints
    free: Bools

    @property
    def size(self) -> int:
        """The number of unknowns, fixed ones included."""
        return len(self.free)

    @property
    def scales(self) -> int:
        """The number of rating scales."""
        return (self.size - len(self.content)) // 2

    @cached_property
    def gains(self) -> Ints:
        """The index in theta of each rating scale's gain."""
        return len(self.content) + np.arange(self.scales)

    @cached_property
    def offsets(self) -> Ints:
        """The index in theta of each rating scale's offset."""
        return self.gains + self.scales

    @cached_property
    def gain(self) -> Ints:
        """The index in theta of the gain that applies to each rating summary."""
        return self.gains[self.scale]

    @cached_property
    def offset(self) -> Ints:
        """The index in theta of the offset that applies to each rating summary."""
        return self.offsets[self.scale]

    @cached_property
    def ridge(self) -> Floats:
        """The tiny ridge penalty on each unknown, which keeps the information matrix invertible."""
        ridge = np.full(self.size, _RIDGE)
        ridge[self.gains] = _GAIN_RIDGE
        return ridge

    @cached_property
    def entries(self) -> tuple[Ints, Ints]:
        """The rows and columns of the off-diagonal entries of the information matrix, on one side of it."""
        return (
            np.concatenate([self.first, self.rated, self.rated, self.gain]),
            np.concatenate([self.second, self.gain, self.offset, self.offset]),
        )

    @cached_property
    def sparsity(self) -> Sparsity:
        """The plan for factorising any information matrix of this design."""
        return Sparsity(*self.entries, self.free, np.append(self.content, np.full(2 * self.scales, CORE)))

    def transpose_times(self, by_pair: Floats, by_summary: Floats, rating_z: Floats) -> Floats:
        """Return X' v, where v has an element for each pair and then one for each rating summary."""
        total = sum_by(self.first, by_pair, self.size) - sum_by(self.second, by_pair, self.size)
        if self.scales:
            total += sum_by(self.rated, by_summary, self.size)
            total -= sum_by(self.gain, by_summary * rating_z, self.size) + sum_by(
                self.offset, by_summary, self.size
            )
        return total


@dataclass(frozen=True)
class Information:
    """The information matrix H = X' W X plus the ridge, held as the weights W of the design's rows.

    `rating_z` completes X: it is the fitted standardised rating of each summary. The inverse of H is the
    covariance V of the unknowns.
    """

    design: DesignMatrix
    pair_weight: Floats
    summary_weight: Floats
    rating_z: Floats

    def times(self, vector: Floats) -> Floats:
        """Return H @ vector, without forming H."""
        design = self.design
        by_pair = self.pair_weight * (vector[design.first] - vector[design.second])
        by_summary = vector[design.rated] - self.rating_z * vector[design.gain] - vector[design.offset]
        return (
            design.transpose_times(by_pair, self.summary_weight * by_summary, self.rating_z)
            + design.ridge * vector
        )

    def diagonal(self) -> Floats:
        """Return the diagonal of H."""
        design, pair, summary = self.design, self.pair_weight, self.summary_weight
        parts = [
            (design.first, pair),
            (design.second, pair),
            (design.rated, summary),
            (design.offset, summary),
        ]
        parts.append((design.gain, summary * self.rating_z**2))
        return sum((sum_by(index, weight, design.size) for index, weight in parts), design.ridge)

    def off_diagonal(self) -> Floats:
        """Return the values of H at `design.entries`."""
        summary = self.summary_weight
        return np.concatenate(
            [-self.pair_weight, -summary * self.rating_z, -summary, summary * self.rating_z]
        )

    def matrix(self) -> csr_array:
        """Return H as a sparse matrix over all unknowns, fixed ones included."""
        half = coo_array((self.off_diagonal(), self.design.entries), shape=(self.design.size,) * 2)
        return csr_array(half + half.T + diags_array(self.diagonal()))

    def factorise(self) -> Factorisation:
        """Factorise H over the free unknowns, for solves and variances."""
        return self.design.sparsity.factorise(self.diagonal(), self.off_diagonal())

    def pair_variances(self, factors: Factorisation) -> Floats:
        """Return the variance of each compared pair's difference, in JOD^2."""
        first, second, variance = self.design.first, self.design.second, factors.variances
        return np.maximum(variance[first] + variance[second] - 2 * factors.covariances[: len(first)], 0)

    def leverages(self, factors: Factorisation) -> tuple[Floats, Floats]:
        """Return the leverage of each pair and of each rating summary.

        A leverage, weight * x' V x for the row x, is an observation's share in its own fitted value.
        """
        design, variance, rating_z = self.design, factors.variances, self.rating_z
        with_gain, with_offset, gain_offset = factors.covariances[len(design.first) :].reshape(3, -1)
        pair = self.pair_variances(factors)
        summary = variance[design.rated] + rating_z**2 * variance[design.gain] + variance[design.offset]
        summary += 2 * (rating_z * (gain_offset - with_gain) - with_offset)
        return np.clip(self.pair_weight * pair, 0, 1), np.clip(self.summary_weight * summary, 0, 1)


@dataclass(frozen=True)
class Likelihood:
    """The observations of a fit, with the two quantities that the solver refreshes as it goes.

    `summaries` are standardised. `pseudo_count` is the number of imaginary judgments that bias reduction adds
    to each pair, half of them won by each side. `noise` is the variance of one standardised rating in each
    summary.

    Where `linear`, a rating's noise is instead taken as 1.048 JOD whatever the gain. That problem is convex,
    so it finds the polarity of each rating scale and a start for the full problem.
    """

    design: DesignMatrix
    pairs: Pairs
    summaries: RatingSummaries
    pseudo_count: Floats
    noise: Floats
    linear: bool = False

    def at(self, theta: Floats) -> "LikelihoodPoint":
        """Evaluate the likelihood at these values of the unknowns."""
        design, summaries = self.design, self.summaries
        gain, above = theta[design.gain], theta[design.rated] - theta[design.offset]
        if self.linear:
            weight, rating_z = summaries.n / SD_CONDITION_JOD**2, summaries.mean
        else:
            weight, rating_z = summaries.n / (self.noise * gain**2), above / gain
        chances = probit(theta[design.first] - theta[design.second])
        return LikelihoodPoint(self, theta, chances, weight, rating_z, above - gain * summaries.mean)

    @cached_property
    def outcomes(self) -> tuple[Floats, Floats]:
        """The wins and the losses of each pair's first condition, pseudo-counts included."""
        return (
            self.pairs.wins + self.pseudo_count / 2,
            self.pairs.count - self.pairs.wins + self.pseudo_count / 2,
        )


@dataclass(frozen=True)
class LikelihoodPoint:
    """The likelihood at one theta, from which its value and derivatives follow.

    `probit` is the model of each pair's choice. For each rating summary, `rating_z` is the fitted
    standardised rating, `misfit_jod` is how far the condition's score lies above what its mean rating
    implies, and `summary_weight` is the precision of that misfit in 1/JOD^2.
    """

    likelihood: Likelihood
    theta: Floats
    probit: Probit
    summary_weight: Floats
    rating_z: Floats
    misfit_jod: Floats

    @cached_property
    def cost(self) -> float:
        """The negative log-likelihood plus the ridge, without the terms that do not depend on theta."""
        squares = self.summary_weight @ self.misfit_jod**2 + self.likelihood.design.ridge @ self.theta**2
        return float(squares / 2 - self.probit.log_likelihood(*self.likelihood.outcomes).sum())

    def gradient(self) -> Floats:
        """Return the gradient of the cost, with 0 for the fixed unknowns."""
        design, by_pair = self.likelihood.design, -self.probit.score(*self.likelihood.outcomes)
        total = design.transpose_times(by_pair, self.summary_weight * self.misfit_jod, self.rating_z)
        return (total + design.ridge * self.theta) * design.free

    def hessian(self) -> Information:
        """Return the Hessian of the cost: exact for comparisons, and Gauss-Newton's for ratings."""
        curvature = self.probit.curvature(*self.likelihood.outcomes)
        return Information(self.likelihood.design, curvature, self.summary_weight, self.rating_z)

    def information(self) -> Information:
        """Return the Fisher information of the real observations, without the pseudo-counts."""
        weight = self.likelihood.pairs.count * self.probit.information()
        return Information(self.likelihood.design, weight, self.summary_weight, self.rating_z)

    def judgment_scores(self) -> tuple[Floats, Floats]:
        """Return `expected` and `per_win` of each pair: one judgment's score is `(won - expected) * per_win`.

        Each judgment takes its share of the pair's pseudo-count, so the scores sum to zero at the solution.
        """
        chances, likelihood = self.probit, self.likelihood
        count = np.where(likelihood.pairs.count > 0, likelihood.pairs.count, 1)
        expected = chances.win - likelihood.pseudo_count * (0.5 - chances.win) / count
        return expected, chances.slope / chances.win / chances.loss

    def misfit(self, summary_leverage: Floats) -> tuple[Floats, Floats]:
        """Return each rating summary's lack-of-fit sum of squares, and its residual degrees of freedom."""
        summaries = self.likelihood.summaries
        return summaries.n * (self.rating_z - summaries.mean) ** 2, (1 - summary_leverage) * (summaries.n > 0)

    def refreshed(self, pseudo_count: Floats, noise: Floats) -> "LikelihoodPoint":
        """Return the point at the same theta under other pseudo-counts and rating noise."""
        old = self.likelihood
        weight = self.summary_weight if old.linear else self.summary_weight * old.noise / noise
        return replace(
            self, likelihood=replace(old, pseudo_count=pseudo_count, noise=noise), summary_weight=weight
        )
