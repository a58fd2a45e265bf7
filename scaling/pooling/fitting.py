"""The pooled fit: Newton's method on the posterior, with a step up the evidence after each.

It starts from the independent fit, and keeps that fit's gain and offset for each rating scale. A prior on
hundreds of rated conditions would otherwise squeeze their JOD unit, which only comparisons can measure.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from scaling.arrays import Floats, Ints, graph_components
from scaling.errors import ScalingError
from scaling.model.factorisation import Factorisation
from scaling.model.fitting import ANCHORED, UNSCALED, Fit
from scaling.model.likelihood import DesignMatrix, Information, LikelihoodPoint
from scaling.model.observations import Observations
from scaling.model.provisional import provisional_jod
from scaling.model.solver import Solution
from scaling.model.thurstone import probit
from scaling.pooling.prior import DatasetPosterior, DatasetPrior, DatasetStructure
from scaling.pooling.system import PooledInformation, PooledSystem

# For each dataset, the standard deviation in JOD of each named term.
Weights = Mapping[str, Mapping[str, float]]

# The share of a pair's variance that the likelihood is averaged over. The posterior mean (1) keeps the JOD
# unit truest, and the mode (0) best predicts real answers.
_AVERAGED_SHARE = 0.5
_MOST_CONTENT_PAIRS = 20_000_000
_MOST_LEARNING_ROUNDS = 60
_MOST_NEWTON_STEPS = 60
_LONGEST_STEP_JOD = 2.0
# Learning ends when a round moves no score by more than this share of its standard error.
_TOLERANCE = 0.02
_TOLERANCE_JOD = 2e-3


@dataclass(frozen=True)
class PooledFit(Fit):
    """A fit under the pooled model, with the `independent` fit and the prior learned for each dataset.

    `departures` has a row for each unknown and a column for each prior: how far that prior's conditions lie
    from their pattern, without any breaks.
    """

    independent: Fit
    system: PooledSystem
    priors: list[DatasetPrior]
    departures: Floats

    def solve_again(self, start: LikelihoodPoint, tolerance_jod: float) -> Solution:
        """Solve from a point whose likelihood counts the pairs differently, learning the priors afresh."""
        return _solve(start, self.system, self.priors, tolerance_jod)[0]


def pool(independent: Fit, weights: Weights, start_jod: Floats | None) -> PooledFit:
    """Refit the observations of an independent fit under the pooled model.

    `weights` and `start_jod` come from an earlier pooled fit, and give this one its start. They may be empty
    and None.
    """
    data = independent.observations
    guess = provisional_jod(independent)
    if start_jod is not None:
        guess = np.where(np.isfinite(start_jod), start_jod, guess)
    structures = _structures(data)
    priors = [
        DatasetPrior.starting(structure, weights.get(structure.dataset, {}), guess)
        for structure in structures
    ]
    free = np.append(~data.is_reference, np.zeros(2 * independent.design.scales, bool))
    # An offset that no reference fixes is arbitrary, so there is nothing to keep.
    free[independent.design.offsets] = independent.component[independent.design.offsets] > ANCHORED
    likelihood = replace(
        independent.solution.point.likelihood,
        design=replace(independent.design, free=free),
        pseudo_count=np.zeros(len(independent.design.first)),
    )
    theta = independent.theta.copy()
    theta[: data.size] = np.where(data.is_reference, 0, guess)
    system = PooledSystem(likelihood.design, structures)
    solution, priors, posteriors = _solve(likelihood.at(theta), system, priors, _TOLERANCE_JOD)
    solution = replace(solution, converged=solution.converged and independent.solution.converged)
    departures = np.zeros((len(theta), len(structures)))
    for column, (prior, posterior) in enumerate(zip(priors, posteriors, strict=True)):
        departures[prior.structure.rows, column] = prior.usual_departure(posterior)
    shared = {field.name: getattr(independent, field.name) for field in fields(Fit)}
    shared |= {"solution": solution, "component": _components(independent)}
    return PooledFit(**shared, independent=independent, system=system, priors=priors, departures=departures)


def _structures(data: Observations) -> list[DatasetStructure]:
    """Build the structure of each dataset that has test conditions, or refuse contents that are too large."""
    tests = np.flatnonzero(~data.is_reference)
    sizes = np.bincount(data.content[tests])
    if sizes @ sizes > _MOST_CONTENT_PAIRS:
        raise ScalingError(
            f"Contents of up to {sizes.max():,} conditions hold {sizes @ sizes // 2:,} pairs; the pooled "
            f"model takes {_MOST_CONTENT_PAIRS // 2:,}. Give the table a content column, or do not pool."
        )
    dataset = data.dataset[tests]
    return [
        DatasetStructure.of(data.conditions, tests[dataset == code], data.content)
        for code in np.unique(dataset)
    ]


def _solve(
    point: LikelihoodPoint, system: PooledSystem, priors: Sequence[DatasetPrior], tolerance_jod: float
) -> tuple[Solution, list[DatasetPrior], list[DatasetPosterior]]:
    """Alternate Newton steps and steps of the weights until the scores settle; then finish the scores."""
    free, damping, previous = system.design.free, 1.0, np.inf
    is_learning, gap_sd = True, np.zeros(len(system.design.first))
    for number in range(_MOST_LEARNING_ROUNDS + _MOST_NEWTON_STEPS):
        hessian, gradient = _averaged(point, gap_sd)
        information = PooledInformation(**vars(hessian), system=system, priors=priors)
        factors = information.factorise()
        right = hessian.times(point.theta * free) - gradient
        step = (factors.solve(right) - point.theta) * free
        length = np.abs(step).max(initial=0)
        point = point.likelihood.at(point.theta + damping * step / max(length / _LONGEST_STEP_JOD, 1))
        if is_learning:
            settled = number > 1 and (np.abs(step) <= _TOLERANCE * np.sqrt(factors.variances)).all()
            is_learning = not settled and number < _MOST_LEARNING_ROUNDS
        if is_learning:
            gap_sd = _gap_sd(system.design, factors)
            priors = [p.improved(found) for p, found in zip(priors, factors.posteriors(right), strict=True)]
        elif length < tolerance_jod:
            return Solution(point, information, factors, True), list(priors), factors.posteriors(right)
        else:
            damping, previous = damping / 2 if length > previous else damping, length
    return Solution(point, information, factors, False), list(priors), factors.posteriors(right)


def _gap_sd(design: DesignMatrix, factors: Factorisation) -> Floats:
    """Return the standard deviation over which `_averaged` spreads each compared pair's difference."""
    both = factors.variances[design.first] + factors.variances[design.second]
    return np.sqrt(_AVERAGED_SHARE * np.maximum(both - 2 * factors.covariances[: len(both)], 0))


