"""The state of a running study, for the live page and for scripts."""

import math
import time
from collections.abc import Iterator
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, field_serializer, field_validator
from sqlalchemy import Connection, case, func, select

from app.base.database.engine import Record
from app.base.database.schema import batches, fits, jobs, sessions, visits
from app.base.words import plural, share
from app.collection.session_state import DROPPED_AFTER_S
from app.results.fits import StoredFit, newest_fit
from app.results.freshness import is_current
from app.results.summary import FitSummary
from app.studies.records import StoredStudy, StudyState

EmptyObject = Annotated[dict[str, None], Field(max_length=0)]


class FitInfo(BaseModel):
    """One scaling run: when it was made, how many of the study's judgments carry weight, and how it went."""

    model_config = ConfigDict(from_attributes=True)

    id: int
    created_at: float
    seconds: float
    judgments: int
    width_jod: float | None = Field(description="The median 95% interval of the least certain dataset.")
    error: str | None
    summary: FitSummary | None = Field(description="An empty object if the fit failed.")

    @field_validator("summary", mode="before")
    @classmethod
    def _empty_as_none(cls, summary: object) -> object:
        return summary or None

    @field_serializer("summary")
    def _none_as_empty(self, summary: FitSummary | None) -> FitSummary | EmptyObject:
        return summary or {}


class StudyProgress(BaseModel):
    """How far a study has come: its sessions, answers and batches, and its newest fit."""

    state: StudyState
    track: str = Field(description="`real`, or `simulated` for rehearsals.")
    sessions: dict[str, int] = Field(
        description="By outcome, or `active`, or `dropped` after 30 silent minutes."
    )
    answers: int
    load_failures: int
    hdr_on_sdr: int = Field(description="Sessions that were shown HDR images on an SDR screen.")
    batches: int
    stopped: str | None = Field(description="Why no more batches will be made.")
    trouble: list[str] = Field(description="Why the last fit or batch failed, if it did.")
    fit: FitInfo | None = Field(description="The newest fit that gave scores.")
    fit_is_current: bool
    judgments_needed: int | None = Field(
        description="Until the budget; or an estimate until the target width, in which only answers that "
        "carry weight count as progress."
    )


def width_history(connection: Connection, fit: StoredFit) -> list[tuple[int, float]]:
    """List (judgments, interval width in JOD) for the track's fits up to this one, by judgments."""
    earlier = fits.c.track_id == fit.track_id, fits.c.id <= fit.id, fits.c.width_jod.is_not(None)
    query = select(fits.c.judgments, fits.c.width_jod).where(*earlier).order_by(fits.c.id)
    widths = {count: width for count, width in connection.execute(query) if count <= fit.judgments}
    return sorted(widths.items())  # An exclusion lowers the count; the later fit stands.


def judgments_to_reach(target_jod: float, history: list[tuple[int, float]]) -> int | None:
    """Estimate how many more judgments narrow the interval to `target_jod`; None if it is not narrowing.

    Precision, one over the squared width, is taken to grow in proportion to judgments. Its rate is the faster
    of that over the last half of `history` and, since an early fit can be too sure, that over all of it.
    """
    count, width = history[-1]
    if width <= target_jod:
        return 0
    start = history[0] if history[0][0] == 0 else (0, math.inf)  # Imports give a width before any judgment.
    halfway = max((point for point in history if point[0] <= count / 2), default=start)
    growth = max((width**-2 - then**-2) / max(1, count - made) for made, then in (start, halfway))
    return math.ceil((target_jod**-2 - width**-2) / growth) if growth > 0 else None


def _needed(connection: Connection, study: StoredStudy, fit: StoredFit | None) -> int | None:
    sampling = study.settings.sampling
    bounds: list[int | None] = []
    if sampling.budget is not None:
        bounds.append(max(0, sampling.budget - (fit.summary.asked if fit and fit.summary else 0)))
    if sampling.target_width_jod is not None and fit is not None and fit.width_jod is not None:
        with_weight = judgments_to_reach(sampling.target_width_jod, width_history(connection, fit))
        # As large a share of the answers to come is expected to carry no weight.
        asked = fit.summary.asked if fit.summary else 0
        bounds.append(with_weight and math.ceil(with_weight * max(asked / max(fit.judgments, 1), 1)))
    return min((bound for bound in bounds if bound is not None), default=None)


