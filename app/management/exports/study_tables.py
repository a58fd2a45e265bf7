"""A study's tables, a part at a time, so that memory does not grow with the study.

The docstrings of the functions in `TABLES` describe those tables in the manual and the REST API.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pandas as pd
from sqlalchemy import Select, case, func, select

from app.base.database.schema import judgments, participants, sessions, tracks, trials, visits
from app.base.errors import Conflict
from app.base.site import Site
from app.management.people import WEIGHT_AND_REASON, people_query
from app.results.data import ANSWERS, IS_EXCLUDED, canonical_table, fetch_frame, load_people, observer_name
from app.results.fits import find_fit, newest_fit, scores_table, shown_track
from app.studies.measurements import SIDES, earlier_frames, measurement_rows
from app.studies.records import StoredStudy, conditions_frame, find_track
from scaling.keys import KEY
from scaling.tables.exports import OBSERVER_COLUMNS

Parts = Iterator[pd.DataFrame]
PART_ROWS = 10_000

_OF_VISIT = (
    visits.c.hdr.label("hdr_display"),
    visits.c.hdr_on_sdr,
    visits.c.provenance.label("luminance"),
    visits.c.pixels_per_degree,
)
_OF_ANSWER = (
    sessions.c.key.label("session"),
    sessions.c.sitting,
    judgments.c.position,
    trials.c.batch,
    case((tracks.c.kind == "preview", "preview"), else_=trials.c.kind).label("kind"),
    (tracks.c.kind == "simulated").label("simulated"),
    IS_EXCLUDED.label("excluded"),
    judgments.c.correct,
    trials.c.issued_at,
    *judgments.c[
        "answered_at", "response_ms", "reference_views", "toggles", "pans", "focus_losses", "pauses"
    ],
    (judgments.c.visit - trials.c.visit).label("reloads"),
    *judgments.c["clipped_a", "clipped_b", "frames", "visit"],
    *_OF_VISIT,
)
_WHOLE_NUMBERS = ["sitting", "position", "batch", "response_ms", "reference_views", "toggles", "pans"]
_WHOLE_NUMBERS += ["focus_losses", "pauses", "reloads", "visit"]


def _with_times(frame: pd.DataFrame) -> pd.DataFrame:
    """Rewrite the columns named `*_at` as ISO 8601 text, in UTC."""
    for name in [name for name in frame if name.endswith("_at")]:
        moments = pd.to_datetime(frame[name].astype(float), unit="s").to_numpy().astype("datetime64[ms]")
        frame[name] = pd.Series(moments.astype(str), frame.index).add("Z").where(frame[name].notna())
    return frame


def _as_json(values: pd.Series) -> pd.Series:
    return values.map(lambda value: json.dumps(value, ensure_ascii=False), na_action="ignore")


def _pages(site: Site, query: Select[*tuple[Any, ...]], key: Any) -> Parts:
    """Yield a query's rows in parts, ordered by `key`.

    Each has its own snapshot, so none is held for long.
    """
    last = 0
    while True:
        with site.database.read() as connection:
            part = fetch_frame(
                connection, query.where(key > last).order_by(None).order_by(key).limit(PART_ROWS)
            )
        yield part
        if len(part) < PART_ROWS:
            return
        last = int(part.id.iloc[-1])


def _mark_references(frame: pd.DataFrame, conditions: pd.DataFrame, kind: str) -> pd.DataFrame:
    references = pd.MultiIndex.from_frame(conditions.loc[conditions.is_reference, KEY])
    for side in SIDES[kind]:
        keys = pd.MultiIndex.from_frame(frame[[part + side for part in KEY]])
        frame[f"reference{side}" if side else "is_reference"] = keys.isin(references)
    return frame


def _measured(site: Site, study: StoredStudy, kind: str, earlier: bool) -> Parts:
    with site.database.read() as connection:
        conditions = conditions_frame(connection, study.id)
        imports = measurement_rows(connection, study.id) if earlier else []
        track_ids = connection.scalars(
            select(tracks.c.id).where(tracks.c.study_id == study.id).order_by("id")
        ).all()
        people = {track_id: load_people(connection, track_id) for track_id in track_ids}
    given = judgments.c.choice if kind == "comparisons" else judgments.c.rating
    source = ANSWERS.join(participants).join(tracks, tracks.c.id == judgments.c.track_id)
    source = source.join(
        visits, (visits.c.session_id == sessions.c.id) & (visits.c.number == judgments.c.visit)
    )
    columns = *judgments.c["id", "choice", "rating"], *trials.c["left", "right"], sessions.c.participant_id
    query = select(*columns, *_OF_ANSWER).select_from(source).where(given.is_not(None))

    shape = pd.DataFrame()
    for track_id in track_ids:
        for part in _pages(site, query.where(judgments.c.track_id == track_id), judgments.c.id):
            facts = _with_times(
                part[[column.name for column in _OF_ANSWER]].assign(frames=_as_json(part.frames))
            )
            facts.insert(0, "trial", facts.session.astype(str) + "-" + facts.position.astype(str))
            table = _mark_references(
                canonical_table(part, conditions, people[track_id], kind), conditions, kind
            )
            records = {name: table.pop(name) for name in OBSERVER_COLUMNS}
            shape = table.join(facts.astype(dict.fromkeys(_WHOLE_NUMBERS, "Int64"))).assign(**records)
            yield shape
    yield from earlier_parts(earlier_frames(site, imports, kind), conditions, kind, shape.columns)


def earlier_parts(
    frames: Iterable[pd.DataFrame], conditions: pd.DataFrame, kind: str, columns: pd.Index
) -> Parts:
    """Yield each imported table in the `columns` of the study's own, blank where it lacks one."""
    for frame in frames:
        marked = _mark_references(frame.assign(kind="earlier", excluded=False), conditions, kind)
        blank = pd.Series(
            float("nan"), marked.index
        )  # Shared, so that the many empty columns take no memory.
        yield pd.DataFrame({name: marked.get(name, blank) for name in columns}, copy=False)


