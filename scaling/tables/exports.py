"""A study's export holds every answer given. Reading it keeps those that the study's own fit keeps."""

import numpy as np

from scaling.arrays import Bools, Floats
from scaling.tables.roles import Roles
from scaling.tables.text import among, quoted, spelling

IMPORTED = "earlier"
USED_KINDS = ("test", IMPORTED)
UNUSED_KINDS = ("training", "trap", "repeat", "identical", "preview")
# Facts about the observer, repeated on each of their rows, that bear on their weight in a fit.
OBSERVER_COLUMNS = ("observer_traps", "observer_failed_traps", "observer_kept")


def leave_out_unused_trials(roles: Roles) -> None:
    """Drop the rows of a study's export that its own fit drops.

    Those are training and checks, excluded answers, and simulated answers beside real ones. If simulated
    rows remain, the sheet is flagged as simulated.
    """
    sheet = roles.sheet
    kind = _leave_out_other_kinds(roles)
    if simulated := roles.one("simulated", ["simulated"]):
        flags = sheet.flags(simulated)
        # Imported rows are in the study's fit, whoever gave them.
        own = ~among(sheet.text(kind), [IMPORTED]) if kind else np.ones(len(flags), bool)
        if (own & ~flags).any():
            sheet.leave_out(own & flags, "simulated, while the table also holds real answers")
        elif (own & flags).any():
            sheet.is_simulated = True
            sheet.notes.append("Every answer given in this study is simulated.")
        if (flags & ~own).any():
            sheet.is_simulated = True
            sheet.notes.append("Some imported rows are simulated.")
    if excluded := roles.one("excluded", ["excluded"]):
        sheet.leave_out(sheet.flags(excluded), "marked as excluded")


def observer_records(roles: Roles) -> dict[str, Floats | Bools]:
    """Read those of `OBSERVER_COLUMNS` that the table has. A blank cell is 0, or false."""
    sheet = roles.sheet
    traps, failed, kept = (roles.one(role, [spelling(role)]) for role in OBSERVER_COLUMNS)
    if bool(traps) != bool(failed):
        sheet.refuse("observer_traps and observer_failed_traps go together. Add the one that is missing.")
    found: dict[str, Floats | Bools] = {"observer_kept": sheet.flags(kept)} if kept else {}
    if traps and failed:
        given, wrong = (np.nan_to_num(sheet.finite(column)) for column in (traps, failed))
        sheet.refuse_rows(
            (wrong < 0) | (wrong > given), failed, f"It must be from 0 to that row's '{traps}'."
        )
        found = {"observer_traps": given, "observer_failed_traps": wrong} | found
    return found


def _leave_out_other_kinds(roles: Roles) -> str | None:
    """Drop training, traps and the like. Returns the column of kinds, if there is one."""
    sheet, column, kinds = roles.sheet, roles.first_free(["kind"]), USED_KINDS + UNUSED_KINDS
    if not column or not among(sheet.text(column), kinds).any():
        return None
    roles.assign("kind", [column])
    advice = f"A trial's kind is one of {quoted(kinds)}. If this column means something else, rename it."
    sheet.refuse_rows(~among(sheet.text(column), (*kinds, "")), column, advice)
    for kind in UNUSED_KINDS:
        sheet.leave_out(among(sheet.text(column), [kind]), f"{kind} trials")
    return column