def _trouble(connection: Connection, track: Record) -> list[str]:
    fit = newest_fit(connection, track.id)
    last_batch = select(batches.c.note).where(
        batches.c.track_id == track.id, batches.c.number == track.batches
    )
    failed = select(jobs.c.error).where(
        jobs.c.study_id == track.study_id, jobs.c.key.is_not(None), jobs.c.state == "failed"
    )
    found = [connection.scalar(last_batch) or (fit and fit.error and f"The last fit failed. {fit.error}")]
    found += [
        f"A batch or a fit failed, and will be tried again. {error}" for error in connection.scalars(failed)
    ]
    return [message for message in found if message]


def progress_of(connection: Connection, study: StoredStudy, track: Record) -> StudyProgress:
    """Gather the progress of one of a study's tracks."""
    own = sessions.c.track_id == track.id
    unfinished = case((sessions.c.seen_at > time.time() - DROPPED_AFTER_S, "active"), else_="dropped")
    standing = (
        select(func.coalesce(sessions.c.outcome, unfinished).label("standing"), sessions)
        .where(own)
        .subquery()
    )
    totals = func.count(), func.sum(standing.c.answered), func.sum(standing.c.load_failures)
    rows = connection.execute(select(standing.c.standing, *totals).group_by(standing.c.standing)).all()
    clipped = select(func.count(func.distinct(visits.c.session_id))).join_from(sessions, visits)
    fit = newest_fit(connection, track.id, with_scores=True)
    return StudyProgress(
        state=study.state,
        track=track.kind,
        sessions={row[0]: row[1] for row in rows},
        answers=sum(row[2] for row in rows),
        load_failures=sum(row[3] for row in rows),
        hdr_on_sdr=connection.execute(
            clipped.where(own, visits.c.hdr_on_sdr, sessions.c.answered > 0)
        ).scalar_one(),
        batches=track.batches,
        stopped=track.stopped,
        trouble=_trouble(connection, track),
        fit=FitInfo.model_validate(fit) if fit else None,
        fit_is_current=is_current(connection, track),
        judgments_needed=_needed(connection, study, fit),
    )


def in_words(progress: StudyProgress) -> Iterator[tuple[str, str]]:
    """Yield a study's progress as (label, line) pairs, for a terminal or a notebook."""
    yield "State", " ".join(filter(None, [f"{progress.state}.", progress.stopped])).rstrip(".")
    standings = [f"{count:,} {name.replace('_', ' ')}" for name, count in progress.sessions.items()]
    yield "Sessions", ", ".join(standings) or "none"
    answers = plural(progress.answers, "answer" if progress.track == "real" else "simulated answer")
    yield "Answers", f"{answers}, {plural(progress.load_failures, 'failure')} to load an image"
    if progress.judgments_needed is not None:
        yield "To go", f"about {plural(progress.judgments_needed, 'judgment')}"
    if (fit := progress.fit) and (summary := fit.summary):
        age = "" if progress.fit_is_current else "; the data has changed since"
        people = f"{plural(summary.observers, 'observer')}, {summary.excluded:,} excluded"
        people += f", {summary.weightless:,} given no weight" if summary.weightless else ""
        yield "Fit", f"{summary.model} model, {plural(fit.judgments, 'judgment')} by {people}{age}"
        failed_traps, left = share(summary.checks.failed_traps), share(summary.checks.left)
        yield "Checks", f"traps failed: {failed_traps}; left side chosen: {left}"
        for row in summary.datasets:
            width = f", median 95% interval {row.width:.2f} JOD" if row.width else ""
            yield "Dataset", f"{row.dataset}: {row.scaled:,} of {row.conditions:,} scaled{width}"
        yield from (("Note", diagnostic.message) for diagnostic in summary.diagnostics)
    yield from (("Trouble", message) for message in progress.trouble)
