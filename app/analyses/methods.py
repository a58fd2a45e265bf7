"""A methods paragraph from a study's records. What was not recorded is a visible gap, never a guess."""

from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import pandas as pd
from sqlalchemy import func, select

from app.analyses.findings import AnalysisInput
from app.base.database.schema import batches, judgments, pairs, participants, sessions, trials, visits
from app.base.words import join_with_and, plural
from app.results.data import ANSWERS, answers_to_fit, fetch_frame
from app.studies.records import condition_rows
from app.studies.spec import QUESTIONS
from app.studies.stimuli.render import sdr_display
from scaling import Scale

TASKS = {
    "choice": "chose between two images",
    "choice-or-unsure": "chose between two images or answered “not sure” (half a vote each way)",
    "acr": "rated one image on a five-point quality scale",
    "impairment": "rated one image beside its reference on a five-point impairment scale",
    "slider": "rated one image on a slider from 0 to 100",
}
PRESENTATIONS = {
    "side-by-side": "side by side, with each image's reference available on a key",
    "with-reference": "side by side, with their references in view",
    "toggle": "one at a time in the same place, switched by the observer",
    "flicker": "side by side, each alternating with its reference every {flicker_ms} ms",
}
PRIORS = {
    "reduced-bias": "Firth-style bias reduction",
    "pwcmp": "the prior of Perez-Ortiz and Mantiuk (arXiv:1712.03686)",
    "none": "no prior",
    "learned": "a Gaussian-process prior",
}


class MissingDetail(str):
    """A phrase that names something which jodlab did not record, and the authors must supply."""

    __slots__ = ()


def _stimuli(inputs: AnalysisInput) -> Iterator[str]:
    settings = inputs.study.settings
    with inputs.site.database.read() as connection:
        rows = condition_rows(connection, inputs.study.id)
    for dataset in settings.datasets:
        own = [row for row in rows if row.dataset == dataset.name]
        references = sum(row.is_reference for row in own)
        facts = []
        if not all(row.is_hdr for row in own):
            facts.append(f"SDR images stood for {sdr_display(dataset).describe().replace('cd/m2', 'cd/m²')}")
        if peaks := [row.info["max_nits"] for row in own if row.is_hdr]:
            facts.append(f"HDR images reached {max(peaks):,.0f} cd/m²")
        if dataset.crops:
            facts.append(f"{len(dataset.crops)} of the pictures were cropped")
        if (factor := own[0].info["resampled"]) != 1:
            facts.append(f"all were resampled by {factor:.3g} in linear light")
        size = f"{plural(len(own) - references, 'test image')} of {plural(references, 'picture')}"
        yield f"The dataset {dataset.name} had {size}; {join_with_and(facts)}."


def _procedure(inputs: AnalysisInput, used: pd.DataFrame) -> Iterator[str]:
    protocol, session = inputs.study.settings.protocol, inputs.study.settings.session
    yield f"Observers {TASKS[protocol.task]}, in answer to “{protocol.question or QUESTIONS[protocol.task]}”"
    how = "" if protocol.is_rating else PRESENTATIONS[protocol.presentation].format(**dict(protocol)) + ", "
    yield f"Images were shown in a web browser, {how}at one image pixel per device pixel on a grey surround."
    extras = {"training trial": session.training, "trap": session.traps, "repeated trial": session.repeats}
    if named := [
        plural(count, noun)
        for noun, count in (extras | {"identical pair": session.identical}).items()
        if count
    ]:
        yield f"Each session also held {join_with_and(named)}, which did not enter the scale."
    with inputs.site.database.read() as connection:
        of_easy_pairs = ANSWERS.join(pairs, (pairs.c.id == trials.c.pair_id) & pairs.c.easy)
        easy = (
            select(judgments.c.id).select_from(of_easy_pairs).where(judgments.c.track_id == inputs.track.id)
        )
        easy_share = used.id.isin(connection.scalars(easy).all()).mean()
    lengths = used.groupby("session_id").size()
    yield (
        f"{plural(used.participant_id.nunique(), 'observer')} gave {plural(len(used), 'judgment')} in "
        f"{plural(len(lengths), 'session')} (median {lengths.median():g} a session, "
        f"{used.response_ms.median() / 1000:.1f} s each)."
    )
    if easy_share:
        yield f"Of these, {easy_share:.0%} were of pairs chosen to be easy, so that guessing would show."
    yield MissingDetail(
        "how observers were recruited and paid, their ages and eyesight, and any ethics approval"
    )
    with inputs.site.database.read() as connection:
        query = select(batches.c.sampler, func.count()).where(batches.c.track_id == inputs.track.id)
        samplers = connection.execute(query.group_by(batches.c.sampler).order_by(batches.c.sampler)).all()
    drawn = join_with_and(f"{count:,} by the {name} sampler" for name, count in samplers)
    yield f"Trials were drawn in batches: {drawn}."


def _as_shown(inputs: AnalysisInput, used: pd.DataFrame) -> pd.DataFrame:
    """Join each judgment that the fit uses to the display that it was given on."""
    answers = select(*judgments.c["id", "session_id", "visit", "clipped_a", "clipped_b"])
    facts = select(
        *visits.c["session_id", "hdr_on_sdr", "pixels_per_degree", "profile"], visits.c.number.label("visit")
    )
    with inputs.site.database.read() as connection:
        given = fetch_frame(connection, answers.where(judgments.c.track_id == inputs.track.id))
        screens = fetch_frame(connection, facts.join(sessions).where(sessions.c.track_id == inputs.track.id))
    screens["light"] = screens.pop("profile").map(_light_of)
    return given[given.id.isin(used.id)].merge(screens)


