"""A plan in words, for the command line, for Python and for a study's analysis alike."""

import math

import pandas as pd

from scaling.checking import FEWEST_ANSWERS
from scaling.planning.forecast import judgments_for


def verdict(table: pd.DataFrame, budget: int, target_width_jod: float | None, in_hand: bool) -> str:
    """Say what the budget buys, and what the target width takes.

    `table` is from one call of `plan`, which was asked for `budget` judgments. `in_hand` says that they
    come on top of earlier data.
    """
    last = table.iloc[-1]
    judgments = "more judgments" if in_hand else "judgments"

    def people(count: float) -> str:
        whole = math.ceil(round(last.people * count / last.judgments, 6))
        return f"{whole:,} people" if whole > 1 else "1 person"

    gain = f"an error of {last.rmse_jod:.2f} JOD and a median 95% interval {last.width_jod:.2f} JOD wide"
    if math.isnan(last.rmse_jod):
        gain = f"scores for only {last.scored:.0%} of the conditions"
    cost = f"{last.judgments:,} {judgments} ({people(last.judgments)}, {last.hours:,.1f} hours)"
    sentences = [f"{last.model.capitalize()} model, {last.sampler} sampler: {cost} buy {gain}."]
    if last.judgments < budget:
        sentences.append("The rules allow no more pairs.")
    if target_width_jod:
        needed = judgments_for(table, target_width_jod)
        outcome = f"takes about {needed:,} {judgments} ({people(needed)})" if needed else "is not reached"
        sentences.append(f"A width of {target_width_jod:g} {outcome}.")
    return " ".join(sentences)


def assumptions(
    range_jod: float, in_hand: bool, careless: float, trials: int, has_truth: bool = False
) -> str:
    """Say who the simulated observers were, and where their true scores came from."""
    if has_truth:
        truth = "the scores that were given"
    else:
        truth = (
            "the scores of the data in hand" if in_hand else f"made-up scores over about {range_jod:g} JOD"
        )
    crowd = f"{careless:.0%} careless observers, the rest" if careless else "attentive observers who are"
    said = f"Simulated with {crowd} all alike, and {truth}. Real people need somewhat more."
    if careless and trials < FEWEST_ANSWERS:
        said += (
            f" With under {FEWEST_ANSWERS} trials each, the careless cannot be found, and shorten the scale."
        )
    return said
