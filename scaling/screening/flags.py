"""What both kinds of screening share: how much evidence a flag needs, and the columns that report it."""

import numpy as np
import pandas as pd

from scaling.arrays import Bools

FEWEST_ANSWERS = 10
FEWEST_OBSERVERS = 3
# Chance exceeds this once in about 2,000 tests, so that a large study flags hardly anyone by accident.
SIGNIFICANT_Z = 3.3


def seem_to_guess(weights: pd.DataFrame, enough: Bools) -> Bools:
    """Mark the rows of `Attention.weights` that are careless, or have `enough` answers and may well be."""
    return np.asarray(weights["careless"] | (enough & (weights["p_guessing"] > 0.5)))


def with_flags(
    table: pd.DataFrame, weights: pd.DataFrame, **findings: tuple[Bools, list[str]]
) -> pd.DataFrame:
    """Add a boolean column for each finding, `flagged` for any, the `reason` in words, and the `weights`.

    A finding is a mask of the rows that it applies to, and for every row the words to use if it does.
    """
    reasons = [
        "; ".join(words[row] for found, words in findings.values() if found[row]) for row in range(len(table))
    ]
    flags = {flag: found for flag, (found, _) in findings.items()}
    flagged = table.reset_index(drop=True).assign(
        **flags, flagged=np.any(list(flags.values()), axis=0), reason=pd.Series(reasons, dtype=str)
    )
    return flagged.join(weights[["weight", "weight_reason"]].reset_index(drop=True))
