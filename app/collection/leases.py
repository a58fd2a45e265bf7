"""Hand out the judgments that batches want, each to one person at a time."""

import random
import time
from dataclasses import dataclass

from sqlalchemy import Connection, Integer, Select, bindparam, func, literal_column, select, update

from app.base.database.engine import Record
from app.base.database.schema import pairs, sessions, trials
from app.collection.pending_writes import PendingWrites
from app.collection.rows import StoredSession

CANDIDATES = 8
# With so few pairs left that are new to a person, the next batch is asked for.
FEW_LEFT = 5

# Written as a literal, so that the planners see that the partial index applies.
IS_OPEN = pairs.c.remaining > literal_column("0")
_OWN_TRIALS = (
    trials.c.session_id.in_(
        select(sessions.c.id).where(sessions.c.participant_id == bindparam("participant"))
    ),
    trials.c.pair_id.is_not(None),
)
_ANY = (
    select(*pairs.c["id", "a", "b", "batch", "remaining", "easy"])
    .where(pairs.c.track_id == bindparam("track"), IS_OPEN)
    .order_by(pairs.c.id)
    .limit(bindparam("most", type_=Integer))
)
_UNSEEN = _ANY.where(pairs.c.identity.not_in(select(trials.c.identity).where(*_OWN_TRIALS)))
_SEEN_IN_OTHER_BATCH = _ANY.where(pairs.c.id.not_in(select(trials.c.pair_id).where(*_OWN_TRIALS)))


def identity_of(a: int, b: int | None) -> int:
    """Return one number for two conditions in either order, or for one condition that is rated."""
    return a if b is None else (min(a, b) << 31) + max(a, b)


@dataclass(frozen=True, slots=True)
class Lease:
    """One wanted judgment of a pair, held for a session, with the ids of the conditions on each side."""

    pair_id: int
    batch: int
    is_easy: bool
    left: int
    right: int | None


@dataclass(frozen=True, slots=True)
class Offer:
    """The result of asking for a pair: a lease if one was open, and whether the next batch is due."""

    lease: Lease | None
    wants_batch: bool
    is_exhausted: bool = False  # nothing is left for this session, and nothing more will come


def lease_pair(
    writes: PendingWrites, session: StoredSession, reference_of: dict[int, int], recent: set[int], easy: bool
) -> Offer:
    """Lease an open pair to a session, from the oldest batch first.

    `reference_of` maps each condition's id to its reference's. A pair is preferred if it is `easy` or not, as
    asked; and then if neither reference is among `recent`, those of the trial before. Nobody gets a pair
    twice while others remain; a person alone moves on to the next batch instead.
    """
    used_up = {pair for pair, remaining in writes.remaining.items() if not remaining}
    values = {"track": session.track_id, "participant": session.participant_id}

    def candidates(query: Select[*tuple[int, ...]]) -> list[Record]:
        rows = writes.connection.execute(query, values | {"most": CANDIDATES + len(used_up)}).all()
        return [pair for pair in rows if pair.id not in used_up][:CANDIDATES]

    def repeats_content(pair: Record) -> bool:
        return reference_of[pair.a] in recent or reference_of.get(pair.b) in recent

    unseen = candidates(_UNSEEN)
    found = unseen or candidates(_SEEN_IN_OTHER_BATCH) or (candidates(_ANY) if session.stopped else [])
    if not found:
        return Offer(None, not session.stopped, is_exhausted=bool(session.stopped))
    pair = min(
        found, key=lambda pair: (pair.easy != easy, repeats_content(pair), pair.batch, random.random())
    )
    # Successive judgments of a pair change sides.
    swap = (writes.take(pair.id, pair.remaining) or 0) % 2 and pair.b is not None
    lease = Lease(pair.id, pair.batch, pair.easy, *((pair.b, pair.a) if swap else (pair.a, pair.b)))
    reached_newest = any(other.batch == session.batches for other in unseen or [pair])
    return Offer(lease, len(unseen) <= FEW_LEFT and reached_newest and not session.stopped)


def expire_leases(connection: Connection) -> None:
    """Give the pairs of unanswered trials back, for someone else."""
    overdue = trials.c.expires_at < time.time()
    counts = select(trials.c.pair_id.label("pair"), func.count().label("count")).where(overdue)
    if rows := connection.execute(counts.group_by(trials.c.pair_id)).all():
        given_back = update(pairs).values(remaining=pairs.c.remaining + bindparam("count"))
        connection.execute(given_back.where(pairs.c.id == bindparam("pair")), [row._asdict() for row in rows])
        connection.execute(update(trials).where(overdue).values(state="expired", expires_at=None))
