"""The one definition of a study, for the TOML file, the admin's forms and the REST API."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from app.base.fields import Label, Line, Prose, Slug, StrictModel
from scaling.checking import usual_easy_pairs

Task = Literal["choice", "choice-or-unsure", "acr", "impairment", "slider"]
Outcome = Literal["complete", "no_consent", "unfit_display", "failed_checks"]
ConditionKey = tuple[Label, Label, Label]
Pixels = Annotated[int, Field(ge=0, le=100_000)]

_CHOICES = ["task", "presentation", "sampler", "model", "prior", "observer_model"]
_CHOICES += ["by", "transfer", "kind", "polarity"]
RATING_RANGES = {"acr": (1, 5), "impairment": (1, 5), "slider": (0, 100)}
QUESTIONS = {
    "choice": "Which image is closer to its original?",
    "choice-or-unsure": "Which image is closer to its original?",
    "acr": "How good is the quality of this image?",
    "impairment": "How does this image differ from its original?",
    "slider": "How good is the quality of this image?",
}


class Section(StrictModel):
    """A group of settings, whose choices may be written in any letter case."""

    @field_validator(*_CHOICES, mode="before", check_fields=False)
    @classmethod
    def _in_any_letter_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value


class Dataset(Section):
    """What a dataset's image files cannot say for themselves."""

    name: Label = Field(description="Appears in tables and figures.")
    peak_nits: float = Field(100, gt=0, le=10_000, description="SDR files: white of their display, in cd/m².")
    black_nits: float = Field(0.5, ge=0, description="SDR files: black of their display, in cd/m².")
    transfer: Annotated[float, Field(ge=1, le=4)] | Literal["srgb", "bt1886"] = Field(
        2.2, description="SDR files: a gamma such as 2.2, or `srgb`, or `bt1886`."
    )
    ambient_lux: float = Field(
        0, ge=0, le=100_000, description="SDR files: light that falls on their display."
    )
    hdr_scale: float = Field(1, gt=0, description="Linear HDR files: cd/m² for a stored value of 1.")
    pixels_per_degree: float | None = Field(
        None, ge=1, le=1000, description="The angular resolution that the images are meant to be seen at."
    )
    crops: dict[Label, tuple[Pixels, Pixels, Pixels, Pixels]] = Field(
        {}, description="The part of a content to show, as `[x, y, width, height]` in the file's pixels."
    )

    @model_validator(mode="after")
    def _black_is_below_white(self) -> Self:
        if self.black_nits >= self.peak_nits:
            raise ValueError("black_nits must be below peak_nits")
        return self


class Protocol(Section):
    """What participants see and are asked."""

    task: Task = Field(
        "choice",
        description="A choice between two images, with or without “not sure”, or a rating of one: "
        "five-point quality (`acr`), five-point impairment beside the reference, or a slider.",
    )
    presentation: Literal["side-by-side", "with-reference", "toggle", "flicker"] = Field(
        "side-by-side", description="How the images of a choice are shown."
    )
    question: Line = Field("", description="Shown with every trial. Empty gives the task's usual question.")
    flicker_ms: int = Field(100, ge=30, le=5000, description="The length of one phase of flicker.")
    blank_ms: int = Field(250, ge=0, le=10_000, description="Grey between trials.")
    least_viewing_ms: int = Field(500, ge=0, le=60_000, description="No answer is taken sooner.")
    require_reference: bool = Field(
        False, description="Take no answer until the participant has looked at the references."
    )

    @property
    def is_rating(self) -> bool:
        """Whether participants rate one image, and do not choose between two."""
        return self.task in RATING_RANGES

    @property
    def shows_references(self) -> bool:
        """Whether the task may show an image's reference, which `acr` and `slider` never do."""
        return self.task not in ("acr", "slider")


