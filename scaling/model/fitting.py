"""From observations to scores: what can be scaled, what it is anchored to, and the fit itself.

Conditions that comparisons or a linked rating scale connect form a component. Component `ANCHORED` holds the
references, which are fixed at 0. Components 1, 2, ... are unanchored: only differences within each are known,
so each is centred on 0. An `UNSCALED` condition has no score.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from scaling.arrays import Bools, Floats, Ints, graph_components, sum_by
from scaling.model.factorisation import Factorisation, one_blas_thread
from scaling.model.likelihood import DesignMatrix, Likelihood, LikelihoodPoint
from scaling.model.observations import Observations, RatingSummaries
from scaling.model.solver import Solution, rating_noise, solve

Prior = Literal["reduced-bias", "pwcmp", "none"]
ANCHORED = 0
UNSCALED = -1

# Ratings join the fit once comparisons put their gain this many standard errors from zero.
LINK_STANDARD_ERRORS = 2.5
_START_TOLERANCE_JOD = 0.3
# pwcmp's prior is bounded, so it cannot always hold an unbeaten condition back from infinity.
_RUNAWAY_VARIANCE = 100.0


@dataclass(frozen=True)
class Standardisation:
    """The map `rating_z = (rating - centre) / sd` of each rating scale, which gives all scales one size.

    `centre` and `sd` are those of the conditions' mean ratings. Where these are all equal, `varies` is false
    and `sd` is 1.
    """

    centre: Floats
    sd: Floats
    varies: Bools

    @staticmethod
    def of(summaries: RatingSummaries, scales: int) -> "Standardisation":
        """Find the standardisation of each of `scales` rating scales from its summaries."""
        count = np.maximum(np.bincount(summaries.scale, minlength=scales), 1)
        centre = sum_by(summaries.scale, summaries.mean, scales) / count
        sd = np.sqrt(sum_by(summaries.scale, (summaries.mean - centre[summaries.scale]) ** 2, scales) / count)
        varies = sd > 1e-9 * np.abs(centre)
        return Standardisation(centre, np.where(varies, sd, 1.0), varies)

    def rating_z(self, ratings: Floats, scale: Ints) -> Floats:
        """Standardise ratings, given the number of each one's rating scale."""
        return (ratings - self.centre[scale]) / self.sd[scale]

    def standardise(self, summaries: RatingSummaries) -> RatingSummaries:
        """Return the summaries with their means and sums of squares in standardised units."""
        squares = summaries.squares / self.sd[summaries.scale] ** 2
        return replace(summaries, mean=self.rating_z(summaries.mean, summaries.scale), squares=squares)


@dataclass(frozen=True)
class Fit:
    """A solution of the model, and which pairs, rating scales and conditions it covers.

    `component` labels each unknown, conditions first. Within the solution, one condition of each unanchored
    component is held at 0; `centred` moves results to a mean of 0 instead.

    `used_pairs` leaves out pairs of two references, and pairs whose distance the prior makes infinite. A
    rating scale is `linked` if comparisons give it a JOD unit; only those enter the fit. Its `polarity` is
    the evidence, in standard errors, that higher ratings are better.
    """

    observations: Observations
    prior: Prior
    solution: Solution
    component: Ints
    used_pairs: Bools
    linked: Bools
    polarity: Floats
    standardisation: Standardisation

    @property
    def design(self) -> DesignMatrix:
        """The design matrix of the pairs and rating summaries that were used."""
        return self.solution.information.design

    @property
    def used_summaries(self) -> Bools:
        """Whether each rating summary entered the fit, as those of linked rating scales do."""
        return self.linked[self.observations.summaries.scale]

    @cached_property
    def theta(self) -> Floats:
        """The estimate of every unknown, with each unanchored component centred on 0."""
        return self.centred(self.solution.point.theta)

    @property
    def jod(self) -> Floats:
        """The score of each condition, or NaN where it has none."""
        return np.where(self.component == UNSCALED, np.nan, self.theta)[: self.observations.size]

    def solve_again(self, start: LikelihoodPoint, tolerance_jod: float) -> Solution:
        """Solve from a point whose likelihood counts the same pairs and ratings differently."""
        return solve_with_prior(
            self.prior, start, self.observations.is_reference, tolerance_jod=tolerance_jod
        )

    @cached_property
    def _centring(self) -> tuple[Ints, Floats]:
        """The unanchored component that each unknown shifts with (or 0), and its weight in that mean."""
        label = np.maximum(self.component, 0)
        label[self.design.gains] = 0
        counts = (label > 0) & (np.arange(len(label)) < self.observations.size)
        return label, counts / np.maximum(sum_by(label, counts, 0), 1)[label]

    def centred(self, values: Floats) -> Floats:
        """Shift values of the unknowns, a vector or columns, so that each unanchored component averages 0."""
        label, weight = self._centring
        if not label.any():
            return values
        means = np.zeros((label.max() + 1, *values.shape[1:]))
        np.add.at(means, label, (values.T * weight).T)
        return values - means[label]

    def centred_variances(self, factors: Factorisation) -> Floats:
        """Return the variance of each unknown after centring, from a factorisation of the information."""
        label, weight = self._centring
        with_mean = factors.solve_within_components(weight, label) * (label > 0)
        return np.maximum(factors.variances - 2 * with_mean + sum_by(label, weight * with_mean, 0)[label], 0)

    def uncentred(self, contrasts: Floats) -> Floats:
        """Rewrite contrasts of centred unknowns (a column each) as contrasts of the solution's own."""
        label, weight = self._centring
        totals = np.zeros((label.max(initial=0) + 1, contrasts.shape[1]))
        np.add.at(totals, label[label > 0], contrasts[label > 0])
        return contrasts - weight[:, None] * totals[label]


