"""The cluster bootstrap: intervals from refitting resamples of the observers."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr, stdtrit

from scaling.arrays import Bools, Floats, Ints, places_among, sum_by
from scaling.errors import ScalingError
from scaling.inference.intervals import StandardErrors
from scaling.model.factorisation import one_blas_thread
from scaling.model.fitting import ANCHORED, Fit, one_way_pairs, strong_components
from scaling.model.likelihood import Likelihood
from scaling.model.observations import ANONYMOUS
from scaling.model.order import DataOrder

FEWEST_OBSERVERS = 5
FEWEST_RESAMPLES = 20
_MOST_VALUES = 200_000_000
_TOLERANCE_JOD = 0.05
# A variance this large comes from the ridge: the resample lost the score's link, or made it infinite.
_LOST_VARIANCE = 400.0
# Resamples that vary less than this, against the usual standard error, have too little to draw from.
_LEAST_SHARE_OF_SE = 0.4


@dataclass(frozen=True)
class Resamples:
    """The estimates from every bootstrap resample.

    `theta` has a row for each resample, with NaN where that resample could not estimate an unknown. For each
    unknown, `observers` counts the people behind it, and `trusted` says whether the resamples can give its
    interval.
    """

    theta: Floats
    observers: Floats
    trusted: Bools

    def summary(self, estimate: Floats) -> Floats:
        """Return three rows: standard errors, and the low and high ends of 95% intervals.

        Only the trusted columns mean anything. Plain percentiles are too narrow for few observers; these are
        Hesterberg's expanded ones (2015). Each interval is stretched, if need be, to include its `estimate`.
        """
        observers = np.maximum(self.observers, FEWEST_OBSERVERS)
        stretch = np.sqrt(observers / (observers - 1))
        tail = ndtr(-stretch * stdtrit(observers - 1, 0.975))
        result = np.zeros((3, len(estimate)))
        for unknown in np.flatnonzero(self.trusted):
            values = self.theta[:, unknown]
            values = values[np.isfinite(values)]
            ends = np.quantile(values, [tail[unknown], 1 - tail[unknown]], method="weibull")
            result[:, unknown] = values.std(ddof=1) * stretch[unknown], *ends
        return np.array([result[0], np.minimum(result[1], estimate), np.maximum(result[2], estimate)])

    def of_contrasts(self, contrasts: csr_array, fallback: StandardErrors, fit: Fit) -> StandardErrors:
        """Return the bootstrap standard error of each contrast: a row of weights on the unknowns.

        A contrast keeps its `fallback` if it involves an untrusted score, or hardly varies between resamples.
        """
        doubtful = ~self.trusted
        doubtful[: fit.observations.size] &= ~fit.observations.is_reference
        trusted = abs(contrasts) @ doubtful == 0
        fewest = np.minimum.reduceat(self.observers[contrasts.indices], contrasts.indptr[:-1])
        observers = np.maximum(fewest, FEWEST_OBSERVERS)
        se = np.zeros(len(trusted))
        se[trusted] = np.nanstd(contrasts[trusted] @ self.theta.T, axis=1, ddof=1)
        resampled = [se / np.sqrt(1 - 1 / observers), observers - 1]
        return StandardErrors(*np.where(se > _LEAST_SHARE_OF_SE * fallback.se, resampled, fallback))


@one_blas_thread()
def resample(
    fit: Fit, count: int, seed: int, progress: Callable[[int, int], None] | None = None
) -> Resamples:
    """Refit `count` resamples, each of which draws the observers with replacement.

    Judgments that name no observer are drawn one by one. `progress` is called with (done, total) resamples.
    """
    most = _MOST_VALUES // max(fit.design.size, 2000)
    if not FEWEST_RESAMPLES <= count <= most:
        raise ScalingError(f"Ask for {FEWEST_RESAMPLES} to {most:,} resamples, not {count:,}; 500 is usual.")
    if seed < 0:
        raise ScalingError(f"The seed is {seed}. It must be 0 or more.")
    rng, order = np.random.default_rng(seed), DataOrder(fit.observations)
    theta = np.empty((count, fit.design.size))
    for done in range(count):
        theta[done] = refit(fit, draw(fit, order, rng))
        if progress:
            progress(done + 1, count)
    observers = _observers_behind(fit)
    trusted = (observers >= FEWEST_OBSERVERS) & (np.isnan(theta).mean(axis=0) <= 0.025) & _two_sided(fit)
    usual_se = np.sqrt(fit.centred_variances(fit.solution.factors))
    trusted[trusted] = np.nanstd(theta[:, trusted], axis=0) > _LEAST_SHARE_OF_SE * usual_se[trusted]
    return Resamples(theta, observers, trusted)


def _two_sided(fit: Fit) -> Bools:
    """Mark the scores that rest on no unanimous result.

    Every resample repeats a unanimous result, so a score that rests on one would look certain.
    """
    data = fit.observations
    label, component = strong_components(data, fit.linked), fit.component[: data.size]
    split = np.isin(component, component[data.pairs.first[one_way_pairs(data, fit.linked) & fit.used_pairs]])
    two_sided = np.where(component == ANCHORED, np.isin(label, label[data.is_reference]), ~split)
    return np.append(two_sided & ~data.is_reference, np.zeros(2 * fit.design.scales, dtype=bool))


def refit(fit: Fit, likelihood: Likelihood) -> Floats:
    """Fit one resample, and return its centred unknowns; NaN for those that it cannot estimate."""
    solution = fit.solve_again(likelihood.at(fit.solution.point.theta), _TOLERANCE_JOD)
    lost = solution.factors.variances > _LOST_VARIANCE
    # The mean of an unanchored component is lost with any of its members.
    lost |= (fit.component > ANCHORED) & np.isin(fit.component, fit.component[lost])
    return np.where(lost | (not solution.converged), np.nan, fit.centred(solution.point.theta))


def draw(fit: Fit, order: DataOrder, rng: np.random.Generator) -> Likelihood:
    """Draw one resample of the fit's observations, whose `order` is given, and return its likelihood."""
    size, comparisons = len(fit.observations.observers), fit.observations.comparisons
    times = np.bincount(rng.integers(max(size, 1), size=size), minlength=size + 1)
    times[:size] = times[order.observers]
    likelihood = reweighted(fit, times)
    anonymous = comparisons.observer == ANONYMOUS
    if anonymous.any():
        # Poisson counts stand for drawing these one by one. Summed first, a count draws the same as its rows.
        parts = comparisons.wins, comparisons.count - comparisons.wins
        counts = np.array([sum_by(comparisons.pair, part * anonymous, 0) for part in parts])
        counts.flat[order.outcomes] = rng.poisson(counts.flat[order.outcomes])
        won, lost = counts[:, fit.used_pairs]
        pairs = likelihood.pairs
        likelihood = replace(
            likelihood, pairs=replace(pairs, wins=pairs.wins + won, count=pairs.count + won + lost)
        )
    if not fit.linked.any():
        return likelihood
    normal = rng.normal(size=len(order.summaries))[order.summaries][fit.used_summaries]
    return _reweighted_ratings(fit, likelihood, times, normal)


