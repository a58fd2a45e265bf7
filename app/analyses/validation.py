"""Check a merged scale: cross-validation, fits of ratings, the pilot test, and the links."""

from pydantic import Field

from app.analyses.findings import AnalysisInput, Findings
from app.analyses.metrics import metric_table
from app.base.fields import Line, StrictModel
from scaling.validation import validate
from scaling.validation.figures import figures_of
from scaling.validation.report import verdicts

TITLES = {
    "summary": "Held-out pairs, by each way of merging",
    "by_distance": "Held-out pairs ranked rightly, by predicted distance",
    "by_datasets": "By pair of datasets",
    "rating_fits": "Mean ratings against JOD",
    "pilot": "Pilot test: choices against each dataset's own scores",
    "dataset_links": "Comparisons within and between datasets",
    "cross_validation": "Predicted differences against held-out choices",
    "links": "How datasets and contents are linked",
}


class ValidationOptions(StrictModel):
    """Cross-validate the merged scale, and check its ratings and its links."""

    metric: Line = Field(
        "", description="Also align the datasets through a metric, such as `pu21-ssim` or an imported one."
    )
    folds: int = Field(5, ge=2, le=20, description="Of the cross-validation.")


def validation(inputs: AnalysisInput, options: ValidationOptions, findings: Findings) -> None:
    """Validate the study's merged scale, and give the verdicts, figures and tables."""
    result = validate(
        **inputs.data.tables(),
        observer_model=inputs.study.settings.analysis.observer_model,
        metric=options.metric or None,
        metric_table=metric_table(inputs, [options.metric]) if options.metric else None,
        folds=options.folds,
        progress=inputs.progress,
    )
    for sentence in [*verdicts(result), *result.notes]:
        findings.say(sentence)
    for name, figure in figures_of(result).items():
        findings.figure(name, TITLES[name], figure)
    for name, table in result.tables().items():
        if name in TITLES:
            findings.table(name, TITLES[name], table)