@one_blas_thread()
def fit(observations: Observations, prior: Prior = "reduced-bias", start_jod: Floats | None = None) -> Fit:
    """Fit the scores, and the gain and offset of each rating scale that comparisons link.

    `start_jod` holds earlier scores to start from, and NaN where there are none. A fit that does not converge
    is returned all the same; its `solution.converged` says so.
    """
    scales = len(observations.rating_scales)
    standardisation = Standardisation.of(observations.summaries, scales)
    summaries = standardisation.standardise(observations.summaries)
    compared = sum_by(summaries.scale, observations.comparison_counts[summaries.condition], scales) > 0
    linked, polarity = standardisation.varies & compared, np.zeros(scales)
    pairs, is_reference = observations.pairs, observations.is_reference
    used_pairs = ~(is_reference[pairs.first] & is_reference[pairs.second])
    # Each turn that finds ratings without a JOD unit, or an infinite distance, leaves them out of the next.
    while True:
        if prior == "none":
            used_pairs = used_pairs & ~one_way_pairs(observations, linked)
        likelihood, component = _likelihood(observations, used_pairs, summaries, linked)
        # pwcmp starts from zero, and its optimum can depend on the start.
        theta, linear_fit = (
            _starting_point(likelihood, component, None if prior == "pwcmp" else start_jod),
            None,
        )
        if linked.any():
            linear_fit = solve(_linearised(likelihood, is_reference).at(theta), True, _START_TOLERANCE_JOD)
            theta, polarity[linked] = linear_fit.point.theta, _gain_z(linear_fit, linked)[linked]
            if (weak := linked & (np.abs(polarity) < LINK_STANDARD_ERRORS)).any():
                linked = linked & ~weak
                continue
        solution = solve_with_prior(prior, likelihood.at(theta), is_reference, linear_fit)
        runaway_gains = linked & (np.abs(_gain_z(solution, linked)) < 1)
        runaway_pairs = np.zeros(len(used_pairs), dtype=bool)
        if prior == "pwcmp":
            runaway_pairs[used_pairs] = (
                solution.information.pair_variances(solution.factors) > _RUNAWAY_VARIANCE
            )
            runaway_pairs &= one_way_pairs(observations, linked)
        if not runaway_gains.any() and not runaway_pairs.any():
            return Fit(
                observations, prior, solution, component, used_pairs, linked, polarity, standardisation
            )
        linked, used_pairs = linked & ~runaway_gains, used_pairs & ~runaway_pairs


def _gain_z(solution: Solution, linked: Bools) -> Floats:
    """Return each linked rating scale's gain divided by its standard error."""
    gains = solution.information.design.gains
    return np.asarray(
        solution.point.theta[gains] / np.sqrt(np.where(linked, solution.factors.variances[gains], 1))
    )


def solve_with_prior(
    prior: Prior,
    start: LikelihoodPoint,
    is_reference: Bools,
    earlier: Solution | None = None,
    tolerance_jod: float = 1e-4,
) -> Solution:
    """Solve from `start` under the named prior. `earlier` and `tolerance_jod` are those of `solve`."""
    if prior != "pwcmp" or not start.likelihood.design.free.any():
        return solve(start, prior == "reduced-bias", tolerance_jod, earlier)
    from scaling.model.pwcmp import solve_with_pwcmp_prior  # scipy.optimize is slow to import

    if len(start.likelihood.noise):
        settled = solve(start, True, tolerance_jod, earlier).point
        start = settled.refreshed(start.likelihood.pseudo_count, settled.likelihood.noise)
    return solve_with_pwcmp_prior(start, is_reference)


def _hub_edges(observations: Observations, linked: Bools) -> tuple[Ints, Ints]:
    """Return edges from each rated condition to a node for its rating scale, and from references to a last.

    These nodes follow the conditions. They stand for what connects conditions without any comparison.
    """
    size, summaries = observations.size, observations.summaries.take(linked[observations.summaries.scale])
    references = np.flatnonzero(observations.is_reference)
    hubs = np.append(size + summaries.scale, np.full(len(references), size + len(linked)))
    return np.append(summaries.condition, references), hubs


