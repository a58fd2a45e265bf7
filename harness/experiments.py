"""The public data and the simulations that the scaling benchmarks and tests share."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import scaling
from scaling.arrays import Floats, Ints
from scaling.keys import KEY
from scaling.simulate import ObserverPanel, simulate_comparisons
from scaling.tables import Layout, read_comparisons, read_ratings

# In these scenes of HDR-VDC the source was 1080p; in the others it was 4K.
_HD_SCENES = ("Bistro", "FishingCloseshot", "Showgirl01", "SmithHammering")


class NoPublicData(SystemExit):
    """The public data is needed and absent. Uncaught, this ends a benchmark with its message alone."""


def data_folder() -> Path:
    """Return the folder of public data that JODLAB_REFERENCE_DATA names, or raise `NoPublicData`."""
    folder = os.environ.get("JODLAB_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        raise NoPublicData(
            "This needs the public data that docs/benchmarks.md lists. "
            "Set JODLAB_REFERENCE_DATA to its folder."
        )
    return Path(folder).resolve()


def tone_mapping() -> pd.DataFrame:
    """Read pwcmp's example of comparisons between tone-mapping operators (Eilertsen et al.)."""
    return read_comparisons(data_folder() / "pairs/pwcmp/ex3_tmo_cmp_data.csv")


def light_fields() -> pd.DataFrame:
    """Read pwcmp's example of comparisons between distorted light fields (Adhikarla et al.)."""
    return read_comparisons(data_folder() / "pairs/pwcmp/lf_quality_pwcmps.csv")


def jpeg_ai() -> pd.DataFrame:
    """Read the JPEG AI study's plain triplets (Jenadeleh et al.), whose answers name the worse image."""
    return read_comparisons(data_folder() / "pairs/jpeg-ai/ptc_responses.csv.gz", Layout(polarity="worse"))


def ntire() -> pd.DataFrame:
    """Read the screened crowd of NTIRE 2025's challenge on enhancing video, about eight answers a person."""
    return read_comparisons(data_folder() / "pairs/ntire25/votes.csv.gz", Layout(polarity="better"))


def hdr_vdc() -> tuple[pd.DataFrame, list[str]]:
    """Read HDR-VDC's comparisons on the bright display, and return them with globs for the references."""
    path = data_folder() / "pairs/hdr-vdc/bright_display_experiment_data.csv"
    comparisons = read_comparisons(path, Layout.parse(["a=1", "b=0"]))
    return comparisons, ["H_3840x2160_*", *(f"{scene}/H_1920x1080_*" for scene in _HD_SCENES)]


def live_vqa() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read the crowd's comparisons on LIVE VQA, and LIVE's DMOS. Condition 1 is each reference."""
    folder = data_folder() / "pairs-and-ratings"
    layout = Layout(n=29, pattern=r"(?P<content>[a-z]+)(?P<condition>\d+)_")
    return read_comparisons(folder / "live_vqa_comparisons.csv"), read_ratings(
        folder / "live_vqa_dmos.csv", layout
    )


@dataclass(frozen=True)
class RealDesign:
    """The pairs of a real experiment, with the scores that it found as the truth."""

    conditions: pd.DataFrame
    jod: Floats
    first: Ints
    second: Ints

    @staticmethod
    def of(comparisons: pd.DataFrame, reference: str | None = None) -> "RealDesign":
        """Scale real comparisons under pwcmp's prior, and keep their pairs and those scores."""
        result = scaling.scale(comparisons, reference=reference, prior="pwcmp")
        pairs = result.fit.observations.pairs
        return RealDesign(result.conditions, result.fit.jod, pairs.first, pairs.second)

    def simulate(
        self, per_pair: int, observers: int, taste_sd_jod: float, rng: np.random.Generator
    ) -> pd.DataFrame:
        """Repeat the experiment, each pair being judged by `per_pair` people drawn from `observers`."""
        who = rng.random((len(self.first), observers)).argsort(axis=1)[:, :per_pair].ravel()
        panel = ObserverPanel.draw(observers, len(self.jod), rng, taste_sd_jod)
        a, b = np.repeat(self.first, per_pair), np.repeat(self.second, per_pair)
        return simulate_comparisons(self.conditions, self.jod, a, b, rng, who, panel)


def grid_of_conditions(contents: int, tests: int, dataset: str = "") -> pd.DataFrame:
    """Return a conditions table in which each content has `ref`, then `t1`, `t2` and so on."""
    names = ["ref", *(f"t{number + 1}" for number in range(tests))]
    table = pd.DataFrame(
        [(dataset, f"c{content}", name) for content in range(contents) for name in names], columns=KEY
    )
    return table.assign(is_reference=table["condition"] == "ref")


def careless_crowd(
    rng: np.random.Generator, furthest_jod: float = 2.0, observers: int = 60, trials: int = 120
) -> tuple[pd.DataFrame, set[str]]:
    """Simulate a study in which a fifth of the observers are careless, and return it with their names.

    It has 10 contents of 15 versions, in pairs less than `furthest_jod` apart. Half of the careless guess,
    and the rest always choose one side.
    """
    conditions = grid_of_conditions(10, 15)
    jod = np.where(conditions["is_reference"], 0, -rng.uniform(0, 5, len(conditions)))
    content, distance = np.arange(len(jod)) // 16, np.abs(jod[:, None] - jod)
    allowed = np.argwhere((content[:, None] == content) & (distance > 0) & (distance < furthest_jod))
    a, b = rng.choice(allowed, observers * trials).T
    who = np.repeat(np.arange(observers), trials)
    table = simulate_comparisons(
        conditions, jod, a, b, rng, who, ObserverPanel.draw(observers, len(jod), rng, 0.3)
    )
    careless = rng.choice(observers, observers // 5, replace=False)
    for place, observer in enumerate(careless):
        table.loc[who == observer, "choice"] = rng.choice(
            [["a", "b"], ["a"], ["a", "b"], ["b"]][place % 4], trials
        )
    return table, {f"o{observer}" for observer in careless}
