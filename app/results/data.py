"""A study's data, as the tables that `scaling` takes."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pandas.api.types import union_categoricals
from sqlalchemy import Connection, Select, func, select

from app.base.database.engine import Record
from app.base.database.schema import judgments, participants, sessions, trials
from app.base.site import Site
from app.studies.measurements import Imported, earlier_frames, measurement_rows
from app.studies.records import StoredStudy, conditions_frame, find_track
from scaling.keys import KEY
from scaling.tables.exports import OBSERVER_COLUMNS

# Ratings given in a study are on one scale, whichever dataset an image is from.
OWN_RATING_SCALE = "study"
ANSWERS = judgments.join(trials).join(sessions, sessions.c.id == judgments.c.session_id)
IS_EXCLUDED = (participants.c.verdict.is_not_distinct_from("exclude")) | (
    participants.c.verdict.is_(None) & participants.c.rule_reason.is_not(None)
)
IS_KEPT = participants.c.verdict.is_not_distinct_from("keep")


def fetch_frame(connection: Connection, query: Select[*tuple[Any, ...]]) -> pd.DataFrame:
    """Run a query and return its rows as a frame, fetched in parts to save memory."""
    result = connection.execute(query.execution_options(yield_per=100_000))
    names = list(result.keys())
    parts = [pd.DataFrame.from_records(list(map(tuple, rows)), columns=names) for rows in result.partitions()]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=names)


def observer_name(participant_id: int) -> str:
    """Return what exports and pages call a participant, such as `p12`."""
    return f"p{participant_id}"


def load_answers(connection: Connection, track_id: int) -> pd.DataFrame:
    """Load every answer of a track, to every kind of trial, in the order stored."""
    columns = (
        *judgments.c["id", "session_id", "position", "choice", "rating", "correct", "response_ms"],
        *trials.c["kind", "left", "right", "identity"],
        sessions.c.participant_id,
    )
    query = (
        select(*columns).select_from(ANSWERS).where(judgments.c.track_id == track_id).order_by(judgments.c.id)
    )
    return fetch_frame(connection, query)


def load_people(connection: Connection, track_id: int) -> pd.DataFrame:
    """Load, by participant id: whether `excluded`, the stored `weight`, and the `OBSERVER_COLUMNS`."""
    counts = func.count().label("traps"), func.count().filter(~judgments.c.correct).label("failed")
    traps = (
        select(sessions.c.participant_id, *counts)
        .select_from(ANSWERS)
        .where(sessions.c.track_id == track_id, trials.c.kind == "trap")
        .group_by(sessions.c.participant_id)
        .subquery()
    )
    records = func.coalesce(traps.c.traps, 0), func.coalesce(traps.c.failed, 0), IS_KEPT
    query = (
        select(participants.c.id, IS_EXCLUDED.label("excluded"), participants.c.weight)
        .add_columns(*(column.label(name) for column, name in zip(records, OBSERVER_COLUMNS, strict=True)))
        .outerjoin(traps, traps.c.participant_id == participants.c.id)
        .where(participants.c.track_id == track_id)
    )
    kinds = {"excluded": bool, "weight": float} | dict(zip(OBSERVER_COLUMNS, (int, int, bool), strict=True))
    return fetch_frame(connection, query).set_index("id").astype(kinds)


def unused_ids(people: pd.DataFrame) -> set[int]:
    """Return the ids of those from `load_people` who are excluded, or had no weight in the newest fit."""
    return set(people.index[people.excluded | ((people.weight == 0) & ~people.observer_kept)])


def canonical_table(
    answers: pd.DataFrame, conditions: pd.DataFrame, people: pd.DataFrame, kind: str
) -> pd.DataFrame:
    """Return the `comparisons` or the `ratings` among `answers`, in the columns that `scaling` reads.

    Ids of conditions and participants become their names. `people` is from `load_people`. The rows keep
    their index.
    """
    rows = answers[answers.choice.notna() if kind == "comparisons" else answers.rating.notna()]
    keys = conditions[KEY].astype("category")

    def side(column: str, suffix: str) -> dict[str, Any]:
        positions = conditions.index.get_indexer(rows[column].astype(int))
        return {part + suffix: keys[part].array.take(positions) for part in KEY}

    observer = rows.participant_id.astype("category").cat.rename_categories(observer_name)
    records = {
        name: people[name].reindex(rows.participant_id, fill_value=people[name].dtype.type(0)).to_numpy()
        for name in OBSERVER_COLUMNS
    }
    if kind == "comparisons":
        values = {"choice": rows.choice.astype("category"), "observer": observer, "count": 1.0}
        return pd.DataFrame(side("left", "_a") | side("right", "_b") | values | records, index=rows.index)
    summaries = dict.fromkeys(("mean", "sd", "n"), float("nan"))
    values = {"rating_scale": OWN_RATING_SCALE, "observer": observer, "rating": rows.rating.astype(float)}
    return pd.DataFrame(side("left", "") | values | summaries | records, index=rows.index)


def answers_to_fit(answers: pd.DataFrame, excluded: Collection[int]) -> pd.DataFrame:
    """Keep the answers that a fit uses: those to test trials, by participants who are not excluded."""
    return answers[(answers.kind == "test") & ~answers.participant_id.isin(excluded)]


def concat_tables(frames: list[pd.DataFrame]) -> pd.DataFrame | None:
    """Put frames one below the other, with the columns of the first and labels still categorical.

    A frame that lacks one of the `OBSERVER_COLUMNS` has 0 or false there. Returns None if all are empty.
    """
    columns, blanks = frames[0].columns, {name: frames[0][name].dtype.type(0) for name in OBSERVER_COLUMNS}
    frames = [
        frame.assign(**{name: blank for name, blank in blanks.items() if name not in frame})
        for frame in frames
        if len(frame)
    ]
    if len(frames) < 2:
        return frames[0][columns].reset_index(drop=True) if frames else None

    def join(parts: list[pd.Series]) -> Any:
        if parts[0].dtype.kind in "fiub":
            return pd.concat(parts, ignore_index=True)
        labels = (part.astype("category") for part in parts)
        return union_categoricals(
            [part.cat.set_categories(part.cat.categories.astype(str)) for part in labels]
        )

    return pd.DataFrame({name: join([frame[name] for frame in frames]) for name in columns})


@dataclass(frozen=True)
class TrackData:
    """All that a track's fit is made from, as it stood at one moment.

    `people` is from `load_people`. `imports` holds rows of the measurements table, and `earlier` their
    `comparisons` and `ratings`.
    """

    conditions: pd.DataFrame
    answers: pd.DataFrame
    people: pd.DataFrame
    imports: list[Record]
    earlier: dict[str, list[pd.DataFrame]]
    is_simulated: bool  # whether the participants or any import were simulated

    @property
    def excluded(self) -> set[int]:
        """The ids of the participants who are excluded, by hand or by a rule."""
        return set(self.people.index[self.people.excluded])

    def own_table(self, kind: str, without: Collection[int] | None = None) -> pd.DataFrame:
        """Return the study's own `comparisons` or `ratings`, `without` some ids: by default the excluded."""
        answers = answers_to_fit(self.answers, self.excluded if without is None else without)
        return canonical_table(answers, self.conditions, self.people, kind)

    def table(self, kind: str, without: Collection[int] | None = None) -> pd.DataFrame | None:
        """Return `own_table` above the imported ones of its kind, or None if they have no rows."""
        return concat_tables([self.own_table(kind, without), *self.earlier[kind]])

    def tables(self, with_excluded: bool = False) -> dict[str, Any]:
        """Return the comparisons, ratings and conditions, as keyword arguments for `scaling.scale`."""
        measured = {
            kind: self.table(kind, () if with_excluded else None) for kind in ("comparisons", "ratings")
        }
        return measured | {"conditions": self.conditions.drop(columns="file").reset_index(drop=True)}


