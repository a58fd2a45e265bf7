"""Make a track's next batch: fit, see whether the study has enough, sample, and store."""

import math
import time

import numpy as np
import pandas as pd
from sqlalchemy import Connection, func, insert, select, update

from app.base.database.engine import Record
from app.base.database.schema import batches, pairs, sessions, tracks, trials
from app.base.running_job import Job, failure_message
from app.collection.leases import IS_OPEN, identity_of
from app.collection.open_pairs import close_study, is_at_work, judgments_to_reserve, open_judgments, withdraw
from app.results.choosing import BatchRequest, ChosenPairs, images_to_rate, pairs_to_compare
from app.results.data import answers_to_fit, fetch_frame
from app.results.fitting import FitAttempt, refit
from app.results.weights import weightless_ids
from app.studies.records import StoredStudy, conditions_frame, study_by_id, track_by_id
from app.studies.spec import Sampling
from scaling.checking import FEWEST_ANSWERS

MOST_PAIRS = 10_000
# A study does not stop at its target while more than this share of its answers may soon lose their weight.
MOST_AWAITING_CHECK = 0.2


def _taken(connection: Connection, track_id: int) -> pd.DataFrame:
    """Count the judgments that all batches so far have asked for, by pair."""
    totals = func.min(pairs.c.identity).label("identity"), func.sum(pairs.c.wanted).label("count")
    query = select(pairs.c.a, pairs.c.b, *totals).where(pairs.c.track_id == track_id)
    query = query.group_by(pairs.c.a, pairs.c.b).order_by("a", "b")
    return fetch_frame(connection, query).astype({"count": int})


def _with_weight(taken: pd.DataFrame, attempt: FitAttempt | None) -> pd.DataFrame:
    """Take off the counts of `_taken` the answers that the fit gave no weight, so that others are asked."""
    if attempt is None or attempt.scale is None or not (ids := weightless_ids(attempt.data, attempt.scale)):
        return taken
    answers = attempt.data.answers.query("kind == 'test'")
    lost = answers.identity[answers.participant_id.isin(ids)].value_counts()
    pair = taken.groupby("identity").agg({"a": "first", "b": "first", "count": "sum"})
    return pair.assign(count=(pair["count"] - lost.reindex(pair.index, fill_value=0)).clip(lower=0))


def _awaits_checking(connection: Connection, study: StoredStudy, track_id: int, attempt: FitAttempt) -> bool:
    """Say whether the intervals still lean on people at work who have answered too little to be checked."""
    settings = study.settings
    if settings.analysis.observer_model == "equal" or settings.session.trials < FEWEST_ANSWERS:
        return False
    at_work = set(connection.scalars(select(sessions.c.participant_id).where(*is_at_work(track_id))))
    given = answers_to_fit(attempt.data.answers, attempt.data.excluded).participant_id.value_counts()
    unchecked = given[given.index.isin(at_work) & (given < FEWEST_ANSWERS)]
    return bool(unchecked.sum() > MOST_AWAITING_CHECK * given.sum())


def _pending(connection: Connection, track_id: int) -> pd.DataFrame:
    """Count the judgments that are open or leased, and so in no fit yet, by pair."""
    waiting = select(pairs.c.a, pairs.c.b, pairs.c.remaining.label("count")).where(
        pairs.c.track_id == track_id, IS_OPEN
    )
    leased = select(trials.c.left, trials.c.right, 1).join(sessions).where(sessions.c.track_id == track_id)
    both = waiting.union_all(leased.where(trials.c.expires_at.is_not(None))).subquery()
    return fetch_frame(connection, select(both).order_by("a", "b")).astype({"count": int})


def _size(connection: Connection, track_id: int, sampling: Sampling) -> int:
    """Return the batch size, raised if the active participants would use it up before the next is made."""
    short_by = 2 * judgments_to_reserve(connection, track_id) - open_judgments(connection, track_id)
    return min(MOST_PAIRS, max(sampling.batch_size, math.ceil(short_by / sampling.repeats)))


