"""Standard errors that widen when observers disagree with each other.

The inverse information V is the covariance of the estimates if all observers are alike. To check that,
measure each observer's influence on the estimates. The sum of squared influences is the cluster sandwich
variance; divide it by what like observers would give on the same design. With few observers this ratio is
noisy, so it is shrunk towards its mean over the dataset; and it only ever widens an interval.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array, eye_array
from scipy.special import fdtrc, stdtrit

from scaling.arrays import Floats, Ints, places_among, sum_by
from scaling.model.factorisation import Factorisation, one_blas_thread
from scaling.model.fitting import Fit
from scaling.model.likelihood import Information
from scaling.model.observations import ANONYMOUS
from scaling.model.order import DataOrder

# More observers than this are dealt into this many groups, which are just as independent.
_GROUPS = 64
_FREEDOM_OF_DATASET_MEAN = 10.0
# The step t of a finite-difference derivative.
_STEP = 1e-4
_NORMAL_FREEDOM = 1e6


class StandardErrors(NamedTuple):
    """Standard errors, with the degrees of freedom of Student's t that goes with each."""

    se: Floats
    freedom: Floats

    def half_width(self) -> Floats:
        """Return the half-width of each 95% Student-t interval."""
        return np.asarray(self.se * stdtrit(self.freedom, 0.975))


@dataclass(frozen=True)
class _ScoreTerms:
    """The answers of named observers, each with its term of the log-likelihood's derivative (`score`).

    `row` is the row of the design, a pair or a rating summary, that the answer belongs to, and `group` that
    of its observer.
    """

    row: Ints
    group: Ints
    count: Floats
    score: Floats


class Uncertainty:
    """The standard errors of a fit, allowing for observers who differ and for ratings that fit badly.

    `unknowns` holds those of the centred unknowns. `ratio` is the factor by which disagreement between
    observers raised each variance. `rating_excess` is, for each rating scale, the factor by which lack of fit
    divided its information.
    """

    @one_blas_thread()
    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self.rating_excess = _rating_excess(fit)
        information = _interval_information(fit, self.rating_excess)
        self._factors = information.factorise()
        variance = fit.centred_variances(self._factors)
        self._influences, self._residual = np.zeros((len(variance), 0)), None
        expected = np.zeros(len(variance))
        if len(fit.observations.observers) > 1:
            self._influences, self._residual = _influences(fit, self._factors)
            # The diagonal of V M V is the derivative of the diagonal of (H - t M)^-1 at t = 0.
            nudged = replace(
                information,
                pair_weight=information.pair_weight - _STEP * self._residual.pair_weight,
                summary_weight=information.summary_weight - _STEP * self._residual.summary_weight,
            )
            expected = (fit.centred_variances(nudged.factorise()) - variance) * (1 - _STEP) / _STEP
        ratio, freedom = _ratios(variance, (self._influences**2).sum(axis=1), expected)
        self._of_datasets = _dataset_means(fit, ratio, freedom)
        self.unknowns = _standard_errors(variance, ratio, freedom, self._of_datasets)
        self.ratio = np.divide(self.unknowns.se**2, variance, out=np.ones(len(variance)), where=variance > 0)

    @one_blas_thread()
    def of_contrasts(self, contrasts: csr_array) -> StandardErrors:
        """Return the standard error of each contrast: a row of weights on the centred unknowns."""
        involved = np.unique(contrasts.indices)
        if len(involved) < contrasts.shape[0]:
            basis, rows = eye_array(contrasts.shape[1], format="csr")[involved], contrasts[:, involved]
        else:
            basis, rows = contrasts, eye_array(contrasts.shape[0], format="csr")
        columns = self._fit.uncentred(basis.toarray().T)
        solved = self._factors.solve(columns)
        residual = self._residual_matrix @ solved
        variance, expected = (
            np.maximum(rows.multiply(rows @ (solved.T @ other)).sum(axis=1), 0)
            for other in (columns, residual)
        )
        ratio, freedom = _ratios(variance, ((contrasts @ self._influences) ** 2).sum(axis=1), expected)
        sums = np.add.reduceat(self._of_datasets[:, contrasts.indices], contrasts.indptr[:-1], axis=1)
        return _standard_errors(variance, ratio, freedom, sums / np.diff(contrasts.indptr))

    @cached_property
    def _residual_matrix(self) -> csr_array:
        return self._residual.matrix() if self._residual else csr_array((self._fit.design.size,) * 2)


