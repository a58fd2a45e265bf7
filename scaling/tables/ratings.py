"""Ratings: one a row, one column for each observer, or a mean with its sd and n."""

from typing import Any

import numpy as np
import pandas as pd

from scaling.arrays import Bools
from scaling.keys import KEY
from scaling.tables.exports import OBSERVER_COLUMNS, leave_out_unused_trials, observer_records
from scaling.tables.layout import Layout
from scaling.tables.near_duplicates import settle_near_duplicates
from scaling.tables.roles import Roles
from scaling.tables.sheet import Sheet, Source
from scaling.tables.text import among, encode, names_of, quoted, spelling
from scaling.tables.vocabulary import FACTORS, SYNONYMS
from scaling.tables.wide import observer_columns

Columns = dict[str, Any]
_STRAY_RANGES = 3
_NUMBERS = ("rating", "mean", "sd", "n")


def read_ratings(source: Source, layout: Layout | None = None) -> pd.DataFrame:
    """Read ratings: one a row, a column for each observer, or each condition's mean, sd and n.

    Values are kept as given, since the fit finds which way a scale runs.

    Parameters
    ----------
    source : path or DataFrame
        A CSV, TSV (either may be gzipped), xlsx or JSON file, or a frame.
    layout : Layout, optional
        What the header does not say, such as a column's role, or the number of ratings behind a mean.

    Returns
    -------
    DataFrame
        `dataset`, `content`, `condition`, `rating_scale`, `observer`, `rating`, `mean`, `sd` and `n`; and, if
        the table has them, `is_reference`, `observer_traps`, `observer_failed_traps` and `observer_kept`. A
        row holds one rating or one summary, with NaN in the other columns. `attrs["notes"]` says how the
        table was understood.

    Raises
    ------
    ScalingError
        If the table cannot be read, or could mean two things. The message says what to state.

    Examples
    --------
    >>> import pandas as pd
    >>> wide = pd.DataFrame({"image": ["q10", "q50"], "user1": [2, 4], "user2": [1, None]})
    >>> read_ratings(wide)[["condition", "observer", "rating"]]
      condition observer  rating
    0       q10    user1     2.0
    1       q10    user2     1.0
    2       q50    user1     4.0
    """
    roles = Roles(source, layout, "ratings")
    leave_out_unused_trials(roles)
    for role in ("dataset", "content", "rating_scale", "observer"):
        roles.take(role)
    name = roles.take_condition()[0]
    columns: Columns = settle_near_duplicates(roles, [roles.key()])[0]
    if "condition" not in roles.layout.columns and spelling(name) != "condition":
        roles.check_named_in_full([column for column, spelt in roles.free().items() if spelt in FACTORS])
    columns["rating_scale"] = _rating_scale(roles, columns["dataset"])
    if flag := roles.take_reference_flag():
        columns["is_reference"] = roles.sheet.flags(flag)
    columns |= observer_records(roles)
    observers = observer_columns(roles)
    columns = _from_wide(roles, columns, observers) if observers else _from_long(roles, columns)
    roles.note_columns()
    given = ~(np.isnan(columns["rating"]) & np.isnan(columns["mean"]))
    order = [*KEY, "rating_scale", "observer", *_NUMBERS, "is_reference", *OBSERVER_COLUMNS]
    frame = pd.DataFrame({name: _rows(columns[name], given) for name in order if name in columns}, copy=False)
    _note_repeats(roles.sheet, frame)
    _note_strays(roles.sheet, frame)
    return roles.sheet.finish(frame)


def _note_repeats(sheet: Sheet, frame: pd.DataFrame) -> None:
    again = frame.duplicated([*KEY, "rating_scale", "observer"]) & (frame["observer"] != "")
    if again.any():
        sheet.notes.append(
            f"{again.sum():,} of {len(frame):,} ratings repeat one by the same observer of the same "
            "condition. If they are of different pictures, name the column that tells them apart: "
            "content=COLUMN."
        )


def _note_strays(sheet: Sheet, frame: pd.DataFrame) -> None:
    """Point out ratings far from the rest: 44 for 4, or 99 for no answer, would move a mean unseen."""
    for _, values in frame["rating"].dropna().groupby(frame["rating_scale"], observed=True):
        low, high = values.quantile(0.1, "higher"), values.quantile(0.9, "lower")
        strays = values[(values - values.clip(low, high)).abs() > _STRAY_RANGES * (high - low)]
        if high > low and len(strays):
            sheet.notes.append(
                f"Most ratings lie from {low:g} to {high:g}, but not "
                f"{quoted(f'{value:g}' for value in strays.unique())}. They were used; blank any that "
                "stand for no answer."
            )


