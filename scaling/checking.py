"""What a session must hold for guessing to show in it. The server reads this, so it imports nothing."""

# Nobody loses their weight on fewer answers.
FEWEST_ANSWERS = 20
# These samplers ask about pairs that look alike, on which guessing is as good as looking.
_AVOID_EASY_PAIRS = ("information", "similar-quality")


def usual_easy_pairs(trials: int, sampler: str) -> int:
    """Return how many of a session's trials are easy pairs by default: a tenth, from 4 to 10.

    There are none if the session is too short to be checked, or if the sampler asks easy pairs anyway.

    >>> [usual_easy_pairs(trials, "information") for trials in (10, 20, 60, 200)]
    [0, 4, 6, 10]
    """
    return min(max(trials // 10, 4), 10) if trials >= FEWEST_ANSWERS and sampler in _AVOID_EASY_PAIRS else 0