def load_data(site: Site, connection: Connection, track: Record) -> TrackData:
    """Load a track's answers and exclusions, with its study's conditions and imports."""
    imports = measurement_rows(connection, track.study_id)
    earlier = {kind: earlier_frames(site, imports, kind) for kind in ("comparisons", "ratings")}
    answers, people = load_answers(connection, track.id), load_people(connection, track.id)
    is_simulated = track.kind == "simulated" or any(row.simulated for row in imports)
    return TrackData(
        conditions_frame(connection, track.study_id), answers, people, imports, earlier, is_simulated
    )


def collected_as_imports(connection: Connection, study: StoredStudy) -> list[Imported]:
    """Return the real judgments that a study's fit uses, as imports for a clone to build on."""
    track = find_track(connection, study.id, "real")
    assert track is not None
    people = load_people(connection, track.id)
    answers = answers_to_fit(load_answers(connection, track.id), unused_ids(people))
    conditions = conditions_frame(connection, study.id)
    frames = {kind: canonical_table(answers, conditions, people, kind) for kind in ("comparisons", "ratings")}
    frames["ratings"]["rating_scale"] = pd.Categorical([study.name] * len(frames["ratings"]))
    notes = ["Collected in that study, less those who were excluded or had no weight."]
    return [
        Imported(kind, study.name, frame, notes, collected=True)
        for kind, frame in frames.items()
        if len(frame)
    ]


def json_rows(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a frame's rows as JSON can hold them, with None for what is missing or infinite."""
    rows: list[dict[str, Any]] = json.loads(frame.to_json(orient="records", double_precision=15))
    return rows
