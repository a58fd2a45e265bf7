"""Real experiments with their factors, and the measures that the pooling and sampling benchmarks share."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

import scaling
from harness.experiments import grid_of_conditions, hdr_vdc, jpeg_ai, light_fields
from scaling import Scale
from scaling.arrays import Floats
from scaling.keys import KEY
from scaling.model.observations import share_for_a
from scaling.model.thurstone import choice_probability
from scaling.planning import SimulatedProtocol, simulate_study
from scaling.planning.forecast import errors_jod

_FIRST_SEED = 100


@dataclass(frozen=True)
class Experiment:
    """A real experiment: its comparisons, and its conditions with a column for each factor."""

    name: str
    comparisons: pd.DataFrame
    conditions: pd.DataFrame

    @cached_property
    def truth(self) -> Floats:
        """The independent scores from all judgments, which simulated observers take as the truth.

        Pooled scores would be smooth in the factors, and so would flatter the pooled model.
        """
        return scaling.scale(self.comparisons, conditions=self.conditions, observer_model="equal").fit.jod

    @property
    def tests(self) -> int:
        """The number of conditions that are not references."""
        return int((~self.conditions["is_reference"]).sum())

    def log_loss(self, jod: Floats, held_out: pd.DataFrame) -> float:
        """Return the mean negative log-probability, in nats, that these scores give to held-out choices."""
        known = pd.MultiIndex.from_frame(self.conditions[KEY])
        a, b = (
            known.get_indexer(pd.MultiIndex.from_frame(held_out[[f"{part}_{side}" for part in KEY]]))
            for side in "ab"
        )
        chance, share = choice_probability(jod[a] - jod[b]).clip(1e-6, 1 - 1e-6), share_for_a(held_out)
        return float(-np.mean(share * np.log(chance) + (1 - share) * np.log(1 - chance)))


def _experiment(name: str, comparisons: pd.DataFrame, references: list[str], factors: str) -> Experiment:
    conditions = scaling.scale(comparisons, reference=references).conditions
    return Experiment(name, comparisons, conditions.join(conditions["condition"].str.extract(factors)))


def light_field_experiment() -> Experiment:
    """Load the light fields, with the kind and level of distortion as factors."""
    return _experiment("light fields", light_fields(), ["Reference*"], r"(?P<kind>.+)_(?P<level>\d+)")


def hdr_vdc_experiment() -> Experiment:
    """Load HDR-VDC, with bitrate, width and viewing distance as factors, read from the conditions' names."""
    factors = r"(?P<bitrate>.)_(?P<width>\d+)x\d+_bright_(?P<distance>.+)"
    return _experiment("HDR-VDC", *hdr_vdc(), factors)


def jpeg_ai_experiment() -> Experiment:
    """Load the JPEG AI study, with codec and level as factors."""
    return _experiment("JPEG AI", jpeg_ai(), ["*0ref*"], r"PTC_\d+_(?P<codec>.+)_(?P<level>\d+)\.png")


def shuffled(conditions: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Make the factors useless, by shuffling them within each content.

    Names become unique too, since the pooled model takes a name that contents share as a factor.
    """
    tests = conditions[~conditions["is_reference"]]
    donors = tests.index.to_series().groupby(tests["content"]).transform(rng.permutation)
    result = conditions.assign(condition=[f"v{row}" for row in range(len(conditions))])
    factors = conditions.columns.difference([*KEY, "is_reference"])
    result.loc[tests.index, factors] = conditions.loc[donors, factors].to_numpy()
    return result


def final_fit(
    conditions: pd.DataFrame, truth: Floats, protocol: SimulatedProtocol, budget: int, seed: int
) -> Scale:
    """Simulate a whole study of `budget` judgments, and return its last fit."""
    return deque(simulate_study(conditions, truth, protocol, budget, seed), maxlen=1)[0][1]


def mean_square_error(result: Scale, truth: Floats) -> float:
    """Return the mean squared error of the test conditions' scores, in JOD squared."""
    return float(np.nanmean(errors_jod(result, truth)[0] ** 2))


def coverage(result: Scale, truth: Floats) -> float:
    """Return the share of the test conditions' 95% intervals that hold the truth."""
    error, placed = errors_jod(result, truth)
    half = result.uncertainty.unknowns.half_width()[np.flatnonzero(~result.fit.observations.is_reference)]
    return float(np.mean(np.abs(error[placed]) <= half[placed]))


def twenty_conditions_rmse(sampler: str, seeds: int) -> float:
    """Return a sampler's RMSE in JOD for 20 conditions over 10 JOD, from 190 judgments in batches of 19."""
    conditions, squares = grid_of_conditions(1, 19).assign(is_reference=False), []
    for seed in range(seeds):
        truth = np.random.default_rng(1000 + seed).uniform(0, 10, 20)
        result = final_fit(conditions, truth, SimulatedProtocol(sampler, batch_size=19, growth=0), 190, seed)
        squares.append(mean_square_error(result, truth))
    return float(np.sqrt(np.mean(squares)))


def held_out_loss(experiment: Experiment, whole: int, used: int, seed: int, model: str, prior: str) -> float:
    """Return the held-out log-loss of a fit to the first `used` judgments, in an order drawn from `seed`.

    The judgments after the first `whole` are held out, so fits of different sizes are judged on the same
    ones. Everyone weighs the same, as under pwcmp's prior, so that the models alone differ.
    """
    order = np.random.default_rng(_FIRST_SEED + seed).permutation(len(experiment.comparisons))
    fitted, held_out = (experiment.comparisons.take(rows) for rows in (order[:used], order[whole:]))
    result = scaling.scale(
        fitted, conditions=experiment.conditions, model=model, prior=prior, observer_model="equal"
    )
    return experiment.log_loss(result.provisional, held_out)
