"""How fast scaling is, against peers at equal accuracy: `python -m benchmarks.scaling_speed [PART...]`.

The parts are `lbfgs` (1 min), `choix` (2 min), `growth` (2 min) and `bootstrap` (1 min); all by default.
Only `bootstrap` needs the public data.

Each peer is first run to convergence. It is then timed with the loosest setting that leaves every score as
near to that answer as jodlab's own tolerance, and the distance that each really reached is printed.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import choix
import numpy as np

import scaling
from benchmarks.reporting import parts_asked, report, run_part
from benchmarks.timing import best_time
from harness import lbfgs
from harness.equal_accuracy import (
    ChoixSteps,
    converged_point,
    distance_jod,
    lbfgs_iterations,
    loosest_tolerance,
    win_list,
    win_matrix,
)
from harness.experiments import light_fields
from harness.upiq_shaped import RATING_LINES, read_tables, simulate_upiq
from scaling.arrays import Floats
from scaling.inference.bootstrap import draw, refit
from scaling.model.factorisation import one_blas_thread
from scaling.model.fitting import Fit, fit
from scaling.model.likelihood import Likelihood
from scaling.model.observations import Observations, Pairs
from scaling.model.order import DataOrder
from scaling.model.reading import read_observations

T = TypeVar("T")

BATCH = 600
RESAMPLES = 500
# jodlab's own tolerances, for a large fit and for a resample. The peers are held to the same.
FIT_ACCURACY_JOD, RESAMPLE_ACCURACY_JOD = 0.01, 0.05
# The resamples on which distances are measured and choix's tolerance is chosen.
CHECKED_RESAMPLES = 50
# A tolerance that a user of choix might think enough, though it leaves the least judged conditions far off.
ROUGH_TOLERANCE = 1e-3
# choix's regularisation, without which it has no answer for a condition that never lost.
UPIQ_ALPHA, RESAMPLE_ALPHA = 1e-4, 0.01


def timed(label: str, job: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """Print the best wall time of a job, and return it with the job's result."""
    seconds, result = best_time(job, repeats)
    report(f"{label}, s", seconds)
    return seconds, result


def run_command(folder: Path) -> float:
    """Run `jodlab scale` in a new process, and return its peak memory in GB (NaN on Windows)."""
    options = ["--ratings", "ratings.csv", "--conditions", "conditions.csv", "-o", "scores.csv"]
    command = [sys.executable, "-m", "jodlab", "scale", "comparisons.csv", *options]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        if sys.platform == "win32":
            status, peak_gb = process.wait(), float("nan")
        else:
            _, status, usage = os.wait4(process.pid, 0)
            peak_gb = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    if status:
        sys.exit(f"jodlab scale failed in {folder}.")
    return peak_gb


def time_jodlab(label: str, data: Observations, start_jod: Floats | None = None) -> float:
    """Print and return the seconds of jodlab's fit, and print how far it is from convergence."""
    seconds, fitted = timed(label, partial(fit, data, start_jod=start_jod), 3)
    converged = fitted.centred(converged_point(fitted.solution.point).theta)[: data.size]
    report("  distance from convergence, JOD", distance_jod(fitted.jod, converged), high=FIT_ACCURACY_JOD)
    return seconds


def time_lbfgs(label: str, data: Observations, start: Floats) -> float:
    """Print and return the seconds of L-BFGS-B: with one BLAS thread or with all, whichever is quicker."""
    with one_blas_thread():
        iterations, converged = lbfgs_iterations(data, start, FIT_ACCURACY_JOD)
        job = partial(lbfgs.minimise, data, start, maxiter=iterations, ftol=0, gtol=0)
        seconds, unknowns = best_time(job, 2)
    seconds = min(seconds, best_time(job)[0])
    report(f"{label}, {iterations} iterations, s", seconds)
    distance = distance_jod(unknowns[: data.size], converged)
    report("  distance from convergence, JOD", distance, high=FIT_ACCURACY_JOD)
    return seconds


def against_lbfgs(folder: Path) -> None:
    """Time a cold fit and a warm refit of the joint model, and then what a user waits for."""
    comparisons, ratings, conditions = read_tables(folder)
    data = read_observations(comparisons, ratings, conditions)
    cold = lbfgs.cold_start(data, np.sign([RATING_LINES[name].a for name in data.rating_scales]))
    baseline = time_lbfgs("L-BFGS-B", data, cold)
    report("  times as fast as L-BFGS-B", baseline / time_jodlab("Fit", data), low=8)

    earlier = read_observations(comparisons[:-BATCH], ratings, conditions)
    with one_blas_thread():
        warm = lbfgs.minimise(earlier, cold, ftol=1e-14, gtol=0)
    theirs = time_lbfgs(f"L-BFGS-B, warm after {BATCH} more judgments", data, warm)
    ours = time_jodlab("Warm refit", data, fit(earlier).jod)
    report("  times as fast as the warm L-BFGS-B", theirs / ours)
    report("  times as fast as the cold L-BFGS-B", baseline / ours, low=20)

    timed(
        "scale() from DataFrames, with intervals",
        lambda: scaling.scale(comparisons, ratings, conditions).scores,
        3,
    )
    command, _ = timed("Whole command", partial(run_command, folder), 3)
    report("  share of the cold L-BFGS-B's time", command / baseline, high=0.5)


