"""People who disagree with the crowd but agree with each other. Guessers never do that.

A large camp that answers backwards cancels the scale that it should be held to, so it has to be found first.
A camp of another taste fits the crowd's scale no better than chance, and must not be taken for guessers.
Both show without any fit, in how much each person favours each condition.
"""

from typing import NamedTuple

import numpy as np

from scaling.arrays import Bools, Floats, Ints, sum_by

# In standard deviations of chance agreement: what one member of a camp needs, and what the camp needs in all.
_MEMBER_Z = 2.5
_CAMP_Z = 6.0
_ROUNDS = 8


class Stances(NamedTuple):
    """How much each `person` favours each `condition` that they saw.

    Had they guessed, `favour` would average 0 with this `variance`.
    """

    person: Ints
    condition: Ints
    favour: Floats
    variance: Floats

    def agreement_z(self, weight: Floats) -> Floats:
        """Return how well each person agrees with the others, in standard deviations of chance agreement.

        The others count by their `weight`, and a negative one turns their stances round.
        """
        person, condition = self.person, self.condition
        favour, variance = weight[person] * self.favour, np.abs(weight[person]) * self.variance
        others = (sum_by(condition, favour, 0)[condition] - favour) / (
            sum_by(condition, variance, 0)[condition] - variance + 1
        )
        by_chance = np.sqrt(sum_by(person, self.variance * others**2, len(weight)))
        return sum_by(person, self.favour * others, len(weight)) / np.maximum(by_chance, 1e-9)

    def opposed(self, people: Bools) -> Bools:
        """If `people` form two camps whose answers are each other's reverse, mark the smaller one."""
        z = self.agreement_z(people.astype(float))
        for _ in range(_ROUNDS):
            z = self.agreement_z(np.tanh(z) * people)
        along, against = (_camp(people, sign * z) for sign in (1, -1))
        if not against.any() or not along.any() or along.sum() == against.sum():
            return np.zeros(len(people), bool)
        return min(along, against, key=np.sum)

    def agreeing(self, people: Bools) -> Bools:
        """Mark those of `people` who form a camp: they agree with each other far beyond chance."""
        z = self.agreement_z(people.astype(float))
        if z[people].sum() <= _CAMP_Z * np.sqrt(people.sum()):
            return np.zeros(len(people), bool)
        # Guessers among them blur the camp's stances, so weigh each by how well they agree, and look again.
        return _camp(people, self.agreement_z(np.tanh(z).clip(0) * people))


def _camp(people: Bools, z: Floats) -> Bools:
    return np.asarray(people & (z > _MEMBER_Z))
