"""`jodlab.plan`: what a budget of judgments buys, found by simulating the study."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from os import PathLike
from typing import TYPE_CHECKING

import pandas as pd

from jodlab.arguments import optional_table
from jodlab.display import Displayed, Section, saved
from jodlab.feedback import log, progress_bar
from jodlab.tables import Polarity, read_tables
from scaling import ScalingError, planning
from scaling.model.reading import Sources, as_names
from scaling.planning.verdict import assumptions, verdict
from scaling.sampling import PairRules
from scaling.tables import Source
from scaling.tables.layout import ColumnMap

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class PlanResult(Displayed):
    """A simulated study, as `plan` returns it.

    Attributes
    ----------
    table : DataFrame
        A row for each model, sampler and batch: the cost so far in `judgments`, `people` and `hours`, the
        share of conditions `scored`, the error `rmse_jod`, and `width_jod` of the median 95% interval.
    verdicts : list of str
        What the budget buys under each model and sampler, and last what the simulation assumed.
    target_width : float or None
        The interval width that was asked about, in JOD.
    """

    table: pd.DataFrame
    verdicts: list[str]
    target_width: float | None

    def plot(self, path: str | PathLike[str] | None = None) -> "Figure":
        """Draw error and interval width against judgments, people and hours.

        Parameters
        ----------
        path : str or path, optional
            Also write the figure here, as .pdf, .png or .svg.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return saved(planning.plan_figure(self.table, self.target_width), path)

    def _sections(self) -> Iterator[Section]:
        yield from self.verdicts
        yield self.table


def plan(
    conditions: Source | None = None,
    *,
    contents: int | None = None,
    versions: int | None = None,
    levels: int = 1,
    reference: str | Sequence[str] | None = None,
    truth: Source | None = None,
    range_jod: float = 5.0,
    comparisons: Sources = None,
    ratings: Sources = None,
    people: int | None = None,
    trials: int = 120,
    budget: int | None = None,
    careless: float = 0.0,
    seconds: float = 6.0,
    target_width: float | None = None,
    model: str | Sequence[str] = ("independent", "pooled"),
    sampler: str | Sequence[str] = "information",
    easy_pairs: int | None = None,
    repeats: int = 1,
    batch_size: int = 100,
    across_contents: bool = True,
    across_datasets: bool = True,
    same: str | Sequence[str] = (),
    max_repeats: int | None = None,
    seeds: int = 3,
    seed: int = 0,
    polarity: Polarity | None = None,
    column: ColumnMap | None = None,
    rating_column: ColumnMap | None = None,
    condition_column: ColumnMap | None = None,
) -> PlanResult:
    """Simulate a study with the real sampler and the real fit, as `jodlab plan` does.

    The attentive among the simulated observers are all alike, so real people need somewhat more judgments.

    Parameters
    ----------
    conditions : path or DataFrame, optional
        The study's conditions, with their factors.
    contents, versions, levels : int
        In place of that table: so many pictures, each with a reference and so many other versions, which
        come in kinds of so many levels.
    reference : str or sequence of str, optional
        Patterns such as `ref*` for the references in the table.
    truth : path or DataFrame, optional
        Scores to simulate, such as a pilot's, in a column `jod`. By default they are the fit of what is in
        hand, or else made up.
    range_jod : float
        For made-up scores: the loss at the worst level.
    comparisons, ratings : path, DataFrame or a list of them, optional
        What is in hand already, as when datasets are merged or a study is extended.
    people, trials : int
        How many participants, and how many trials each.
    budget : int, optional
        Judgments in all, in place of `people`.
    careless : float
        The share of the people who guess or keep to one side. They are paid for, and found as in a real fit.
    seconds : float
        The time for one trial, from which the hours follow.
    target_width : float, optional
        Say how many judgments a median 95% interval of this width takes, in JOD.
    model : str or sequence of str
        `independent`, `pooled` or both.
    sampler : str or sequence of str
        Any of `information`, `similar-quality`, `random` and `all-pairs`.
    easy_pairs : int, optional
        How many of each person's trials are easy pairs, on which guessing shows. By default as in a study.
    repeats : int
        Judgments for each chosen pair.
    batch_size : int
        Pairs in the first batches. Later ones grow.
    across_contents, across_datasets : bool
        Whether to allow pairs of two contents, and of two datasets.
    same : str or sequence of str
        Factors that the two conditions of a pair must share.
    max_repeats : int, optional
        The most judgments of any one pair.
    seeds, seed : int
        How many studies to simulate and average, and the seed that they are drawn from.
    polarity, column, rating_column, condition_column
        As for `scale`.

    Returns
    -------
    PlanResult
        With `.verdicts`, `.table` and `.plot()`.

    Raises
    ------
    ScalingError
        If the design or the budget is missing, given twice over, or beyond the limits.

    References
    ----------
    Observers follow Thurstone's Case V, as in Perez-Ortiz and Mantiuk, arXiv:1712.03686. The sampler
    `similar-quality` is that of Mikhailiuk et al., arXiv:2012.10758.

    Examples
    --------
    >>> import jodlab
    >>> result = jodlab.plan(contents=2, versions=3, people=3, trials=100, model="independent", seeds=1)
    >>> last = result.table.iloc[-1]
    >>> print(last["judgments"], last["hours"], last["rmse_jod"] < 1)
    300 0.5 True
    >>> figure = result.plot("plan.png")
    """
    if not (model and sampler):
        raise ScalingError("Name at least one model and one sampler.")
    given = read_tables(
        comparisons,
        ratings,
        conditions,
        column=column,
        rating_column=rating_column,
        condition_column=condition_column,
        polarity=polarity,
    )
    design = _design(given.conditions, contents, versions, levels)
    rules = PairRules(across_datasets, across_contents, same=_names(same), max_repeats=max_repeats)
    in_hand = bool(given.comparisons or given.ratings)
    tables, verdicts = [], []
    for one_model, one_sampler in product(_names(model), _names(sampler)):
        with progress_bar(f"Simulating {one_model}, {one_sampler}") as progress:
            table = planning.plan(
                design,
                optional_table(truth),
                budget=budget,
                people=people,
                trials_per_session=trials,
                seconds_per_trial=seconds,
                sampler=one_sampler,
                model=one_model,
                careless=careless,
                easy_pairs=easy_pairs,
                rules=rules,
                repeats=repeats,
                batch_size=batch_size,
                reference=reference,
                comparisons=given.comparisons,
                ratings=given.ratings,
                range_jod=range_jod,
                seeds=seeds,
                seed=seed,
                progress=progress,
            )
        tables.append(table)
        verdicts.append(verdict(table, budget or (people or 0) * trials, target_width, in_hand))
        log.info(verdicts[-1])
    verdicts.append(assumptions(range_jod, in_hand, careless, trials, has_truth=truth is not None))
    log.info(verdicts[-1])
    return PlanResult(pd.concat(tables, ignore_index=True), verdicts, target_width)


def _names(given: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(as_names(given)))


def _design(conditions: Source | None, contents: int | None, versions: int | None, levels: int) -> Source:
    if conditions is not None and (contents, versions, levels) == (None, None, 1):
        return conditions
    if conditions is not None or contents is None or versions is None:
        raise ScalingError("Give either a table of conditions, or `contents` and `versions`.")
    return planning.plain_design(contents, versions, levels)
