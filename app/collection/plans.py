"""The order of a session's trials, and the trials that check on a participant."""

import random

from sqlalchemy import Connection, select

from app.base.database.schema import trials
from app.collection.leases import identity_of
from app.collection.messages import RightAnswer
from app.collection.rows import TrialKind
from app.studies.snapshot import StudySnapshot
from app.studies.spec import RATING_RANGES, Study

TEST, EASY = "t", "e"  # An easy pair is a test trial like any other, but for how it is chosen.
KINDS: dict[str, TrialKind] = {
    TEST: "test",
    EASY: "test",
    "T": "training",
    "x": "trap",
    "r": "repeat",
    "i": "identical",
}
SKIPPED = "-"  # a position that has no trial

Shown = tuple[int, int | None]


def make_plan(settings: Study) -> str:
    """Lay out a new session's trials, as one letter of `KINDS` for each.

    Training comes first. Easy pairs, traps and identical pairs are spread evenly over the other test trials,
    and repeats over their second half, at places that cannot be foreseen.
    """
    session, others = settings.session, settings.session.trials - settings.easy_pairs
    places = [(number / others, TEST) for number in range(others)]
    for letter, count, start in (
        (EASY, settings.easy_pairs, 0),
        ("x", session.traps, 0),
        ("i", session.identical, 0),
        ("r", session.repeats, 0.5),
    ):
        places += [
            (start + (1 - start) * (number + random.random()) / count, letter) for number in range(count)
        ]
    return "T" * session.training + "".join(letter for _, letter in sorted(places))


def as_served(plan: str, position: int, is_easy: bool) -> str:
    """Record whether the test trial at `position` got an easy pair.

    If that is not as planned, it changes places with a later trial, so that the session still gets its share.
    """
    served = EASY if is_easy else TEST
    if plan[position] == served:
        return plan
    return plan[:position] + served + plan[position + 1 :].replace(served, plan[position], 1)


def check_trial(connection: Connection, snapshot: StudySnapshot, session_id: int, kind: TrialKind) -> Shown:
    """Choose the conditions of a trial that no batch asked for, and return their ids, left first."""
    is_rating = snapshot.settings.protocol.is_rating
    if kind == "repeat":
        return _repeat(connection, session_id)
    if kind == "identical":
        condition = random.choice(list(snapshot.reference_of))
        return condition, condition
    obvious = random.choice(snapshot.obvious)
    left, right = random.sample([obvious, snapshot.reference_of[obvious]], 2)
    return left, None if is_rating else right


def _repeat(connection: Connection, session_id: int) -> Shown:
    """Choose an earlier trial to show with its sides swapped: if possible, an early one not yet repeated."""
    query = select(*trials.c["kind", "left", "right", "identity"]).where(trials.c.session_id == session_id)
    earlier = connection.execute(query.order_by(trials.c.position)).all()
    repeated = {trial.identity for trial in earlier if trial.kind == "repeat"}
    tests = [trial for trial in earlier if trial.kind == "test"]
    fresh = [trial for trial in tests if identity_of(trial.left, trial.right) not in repeated] or tests
    trial = random.choice(fresh[: (len(fresh) + 1) // 2])
    return (trial.left, None) if trial.right is None else (trial.right, trial.left)


def right_answer(snapshot: StudySnapshot, left: int, right: int | None) -> RightAnswer:
    """Return the right answer to a trap or a training trial: the reference's side, or an end of the scale."""
    left_is_reference = snapshot.reference_of[left] == left
    if right is None:
        return "high" if left_is_reference else "low"
    return "a" if left_is_reference else "b"


def is_correct(snapshot: StudySnapshot, shown: Shown, choice: str | None, rating: float | None) -> bool:
    """Judge the answer to a trap or a training trial.

    The middle of a rating scale is never wrong; "not sure" about an obvious pair is.
    """
    expected = right_answer(snapshot, *shown)
    if rating is None:
        return choice == expected
    middle = sum(RATING_RANGES[snapshot.settings.protocol.task]) / 2
    return rating >= middle if expected == "high" else rating <= middle
