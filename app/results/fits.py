"""Stored fits: finding them and their tables, and the track whose fits are shown."""

import io
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Select, select

from app.base.database.engine import Record
from app.base.database.schema import fits, judgments, measurements, tracks
from app.base.errors import NotFound
from app.results.summary import FitSummary
from app.studies.records import find_track
from scaling.keys import KEY

if TYPE_CHECKING:  # A command that only asks for a study's state starts in half the time without it.
    import pandas as pd


@dataclass(frozen=True)
class StoredFit:
    """A row of the fits table, without its large tables, which `stored_table` reads."""

    id: int
    track_id: int
    created_at: float
    seconds: float
    revision: int  # the track's, when the data was read
    last_judgment: int  # the id of the newest judgment that it saw, or 0
    judgments: int  # how many of the study's own carry weight in it
    width_jod: float | None
    error: str | None
    summary: FitSummary | None  # None if the fit failed


_FITS = select(*(fits.c[field.name] for field in fields(StoredFit))).order_by(fits.c.id.desc())


def _load(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[StoredFit]:
    return [
        replace(StoredFit(*row), summary=FitSummary(**row.summary) if row.summary else None)
        for row in connection.execute(query).all()
    ]


def fits_of(connection: Connection, track_id: int, offset: int, limit: int) -> list[StoredFit]:
    """List one page of a track's fits, newest first, with those that failed."""
    return _load(connection, _FITS.where(fits.c.track_id == track_id).offset(offset).limit(limit))


def newest_fit(connection: Connection, track_id: int, with_scores: bool = False) -> StoredFit | None:
    """Return a track's newest fit, if it has one. `with_scores` passes over fits that failed."""
    query = _FITS.where(fits.c.track_id == track_id).limit(1)
    return next(iter(_load(connection, query.where(fits.c.error.is_(None)) if with_scores else query)), None)


def has_answers(connection: Connection, track_id: int) -> bool:
    """Say whether anyone has answered a trial in this track."""
    return (
        connection.scalar(select(judgments.c.id).where(judgments.c.track_id == track_id).limit(1)) is not None
    )


def shown_track(connection: Connection, study_id: int, kind: str | None = None) -> Record:
    """Return the track whose results to show: the `real` or `simulated` one, as `kind` says.

    By default that is the real one, unless there is a rehearsal and no data from people.
    """
    real, simulated = (find_track(connection, study_id, name) for name in ("real", "simulated"))
    assert real is not None
    if kind is None and simulated and has_answers(connection, simulated.id):
        from_people = ~measurements.c.simulated, measurements.c.kind != "metrics"
        real_imports = select(measurements.c.id).where(measurements.c.study_id == study_id, *from_people)
        return real if connection.scalar(real_imports) or has_answers(connection, real.id) else simulated
    if kind != "simulated":
        return real
    if simulated is None:
        raise NotFound("This study has not been rehearsed.")
    return simulated


def find_fit(connection: Connection, study_id: int, number: int) -> StoredFit:
    """Return the fit of this id, from any of a study's tracks, or refuse."""
    found = _load(connection, _FITS.join(tracks).where(fits.c.id == number, tracks.c.study_id == study_id))
    if not found:
        raise NotFound(f"This study has no fit {number}.")
    return found[0]


def stored_table(connection: Connection, fit: StoredFit | None, name: str) -> "pd.DataFrame | None":
    """Read a fit's `scores`, `opinions` or `judgment_ids`. Returns None if it has no such table."""
    import pandas as pd

    blob = connection.scalar(select(fits.c[name]).where(fits.c.id == fit.id)) if fit else None
    return pd.read_parquet(io.BytesIO(blob)) if blob else None


def scores_table(connection: Connection, fit: StoredFit | None, name: str = "scores") -> "pd.DataFrame":
    """Return a fit's `scores` or `opinions` for export, or an empty table if it has none.

    Each row says which fit it is from, how it was made, and whether any input was simulated. A fit that
    failed has none.
    """
    import pandas as pd

    table = stored_table(connection, fit, name)
    if fit is None or fit.error or fit.summary is None or table is None:
        value = "jod" if name == "scores" else "mos"
        return pd.DataFrame(columns=[*KEY, value, "se", f"{value}_low", f"{value}_high", "component"])
    return table.assign(
        prior=fit.summary.prior,
        simulated=fit.summary.simulated,
        fit=fit.id,
        observer_model=fit.summary.observer_model,
    )
