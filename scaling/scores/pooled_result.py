"""What `scale` returns under the pooled model."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scaling.inference.diagnostics import NOT_JUDGED, Diagnostic
from scaling.inference.intervals import Uncertainty
from scaling.keys import some
from scaling.model.fitting import ANCHORED, UNSCALED
from scaling.observers.attention import Attention
from scaling.pooling.fitting import PooledFit
from scaling.scores.pooled_uncertainty import (
    PooledUncertainty,
)
from scaling.scores.result import Scale

# The prior keeps every score finite, and gives some to conditions that were not judged.
_INDEPENDENT_ONLY = ("not-judged", "unbeaten", "winless", "one-sided")
_SURELY_BROKEN = 0.8


class PooledScale(Scale):
    """A `Scale` under the pooled model. `independent` is the independent fit of the same data."""

    model = "pooled"

    def __init__(self, fit: PooledFit, attention: Attention) -> None:
        super().__init__(fit, attention=attention)
        self.priors, self._departures = fit.priors, fit.departures
        self.independent, self.prior = Scale(fit.independent), "learned"

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """The standard errors, which allow for the prior having been learned."""
        return PooledUncertainty(self.fit, self.independent, self._departures)

    @cached_property
    def rating_scales(self) -> pd.DataFrame:
        """Those of the independent fit, whose a and b the pooled fit keeps."""
        return self.independent.rating_scales

    @cached_property
    def weights(self) -> dict[str, dict[str, float]]:
        """For each dataset, the learned standard deviation in JOD of each term of the prior."""
        return {prior.structure.dataset: prior.learned_sd for prior in self.priors}

    @cached_property
    def basis(self) -> NDArray[np.str_]:
        """For each condition: `measured`, `inferred` (compared, but placed by like ones) or `predicted`."""
        data = self.fit.observations
        alone, pooled = (fit.component[: data.size] for fit in (self.independent.fit, self.fit))
        measured = data.is_reference | (alone == ANCHORED)
        # Without a reference, the measured conditions are those of the largest linked group.
        for label in np.unique(pooled[pooled > ANCHORED]):
            measured |= alone == np.bincount(alone[(pooled == label) & (alone != UNSCALED)]).argmax()
        return np.select([measured, alone != UNSCALED], ["measured", "inferred"], "predicted")

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        """The usual warnings, less those that pooling answers, and then pooling's own."""
        usual = super().diagnostics
        return [found for found in usual if found.code not in _INDEPENDENT_ONLY] + list(self._of_pooling())

    def _of_pooling(self) -> Iterator[Diagnostic]:
        data = self.fit.observations
        scaled, broken = self.fit.component[: data.size] != UNSCALED, np.zeros(data.size)
        for prior in self.priors:
            broken[prior.structure.rows] = prior.broken
        unjudged = (
            ~scaled & ~data.is_reference & (data.comparison_counts + data.rating_counts == 0) & scaled.any()
        )
        for code, chosen, message in (
            ("not-judged", unjudged, NOT_JUDGED),
            (
                "predicted",
                scaled & (self.basis == "predicted"),
                "No judgments of their own count, so their scores are predictions from like conditions: {}.",
            ),
            (
                "inferred",
                scaled & (self.basis == "inferred"),
                "Compared only among themselves, so their place on the scale comes from like conditions: {}.",
            ),
            (
                "breaks-pattern",
                broken > _SURELY_BROKEN,
                "Far from what like conditions score: {}. Their scores follow their own judgments. "
                "Check these files and their factors.",
            ),
        ):
            if chosen.any():
                yield Diagnostic(code, message.format(some(data.names(chosen))))
        if any(prior.structure.points == 1 and len(prior.structure.rows) > 1 for prior in self.priors):
            yield Diagnostic(
                "no-factors",
                "Some conditions have no factors, and no names that contents share, so there is little to "
                "pool. Describe them in a conditions table, with columns such as codec and level.",
            )
