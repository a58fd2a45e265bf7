"""Pairwise comparisons: a choice a row, winner and loser, wins for each side, or a matrix of counts."""

from typing import Any, NoReturn

import numpy as np
import pandas as pd

from scaling.arrays import Floats
from scaling.keys import KEY
from scaling.tables.choices import SKIP, TIE, A, B, Outcomes, as_labels, read_choices, swap_sides
from scaling.tables.exports import OBSERVER_COLUMNS, leave_out_unused_trials, observer_records
from scaling.tables.layout import Layout
from scaling.tables.near_duplicates import settle_near_duplicates
from scaling.tables.roles import Roles
from scaling.tables.sheet import Sheet, Source
from scaling.tables.text import encode, names_of, quoted, share_categories, spelling
from scaling.tables.vocabulary import FACTORS, SIDE_CHOSEN, SIDES, SYNONYMS, TIE_FLAGS

MAX_COUNT = 1e9
Columns = dict[str, Any]


def read_comparisons(source: Source, layout: Layout | None = None) -> pd.DataFrame:
    """Read pairwise comparisons: a choice a row, winner and loser, wins for each side, or a matrix.

    Parameters
    ----------
    source : path or DataFrame
        A CSV, TSV (either may be gzipped), xlsx or JSON file, or a frame.
    layout : Layout, optional
        What the header does not say, such as a column's role, the meaning of a code, or the polarity.

    Returns
    -------
    DataFrame
        `dataset_a`, `content_a`, `condition_a`, the same for side b, `choice` (the better side, `a` or `b`,
        or `tie`), `observer` and `count`; and, if the table has them, `reference_a`, `reference_b`,
        `observer_traps`, `observer_failed_traps` and `observer_kept`. Rows with no answer, or with one
        condition on both sides, are left out. `attrs["notes"]` says how the table was understood.

    Raises
    ------
    ScalingError
        If the table cannot be read, or could mean two things. The message says what to state.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"left": ["ref", "q50"], "right": ["q10", "ref"], "answer": ["right", "left"]})
    >>> pairs = read_comparisons(table, Layout(polarity="worse"))
    >>> pairs[["condition_a", "condition_b", "choice", "count"]]
      condition_a condition_b choice  count
    0         ref         q10      a      1
    1         q50         ref      b      1
    """
    roles = Roles(source, layout, "comparisons")
    leave_out_unused_trials(roles)
    for part in ("dataset", "content"):
        _take_pair(roles, part, SYNONYMS[part]) or roles.take(part)
    roles.take("observer")
    # A matrix of conditions called A and B, or img1 and img2, has a header like that of two sides.
    if _is_matrix(roles):
        columns = _from_matrix(roles)
    elif _take_conditions(roles):
        columns = _from_wins(roles) if _take_wins(roles) else _from_choices(roles)
    elif _take_winner_and_loser(roles):
        columns = _from_winners(roles)
    else:
        _refuse_shapeless(roles)
    for part in KEY:
        columns[f"{part}_a"], columns[f"{part}_b"] = share_categories(
            columns[f"{part}_a"], columns[f"{part}_b"]
        )
    roles.note_columns()
    return roles.sheet.finish(_informative(roles.sheet, columns))


def _free_pairs(roles: Roles, stems: tuple[str, ...]) -> list[tuple[str, str]]:
    """Pairs of columns such as `image_left` and `image_right`, in the order of `stems`."""
    free = set(roles.free().values())
    found: list[Any] = []
    for stem in stems:
        for one, other in SIDES:
            for names in dict.fromkeys([(stem + one, stem + other), (one + stem, other + stem)]):
                if free.issuperset(names):
                    found.append(tuple(map(roles.sheet.find, names)))
    return found


def _take_pair(roles: Roles, role: str, stems: tuple[str, ...]) -> bool:
    """Give a role to one column for each side, and tell whether the table has such a pair."""
    first, second = roles.stated(f"{role}_a"), roles.stated(f"{role}_b")
    if bool(first) != bool(second):
        roles.sheet.refuse(f"the column map needs both {role}_a and {role}_b.")
    if not first and role not in roles.layout.columns and (pairs := _free_pairs(roles, stems)):
        first = roles.assign(f"{role}_a", [pairs[0][0]])
        roles.assign(f"{role}_b", [pairs[0][1]])
    return bool(first)


def _take_conditions(roles: Roles) -> bool:
    if "loser" in roles.layout.columns:
        return False
    factors = _free_pairs(roles, FACTORS)
    if not _take_pair(roles, "condition", (*SYNONYMS["condition"], "")):
        roles.assign("condition_a", [pair[0] for pair in factors])
        return bool(roles.assign("condition_b", [pair[1] for pair in factors]))
    if "condition_a" not in roles.layout.columns:
        roles.check_named_in_full([factor for factor, _ in factors], "_a")
    return True


