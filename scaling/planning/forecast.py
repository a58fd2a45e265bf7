"""What a budget of judgments buys, averaged over simulated studies."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from scaling.arrays import Bools, Floats
from scaling.checking import usual_easy_pairs
from scaling.errors import ScalingError
from scaling.model.fitting import ANCHORED, UNSCALED
from scaling.model.reading import Sources, as_list, read_observations
from scaling.planning.study import SimulatedProtocol, simulate_study
from scaling.planning.truth import MOST_CONDITIONS, plausible_truth, stated_truth
from scaling.sampling import PairRules
from scaling.scores.jod import scale
from scaling.scores.result import Scale
from scaling.tables import Source, read_comparisons, read_ratings

MOST_JUDGMENTS = 2_000_000
MOST_SEEDS = 100
# The error of a few early scores says nothing of the rest.
_LEAST_SCORED = 0.95
_MOST_CARELESS = 0.75
_EVERY_PAIR = PairRules()


def plan(
    conditions: Source,
    truth: Floats | Source | None = None,
    *,
    budget: int | None = None,
    people: int | None = None,
    trials_per_session: int = 120,
    seconds_per_trial: float = 6.0,
    sampler: str = SimulatedProtocol.sampler,
    model: str = SimulatedProtocol.model,
    observer_model: str = SimulatedProtocol.observer_model,
    careless: float = 0.0,
    easy_pairs: int | None = None,
    rules: PairRules = _EVERY_PAIR,
    repeats: int = SimulatedProtocol.repeats,
    batch_size: int = SimulatedProtocol.batch_size,
    reference: str | Sequence[str] | None = None,
    comparisons: Sources = None,
    ratings: Sources = None,
    range_jod: float = 5.0,
    seeds: int = 3,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> pd.DataFrame:
    """Simulate a study under one sampler and one model. `jodlab.plan` is the everyday form of this.

    Parameters
    ----------
    conditions : path or DataFrame
        The study's conditions, as from `plain_design`.
    truth : array, path or DataFrame, optional
        A score for each condition, or a table of scores. By default each seed draws its own, down to
        `range_jod` at the worst level.
    budget, people, trials_per_session : int
        Either the judgments in all, or so many people at so many trials each.
    seconds_per_trial : float
    sampler, model, observer_model, careless, rules, repeats, batch_size
        As in `SimulatedProtocol`.
    easy_pairs : int, optional
        How many trials of a session are easy pairs. By default, as many as in a study.
    reference : str or sequence of str, optional
        Patterns for the references among the conditions.
    comparisons, ratings : path, DataFrame or a list of them, optional
        What is in hand already. Their fit is then the default truth.
    seeds, seed : int
        How many studies to average, and the seed that they are drawn from.
    progress : callable, optional
        Called with the judgments done and their total.

    Returns
    -------
    DataFrame
        A row for each batch: `sampler`, `model`, `judgments`, `people`, `hours` (of judging, summed over
        people), `scored` (the share of conditions with a place on the scale), `rmse_jod` with its least and
        greatest over the seeds, and `width_jod` of the median 95% interval. The last four are missing until
        95% are scored.

    Examples
    --------
    >>> from scaling.planning import plain_design
    >>> plan(plain_design(4, 6), budget=200, seeds=1)["judgments"].tolist()
    [100, 200]
    """
    judgments = _judgments(budget, people, trials_per_session)
    _check_range("The number of repeats", repeats, MOST_JUDGMENTS)
    _check_range("The batch size", batch_size, MOST_JUDGMENTS)
    _check_range("The number of seeds", seeds, MOST_SEEDS)
    _check_range("The seconds a trial", seconds_per_trial, 3600, 0.1)
    _check_range("The range in JOD", range_jod, 50, 0.1)
    _check_range("The seed", seed, 2**32 - 1, 0)
    _check_range("The share of careless people", careless, _MOST_CARELESS, 0)
    if easy_pairs is None:
        easy_pairs = usual_easy_pairs(trials_per_session, sampler) if observer_model == "attention" else 0
    _check_range("The number of easy pairs", easy_pairs, trials_per_session // 2, 0)
    compared = [read_comparisons(source) for source in as_list(comparisons)]
    rated = [read_ratings(source) for source in as_list(ratings)]
    table = read_observations(compared, rated, conditions, reference).conditions
    _check_range("The number of conditions", len(table), MOST_CONDITIONS, 2)
    if truth is None and (compared or rated):
        truth = scale(compared, rated, table, observer_model=observer_model).provisional
    stated = None if truth is None else stated_truth(table, truth)
    protocol = SimulatedProtocol(
        sampler,
        model,
        rules,
        repeats,
        batch_size,
        easy_share=easy_pairs / trials_per_session,
        observer_model=observer_model,
        careless=careless,
        trials_per_session=trials_per_session,
    )
    rows = []
    for number, (for_truth, for_study) in enumerate(
        np.random.default_rng(seed).integers(2**32, size=(seeds, 2))
    ):
        jod = (
            plausible_truth(table, range_jod, np.random.default_rng(for_truth)) if stated is None else stated
        )
        for made, result in simulate_study(table, jod, protocol, judgments, int(for_study), compared, rated):
            rows.append((made, *_accuracy(result, jod)))
            if progress:
                progress(number * judgments + made, seeds * judgments)
    if not rows:
        raise ScalingError("The rules allow no pair of these conditions, so there is nothing to plan.")
    summary = _averaged(pd.DataFrame(rows, columns=["judgments", "scored", "squares", "width_jod"]))
    made = summary.pop("judgments")
    costs = {"judgments": made, "people": made / trials_per_session, "hours": made * seconds_per_trial / 3600}
    return pd.DataFrame({"sampler": sampler, "model": model} | costs).join(summary)


def judgments_for(table: pd.DataFrame, target_jod: float, column: str = "width_jod") -> int | None:
    """Find how many judgments bring a column of one plan down to a target.

    Parameters
    ----------
    table : DataFrame
        From one call of `plan`.
    target_jod : float
    column : {"width_jod", "rmse_jod"}

    Returns
    -------
    int or None
        Interpolated between batches on logarithmic axes. None if the plan ends above the target.

    Examples
    --------
    >>> import pandas as pd
    >>> judgments_for(pd.DataFrame({"judgments": [100, 1600], "width_jod": [4.0, 1.0]}), 2.0)
    400
    """
    known = table.dropna(subset=column)
    reached = np.flatnonzero(known[column] <= target_jod)
    if not len(reached):
        return None
    ends = np.log(known[[column, "judgments"]].to_numpy(float)[max(reached[0] - 1, 0) : reached[0] + 1][::-1])
    return round(float(np.exp(np.interp(np.log(target_jod), *ends.T))))


def errors_jod(result: Scale, truth: Floats) -> tuple[Floats, Bools]:
    """Each test condition's error, and whether it has a place: from its reference, or else in its content."""
    data, fit = result.fit.observations, result.fit
    component = fit.component[: data.size]
    error = pd.Series(fit.jod - truth)
    error -= error.groupby(component).transform("mean").where(component > ANCHORED, 0)
    company = pd.Series(component != UNSCALED).groupby([data.content, component]).transform("sum")
    largest = component[company.groupby(data.content).transform("idxmax")]
    has_reference = np.isin(data.content, data.content[data.is_reference])
    placed = (component == np.where(has_reference, ANCHORED, largest)) & (component != UNSCALED)
    return error.to_numpy()[~data.is_reference], placed[~data.is_reference]


