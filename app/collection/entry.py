"""Let a participant in: one person for each external id, resuming where they left off."""

import secrets
import time

from sqlalchemy import Connection, distinct, func, insert, select, update

from app.base.database.engine import Record
from app.base.database.schema import participants, sessions
from app.base.errors import Conflict, Forbidden, Refusal, field_refusal
from app.base.rate_limits import count_attempt, require_below_limit
from app.base.site import Site
from app.base.tokens import digest_of
from app.collection.codes import normal_code
from app.collection.messages import Arrival
from app.collection.open_pairs import open_judgments
from app.collection.plans import make_plan
from app.collection.request_group import find_session
from app.collection.rows import StoredSession
from app.collection.session_state import DROPPED_AFTER_S, ENDED, next_sitting
from app.studies.readiness import obstacles
from app.studies.records import StoredStudy, TrackKind, ensure_track, find_study


def track_kind(study: StoredStudy, arrival: Arrival) -> TrackKind:
    """Say whether an arrival is real, simulated or a preview, and refuse a wrong preview key."""
    if arrival.preview is not None and not secrets.compare_digest(arrival.preview, study.preview_key):
        raise Forbidden("This preview link is not valid.")
    return "simulated" if arrival.simulated else "preview" if arrival.preview else "real"


def _external_id(study: StoredStudy, arrival: Arrival) -> str | None:
    entry = study.settings.entry
    if arrival.preview or entry.by == "link" or arrival.external_id is None:
        return None
    if entry.by == "code":
        return normal_code(arrival.external_id)
    if any(mark in arrival.external_id for mark in "{}%"):  # The platform did not fill its placeholder in.
        raise Refusal("The link still holds a placeholder for your id. Start from the platform's own page.")
    return arrival.external_id


def enter(
    site: Site, connection: Connection, name: str, arrival: Arrival, cookie: str, address: str
) -> str | None:
    """Admit an arrival to the study `name`, beginning a session or recovering one.

    Returns the browser's new cookie, or None if the session of its present `cookie` simply goes on. `address`
    is the network address against which the attempt counts.
    """
    study = find_study(connection, name)
    own = _own_session(connection, study, arrival, cookie)
    if own and not arrival.again:
        return None
    if not (track_kind(study, arrival) == "simulated" and arrival.preview):
        attempts = count_attempt(connection, "session", study.preview_key, address)
        require_below_limit(attempts, site.settings.sessions_per_address)
    with connection.begin_nested():  # A refusal undoes all but the count.
        return _admit(site, connection, study, arrival, own)


def _own_session(
    connection: Connection, study: StoredStudy, arrival: Arrival, cookie: str
) -> StoredSession | None:
    """Return the cookie's session, unless the arrival is plainly someone else's."""
    session = find_session(connection, study.name, cookie)
    if session is None or session.track_kind != track_kind(study, arrival) or arrival.again == "person":
        return None
    external_id = _external_id(study, arrival)
    held = connection.scalar(
        select(participants.c.external_id).where(participants.c.id == session.participant_id)
    )
    return session if external_id in (None, held) else None


def _admit(
    site: Site, connection: Connection, study: StoredStudy, arrival: Arrival, own: StoredSession | None
) -> str:
    """Begin a session, or hand an existing one to this browser, and return its cookie."""
    kind = track_kind(study, arrival)
    track = ensure_track(connection, study.id, kind)
    person = own.participant_id if own else _known_participant(connection, study, arrival, track)
    newest = select(sessions).where(sessions.c.participant_id == person).order_by(sessions.c.id.desc())
    last = connection.execute(newest.limit(1)).first() if person else None
    cookie = secrets.token_urlsafe(24)

    entry = study.settings.entry
    # A session that has not begun is free to claim: the reply that carried its cookie may have been lost.
    has_begun = last is not None and bool(last.visit or last.consented_at or last.outcome or last.sitting > 1)
    if has_begun and own is None and entry.by == "platform" and not entry.resume_by_id:
        raise Conflict("This id has already started the study. Go on in the browser where you began.")
    sitting: int | None = 1
    if last is not None:
        most = last.sitting + 1 if arrival.preview else entry.sittings
        sitting = next_sitting(last.outcome, last.sitting, most) if arrival.again == "sitting" else None
    if last is not None and sitting is None:
        connection.execute(update(sessions).where(sessions.c.id == last.id).values(digest=digest_of(cookie)))
        return cookie

    site.require_room()
    if not arrival.preview:
        _require_place(connection, study, track, has_place=sitting != 1)
    elif study.state == "draft" and (found := obstacles(connection, study.id)):
        raise Conflict(f"This draft cannot be taken yet. {' '.join(found.values())}")
    if person is None:
        new = insert(participants).values(track_id=track.id, external_id=_external_id(study, arrival))
        person = connection.scalar(new.returning(participants.c.id))
    plan, now = make_plan(study.settings), time.time()
    session = {
        "track_id": track.id,
        "participant_id": person,
        "sitting": sitting,
        "plan": plan,
        "total": len(plan),
    }
    identity = {"key": secrets.token_hex(8), "digest": digest_of(cookie)}
    connection.execute(insert(sessions).values(**session, **identity, started_at=now, seen_at=now))
    return cookie


def _known_participant(
    connection: Connection, study: StoredStudy, arrival: Arrival, track: Record
) -> int | None:
    """Return the id of the participant who holds the arrival's code or platform id, if any does."""
    by = study.settings.entry.by
    if by == "link" or arrival.preview:
        return None
    if by == "code" and arrival.simulated:
        raise Refusal("This study admits lab codes only. Rehearse with its preview link.")
    external_id = _external_id(study, arrival)
    if external_id is None and by == "platform":
        raise Refusal("This link lacks your participant id. Start from the platform's own page.")
    if external_id is None:
        raise field_refusal({"external_id": "Enter the code that you were given."})
    query = select(participants.c.id).where(participants.c.track_id == track.id)
    person: int | None = connection.scalar(query.where(participants.c.external_id == external_id))
    if person is None and by == "code":
        raise field_refusal({"external_id": "This code is not known. Check it and try again."})
    return person


def _require_place(connection: Connection, study: StoredStudy, track: Record, has_place: bool) -> None:
    """Refuse unless the study is open and has a free place. Those who return for a later sitting have one."""
    if study.state == "draft":
        raise Conflict("This study has not opened yet.")
    if study.state == "closed" or (track.stopped and not open_judgments(connection, track.id)):
        raise Conflict(ENDED)
    places = study.settings.entry.places
    if places is not None and not has_place:
        at_work = sessions.c.outcome.is_(None) & (sessions.c.seen_at > time.time() - DROPPED_AFTER_S)
        holders = select(func.count(distinct(sessions.c.participant_id))).where(
            sessions.c.track_id == track.id, (sessions.c.outcome == "complete") | at_work
        )
        if connection.execute(holders).scalar_one() >= places:
            raise Conflict("All places in this study are taken. Thank you for your interest.")
