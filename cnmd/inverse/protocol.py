"""What every inverse model offers (Chrisley 1990, section 4)."""

from typing import Protocol

from cnmd.space import Vector


class Inverse(Protocol):
    def step(self, state: Vector, target: Vector) -> Vector:
        """The step that takes the robot from `state` to a nearby `target`."""
