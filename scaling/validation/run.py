"""`validate`: tables in, every check that they allow out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scaling.arrays import Bools, Floats, graph_components
from scaling.errors import ScalingError
from scaling.keys import KEY, complete_keys, factor_names, keys_of, name, some
from scaling.model.fitting import Fit, fit
from scaling.model.observations import Observations
from scaling.model.order import DataOrder
from scaling.model.reading import Sources, as_names, read_observations
from scaling.observers.attention import Attention, keeping, weighs_observers
from scaling.tables import Source, read_conditions
from scaling.tables.text import spelling
from scaling.validation import subsets
from scaling.validation.baselines import Aligner, aligned_by, aligned_by_metric, own_scores, rescaled
from scaling.validation.held_out import CrossValidation, assign_folds, predict_held_out, score_predictions
from scaling.validation.links import Links, count_links
from scaling.validation.pilot import Pilot, pilot_test
from scaling.validation.rating_fits import FROM_JOINT_FIT, RatingFits, fit_ratings

_FEWEST_PAIRS = 5


@dataclass(frozen=True)
class Validation:
    """The checks of one scale, each a dataclass of DataFrames.

    `held_out` says which pairs were tested: `cross-dataset pairs` or, with one dataset, `pairs`.
    `cross_validation` is None where too few of them can be predicted. `notes` say in plain words which checks
    could not be made, and why.
    """

    held_out: str
    cross_validation: CrossValidation | None
    rating_fits: RatingFits
    pilot: Pilot
    links: Links
    notes: list[str]
    model: str = "independent"

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table that has rows, under a name fit for a file."""
        found = {}
        if checked := self.cross_validation:
            found = {
                "summary": checked.summary,
                "by_distance": checked.by_distance,
                "by_datasets": checked.by_datasets,
                "held_out_pairs": checked.pairs,
            }
        found |= {
            "rating_fits": self.rating_fits.fits,
            "pilot": self.pilot.summary,
            "dataset_links": self.links.between_datasets,
            "content_links": self.links.between_contents,
        }
        return {title: table for title, table in found.items() if len(table)}


