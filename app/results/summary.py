"""What pages need to know of a fit, stored with it so that they stay quick however large the study.

Summaries that earlier releases stored must still load, so a field that is added here needs a default.
"""

from pydantic import BaseModel, Field

Fraction = tuple[int, int]  # so many, out of so many


class FitDiagnostic(BaseModel):
    """A warning about a fit."""

    code: str = Field(description="Stable, for programs.")
    message: str = Field(description="For people.")


class RatingScaleSummary(BaseModel):
    """How one rating scale maps to JOD: `rating ~ Normal(a * jod + b, |a| * c * 1.048)`.

    `_low` and `_high` bound each 95% interval. What the data cannot determine is null.
    """

    rating_scale: str
    a: float | None
    a_low: float | None
    a_high: float | None
    b: float | None
    b_low: float | None
    b_high: float | None
    c: float | None
    c_low: float | None
    c_high: float | None


class DatasetSummary(BaseModel):
    """How far the scaling of one dataset has come. References are not counted."""

    dataset: str
    conditions: int
    scaled: int = Field(description="Conditions whose score is anchored to the references.")
    width: float | None = Field(description="The median width of their 95% intervals, in JOD.")
    lowest: float | None = Field(description="The lowest of their scores, in JOD.")


class AnswerChecks(BaseModel):
    """Signs of careless answers, from excluded participants too. Each is [so many, out of so many]."""

    left: Fraction = Field(description="Test trials in which the left image was chosen; ties are left out.")
    left_of_identical: Fraction = Field(description="The same for pairs of identical images.")
    failed_traps: Fraction = Field(description="Traps that were answered wrongly.")


class GuessingSummary(BaseModel):
    """What the attention model found, among imported observers too. Under `equal`: what it would do."""

    people: int = Field(description="Named observers.")
    answers: int = Field(description="All answers. A mean of n ratings counts as n.")
    weightless_people: int = Field(description="Those who are given no weight.")
    weightless_answers: int
    unchecked_people: int = Field(description="Those whose answers cannot tell guessing from attention.")
    unchecked_share: float = Field(description="Of the comparisons or, without any, of the ratings.")
    kept_people: int = Field(description="Those who would have no weight, but for a decision by hand.")
    dissenting_people: int = Field(description="Those who disagree with most, but agree with each other.")
    unit_ratio: float | None = Field(
        description="How long distances are with equal weights, as a share of those without the weightless."
    )
    all_clear: str | None = Field(description="A sentence, if people were checked and all keep their weight.")


class FitSummary(BaseModel):
    """What a fit was made from, and how good it is."""

    model: str
    prior: str
    observer_model: str = "equal"
    simulated: bool = Field(description="Whether the participants or any import were simulated.")
    simulated_imports: bool
    observers: int = Field(description="Participants whose judgments carry weight in the fit.")
    asked: int = Field(description="Answers to test trials, those of excluded participants too.")
    excluded: int = Field(description="Participants who were left out.")
    weightless: int = Field(0, description="Other participants, to whom the fit gave no weight.")
    guessing: GuessingSummary | None = Field(None, description="Null until a worker has looked for guessers.")
    imports: list[str] = Field(description="The names of the earlier measurements that entered the fit.")
    diagnostics: list[FitDiagnostic]
    rating_scales: list[RatingScaleSummary]
    datasets: list[DatasetSummary]
    links: list[tuple[str, str, int]] = Field(
        description="Two datasets, or one twice, and the number of comparisons between them."
    )
    checks: AnswerChecks
    factors: dict[str, bool] = Field(description="Each factor of the conditions, and whether it is numeric.")

    @property
    def width_jod(self) -> float | None:
        """The median 95% interval of the least certain dataset, or None while any condition lacks a score."""
        widths = [
            one.width for one in self.datasets if one.width is not None and one.scaled >= one.conditions
        ]
        return max(widths) if widths and len(widths) == len(self.datasets) else None
