"""A study's participants: whose data is used, who is paid, and erasing someone."""

from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Select, case, delete, func, select, update

from app.base.database.migrate import discard_upgrade_copies
from app.base.database.schema import events, participants, sessions, tracks, trials
from app.base.errors import NotFound, field_refusal
from app.base.fields import Line, StrictModel
from app.base.site import Site
from app.collection.leases import expire_leases
from app.management.lifecycle import discard_outputs, forget_analyses
from app.results.data import IS_EXCLUDED, IS_KEPT, observer_name
from app.results.participant_statistics import ParticipantStatistics
from app.studies.measurements import forget_observer
from app.studies.records import StoredStudy, outdate_fits, record_event
from app.studies.spec import Outcome

Verdict = Literal["exclude", "keep"]
# A decision or an exclusion holds at once, though the stored weight is that of the last fit.
WEIGHT_AND_REASON = (
    case((IS_EXCLUDED, 0.0), (IS_KEPT, 1.0), else_=participants.c.weight).label("weight"),
    case(
        (IS_EXCLUDED, "excluded"),
        (IS_KEPT, "kept by hand"),
        else_=func.coalesce(participants.c.weight_reason, ""),
    ).label("weight_reason"),
)


class Decision(StrictModel):
    """An experimenter's decision on one participant's data or pay. Only the fields that are sent change."""

    verdict: Verdict | None = Field(
        None, description="`keep` gives full weight. Null leaves it to the study's rules and its fit."
    )
    reason: Line = Field("", description="Needed with a verdict.")
    pay: bool | None = Field(None, description="Null pays those who completed a session.")


class Person(BaseModel):
    """A participant, with the totals of their sessions, whether their data is used, and their pay."""

    id: int
    observer: str = Field(description="What exports call this person.")
    sessions: int
    completed: int
    outcome: Outcome | None = Field(description="Of their newest session; null while it is unfinished.")
    answers: int
    load_failures: int
    reloads: int
    seen_at: float
    excluded: bool
    reason: str
    verdict: Verdict | None
    weight: float | None = Field(description="Of their answers: 0 or 1. Null until a fit has seen them.")
    weight_reason: str
    paid: bool
    statistics: ParticipantStatistics | None = Field(
        description="Null until their answers have been screened."
    )


def people_query(track_id: int) -> Select[*tuple[Any, ...]]:
    """Select the fields of `Person` for each participant of a track who has begun a session."""
    completed = func.sum(case((sessions.c.outcome == "complete", 1), else_=0))
    own = sessions.alias("own")
    newest = (
        select(own.c.outcome)
        .where(own.c.participant_id == participants.c.id)
        .order_by(own.c.id.desc())
        .limit(1)
    )
    return (
        select(
            *participants.c["id", "verdict", "statistics"],
            func.count(sessions.c.id).label("sessions"),
            completed.label("completed"),
            newest.scalar_subquery().label("outcome"),
            func.sum(sessions.c.answered).label("answers"),
            func.sum(sessions.c.load_failures).label("load_failures"),
            func.sum(case((sessions.c.visit > 1, sessions.c.visit - 1), else_=0)).label("reloads"),
            func.max(sessions.c.seen_at).label("seen_at"),
            IS_EXCLUDED.label("excluded"),
            func.coalesce(participants.c.verdict_reason, participants.c.rule_reason, "").label("reason"),
            *WEIGHT_AND_REASON,
            func.coalesce(participants.c.pay, completed > 0).label("paid"),
        )
        .join_from(participants, sessions)
        .where(participants.c.track_id == track_id)
        .group_by(participants.c.id)
        .order_by(participants.c.id)
    )


def list_people(connection: Connection, track_id: int, offset: int, limit: int) -> list[Person]:
    """List one page of a track's participants, in the order of their ids."""
    rows = connection.execute(people_query(track_id).offset(offset).limit(limit))
    return [Person(**row._asdict(), observer=observer_name(row.id)) for row in rows]


def _require_member(connection: Connection, study: StoredStudy, number: int) -> None:
    query = (
        select(participants.c.id)
        .join(tracks)
        .where(participants.c.id == number, tracks.c.study_id == study.id)
    )
    if connection.scalar(query) is None:
        raise NotFound(f"This study has no participant {observer_name(number)}.")


def decide(connection: Connection, study: StoredStudy, number: int, decision: Decision, author: str) -> None:
    """Apply a decision to the participant whose id is `number`, and write it into the history."""
    _require_member(connection, study, number)
    this, name = update(participants).where(participants.c.id == number), observer_name(number)
    if "verdict" in decision.model_fields_set:
        if decision.verdict and not decision.reason:
            raise field_refusal({"reason": "Give a reason. It goes into the study's history."})
        connection.execute(
            this.values(verdict=decision.verdict, verdict_reason=decision.verdict and decision.reason)
        )
        outdate_fits(connection, study.id)
        words = {
            "exclude": f"Excluded {name}: ",
            "keep": f"Kept {name}: ",
            None: f"Left {name} to the rules. ",
        }
        record_event(
            connection, study.id, author, (words[decision.verdict] + decision.reason).strip(), number
        )
    if "pay" in decision.model_fields_set:
        connection.execute(this.values(pay=decision.pay))
        words_of_pay = {True: "to be paid", False: "not to be paid", None: "to be paid on completing"}
        record_event(connection, study.id, author, f"Marked {name} {words_of_pay[decision.pay]}.", number)


def erase(site: Site, study: StoredStudy, number: int, author: str) -> None:
    """Remove a person's id, sessions and answers for good, in clones too, and the decisions on them.

    The study's reports and archives go as well, and any copy of the database that an upgrade left.
    """
    with site.database.read() as connection:
        _require_member(connection, study, number)
    forget_observer(site, observer_name(number))
    with site.database.write() as connection:
        connection.execute(delete(events).where(events.c.participant_id == number))
        own = select(sessions.c.id).where(sessions.c.participant_id == number)
        leased = trials.c.session_id.in_(own), trials.c.expires_at.is_not(None)
        connection.execute(update(trials).where(*leased).values(expires_at=0))
        expire_leases(connection)
        connection.execute(delete(participants).where(participants.c.id == number))
        analyses = forget_analyses(connection, study.id)
        outdate_fits(connection, study.id)
        record_event(connection, study.id, author, f"Erased {observer_name(number)}, who withdrew.")
    discard_outputs(site, analyses)
    discard_upgrade_copies(site.database)
    site.database.forget_deleted()
