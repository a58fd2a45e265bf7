"""A report in one HTML file, which needs nothing else to open."""

import base64
import io
import time
from importlib.resources import files
from typing import TYPE_CHECKING

from pydantic import Field
from sqlalchemy import select

from app.analyses.findings import AnalysisInput, Findings
from app.analyses.methods import MissingDetail, methods_paragraph
from app.base.database.schema import events
from app.base.fields import Line, StrictModel
from app.base.templates import TEMPLATES
from app.results.data import json_rows
from app.results.fitting import opinions_of
from app.results.plots import datasets_figure, usual_factors
from app.results.summarising import summarise
from scaling.figures import factor_figure, mark_simulated, save, scale_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ReportOptions(StrictModel):
    """Write one HTML file with a methods paragraph, figures and scores."""

    x: Line = Field(
        "", title="Factor", description="A numeric factor to plot JOD against. Empty takes the last one."
    )
    by: Line = Field("", title="Lines", description="A factor that gets a line for each of its values.")


def _embedded(figure: "Figure") -> str:
    file = io.BytesIO()
    save(figure, file, "svg")
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"


def report(inputs: AnalysisInput, options: ReportOptions, findings: Findings) -> None:
    """Write report.html: the methods paragraph, figures, scores and the study's public history."""
    data, scale = inputs.data, inputs.scale
    summary, scores = summarise(data, scale), scale.scores
    figures = {}
    if has_scores := bool((scores.se > 0).any()):
        if len(summary.datasets) > 1:
            figures["Every scaled condition, by dataset."] = datasets_figure(scores)
        figures["Each condition's score."] = scale_figure(scores)
        x, by = usual_factors(summary.factors)
        if x := options.x or x:
            figures[f"JOD against {x}."] = factor_figure(scores, data.conditions, x, options.by or by or None)
    opinions = opinions_of(data, inputs.study.settings.analysis)
    if opinions is not None:
        figures["Mean opinion scores of this study's ratings. They are not JOD."] = scale_figure(
            opinions, "mos"
        )

    drawn = {}
    for done, (caption, figure) in enumerate(figures.items(), 1):
        if findings.simulated:
            mark_simulated(figure)
        drawn[caption] = _embedded(figure)
        inputs.progress(done, len(figures))
    with inputs.site.database.read() as connection:
        # Decisions about single participants carry reasons that are not for publication.
        public = events.c.participant_id.is_(None)
        history = connection.execute(
            select(events).where(events.c.study_id == inputs.study.id, public).order_by("id")
        ).all()
    sentences = [(sentence, isinstance(sentence, MissingDetail)) for sentence in methods_paragraph(inputs)]
    html = TEMPLATES.get_template("report.html").render(
        settings=inputs.study.settings,
        style=(files("app.frontend") / "static/admin/admin.css").read_text(encoding="utf-8"),
        now=time.time(),
        notice=inputs.simulation_notice(),
        methods=sentences,
        summary=summary,
        figures=drawn,
        scores=json_rows(scores) if has_scores else [],
        opinions=[] if opinions is None else json_rows(opinions),
        history=history,
    )
    findings.file("report.html", "the report").write_text(html, encoding="utf-8")
    findings.say(
        " ".join(f"[To add: {sentence}.]" if is_missing else sentence for sentence, is_missing in sentences)
    )
