"""The arguments and options with which commands name their tables, and say how to read and weigh them."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def _reading(*names: str, help: str, metavar: str | None = "ROLE=COLUMN") -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Reading tables")


ComparisonFiles = Annotated[list[Path] | None, typer.Argument(help="Tables of pairwise comparisons.")]
RatingFiles = Annotated[list[Path] | None, typer.Option(help="A table of ratings; repeat for more.")]
ConditionsFile = Annotated[Path | None, typer.Option(help="A table of conditions: references and factors.")]
References = Annotated[
    list[str] | None,
    typer.Option(metavar="GLOB", help="Conditions to fix at 0, such as 'ref*'; repeat for more."),
]
ObserverModel = Annotated[
    Literal["attention", "equal"] | None,
    typer.Option(help="attention gives guessers no weight. It is the default under the default prior."),
]
Kept = Annotated[
    list[str] | None,
    typer.Option(metavar="OBSERVER", help="Give this person full weight in any case; repeat for more."),
]
Columns = Annotated[
    list[str] | None,
    _reading(
        help="What a column of the comparisons means: choice=response, condition_a=codec1+level1, tie=0."
    ),
]
RatingColumns = Annotated[list[str] | None, _reading(help="The same for the ratings: mean=DMOS, n=29.")]
ConditionColumns = Annotated[list[str] | None, _reading(help="The same for the conditions.")]
ChoicePolarity = Annotated[
    Literal["better", "worse"] | None, _reading(help="Which side a choice names.", metavar=None)
]
