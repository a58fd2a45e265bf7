"""Twice a second, compare what is with what should be. So no lost message or dead process stalls a study.

Each step first reads whether anything is due, since participants wait while a transaction writes.
"""

import shutil
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, delete, exists, or_, select, update

from app.base.database.engine import Record, upsert
from app.base.database.schema import attempts, fits, jobs, judgments, studies, tokens, tracks, trials, workers
from app.base.jobs import UNFINISHED, JobKind, add_job, announce, ask_for_batch, batch_key
from app.base.running_job import PAUSE_FACTOR
from app.base.site import Site
from app.collection.leases import expire_leases
from app.collection.open_pairs import close_if_done, is_done, is_running_low
from app.worker.runner import ROUTINE

ANNOUNCE_AGAIN_S = 3
RETRY_FAILED_S = 5
LEFTOVER_LIFE_S = 86400

Announcement = tuple[int | None, JobKind]


def record_heartbeat(site: Site, worker: str) -> None:
    """Record that this worker is alive, so that the others leave its jobs to it."""
    with site.database.write() as connection:
        now = time.time()
        statement = upsert(connection, workers).values(name=worker, seen_at=now)
        connection.execute(statement.on_conflict_do_update(index_elements=["name"], set_={"seen_at": now}))


def sweep(site: Site, worker: str, running: Collection[int]) -> None:
    """Expire leases and tokens, recover lost jobs, ask for work that is due, and delete old uploads.

    `running` holds the ids of the jobs that this worker has in hand; it may change meanwhile.
    """
    _expire(site)
    for job_id, kind in _recover_jobs(site, worker, running) + _schedule_track_jobs(site):
        announce(site, job_id, kind)
    for upload in _old(site.uploads.glob("*")):
        shutil.rmtree(upload, ignore_errors=True)


def discard_partial_files(site: Site) -> None:
    """Delete the files that killed processes left half written a day or more ago."""
    for folder in (site.store.folder, site.cache):
        for path in _old(folder.glob("*/*.partial")):
            path.unlink(missing_ok=True)


def _old(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - LEFTOVER_LIFE_S:
                yield path


def _expire(site: Site) -> None:
    now = time.time()
    failed = jobs.c.key.is_not(None) & (jobs.c.state == "failed") & jobs.c.kind.in_(ROUTINE)
    stale = {
        attempts: attempts.c.expires_at < now,
        tokens: tokens.c.expires_at < now,
        workers: workers.c.seen_at < now - site.settings.worker_timeout_s,
        jobs: failed & (jobs.c.announced_at < now - RETRY_FAILED_S),
    }
    checks = (exists().where(condition) for condition in (trials.c.expires_at < now, *stale.values()))
    with site.database.read() as connection:
        if not connection.scalar(select(or_(*checks))):
            return
    with site.database.write() as connection:
        expire_leases(connection)
        for table, condition in stale.items():
            connection.execute(delete(table).where(condition))


def _lost_jobs(connection: Connection, worker: str, running: Collection[int]) -> list[Announcement]:
    """List the unfinished jobs whose message or whose worker is gone."""
    alive, overdue = set(connection.scalars(select(workers.c.name))), time.time() - ANNOUNCE_AGAIN_S

    def is_lost(job: Record) -> bool:
        if job.state == "queued":
            return bool(job.announced_at < overdue)
        return job.id not in running if job.worker == worker else job.worker not in alive

    query = select(*jobs.c["id", "kind", "state", "worker", "announced_at"]).where(
        jobs.c.state.in_(UNFINISHED)
    )
    return [(job.id, job.kind) for job in connection.execute(query) if is_lost(job)]


def _recover_jobs(site: Site, worker: str, running: Collection[int]) -> list[Announcement]:
    with site.database.read() as connection:
        if not _lost_jobs(connection, worker, running):
            return []
    with site.database.write() as connection:
        lost = _lost_jobs(connection, worker, running)
        again = update(jobs).where(jobs.c.id.in_([job_id for job_id, _ in lost]))
        connection.execute(again.values(state="queued", announced_at=time.time()))
    return lost


def _schedule_track_jobs(site: Site) -> list[Announcement]:
    """Store the batch, fit and screening jobs that tracks are due, and close studies that are done."""
    newest_fit = select(fits.c.id).where(fits.c.track_id == tracks.c.id).order_by(fits.c.id.desc()).limit(1)
    newest_judgment = (
        select(judgments.c.id)
        .where(judgments.c.track_id == tracks.c.id)
        .order_by(judgments.c.id.desc())
        .limit(1)
    )
    outdated = or_(
        fits.c.id.is_(None),
        fits.c.revision != tracks.c.revision,
        fits.c.error.is_(None) & fits.c.summary["guessing"].as_string().is_(None),
        (fits.c.last_judgment < newest_judgment.correlate(tracks).scalar_subquery())
        & (fits.c.created_at + PAUSE_FACTOR * fits.c.seconds < time.time()),
    )
    unscreened = (fits.c.id != tracks.c.screened_fit) & (tracks.c.screen_after < time.time())
    query = (
        select(tracks, studies.c.state, outdated.label("outdated"), unscreened.label("unscreened"))
        .join_from(tracks, studies)
        .outerjoin(fits, fits.c.id == newest_fit.correlate(tracks).scalar_subquery())
        .where(tracks.c.kind != "preview")
    )
    with site.database.read() as connection:
        rows = connection.execute(query).all()
        serving = [row for row in rows if row.state == "open" or row.kind == "simulated"]
        low = [row for row in serving if not row.stopped and is_running_low(connection, row)]
        done = [row for row in serving if row.stopped and row.kind == "real" and is_done(connection, row.id)]
        held = set(connection.scalars(select(jobs.c.key).where(jobs.c.key.is_not(None))))
    due: list[tuple[Record, JobKind]] = [(row, "fit") for row in rows if row.outdated and row not in low]
    due += [(row, "screen") for row in rows if row.unscreened]
    due = [(row, kind) for row, kind in due if f"{kind} {row.id}" not in held]
    low = [row for row in low if batch_key(row.id, row.batches + 1) not in held]
    if not (due or low or done):
        return []

    announcements: list[Announcement] = []
    with site.database.write() as connection:
        present = set(connection.scalars(select(tracks.c.id)))  # A study may have been deleted meanwhile.
        for row in (row for row in low if row.id in present):
            announcements.append((ask_for_batch(connection, row.study_id, row.id, row.batches + 1), "batch"))
        for row, kind in (pair for pair in due if pair[0].id in present):
            job_id = add_job(connection, kind, row.study_id, {"track_id": row.id}, key=f"{kind} {row.id}")
            announcements.append((job_id, kind))
        for row in done:
            close_if_done(connection, row)
    return announcements
