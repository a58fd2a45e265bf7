"""One session, for the length of a transaction: what it is due next, and how it ends."""

import time
from urllib.parse import quote

from sqlalchemy import select, update

from app.base.database.schema import participants, tracks
from app.base.errors import Conflict
from app.base.jobs import ask_for_batch
from app.collection.leases import Lease, identity_of, lease_pair
from app.collection.messages import Ending, Phase, Step, Trial
from app.collection.pending_writes import PendingWrites
from app.collection.plans import EASY, KINDS, TEST, as_served, check_trial, right_answer
from app.collection.rows import SessionChanges, StoredSession, UnansweredTrial
from app.studies.snapshot import StudySnapshot
from app.studies.spec import Outcome

# A browser holds the trial on the screen, and the one whose images it fetches meanwhile.
IN_HAND = 2
# Someone who has been silent for this long no longer holds a place, and counts as dropped out.
DROPPED_AFTER_S = 30 * 60
ENDED = "This study has ended. Thank you for your interest."


class SessionState:
    """A participant's session while a group of requests is served.

    Requests alter `changes`, and `save` hands those on to be stored. `unanswered` holds the session's
    trials by position. `batch_job` is the id of a job that serving this session asked for, which the caller
    announces to a worker after the commit.
    """

    def __init__(
        self,
        writes: PendingWrites,
        snapshot: StudySnapshot,
        stored: StoredSession,
        changes: SessionChanges,
        unanswered: dict[int, UnansweredTrial],
        lease_s: float,
    ) -> None:
        self.writes, self.connection, self.snapshot = writes, writes.connection, snapshot
        self.stored, self.changes, self.unanswered, self.lease_s = stored, changes, unanswered, lease_s
        self.batch_job: int | None = None

    def end(self, outcome: Outcome, reason: str = "") -> None:
        """End the session, let its leases run out, and outdate the fit. The first outcome stands."""
        if self.changes.outcome is None:
            self.changes.outcome, self.changes.outcome_reason = outcome, reason
            for position, trial in self.unanswered.items():
                if trial.state == "issued" and trial.pair_id is not None:
                    self.writes.set_trial(self.stored.id, position, "issued", expires_at=0)
            outdate = update(tracks).where(tracks.c.id == self.stored.track_id)
            self.connection.execute(outdate.values(revision=tracks.c.revision + 1))

    def step(self, visit: int | None, acknowledged: list[str] | None = None) -> Step:
        """Move the session on as far as it can go, save it, and return the reply for the tab of `visit`.

        `acknowledged` holds the ids of the trials whose answers this request has stored.
        """
        phase, changes = self.phase(visit), self.changes
        in_hand = self._fill_hand() if phase == "trials" else []
        if phase == "trials" and not in_hand and changes.issued >= len(changes.plan):
            if self.snapshot.settings.questions and changes.replies is None:
                phase = "questions"
            else:
                self.end("complete")
                phase = "ended"
        self.save()
        return Step(
            state=phase,
            visit=changes.visit,
            answered=min(changes.answered, changes.total),
            total=changes.total,
            stored=acknowledged or [],
            trials=[self._message(trial) for trial in in_hand],
            ending=self._ending(changes.outcome) if changes.outcome else None,
        )

    def save(self) -> None:
        """Have `changes` stored as they are now, when the group's writes are flushed."""
        self.writes.set_session(self.stored.id, self.changes)

    def phase(self, visit: int | None) -> Phase:
        """Say what the tab of `visit` is due, without moving on. A tab with no visit yet passes None or 0."""
        if self.changes.outcome:
            return "ended"
        if self.snapshot.settings.texts.consent and self.changes.consented_at is None:
            return "consent"
        if not visit:
            return "display"
        return "trials" if visit == self.changes.visit else "superseded"

    def _fill_hand(self) -> list[UnansweredTrial]:
        """Return the trials that the browser should hold, issuing new ones until it has `IN_HAND`."""
        for trial in self.unanswered.values():
            if trial.state == "expired":
                self._renew(trial)
        in_hand = [trial for trial in self.unanswered.values() if trial.state == "issued"]
        if self.stored.study_state == "closed" and self.stored.track_kind == "real":
            self._cut_short()
        while len(in_hand) < IN_HAND and self.changes.issued < len(self.changes.plan):
            if (issued := self._issue(in_hand[-1] if in_hand else None)) is None:
                break
            in_hand.append(issued)
        return in_hand

    def _renew(self, trial: UnansweredTrial) -> None:
        """Lease the pair again or, if it went to someone else, put another trial in its place."""
        if trial.pair_id is not None and self.writes.take(trial.pair_id) is not None:
            trial.state, expires_at = "issued", time.time() + self.lease_s
        else:
            trial.state, expires_at = "void", None
            self.changes.plan += TEST
        self.writes.set_trial(self.stored.id, trial.position, trial.state, expires_at)

    def _cut_short(self) -> None:
        """Drop the trials that are not yet issued, since the study needs no more.

        The session can then still complete, unless it began long ago and has never given an answer.
        """
        changes = self.changes
        if not changes.answered and self.stored.started_at < time.time() - DROPPED_AFTER_S:
            raise Conflict(ENDED)
        changes.total -= len(changes.plan) - changes.issued
        changes.plan = changes.plan[: changes.issued]

    def _lease(self, previous: UnansweredTrial | None) -> Lease | None:
        """Lease a pair for a test trial, if one is open, and ask for the next batch when few are."""
        stored, reference_of = self.stored, self.snapshot.reference_of
        recent = {reference_of[condition] for condition in previous.shown} if previous else set()
        plan, position = self.changes.plan, self.changes.issued
        offer = lease_pair(self.writes, stored, reference_of, recent, easy=plan[position] == EASY)
        if offer.lease:
            self.changes.plan = as_served(plan, position, offer.lease.is_easy)
        if offer.wants_batch:
            job = ask_for_batch(self.connection, stored.study_id, stored.track_id, stored.batches + 1)
            self.batch_job = self.batch_job or job
        if offer.is_exhausted:
            self._cut_short()
        return offer.lease

    def _issue(self, previous: UnansweredTrial | None) -> UnansweredTrial | None:
        """Issue the plan's next trial. Returns None if it needs a pair and none is open."""
        position, lease = self.changes.issued, None
        kind = KINDS[self.changes.plan[position]]
        if self.stored.participant_id in self.writes.served:  # The choice depends on their earlier trials.
            self.writes.flush()
        if kind == "test":
            if (lease := self._lease(previous)) is None:
                return None
            left, right = lease.left, lease.right
        else:
            left, right = check_trial(self.connection, self.snapshot, self.stored.id, kind)
        trial = UnansweredTrial(position, kind, "issued", left, right, lease.pair_id if lease else None)
        self.writes.trials.append(
            {
                "session_id": self.stored.id,
                "position": position,
                "kind": kind,
                "state": "issued",
                "left": left,
                "right": right,
                "pair_id": trial.pair_id,
                "batch": lease.batch if lease else None,
                "identity": identity_of(left, right),
                "visit": self.changes.visit,
                "issued_at": time.time(),
                "expires_at": time.time() + self.lease_s if lease else None,
            }
        )
        self.writes.served.add(self.stored.participant_id)
        self.unanswered[position] = trial
        self.changes.issued += 1
        return trial

    def _message(self, trial: UnansweredTrial) -> Trial:
        """Describe a trial to the browser.

        An image's address holds only the trial's position, so it gives nothing away. A reference has one
        address for the whole session, so that the browser can cache it.
        """
        images = f"/s/{self.snapshot.settings.name}/images/{self.stored.key}"
        shown, hidden = trial.shown, not self.snapshot.settings.protocol.shows_references
        return Trial(
            id=f"{self.stored.key}-{trial.position}",
            images=[f"{images}/{trial.position}/{side}" for side in "ab"[: len(shown)]],
            references=[
                None if hidden else f"{images}/original/{self.snapshot.reference_of[c]}" for c in shown
            ],
            training=right_answer(self.snapshot, trial.left, trial.right)
            if trial.kind == "training"
            else None,
        )

    def _ending(self, outcome: Outcome) -> Ending:
        settings = self.snapshot.settings
        way_out, is_real = getattr(settings.exits, outcome), self.stored.track_kind == "real"
        external_id = self.connection.scalar(
            select(participants.c.external_id).where(participants.c.id == self.stored.participant_id)
        )
        return Ending(
            outcome=outcome,
            reason=self.changes.outcome_reason or "",
            code=way_out.code if is_real else "",  # Anyone may say that they are simulated.
            url=way_out.url.replace("{id}", quote(external_id or "", safe="")) if is_real else "",
            may_go_on=next_sitting(outcome, self.stored.sitting, settings.entry.sittings) is not None,
        )


def next_sitting(outcome: Outcome | None, sitting: int, most: int) -> int | None:
    """Return the number of the sitting that a person may begin after this one, or None if they may not.

    `most` is how many sittings each person has. Refusing consent, or an unfit screen, uses none up.
    """
    if outcome in ("no_consent", "unfit_display"):
        return sitting
    return sitting + 1 if outcome == "complete" and sitting < most else None
