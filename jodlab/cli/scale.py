"""`jodlab scale`: tables in, scores out, without a server."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from jodlab.cli.table_options import (
    ChoicePolarity,
    Columns,
    ComparisonFiles,
    ConditionColumns,
    ConditionsFile,
    Kept,
    ObserverModel,
    RatingColumns,
    RatingFiles,
    References,
)
from jodlab.cli.terminal import log_shown, say
from jodlab.feedback import log
from jodlab.outputs import OutputGuard
from scaling.errors import ScalingError

if TYPE_CHECKING:
    from pandas import DataFrame

    from jodlab.opinions import OpinionResult
    from jodlab.scores import ScaleResult

commands = typer.Typer()


def _writing(*names: str, help: str, metavar: str = "FILE") -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="More results")


@commands.command()
@log_shown()
def scale(
    comparisons: ComparisonFiles = None,
    ratings: RatingFiles = None,
    conditions: ConditionsFile = None,
    reference: References = None,
    prior: Annotated[
        Literal["reduced-bias", "pwcmp", "none"], typer.Option(help="pwcmp reproduces that tool's scores.")
    ] = "reduced-bias",
    model: Annotated[
        Literal["independent", "pooled"],
        typer.Option(help="pooled lets conditions with like factors inform each other."),
    ] = "independent",
    observer_model: ObserverModel = None,
    keep: Kept = None,
    across_contents: Annotated[
        bool, typer.Option("--across-contents", help="Give each condition one score for all contents.")
    ] = False,
    bootstrap: Annotated[
        int, typer.Option(min=0, help="Take intervals from this many resamples of observers.")
    ] = 0,
    seed: Annotated[int, typer.Option(min=0, help="For the resamples.")] = 0,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write the scores here.")] = None,
    column: Columns = None,
    rating_column: RatingColumns = None,
    condition_column: ConditionColumns = None,
    polarity: ChoicePolarity = None,
    plot: Annotated[Path | None, _writing(help="Draw the scores as .pdf, .png or .svg.")] = None,
    against: Annotated[
        str | None,
        _writing(
            help="Plot JOD against this numeric factor, and test --by at equal values of it.",
            metavar="FACTOR",
        ),
    ] = None,
    by: Annotated[
        str | None, _writing(help="A line in that plot, and tests, for each value of this.", metavar="FACTOR")
    ] = None,
    differences: Annotated[Path | None, _writing(help="Test the pairs in each content, or of --by.")] = None,
    observers: Annotated[
        Path | None, _writing(help="Each observer's weight and flags, with reasons.")
    ] = None,
    rating_scales: Annotated[Path | None, _writing(help="a, b and c of each rating scale.")] = None,
) -> None:
    """Scale comparisons and ratings in JOD. Ratings alone give mean opinion scores."""
    guard = OutputGuard(*(comparisons or ()), *(ratings or ()), conditions)
    guard.tables(output, differences, observers, rating_scales)
    guard.figure(plot)
    if (against and not (plot or (by and differences))) or (by and not (against or differences)):
        raise ScalingError(
            "--against needs --plot, or --by with --differences; --by needs --against or --differences."
        )
    if not (comparisons or ratings):
        raise ScalingError("Give a table of comparisons, or one of ratings with --ratings.")
    if not comparisons and (bootstrap or against or differences or rating_scales):
        raise ScalingError(
            "--bootstrap, --against, --differences and --rating-scales need comparisons, which give JOD."
        )
    from jodlab.opinions import mean_opinion_scores
    from jodlab.scores import scale
    from scaling.observers.attention import weighs_observers
    from scaling.tables import write_table

    result: ScaleResult | OpinionResult
    if comparisons:
        result = in_jod = scale(
            comparisons,
            ratings,
            conditions,
            reference=reference,
            prior=prior,
            model=model,
            observer_model=observer_model,
            keep=keep,
            across_contents=across_contents,
            bootstrap=bootstrap,
            seed=seed,
            polarity=polarity,
            column=column,
            rating_column=rating_column,
            condition_column=condition_column,
        )
    else:
        if reference or column or polarity or model != "independent":
            log.warning("--reference, --column, --polarity and --model do nothing without comparisons.")
        result = mean_opinion_scores(
            ratings,
            conditions,
            observer_model="attention" if weighs_observers(observer_model, prior) else "equal",
            keep=keep,
            across_contents=across_contents,
            rating_column=rating_column,
            condition_column=condition_column,
        )
    try:
        if rating_scales:
            write_table(in_jod.rating_scales, rating_scales)
        if differences:
            write_table(in_jod.differences(by=by, against=by and against), differences)
        if observers:
            _report_screening(result.observers)
            write_table(result.observers, observers)
        if plot and against:
            in_jod.plot(plot, against=against, by=by)
        elif plot:
            result.plot(plot)
    finally:
        # Last, as a closed pipe ends the command; and always, as a failed figure must not cost the scores.
        write_table(result.details.scores, output or sys.stdout)


def _report_screening(table: "DataFrame") -> None:
    if table.empty:
        log.warning("The tables name no observers, so there is nobody to screen.")
    else:
        flagged, weightless = (
            table["observer"][rows].nunique() for rows in (table["flagged"], table["weight"] == 0)
        )
        used = f"Without weight: {weightless}" if weightless else "All of them are in the scores"
        say(f"Flagged {flagged} of {table['observer'].nunique()} observers. {used}.")
    for row in table[table["flagged"]].itertuples():
        say(f"Observer {row.observer} ({row.task}{'' if row.weight else ', no weight'}): {row.reason}.")
