"""Screening of pairwise comparisons: each observer's choices against what the other answers predict."""

import numpy as np
import pandas as pd

from scaling.model.reading import Sources, read_observations
from scaling.observers.attention import Attention
from scaling.observers.weights import side_in_words
from scaling.screening.flags import FEWEST_ANSWERS, FEWEST_OBSERVERS, SIGNIFICANT_Z, seem_to_guess, with_flags
from scaling.tables import Source

_OUTLIER_IQRS = 1.5
_SIDE_EXCESS = 0.2


def screen_comparisons(
    comparisons: Sources, conditions: Source | None = None, *, across_contents: bool = False
) -> pd.DataFrame:
    """Flag observers who guess, favour one side or disagree with the others in pairwise comparisons.

    The model of an observer is that by which `scale` weighs them. `guessing` and `outlier` need 10 answers
    from that observer and 3 observers in all. Guessing shows only on pairs that others find easy.

    Parameters
    ----------
    comparisons : path or pandas.DataFrame, or a list of them
        The comparisons, as for `scale`, with a column that names the observer. Condition a is the left one.
    conditions : path or pandas.DataFrame, optional
        The table of conditions, as for `scale`.
    across_contents : bool, default False
        Give each condition one score for all contents.

    Returns
    -------
    pandas.DataFrame
        A row for each named `observer`, with the number of `judgments` and these columns:

        - log_likelihood: the mean for an answer; tossing a coin to predict would give -0.69.
        - iqr_distance: how many interquartile ranges that lies below the lower quartile, as in pwcmp [1]_.
        - p_guessing: the probability that the answers are chance, rather than like everyone else's.
        - left_share: the share of choices, ties apart, that went left; missing if sides are not recorded.
        - side_bias, guessing, outlier: the three flags.
        - flagged, reason: whether any flag is set, and why in words.
        - weight, weight_reason: 0 or 1 in a fit under the attention model, and why in words.

    Raises
    ------
    ScalingError
        If a table cannot be read.

    References
    ----------
    .. [1] Perez-Ortiz and Mantiuk, arXiv:1712.03686 (pwcmp).

    Examples
    --------
    Eight simulated observers judge 60 pairs each, and one of them always presses the left key.

    >>> import numpy as np
    >>> from scaling.planning import plain_design
    >>> from scaling.simulate import simulate_comparisons
    >>> rng = np.random.default_rng(0)
    >>> a, b = rng.integers(6, size=(2, 480))
    >>> table = simulate_comparisons(plain_design(1, 5), -np.arange(6.0), a, b, rng, np.arange(480) % 8)
    >>> table.loc[table["observer"] == "o3", "choice"] = "a"
    >>> found = screen_comparisons(table)
    >>> found.loc[found["flagged"], ["observer", "left_share", "side_bias"]]
      observer  left_share  side_bias
    3       o3         1.0       True
    """
    return flag_choosers(Attention(read_observations(comparisons, None, conditions, None, across_contents)))


def flag_choosers(attention: Attention) -> pd.DataFrame:
    """Return the table of `screen_comparisons` for the verdicts of a fit, such as a `Scale`'s `attention`."""
    weights, choosers = attention.weights.query("task == 'comparisons'"), attention.choosers
    figures = np.zeros((5, 0))
    if choosers:
        sides = choosers.votes.decided, choosers.left_share, choosers.left_deserved()
        figures = np.array([*choosers.log_likelihood(), *sides])[:, weights.index]
    log_likelihood, shortfall_z, decided, left_share, left_deserved = figures
    enough = (weights["answers"].to_numpy() >= FEWEST_ANSWERS) & (len(weights) >= FEWEST_OBSERVERS)
    low, high = np.quantile(log_likelihood[enough], [0.25, 0.75]) if enough.any() else (-np.inf, 0)
    distance = np.maximum(low - log_likelihood, 0) / max(high - low, 1e-3)
    # A side must get far more than half of the choices, and far more than the pictures on it deserved.
    lean = left_share - 0.5
    excess = np.minimum(np.abs(lean), np.sign(lean) * (left_share - left_deserved))
    one_sided = (excess > _SIDE_EXCESS) & (2 * excess * np.sqrt(decided) > SIGNIFICANT_Z)
    table = weights[["observer"]].assign(
        judgments=weights["answers"].convert_dtypes(),
        log_likelihood=log_likelihood,
        iqr_distance=distance,
        p_guessing=weights["p_guessing"],
        left_share=left_share,
    )
    return with_flags(
        table,
        weights,
        side_bias=(one_sided, list(map(side_in_words, left_share))),
        guessing=(seem_to_guess(weights, enough) & ~one_sided, weights["finding"].tolist()),
        outlier=(
            enough & (distance > _OUTLIER_IQRS) & (shortfall_z > SIGNIFICANT_Z),
            [f"likelihood {far:.1f} interquartile ranges below the others'" for far in distance],
        ),
    )
