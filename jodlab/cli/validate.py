"""`jodlab validate`: how well does a merged scale predict judgments that it has not seen?"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from jodlab.cli.metric import shared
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
from jodlab.outputs import OutputGuard
from jodlab.training_options import Size

commands = typer.Typer()


@commands.command()
@log_shown()
def validate(
    comparisons: ComparisonFiles = None,
    ratings: RatingFiles = None,
    conditions: ConditionsFile = None,
    reference: References = None,
    observer_model: ObserverModel = None,
    keep: Kept = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Also align the datasets through this objective metric."),
    ] = None,
    metric_table: Annotated[
        Path | None, typer.Option(help="The table with that column, if it is not --conditions.")
    ] = None,
    multi_task: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE",
            help="Also align the datasets by training the multi-task network on the images in this table "
            "or exported folder.",
        ),
    ] = None,
    images: shared.Images = None,
    size: Annotated[Size, typer.Option(help="The size of that network.")] = "small",
    epochs: Annotated[int | None, typer.Option(help="The most epochs to train that network for.")] = None,
    pilot: Annotated[
        Path | None, typer.Option(help="A pilot's comparisons, to test each dataset's own scores on.")
    ] = None,
    folds: Annotated[int, typer.Option(min=2, max=100, help="For the cross-validation.")] = 5,
    seed: Annotated[int, typer.Option(min=0, help="For the folds and the network.")] = 0,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Write every table and figure here.")
    ] = None,
    figure_format: Annotated[Literal["png", "pdf", "svg"], typer.Option(help="For the figures.")] = "png",
    column: Columns = None,
    rating_column: RatingColumns = None,
    condition_column: ConditionColumns = None,
    polarity: ChoicePolarity = None,
) -> None:
    """Cross-validate a merged scale, and check its ratings, its pilot and its links."""
    from jodlab.validation import validate

    OutputGuard().folder(output)
    result = validate(
        comparisons,
        ratings,
        conditions,
        reference=reference,
        observer_model=observer_model,
        keep=keep,
        metric=metric,
        metric_table=metric_table,
        multi_task=multi_task,
        images=images,
        size=size,
        epochs=epochs,
        pilot=pilot,
        folds=folds,
        seed=seed,
        polarity=polarity,
        column=column,
        rating_column=rating_column,
        condition_column=condition_column,
    )
    print(result)
    if output:
        say(f"Wrote to {output}: {', '.join(path.name for path in result.save(output, figure_format))}.")
