"""What weighing the observers found, in figures and in words, for commands, pages and papers alike."""

from collections.abc import Iterator
from dataclasses import dataclass

from scaling.checking import FEWEST_ANSWERS
from scaling.inference.diagnostics import Diagnostic
from scaling.observers.mixture import FEWEST_PEOPLE

# If this share of the answers were all guesses, a deep scale would be about a tenth too short.
_NOTABLE_UNCHECKED_SHARE = 0.05


@dataclass(frozen=True)
class Guessing:
    """How many people and answers the attention model gives no weight, and what that does to the unit.

    Attributes
    ----------
    applied : bool
        Whether the scores use these weights. If not, this says what they would change.
    people, answers : int
        The named observers, and all answers, named or not. A mean of n ratings counts as n.
    weightless_people, weightless_answers : int
        Those who are given no weight, and their answers.
    unchecked_people : int
        Those whose answers cannot tell guessing from attention.
    unchecked_share : float
        The share of such answers among those that set the unit: the comparisons or, without any, the ratings.
    kept_people : int
        Those who would have no weight, but for a decision by hand.
    dissenting_people : int
        Those who disagree with most but agree with each other, and so keep their weight.
    unit_ratio : float or None
        How long distances are with equal weights, as a share of those without the weightless. None if that
        changes nothing, or no distance is known both ways.
    """

    applied: bool
    people: int
    answers: int
    weightless_people: int
    weightless_answers: int
    unchecked_people: int
    unchecked_share: float
    kept_people: int
    dissenting_people: int
    unit_ratio: float | None

    def diagnostics(self) -> Iterator[Diagnostic]:
        """Warn of people who are given no weight, and of answers that could not be checked."""
        if self.weightless_people:
            yield Diagnostic("guessers", self._of_the_weightless())
        if self.dissenting_people:
            yield Diagnostic(
                "two-camps",
                f"{self.dissenting_people:,} of {self.people:,} observers disagree with the rest but agree "
                "with each other, so they are not guessing. The scores average over both tastes.",
            )
        if self.unchecked_share > _NOTABLE_UNCHECKED_SHARE:
            yield Diagnostic("guessing-unchecked", self._of_the_unchecked())

    def all_clear(self) -> str | None:
        """Say that everyone has full weight, if that is so and anyone was checked."""
        checked = self.people - self.unchecked_people
        if self.weightless_people or not checked:
            return None
        kept = self.kept_people
        found = f"a decision by hand kept the {kept:,} who seemed to" if kept else "none of those did"
        whose = f", with {1 - self.unchecked_share:.0%} of the answers that set the unit,"
        share = whose if self.unchecked_share >= 0.005 else ""
        return f"{checked:,} of {self.people:,} observers{share} could be checked for guessing, and {found}."

    def sentences(self) -> list[str]:
        """Say all that was found."""
        found = [diagnostic.message for diagnostic in self.diagnostics()]
        return [sentence for sentence in [self.all_clear(), *found] if sentence]

    def _of_the_weightless(self) -> str:
        who = (
            f"{self.weightless_people:,} of {self.people:,} observers guessed, kept to one side or answered "
            f"backwards, and their {self.weightless_answers:,} of {self.answers:,} answers"
        )
        ratio = self.unit_ratio
        if self.applied:
            moved = f" With them, distances on the scale would be {ratio:.2f} times as long." if ratio else ""
            kept = f" A decision by hand kept {self.kept_people:,} more." if self.kept_people else ""
            return f"{who} were given no weight.{moved}{kept}"
        moved = f", which would make distances on the scale {1 / ratio:.2f} times as long" if ratio else ""
        return f"{who} count in full. The observer model “attention” would give them no weight{moved}."

    def _of_the_unchecked(self) -> str:
        share = self.unchecked_share
        which = "" if share == 1 else f" for {share:.0%} of the answers that set the unit"
        cause = (
            f"That takes {FEWEST_PEOPLE} or more named observers, each with {FEWEST_ANSWERS} answers of "
            "which some are easy, and a majority who agree"
            if self.people
            else "The tables name no observers"
        )
        return f"Guessing could not be checked{which}. {cause}. Any guessers among them shorten the scale."
