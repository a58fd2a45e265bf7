"""The judgments that batches still want: keeping enough of them ahead of the participants."""

import math
import time

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from app.base.database.engine import Record
from app.base.database.schema import batches, fits, pairs, sessions, studies, tracks, trials
from app.collection.leases import IS_OPEN
from app.studies.records import record_event

ACTIVE_WITHIN_S = 120
# Nobody answers faster than this for long.
QUICKEST_ANSWER_S = 1.0
# From the moment that the open pairs run low until a worker has begun on the next batch.
NOTICE_S = 2.0


def open_judgments(connection: Connection, track_id: int) -> int:
    """Count the judgments that a track's batches want and that nobody has been given yet."""
    query = select(func.coalesce(func.sum(pairs.c.remaining), 0)).where(pairs.c.track_id == track_id, IS_OPEN)
    return int(connection.execute(query).scalar_one())


def is_at_work(track_id: int) -> tuple[ColumnElement[bool], ...]:
    """Return the conditions that a track's sessions meet while their participants are answering."""
    is_recent = sessions.c.seen_at > time.time() - ACTIVE_WITHIN_S
    return sessions.c.track_id == track_id, sessions.c.outcome.is_(None), is_recent


def judgments_to_reserve(connection: Connection, track_id: int) -> int:
    """Estimate how many judgments the active participants could give while the next batch is being made."""
    people = connection.execute(select(func.count()).where(*is_at_work(track_id))).scalar_one()
    recent = select(batches.c.seconds).where(batches.c.track_id == track_id).order_by(batches.c.number.desc())
    slowest_s = max(connection.scalars(recent.limit(3)), default=0.0)
    return math.ceil(people * (NOTICE_S + slowest_s) / QUICKEST_ANSWER_S)


def is_running_low(connection: Connection, track: Record) -> bool:
    """Say whether the next batch must be begun now if no participant is to wait for pairs."""
    return open_judgments(connection, track.id) <= judgments_to_reserve(connection, track.id)


def withdraw(connection: Connection, track_id: int) -> None:
    """Stop handing out a track's open pairs. What is already leased may still be answered."""
    still_open = update(pairs).where(pairs.c.track_id == track_id, IS_OPEN)
    connection.execute(still_open.values(wanted=pairs.c.wanted - pairs.c.remaining, remaining=0))


def withdraw_open_pairs(connection: Connection, study_id: int) -> None:
    """Withdraw the open pairs of all a study's tracks, and restart any that had stopped.

    This follows a change to the rules of sampling, so that the next batch is chosen by the new ones.
    """
    restarted = update(tracks).where(tracks.c.study_id == study_id).values(stopped=None)
    for track_id in connection.scalars(restarted.returning(tracks.c.id)).all():
        withdraw(connection, track_id)


def discard_batches(connection: Connection, track_id: int) -> None:
    """Delete the batches and fits of a track in which nobody has answered, so that it starts afresh."""
    for table in (pairs, batches, fits):
        connection.execute(delete(table).where(table.c.track_id == track_id))
    connection.execute(update(tracks).where(tracks.c.id == track_id).values(batches=0, stopped=None))


def is_done(connection: Connection, track_id: int) -> bool:
    """Say whether every pair of the stored batches has its answers, with none open and none leased."""
    own = select(sessions.c.track_id).where(sessions.c.id == trials.c.session_id).scalar_subquery()
    leased = select(trials.c.position).where(trials.c.expires_at >= 0, own == track_id).limit(1)
    return not open_judgments(connection, track_id) and connection.execute(leased).first() is None


def close_if_done(connection: Connection, track: Record) -> None:
    """Close a study that wants no more batches, once every pair has its answers."""
    why = connection.scalar(select(tracks.c.stopped).where(tracks.c.id == track.id))
    if why and is_done(connection, track.id):
        close_study(connection, track.study_id, why)


def close_study(connection: Connection, study_id: int, why: str) -> None:
    """Close a study if it is open, and write the reason into its history."""
    close = update(studies).where(studies.c.id == study_id, studies.c.state == "open")
    if connection.execute(close.values(state="closed")).rowcount:
        record_event(connection, study_id, "jodlab", f"Closed the study. {why}")
