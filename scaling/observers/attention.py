"""The attention model at work: who gets no weight, and the fit without them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import pandas as pd

from scaling.arrays import Bools, Floats, Ints
from scaling.errors import ScalingError
from scaling.keys import some
from scaling.model.fitting import ANCHORED, Fit, fit
from scaling.model.observations import ANONYMOUS, Observations
from scaling.observers.choices import Choosers
from scaling.observers.leaving_out import without_absent_observers, without_comparisons, without_ratings
from scaling.observers.opinions import RatersOfScale
from scaling.observers.raters import Raters
from scaling.observers.report import Guessing
from scaling.observers.weights import WEIGHT_COLUMNS, weights_of_choosers, weights_of_raters

ObserverModel = Literal["attention", "equal"]
# Fits observations with equal weights. The second argument holds scores to start from, or is None.
FitOf = Callable[[Observations, Floats | None], Fit]


def weighs_observers(observer_model: str | None, prior: str = "reduced-bias") -> bool:
    """Say whether the attention model applies. Unless one is named, it does under the default prior alone."""
    if observer_model not in (None, *get_args(ObserverModel)):
        known = ", ".join(get_args(ObserverModel))
        raise ScalingError(f"There is no observer model '{observer_model}'. Use one of: {known}.")
    return prior == "reduced-bias" if observer_model is None else observer_model == "attention"


def keeping(data: Observations, names: list[str]) -> Observations:
    """Mark the observers of these names as kept by hand, or refuse a name that nobody has."""
    if unknown := sorted(set(names) - set(data.observers)):
        known = f"They are {some(data.observers)}" if data.observers else "The tables name none"
        raise ScalingError(f"There is no observer '{unknown[0]}' to keep. {known}.")
    kept = data.records.kept | pd.Index(data.observers).isin(names)
    return replace(data, records=replace(data.records, kept=kept))


def _default_fit(data: Observations, start_jod: Floats | None) -> Fit:
    return fit(data, start_jod=start_jod)


class Attention:
    """The verdicts on everyone in `data`, and the fits with and without the careless.

    A person is judged once on their comparisons, and once on each rating scale. Unless the verdicts are
    `applied`, they only say what would happen, and every weight is 1. Each part is worked out when it is
    first asked for, so verdicts that nobody wants cost nothing.
    """

    def __init__(
        self,
        data: Observations,
        applied: bool = True,
        fit_of: FitOf = _default_fit,
        start_jod: Floats | None = None,
    ) -> None:
        self.data, self.applied, self._fit_of, self._start_jod = data, applied, fit_of, start_jod

    @property
    def observations(self) -> Observations:
        """The observations that carry weight."""
        return self._attentive if self.applied else self.data

    @property
    def fit(self) -> Fit:
        """The fit of the observations that carry weight."""
        return self._fit_of_attentive if self.applied else self._fit_of_everyone

    @cached_property
    def raters(self) -> Raters:
        """The ratings that name their observer."""
        return Raters.of(self.data)

    @cached_property
    def of_scales(self) -> list[RatersOfScale]:
        """The verdicts on the raters of each rating scale, in the order of `raters`."""
        return [
            RatersOfScale(self.data, self.raters, scale) for scale in np.unique(self.raters.scale).tolist()
        ]

    @cached_property
    def choosers(self) -> Choosers | None:
        """The verdicts on every observer's comparisons, or None if no comparison names its observer."""
        if (self.data.comparisons.observer == ANONYMOUS).all():
            return None
        everyone = self._fit_of_everyone
        # Another prior may make a distance infinite, and so predict nothing of it.
        return Choosers(everyone if everyone.prior == "reduced-bias" else fit(self.data))

    @cached_property
    def weights(self) -> pd.DataFrame:
        """A row for each observer and task, comparisons first, in the `WEIGHT_COLUMNS`."""
        parts = [weights_of_choosers(self.data, self.choosers, self.applied)] if self.choosers else []
        parts += [weights_of_raters(self.data, self.raters, one, self.applied) for one in self.of_scales]
        empty = pd.DataFrame(columns=list(WEIGHT_COLUMNS)).astype(WEIGHT_COLUMNS)
        return pd.concat(parts, ignore_index=True) if parts else empty

    @property
    def weightless(self) -> pd.DataFrame:
        """The rows of `weights` that have a weight of 0."""
        return self.weights[self.weights["weight"] == 0]

    @cached_property
    def guessing(self) -> Guessing:
        """How many are given no weight or could not be checked, and how far that moves the unit."""
        data, table = self.data, self.weights
        compared, rated = data.pairs.count.sum(), data.summaries.n.sum()
        weightless, checked = table[table["careless"] & ~table["kept"]], table[table["checked"]]
        people = table["observer"].nunique()
        # Beside comparisons, careless ratings add noise but leave the unit alone: their gain takes it up.
        sets_unit = checked.loc[checked["task"] == ("comparisons" if compared else "ratings"), "answers"]
        return Guessing(
            applied=self.applied,
            people=people,
            answers=round(compared + rated),
            weightless_people=weightless["observer"].nunique(),
            weightless_answers=round(weightless["answers"].sum()),
            unchecked_people=people - checked["observer"].nunique(),
            unchecked_share=float(1 - sets_unit.sum() / (compared or rated)) if compared + rated else 0.0,
            kept_people=table.loc[table["careless"] & table["kept"], "observer"].nunique(),
            dissenting_people=table.loc[table["dissenting"], "observer"].nunique(),
            unit_ratio=self._unit_ratio() if len(weightless) else None,
        )

    @cached_property
    def _fit_of_everyone(self) -> Fit:
        return self._fit_of(self.data, self._start_jod)

    @cached_property
    def _fit_of_attentive(self) -> Fit:
        if self._attentive is self.data:
            return self._fit_of_everyone
        return self._fit_of(self._attentive, self.choosers.jod if self.choosers else self._start_jod)

    @cached_property
    def _attentive(self) -> Observations:
        """The observations without the careless: `data` itself if there are none."""
        data, kept = self.data, self.data.records.kept
        careless = np.concatenate([np.zeros(0, bool), *(one.verdicts.careless for one in self.of_scales)])
        if (careless := careless & ~kept[self.raters.observer]).any():
            data = without_ratings(data, _of_rows(careless, self.raters.of_row))
        if self.choosers and (careless := self.choosers.verdicts.careless & ~kept).any():
            data = without_comparisons(data, _of_rows(careless, data.comparisons.observer))
        return data if data is self.data else without_absent_observers(data)

    def _unit_ratio(self) -> float | None:
        """Compare the scores of everyone with those of the attentive; or, with no JOD, their mean ratings."""
        if len(self.data.pairs.count):
            fits = self._fit_of_everyone, self._fit_of_attentive
            everyone, attentive = (one.component[: self.data.size] for one in fits)
            group = everyone * (self.data.size + 2) + attentive
            return _slope(fits[0].jod, fits[1].jod, group, (everyone == ANCHORED) & (attentive == ANCHORED))
        means = [
            pd.Series(one.mean, [one.scale, one.condition, one.counted])
            for one in (self.data.summaries, self._attentive.summaries)
        ]
        return _slope(
            means[0].to_numpy(), means[1].reindex(means[0].index).to_numpy(), self.data.summaries.scale
        )


def _of_rows(of_people: Bools, person: Ints) -> Bools:
    """Spread a mark of each person over their rows. An anonymous row has none."""
    return np.asarray(np.append(of_people, False)[person])


def _slope(y: Floats, x: Floats, group: Ints, has_zero: Bools | bool = False) -> float | None:
    """Return the slope of y on x where both are known, or None unless it is positive.

    Each group has an intercept of its own, unless it `has_zero` in common.
    """
    both = pd.DataFrame({"x": x, "y": y}).where(np.isfinite(x + y)[:, None].repeat(2, axis=1))
    both -= both.groupby(group).transform("mean").mul(~np.asarray(has_zero), axis=0)
    xx, xy = (both["x"] ** 2).sum(), (both["x"] * both["y"]).sum()
    return float(xy / xx) if xy > 0 else None
