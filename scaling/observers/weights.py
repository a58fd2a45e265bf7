"""Each observer's weight, and the reason for it in words."""

import numpy as np
import pandas as pd

from scaling.arrays import Floats, Ints, sum_by
from scaling.model.observations import Observations
from scaling.observers.choices import Choosers
from scaling.observers.mixture import Verdicts
from scaling.observers.opinions import RatersOfScale
from scaling.observers.raters import Raters

# `checked`, `careless` and `dissenting` are those of the `Verdicts`, and `kept` says that an experimenter
# overruled any such verdict. `finding` describes the person's answers as those of a guesser.
WEIGHT_COLUMNS = {
    "observer": str,
    "task": str,
    "rating_scale": str,
    "answers": float,
    "p_guessing": float,
    "checked": bool,
    "careless": bool,
    "dissenting": bool,
    "kept": bool,
    "finding": str,
    "weight": float,
    "weight_reason": str,
}
_MOSTLY = 0.75


def side_in_words(left_share: float) -> str:
    """Say which side someone chose more often, and how often."""
    side = "left" if left_share > 0.5 else "right"
    return f"chose the {side} side {max(left_share, 1 - left_share):.0%} of the time"


def weights_of_choosers(data: Observations, choosers: Choosers, applied: bool) -> pd.DataFrame:
    """Tabulate the weight of everyone who compared. Each row's label is its observer's number."""

    def finding(answers: float, decided: float, left_share: float, is_backwards: bool) -> str:
        if decided < (1 - _MOSTLY) * answers:
            return f"was not sure {1 - decided / answers:.0%} of the time, even of easy pairs"
        if max(left_share, 1 - left_share) > _MOSTLY:
            return side_in_words(left_share)
        if is_backwards:
            return "tends to choose the image that the others find worse"
        return "agrees with the others little or no better than chance"

    facts = choosers.votes.answers, choosers.votes.decided, choosers.left_share, choosers.verdicts.backwards
    size, rows = len(data.observers), data.comparisons
    answers = sum_by(rows.observer + 1, rows.count, size + 1)[1:]
    table = _weights(data, np.arange(size), answers, choosers.verdicts, list(map(finding, *facts)), applied)
    return table.assign(task="comparisons", rating_scale="")[list(WEIGHT_COLUMNS)][answers > 0]


def weights_of_raters(
    data: Observations, raters: Raters, judged: RatersOfScale, applied: bool
) -> pd.DataFrame:
    """Tabulate the weight of each rater of one scale."""
    findings = [
        f"rates backwards: correlation with the others is {r:.2f}"
        if is_backwards
        else f"correlation with the others is only {r:.2f}"
        for r, is_backwards in zip(judged.correlation, judged.verdicts.backwards, strict=True)
    ]
    answers = raters.labels["ratings"].to_numpy(float)[judged.members]
    table = _weights(data, raters.observer[judged.members], answers, judged.verdicts, findings, applied)
    label = data.rating_scales[raters.scale[judged.members[0]]]
    return table.assign(task="ratings", rating_scale=label)[list(WEIGHT_COLUMNS)]


def _weights(
    data: Observations,
    observer: Ints,
    answers: Floats,
    verdicts: Verdicts,
    findings: list[str],
    applied: bool,
) -> pd.DataFrame:
    records = data.records.take(observer)
    finding = np.array(
        [
            f"{words}, and failed {failed:g} of {traps:g} traps" if failed else words
            for words, failed, traps in zip(findings, records.failed_traps, records.traps, strict=True)
        ],
        object,
    )
    cases: list[tuple[object, object]] = [
        (not applied, "everyone weighs the same"),
        (records.kept, "kept by hand"),
        (verdicts.careless, finding),
        (verdicts.dissenting, "disagrees with most, but agrees with some others"),
        (~verdicts.has_enough, "too few answers to check"),
        (~verdicts.checked, "too few easy trials to check"),
        (verdicts.guessing > 0.5, "doubtful, but not clearly guessing"),
    ]
    reason = np.select(
        [np.full(len(observer), case) for case, _ in cases],
        [np.full(len(observer), words, object) for _, words in cases],
        "attentive",
    )
    return pd.DataFrame(
        {
            "observer": pd.Series([data.observers[number] for number in observer.tolist()], dtype=str),
            "answers": answers,
            "p_guessing": verdicts.guessing,
            "checked": verdicts.checked,
            "careless": verdicts.careless,
            "dissenting": verdicts.dissenting,
            "kept": records.kept,
            "finding": pd.Series(finding, dtype=str),
            "weight": np.where(verdicts.careless & ~records.kept & applied, 0.0, 1.0),
            "weight_reason": pd.Series(reason, dtype=str),
        }
    )
