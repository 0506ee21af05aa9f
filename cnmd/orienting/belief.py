"""What the estimator asks of any way of orienting."""

from dataclasses import dataclass
from typing import Protocol

from cnmd.space import Vector


@dataclass(eq=False)
class Hypothesis:
    pose: Vector
    covariance: Vector
    weight: float
    """The log of its channel's activation, which is its share of the belief."""
    changed: float = 0.0
    """The probability that, if this is the pose, the scene here is not as it was mapped."""


class Belief(Protocol):
    hypotheses: list[Hypothesis]
    """The live ones, best first."""
    fit: float
    """How well the map explained the last scans: 1 is usual, 0 no better than chance."""

    @property
    def certainty(self) -> float:
        """The probability that the robot is near the best pose."""

    @property
    def elsewhere(self) -> float:
        """The probability that it is at none of them: off the map, or at a place not yet found."""

    @property
    def n(self) -> float:
        """Forssén's measure of how many states remain."""

    def forget(self) -> None: ...

    def place(self, pose: Vector, covariance: Vector) -> None: ...

    def doubt(self, carried: float) -> None:
        """With this probability, the robot has been put down somewhere else."""

    def update(
        self, step: Vector, sensation: Vector, certain: bool = True, novelty: float = 1.0
    ) -> float:
        """Returns the evidence, in nats, that the pose which led before is still right."""