def _take_wins(roles: Roles) -> bool:
    if "wins_a" not in roles.layout.columns and _take_choice(roles):
        return False
    return _take_pair(roles, "wins", SYNONYMS["wins"])


def _take_choice(roles: Roles) -> str | None:
    if "choice" not in roles.layout.columns and (winner := roles.stated("winner")):
        return winner[0]
    flags = [name for name in roles.free().values() if SIDE_CHOSEN.fullmatch(name)]
    if len(flags) > 1 and all(name.endswith("wins") for name in flags):
        flags = []
    return roles.one("choice", ["choice", *flags, *SYNONYMS["choice"]])


def _take_winner_and_loser(roles: Roles) -> bool:
    for role, side in (("winner", "a"), ("loser", "b")):
        if not (role in roles.layout.columns or roles.first_free(SYNONYMS[role])):
            return False
        roles.assign(f"condition_{side}", roles.take(role))
        del roles.taken[role]
    return True


def _sides(roles: Roles) -> Columns:
    """The canonical columns that say who compared which two conditions."""
    first, second = settle_near_duplicates(roles, [roles.key("_a"), roles.key("_b")])
    columns = {f"{part}_a": first[part] for part in KEY} | {f"{part}_b": second[part] for part in KEY}
    columns["observer"] = roles.label(roles.taken.get("observer", []))
    pairs = _free_pairs(roles, SYNONYMS["reference"])
    if "reference_a" in roles.layout.columns or (pairs and all(map(roles.sheet.is_flag, pairs[0]))):
        _take_pair(roles, "reference", SYNONYMS["reference"])
        columns |= {role: roles.sheet.flags(roles.taken[role][0]) for role in ("reference_a", "reference_b")}
    return columns | observer_records(roles)


def _counts(sheet: Sheet, column: str | None, blank_is_zero: bool = False) -> Floats:
    if column is None:
        return np.ones(len(sheet))
    counts = sheet.numbers(column)
    if blank_is_zero:
        counts = np.where(np.isnan(counts), 0, counts)
    valid = (counts >= 0) & (counts <= MAX_COUNT) & (np.rint(counts * 2) == counts * 2)
    sheet.refuse_rows(~valid, column, "It must count judgments: a whole number from 0, or a half for a tie.")
    return counts


def _judgments(roles: Roles, outcomes: Outcomes) -> Columns:
    """The columns of a table that has one outcome a row, which a flag for ties overrules."""
    if tie := roles.one("tie_flag", TIE_FLAGS):
        outcomes = np.where(roles.sheet.flags(tie), TIE, outcomes).astype(np.int8)
    columns, column = _sides(roles) | {"choice": outcomes}, roles.one("count")
    counts = _counts(roles.sheet, column)
    if column and not spelling(column).startswith("count") and "count" not in roles.layout.columns:
        _check_is_a_tally(roles.sheet, column, counts, columns)
    return columns | {"count": counts}


def _check_is_a_tally(sheet: Sheet, column: str, counts: Floats, columns: Columns) -> None:
    """Refuse a doubtful count: `n` may number the trials, and `frequency` describe the stimulus."""
    advice = f"Rename it, or write count={column} in the column map if it does count judgments."
    steps = np.diff(counts)
    if spelling(column) == "n" and len(steps) > 1 and ((steps > 0).all() or np.mean(steps == 1) > 0.7):
        sheet.refuse(f"'{column}' rises row by row, so it may number the rows. {advice}")
    if (counts != 1).any() and pd.DataFrame(columns).duplicated().any():
        sheet.refuse(f"one outcome of a pair has several rows, so '{column}' may not be a tally. {advice}")


def _from_choices(roles: Roles) -> Columns:
    column = _take_choice(roles)
    if column is None:
        roles.sheet.refuse(
            f"no column says which side was chosen. The columns are {roles.listing()}. "
            "Call one 'choice', or name it in the column map as choice=COLUMN."
        )
    columns = _judgments(roles, read_choices(roles, column))
    if spelling(column).endswith("wins") and "count" in roles.taken and "choice" not in roles.layout.columns:
        roles.sheet.refuse(
            f"'{column}' may count one side's wins, or say whether it won. Add a column of the other side's "
            f"wins, or write choice={column} in the column map."
        )
    roles.sheet.note_left_out(columns["choice"] == SKIP, f"no answer in '{column}'")
    return columns


def _polarised(roles: Roles, outcomes: Outcomes) -> Outcomes:
    if roles.layout.polarity != "worse":
        return outcomes
    roles.sheet.notes.append("The side that was chosen is the worse one.")
    return swap_sides(outcomes)


