"""What the rest of the robot may ask of any way of orienting."""

from dataclasses import dataclass
from typing import Protocol

from cnmd.space import Vector


@dataclass(eq=False)
class Hypothesis:
    pose: Vector
    covariance: Vector
    weight: float
    """The log of its channel's activation; only differences mean anything."""


class Belief(Protocol):
    hypotheses: list[Hypothesis]
    """The live ones, best first."""
    oriented: bool
    fit: float
    """How well the map explained the last scans: 1 is usual, 0 no better than chance."""

    @property
    def n(self) -> float:
        """Forssén's measure of how many states remain."""

    @property
    def proven(self) -> bool:
        """Oriented, and borne out since by a drive of some metres."""

    def forget(self) -> None: ...

    def place(self, pose: Vector, covariance: Vector) -> None: ...

    def update(self, step: Vector, sensation: Vector, certain: bool = True) -> None: ...
