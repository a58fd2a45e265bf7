"""`scale`: tables in, scores out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast, get_args

import numpy as np
import pandas as pd

from scaling.arrays import Floats
from scaling.errors import ScalingError
from scaling.inference.bootstrap import resample
from scaling.keys import keys_of
from scaling.model.fitting import Fit, Prior, fit
from scaling.model.observations import Observations
from scaling.model.reading import Sources, as_list, as_names, read_observations
from scaling.observers.attention import Attention, keeping, weighs_observers
from scaling.pooling.fitting import PooledFit, Weights, pool
from scaling.scores.pooled_result import PooledScale
from scaling.scores.result import Scale
from scaling.tables import Layout, Source, read_comparisons

MODELS = ("independent", "pooled")


def scale(
    comparisons: Sources = None,
    ratings: Sources = None,
    conditions: Source | None = None,
    *,
    reference: str | Sequence[str] | None = None,
    prior: str = "reduced-bias",
    model: str = "independent",
    observer_model: str | None = None,
    keep: str | Sequence[str] | None = None,
    across_contents: bool = False,
    bootstrap: int = 0,
    seed: int = 0,
    polarity: str | None = None,
    start: Scale | pd.DataFrame | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Scale:
    """Fit the JOD model, and return whatever the data allow: perhaps no scores at all.

    `jodlab.scale` is the everyday form of this. It also takes column maps, reports warnings, and refuses a
    fit without scores.

    Parameters
    ----------
    comparisons, ratings : path, DataFrame or a list of them, optional
        For a column map, pass what `scaling.tables.read_comparisons` or `read_ratings` returns.
    conditions : path or DataFrame, optional
        References and factors.
    reference : str or sequence of str, optional
        Patterns such as `ref*` for the conditions to fix at 0, besides those that the tables mark.
    prior : {"reduced-bias", "pwcmp", "none"}
    model : {"independent", "pooled"}
        `pooled` shares evidence between conditions with like factors, and learns a prior of its own.
    observer_model : {"attention", "equal"}, optional
        `attention` gives no weight to observers who guess. It is the default, unless `prior` is not.
    keep : str or sequence of str, optional
        Observers who have full weight whatever their answers.
    across_contents : bool
        Give each condition one score for all contents.
    bootstrap, seed : int
        Take intervals from this many resamples of the observers, drawn from this seed.
    polarity : {"better", "worse"}, optional
        Which side a choice names.
    start : Scale or DataFrame, optional
        An earlier result or its scores, which make a refit quicker. Both carry the pooled weights.
    progress : callable, optional
        Called with the resamples done and their total.

    Returns
    -------
    Scale
        Check its `converged` and `diagnostics` before using its `scores`.

    Raises
    ------
    ScalingError
        If a table cannot be used, or the options do not go together.

    References
    ----------
    Perez-Ortiz and Mantiuk, arXiv:1712.03686; Perez-Ortiz et al., IEEE TIP 2019.

    Examples
    --------
    >>> import pandas as pd
    >>> votes = pd.DataFrame({"winner": ["ref", "jpeg"], "loser": ["jpeg", "ref"], "count": [750, 250]})
    >>> result = scale(votes, reference="ref")
    >>> result.converged, result.scores["jod"].round(2).tolist()
    (True, [-1.0, 0.0])
    """
    if prior not in get_args(Prior):
        raise ScalingError(f"There is no prior '{prior}'. Use one of: {', '.join(get_args(Prior))}.")
    _check_model(model, prior, bootstrap)
    weighs = weighs_observers(observer_model, prior)
    if polarity is not None:
        comparisons = [read_comparisons(one, Layout.parse(None, polarity)) for one in as_list(comparisons)]
    observations = read_observations(comparisons, ratings, conditions, reference, across_contents)
    fit_of = partial(_fit, cast(Prior, prior), _start_weights(start) if model == "pooled" else None)
    attention = Attention(
        keeping(observations, as_names(keep)), weighs, fit_of, _start_jod(observations, start)
    )
    fitted = attention.fit
    if isinstance(fitted, PooledFit):
        return PooledScale(fitted, attention)
    return Scale(fitted, resample(fitted, bootstrap, seed, progress) if bootstrap else None, attention)


def _fit(prior: Prior, weights: Weights | None, data: Observations, start_jod: Floats | None) -> Fit:
    """Fit with all observers weighing the same; under the pooled model, if it has `weights` to start from."""
    independent = fit(data, prior, start_jod)
    return independent if weights is None else pool(independent, weights, start_jod)


def _check_model(model: str, prior: str, bootstrap: int) -> None:
    if model not in MODELS:
        raise ScalingError(f"There is no model '{model}'. Use one of: {', '.join(MODELS)}.")
    if model == "pooled" and prior != "reduced-bias":
        raise ScalingError(f"The pooled model learns its own prior. Leave out the prior '{prior}'.")
    if model == "pooled" and bootstrap:
        raise ScalingError(
            "Resamples miss what the pooled model assumes, so their intervals would be too narrow. "
            "Leave out the bootstrap: the usual intervals allow for observers who differ."
        )


def _start_weights(start: Scale | pd.DataFrame | None) -> Weights:
    if start is None:
        return {}
    return start.weights if isinstance(start, Scale) else cast(Weights, start.attrs.get("weights", {}))


def _start_jod(observations: Observations, start: Scale | pd.DataFrame | None) -> Floats | None:
    if start is None:
        return None
    if isinstance(start, Scale):
        earlier = dict(zip(start.fit.observations.keys, start.fit.jod.tolist(), strict=True))
    elif start.empty:
        return None
    else:
        earlier = dict(zip(keys_of(start), start["jod"].tolist(), strict=True))
    return np.array([earlier.get(key, np.nan) for key in observations.keys], dtype=float)
