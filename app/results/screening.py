"""Work out how each participant did, and apply the study's rules of exclusion."""

import time
from collections.abc import Iterator

import pandas as pd
from sqlalchemy import bindparam, select, update

from app.base.database.schema import fits, participants, sessions, tracks
from app.base.running_job import PAUSE_FACTOR, Job
from app.results.data import TrackData, json_rows, load_data, observer_name
from app.results.fits import newest_fit
from app.results.fitting import scale_data
from app.results.participant_statistics import ParticipantStatistics
from app.studies.records import study_by_id, track_by_id
from app.studies.spec import Analysis, Exclusion
from scaling.screening.comparisons import flag_choosers
from scaling.screening.ratings import flag_raters


def _flags(data: TrackData, analysis: Analysis) -> dict[str, str]:
    """Screen the observers, the excluded too, by the study's own model. Return the reason for each flag."""
    attention = scale_data(data, analysis, with_excluded=True).attention
    screened = flag_raters(attention) if data.answers.choice.isna().all() else flag_choosers(attention)
    return dict(screened.loc[screened.flagged, ["observer", "reason"]].to_numpy())


def _agreement(answers: pd.DataFrame) -> pd.Series:
    """Mark each repeated trial 1 or 0 for whether it was answered as the first time; other trials are NaN.

    Ratings agree within a quarter of the highest rating given, or within one point if that is more.
    """
    chosen = answers.left.where(answers.choice == "a", answers.right.where(answers.choice == "b", -1))
    given = answers.rating.astype(float).fillna(chosen.astype(float))
    first = (
        given.where(answers.kind == "test").groupby([answers.session_id, answers.identity]).transform("first")
    )
    tolerance = answers.rating.notna() * max(1, answers.rating.astype(float).max() / 4)
    return (
        ((given - first).abs() <= tolerance).where((answers.kind == "repeat") & first.notna()).astype(float)
    )


def statistics_of(data: TrackData, analysis: Analysis) -> dict[int, ParticipantStatistics]:
    """Work out the statistics of each participant who has answered beyond training, by their id."""
    answers = data.answers[data.answers.kind != "training"]
    if answers.empty:
        return {}
    table = pd.DataFrame(
        {
            "median_ms": answers.response_ms.astype(float),
            "left_share": (answers.choice == "a").where(answers.choice.isin(["a", "b"])).astype(float),
            "repeat_agreement": _agreement(answers),
        }
    ).groupby(answers.participant_id)
    table = table.agg(dict(zip(table.obj, ("median", "mean", "mean"), strict=True))).round(3)
    table = table.assign(traps=data.people.observer_traps, failed_traps=data.people.observer_failed_traps)
    flags = _flags(data, analysis)
    return {
        int(who): ParticipantStatistics(**row, flag=flags.get(observer_name(who)))
        for who, row in zip(table.index, json_rows(table), strict=True)
    }


def broken_rules(rules: Exclusion, statistics: ParticipantStatistics, has_completed: bool) -> Iterator[str]:
    """Yield a phrase for each rule of exclusion that a participant breaks."""
    if rules.max_failed_traps is not None and statistics.failed_traps > rules.max_failed_traps:
        yield f"failed {statistics.failed_traps} of {statistics.traps} traps"
    if rules.least_median_ms is not None and statistics.median_ms < rules.least_median_ms:
        yield f"median answer took {statistics.median_ms:.0f} ms"
    if rules.flagged and statistics.flag:
        yield statistics.flag
    if rules.unfinished and not has_completed:
        yield "has not completed a session"


def screen_job(job: Job, track_id: int) -> None:
    """Store each participant's statistics and broken rules. If that changes exclusions, outdate the fit.

    Statistics and flags are worked out afresh only when there are new answers; the rules are always applied.
    """
    started, site = time.monotonic(), job.site
    with site.database.read() as connection:
        track, fit = track_by_id(connection, track_id), newest_fit(connection, track_id)
        if track is None or fit is None:
            return
        settings = study_by_id(connection, job.study_id).settings
        data = load_data(site, connection, track)
        people = connection.execute(select(participants).where(participants.c.track_id == track_id)).all()
        finishers = select(sessions.c.participant_id).where(
            sessions.c.track_id == track_id, sessions.c.outcome == "complete"
        )
        completed = set(connection.scalars(finishers))
        last_screened = connection.scalar(select(fits.c.last_judgment).where(fits.c.id == track.screened_fit))

    if last_screened == data.answers.id.max():
        statistics = {one.id: ParticipantStatistics(**one.statistics) for one in people if one.statistics}
    else:
        statistics = statistics_of(data, settings.analysis)
    changed, outdates_fit = [], False
    for person in people:
        own = statistics.get(person.id)
        reason = (
            "; ".join(broken_rules(settings.exclusion, own, person.id in completed) if own else ()) or None
        )
        as_stored = own.model_dump() if own else None
        if (as_stored, reason) != (person.statistics, person.rule_reason):
            changed.append({"person": person.id, "statistics": as_stored, "rule_reason": reason})
        outdates_fit |= (reason is None) != (person.rule_reason is None)

    pause_s = PAUSE_FACTOR * (time.monotonic() - started)
    done = {
        "screened_fit": fit.id,
        "screen_after": time.time() + pause_s,
        "revision": tracks.c.revision + int(outdates_fit),
    }
    with site.database.write() as connection:
        if changed:
            connection.execute(update(participants).where(participants.c.id == bindparam("person")), changed)
        connection.execute(update(tracks).where(tracks.c.id == track_id).values(done))
