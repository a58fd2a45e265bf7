"""Earlier comparisons and ratings, matched to a study's conditions and kept as they were imported."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection, delete, insert, select, update

from app.base.database.engine import Record
from app.base.database.schema import measurements
from app.base.errors import Conflict, NotFound, Refusal, refuse_problems
from app.base.site import Site
from app.studies.names import index_conditions
from app.studies.records import (
    StoredStudy,
    condition_rows,
    find_study,
    outdate_fits,
    record_event,
)
from app.studies.spec import Measurements
from scaling.keys import KEY, factor_names, name
from scaling.tables import Layout, read_comparisons, read_conditions, read_ratings
from scaling.tables.exports import OBSERVER_COLUMNS

SIDES = {"comparisons": ("_a", "_b"), "ratings": ("",), "metrics": ("",)}
_VALUES = {
    "comparisons": ["choice", "observer", "count"],
    "ratings": ["rating_scale", "observer", "rating", "mean", "sd", "n"],
}


@dataclass(frozen=True)
class Imported:
    """A table of measurements in `scaling`'s canonical form, under the study's own names.

    `collected` marks judgments that another study on this site collected, which a clone takes over.
    """

    kind: str
    name: str
    frame: pd.DataFrame
    notes: list[str]
    simulated: bool = False
    collected: bool = False


def read_measurements(spec: Measurements, path: Path, conditions: Sequence[Any]) -> Imported:
    """Read a table and match its names to these conditions.

    The table is refused unless every name means exactly one of them.
    """
    if not path.is_file():
        raise Refusal(f"There is no table {spec.file}.")
    reader = {"comparisons": read_comparisons, "ratings": read_ratings, "metrics": read_conditions}[spec.kind]
    table = reader(path, Layout.parse(spec.columns, spec.polarity))
    index = index_conditions(conditions)
    keys = pd.DataFrame(
        [[getattr(row, part) for part in KEY] for row in conditions], columns=KEY, dtype="category"
    )
    columns: dict[str, Any] = {}
    problems: dict[str, None] = {}
    for side in SIDES[spec.kind]:
        groups = table.groupby([part + side for part in KEY], observed=True, sort=False)
        positions = []
        for dataset, content, condition in groups.size().index:
            found = index.find((dataset or spec.dataset or None, content or None, condition))
            positions.append(min(found, default=0))
            if len(found) != 1:
                given = name((dataset or spec.dataset, content, condition))
                fault = f"could be any of {len(found)} images; name its dataset and content"
                problems[f"{given} {fault if found else 'is not in the study'}."] = None
        rows = np.array(positions, int)[groups.ngroup().to_numpy()]
        columns |= {part + side: keys[part].array.take(rows) for part in KEY}
    refuse_problems(f"{path.name} names conditions that cannot be matched to images", list(problems))

    values = _VALUES.get(spec.kind) or [c for c in factor_names(table) if table[c].dtype.kind == "f"]
    if not values:
        raise Refusal(f"{path.name} has no column of numbers to take as a metric.")
    records = [column for column in OBSERVER_COLUMNS if column in table]
    frame = pd.DataFrame(columns | {column: table[column].array for column in [*values, *records]})
    if spec.kind == "ratings":
        scales = frame.rating_scale.astype(str)
        frame["rating_scale"] = scales.where(scales != "", frame.dataset.astype(str)).astype("category")
    simulated = spec.simulated or table.attrs["simulated"]
    return Imported(spec.kind, path.name, frame, list(table.attrs["notes"]), simulated)


def store_frame(site: Site, imported: Imported) -> dict[str, Any]:
    """Put a table in the store, and return the row that describes it in the database."""
    digest = site.store.put(imported.frame.to_parquet(index=False))
    facts = {fact: getattr(imported, fact) for fact in ("kind", "name", "notes", "simulated", "collected")}
    return {**facts, "digest": digest, "rows": len(imported.frame)}


def measurement_rows(
    connection: Connection, study_id: int, kinds: Sequence[str] = tuple(_VALUES)
) -> list[Record]:
    """Return a study's imports of these kinds, oldest first.

    By default they are the comparisons and ratings, which enter the fit. A metric's values never do.
    """
    query = select(measurements).where(measurements.c.study_id == study_id, measurements.c.kind.in_(kinds))
    return list(connection.execute(query.order_by(measurements.c.id)))


def insert_measurements(connection: Connection, study_id: int, row: dict[str, Any], author: str) -> None:
    """Add a row from `store_frame` to a study, unless the study has the same data already."""
    for earlier in measurement_rows(connection, study_id, [row["kind"]]):
        if earlier.digest == row["digest"]:
            raise Conflict(
                f"{row['name']} holds the same data as {earlier.name}, which would then count twice."
            )
    connection.execute(insert(measurements).values(**row, study_id=study_id))
    outdate_fits(connection, study_id)
    record_event(
        connection, study_id, author, f"Imported {row['rows']:,} rows of {row['kind']} from {row['name']}."
    )


def replace_measurements(
    connection: Connection, study: StoredStudy, row: dict[str, Any], author: str
) -> None:
    """Add a row from `store_frame` in place of any import of that kind and name."""
    for earlier in measurement_rows(connection, study.id, [row["kind"]]):
        if earlier.name == row["name"]:
            remove_measurements(connection, study, earlier.id, author)
    insert_measurements(connection, study.id, row, author)


def forget_observer(site: Site, observer: str) -> None:
    """Take someone who has withdrawn out of every clone that holds their judgments."""
    with site.database.read() as connection:
        rows = connection.execute(select(measurements).where(measurements.c.collected)).all()
    for digest, row in {row.digest: row for row in rows}.items():
        frame = load_frame(site, row)
        if (theirs := frame.observer == observer).any():
            rest = frame[~theirs].assign(observer=frame.observer[~theirs].cat.remove_unused_categories())
            values = {"digest": site.store.put(rest.to_parquet(index=False)), "rows": len(rest)}
            with site.database.write() as connection:
                changed = update(measurements).where(measurements.c.digest == digest).values(values)
                for study_id in connection.scalars(changed.returning(measurements.c.study_id)).all():
                    outdate_fits(connection, study_id)
            site.store.path(digest).unlink()


def preview_measurements(site: Site, study: StoredStudy, spec: Measurements, path: Path) -> Imported:
    """Read a table against a study's stored conditions, without importing it."""
    with site.database.read() as connection:
        conditions = condition_rows(connection, study.id)
    if not conditions:
        raise Refusal("Add the images first: a table is matched to them by name.")
    return read_measurements(spec, path, conditions)


