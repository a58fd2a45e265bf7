"""Find the observers who deserve a look.

Screening reports the attention model's verdicts, and flags milder signs besides; a flag changes no score.
`comparisons` and `ratings` each screen one kind of answer, and `flags` holds what both share.
"""

from scaling.screening.comparisons import screen_comparisons
from scaling.screening.ratings import screen_ratings

__all__ = ["screen_comparisons", "screen_ratings"]
