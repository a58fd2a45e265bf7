"""Work out the summary that is stored with each fit."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from app.results.data import TrackData, json_rows
from app.results.summary import (
    AnswerChecks,
    DatasetSummary,
    FitDiagnostic,
    FitSummary,
    Fraction,
    GuessingSummary,
    RatingScaleSummary,
)
from app.results.weights import answers_with_weight, weightless_ids
from scaling import Scale
from scaling.keys import KEY, factor_names


def _datasets(data: TrackData, scale: Scale) -> list[DatasetSummary]:
    tests = data.conditions.loc[~data.conditions.is_reference, KEY]
    scores = tests.merge(scale.scores[scale.scores.anchored], how="left", on=KEY)
    groups = scores.assign(width=scores.jod_high - scores.jod_low).groupby("dataset", sort=False)
    table = groups.agg(
        conditions=("jod", "size"), scaled=("jod", "count"), width=("width", "median"), lowest=("jod", "min")
    )
    return [DatasetSummary(**row) for row in json_rows(table.reset_index())]


def _links(scale: Scale) -> list[tuple[str, str, int]]:
    """Count the comparisons that carry weight within each dataset and between each two, imported ones too."""
    pairs = scale.fit.observations.pairs
    dataset, names = pd.factorize(scale.conditions["dataset"], sort=True)
    counts = pd.Series(pairs.count).groupby(list(np.sort(dataset[[pairs.first, pairs.second]], axis=0))).sum()
    return [(names[a], names[b], round(count)) for (a, b), count in counts.items()]


def _fraction(is_met: pd.Series) -> Fraction:
    return int(is_met.sum()), len(is_met)


def _checks(answers: pd.DataFrame) -> AnswerChecks:
    choices = answers[answers.choice.isin(["a", "b"])]
    return AnswerChecks(
        left=_fraction(choices.choice[choices.kind == "test"] == "a"),
        left_of_identical=_fraction(choices.choice[choices.kind == "identical"] == "a"),
        failed_traps=_fraction(~answers.correct[answers.kind == "trap"].astype(bool)),
    )


def summarise(data: TrackData, scale: Scale) -> FitSummary:
    """Summarise `scale`, which was fitted to `data`."""
    summary = FitSummary(
        model=scale.model,
        prior=scale.prior,
        observer_model=scale.observer_model,
        simulated=data.is_simulated,
        simulated_imports=any(row.simulated for row in data.imports),
        observers=answers_with_weight(data, scale).participant_id.nunique(),
        asked=int((data.answers.kind == "test").sum()),
        excluded=len(data.excluded),
        weightless=len(weightless_ids(data, scale)),
        imports=[row.name for row in data.imports],
        diagnostics=[FitDiagnostic(**asdict(one)) for one in scale.diagnostics],
        rating_scales=[RatingScaleSummary(**row) for row in json_rows(scale.rating_scales)],
        datasets=_datasets(data, scale),
        links=_links(scale),
        checks=_checks(data.answers),
        factors={name: data.conditions[name].dtype.kind in "fi" for name in factor_names(data.conditions)},
    )
    return with_guessing(summary, scale)


def with_guessing(summary: FitSummary, scale: Scale) -> FitSummary:
    """Add what the attention model found. Under equal weights, a study is so told what it would change."""
    guessing = scale.attention.guessing
    warnings = [] if guessing.applied else [FitDiagnostic(**asdict(one)) for one in guessing.diagnostics()]
    found = GuessingSummary(**asdict(guessing), all_clear=guessing.all_clear())
    return summary.model_copy(update={"guessing": found, "diagnostics": summary.diagnostics + warnings})