class Session(Section):
    """What one session is made of."""

    trials: int = Field(60, ge=1, le=5000, description="Trials a session that count towards the scale.")
    easy_pairs: int | None = Field(
        None,
        ge=0,
        le=2500,
        description="How many of the trials are pairs that jodlab picks to be easy, so that guessing shows. "
        "Unless stated: a tenth, from 4 to 10, where the sampler avoids such pairs and guessers lose weight.",
    )
    training: int = Field(
        0, ge=0, le=100, title="Training trials", description="Easy trials with feedback, at the start."
    )
    traps: int = Field(0, ge=0, le=500, description="Easy trials hidden among the rest, to check attention.")
    repeats: int = Field(
        0,
        ge=0,
        le=500,
        title="Repeated trials",
        description="Earlier trials shown again, to measure consistency.",
    )
    identical: int = Field(
        0,
        ge=0,
        le=500,
        title="Identical pairs",
        description="Pairs of one image twice, to measure side bias.",
    )
    obvious: list[Label] = Field(
        [],
        max_length=1000,
        title="Obvious conditions",
        description="Conditions that anyone can tell from their reference, for training and traps: "
        "patterns such as `*_q10` or `lake/*`. One without a slash is matched to a condition's name; one "
        "with a slash also to `content/condition` and `dataset/content/condition`.",
    )
    stop_after_failed_traps: int | None = Field(
        None, ge=1, le=500, description="End a session as `failed_checks` at this many failed traps."
    )
    break_every: int | None = Field(None, ge=1, le=5000, description="Offer a break after so many trials.")

    @model_validator(mode="after")
    def _most_trials_are_not_easy(self) -> Self:
        if 2 * (self.easy_pairs or 0) > self.trials:
            raise ValueError("easy_pairs can be half of trials at most")
        return self


class Sampling(Section):
    """How pairs are chosen, and when the study has enough."""

    sampler: Literal["information", "similar-quality", "random", "all-pairs"] = Field(
        "information",
        description="`information` asks what narrows the intervals most; `similar-quality` is UPIQ's way.",
    )
    batch_size: int = Field(
        20, ge=1, le=10_000, description="Pairs a batch. Batches grow when a crowd would outrun the fits."
    )
    judgments_per_pair: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="Each by another person, where possible. Unless stated: 6, or 1 with `information`.",
    )
    max_repeats: int | None = Field(
        None, ge=1, le=10**6, title="Most judgments a pair", description="The most judgments of any one pair."
    )
    within_content: bool = Field(True, description="Allow pairs of two versions of one picture.")
    across_contents: bool = Field(True, description="Allow pairs of two pictures of one dataset.")
    across_datasets: bool = Field(True, description="Allow pairs from two datasets.")
    same: list[Label] = Field(
        [], max_length=50, title="Equal factors", description="Factors that must be equal within a pair."
    )
    pairs: list[tuple[ConditionKey, ConditionKey]] = Field(
        [],
        max_length=10_000,
        description="Judge only these pairs, with no sampler. An image is `[dataset, content, condition]`.",
    )
    budget: int | None = Field(None, ge=1, le=10**9, description="Stop at this many judgments.")
    target_width_jod: float | None = Field(
        None, gt=0, le=100, description="Stop when the median 95% interval of every dataset is this narrow."
    )
    seed: int = Field(0, ge=0, le=2**31 - 1, description="The same seed and answers give the same batches.")

    @property
    def repeats(self) -> int:
        """The judgments to ask of each pair in a batch, given the sampler's default and the cap."""
        wanted = self.judgments_per_pair or (1 if self.sampler == "information" and not self.pairs else 6)
        return min(wanted, self.max_repeats or wanted)


def with_implied_observer_model(analysis: Any) -> Any:
    """Add `equal` to settings of analysis, not yet validated, that name another tool's prior and no model."""
    prior = analysis.get("prior") if isinstance(analysis, dict) else None
    is_other = isinstance(prior, str) and prior.strip().lower() in ("pwcmp", "none")
    return {"observer_model": "equal"} | analysis if is_other else analysis