def _accuracy(result: Scale, truth: Floats) -> tuple[float, float, float]:
    error, placed = errors_jod(result, truth)
    if placed.mean() < _LEAST_SCORED:
        return placed.mean(), np.nan, np.nan
    widths = (
        2 * result.uncertainty.unknowns.half_width()[np.flatnonzero(~result.fit.observations.is_reference)]
    )
    return placed.mean(), float(np.mean(error[placed] ** 2)), float(np.median(widths[placed]))


def _averaged(rows: pd.DataFrame) -> pd.DataFrame:
    by_size = rows.groupby("judgments")
    squares = by_size["squares"]
    errors = {"rmse_jod": squares.mean(), "rmse_least_jod": squares.min(), "rmse_most_jod": squares.max()}
    accuracy = np.sqrt(pd.DataFrame(errors)).assign(width_jod=by_size["width_jod"].mean())
    accuracy[squares.count() < squares.size()] = np.nan
    return by_size[["scored"]].mean().join(accuracy).reset_index()


def _judgments(budget: int | None, people: int | None, trials_per_session: int) -> int:
    _check_range("The number of trials a session", trials_per_session, MOST_JUDGMENTS)
    if (budget is None) == (people is None):
        raise ScalingError("Give either `budget`, a number of judgments, or `people`.")
    judgments = budget or (people or 0) * trials_per_session
    _check_range("The number of judgments", judgments, MOST_JUDGMENTS)
    return round(judgments)


def _check_range(what: str, value: float, most: float, least: float = 1) -> None:
    if not least <= value <= most:
        raise ScalingError(f"{what} is {value:,}. It must be from {least:,} to {most:,}.")