def _from_winners(roles: Roles) -> Columns:
    return _judgments(roles, _polarised(roles, np.full(len(roles.sheet), A, np.int8)))


def _from_wins(roles: Roles) -> Columns:
    tallies = {A: roles.one("wins_a", []), B: roles.one("wins_b", []), TIE: roles.one("ties")}
    counts = {outcome: _counts(roles.sheet, column, True) for outcome, column in tallies.items() if column}
    rows = np.repeat(np.arange(len(roles.sheet)), len(counts))
    columns = {name: cells.take(rows) for name, cells in _sides(roles).items()}
    outcomes = _polarised(roles, np.tile(np.array(list(counts), np.int8), len(roles.sheet)))
    return columns | {"choice": outcomes, "count": np.column_stack(list(counts.values())).ravel()}


def _matrix_names(roles: Roles) -> tuple[list[str], list[str]]:
    """The names down the first free column, and those of the other free columns in the same spelling."""
    corner, *rivals = roles.free() or [""]
    names = names_of(roles.sheet.text(corner)) if rivals else []
    known, by_spelling = set(names), {spelling(name): name for name in names}
    return names, [name if name in known else by_spelling.get(spelling(name), name) for name in rivals]


def _is_matrix(roles: Roles) -> bool:
    corner, *rivals = roles.free() or [""]
    if len(rivals) < 2 or len(rivals) != len(roles.sheet.text(corner).categories):
        return False
    names, opponents = _matrix_names(roles)
    return sorted(opponents) == names


def _refuse_shapeless(roles: Roles) -> NoReturn:
    roles.taken.pop("condition_a", None)
    names, opponents = _matrix_names(roles)
    odd = sorted(set(names) ^ set(opponents))
    if 0 < len(odd) < len(names):
        roles.sheet.refuse(f"a matrix needs the same names on its rows and columns, unlike {quoted(odd)}.")
    roles.sheet.refuse(
        f"no columns name the two conditions. The columns are {roles.listing()}. Call them 'condition_a' "
        "and 'condition_b', or name them in the column map as condition_a=COLUMN and condition_b=COLUMN. "
        "A matrix of counts needs the conditions' names in its first row and its first column."
    )


def _from_matrix(roles: Roles) -> Columns:
    """Unfold a matrix in which, as in pwcmp, a cell counts how often its row won over its column."""
    sheet, opponents = roles.sheet, _matrix_names(roles)[1]
    corner, *rivals = roles.free()
    roles.assign("condition_a", [corner])
    roles.assign("cells", rivals)
    counts = np.column_stack([_counts(sheet, column, blank_is_zero=True) for column in rivals])
    rows, cells = np.nonzero(counts)
    key = {part: labels.take(rows) for part, labels in roles.key("_a").items()}
    columns = {f"{part}{side}": labels for side in ("_a", "_b") for part, labels in key.items()}
    if roles.layout.pattern:
        sheet.refuse("a pattern cannot be applied to a matrix. Rename its rows and columns.")
    sheet.notes.append("Read as a matrix: each cell counts how often its row was chosen over its column.")
    return columns | {
        "condition_b": encode(cells, opponents),
        "observer": roles.label(roles.taken.get("observer", [])).take(rows),
        "choice": _polarised(roles, np.full(len(rows), A, np.int8)),
        "count": counts[rows, cells],
    }


def _informative(sheet: Sheet, columns: Columns) -> Columns:
    """Put the columns in canonical order, and drop the rows that say nothing about any difference."""
    same = np.logical_and.reduce([columns[f"{p}_a"].codes == columns[f"{p}_b"].codes for p in KEY])
    answered = (columns["choice"] != SKIP) & (columns["count"] > 0)
    if lost := columns["count"][same & answered].sum():
        sheet.notes.append(f"Left out {lost:,.0f} comparisons of a condition with itself.")
    if not (kept := answered & ~same).all():
        columns = {name: cells[kept] for name, cells in columns.items()}
        for part in KEY:
            sides = (columns[f"{part}_{side}"].remove_unused_categories() for side in "ab")
            columns[f"{part}_a"], columns[f"{part}_b"] = share_categories(*sides)
        columns["observer"] = columns["observer"].remove_unused_categories()
    whole = columns["count"].astype(np.int64)
    columns["count"] = whole if (whole == columns["count"]).all() else columns["count"]
    columns["choice"] = as_labels(columns["choice"])
    order = [f"{part}_{side}" for side in "ab" for part in KEY]
    order += ["choice", "observer", "count", "reference_a", "reference_b", *OBSERVER_COLUMNS]
    return {name: columns[name] for name in order if name in columns}