def choix_solvers(wins: Floats) -> dict[str, Callable[..., Floats]]:
    """Return choix's two I-LSR solvers by name, each with these wins in the form that it takes."""
    return {
        "ilsr_pairwise": partial(choix.ilsr_pairwise, len(wins), win_list(wins), max_iter=1000),
        "ilsr_pairwise_dense": partial(choix.ilsr_pairwise_dense, wins, max_iter=1000),
    }


def against_choix(folder: Path) -> None:
    """Time jodlab's joint fit against choix, which fits the comparisons alone and may use every core."""
    data = read_observations(*read_tables(folder))
    ours, wins = time_jodlab("Fit", data), win_matrix(data.pairs, data.size)
    steps, solvers = ChoixSteps(wins, UPIQ_ALPHA), choix_solvers(wins)
    equal = loosest_tolerance(steps.distance_at, FIT_ACCURACY_JOD)
    for tolerance, allowed_jod, least in ((equal, FIT_ACCURACY_JOD, 40), (ROUGH_TOLERANCE, np.inf, -np.inf)):
        times = []
        for name, solver in solvers.items():
            job = partial(solver, alpha=UPIQ_ALPHA, tol=tolerance)
            seconds, found = timed(f"choix.{name}, tol={tolerance:.1e}", job)
            report("  distance from convergence, JOD", steps.distance_jod(found), high=allowed_jod)
            times.append(seconds)
        report("  times as fast as the quicker of the two", min(times) / ours, low=least)


def growth(folder: Path) -> None:
    """Time the command, and the fit with its intervals, at UPIQ's size and at ten times it."""
    large = folder / "ten-times"
    simulate_upiq(times=10).write(large)
    small_seconds, _ = timed("Whole command", partial(run_command, folder), 2)
    large_seconds, peak_gb = timed("Whole command at ten times the size", partial(run_command, large))
    report("  times as long", large_seconds / small_seconds, high=15)
    report("  peak memory, GB", peak_gb, high=4)

    def with_intervals(data: Observations) -> object:
        return scaling.Scale(fit(data)).scores

    small_seconds, large_seconds = (
        timed(label, partial(with_intervals, read_observations(*read_tables(source))), 2)[0]
        for label, source in (
            ("Fit and intervals", folder),
            ("Fit and intervals at ten times the size", large),
        )
    )
    report("  times as long", large_seconds / small_seconds, high=15)


def _wins_by_scene(data: Observations, pairs: Pairs) -> list[Floats]:
    wins = win_matrix(pairs, data.size)
    return [wins[np.ix_(*[data.content == scene] * 2)] for scene in np.unique(data.content)]


def _refit_distance_jod(whole: Fit, resample: Likelihood) -> float:
    converged = converged_point(resample.at(whole.solution.point.theta))
    return distance_jod(refit(whole, resample), whole.centred(converged.theta))


def bootstrap(_: Path) -> None:
    """Time resamples of the light fields. Both sides start each from their own fit of all the data.

    jodlab's time includes reading the table, drawing the resamples and the intervals; choix's is its fits
    alone. The distance from convergence is that of the worst score in the median resample.
    """
    comparisons, rng = light_fields(), np.random.default_rng(0)
    label = f"{RESAMPLES} resamples of 14 scenes"
    ours, _scores = timed(label, lambda: scaling.scale(comparisons, bootstrap=RESAMPLES).scores)
    whole = scaling.scale(comparisons).fit
    data, order = whole.observations, DataOrder(whole.observations)
    resamples = [draw(whole, order, rng) for _resample in range(RESAMPLES)]
    distance = np.median([_refit_distance_jod(whole, each) for each in resamples[:CHECKED_RESAMPLES]])
    report("  distance from convergence, JOD", float(distance), high=RESAMPLE_ACCURACY_JOD)

    starts = [
        choix.ilsr_pairwise_dense(wins, RESAMPLE_ALPHA, max_iter=1000)
        for wins in _wins_by_scene(data, data.pairs)
    ]
    problems = [list(zip(_wins_by_scene(data, each.pairs), starts, strict=True)) for each in resamples]
    steps = [
        [ChoixSteps(wins, RESAMPLE_ALPHA, start) for wins, start in scenes]
        for scenes in problems[:CHECKED_RESAMPLES]
    ]

    def distance_at(tolerance: float) -> float:
        return float(np.median([max(scene.distance_at(tolerance) for scene in scenes) for scenes in steps]))

    tolerance, totals = loosest_tolerance(distance_at, RESAMPLE_ACCURACY_JOD), dict[str, float]()
    for wins, start in (problem for scenes in problems for problem in scenes):
        for name, solver in choix_solvers(wins).items():
            job = partial(solver, alpha=RESAMPLE_ALPHA, initial_params=start, tol=tolerance)
            totals[name] = totals.get(name, 0) + best_time(job)[0]
    for name, total in totals.items():
        report(f"choix.{name} on the same resamples, tol={tolerance:.1e}, s", total)
    report("  distance from convergence, JOD", distance_at(tolerance), high=RESAMPLE_ACCURACY_JOD)
    report("  times as fast as the quicker of the two", min(totals.values()) / ours, low=5)


def main() -> None:
    """Run the parts that the command line names."""
    parts = {"lbfgs": against_lbfgs, "choix": against_choix, "growth": growth, "bootstrap": bootstrap}
    asked = parts_asked(__doc__, list(parts))
    with tempfile.TemporaryDirectory() as folder:
        simulate_upiq().write(Path(folder))
        for name in asked:
            run_part(name, partial(parts[name], Path(folder)))


if __name__ == "__main__":
    main()
