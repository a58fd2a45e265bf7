"""`jodlab plan`: simulate what a budget of judgments buys."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from jodlab.cli.table_options import ChoicePolarity, Columns, ConditionColumns, RatingColumns
from jodlab.cli.terminal import log_shown
from jodlab.outputs import OutputGuard

commands = typer.Typer()


class Model(StrEnum):
    """The choices of `--model`."""

    INDEPENDENT = "independent"
    POOLED = "pooled"


class Sampler(StrEnum):
    """The choices of `--sampler`."""

    INFORMATION = "information"
    SIMILAR_QUALITY = "similar-quality"
    RANDOM = "random"
    ALL_PAIRS = "all-pairs"


def _option(panel: str, help: str, **more: Any) -> Any:
    return typer.Option(help=help, rich_help_panel=panel, **more)


@commands.command()
@log_shown()
def plan(
    conditions: Annotated[
        Path | None, typer.Argument(help="A table of conditions, with their factors.")
    ] = None,
    contents: Annotated[
        int | None, _option("Design", "In place of a table: how many source pictures.")
    ] = None,
    versions: Annotated[int | None, _option("Design", "Conditions of each, besides its reference.")] = None,
    levels: Annotated[int, _option("Design", "The versions come in kinds of so many levels.")] = 1,
    reference: Annotated[
        list[str] | None, _option("Design", "References in the table.", metavar="GLOB")
    ] = None,
    truth: Annotated[Path | None, _option("Design", "Scores to simulate, as from a pilot.")] = None,
    range_jod: Annotated[float, _option("Design", "Without --truth: the loss at the worst level.")] = 5.0,
    comparisons: Annotated[list[Path] | None, _option("Design", "Comparisons in hand already.")] = None,
    ratings: Annotated[list[Path] | None, _option("Design", "Ratings in hand already.")] = None,
    people: Annotated[int | None, _option("Budget", "How many participants.")] = None,
    trials: Annotated[int, _option("Budget", "Trials for each participant.")] = 120,
    budget: Annotated[int | None, _option("Budget", "Judgments in all, in place of --people.")] = None,
    careless: Annotated[float, _option("Budget", "The share who guess or keep to one side.")] = 0,
    seconds: Annotated[float, _option("Budget", "Seconds for each trial.")] = 6.0,
    target_width: Annotated[
        float | None, _option("Budget", "Say what a median interval this many JOD wide takes.", min=0.01)
    ] = None,
    model: Annotated[list[Model] | None, _option("Method", "Repeat to compare. Default: both.")] = None,
    sampler: Annotated[
        list[Sampler] | None, _option("Method", "Repeat to compare. Default: the first.")
    ] = None,
    easy_pairs: Annotated[
        int | None, _option("Method", "Easy ones among each person's trials. Default: as in a study.")
    ] = None,
    repeats: Annotated[int, _option("Method", "Judgments for each chosen pair.")] = 1,
    batch_size: Annotated[int, _option("Method", "Pairs in the first batches; later ones grow.")] = 100,
    across_contents: Annotated[bool, _option("Method", "Allow pairs of two contents.")] = True,
    across_datasets: Annotated[bool, _option("Method", "Allow pairs of two datasets.")] = True,
    same: Annotated[
        list[str] | None, _option("Method", "A factor that pairs share.", metavar="FACTOR")
    ] = None,
    max_repeats: Annotated[int | None, _option("Method", "The most judgments of any one pair.")] = None,
    seeds: Annotated[int, _option("Method", "How many studies to simulate.")] = 3,
    seed: Annotated[int, _option("Method", "For the simulation.")] = 0,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write the table here.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw it as .pdf, .png or .svg.")] = None,
    column: Columns = None,
    rating_column: RatingColumns = None,
    condition_column: ConditionColumns = None,
    polarity: ChoicePolarity = None,
) -> None:
    """Simulate a study: error and interval width against judgments, people and hours.

    jodlab plan --contents 10 --versions 15 --levels 5 --people 60 --trials 120
    """
    from jodlab.planning import plan
    from scaling.tables import write_table

    guard = OutputGuard(conditions, truth, *(comparisons or ()), *(ratings or ()))
    guard.tables(output)
    guard.figure(plot)
    result = plan(
        conditions,
        contents=contents,
        versions=versions,
        levels=levels,
        reference=reference,
        truth=truth,
        range_jod=range_jod,
        comparisons=comparisons,
        ratings=ratings,
        people=people,
        trials=trials,
        budget=budget,
        careless=careless,
        seconds=seconds,
        target_width=target_width,
        model=[one.value for one in model or Model],
        sampler=[one.value for one in sampler or [Sampler.INFORMATION]],
        easy_pairs=easy_pairs,
        repeats=repeats,
        batch_size=batch_size,
        across_contents=across_contents,
        across_datasets=across_datasets,
        same=same or (),
        max_repeats=max_repeats,
        seeds=seeds,
        seed=seed,
        polarity=polarity,
        column=column,
        rating_column=rating_column,
        condition_column=condition_column,
    )
    try:
        if plot:
            result.plot(plot)
    finally:
        write_table(result.table.round(3), output or sys.stdout)
