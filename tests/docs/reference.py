"""The manual's generated pages. `python -m tests.docs.reference` writes them, and a test checks them."""

import json
import re
import typing
from pathlib import Path

import typer
from pydantic import BaseModel

from app.analyses.catalogue import ANALYSES
from app.base.settings import Settings
from app.management.exports.dictionary import dictionary_markdown
from app.management.exports.study_tables import TABLES
from app.management.revision import is_locked
from app.studies.spec import Exit, StudyFile
from jodlab.cli import cli

DOCS = Path(__file__).parents[2] / "docs"


def _line(text):
    return " ".join((text or "").split()).replace("|", "\\|")


def _model_in(annotation):
    inner = (
        next(iter(typing.get_args(annotation)), annotation)
        if typing.get_origin(annotation) is list
        else annotation
    )
    return inner if isinstance(inner, type) and issubclass(inner, BaseModel) else None


def _fields(model, prefix="", name_of=str):
    rows = ["| Name | Default | Meaning |", "| --- | --- | --- |"]
    for name, field in model.model_fields.items():
        if _model_in(field.annotation):
            continue
        assert field.description, f"{model.__name__}.{name} is not described"
        default = (
            "needed"
            if field.is_required()
            else "none"
            if field.default is None
            else f"`{json.dumps(field.default, default=str)}`"
        )
        options = model.model_json_schema()["properties"][name]
        choices = options.get("enum") or options.get("items", {}).get("enum")
        notes = [field.description, choices and f"Takes {', '.join(f'`{one}`' for one in choices)}."]
        notes.append(prefix and is_locked("open", prefix + name) and "Locked once open.")
        rows.append(f"| `{name_of(name)}` | {default} | {_line(' '.join(filter(None, notes)))} |")
    return "\n".join(rows)


def settings_page():
    parts = ["# Settings", "## The study file", StudyFile.__doc__, _fields(StudyFile)]
    for name, field in StudyFile.model_fields.items():
        if name == "exits":
            outcomes = ", ".join(f"`{outcome}`" for outcome in field.annotation.model_fields)
            parts += [
                "### `[exits.OUTCOME]`",
                f"{field.annotation.__doc__} The outcomes are {outcomes}.",
                _fields(Exit),
            ]
        elif model := _model_in(field.annotation):
            header = f"[{name}]" if model is field.annotation else f"[[{name}]]"
            parts += [f"### `{header}`", model.__doc__, _fields(model, f"{name}.")]
    parts += [
        "## Analyses",
        "Run one as `jodlab analyse STUDY NAME OPTION=VALUE`, from the Analyses page, or by REST.",
    ]
    for name, analysis in ANALYSES.items():
        parts += [
            f"### `{name}`",
            analysis.options.__doc__,
            analysis.options.model_fields and _fields(analysis.options),
        ]
    parts += ["## The server's environment", _fields(Settings, name_of=lambda name: f"JODLAB_{name.upper()}")]
    return parts


def _commands(command, path):
    if hasattr(command, "commands"):
        for name, inner in command.commands.items():
            yield from _commands(inner, [*path, name])
        return
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    yield f"## `{' '.join([*path, *(one.metavar or one.name.upper() for one in arguments)])}`"
    yield _line(command.help)
    rows = []
    for one in command.params:
        names = [one.metavar or one.name.upper()] if one in arguments else [*one.opts, *one.secondary_opts]
        kind = one.type_descriptor.annotation
        choices = typing.get_args(kind) if typing.get_origin(kind) is typing.Literal else None
        notes = [one.help, choices and f"Takes {', '.join(f'`{choice}`' for choice in choices)}."]
        notes.append(
            one.default not in (None, "", [], ())
            and not isinstance(one.default, bool)
            and f"Default: {one.default}."
        )
        if any(notes) or one not in arguments:
            rows.append(
                f"| {', '.join(f'`{name}`' for name in names)} | {_line(' '.join(filter(None, notes)))} |"
            )
    yield rows and "\n".join(["| | |", "| --- | --- |", *rows])


def commands_page():
    introduction = (
        "Results go to standard output or `-o`. Progress, warnings and errors go to standard error."
    )
    return ["# Commands", introduction, *_commands(typer.main.get_command(cli), ["jodlab"])]


def exports_page():
    tables = [f"| `{name}` | {_line(table.__doc__)} |" for name, table in TABLES.items()]
    tables += [
        "| `pwcmp` | The fit's comparisons, less participants without weight, for pwcmp's "
        "`pw_scale_table(T, 'scene')`. Ties go to "
        "each side in turn. |",
        "| `sureal` | The raw ratings of one rating scale, as a JSON dataset file for sureal. |",
    ]
    return [
        "# Exports",
        "Fetch a table as `/api/v1/studies/STUDY/TABLE.csv` or `.json`, or with `jodlab export "
        "STUDY --table TABLE`.",
        "\n".join(["| Table | Holds |", "| --- | --- |", *tables]),
        "`jodlab scale comparisons.csv --ratings ratings.csv` gives the study's own scores: it leaves out "
        "the rows that the study's fit leaves out. Add `--conditions` and `--model` for a pooled fit, and "
        "`--observer-model` if the study's is `equal`. "
        "`?earlier=false` leaves imports out of an export. `scores` and `opinions` wait for a fit that has "
        "seen every answer, exclusion and import from before the request. After 30 s without one the status "
        "is 409, never old scores; `?fit=ID` gives an earlier fit at once. In CSV, text that a spreadsheet "
        "would run begins with `'`, which jodlab's readers take off again.",
        "## Columns",
        dictionary_markdown(),
    ]


def pages():
    made = {"settings.md": settings_page, "commands.md": commands_page, "exports.md": exports_page}
    notice = "<!-- Written by `python -m tests.docs.reference`. -->"
    return {DOCS / name: "\n\n".join([notice, *filter(None, parts())]) + "\n" for name, parts in made.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
