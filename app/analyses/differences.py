"""Tests of differences, and the scores with and without exclusions."""

import numpy as np
import pandas as pd
from pydantic import Field

from app.analyses.findings import AnalysisInput, Findings
from app.base.errors import Refusal, field_refusal
from app.base.fields import Label, Line, StrictModel
from app.results.fitting import converged, opinions_of, scale_data
from scaling.figures import COLOURS, GREY, panels, styled
from scaling.keys import KEY


class DifferencesOptions(StrictModel):
    """Test whether conditions, or the values of a factor such as codec, differ in quality."""

    factor: Line = Field(
        "", description="Compare this factor's values. Empty: every pair within each content."
    )
    matched_on: list[Label] = Field(
        [], max_length=20, description="Set only conditions that agree in these factors against each other."
    )
    along: Line = Field(
        "",
        description="A numeric factor, such as the bitrate: compare at equal values of it, by interpolation.",
    )


def differences(inputs: AnalysisInput, options: DifferencesOptions, findings: Findings) -> None:
    """Test the differences between conditions, or between a factor's values, and tabulate them."""
    if (options.matched_on or options.along) and not options.factor:
        raise field_refusal({"factor": "Name the factor whose values are to be compared, such as the codec."})
    scale = inputs.scale
    table = (
        scale.factor_differences(options.factor, options.matched_on, options.along or None)
        if options.factor
        else scale.differences()
    )
    if table.empty:
        advice = " For a factor whose values never agree exactly, use `along`." if options.matched_on else ""
        raise Refusal(f"Nothing was tested, as no content has two such conditions on one scale.{advice}")
    findings.say(
        f"{int(table.significant.sum())} of {len(table):,} differences are significant at 5%, corrected for "
        f"their number by Holm's method ({scale.model} model). A positive difference means that a is better."
    )
    findings.table(
        "differences", "Differences in JOD, the clearest first", table.sort_values("p", kind="stable")
    )


class ExclusionsOptions(StrictModel):
    """Show how much the scores change when those who are excluded or have no weight are put back."""


def exclusions(inputs: AnalysisInput, _: ExclusionsOptions, findings: Findings) -> None:
    """Fit again with everyone at full weight, and show how far each score moves."""
    data, guessing = inputs.data, inputs.scale.attention.guessing
    counts = {"excluded": len(data.excluded), "without weight": guessing.applied * guessing.weightless_people}
    if not (left_out := [f"the {count:,} {what}" for what, count in counts.items() if count]):
        findings.say("Nobody is excluded, so the scores are the same both ways.")
        return
    value, unit, fitted, everyone = _both_ways(inputs)
    columns = [*KEY, value, f"{value}_low", f"{value}_high"]
    table = fitted[columns].merge(everyone[columns], on=KEY, how="outer", suffixes=("", "_everyone"))
    table["change"] = table[f"{value}_everyone"] - table[value]
    both = table.dropna(subset="change")
    findings.say(
        f"Putting back {' and '.join(left_out)} moves the scores by "
        f"{np.sqrt((both.change**2).mean()):.2f} {unit} "
        f"(root mean square), and none by more than {both.change.abs().max():.2f} {unit}."
    )
    with styled():
        figure, (axis,) = panels(1, 1, 3.4)
        axis.axline((0, 0), slope=1, color=GREY, linewidth=0.6)
        axis.plot(both[value], both[f"{value}_everyone"], "o", color=COLOURS[0], alpha=0.7)
        axis.set(xlabel=f"As fitted ({unit})", ylabel=f"With everyone ({unit})")
    findings.figure("both-ways", "Each condition's score, both ways", figure)
    findings.table(
        "both-ways", "The largest changes first", table.sort_values("change", key=abs, ascending=False)
    )
    weightless = inputs.scale.attention.weightless
    if len(weightless):
        columns = ["observer", "task", "rating_scale", "answers", "weight_reason"]
        findings.table("no-weight", "Observers without weight, imported ones too", weightless[columns])


def _both_ways(inputs: AnalysisInput) -> tuple[str, str, pd.DataFrame, pd.DataFrame]:
    """Return the column and the unit of a study's scores, and those scores as fitted and with everyone.

    They are its mean opinion scores, if it has ratings and nothing gives them a JOD unit.
    """
    data, analysis = inputs.data, inputs.study.settings.analysis
    equally = analysis.model_copy(update={"observer_model": "equal"})
    if not (inputs.scale.scores.se > 0).any():
        fitted, everyone = opinions_of(data, analysis), opinions_of(data, equally, without=())
        if fitted is not None and everyone is not None:
            return "mos", "points", fitted, everyone
    both = inputs.scale.scores, converged(scale_data(data, equally, with_excluded=True)).scores
    return "jod", "JOD", both[0].query("anchored"), both[1].query("anchored")
