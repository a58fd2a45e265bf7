"""What each column of the exports means. The archive and the manual both print this."""

COLUMNS = {
    "dataset, content, condition": "Name an image. In comparisons they end in `_a` (left, or first) and "
    "`_b`.",
    "choice": "The better image: `a`, `b`, or `tie` for “not sure”, which counts half a vote each way.",
    "observer": "A participant. Imported observers keep apart from those of the study.",
    "count": "How many judgments the row stands for.",
    "rating_scale": "Ratings with one name here share a scale. Those given in the study are `study`.",
    "rating, mean, sd, n": "One rating, or an imported summary of `n` ratings.",
    "reference_a, reference_b, is_reference": "Whether the image is its content's reference, whose JOD is 0.",
    "trial, session, sitting, position": "The trial's id, its session, the person's sitting, and its "
    "place there.",
    "batch": "The round of sampling that chose the pair.",
    "kind": "`test` and `earlier` (imported) rows count. `training`, `trap`, `repeat`, `identical` and "
    "`preview` "
    "rows do not. In sessions: `real`, `simulated` or `preview`.",
    "simulated": "Not given by a person. In scores: some input of the fit was not.",
    "excluded, exclusion_reason": "The observer is left out of the fit, and why.",
    "observer_traps, observer_failed_traps, observer_kept": "The observer's traps in all, how many they "
    "failed, and whether they were kept by hand. These bear on their weight.",
    "weight, weight_reason": "In sessions: the observer's weight in the newest fit, 0 or 1, and why.",
    "correct": "For traps and training: whether the answer was the right one.",
    "issued_at, answered_at, started_at, consented_at, seen_at, loaded_at": "The server's time, ISO "
    "8601, UTC.",
    "response_ms": "How long the images were on the screen before the answer.",
    "reference_views, toggles, pans": "How often the references were called up, images switched, and panned.",
    "focus_losses, pauses, reloads": "How often the window lost focus, the trial paused, and the page "
    "reloaded.",
    "clipped_a, clipped_b": "The share of the image's pixels that the display could not show.",
    "frames": "For flicker: the phases shown, with their frames and milliseconds, as JSON.",
    "visit": "Counts a session's page loads. Each has its row in displays.",
    "hdr_display, hdr_on_sdr": "The screen showed HDR; the study has HDR images, and this screen did not.",
    "luminance": "How the display's light is known: `measured`, `declared` or `assumed`.",
    "pixels_per_degree": "From the display's profile or the participant's check; empty if not known.",
    "profile, facts, checks": "The display profile's name; what the browser reported; the checks' results.",
    "outcome, outcome_reason": "`complete`, `no_consent`, `unfit_display` or `failed_checks`; empty if "
    "unfinished.",
    "answered, total, trap_failures, load_failures": "A session's answers, trials, failed traps and "
    "failed loads.",
    "file": "The image's file. Further columns of conditions are factors.",
    "jod, se, jod_low, jod_high": "The score, its standard error and its 95% interval. Higher is better.",
    "component, anchored": "Scores compare only within a component. Component 0 is anchored to the "
    "references.",
    "comparisons, ratings": "In scores: how many judgments and ratings the condition has.",
    "basis": "Under the pooled model: `measured`, or `inferred` or `predicted` from like conditions.",
    "model, prior, observer_model, fit": "How the scores were made, and the fit's id.",
    "external_id, pay, completed, answers": "In payments: the platform id or lab code, whether to pay, and "
    "the person's completed sessions and answers.",
}


def dictionary_markdown() -> str:
    """Return the meaning of every exported column, as a Markdown table."""
    rows = (
        f"| {', '.join(f'`{name}`' for name in names.split(', '))} | {text} |"
        for names, text in COLUMNS.items()
    )
    return "\n".join(["| Columns | Meaning |", "| --- | --- |", *rows])