class Analysis(Section):
    """How scores are computed."""

    model: Literal["independent", "pooled"] = Field(
        "independent",
        description="`pooled` lets conditions with like factors inform each other, needing fewer judgments.",
    )
    prior: Literal["reduced-bias", "pwcmp", "none"] = Field(
        "reduced-bias", description="What keeps scores finite when a pair is unanimous."
    )
    observer_model: Literal["attention", "equal"] = Field(
        "attention",
        description="`attention` gives no weight to people who guess, since they shorten the scale. With the "
        "prior `pwcmp` or `none` it is `equal` unless stated. It never decides who is paid.",
    )

    @model_validator(mode="before")
    @classmethod
    def _other_priors_weigh_equally(cls, values: Any) -> Any:
        return with_implied_observer_model(values)

    @model_validator(mode="after")
    def _pooling_has_its_own_prior(self) -> Self:
        if self.model == "pooled" and self.prior != "reduced-bias":
            raise ValueError("the pooled model learns its own prior, so leave prior at reduced-bias")
        return self


class Exclusion(Section):
    """Whose answers stay out of the fit. This never decides who is paid."""

    max_failed_traps: int | None = Field(None, ge=0, le=500, description="Exclude those who fail more traps.")
    least_median_ms: int | None = Field(
        None, ge=0, le=60_000, description="Exclude those whose median answer is quicker."
    )
    flagged: bool = Field(
        False,
        title="Exclude the flagged",
        description="Exclude those whom screening flags as guessing or one-sided.",
    )
    unfinished: bool = Field(
        False,
        title="Exclude the unfinished",
        description="Leave out people until they have completed a session.",
    )


class Display(Section):
    """What participants' screens must do, and what is known about them."""

    allow_sdr_screens: bool = Field(
        False,
        description="Show HDR images, clipped, on screens that cannot show them, with a notice and "
        "the session marked. Otherwise such screens are turned away.",
    )
    profiles: list[Slug] = Field(
        [],
        max_length=100,
        title="Display profiles",
        description="Measured displays. Each has its own link, with `?display=NAME`.",
    )
    white_nits: float | None = Field(
        None, gt=0, le=10_000, description="SDR white of unmeasured screens, if you know it, in cd/m²."
    )
    black_nits: float = Field(0, ge=0, le=100, description="Their black. Used with `white_nits`.")
    peak_nits: float | None = Field(
        None, gt=0, le=10_000, description="Their HDR peak. Used with `white_nits`."
    )
    checks: list[Literal["headroom", "near-black", "sharpness", "pixels-per-degree"]] = Field(
        [], max_length=4, description="Tests that participants take before they start."
    )
    pixels_per_degree: float | None = Field(
        None, ge=1, le=1000, description="The angular resolution that participants see the screen at."
    )
    resample: bool | None = Field(
        None,
        description="Resize each dataset, in linear light, so that it keeps its own angular resolution "
        "at `pixels_per_degree`. It must be stated when the two differ.",
    )

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.resample and self.pixels_per_degree is None:
            raise ValueError("resample needs pixels_per_degree, the resolution to resample to")
        if self.white_nits is None and self.peak_nits is not None:
            raise ValueError("peak_nits needs white_nits")
        if self.white_nits and not self.black_nits < self.white_nits <= (self.peak_nits or self.white_nits):
            raise ValueError("black_nits, white_nits and peak_nits must rise in that order")
        return self


class Entry(Section):
    """Who may take part."""

    by: Literal["link", "code", "platform"] = Field(
        "link",
        title="Way in",
        description="Anyone with the link, holders of a lab code, or people sent by a crowd platform.",
    )
    id_parameter: Slug = Field(
        "PROLIFIC_PID",
        title="Name of the id parameter",
        description="Platforms: the parameter of the link that holds the participant's id.",
    )
    resume_by_id: bool = Field(
        False,
        description="Platforms: the id alone resumes a session in another browser. "
        "Right for Prolific; wrong for SONA, whose ids can be guessed.",
    )
    places: int | None = Field(None, ge=1, le=10**6, description="The most people who may take part.")
    sittings: int = Field(1, ge=1, le=100, description="Sessions that one person may complete.")


