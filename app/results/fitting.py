"""Fit a track's data, and keep each fit with its settings and the judgments that it used."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sqlalchemy import insert, select, update

import scaling
from app.base.database.schema import fits, tracks
from app.base.errors import Conflict, Unavailable
from app.base.running_job import Job, failure_message
from app.results.data import TrackData, load_data
from app.results.fits import newest_fit, stored_table
from app.results.summarising import summarise, with_guessing
from app.results.weights import answers_with_weight, own_weights, store_weights
from app.studies.records import study_by_id, track_by_id
from app.studies.spec import Analysis
from scaling.inference.diagnostics import NOT_CONVERGED

# A fit that has killed its worker this often is skipped, so that participants still get pairs.
MOST_FATAL_TRIES = 2


@dataclass(frozen=True)
class FitAttempt:
    """The data that was to be fitted, with the scale or the error that came of it.

    A fit that did not converge has both: its scores are not to be reported, but will do for choosing pairs.
    """

    data: TrackData
    scale: scaling.Scale | None
    width_jod: float | None
    error: str | None


def scale_data(
    data: TrackData, analysis: Analysis, with_excluded: bool = False, **options: Any
) -> scaling.Scale:
    """Scale a track's data under a study's settings of analysis. `options` go to `scaling.scale`."""
    return scaling.scale(**data.tables(with_excluded), **analysis.model_dump(), **options)


def converged(scale: scaling.Scale) -> scaling.Scale:
    """Return a scale whose scores may be reported, or refuse one whose fit did not converge."""
    if not scale.converged:
        raise Conflict(NOT_CONVERGED)
    return scale


def opinions_of(
    data: TrackData, analysis: Analysis, without: Collection[int] | None = None
) -> pd.DataFrame | None:
    """Return the mean opinion scores of the ratings in `TrackData.own_table`, or None if it has none."""
    ratings = data.own_table("ratings", without)
    if ratings.empty:
        return None
    return scaling.mean_opinion_scores(ratings, observer_model=analysis.observer_model).scores


def refit(job: Job, track_id: int, for_sampler: bool = True) -> FitAttempt | None:
    """Fit what the track holds now, and store the fit or its failure unless that data has one already.

    A sampler needs the scale itself, which is not stored, so `for_sampler` fits unchanged data too. Returns
    None if the track is gone, or if there was nothing to do.
    """
    started, site = time.monotonic(), job.site
    with site.database.read() as connection:
        if (track := track_by_id(connection, track_id)) is None:
            return None
        settings = study_by_id(connection, track.study_id).settings
        data = load_data(site, connection, track)
        previous = newest_fit(connection, track_id)
        start = stored_table(connection, previous, "scores")
    last_judgment = int(data.answers.id.max()) if len(data.answers) else 0
    is_new = previous is None or (previous.revision, previous.last_judgment) != (
        track.revision,
        last_judgment,
    )
    # After a failure, an explicit request tries again. The sweep does not, so a fault cannot loop.
    is_new |= previous is not None and previous.error is not None and not for_sampler
    if not (is_new or for_sampler):
        return None

    row: dict[str, Any] = {"summary": {}, "judgments": 0, "width_jod": None, "error": None}
    scale = weights = None
    try:
        if job.tries > MOST_FATAL_TRIES:
            raise Unavailable("The worker died while fitting. It may need more memory.")
        scale = scale_data(data, settings.analysis, start=start)
        if is_new or previous is None:
            row |= _results(data, converged(scale), settings.analysis)
            weights = own_weights(data, scale)
        else:
            row["width_jod"] = previous.width_jod
    except Exception as error:
        row["error"] = failure_message(error)
    if is_new:
        row |= {"track_id": track_id, "revision": track.revision, "last_judgment": last_judgment}
        with site.database.write() as connection:
            if connection.scalar(select(tracks.c.id).where(tracks.c.id == track_id)):
                connection.execute(
                    insert(fits).values(**row, created_at=time.time(), seconds=time.monotonic() - started)
                )
                if weights is not None:
                    store_weights(connection, track_id, weights)
    return FitAttempt(data, scale, row["width_jod"], row["error"])


def _results(data: TrackData, scale: scaling.Scale, analysis: Analysis) -> dict[str, Any]:
    used, summary = answers_with_weight(data, scale), summarise(data, scale)
    opinions = opinions_of(data, analysis)
    packed = {"use_dictionary": False, "column_encoding": "DELTA_BINARY_PACKED"}
    return {
        "summary": summary.model_dump(mode="json"),
        "judgments": len(used),
        "width_jod": summary.width_jod,
        "scores": scale.scores.to_parquet(index=False),
        "opinions": None if opinions is None else opinions.to_parquet(index=False),
        "judgment_ids": used[["id"]].astype(int).to_parquet(index=False, **packed),
    }


def fit_job(job: Job, track_id: int) -> None:
    """Fit a track if its data has changed since its last fit, or if that fit failed."""
    if refit(job, track_id, for_sampler=False) is None:
        _look_for_guessers(job, track_id)


def _look_for_guessers(job: Job, track_id: int) -> None:
    """Add what the attention model finds to a current fit that was stored without it. The scores stay."""
    with job.site.database.read() as connection:
        track, fit = track_by_id(connection, track_id), newest_fit(connection, track_id)
        if track is None or fit is None or fit.summary is None or fit.summary.guessing:
            return
        analysis = study_by_id(connection, track.study_id).settings.analysis
        data = load_data(job.site, connection, track)
    scale = scale_data(data, analysis)
    summary = with_guessing(fit.summary, scale).model_dump(mode="json")
    with job.site.database.write() as connection:
        connection.execute(update(fits).where(fits.c.id == fit.id).values(summary=summary))
        store_weights(connection, track_id, own_weights(data, scale))