def _averaged(point: LikelihoodPoint, gap_sd: Floats) -> tuple[Information, Floats]:
    """Return the cost's Hessian and gradient, averaged over each pair's uncertain difference.

    That is the variational Gaussian approximation (Opper and Archambeau, 2009), by two-point quadrature. It
    moves towards the posterior mean: with a judgment or two for each pair, the mode would squeeze the scale.
    """
    design, outcomes = point.likelihood.design, point.likelihood.outcomes
    gap = point.theta[design.first] - point.theta[design.second]
    sides = probit(gap + np.outer([-1, 1], gap_sd))
    hessian = replace(point.hessian(), pair_weight=sides.curvature(*outcomes).mean(axis=0))
    change = point.probit.score(*outcomes) - sides.score(*outcomes).mean(axis=0)
    return hessian, point.gradient() + design.transpose_times(change, 0 * point.rating_z, point.rating_z)


def _components(independent: Fit) -> Ints:
    """Join the independent fit's components wherever the pooled model can place one against another.

    It places conditions within their content; and against their reference, once comparisons have measured
    that distance somewhere in the dataset. It never places a dataset, or a content with no reference.
    """
    data, component = independent.observations, independent.component
    size, own = len(component), component[: data.size]
    tests = ~data.is_reference
    measured = np.isin(data.dataset, data.dataset[tests & (own == ANCHORED)])
    anchored = np.flatnonzero(measured & np.isin(data.content, data.content[data.is_reference]))
    scaled, test_rows = np.flatnonzero(component != UNSCALED), np.flatnonzero(tests)
    # Further nodes: one for each component, the anchored one first; then one for each content.
    hubs = [size + component[scaled], np.full(len(anchored), size), 2 * size + 1 + data.content[test_rows]]
    label = graph_components(
        3 * size + 1, np.concatenate([scaled, anchored, test_rows]), np.concatenate(hubs)
    )
    number = np.full(len(label), UNSCALED)
    unanchored = list(dict.fromkeys(label[scaled][label[scaled] != label[size]].tolist()))
    number[unanchored] = 1 + np.arange(len(unanchored))
    number[label[size]] = ANCHORED
    return number[label[:size]]
