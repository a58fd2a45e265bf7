"""How right the JOD unit is when some of a crowd guess: `python -m benchmarks.scaling_guessers`."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import scaling
from benchmarks.reporting import parts_asked, report, run_part
from benchmarks.timing import best_time
from harness import experiments as data
from harness.experiments import RealDesign, grid_of_conditions
from harness.guessers import (
    against_published_jpeg_ai,
    agreement,
    planted,
    simulated_crowd,
    spoiled_ratings,
    weightless,
)
from harness.upiq_shaped import simulate_upiq
from scaling.model.reading import read_observations
from scaling.observers.attention import Attention
from scaling.simulate import simulate_ratings

SHARES = (0.1, 0.3, 0.5)
RUNS = 20


def _light_field_design() -> RealDesign:
    return RealDesign.of(data.light_fields(), "Reference*")


def crowd() -> None:
    """Scale the JPEG AI study's plain answers, and compare with its published scores."""
    for label, options in (("equal weights", {"observer_model": "equal"}), ("pooled", {"model": "pooled"})):
        result = scaling.scale(data.jpeg_ai(), reference="*0ref*", **options)  # type: ignore[arg-type]
        found, held = against_published_jpeg_ai(result)
        print(f"JPEG AI, {label}: slope {found.slope:.3f}, RMSE {found.rmse_jod:.3f} JOD, {held:.0f}% held")
    result = scaling.scale(data.jpeg_ai(), reference="*0ref*")
    found, held = against_published_jpeg_ai(result)
    print(*result.attention.guessing.sentences())
    report("JPEG AI, by default: slope against the published scores", found.slope, 0.88, 1.12)
    report("  RMSE, JOD", found.rmse_jod, high=0.30)
    report("  intervals that hold the published score, %", held)


def _against_equal_weights(comparisons: pd.DataFrame, **options: Any) -> tuple[float, int]:
    """Return the slope of the default scores on those with equal weights, and how many got no weight."""
    weighed, equal = (scaling.scale(comparisons, observer_model=one, **options) for one in (None, "equal"))
    return agreement(weighed.fit.jod, equal.fit.jod).slope, len(weightless(weighed))


def harm() -> None:
    """Measure how far the default moves the scores of people who did look."""
    for label, table, options, margin in (
        ("Light fields", data.light_fields(), {"reference": "Reference*"}, 0.01),
        ("Tone mapping", data.tone_mapping(), {}, 0.01),
        ("NTIRE", data.ntire(), {"across_contents": True}, 0.03),
    ):
        slope = _against_equal_weights(table, **options)[0]
        report(f"{label}: slope against equal weights", slope, 1 - margin, 1 + margin)
    design = _light_field_design()
    for people, trials in ((300, 20), (100, 60), (20, 600)):
        crowds = (
            simulated_crowd(design, np.random.default_rng(seed), people, trials, 0, 0.3)
            for seed in range(RUNS)
        )
        slope, lost = np.mean(
            [_against_equal_weights(one, conditions=design.conditions) for one in crowds], 0
        )
        report(f"{people} honest people of unlike sensitivity, {trials} trials: slope", slope, 0.98, 1.02)
        report("  weighed down, %", 100 * lost / people, high=1)


def real() -> None:
    """Plant careless people among real ones, and compare with the fit of the real ones alone."""
    for label, (table, references) in (
        ("Light fields", (data.light_fields(), ["Reference*"])),
        ("HDR-VDC", data.hdr_vdc()),
    ):
        fit = partial(scaling.scale, reference=references)
        for share in SHARES:
            mixed = planted(table, share, np.random.default_rng(0))
            ours, theirs = (
                agreement(fit(mixed, prior=prior).fit.jod, fit(table, prior=prior).fit.jod)
                for prior in ("reduced-bias", "pwcmp")
            )
            report(f"{label}, {share:.0%} planted: slope against the clean fit", ours.slope, 0.97, 1.03)
            ratio = ours.rmse_jod / theirs.rmse_jod
            words = f"pwcmp's prior ({theirs.rmse_jod:.2f} JOD, slope {theirs.slope:.2f})"
            report(f"  RMSE over that of {words}", ratio, high=0.5)


