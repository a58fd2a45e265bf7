"""`jodlab.validate`: how well does a scale predict judgments that it has not seen?"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd

from jodlab.arguments import as_tables, optional_table
from jodlab.display import Displayed, Section, saved
from jodlab.feedback import log, progress_bar
from jodlab.outputs import OutputGuard
from jodlab.paths import as_path
from jodlab.tables import Polarity, check_each_is_given_once, read_tables
from jodlab.training_options import Size, training_settings
from scaling import ScalingError, validation
from scaling.figures import format_of, save
from scaling.model.reading import Sources
from scaling.observers.attention import ObserverModel
from scaling.tables import Source, write_table
from scaling.tables.layout import ColumnMap
from scaling.validation.baselines import Aligner
from scaling.validation.figures import figures_of
from scaling.validation.report import report, sections

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ValidationResult(Displayed):
    """The checks of a scale, as `validate` returns them. `print` gives the command's report.

    Attributes
    ----------
    cross_validation : CrossValidation or None
        How well held-out pairs were predicted, in `.summary` and `.by_distance`. None with too few pairs.
    rating_fits : RatingFits
        Whether mean ratings are a straight line in JOD, in `.fits`.
    pilot : Pilot
        Whether each dataset's own scores predict people's choices, in `.summary`.
    links : Links
        How many comparisons join each two datasets and contents.
    tables : dict of DataFrame
        Every table above that has rows, by name.
    notes : list of str
        Which checks the data did not allow, and why.
    """

    def __init__(self, details: validation.Validation, inputs: Sequence[Path]) -> None:
        self.cross_validation, self.rating_fits = details.cross_validation, details.rating_fits
        self.pilot, self.links, self.notes = details.pilot, details.links, details.notes
        self.tables: dict[str, pd.DataFrame] = details.tables()
        self._details, self._inputs = details, inputs

    def plot(
        self,
        path: str | PathLike[str] | None = None,
        *,
        check: Literal["cross_validation", "rating_fits", "pilot", "links"] | None = None,
    ) -> "Figure":
        """Draw one of the checks.

        Parameters
        ----------
        path : str or path, optional
            Also write the figure here, as .pdf, .png or .svg.
        check : {"cross_validation", "rating_fits", "pilot", "links"}, optional
            By default, the first of these that the data allowed.

        Returns
        -------
        matplotlib.figure.Figure
        """
        figures = figures_of(self._details)
        if check is not None and check not in figures:
            raise ScalingError(f"There is no figure of '{check}'. The data allowed: {', '.join(figures)}.")
        return saved(figures[check] if check else next(iter(figures.values())), path)

    def save(
        self, folder: str | PathLike[str], figure_format: Literal["png", "pdf", "svg"] = "png"
    ) -> list[Path]:
        """Write every table as CSV, and every figure.

        Parameters
        ----------
        folder : str or path
            It is made if need be. No file that `validate` read is ever overwritten.
        figure_format : {"png", "pdf", "svg"}

        Returns
        -------
        list of Path
            The files written.
        """
        folder = as_path(folder)
        format_of(f"figure.{figure_format}")
        tables = {f"{name}.csv": table for name, table in self.tables.items()}
        with progress_bar("Drawing"):
            figures = {f"{name}.{figure_format}": one for name, one in figures_of(self._details).items()}
            OutputGuard(*self._inputs).folder(folder, [*tables, *figures])
            folder.mkdir(parents=True, exist_ok=True)
            for name, table in tables.items():
                write_table(table, folder / name)
            for name, figure in figures.items():
                save(figure, folder / name)
        return [folder / name for name in (*tables, *figures)]

    def __str__(self) -> str:
        return report(self._details)

    def _sections(self) -> Iterator[Section]:
        for title, table, sentences in sections(self._details):
            yield from (title, table, *sentences)
        yield from (f"Warning: {note}" for note in self.notes)


def validate(
    comparisons: Sources = None,
    ratings: Sources = None,
    conditions: Source | None = None,
    *,
    reference: str | Sequence[str] | None = None,
    observer_model: ObserverModel | None = None,
    keep: str | Sequence[str] | None = None,
    metric: str | None = None,
    metric_table: Source | None = None,
    multi_task: str | PathLike[str] | None = None,
    images: str | PathLike[str] | None = None,
    size: Size = "small",
    epochs: int | None = None,
    pilot: Source | None = None,
    folds: int = 5,
    seed: int = 0,
    polarity: Polarity | None = None,
    column: ColumnMap | None = None,
    rating_column: ColumnMap | None = None,
    condition_column: ColumnMap | None = None,
) -> ValidationResult:
    """Check the scale that `scale` makes of the same tables, as `jodlab validate` does.

    Pairs across datasets (with one dataset, all pairs) are held out in turn and predicted from the rest.
    Other ways of merging datasets are tested on the same pairs.

    Parameters
    ----------
    comparisons, ratings, conditions, reference, observer_model, keep
        As for `scale`. Answers that get no weight are neither fitted nor predicted.
    metric : str, optional
        A column of objective scores. Aligning the datasets through it is tested as a baseline.
    metric_table : path or DataFrame, optional
        The table with that column, if it is not `conditions`.
    multi_task : str or path, optional
        A table of images, or an exported folder. A multi-task network is trained on them as a further
        baseline, which needs the extra `learn`.
    images : str or path, optional
        The folder that this table's paths start in, if it is not beside the table.
    size : {"small", "paper"}
        The size of that network.
    epochs : int, optional
        The most epochs to train it for.
    pilot : path or DataFrame, optional
        Comparisons to test each dataset's own scores on. They take no part in any fit.
    folds : int
        How many parts the held-out pairs are split into.
    seed : int
        For the folds and the network.
    polarity, column, rating_column, condition_column
        As for `scale`. The pilot is read as the comparisons are.

    Returns
    -------
    ValidationResult
        With `.cross_validation`, `.rating_fits`, `.pilot`, `.links`, `.plot()` and `.save()`.

    Raises
    ------
    ScalingError
        If a table cannot be read, or there is no scale to check.

    References
    ----------
    Mikhailiuk et al., arXiv:2012.10758, who checked UPIQ's scale in these ways.

    Examples
    --------
    Simulated observers judge twelve conditions that lie half a JOD apart.

    >>> import jodlab, numpy as np, pandas as pd
    >>> from scaling.simulate import simulate_comparisons
    >>> conditions = pd.DataFrame({"dataset": "", "content": "", "condition": [f"q{k}" for k in range(12)]})
    >>> rng = np.random.default_rng(0)
    >>> votes = simulate_comparisons(conditions, -0.5 * np.arange(12), *rng.integers(12, size=(2, 2000)), rng)
    >>> result = jodlab.validate(votes, reference="q0")
    >>> result.cross_validation.summary[["srocc", "accuracy"]].round(1)
       srocc  accuracy
    0    1.0       1.0
    >>> figure = result.plot("held-out.png")
    >>> result.save("checks")[0].name
    'summary.csv'
    """
    compared, piloting = as_tables(comparisons), as_tables(optional_table(pilot))
    check_each_is_given_once(compared + piloting)
    metric_source, images_table = optional_table(metric_table), as_path(multi_task) if multi_task else None
    tables = read_tables(
        compared,
        ratings,
        conditions,
        column=column,
        rating_column=rating_column,
        condition_column=condition_column,
        polarity=polarity,
    )
    piloted = read_tables(piloting, column=column, polarity=polarity).comparisons[0] if piloting else None
    with progress_bar("Cross-validating") as progress:
        aligner = _aligner(images_table, images, size, epochs, seed, progress) if images_table else None
        details = validation.validate(
            tables.comparisons,
            tables.ratings,
            tables.conditions,
            reference=reference,
            observer_model=observer_model,
            keep=keep,
            metric=metric,
            metric_table=metric_source,
            multi_task=aligner,
            pilot=piloted,
            folds=folds,
            seed=seed,
            progress=progress,
        )
    for note in details.notes:
        log.warning(note)
    sources = [*tables.sources, *piloting, metric_source, images_table]
    return ValidationResult(details, [one.resolve() for one in sources if isinstance(one, Path)])


def _aligner(
    table: Path,
    images: str | PathLike[str] | None,
    size: Size,
    epochs: int | None,
    seed: int,
    progress: Callable[[int, int], None],
) -> Aligner:
    from app.evaluation.multi_task import MultiTask
    from app.evaluation.pairs import read_pairs
    from app.evaluation.training import Console
    from photometry.learning import require_torch

    settings = training_settings(size, multi_task=True, epochs=epochs, seed=seed)
    require_torch()
    listed = read_pairs(table, as_path(images) if images else None)
    for note in listed.notes:
        log.info(f"{table.name}: {note}")
    return MultiTask(listed, table.name, settings, Console(log.info, lambda _: nullcontext(progress)))