def _standard_errors(variance: Floats, ratio: Floats, freedom: Floats, of_datasets: Floats) -> StandardErrors:
    """Multiply each variance by its ratio, once that is shrunk towards the dataset's mean ratio.

    `of_datasets` has two rows, as from `_dataset_means`, with a column for each variance.
    """
    dataset_ratio, dataset_freedom = of_datasets
    own = freedom / (freedom + _FREEDOM_OF_DATASET_MEAN)
    ratio = np.maximum(own * ratio + (1 - own) * dataset_ratio, 1)
    # Satterthwaite's approximation: only the excess over like observers is estimated.
    noise = own * (1 - own) / _FREEDOM_OF_DATASET_MEAN + (1 - own**2) / dataset_freedom
    return StandardErrors(
        np.sqrt(variance * ratio), 1 / np.maximum(noise * (1 - 1 / ratio), 1 / _NORMAL_FREEDOM)
    )


def _rating_excess(fit: Fit) -> Floats:
    """Return each rating scale's F ratio of lack of fit where it is significant (p < 0.01), and else 1.

    It says how many times more the mean ratings vary about the fit than their own noise explains.
    """
    summaries, scales = fit.solution.point.likelihood.summaries, fit.design.scales
    parts = (*fit.solution.misfit(), summaries.squares, summaries.freedom)
    misfit, freedom, within, within_freedom = (
        sum_by(summaries.scale, part * summaries.counted, scales) for part in parts
    )
    excess = np.divide(
        misfit * within_freedom, freedom * within, out=np.ones(scales), where=(freedom > 3) & (within > 0)
    )
    return np.where(fdtrc(freedom, within_freedom, excess) < 0.01, excess, 1.0)


def _interval_information(fit: Fit, rating_excess: Floats) -> Information:
    """Return the information that intervals rest on: the fit's, with three corrections.

    Pseudo-counts steady an estimate, so they count, up to a quarter of a pair's real judgments. Ratings that
    fit badly count for less. Fitted ratings are shrunk by their reliability.
    """
    information, likelihood = fit.solution.information, fit.solution.point.likelihood
    steadied = 1 + np.minimum(likelihood.pseudo_count / likelihood.pairs.count, 0.25)
    return replace(
        information,
        pair_weight=information.pair_weight * steadied,
        summary_weight=information.summary_weight / rating_excess[fit.design.scale],
        rating_z=_reliable_rating_z(fit),
    )


def _reliable_rating_z(fit: Fit) -> Floats:
    """Shrink the fitted ratings by their reliability: noise spreads them, but tells nothing of the gain."""
    likelihood, rating_z = fit.solution.point.likelihood, pd.Series(fit.solution.information.rating_z)
    by_scale = rating_z.groupby(fit.design.scale)
    noise = pd.Series(fit.solution.leverages[1] * likelihood.noise / likelihood.summaries.n)
    unreliable = noise.groupby(fit.design.scale).transform("mean") / by_scale.transform("var")
    return np.asarray(
        rating_z - unreliable.fillna(0).clip(0, 0.7) * (rating_z - by_scale.transform("mean")), float
    )


