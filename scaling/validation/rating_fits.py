"""Are mean ratings a straight line in JOD, as the joint model assumes?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.polynomial import Polynomial

from scaling.arrays import Bools, Floats, dense_ranks
from scaling.keys import KEY
from scaling.model.fitting import UNSCALED, Fit
from scaling.model.order import DataOrder
from scaling.validation.subsets import mean_ratings

FROM_COMPARISONS, FROM_JOINT_FIT = "comparisons", "joint fit"
FITS = [
    "rating_scale",
    "jod_from",
    "conditions",
    "order",
    "adjusted_r2",
    "monotonic",
    "p_bend",
    "c0",
    "c1",
    "c2",
    "c3",
]
POINTS = ["rating_scale", *KEY, "jod", "mean"]
_FEWEST_CONDITIONS = 10
_LARGEST_SE_JOD = 1.0
_NULL_SIMULATIONS = 199


@dataclass(frozen=True)
class RatingFits:
    """Polynomials of the first to third order, fitted to the mean ratings against JOD.

    `fits` has a row for each rating scale and order, with mean = c0 + c1 jod + ...; `points` has the
    conditions that they were fitted to.

    `jod_from` is `comparisons` where those alone score enough of the rated conditions. Otherwise it is `joint
    fit`, whose scores were drawn towards a line by these very ratings, so the test is weak.

    Noise in the scores bends a fit even where the truth is straight. `p_bend` is how often noise alone would
    improve this much on the line; it is NaN for the line itself and for the joint fit.
    """

    fits: pd.DataFrame
    points: pd.DataFrame


def fit_ratings(joint: Fit, comparisons_only: Fit, seed: int) -> RatingFits:
    """Fit each rating scale's means against JOD, and test any bend by a parametric bootstrap.

    `joint` is the fit of all observations, and `comparisons_only` the fit without the ratings.
    """
    observations = joint.observations
    variance = comparisons_only.centred_variances(comparisons_only.solution.factors)[: observations.size]
    fits: list[tuple[object, ...]] = []
    points = []
    for scale, name in enumerate(observations.rating_scales):
        mean = mean_ratings(observations, scale)
        origin, source = FROM_COMPARISONS, comparisons_only
        used = _in_one_component(source, np.isfinite(mean) & (variance <= _LARGEST_SE_JOD**2))
        if (used & ~observations.is_reference).sum() < _FEWEST_CONDITIONS and joint.linked[scale]:
            origin, source, used = FROM_JOINT_FIT, joint, _in_one_component(joint, np.isfinite(mean))
        jod, mean = source.jod[used], mean[used]
        orders = [order for order in (1, 2, 3) if len(np.unique(jod.round(9))) > order + 1 and np.ptp(mean)]
        if not orders:
            continue
        p_bend = np.full(len(orders), np.nan)
        if origin == FROM_COMPARISONS and joint.linked[scale]:
            rng = np.random.default_rng(seed)
            simulations = _null_simulations(joint, scale, used, mean, np.sqrt(variance[used]), rng)
            by_chance = np.array([_shares_explained(*simulated, orders) for simulated in simulations])
            p_bend[1:] = (
                (1 + (by_chance >= _shares_explained(jod, mean, orders)).sum(axis=0))
                / (1 + _NULL_SIMULATIONS)
            )[1:]
        for order, p in zip(orders, p_bend, strict=True):
            curve = Polynomial.fit(jod, mean, order).convert()
            slope = curve.deriv()(np.linspace(jod.min(), jod.max(), 500))
            monotonic = bool((slope >= 0).all() or (slope <= 0).all())
            found = _adjusted_r2(jod, mean, order), monotonic, p, *np.append(curve.coef, [0, 0, 0])[:4]
            fits.append((name, origin, len(jod), order, *found))
        points.append(observations.conditions.loc[used, KEY].assign(rating_scale=name, jod=jod, mean=mean))
    table = pd.concat(points, ignore_index=True)[POINTS] if points else pd.DataFrame(columns=POINTS)
    return RatingFits(pd.DataFrame(fits, columns=FITS), table)


def _in_one_component(fitted: Fit, wanted: Bools) -> Bools:
    """Keep those wanted conditions that lie in the component with most of them, so their scores compare."""
    component = fitted.component[: len(wanted)]
    wanted = wanted & (component != UNSCALED)
    return np.asarray(wanted & (component == np.bincount(component[wanted], minlength=1).argmax()))


def _adjusted_r2(jod: Floats, mean: Floats, order: int) -> float:
    powers = np.vander((jod - jod.mean()) / jod.std(), order + 1)
    misfit = mean - powers @ np.linalg.lstsq(powers, mean)[0]
    return float(1 - misfit @ misfit / (len(jod) - order - 1) / mean.var(ddof=1))


def _shares_explained(jod: Floats, mean: Floats, orders: list[int]) -> Floats:
    """Return, for each order, the share that it explains of the variance that the straight line leaves."""
    left = 1 - np.array([_adjusted_r2(jod, mean, order) for order in orders])
    return np.asarray(1 - left / max(left[0], 1e-12))


def _null_simulations(
    joint: Fit, scale: int, used: Bools, mean: Floats, se_jod: Floats, rng: np.random.Generator
) -> Iterator[tuple[Floats, Floats]]:
    """Simulate scores and mean ratings as noisy as the real ones, but with a straight line as the truth."""
    truth, summaries = joint.jod[used], joint.observations.summaries
    summaries = summaries.take(summaries.scale == scale)
    line = Polynomial.fit(truth, mean, 1)(truth)
    se_mean = np.sqrt(summaries.squares.sum() / max(summaries.freedom.sum(), 1) / summaries.n.mean())
    noise = max(se_mean, float(np.std(mean - line)))
    rank = dense_ranks(DataOrder(joint.observations).conditions[used])
    for _ in range(_NULL_SIMULATIONS):
        of_jod, of_mean = rng.normal(size=(2, len(truth)))[:, rank]
        yield truth + se_jod * of_jod, line + noise * of_mean
