"""Propose a study for a folder of images."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from textwrap import wrap

import tomli_w

from app.base.errors import Conflict, Refusal, refuse_problems
from app.base.fields import StrictModel, validated
from app.base.words import plural
from app.studies import files
from app.studies.readiness import resolutions_differ
from app.studies.spec import DatasetSource, Display, Measurements, StudyFile
from app.studies.stimuli import upiq
from app.studies.stimuli.folders import content_folders, images_in
from app.studies.stimuli.paths import visible
from app.studies.stimuli.sources import list_dataset
from app.studies.stimuli.viewing import dataset_settings

# The settings that a new study file spells out. The rest are in the reference.
SPELT_OUT = {
    "protocol": ["task", "presentation", "question"],
    "session": ["trials", "easy_pairs", "training", "traps", "obvious", "break_every"],
    "sampling": ["sampler", "batch_size", "judgments_per_pair", "budget", "target_width_jod"],
    "analysis": ["model", "observer_model"],
    "exclusion": ["max_failed_traps", "flagged"],
    "display": ["allow_sdr_screens", "resample"],
    "entry": ["by"],
    "texts": ["consent", "instructions"],
}
_OF_DATASETS = [
    "name",
    "folder",
    "table",
    "peak_nits",
    "black_nits",
    "transfer",
    "ambient_lux",
    "hdr_scale",
    "pixels_per_degree",
]
_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx"}


def slug_of(name: str, otherwise: str = "study") -> str:
    """Turn a name into one that is safe in links and file names, or into `otherwise` if nothing is left."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", plain).strip("-_.")[:64] or otherwise


def _table_in(folder: Path, base: Path) -> str:
    tables = [
        path for path in visible(folder) if path.name.lower().split(".")[0] == "conditions" and path.is_file()
    ]
    return tables[0].relative_to(base).as_posix() if tables else ""


def find_sources(folder: Path, name: str) -> tuple[list[DatasetSource], list[Measurements]]:
    """Find the datasets and earlier measurements in a folder that has no study file.

    It may hold UPIQ's download, folders of datasets that each have folders of contents, or one dataset, which
    is then called `name`.
    """
    if (folder / upiq.TABLE).is_file():
        images = "images" if (folder / "images").is_dir() else "."
        table = upiq.read_upiq(folder / upiq.TABLE)
        sources = [
            {"name": dataset, "folder": images, "table": upiq.TABLE, **seen}
            for dataset, seen in dataset_settings(table).items()
        ]
        scores = Measurements(kind="ratings", file=upiq.TABLE, columns=["condition=test_file", "mean=JOD"])
        return [validated(DatasetSource, source, upiq.TABLE) for source in sources], (
            [scores] if "JOD" in table else []
        )

    nested = [
        path for path in visible(folder) if path.is_dir() and content_folders(path) and not images_in(path)
    ]
    sources = [
        {
            "name": path.name,
            "folder": path.name,
            "table": _table_in(path, folder) or _table_in(folder, folder),
        }
        for path in nested
    ]
    if content_folders(folder) or not nested:
        sources.append({"name": name, "table": _table_in(folder, folder)})
    return [validated(DatasetSource, source, str(source["name"])) for source in sources], []


def _block(header: str, section: StrictModel, names: list[str], explain: bool = True) -> str:
    """Write the settings `names` as TOML. One without a value stands as a comment, ready to be filled in."""
    lines = [header]
    for name in names:
        value, description = getattr(section, name), type(section).model_fields[name].description or ""
        lines += [f"# {line}" for line in wrap(description, 100) if explain]
        lines.append(f"# {name} =" if value is None else tomli_w.dumps({name: value}).strip())
    return "\n".join(lines)


def _unused_tables(folder: Path, sources: list[DatasetSource]) -> Iterator[str]:
    used = {folder / source.table for source in sources}
    for place in dict.fromkeys([folder, *(folder / source.folder for source in sources)]):
        for path in visible(place):
            if path.suffix.lower() in _TABLE_SUFFIXES and path not in used:
                name = path.relative_to(folder).as_posix()
                yield (
                    f"{name} is not used. If it describes the images, such as their bitrates, "
                    f'set table = "{name}" under [[datasets]].'
                )


def _as_text(study: StudyFile) -> str:
    blocks = [_block("# A jodlab study. Load it with: jodlab study create study.toml", study, ["name"])]
    blocks += [_block("[[datasets]]", one, _OF_DATASETS, one is study.datasets[0]) for one in study.datasets]
    blocks += [_block("[[measurements]]", one, ["kind", "file", "columns"]) for one in study.measurements]
    blocks += [_block(f"[{name}]", getattr(study, name), names) for name, names in SPELT_OUT.items()]
    return "\n\n".join(blocks) + "\n"


def init_study(folder: Path) -> tuple[Path, list[str]]:
    """Write `folder/study.toml`, and return its path and sentences on what was found."""
    if not folder.is_dir():
        raise Refusal(f"There is no folder {folder}.")
    folder = folder.resolve()
    path = folder / files.NAME
    if path.exists():
        raise Conflict(f"{path} already exists. Edit it, or delete it to start again.")
    sources, measurements = find_sources(folder, folder.name)

    notes, problems, can_pool = [], [], False
    for source in sources:
        listed, found = list_dataset(source, folder)
        problems += found
        factors = list(dict.fromkeys(name for item in listed for name in item.factors))
        can_pool |= bool(factors)
        contents = len({item.content for item in listed})
        notes.append(
            f"{source.name}: {plural(len(listed), 'image')} of {plural(contents, 'content')}; "
            f"factors: {', '.join(factors) or 'none'}."
        )
    refuse_problems(f"{folder.name} cannot be made into a study", problems)
    notes += _unused_tables(folder, sources)
    if can_pool:
        notes.append('These conditions have factors, so model = "pooled" should need far fewer judgments.')
    study = StudyFile(name=slug_of(folder.name), datasets=sources, measurements=measurements)
    if resolutions_differ(study):
        study = study.model_copy(update={"display": Display(resample=False)})
        notes.append(
            "The datasets differ in angular resolution, and the file says to show them pixel for pixel. "
            "To keep each one's own, set resample = true and your screens' pixels_per_degree under [display]."
        )
    path.write_text(_as_text(study), encoding="utf-8")
    return path, notes