def _light_of(profile: dict[str, Any]) -> str:
    """Describe what is known of a display's luminance; "" if it was only assumed."""
    if profile["provenance"] == "assumed":
        return ""
    span = f"{profile['black_nits']:.3g} to {profile['peak_nits']:,.0f} cd/m²"
    if profile["provenance"] == "declared":
        return f"displays declared, not measured, to give {span}"
    check = profile["verification"]
    error = f"mean error {check['mean_error']:.1%} on verification" if check else "not verified"
    return f"the display {profile['name']}, measured from {span} ({error})"


def _displays(shown: pd.DataFrame) -> Iterator[str]:
    shares = shown.light.value_counts(normalize=True)
    for light, share in shares.drop("", errors="ignore").items():
        yield f"{share:.0%} of the judgments were given on {light}."
    if "" in shares:
        yield MissingDetail(
            f"the displays' luminance, which was not measured for {shares['']:.0%} of the judgments"
        )
    if share := shown.hdr_on_sdr.astype(bool).mean():
        yield f"{share:.0%} of the judgments were given on SDR screens, which cut off HDR highlights."
    if (clipped := shown[["clipped_a", "clipped_b"]].astype(float).stack().mean()) >= 0.0005:
        yield f"On average, {clipped:.1%} of an image's pixels lay outside the display's range."
    resolution = shown.pixels_per_degree.astype(float)
    if resolution.notna().any():
        spread = f"{resolution.min():.0f} to {resolution.max():.0f}"
        yield f"The median resolution was {resolution.median():.0f} pixels per degree (range {spread})."
    if resolution.isna().any():
        yield MissingDetail(
            f"the viewing distance, not measured for {resolution.isna().mean():.0%} of the judgments"
        )
    yield MissingDetail("the room's lighting, which was not measured")


def _exclusions(inputs: AnalysisInput) -> Iterator[str]:
    rules = inputs.study.settings.exclusion
    query = select(participants.c.verdict).where(participants.c.track_id == inputs.track.id)
    with inputs.site.database.read() as connection:
        verdicts = Counter(connection.scalars(query.where(participants.c.verdict.is_not(None))))
    stated = {
        f"failed more than {plural(rules.max_failed_traps or 0, 'trap')}": rules.max_failed_traps is not None,
        f"had a median response time under {rules.least_median_ms} ms": rules.least_median_ms is not None,
        "were flagged by screening as guessing, one-sided or outlying": rules.flagged,
        "did not complete a session": rules.unfinished,
    }
    if applied := [words for words, applies in stated.items() if applies]:
        count = plural(len(inputs.data.excluded) - verdicts["exclude"], "observer")
        yield f"Rules excluded {count}, of those who {', or '.join(applied)}."
    if verdicts:
        count = plural(verdicts["exclude"], "observer")
        yield f"The experimenters excluded {count} and kept {verdicts['keep']} by hand."
    if inputs.data.excluded:
        yield "The numbers above leave the excluded out."
    else:
        yield "Nobody was excluded by a rule or by hand."


def _weights(scale: Scale) -> Iterator[str]:
    guessing = scale.attention.guessing
    if not guessing.answers:
        return
    if guessing.applied:
        yield (
            "A two-class mixture model told attentive observers from careless ones, by how well the other "
            "answers predicted their own."
        )
        yield from guessing.sentences()
    else:
        yield "Every observer's answers had the same weight."


def _scaling(inputs: AnalysisInput) -> Iterator[str]:
    scale = inputs.scale
    for row in inputs.data.imports:
        kind = f"simulated {row.kind}" if row.simulated else row.kind
        yield f"{plural(row.rows, 'row')} of earlier {kind} came from {row.name}."
    yield from _weights(scale)
    if not (scale.scores.se > 0).any():
        yield "Ratings were averaged into mean opinion scores; no comparisons linked them to JOD."
        return
    yield (
        "Scores in just-objectionable differences (JOD; one is a 75% preference) were fitted by jodlab "
        f"{version('jodlab')} under Thurstone's Case V with {PRIORS[scale.prior]}, references being 0."
    )
    if scale.model == "pooled":
        yield "That prior pooled the conditions over their factors, with weights learned from the judgments."
    if len(scale.rating_scales):
        yield "Ratings entered the same fit as a linear function of JOD (Perez-Ortiz et al., IEEE TIP, 2019)."
    widened = any(diagnostic.code == "observers-differ" for diagnostic in scale.diagnostics)
    yield f"Intervals are 95%{', widened for disagreement between observers' if widened else ''}."


def methods_paragraph(inputs: AnalysisInput) -> list[str]:
    """Write the sentences of a methods paragraph. Some are a `MissingDetail` instead of a sentence."""
    used = answers_to_fit(inputs.data.answers, inputs.data.excluded)
    sentences = list(_stimuli(inputs))
    if len(used):
        sentences += [*_procedure(inputs, used), *_displays(_as_shown(inputs, used))]
        sentences += _exclusions(inputs)
    else:
        sentences.append("No judgments were collected in this study.")
    if inputs.data.imports:
        sentences.append(MissingDetail("the source and the method of the earlier measurements"))
    return [*sentences, *_scaling(inputs)]
