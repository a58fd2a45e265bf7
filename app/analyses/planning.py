"""What a number of people would buy, by simulating the study as it is set up."""

import math

from pydantic import Field

from app.analyses.findings import AnalysisInput, Findings
from app.base.errors import Refusal
from app.base.fields import StrictModel
from app.results.choosing import pair_rules
from scaling.planning import plan, plan_figure
from scaling.planning.verdict import assumptions, verdict

# A simulation fits after every batch, so its first is this share of the budget; later ones grow.
FIRST_BATCH_SHARE = 0.05


class PlanOptions(StrictModel):
    """Simulate the study, and plot error against judgments, people and hours."""

    people: int = Field(30, ge=1, le=10_000, description="Each completes one session.")
    careless: float = Field(0, ge=0, le=0.75, description="The share of them who guess or keep to one side.")
    seconds_per_trial: float = Field(6, ge=0.1, le=600, description="For the hours.")
    range_jod: float = Field(
        5, ge=0.1, le=50, description="The loss of the worst images, while no data says."
    )
    seeds: int = Field(3, ge=1, le=20, description="Simulations to average.")


def planning(inputs: AnalysisInput, options: PlanOptions, findings: Findings) -> None:
    """Simulate the study with its own sampler, model and rules, on top of the data that it has."""
    settings = inputs.study.settings
    sampling = settings.sampling
    if settings.protocol.is_rating or sampling.pairs:
        raise Refusal("A plan simulates pairs that a sampler chooses, and this study has none.")
    tables = inputs.data.tables()
    table = plan(
        **tables,
        **options.model_dump(),
        trials_per_session=settings.session.trials,
        sampler=sampling.sampler,
        model=settings.analysis.model,
        observer_model=settings.analysis.observer_model,
        easy_pairs=settings.easy_pairs,
        rules=pair_rules(sampling),
        repeats=sampling.repeats,
        batch_size=math.ceil(FIRST_BATCH_SHARE * options.people * settings.session.trials / sampling.repeats),
        progress=inputs.progress,
    )
    in_hand = tables["comparisons"] is not None or tables["ratings"] is not None
    target = sampling.target_width_jod
    findings.say(verdict(table, options.people * settings.session.trials, target, in_hand))
    findings.say(assumptions(options.range_jod, in_hand, options.careless, settings.session.trials))
    findings.figure("plan", "Error and interval width against cost", plan_figure(table, target))
    findings.table("plan", "After each simulated batch", table.drop(columns=["sampler", "model"]))
