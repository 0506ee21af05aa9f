"""The two mappings of a predictive map, over state vectors.

Under an a priori topology a state is a pose; under an empirical one it is a learned code.
"""

from typing import NamedTuple, Protocol

from cnmd.space import Vector


class Topology(Protocol):
    """T: from a state and a step to the next state."""

    def move(self, state: Vector, step: Vector) -> Vector: ...

    def jacobians(self, state: Vector, step: Vector) -> tuple[Vector, Vector]:
        """The derivatives of `move` by the state and by the step."""

    def difference(self, state: Vector, other: Vector) -> Vector:
        """`state - other`, with angles wrapped."""


class Match(NamedTuple):
    score: float
    """Log-likelihood of the sensation at the state, over that at an arbitrary place."""
    gradient: Vector
    """Of the score, by the state."""
    curvature: Vector
    """A positive semi-definite stand-in for minus the score's second derivative."""


class Description(Protocol):
    """D: from a state to the sensation there."""

    def predict(self, state: Vector) -> Vector: ...

    def match(self, state: Vector, sensation: Vector, blur: float = 0.0) -> Match:
        """How well `state` explains `sensation`, whose `nan` bearings are ignored.

        `blur` is how far off the state may be, in metres: it widens the basin of a descent.
        """


class PoseDescription(Description, Protocol):
    """A D whose states are poses, so that it can be asked about many places at once."""

    def scores(self, centre: Vector, poses: Vector, sensation: Vector, blur: float) -> Vector:
        """The score of `match` at each of `poses`, which lie close around `centre`."""

    def expect(self, poses: Vector, mounts: Vector) -> tuple[Vector, Vector]:
        """For each pose and each sonar of `mounts`: its echo's range, and that echo's chance."""
