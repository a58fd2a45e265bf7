"""`jodlab.mean_opinion_scores`: ratings alone, averaged on the scale that was rated."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING

import pandas as pd

import scaling
from jodlab.display import Displayed, Section, saved
from jodlab.feedback import log
from jodlab.observers import screen_observers
from jodlab.tables import InputTables, read_tables, with_factors
from scaling import Diagnostic, ScalingError
from scaling.figures import scale_figure
from scaling.model.reading import Sources
from scaling.observers.attention import ObserverModel
from scaling.observers.report import Guessing
from scaling.tables import Source
from scaling.tables.layout import ColumnMap

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class OpinionResult(Displayed):
    """Mean opinion scores, as `mean_opinion_scores` returns them. They are not JOD.

    Attributes
    ----------
    scores : DataFrame
        A row for each condition and rating scale: the plain mean `mos` with its `se` and Student's 95%
        interval; where observers are named, the `recovered` score with its interval; and the factors.
    diagnostics : list of Diagnostic
        What the data could not tell. Each has a `code` and a `message`.
    notes : list of str
        How each table's columns were understood, and which rows were left out.
    details : scaling.Opinions
        The same, as the `scaling` package gives it.
    """

    def __init__(self, details: scaling.Opinions, tables: InputTables) -> None:
        self.details = details
        self.scores: pd.DataFrame = with_factors(details.scores, details.conditions)
        self.diagnostics: list[Diagnostic] = details.diagnostics
        self.notes = tables.notes
        self._tables = tables

    @property
    def guessing(self) -> Guessing:
        """What the attention model found; under `equal`, what it would change."""
        return self.details.attention.guessing

    @cached_property
    def observers(self) -> pd.DataFrame:
        """Each observer's `bias`, `inconsistency`, `weight` and whether they are `flagged`, and why."""
        return screen_observers(self.details.attention)

    def plot(self, path: str | PathLike[str] | None = None) -> "Figure":
        """Draw the means with their 95% intervals, in a panel for each content.

        Parameters
        ----------
        path : str or path, optional
            Also write the figure here, as .pdf, .png or .svg.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import jodlab, pandas as pd
        >>> ratings = pd.DataFrame({"condition": ["ref", "ref", "q10", "q10"], "rating": [5, 4, 1, 2]})
        >>> jodlab.mean_opinion_scores(ratings).plot("mos.png").get_supxlabel()
        'Mean opinion score, with 95% interval'
        """
        return saved(scale_figure(self.details.scores, "mos"), path, self._tables.is_simulated)

    def _sections(self) -> Iterator[Section]:
        yield f"{len(self.scores):,} mean opinion scores."
        yield self.scores
        yield from (f"Warning: {diagnostic.message}" for diagnostic in self.diagnostics)
        yield from self.notes


def mean_opinion_scores(
    ratings: Sources,
    conditions: Source | None = None,
    *,
    observer_model: ObserverModel | None = None,
    keep: str | Sequence[str] | None = None,
    across_contents: bool = False,
    rating_column: ColumnMap | None = None,
    condition_column: ColumnMap | None = None,
) -> OpinionResult:
    """Average ratings, as `jodlab scale --ratings` does when there are no comparisons.

    Besides the plain mean, a `recovered` score removes each observer's bias and gives the consistent
    observers more weight.

    Parameters
    ----------
    ratings : path, DataFrame or a list of them
        A rating a row, a column for each observer, or means with their `sd` and `n`.
    conditions : path or DataFrame, optional
        Factors, such as codec and bitrate, for the scores to carry.
    observer_model : {"attention", "equal"}, optional
        `attention`, the default, gives no weight to people who guess or answer backwards.
    keep : str or sequence of str, optional
        Observers who have full weight whatever their ratings.
    across_contents : bool
        Give each condition one score for all contents.
    rating_column, condition_column : mapping or list of str, optional
        What the columns of each table mean, where their names do not say: `{"rating": "stars"}`.

    Returns
    -------
    OpinionResult
        With `.scores`, `.plot()` and `.observers`. Its warnings are also logged.

    Raises
    ------
    ScalingError
        If a table cannot be read, could mean two things, or holds no ratings.

    References
    ----------
    The model of observers is that of Netflix's sureal, arXiv:2004.02067.

    Examples
    --------
    >>> import jodlab, pandas as pd
    >>> ratings = pd.DataFrame(
    ...     {"condition": ["ref", "q10"], "user1": [5, 2], "user2": [4, 1], "user3": [5, 3]}
    ... )
    >>> jodlab.mean_opinion_scores(ratings).scores[["condition", "mos", "se"]].round(2)
      condition   mos    se
    0       q10  2.00  0.58
    1       ref  4.67  0.33
    """
    tables = read_tables(
        None, ratings, conditions, rating_column=rating_column, condition_column=condition_column
    )
    details = scaling.mean_opinion_scores(
        tables.ratings,
        tables.conditions,
        observer_model=observer_model,
        keep=keep,
        across_contents=across_contents,
    )
    if details.scores.empty:
        raise ScalingError("There are no scores: the tables hold no ratings.")
    for diagnostic in details.diagnostics:
        log.warning(diagnostic.message)
    if details.attention.applied and (all_clear := details.attention.guessing.all_clear()):
        log.info(all_clear)
    return OpinionResult(details, tables)
