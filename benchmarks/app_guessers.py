"""The JOD unit from whole studies over HTTP, with a careless crowd: `python -m benchmarks.app_guessers`.

Every setting is the default, so sessions have 60 trials. Of the 60 simulated people, 30% guess or keep to one
side. Nothing is timed, so the machine may be busy.
"""

import tempfile
from pathlib import Path

import numpy as np

from app.rehearsal.crowd import Rehearsal, rehearse
from app.rehearsal.observers import simulated_jod
from benchmarks.reporting import report, seeds_asked
from harness.guessers import agreement
from harness.images import write_images
from harness.servers import Served
from photometry import read_image

PEOPLE = 60
CARELESS = 0.3


def rehearsed(served: Served, seed: int) -> tuple[float, ...]:
    """Rehearse one study.

    Return the slope of its scores on the truth, that slope with equal weights, and the percentages of
    intervals that hold the truth, of the careless who got no weight, and of the others who got none.
    """
    folder = write_images(served.folder / str(seed), contents=5, levels=(2, 4, 7, 12, 20, 40), seed=seed)
    name, link = served.study(folder)
    played = rehearse(link, Rehearsal(PEOPLE, at_once=20, careless=CARELESS, seed=seed), lambda _: None)
    scores = served.table(name, "scores").query("se > 0")
    truth = np.array(
        [
            simulated_jod(*(read_image(folder / content / f"{one}.png").light for one in (condition, "ref")))
            for content, condition in zip(scores.content, scores.condition, strict=True)
        ]
    )
    slope = agreement(scores.jod.to_numpy(), truth).slope
    guessing = served.server.get(f"/api/v1/studies/{name}/progress").json()["fit"]["summary"]["guessing"]
    weight = served.table(name, "sessions").set_index("session").weight
    lost = [
        100 * np.mean([weight[one.session] == 0 for one in played if (one.habit != "honest") == careless])
        for careless in (True, False)
    ]
    covered = 100 * ((scores.jod_low <= truth) & (truth <= scores.jod_high)).mean()
    return slope, slope * guessing["unit_ratio"], covered, *lost


def main() -> None:
    """Print each study's slope, and the means over all."""
    seeds, rows = seeds_asked(__doc__, 5), []
    with tempfile.TemporaryDirectory() as scratch:
        served = Served(Path(scratch))
        try:
            for seed in range(seeds):
                rows.append(rehearsed(served, seed))
                report(f"Study {seed + 1}: slope against the truth", rows[-1][0])
        finally:
            served.close()
    slope, equal, covered, found, wronged = np.mean(rows, axis=0)
    report("Mean slope against the truth", slope, 0.93, 1.07)
    report("  with equal weights", equal)
    report("  intervals that hold the truth, %", covered)
    report("  careless people given no weight, %", found)
    report("  others given no weight, %", wronged)


if __name__ == "__main__":
    main()