def comparisons(site: Site, study: StoredStudy, earlier: bool = True) -> Parts:
    """Every choice that was made in the study, then the imported ones, whose `kind` is `earlier`."""
    return _measured(site, study, "comparisons", earlier)


def ratings(site: Site, study: StoredStudy, earlier: bool = True) -> Parts:
    """Every rating that was given in the study, then the imported ones, whose `kind` is `earlier`."""
    return _measured(site, study, "ratings", earlier)


def conditions(site: Site, study: StoredStudy) -> Parts:
    """Each image, with its factors."""
    with site.database.read() as connection:
        frame = conditions_frame(connection, study.id)
    yield frame


def _of_fit(site: Site, study: StoredStudy, name: str, track: str | None, fit: int | None) -> Parts:
    with site.database.read() as connection:
        if fit is None:
            found = newest_fit(connection, shown_track(connection, study.id, track).id)
        else:
            found = find_fit(connection, study.id, fit)
        if found is not None and found.error:
            which = "The newest fit" if fit is None else f"Fit {fit}"
            raise Conflict(f"{which} failed, so it has no scores. {found.error}")
        return iter([scores_table(connection, found, name)])


def scores(site: Site, study: StoredStudy, track: str | None = None, fit: int | None = None) -> Parts:
    """The JOD scores of the newest fit. While a rehearsal is all that there is, it gives them."""
    return _of_fit(site, study, "scores", track, fit)


def opinions(site: Site, study: StoredStudy, track: str | None = None, fit: int | None = None) -> Parts:
    """Mean opinion scores of the ratings that were given in the study."""
    return _of_fit(site, study, "opinions", track, fit)


def displays(site: Site, study: StoredStudy) -> Parts:
    """Each load of the participant's page, with its display and the results of its checks."""
    columns = sessions.c.key.label("session"), visits.c.number.label("visit"), visits.c.at.label("loaded_at")
    query = select(
        *columns, *_OF_VISIT, *visits.c["facts", "checks"], visits.c.profile["name"].label("profile")
    )
    query = query.select_from(visits.join(sessions).join(tracks)).where(tracks.c.study_id == study.id)
    with site.database.read() as connection:
        frame = fetch_frame(connection, query.order_by(sessions.c.id, visits.c.number))
    yield _with_times(frame.assign(facts=_as_json(frame.facts), checks=_as_json(frame.checks)))


def session_table(site: Site, study: StoredStudy) -> Parts:
    """Each session, how it ended, and the replies to the closing questions."""
    named = (
        "sitting",
        "started_at",
        "consented_at",
        "seen_at",
        "outcome",
        "outcome_reason",
        "answered",
        "total",
    )
    query = select(
        sessions.c.id,
        sessions.c.key.label("session"),
        sessions.c.participant_id.label("observer"),
        tracks.c.kind,
        *sessions.c[*named, "trap_failures", "load_failures"],
        IS_EXCLUDED.label("excluded"),
        func.coalesce(participants.c.verdict_reason, participants.c.rule_reason).label("exclusion_reason"),
        *WEIGHT_AND_REASON,
        sessions.c.replies,
    )
    query = query.select_from(sessions.join(participants).join(tracks, tracks.c.id == sessions.c.track_id))
    for part in _pages(site, query.where(tracks.c.study_id == study.id), sessions.c.id):
        frame = _with_times(
            part.drop(columns=["id", "replies"]).assign(observer=part.observer.map(observer_name))
        )
        for question in study.settings.questions:
            frame[f"reply: {question.text}"] = [(given or {}).get(question.text) for given in part.replies]
        yield frame


def payments(site: Site, study: StoredStudy) -> Parts:
    """Whom to pay. This is the only table that holds platform ids and lab codes."""
    with site.database.read() as connection:
        track = find_track(connection, study.id, "real")
        assert track is not None
        frame = fetch_frame(connection, people_query(track.id).add_columns(participants.c.external_id))
    frame["observer"] = frame.id.map(observer_name)
    frame = frame.rename(columns={"paid": "pay"}).astype({"pay": bool})
    yield _with_times(frame[["external_id", "observer", "pay", "outcome", "completed", "answers", "seen_at"]])


TABLES: dict[str, Callable[..., Parts]] = {
    "comparisons": comparisons,
    "ratings": ratings,
    "scores": scores,
    "opinions": opinions,
    "conditions": conditions,
    "sessions": session_table,
    "displays": displays,
    "payments": payments,
}
