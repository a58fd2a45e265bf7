"""Change a stored study. What would change the meaning of collected data is locked once it opens."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, delete, update

from app.base.database.engine import Record
from app.base.database.schema import studies, tracks
from app.base.errors import Conflict, Refusal, field_refusal
from app.base.fields import Progress, no_progress, validated
from app.base.site import Site
from app.collection.open_pairs import discard_batches, withdraw_open_pairs
from app.management.loading import Sources, load
from app.management.replacing import Replacement
from app.management.settings_changes import changes_between, changes_in_words
from app.studies.measurements import SIDES, measurement_rows, replace_measurements
from app.studies.readiness import obstacles
from app.studies.records import (
    StoredStudy,
    condition_rows,
    ensure_track,
    find_study,
    outdate_fits,
    record_event,
)
from app.studies.spec import Study, StudyFile, with_implied_observer_model
from app.studies.stimuli.folders import ListedCondition
from app.studies.stimuli.render import Recipe

LOCKED_ONCE_OPEN = (
    "datasets",
    "protocol.",
    "questions",
    "texts.consent",
    "entry.by",
    *(f"session.{name}" for name in ("training", "traps", "repeats", "identical", "obvious")),
    *(
        f"display.{name}"
        for name in ("white_nits", "black_nits", "peak_nits", "pixels_per_degree", "resample")
    ),
)


def is_locked(state: str, setting: str) -> bool:
    """Say whether a setting, given by its dotted name, is locked in a study of this state."""
    return state != "draft" and setting.startswith(LOCKED_ONCE_OPEN)


def merged(settings: Study, changes: dict[str, Any]) -> Study:
    """Return `settings` with some changed, or refuse bad values. Sections are merged, and lists replaced."""

    def merge(old: Any, new: Any) -> Any:
        if isinstance(old, dict) and isinstance(new, dict):
            return old | {name: merge(old.get(name), value) for name, value in new.items()}
        return new

    changes = changes | {"analysis": with_implied_observer_model(changes.get("analysis", {}))}
    return validated(Study, merge(settings.model_dump(), changes))


def check_revision(study: StoredStudy, new: Study, added: frozenset[str] = frozenset()) -> None:
    """Refuse new settings that rename the study, change what is locked, or name unknown datasets.

    `added` names the datasets whose files come with the change.
    """
    if new.name != study.name:
        raise field_refusal(
            {"name": "A study's name is part of its links and cannot change. Clone it instead."}
        )
    known = {dataset.name for dataset in study.settings.datasets} | added
    if unknown := [dataset.name for dataset in new.datasets if dataset.name not in known]:
        raise field_refusal({"datasets": f"The dataset {unknown[0]} has no images. Add it with its files."})
    if locked := [name for name in changes_between(study.settings, new) if is_locked(study.state, name)]:
        why = "This is locked, because it would change the meaning of what has been collected."
        advice = "Make the study a draft again if nobody has answered yet, or clone it."
        raise Conflict(f"{', '.join(locked)}: {why} {advice}", dict.fromkeys(locked, why))


def outdated_conditions(
    old: Study, new: Study, rows: list[Record], relisted: Collection[str] = ()
) -> list[Record]:
    """List the rows whose stimulus the new settings would change, and refuse a crop of no content.

    The crops of the `relisted` datasets are checked later, when their files are listed afresh.
    """
    kept = {dataset.name for dataset in new.datasets}
    contents = {(row.dataset, row.content) for row in rows if row.dataset in kept}
    for dataset in old.datasets:
        crops = new.dataset(dataset.name).crops if dataset.name in kept - set(relisted) else {}
        if unknown := [content for content in crops if (dataset.name, content) not in contents]:
            raise Refusal(f"{dataset.name}: there is a crop for {unknown[0]}, but no such content.")
    changed = {key for key in contents if Recipe.of(old, *key) != Recipe.of(new, *key)}
    return [row for row in rows if (row.dataset, row.content) in changed]


def _as_listed(site: Site, row: Record) -> ListedCondition:
    path = site.store.path(row.original)
    return ListedCondition(
        row.dataset, row.content, row.condition, row.is_reference, path, row.file, row.factors
    )


def revise(
    site: Site,
    study: StoredStudy,
    new: Study,
    author: str,
    sources: Sources | None = None,
    progress: Progress = no_progress,
) -> tuple[StoredStudy, str]:
    """Store new settings, and return the study and its changes in words.

    Datasets that the settings lack are removed. Those in `sources` are listed afresh from their files.
    """
    sources = sources or Sources(site.uploads)
    relisted = frozenset(source.name for source in sources.datasets)
    check_revision(study, new, relisted)
    with site.database.read() as connection:
        rows = condition_rows(connection, study.id)
    staying = {dataset.name for dataset in new.datasets} - relisted
    outdated = {row.id for row in outdated_conditions(study.settings, new, rows, relisted)}
    untouched = {row.id: _as_listed(site, row) for row in rows if row.dataset in staying}
    again = [untouched.pop(number) for number in sorted(outdated) if number in untouched]
    loaded = load(site, new, sources, progress, again, list(untouched.values()))
    images = Replacement.of([row for row in rows if row.id not in untouched], loaded.conditions, outdated)
    with site.database.read() as connection:
        images.check(site, connection, study)
        known = {row.digest for row in measurement_rows(connection, study.id, tuple(SIDES))}
    tables = [row for row in loaded.measurements if row["digest"] not in known]
    changes = changes_between(study.settings, new)
    sentences = [*changes_in_words(changes), *images.in_words()]
    if not sentences and not tables:
        return study, "Nothing was changed."

    with site.database.write() as connection:
        present = find_study(connection, study.name)
        if (present.version, present.state == "draft") != (study.version, study.state == "draft"):
            raise Conflict("The study was changed meanwhile. Reload it and try again.")
        settings = {"settings": new.model_dump(mode="json"), "version": study.version + 1}
        connection.execute(update(studies).where(studies.c.id == study.id).values(settings))
        images.apply(connection, study.id)
        for row in tables:
            replace_measurements(connection, present, row, author)
        _follow_through(connection, present, list(changes))
        if sentences:
            record_event(connection, study.id, author, " ".join(sentences))
        return find_study(connection, study.name), " ".join(
            sentences + [f"Imported {t['name']}." for t in tables]
        )


def revise_from_file(
    site: Site, study: StoredStudy, file: StudyFile, base: Path, author: str, progress: Progress
) -> str:
    """Revise a study to match a study file, with paths from `base`, and return the changes in words.

    Datasets that are new, or that name their folder or table, are read afresh. Crops and the observer model
    stay unless the file states them.
    """
    stored = {dataset.name: dataset for dataset in study.settings.datasets}
    datasets = [
        one.model_copy(update={"crops": stored[one.name].crops})
        if one.name in stored and "crops" not in one.model_fields_set
        else one
        for one in file.datasets
    ]
    to_read = [
        one for one in datasets if one.name not in stored or {"folder", "table"} & one.model_fields_set
    ]
    analysis = file.analysis
    if "observer_model" not in analysis.model_fields_set:
        analysis = analysis.model_copy(update={"observer_model": study.settings.analysis.observer_model})
    settings = file.model_copy(update={"datasets": datasets, "analysis": analysis}).settings()
    return revise(site, study, settings, author, Sources(base, to_read, file.measurements), progress)[1]


def _follow_through(connection: Connection, study: StoredStudy, changed: list[str]) -> None:
    """Discard the batches, rehearsals and fits that the `changed` settings have made obsolete."""
    if study.state == "draft":
        # Previews and rehearsals were of another design.
        connection.execute(delete(tracks).where(tracks.c.study_id == study.id, tracks.c.kind != "real"))
        discard_batches(connection, ensure_track(connection, study.id, "real").id)
    elif found := obstacles(connection, study.id):
        raise field_refusal(found)
    elif any(name.startswith("sampling.") for name in changed):
        withdraw_open_pairs(connection, study.id)
    outdate_fits(connection, study.id)
