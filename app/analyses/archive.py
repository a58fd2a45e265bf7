"""An anonymous archive of a study, from which one command rebuilds its scores."""

import zipfile
from importlib.metadata import version

from app.analyses.anonymous import anonymous_tables
from app.analyses.findings import AnalysisInput, Findings
from app.base.fields import StrictModel
from app.management.exports.dictionary import dictionary_markdown
from app.studies.files import to_toml
from app.studies.spec import Exits
from scaling.tables import csv_text

README = """\
# {title}

Made by jodlab {version}. {notice}

This command, run in this folder, rebuilds `scores.csv`:

    {command}

Observers and sessions have random names. Platform ids, lab codes, clock times, completion codes and
replies in free text are left out. `study.toml` holds the study's settings.

{dictionary}
"""


class ArchiveOptions(StrictModel):
    """Pack the data, anonymised, with a data dictionary and the one command that rebuilds the scores."""


def archive(inputs: AnalysisInput, _: ArchiveOptions, findings: Findings) -> None:
    """Write archive.zip: the anonymous tables, the scores, the settings and a README."""
    settings = inputs.study.settings
    tables = anonymous_tables(inputs) | {
        "conditions": iter([inputs.data.conditions]),
        "scores": iter([inputs.scale.scores.assign(simulated=findings.simulated)]),
    }
    words = ["jodlab scale comparisons.csv" if "comparisons" in tables else "jodlab scale"]
    words += [f"--{name} {name}.csv" for name in ("ratings", "conditions") if name in tables]
    words += [f"--{name.replace('_', '-')} {value}" for name, value in settings.analysis.model_dump().items()]
    command = " ".join([*words, "-o rebuilt.csv"])
    readme = README.format(
        title=settings.title or settings.name,
        version=version("jodlab"),
        notice=inputs.simulation_notice() or "",
        command=command,
        dictionary=dictionary_markdown(),
    )
    with zipfile.ZipFile(findings.file("archive.zip", "the archive"), "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("README.md", readme)
        zipped.writestr("study.toml", to_toml(settings.model_copy(update={"exits": Exits()})))
        for done, (name, parts) in enumerate(tables.items(), 1):
            with zipped.open(f"{name}.csv", "w", force_zip64=True) as file:
                file.writelines(text.encode() for text in csv_text(parts))
            inputs.progress(done, len(tables))
    findings.say(f"In the unpacked archive, this rebuilds the scores: {command}")
