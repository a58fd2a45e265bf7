"""Crowds in which some people do not look, real and simulated, and how well a fit copes with them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import scaling
from harness import experiments
from harness.experiments import RealDesign
from scaling.arrays import Floats
from scaling.keys import KEY
from scaling.model.thurstone import choice_probability
from scaling.simulate import simulate_comparisons


class Agreement(NamedTuple):
    """Scores against right ones: their slope through zero, and the root mean square of their errors."""

    slope: float
    rmse_jod: float


def agreement(jod: Floats, right_jod: Floats) -> Agreement:
    """Compare the scores that are known on both sides, leaving out the references, which are 0 by rule."""
    known = np.isfinite(jod + right_jod) & (right_jod != 0)
    jod, right_jod = jod[known], right_jod[known]
    return Agreement(jod @ right_jod / (right_jod @ right_jod), np.sqrt(np.mean((jod - right_jod) ** 2)))


def against_published_jpeg_ai(result: scaling.Scale) -> tuple[Agreement, float]:
    """Compare a scale of the JPEG AI crowd with the published one, for the codec that the study was about.

    Also return the percentage of intervals that hold the published value.
    """
    table = pd.read_csv(experiments.data_folder() / "pairs/jpeg-ai/published_jnd.csv").query("codec == 6")
    names = [f"PTC_{row.img_num:05}_JPEG-AI_{row.dlevel:02}.png" for row in table.itertuples()]
    both = result.scores.merge(
        pd.DataFrame({"condition": names, "published": -table["distortion"].to_numpy()})
    )
    held = both["published"].between(both["jod_low"], both["jod_high"])
    return agreement(both["jod"].to_numpy(), both["published"].to_numpy()), 100 * held.mean()


def planted(comparisons: pd.DataFrame, share: float, rng: np.random.Generator) -> pd.DataFrame:
    """Add careless people to real comparisons, until they are this share of the crowd.

    Each is given the trials of a real observer, with the sides as recorded. In turn they guess, keep to the
    left nine times in ten, guess, and always choose the right. Their names begin with `planted`.
    """
    names = comparisons["observer"].unique().tolist()
    count = round(len(names) * share / (1 - share))
    added = []
    for number, name in enumerate(np.resize(rng.permutation(names), count)):
        trials = comparisons[comparisons["observer"] == name]
        is_left = rng.random(len(trials)) < (0.5, 0.9, 0.5, 0)[number % 4]
        added.append(trials.assign(observer=f"planted{number}", choice=np.where(is_left, "a", "b")))
    return pd.concat([comparisons, *added], ignore_index=True)


def simulated_crowd(
    design: RealDesign,
    rng: np.random.Generator,
    people: int,
    trials: int,
    careless: float = 0.0,
    log_sd_of_sensitivity: float = 0.0,
) -> pd.DataFrame:
    """Simulate people who each judge `trials` pairs of a real experiment, drawn at random with their sides.

    The first share `careless` of them, from `o0` on, guess or keep to the left. The rest see differences
    multiplied by their own sensitivity.
    """
    drawn = rng.integers(len(design.first), size=people * trials)
    a, b = rng.permuted(np.array([design.first[drawn], design.second[drawn]]), axis=0)
    who = np.repeat(np.arange(people), trials)
    sensitivity = np.exp(rng.normal(0, log_sd_of_sensitivity, people))[who]
    chance = choice_probability(sensitivity * (design.jod[a] - design.jod[b]))
    chance = np.where(who < round(careless * people), np.where(who % 2, 0.9, 0.5), chance)
    table = simulate_comparisons(design.conditions[KEY], design.jod, a, b, rng, who)
    return table.assign(choice=np.where(rng.random(len(who)) < chance, "a", "b"))


def spoiled_ratings(
    ratings: pd.DataFrame, guessers: int, backwards: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Make each scale's first simulated raters guess, and the next ones answer backwards."""
    number = ratings["observer"].astype(str).str.extract(r"(\d+)$")[0].astype(int)
    scale = ratings.groupby("rating_scale", observed=True)["rating"]
    flipped = 2 * scale.transform("mean") - ratings["rating"]
    rating = ratings["rating"].mask(number < guessers + backwards, flipped)
    return ratings.assign(rating=rating.mask(number < guessers, scale.transform(rng.permutation)))


def weightless(result: scaling.Scale | scaling.Opinions) -> set[str]:
    """Return the names of the observers to whom a result gave no weight."""
    return set(result.attention.weightless["observer"])
