"""What is believed about a true lift."""

from dataclasses import dataclass

from abkit.model.moments import Vector


@dataclass(frozen=True)
class Belief:
    """A mixture of normals for the logarithm of 1 + lift, along the last axis, learnt from so many `experiments`.

    Unless it `shows_effects`, those experiments would look the same if every true lift were zero.
    """

    weights: Vector
    means: Vector
    variances: Vector
    experiments: int = 0
    shows_effects: bool = True