def strong_components(observations: Observations, linked: Bools) -> Ints:
    """Label the strongly connected components of the graph of wins.

    Two conditions share a label if each beat the other, directly or through others. All references count as
    connected both ways, and so do the conditions of one linked rating scale.
    """
    pairs, (members, hubs) = observations.pairs, _hub_edges(observations, linked)
    won, lost = pairs.wins > 0, pairs.wins < pairs.count
    tails = np.concatenate([pairs.first[won], pairs.second[lost], members, hubs])
    heads = np.concatenate([pairs.second[won], pairs.first[lost], hubs, members])
    return graph_components(observations.size + len(linked) + 1, tails, heads, "strong")[: observations.size]


def one_way_pairs(observations: Observations, linked: Bools) -> Bools:
    """Mark the pairs that join two strong components: maximum likelihood makes their distance infinite."""
    label = strong_components(observations, linked)
    return np.asarray(label[observations.pairs.first] != label[observations.pairs.second])


def _likelihood(
    observations: Observations, used_pairs: Bools, summaries: RatingSummaries, linked: Bools
) -> tuple[Likelihood, Ints]:
    """Build the likelihood of the used pairs and linked rating scales, and label each unknown's component."""
    size, is_reference = observations.size, observations.is_reference
    pairs, summaries = observations.pairs.take(used_pairs), summaries.take(linked[summaries.scale])
    members, hubs = _hub_edges(observations, linked)
    label = graph_components(
        size + len(linked) + 1, np.append(pairs.first, members), np.append(pairs.second, hubs)
    )
    anchored = label[:size] == label[-1]
    unanchored = np.flatnonzero(~anchored & (np.bincount(label)[label[:size]] > 1))
    # Fix the most compared condition of each unanchored component: a resample is least likely to lose it.
    by_count = unanchored[np.argsort(-observations.comparison_counts[unanchored], kind="stable")]
    held = by_count[np.unique(label[by_count], return_index=True)[1]]
    firsts = np.sort(unanchored[np.unique(label[unanchored], return_index=True)[1]])
    number = np.full(len(label), UNSCALED)
    number[label[firsts]] = 1 + np.arange(len(firsts))
    number[label[-1]] = ANCHORED
    component = np.append(number[label[:-1]], number[label[size:-1]])
    free = component != UNSCALED
    free[held] = False
    free[:size] &= ~is_reference
    # A reference is worth a row only where it was compared, or where its dataset has scores to anchor.
    anchors = np.isin(observations.dataset, observations.dataset[anchored & ~is_reference])
    component[:size][is_reference & ~anchors & (observations.comparison_counts == 0)] = UNSCALED
    design = DesignMatrix(
        pairs.first, pairs.second, summaries.condition, summaries.scale, observations.content, free
    )
    noise = rating_noise(summaries, np.zeros(len(summaries.n)), np.zeros(len(summaries.n)))[0]
    return Likelihood(design, pairs, summaries, np.zeros(len(pairs.count)), noise), component


def _linearised(likelihood: Likelihood, is_reference: Bools) -> Likelihood:
    """Return the convex form of the likelihood, with the references' ratings averaged on each rating scale.

    References share one score, so differences between their ratings are noise, not evidence of a small gain.
    """
    summaries, scales = likelihood.summaries, likelihood.design.scales
    of_reference = is_reference[summaries.condition]
    n = summaries.n * of_reference
    total = np.maximum(sum_by(summaries.scale, n, scales), 1)
    reference_mean = sum_by(summaries.scale, n * summaries.mean, scales) / total
    mean = np.where(of_reference, reference_mean[summaries.scale], summaries.mean)
    return replace(likelihood, summaries=replace(summaries, mean=mean), linear=True)


def _starting_point(likelihood: Likelihood, component: Ints, start_jod: Floats | None) -> Floats:
    """Return a theta made of earlier scores and a line through each scale's ratings; without any, zeros."""
    design, summaries = likelihood.design, likelihood.summaries
    theta = np.zeros(design.size)
    if start_jod is None:
        return theta
    theta[: len(start_jod)] = np.clip(np.nan_to_num(start_jod), -20, 20)
    held = ~design.free & (component > ANCHORED)
    theta -= sum_by(component[held], theta[held], len(theta) + 1)[np.maximum(component, 0)]
    theta *= design.free
    for scale in np.unique(summaries.scale):
        known = (summaries.scale == scale) & np.isfinite(start_jod[summaries.condition])
        line = np.column_stack([summaries.mean[known], np.ones(known.sum())])
        gain, offset = np.linalg.lstsq(line, theta[summaries.condition[known]], rcond=1e-3)[0]
        theta[design.gains[scale]], theta[design.offsets[scale]] = gain, offset
    return theta