def add_measurements(site: Site, study: StoredStudy, imported: Imported, author: str) -> None:
    """Import a table from `preview_measurements`, unless the study has changed since."""
    row = store_frame(site, imported)
    with site.database.write() as connection:
        if find_study(connection, study.name).version != study.version:
            raise Conflict("The study was changed meanwhile. Try again.")
        insert_measurements(connection, study.id, row, author)


def remove_measurements(connection: Connection, study: StoredStudy, number: int, author: str) -> None:
    """Remove the import with this id from a study, and have the study fitted again."""
    this = measurements.c.id == number, measurements.c.study_id == study.id
    removed = connection.scalar(delete(measurements).where(*this).returning(measurements.c.name))
    if removed is None:
        raise NotFound(f"This study has no import {number}.")
    outdate_fits(connection, study.id)
    record_event(connection, study.id, author, f"Removed the import {removed}.")


def load_frame(site: Site, row: Record) -> pd.DataFrame:
    """Read an import's table from the store."""
    return pd.read_parquet(io.BytesIO(site.store.get(row.digest)))


def earlier_frames(site: Site, rows: Sequence[Record], kind: str) -> list[pd.DataFrame]:
    """Load the imports of one kind, each with a column `simulated`.

    Observers and rating scales are renamed so that two files never share one by accident.
    """
    frames, scales = [], {"study"}
    for number, row in enumerate((row for row in rows if row.kind == kind), 1):
        frame = load_frame(site, row)
        observers = frame.observer.astype("category")
        names = {who: f"earlier{number}:{who}" for who in observers.cat.categories if who}
        frame["observer"] = observers.cat.rename_categories(names)
        if kind == "ratings":
            taken = scales.intersection(frame.rating_scale.cat.categories)
            frame["rating_scale"] = frame.rating_scale.cat.rename_categories(
                {s: f"{s} ({number})" for s in taken}
            )
            scales.update(frame.rating_scale.cat.categories)
        frames.append(frame.assign(simulated=row.simulated))
    return frames