def _try_fit(job: Job, track_id: int) -> tuple[FitAttempt | None, str | None]:
    """Fit, and return the attempt and any error. Even without a fit, participants must get pairs."""
    try:
        attempt = refit(job, track_id)
    except Exception as error:
        return None, failure_message(error)
    return attempt, attempt.error if attempt else None


def batch_job(job: Job, track_id: int, number: int) -> None:
    """Make a track's batch of this number, or stop the track if its budget or target is reached.

    Nothing happens if that batch is not the next one, so the job may safely run twice.
    """
    started = time.monotonic()
    with job.site.database.read() as connection:
        track = track_by_id(connection, track_id)
        if track is None or track.batches != number - 1 or track.stopped:
            return
        study = study_by_id(connection, job.study_id)
    sampling, is_preview = study.settings.sampling, track.kind == "preview"
    attempt, fault = (None, None) if is_preview else _try_fit(job, track_id)
    with job.site.database.read() as connection:
        conditions = attempt.data.conditions if attempt else conditions_frame(connection, study.id)
        taken, pending = _taken(connection, track_id), _pending(connection, track_id)
        size = _size(connection, track_id, sampling)
        target = sampling.target_width_jod
        is_narrow_enough = (
            target
            and attempt
            and attempt.width_jod
            and attempt.width_jod <= target
            and not _awaits_checking(connection, study, track_id, attempt)
        )

    left = math.inf if is_preview or sampling.budget is None else sampling.budget - int(taken["count"].sum())
    if is_narrow_enough:
        _stop(job, study, track, f"The intervals reached their target of {target:g} JOD.", at_once=True)
    elif left <= 0:
        _stop(job, study, track, f"The budget of {sampling.budget:,} judgments is spent.")
    else:
        seed = int(np.random.SeedSequence([sampling.seed, number]).generate_state(1)[0])
        count = math.ceil(min(size, left / sampling.repeats))
        easy_share = study.settings.easy_pairs / study.settings.session.trials
        request = BatchRequest(
            conditions, sampling, _with_weight(taken, attempt), pending, count, seed, easy_share
        )
        chosen = (
            images_to_rate(request)
            if study.settings.protocol.is_rating
            else pairs_to_compare(request, attempt, fault)
        )
        if chosen.pairs.empty:
            _stop(job, study, track, "The rules allow no more pairs.")
        else:
            _store(job, study, track, chosen, left, time.monotonic() - started)


def _store(
    job: Job, study: StoredStudy, track: Record, chosen: ChosenPairs, budget_left: float, seconds: float
) -> None:
    repeats, number, rows = study.settings.sampling.repeats, track.batches + 1, []
    for place, pair in enumerate(chosen.pairs.to_dict("records")):
        wanted = int(min(repeats, budget_left - place * repeats))
        rows.append(
            pair | {"identity": identity_of(pair["a"], pair["b"]), "wanted": wanted, "remaining": wanted}
        )
    batch = {"track_id": track.id, "number": number, "sampler": chosen.sampler, "note": chosen.note}
    with job.site.database.write() as connection:
        if _advance(connection, study, track, batches=number):
            connection.execute(insert(batches).values(**batch, created_at=time.time(), seconds=seconds))
            connection.execute(insert(pairs).values(track_id=track.id, batch=number), rows)


def _advance(connection: Connection, study: StoredStudy, track: Record, **values: object) -> bool:
    """Update the track, and return False if another worker did so first or the study has changed."""
    if study_by_id(connection, study.id).version != study.version:
        return False
    unchanged = tracks.c.id == track.id, tracks.c.batches == track.batches, tracks.c.stopped.is_(None)
    return connection.execute(update(tracks).where(*unchanged).values(values)).rowcount == 1


def _stop(job: Job, study: StoredStudy, track: Record, why: str, at_once: bool = False) -> None:
    """Have the track make no more batches.

    With `at_once` its open pairs are withdrawn, and a real study closes now. Otherwise the sweep closes the
    study when the stored batches have their answers.
    """
    with job.site.database.write() as connection:
        if _advance(connection, study, track, stopped=why) and at_once:
            withdraw(connection, track.id)
            if track.kind == "real":
                close_study(connection, study.id, why)