def coverage() -> None:
    """Simulate crowds on the light fields' pairs, and count the intervals that hold the truth."""
    design = _light_field_design()
    tests = ~design.conditions["is_reference"].to_numpy()
    for people, trials in ((200, 60), (40, 600)):
        for share in SHARES:
            rows = []
            for seed in range(RUNS):
                table = simulated_crowd(design, np.random.default_rng(seed), people, trials, share)
                result = scaling.scale(table, conditions=design.conditions)
                scores, truth = result.scores[tests], design.jod[tests]
                covered = ((scores["jod_low"] <= truth) & (truth <= scores["jod_high"])).mean()
                found = sum(int(name[1:]) < share * people for name in weightless(result)) / (share * people)
                rows.append((100 * covered, agreement(result.fit.jod, design.jod).slope, 100 * found))
            covered, slope, found = np.mean(rows, axis=0)
            report(f"{people} people, {trials} trials, {share:.0%} careless: coverage, %", covered, 93, 97)
            print(f"  slope {slope:.3f}; {found:.0f}% of the careless were found")


def ratings() -> None:
    """Simulate raters of whom 20% guess and 10% answer backwards, and compare the means with the truth."""
    conditions = grid_of_conditions(10, 15)
    rows = []
    for seed in range(RUNS):
        rng = np.random.default_rng(seed)
        jod = np.where(conditions["is_reference"], 0, -rng.uniform(0, 5, len(conditions)))
        table = spoiled_ratings(simulate_ratings(conditions, jod, 60, rng), 12, 6, rng)
        table = table.groupby("observer").sample(40, random_state=seed)
        results = [
            scaling.mean_opinion_scores(table, conditions, observer_model=one) for one in (None, "equal")
        ]
        careless = [int(name[1:]) < 18 for name in weightless(results[0])]
        slopes = [
            np.polyfit(conditions.assign(jod=jod).merge(one.scores)["jod"], one.scores["mos"], 1)[0]
            for one in results
        ]
        rows.append((*slopes, 100 * sum(careless) / 18, 100 * careless.count(False) / 42))
    slope, equal, found, wronged = np.mean(rows, axis=0)
    report(
        f"60 raters of 40 conditions each: slope of the means ({equal:.2f} with equal weights)",
        slope,
        0.97,
        1.03,
    )
    report("  careless raters found, %", found)
    report("  other raters weighed down, %", wronged, high=1)


def speed() -> None:
    """Time the default against equal weights at UPIQ's size and ten times it, with and without guessers."""
    for times in (1, 10):
        study, rng = simulate_upiq(times=times), np.random.default_rng(0)
        for share in (0, 0.3):
            table = study.comparisons
            names = table["observer"].unique()
            guesses = table["observer"].isin(names[rng.random(len(names)) < share])
            table["choice"] = table["choice"].mask(guesses, rng.choice(["a", "b"], len(table)))
            table["observer"] = table["observer"].astype("category")
            tables = table, spoiled_ratings(study.ratings, round(24 * share), 0, rng), study.conditions
            observations, repeats = read_observations(*tables), 5 if times == 1 else 1
            calls = {
                "scores from tables": lambda weighs, tables=tables: (
                    scaling.scale(*tables, observer_model="attention" if weighs else "equal").scores
                ),
                "the fit alone": lambda weighs, observations=observations: (
                    Attention(observations, weighs).fit
                ),
            }
            for label, call in calls.items():
                equal, weighed = (best_time(partial(call, weighs), repeats)[0] for weighs in (False, True))
                words = f"{times} x UPIQ, {share:.0%} guess: {label}, over {equal:.2f} s"
                report(words, weighed / equal, high=2)


def main() -> None:
    """Run the parts that the command line names."""
    parts = {part.__name__: part for part in (crowd, harm, real, coverage, ratings, speed)}
    for name in parts_asked(__doc__, list(parts)):
        run_part(name, parts[name])


if __name__ == "__main__":
    main()