def _rows(cells: Any, kept: Bools) -> Any:
    return encode(cells.codes[kept], names_of(cells)) if isinstance(cells, pd.Categorical) else cells[kept]


def _rating_scale(roles: Roles, dataset: pd.Categorical) -> pd.Categorical:
    """Each row's rating scale, which is its dataset's name where the table gives none."""
    scale = roles.label(roles.taken.get("rating_scale", []))
    codes = np.where(among(scale, [""]), dataset.codes.astype(int) + len(scale.categories), scale.codes)
    return encode(codes, names_of(scale) + names_of(dataset))


def _from_wide(roles: Roles, key: Columns, observers: list[str]) -> Columns:
    sheet = roles.sheet
    values = np.column_stack([sheet.finite(column) for column in observers])
    sheet.notes.append(f"Read {len(observers)} columns as observers: {quoted(observers, 30)}.")
    sheet.note_left_out(np.asarray(np.isnan(values).all(axis=1)), "no rating")
    rows, people = np.nonzero(~np.isnan(values))
    columns = {name: cells.take(rows) for name, cells in key.items()}
    columns |= {name: np.full(len(rows), np.nan) for name in _NUMBERS}
    return columns | {"observer": encode(people, observers), "rating": values[rows, people]}


def _from_long(roles: Roles, key: Columns) -> Columns:
    sheet = roles.sheet
    only_means = "mean" in roles.layout.columns and "rating" not in roles.layout.columns
    rating = None if only_means else roles.one("rating")
    mean = roles.one("mean")
    # Where the map passes over a usual mean, the usual sd and n belong to that one.
    passed_over = only_means and roles.first_free(SYNONYMS["mean"])
    sd, n = (roles.one(role, [] if passed_over else None) for role in ("sd", "n"))
    if not (rating or mean):
        sheet.refuse(
            f"no column holds ratings. The columns are {roles.listing()}. Call one 'rating' or 'mean', or "
            "write rating=COLUMN, mean=COLUMN or observers=FIRST+SECOND in the column map."
        )
    repeated = pd.DataFrame({name: key[name] for name in (*KEY, "rating_scale")}).duplicated().to_numpy()
    if not mean and "observer" not in roles.taken and (sd or n or roles.layout.n or not repeated.any()):
        mean, rating = roles.assign("mean", roles.taken.pop("rating"))[0], None
    observer = roles.label(roles.taken.get("observer", []))
    ratings, means = sheet.finite(rating), sheet.finite(mean)
    if rating:
        means = np.where(np.isnan(ratings) & among(observer, [""]), means, np.nan)
    elif "rating_scale" not in roles.taken:
        advice = (
            "That condition already has a mean. Remove the row, or name the column that tells the two apart "
            "in the column map, as content=COLUMN or rating_scale=COLUMN. "
            f"If these are single ratings, write rating={mean}."
        )
        sheet.refuse_rows(repeated, roles.taken["condition"][0], advice)
    sheet.note_left_out(np.isnan(ratings) & np.isnan(means), "no rating")
    spread = _spread(roles, ~np.isnan(means), sd, n)
    return key | {"observer": observer, "rating": ratings, "mean": means} | spread


def _spread(roles: Roles, summarised: Bools, sd: str | None, n: str | None) -> Columns:
    """The columns `sd` and `n`, for the rows that hold a mean."""
    sheet = roles.sheet
    sds, ns = (np.where(summarised, sheet.finite(column), np.nan) for column in (sd, n))
    if sd:
        sheet.refuse_rows(sds < 0, sd, "A standard deviation cannot be negative.")
    if n:
        sheet.refuse_rows((ns < 1) | (ns % 1 > 0), n, "It must count ratings: a whole number from 1.")
    if roles.layout.n:
        ns = np.where(summarised & np.isnan(ns), roles.layout.n, ns)
    if (summarised & np.isnan(ns)).any():
        sheet.notes.append(
            "Some means come without their number of ratings; n=NUMBER in the column map gives it."
        )
    return {"sd": sds, "n": ns}