def validate(
    comparisons: Sources = None,
    ratings: Sources = None,
    conditions: Source | None = None,
    *,
    reference: str | Sequence[str] | None = None,
    observer_model: str | None = None,
    keep: str | Sequence[str] | None = None,
    metric: str | None = None,
    metric_table: Source | None = None,
    multi_task: Aligner | None = None,
    pilot: Source | None = None,
    folds: int = 5,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Validation:
    """Check the scale that `scaling.scale` makes of the same tables under its default prior.

    `jodlab.validate` is the everyday form of this.

    Parameters
    ----------
    comparisons, ratings, conditions, reference, observer_model, keep
        As for `scaling.scale`. Answers that get no weight are neither fitted nor predicted.
    metric : str, optional
        A column of objective scores in `metric_table` or, without that, in `conditions`.
    metric_table : path or DataFrame, optional
    multi_task : Aligner, optional
        Learns a line for each dataset from its own scores, which no cross-dataset pair has touched.
    pilot : path or DataFrame, optional
        Comparisons to test each dataset's own scores on; they take no part in any fit. Without it the
        within-dataset pairs of `comparisons` are tested against the ratings.
    folds, seed : int
        How many parts the held-out pairs are split into, and the seed that deals them.
    progress : callable, optional
        Called with the fits done and their total.

    Returns
    -------
    Validation

    References
    ----------
    Mikhailiuk et al., arXiv:2012.10758.

    Examples
    --------
    >>> import pandas as pd
    >>> votes = pd.DataFrame({"winner": ["ref", "jpeg"], "loser": ["jpeg", "ref"], "count": [75, 25]})
    >>> validate(votes, reference="ref").notes
    ['No cross-validation: of 1 pairs, the other judgments predict 0. Collect more.']
    """
    if not 2 <= folds <= 100:
        raise ScalingError(f"Cannot cross-validate in {folds} folds. Use from 2 to 100.")
    if seed < 0:
        raise ScalingError(f"The seed is {seed}. It must be 0 or more.")
    if metric_table is not None and metric is None:
        raise ScalingError("Name the metric: which column of the metric table holds its scores?")
    everyone = keeping(read_observations(comparisons, ratings, conditions, reference), as_names(keep))
    if not everyone.size:
        raise ScalingError("There are no judgments to check yet.")
    attention = Attention(everyone, weighs_observers(observer_model))
    observations = attention.observations
    metric_scores = None if metric is None else _metric_scores(observations, metric, metric_table)
    done = iter(range(1, folds + 4))

    def step() -> None:
        if progress:
            progress(next(done), folds + 3)

    def fitted(part: Observations) -> Fit:
        result = fit(part)
        step()
        return result

    notes = [*_weightless_notes(attention), *_unlinked_notes(observations)]
    across = subsets.across_datasets(observations, observations.pairs)
    joint = attention.fit
    step()
    alone = fitted(subsets.with_pairs(observations, ~across)) if across.any() else joint
    compared = fitted(subsets.without_ratings(observations)) if observations.rating_scales else joint
    if not joint.solution.converged:
        raise ScalingError(
            "The fit did not converge, so there is no scale to check. `jodlab scale` says why."
        )

    merging = observations.dataset.max() > 0
    held_out = "cross-dataset pairs" if merging else "pairs"
    tested = subsets.informative(observations, observations.pairs) & (across if merging else True)
    baselines = _baselines(alone, joint, metric_scores, multi_task, notes) if across.any() else {}
    if metric and not merging:
        notes.append("There is one dataset, so nothing to align through the metric.")
    if multi_task and not across.any():
        notes.append("No multi-task network was trained: there is no cross-dataset pair to test it on.")
    checked = _cross_validate(observations, tested, baselines, folds, seed, step, notes, held_out)
    rating_fits = fit_ratings(joint, compared, seed)
    notes += _rating_notes(observations, rating_fits)
    return Validation(
        held_out,
        checked,
        rating_fits,
        _pilot(alone, pilot, attention.applied, notes),
        count_links(observations),
        notes,
    )


def _metric_scores(observations: Observations, metric: str, source: Source | None) -> Floats:
    table = observations.conditions if source is None else read_conditions(source)
    where = "The table of conditions" if source is None else table.attrs["source"]
    factors = {spelling(column): column for column in factor_names(table)}
    column = metric if metric in factors.values() else factors.get(spelling(metric))
    if column is None:
        raise ScalingError(
            f"{where} has no column '{metric}'. It has: {some([*factors.values()], 20) or 'none'}."
        )
    if table[column].dtype.kind not in "iuf":
        raise ScalingError(f"{where}: '{metric}' must hold numbers, or be blank where there is none.")
    keys = complete_keys(keys_of(table), [observations.keys], "metric table")
    by_key = dict(zip(keys, table[column].tolist(), strict=True))
    values = np.array([by_key.get(key, np.nan) for key in observations.keys], float)
    if np.isnan(values).all():
        raise ScalingError(
            f"{where} gives '{metric}' for none of the conditions. "
            f"They have names such as {name(observations.keys[-1])}."
        )
    return values


def _baselines(
    alone: Fit, joint: Fit, metric: Floats | None, multi_task: Aligner | None, notes: list[str]
) -> dict[str, Floats]:
    observations, own = joint.observations, own_scores(alone, joint.polarity)
    found = {}
    if metric is not None:
        try:
            found["metric"] = aligned_by_metric(observations, own, metric)
        except ScalingError as error:
            notes.append(f"No alignment through the metric: {error}.")
    if multi_task:
        try:
            found["multi_task"] = aligned_by(multi_task, observations, own)
        except ScalingError as error:
            notes.append(f"No alignment by the multi-task network: {error}.")
    return found | {"naive": rescaled(observations, own)}


def _cross_validate(
    observations: Observations,
    tested: Bools,
    baselines: dict[str, Floats],
    folds: int,
    seed: int,
    step: Callable[[], None],
    notes: list[str],
    held_out: str,
) -> CrossValidation | None:
    pairs, rng = observations.pairs.take(tested), np.random.default_rng(seed)
    total = len(pairs.count)
    if not total:
        notes.append(f"No cross-validation: the comparisons have no {held_out}.")
        return None
    rank = DataOrder(observations).pairs[tested]
    fold = assign_folds(observations, pairs, rank, folds, rng)
    predicted = {"jod": predict_held_out(observations, tested, fold, step)}
    common = np.isfinite(predicted["jod"])
    if common.sum() < _FEWEST_PAIRS:
        notes.append(
            f"No cross-validation: of {total:,} {held_out}, the other judgments predict {common.sum()}. "
            "Collect more."
        )
        return None
    if not common.all():
        notes.append(
            f"{(~common).sum():,} of {total:,} {held_out} were not tested: without their fold, "
            "nothing connects their two conditions."
        )
    for method, merged in baselines.items():
        difference = merged[pairs.first] - merged[pairs.second]
        known = common & np.isfinite(difference)
        if known.sum() < max(common.sum() / 2, _FEWEST_PAIRS):
            notes.append(f"No {method} baseline: too few conditions have a score within their own dataset.")
            continue
        if lost := common.sum() - known.sum():
            notes.append(
                f"{lost:,} pairs are left out for every method, as the {method} baseline lacks them."
            )
        predicted[method], common = difference, known
    return score_predictions(observations, pairs, rank, fold, predicted, rng)


def _pilot(alone: Fit, source: Source | None, weighs: bool, notes: list[str]) -> Pilot:
    observations = alone.observations
    means = {
        label: subsets.mean_ratings(observations, k) for k, label in enumerate(observations.rating_scales)
    }
    if source is None:
        return pilot_test(observations, observations.pairs, means, None)
    attention = Attention(
        read_observations(source, conditions=observations.conditions[[*KEY, "is_reference"]]), weighs
    )
    piloted = attention.observations
    notes += [f"In the pilot: {note}" for note in _weightless_notes(attention)]
    if piloted.unlisted:
        unknown = some([name(key) for key in piloted.keys[observations.size :]])
        notes.append(
            f"The pilot's pairs with these conditions are left out, as no other table has them: {unknown}."
        )
    earlier = fit(subsets.without_ratings(observations)) if means else alone
    result = pilot_test(
        observations, piloted.pairs.take(piloted.pairs.second < observations.size), means, earlier
    )
    if result.summary.empty:
        notes.append("No pilot test: the pilot has no pair of two scored conditions of one dataset.")
    return result


def _weightless_notes(attention: Attention) -> list[str]:
    found = attention.guessing.diagnostics() if attention.observations is not attention.data else ()
    return [diagnostic.message for diagnostic in found]


def _unlinked_notes(observations: Observations) -> list[str]:
    pairs = observations.pairs.take(subsets.informative(observations, observations.pairs))
    names = np.array(subsets.dataset_names(observations), object)
    group = graph_components(
        len(names), observations.dataset[pairs.first], observations.dataset[pairs.second]
    )
    if not group.any():
        return []
    apart = some([" + ".join(names[group == k]) for k in range(group.max() + 1)], 12)
    return [
        f"No cross-dataset pair joins these, so their places relative to each other are untested: {apart}."
    ]


def _rating_notes(observations: Observations, found: RatingFits) -> list[str]:
    fits = found.fits
    unfitted = [
        label or "the ratings"
        for label in observations.rating_scales
        if label not in set(fits["rating_scale"])
    ]
    weak = [
        label or "the ratings"
        for label in fits.loc[fits["jod_from"] == FROM_JOINT_FIT, "rating_scale"].unique()
    ]
    notes = (
        [f"No fit of ratings on JOD for {some(unfitted)}: too few of the conditions have a JOD."]
        if unfitted
        else []
    )
    if weak:
        notes.append(
            f"Comparisons alone score too few conditions of {some(weak)}. The fit of ratings uses the joint "
            "scores, which assume a straight line, so it says little."
        )
    return notes