def reweighted(fit: Fit, times: Ints) -> Likelihood:
    """Return the likelihood with observer k's comparisons counted `times[k]` times.

    Anonymous comparisons count `times[-1]` times. The ratings stay as they are.
    """
    comparisons, likelihood = fit.observations.comparisons, fit.solution.point.likelihood
    weight = times[comparisons.observer]
    wins, count = (
        sum_by(comparisons.pair, part * weight, 0)[fit.used_pairs]
        for part in (comparisons.wins, comparisons.count)
    )
    return replace(likelihood, pairs=replace(likelihood.pairs, wins=wins, count=count))


def _reweighted_ratings(fit: Fit, likelihood: Likelihood, times: Ints, normal: Floats) -> Likelihood:
    """Count observer k's ratings `times[k]` times.

    Anonymous ratings have no observers to draw, so each summary's are moved by `normal` standard errors.
    """
    ratings, summaries = fit.observations.ratings, likelihood.summaries
    used = fit.used_summaries[ratings.summary]
    summary, observer = places_among(fit.used_summaries)[ratings.summary[used]], ratings.observer[used]
    scale, anonymous = summaries.scale[summary], observer == ANONYMOUS
    weight = np.where(anonymous, ratings.n[used], times[observer])
    rating_z = fit.standardisation.rating_z(ratings.value[used], scale)
    n = sum_by(summary, weight, len(summaries.n))
    shift = normal * np.sqrt(likelihood.noise * sum_by(summary, weight * anonymous, len(n)))
    mean = (sum_by(summary, weight * rating_z, len(n)) + shift) / np.where(n > 0, n, 1)
    return replace(likelihood, summaries=replace(summaries, n=n, mean=mean))


def _observers_behind(fit: Fit) -> Floats:
    """Count the observers who judged each condition's content. An anonymous judgment counts as one."""
    data = fit.observations
    comparisons, ratings = data.comparisons, data.ratings
    ends = [
        data.pairs.first[comparisons.pair],
        data.pairs.second[comparisons.pair],
        data.summaries.condition[ratings.summary],
    ]
    content = data.content[np.concatenate(ends)]
    observer = np.concatenate([comparisons.observer, comparisons.observer, ratings.observer])
    anonymous, size = observer == ANONYMOUS, max(len(data.observers), 1)
    named = np.bincount(np.unique((content * size + observer)[~anonymous]) // size, minlength=data.size)
    count = np.concatenate([comparisons.count / 2, comparisons.count / 2, ratings.n])
    total = named + sum_by(content, count * anonymous, data.size)
    return np.append(total[data.content], np.zeros(2 * fit.design.scales))