def _ratios(variance: Floats, observed: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """Return the observed sum of squared influences over the expected one, and its degrees of freedom.

    G observers who did the same pairs leave (G - 1) / G of the variance in their influences, so that share
    gives the degrees of freedom, G - 1.
    """
    residual = np.minimum(expected / np.maximum(variance, 1e-12), 1 - 1 / _GROUPS)
    known = residual > 0.01
    ratio = np.divide(observed, expected, out=np.ones(len(observed)), where=known)
    return ratio, known * residual / (1 - residual)


def _dataset_means(fit: Fit, ratio: Floats, freedom: Floats) -> Floats:
    """Return two rows: for each unknown, its dataset's mean ratio, and cautious degrees of freedom for it.

    A rating scale's gain and offset take the mean over the conditions that it rated.
    """
    data, design = fit.observations, fit.design
    # The errors within a content are correlated: its n conditions count as about sqrt(n).
    weight = freedom[: data.size] / np.sqrt(np.bincount(data.content)[data.content])
    total = sum_by(data.dataset, weight, 1) + 1
    mean = (sum_by(data.dataset, weight * ratio[: data.size], 1) + 1) / total
    of_conditions = np.array([mean, total])[:, data.dataset]
    rated = pd.DataFrame(of_conditions[:, design.rated].T)
    of_scales = rated.groupby(design.scale).mean().reindex(range(design.scales), fill_value=1).to_numpy().T
    return np.hstack([of_conditions, of_scales, of_scales])


def _score_terms(fit: Fit, group: Ints) -> tuple[_ScoreTerms, _ScoreTerms]:
    """Return the score terms of the comparisons and ratings that the fit used. `group` is by observer."""
    point, comparisons, ratings = fit.solution.point, fit.observations.comparisons, fit.observations.ratings
    likelihood = point.likelihood
    used = fit.used_pairs[comparisons.pair] & (comparisons.observer != ANONYMOUS)
    pair, count = places_among(fit.used_pairs)[comparisons.pair[used]], comparisons.count[used]
    expected, per_win = point.judgment_scores()
    score = (comparisons.wins[used] - count * expected[pair]) * per_win[pair]
    compared = _ScoreTerms(pair, group[comparisons.observer[used]], count, score)

    used = fit.used_summaries[ratings.summary] & (ratings.observer != ANONYMOUS)
    summary, count = places_among(fit.used_summaries)[ratings.summary[used]], ratings.n[used]
    scale = likelihood.summaries.scale[summary]
    rating_z = fit.standardisation.rating_z(ratings.value[used], scale)
    weight = point.summary_weight * point.theta[fit.design.gain] / likelihood.summaries.n
    return compared, _ScoreTerms(
        summary, group[ratings.observer[used]], count, weight[summary] * (rating_z - point.rating_z[summary])
    )


def _influences(fit: Fit, factors: Factorisation) -> tuple[Floats, Information]:
    """Return how far each group of observers moves each unknown, and the residual information M.

    If observers are alike, the expected sum of squared influences is the diagonal of V M V.
    """
    design, likelihood, information = fit.design, fit.solution.point.likelihood, fit.solution.information
    observers = len(fit.observations.observers)
    groups = min(_GROUPS, observers)
    group = DataOrder(fit.observations).observers % groups if observers > groups else np.arange(observers)
    compared, rated = _score_terms(fit, group)
    scores = np.zeros(design.size * groups)
    for answers, unknown, weight in (
        (compared, design.first, 1.0),
        (compared, design.second, -1.0),
        (rated, design.rated, 1.0),
        (rated, design.gain, -information.rating_z[rated.row]),
        (rated, design.offset, -1.0),
    ):
        scores += sum_by(unknown[answers.row] * groups + answers.group, weight * answers.score, len(scores))
    influences = fit.centred(factors.solve(scores.reshape(-1, groups)))

    pair_leverage, summary_leverage = fit.solution.leverages
    content = design.content[design.first]
    task = np.where(content == design.content[design.second], content + 1, 0)
    by_pair = _residual_share(compared, groups, likelihood.pairs.count, task, pair_leverage)
    by_summary = _residual_share(rated, groups, likelihood.summaries.n, design.scale, summary_leverage)
    return influences, replace(
        information,
        pair_weight=information.pair_weight * by_pair,
        summary_weight=information.summary_weight * by_summary,
    )


def _residual_share(answers: _ScoreTerms, groups: int, count: Floats, task: Ints, leverage: Floats) -> Floats:
    """Return the share of each row's information that the fit leaves in the observers' residuals.

    Group g made a share s of the row and a share f of its task (a content, the links, or a rating scale). The
    fit absorbs sum(f^2) where all did the same rows, and leverage * sum((s - f)^2) more where not.
    """
    group, tasks = answers.group, int(task.max(initial=0)) + 1
    of_task = sum_by(task[answers.row] * groups + group, answers.count, tasks * groups).reshape(tasks, groups)
    of_task /= np.maximum(sum_by(task, count, tasks), 1)[:, None]
    share = answers.count / count[answers.row]
    of_row = coo_array((share, (answers.row, group)), shape=(len(count), groups)).tocsr()
    common = (of_task**2).sum(axis=1)[task]
    overlap = sum_by(answers.row, share * of_task[task[answers.row], group], len(count))
    uneven = of_row.power(2).sum(axis=1) - 2 * overlap + common
    return np.asarray(np.maximum(sum_by(answers.row, share, len(count)) - common - leverage * uneven, 0))
