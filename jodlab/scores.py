"""`jodlab.scale`: comparisons, with or without ratings, to scores in JOD."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Literal

import pandas as pd

import scaling
from jodlab.display import Displayed, Section, saved
from jodlab.feedback import log, progress_bar
from jodlab.observers import screen_observers
from jodlab.tables import InputTables, Polarity, factor_called, read_tables, with_factors
from scaling import Diagnostic, ScalingError
from scaling.figures import factor_figure, scale_figure
from scaling.inference.differences import Label
from scaling.keys import some
from scaling.model.fitting import Prior
from scaling.model.reading import Sources, as_names
from scaling.observers.attention import ObserverModel
from scaling.observers.report import Guessing
from scaling.tables import Source
from scaling.tables.layout import ColumnMap

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ScaleResult(Displayed):
    """Scores in JOD, as `scale` returns them.

    Attributes
    ----------
    scores : DataFrame
        A row for each condition that has a JOD: `dataset`, `content`, `condition`, `jod`, `se`, the 95%
        interval `jod_low` to `jod_high`, the other columns that `jodlab scale` writes, and the factors.
    unscaled : DataFrame
        The conditions that have no JOD, each with the `reason`.
    conditions : DataFrame
        Every condition, with `is_reference` and its factors.
    rating_scales : DataFrame
        For each rating scale, a, b and the noise c of `rating = a * jod + b`, with 95% intervals.
    diagnostics : list of Diagnostic
        What the data could not tell. Each has a `code` and a `message`.
    notes : list of str
        How each table's columns were understood, and which rows were left out.
    details : scaling.Scale
        The fit itself, as `scaling.sampling.choose_pairs` takes it.
    """

    def __init__(self, details: scaling.Scale, tables: InputTables) -> None:
        self.details = details
        self.scores: pd.DataFrame = with_factors(details.scores, details.conditions)
        self.unscaled: pd.DataFrame = details.unscaled
        self.conditions: pd.DataFrame = details.conditions
        self.rating_scales: pd.DataFrame = details.rating_scales
        self.diagnostics: list[Diagnostic] = details.diagnostics
        self.notes = tables.notes
        self._tables = tables

    @property
    def guessing(self) -> Guessing:
        """What the attention model found; under `equal`, what it would change."""
        return self.details.attention.guessing

    @cached_property
    def observers(self) -> pd.DataFrame:
        """Each observer's `weight` in the fit and whether they are `flagged`, with the reasons."""
        return screen_observers(self.details.attention)

    def differences(
        self,
        pairs: Iterable[tuple[Label, Label]] | None = None,
        *,
        by: str | None = None,
        against: str | None = None,
        matched_on: Sequence[str] = (),
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """Test whether conditions, or the values of a factor, differ in quality.

        Parameters
        ----------
        pairs : iterable of (name, name), optional
            The conditions to test, each as `condition`, `content/condition` or `dataset/content/condition`.
            By default, every pair within each content.
        by : str, optional
            Test each pair of this factor's values instead, such as two codecs, averaged over the contents.
            The result speaks of these contents, not of pictures in general.
        against : str, optional
            With `by`: compare at equal values of this numeric factor, such as the bitrate, by interpolation.
        matched_on : sequence of str
            With `by`: set only conditions that agree in these factors against each other.
        alpha : float
            The chance of any false finding in the whole table.

        Returns
        -------
        DataFrame
            A row for each test: the `difference` in JOD (a minus b), its `se`, its 95% interval `low` to
            `high`, `p`, `p_holm` after Holm's correction, and whether that is `significant`.

        Examples
        --------
        >>> import jodlab, pandas as pd
        >>> votes = pd.DataFrame({"winner": ["jxl", "jpeg"], "loser": ["jpeg", "jxl"], "count": [75, 25]})
        >>> tests = jodlab.scale(votes).differences([("jxl", "jpeg")])
        >>> tests[["difference", "low", "high", "significant"]].round(1)
           difference  low  high  significant
        0         1.0  0.6   1.4         True
        """
        if (by and pairs is not None) or (not by and (against or matched_on)):
            raise ScalingError("Give either pairs or `by`. `against` and `matched_on` need `by`.")
        if by:
            factor, *matched = (factor_called(name, self.conditions) for name in [by, *as_names(matched_on)])
            along = against and factor_called(against, self.conditions)
            tests = self.details.factor_differences(factor, matched, along, alpha)
        else:
            tests = self.details.differences(None if pairs is None else map(_as_pair, pairs), alpha)
        if tests.empty:
            what = f"two values of '{by}'" if by else "two conditions"
            log.warning(f"Nothing was tested, as no content has {what} on one scale.")
        return tests

    def plot(
        self, path: str | PathLike[str] | None = None, *, against: str | None = None, by: str | None = None
    ) -> "Figure":
        """Draw the scores with their 95% intervals, in a panel for each content.

        Parameters
        ----------
        path : str or path, optional
            Also write the figure here, as .pdf, .png or .svg.
        against : str, optional
            Plot JOD against this numeric factor, such as the bitrate.
        by : str, optional
            With `against`: draw a line for each value of this factor, such as the codec.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import jodlab, pandas as pd
        >>> votes = pd.DataFrame({"winner": ["ref", "jpeg"], "loser": ["jpeg", "ref"], "count": [75, 25]})
        >>> jodlab.scale(votes, reference="ref").plot("scores.pdf").get_supxlabel()
        'Quality (JOD), with 95% interval'
        """
        return saved(
            scores_figure(self.details.scores, self.conditions, against, by), path, self._tables.is_simulated
        )

    def _summary(self) -> Iterator[str]:
        left_out = f"; {len(self.unscaled):,} have no JOD" if len(self.unscaled) else ""
        method = f"{self.details.model} model, prior {self.details.prior}"
        yield f"Scaled {len(self.scores):,} conditions ({method}){left_out}."
        if self.details.attention.applied and (all_clear := self.details.attention.guessing.all_clear()):
            yield all_clear
        if references := self.conditions.query("is_reference")["condition"].unique().tolist():
            yield f"Fixed at 0 as references: {some(references)}."
        for row in self.rating_scales.to_dict("records"):
            values = ", ".join(
                f"{letter} = {row[letter]:.3g} ({row[f'{letter}_low']:.3g} to {row[f'{letter}_high']:.3g})"
                for letter in "abc"
                if not math.isnan(row[letter])
            )
            whose = f" of {row['rating_scale']}" if row["rating_scale"] else ""
            yield f"Ratings{whose}: {values}; higher is {'better' if row['a'] > 0 else 'worse'}."

    def _sections(self) -> Iterator[Section]:
        yield from self._summary()
        bookkeeping = ["component", "ratings", "basis"]
        same = [name for name in bookkeeping if self.scores[name].nunique() == 1]
        yield self.scores.drop(columns=[*same, "anchored", "model"])
        yield from (f"Warning: {diagnostic.message}" for diagnostic in self.diagnostics)
        yield from self.notes


def _as_pair(pair: object) -> tuple[Label, Label]:
    if not (isinstance(pair, Sequence) and len(pair) == 2) or isinstance(pair, str):
        raise ScalingError(f"{pair!r} is not a pair of conditions. Give a list such as [('jxl', 'avif')].")
    a, b = (tuple(as_names(side)) if isinstance(side, tuple) else as_names(side)[0] for side in pair)
    return a, b


def scores_figure(
    scores: pd.DataFrame, conditions: pd.DataFrame, against: str | None, by: str | None
) -> "Figure":
    """The figure that a `plot` method's `against` and `by` ask for."""
    if against:
        return factor_figure(
            scores, conditions, factor_called(against, conditions), by and factor_called(by, conditions)
        )
    if by:
        raise ScalingError("Lines by a factor need `against`, the numeric factor to draw them along.")
    return scale_figure(scores)


def scale(
    comparisons: Sources = None,
    ratings: Sources = None,
    conditions: Source | None = None,
    *,
    reference: str | Sequence[str] | None = None,
    prior: Prior = "reduced-bias",
    model: Literal["independent", "pooled"] = "independent",
    observer_model: ObserverModel | None = None,
    keep: str | Sequence[str] | None = None,
    across_contents: bool = False,
    bootstrap: int = 0,
    seed: int = 0,
    polarity: Polarity | None = None,
    column: ColumnMap | None = None,
    rating_column: ColumnMap | None = None,
    condition_column: ColumnMap | None = None,
    start: ScaleResult | pd.DataFrame | None = None,
) -> ScaleResult:
    """Put conditions on one scale of just-objectionable differences (JOD), as `jodlab scale` does.

    A condition that lies one JOD above another is chosen over it 75% of the time.

    Parameters
    ----------
    comparisons : path, DataFrame or a list of them
        Pairwise comparisons: a choice a row, winners and losers, tallies, or a matrix of counts.
    ratings : path, DataFrame or a list of them, optional
        Ratings to join the same fit, such as another dataset's MOS or DMOS.
    conditions : path or DataFrame, optional
        Which conditions are references, and factors such as codec and bitrate.
    reference : str or sequence of str, optional
        Patterns such as `ref*` for the conditions to fix at 0, besides those that the tables mark.
    prior : {"reduced-bias", "pwcmp", "none"}
        The default keeps the unit true when judgments are few. `pwcmp` reproduces that tool's scores, and
        `none` is maximum likelihood.
    model : {"independent", "pooled"}
        `pooled` lets conditions with like factors inform each other, and so needs fewer judgments.
    observer_model : {"attention", "equal"}, optional
        `attention` gives no weight to people who guess, keep to one side or answer backwards, since they
        shorten the scale. It is the default, unless `prior` is `pwcmp` or `none`.
    keep : str or sequence of str, optional
        Observers who have full weight whatever their answers.
    across_contents : bool
        Give each condition one score for all contents.
    bootstrap : int
        Take the intervals from this many resamples of the observers; 500 is usual.
    seed : int
        For the resamples.
    polarity : {"better", "worse"}, optional
        Which side a choice names. Needed where the column's name, such as `response`, does not say.
    column, rating_column, condition_column : mapping or list of str, optional
        What the columns of each kind of table mean, where their names do not say:
        `{"observer": "worker", "tie": 0}` or `["observer=worker", "tie=0"]`.
    start : ScaleResult or DataFrame, optional
        An earlier result, or its scores. It makes the fit quicker and leaves the result the same.

    Returns
    -------
    ScaleResult
        With `.scores`, `.plot()`, `.differences()` and `.observers`. Its warnings are also logged.

    Raises
    ------
    ScalingError
        If a table cannot be read or could mean two things, or if the fit gives no scores.

    References
    ----------
    Perez-Ortiz and Mantiuk, arXiv:1712.03686, for the scaling of comparisons. Perez-Ortiz et al., IEEE TIP
    2019, for the joint model with ratings. Mikhailiuk et al., arXiv:2012.10758, for merging datasets.

    Examples
    --------
    People picked the more distorted image, under column names of their own.

    >>> import jodlab, pandas as pd
    >>> answers = pd.DataFrame(
    ...     [("ref", "q50", "left", 25), ("ref", "q50", "right", 75),
    ...      ("q50", "q10", "left", 9), ("q50", "q10", "right", 91)],
    ...     columns=["image_left", "image_right", "key", "count"],
    ... )
    >>> rates = pd.DataFrame({"condition": ["ref", "q50", "q10"], "bpp": [24, 0.9, 0.3]})
    >>> result = jodlab.scale(
    ...     answers, conditions=rates, reference="ref", column={"choice": "key"}, polarity="worse"
    ... )
    >>> result.scores[["condition", "bpp", "jod", "jod_low", "jod_high"]].round(1)
      condition   bpp  jod  jod_low  jod_high
    0       ref  24.0  0.0      0.0       0.0
    1       q50   0.9 -1.0     -1.4      -0.6
    2       q10   0.3 -2.9     -3.6      -2.3
    """
    tables = read_tables(
        comparisons,
        ratings,
        conditions,
        column=column,
        rating_column=rating_column,
        condition_column=condition_column,
        polarity=polarity,
    )
    if not tables.comparisons:
        raise ScalingError(
            "Give a table of comparisons. Ratings alone have no JOD unit, and "
            "`jodlab.mean_opinion_scores` averages them."
        )
    with progress_bar("Resampling" if bootstrap else "Scaling") as progress:
        details = scaling.scale(
            tables.comparisons,
            tables.ratings,
            tables.conditions,
            reference=reference,
            prior=prior,
            model=model,
            observer_model=observer_model,
            keep=keep,
            across_contents=across_contents,
            bootstrap=bootstrap,
            seed=seed,
            start=start.details if isinstance(start, ScaleResult) else start,
            progress=progress,
        )
        warnings = [diagnostic.message for diagnostic in details.diagnostics]
    if not details.converged or details.scores.empty:
        raise ScalingError(" ".join(["There are no scores.", *warnings]))
    for warning in warnings:
        log.warning(warning)
    result = ScaleResult(details, tables)
    for sentence in result._summary():
        log.info(sentence)
    return result
