"""What `scale` returns. Each table is worked out when it is first asked for."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array

from scaling.arrays import Floats
from scaling.inference.bootstrap import Resamples
from scaling.inference.diagnostics import Diagnostic, diagnose, unscaled_reasons
from scaling.inference.differences import Label, between_conditions, contrast_table
from scaling.inference.factor_contrasts import between_factor_values
from scaling.inference.intervals import StandardErrors, Uncertainty
from scaling.keys import KEY
from scaling.model.fitting import ANCHORED, UNSCALED, Fit
from scaling.model.provisional import provisional_jod
from scaling.model.solver import rating_noise
from scaling.model.thurstone import SD_CONDITION_JOD
from scaling.observers.attention import Attention, ObserverModel


class Scale:
    """Scores in JOD, how sure they are, and what the data could not tell.

    `conditions` lists every condition with its factors. `model`, `prior` and `observer_model` say how the
    fit was made, and `converged` whether its scores may be used. `fit` holds only the answers that carry
    weight. `attention.weights` has each observer's, and `attention.guessing` sums them up.
    """

    model = "independent"

    def __init__(
        self, fit: Fit, resamples: Resamples | None = None, attention: Attention | None = None
    ) -> None:
        self.fit, self.resamples = fit, resamples
        self.attention = attention or Attention(fit.observations, applied=False)
        self.observer_model: ObserverModel = "attention" if self.attention.applied else "equal"
        self.prior: str = fit.prior
        self.converged = fit.solution.converged
        self.conditions = fit.observations.conditions

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """The standard errors of the scores, and of any weighted sum of them."""
        return Uncertainty(self.fit)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row for each condition that has a JOD, with its 95% interval.

        Component 0 is `anchored`: its references are at 0. Any other component is centred on 0,
        and its scores can be compared only with each other.
        """
        fit, data = self.fit, self.fit.observations
        errors, theta = self.uncertainty.unknowns, fit.theta
        se, low, high = errors.se, theta - errors.half_width(), theta + errors.half_width()
        if self.resamples:
            se, low, high = np.where(self.resamples.trusted, self.resamples.summary(theta), [se, low, high])
        unknowns = {"jod": theta, "se": se, "jod_low": low, "jod_high": high, "component": fit.component}
        table = self.conditions[KEY].assign(
            **{column: values[: data.size] for column, values in unknowns.items()},
            comparisons=_whole_if_possible(data.comparison_counts),
            ratings=_whole_if_possible(data.rating_counts),
            anchored=fit.component[: data.size] == ANCHORED,
        )
        table = table.assign(basis=self.basis, model=self.model)
        # Parquet keeps attrs, so stored scores are a complete `start`.
        table.attrs["weights"] = self.weights
        return table[table["component"] != UNSCALED].reset_index(drop=True)

    @cached_property
    def basis(self) -> NDArray[np.str_]:
        """For each condition: `measured`; or, under the pooled model, `inferred` or `predicted`."""
        return np.full(len(self.conditions), "measured")

    @cached_property
    def weights(self) -> dict[str, dict[str, float]]:
        """What the pooled model learned: for each dataset, the standard deviation of each term."""
        return {}

    @cached_property
    def unscaled(self) -> pd.DataFrame:
        """The conditions that have no JOD, each with the `reason`."""
        reasons = unscaled_reasons(self.fit)
        return self.conditions[KEY].assign(reason=reasons)[reasons != ""].reset_index(drop=True)

    @cached_property
    def rating_scales(self) -> pd.DataFrame:
        """a, b and c of `rating ~ Normal(a * jod + b, |a| * c * 1.048)`, with 95% intervals.

        Only scales that comparisons link have a row. c is missing where no mean says how many rated it.
        """
        fit, design, linked = self.fit, self.fit.design, np.flatnonzero(self.fit.linked)
        gains, offsets = design.gains[linked], design.offsets[linked]
        gain, offset = fit.theta[gains], fit.theta[offsets]
        a = fit.standardisation.sd[linked] / gain
        b = fit.standardisation.centre[linked] - a * offset
        rows = np.tile(np.arange(len(linked)), 2)
        slopes = coo_array(
            (np.append(a * offset / gain, -a), (rows, np.append(gains, offsets))), shape=(len(a), design.size)
        )
        b_half = self.uncertainty.of_contrasts(slopes.tocsr()).half_width()
        # a and c keep their signs, so their intervals are symmetric in the logarithm.
        log_half = np.minimum(self.uncertainty.unknowns.half_width()[gains] / np.abs(gain), 50)
        a_ends = a * np.exp([-log_half, log_half])
        noise, freedom = self._rating_noise()[:, linked]
        c = np.sqrt(noise) * np.abs(gain) / SD_CONDITION_JOD
        c_factor = np.exp(np.hypot(log_half, StandardErrors(1 / np.sqrt(2 * freedom), freedom).half_width()))
        return pd.DataFrame(
            {"rating_scale": [fit.observations.rating_scales[scale] for scale in linked]}
            | {"a": a, "a_low": a_ends.min(axis=0), "a_high": a_ends.max(axis=0)}
            | {"b": b, "b_low": b - b_half, "b_high": b + b_half}
            | {"c": c, "c_low": c / c_factor, "c_high": c * c_factor}
        )

    def __repr__(self) -> str:
        return f"<Scale of {len(self.conditions):,} conditions: {self.model} model, prior {self.prior}>"

    def _rating_noise(self) -> Floats:
        """For each rating scale, the variance of one rating in levels, and its degrees of freedom."""
        solution = self.fit.solution
        summaries = solution.point.likelihood.summaries
        found = rating_noise(summaries, *solution.misfit())
        by_scale = np.full((2, self.fit.design.scales), np.nan)
        by_scale[:, summaries.scale[summaries.counted]] = np.array(found)[:, summaries.counted]
        return by_scale

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        """Warnings about what the data could not tell, each with a `code` and a `message`."""
        found = diagnose(self.fit, self.uncertainty, self.resamples)
        return [*found, *self.attention.guessing.diagnostics()] if self.attention.applied else found

    @cached_property
    def provisional(self) -> Floats:
        """A guess at the JOD of every row of `conditions`. For choosing pairs only: never report it."""
        return provisional_jod(self.fit)

    def differences(
        self, pairs: Iterable[tuple[Label, Label]] | None = None, alpha: float = 0.05
    ) -> pd.DataFrame:
        """Test a minus b for these pairs, or for every pair within each content.

        Name a condition as `condition`, `content/condition` or `dataset/content/condition`, or by a tuple.
        `p_holm` and `significant` hold the chance of any false finding in the table to `alpha`.
        """
        labels, contrasts = between_conditions(self.fit, pairs)
        return contrast_table(labels, contrasts, self.fit, self.uncertainty, self.resamples, alpha)

    def factor_differences(
        self, factor: str, matched_on: Sequence[str] = (), along: str | None = None, alpha: float = 0.05
    ) -> pd.DataFrame:
        """Test each pair of a factor's values, such as two codecs, averaged over the contents that have both.

        With `matched_on`, only conditions that also agree in those factors are set against each other.
        `along` names a numeric factor, such as the bitrate, whose values need not agree: the difference is
        then the mean gap between the two curves where both exist, as in Bjontegaard's delta.
        The result speaks of these contents, not of pictures in general.
        """
        labels, contrasts = between_factor_values(self.fit, factor, matched_on, along)
        return contrast_table(labels, contrasts, self.fit, self.uncertainty, self.resamples, alpha)


def _whole_if_possible(counts: Floats) -> pd.Series:
    return pd.Series(counts).astype(int if (counts % 1 == 0).all() else float)
