"""One table of every observer's weight and screening, whether they compared or rated."""

import pandas as pd

from jodlab.feedback import progress_bar
from scaling.observers.attention import Attention
from scaling.screening.comparisons import flag_choosers
from scaling.screening.ratings import flag_raters


def screen_observers(attention: Attention) -> pd.DataFrame:
    """A row for each observer and `task`: their `weight`, whether `flagged`, and the reasons."""
    found = {}
    with progress_bar("Screening observers"):
        if len(attention.data.pairs.count) or not attention.data.rating_scales:
            found["comparisons"] = flag_choosers(attention)
        if attention.data.rating_scales:
            found["ratings"] = flag_raters(attention)
    table = pd.concat((part.assign(task=task) for task, part in found.items()), ignore_index=True)
    first = ["observer", "task", "flagged", "reason", "weight", "weight_reason"]
    return table[first + [column for column in table if column not in first]]