class Exit(Section):
    """What a participant is given for one way of ending: a code, a link, or both."""

    code: Line = Field("", description="A code to show.")
    url: Line = Field("", description="A link to send people to. `{id}` stands for their platform id.")

    @field_validator("url")
    @classmethod
    def _is_web_address(cls, url: str) -> str:
        if url and not url.lower().startswith(("https://", "http://")):
            raise ValueError("must begin with https:// or http://")
        return url


class Exits(Section):
    """What participants are given when their session ends."""

    complete: Exit = Exit()
    no_consent: Exit = Exit()
    unfit_display: Exit = Exit()
    failed_checks: Exit = Exit()


class Question(Section):
    """A closing question."""

    text: Label = Field(description="A question asked after the trials. Replying is optional.")
    options: list[Label] = Field([], max_length=30, description="Replies to choose from; none for free text.")


class Texts(Section):
    """Words for participants, in Markdown."""

    consent: Prose = Field("", description="If set, nobody starts without agreeing to it.")
    instructions: Prose = Field("", description="Shown above the explanation of the keys.")


class Study(Section):
    """A study's settings: its datasets, its protocol, its sampler and its rules for participants."""

    name: Slug = Field(description="Part of the study's links: letters, digits, hyphens and the like.")
    title: Line = Field("", description="What participants and reports call the study.")
    datasets: list[Dataset] = Field([], max_length=100)
    protocol: Protocol = Protocol()
    session: Session = Session()
    sampling: Sampling = Sampling()
    analysis: Analysis = Analysis()
    exclusion: Exclusion = Exclusion()
    display: Display = Display()
    entry: Entry = Entry()
    exits: Exits = Exits()
    texts: Texts = Texts()
    questions: list[Question] = Field([], max_length=20)

    @field_validator("datasets")
    @classmethod
    def _names_differ(cls, datasets: list[Dataset]) -> list[Dataset]:
        if len({dataset.name.casefold() for dataset in datasets}) < len(datasets):
            raise ValueError("two datasets have the same name")
        return datasets

    @property
    def easy_pairs(self) -> int:
        """How many of a session's trials are easy pairs. Ratings and listed pairs have none."""
        if self.protocol.is_rating or self.sampling.pairs:
            return 0
        if self.session.easy_pairs is not None:
            return self.session.easy_pairs
        weighs = self.analysis.observer_model == "attention"
        return usual_easy_pairs(self.session.trials, self.sampling.sampler) if weighs else 0

    def dataset(self, name: str) -> Dataset:
        """Return the settings of the dataset with this name, which must be one of the study's."""
        return next(dataset for dataset in self.datasets if dataset.name == name)


class DatasetSource(Dataset):
    """A dataset, and where its files are."""

    folder: Line = Field(".", description="One sub-folder for each content, the file `ref*` its reference.")
    table: Line = Field(
        "",
        description="A conditions table that adds factors, such as bitrates. With `file` and "
        "`is_reference` columns, or in UPIQ's form, it also says which files to take.",
    )


class Measurements(Section):
    """A table of earlier comparisons or ratings, or of the values of image metrics."""

    kind: Literal["comparisons", "ratings", "metrics"] = Field(description="What the table holds.")
    file: Line = Field("", description="CSV, TSV or xlsx.")
    dataset: Line = Field("", description="The dataset that it is about, if it has no column for that.")
    columns: list[Label] = Field(
        [], max_length=50, description="`role=column`, for columns that are not understood by their names."
    )
    polarity: Literal["better", "worse"] | None = Field(
        None, description="Whether the chosen image is the better or the worse one."
    )
    simulated: bool = Field(False, description="The table was not given by people. Results then say so.")


class StudyFile(Study):
    """A study with the files to load it from. Paths start at the study file's folder and stay inside it."""

    datasets: list[DatasetSource] = Field([], max_length=100)  # type: ignore[assignment]
    measurements: list[Measurements] = Field([], max_length=200)

    def settings(self) -> Study:
        """Return the study's own settings, without the paths that it is loaded from."""
        sources = {"measurements": True, "datasets": {"__all__": {"folder", "table"}}}
        return Study.model_validate(self.model_dump(exclude=sources))  # type: ignore[arg-type]
