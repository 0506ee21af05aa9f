"""A route: the sensations to meet, in order."""

from dataclasses import dataclass

from cnmd.space import Vector

GOAL_SCANS = 5
"""Their median is free of ghosts and lost echoes, and has half the noise."""


@dataclass(frozen=True, eq=False)
class Route:
    sensations: Vector
    """One row a sensation. In a partial one, `nan` is unsaid and `inf` is far."""
    name: str | None = None
    steps: Vector | None = None
    """If recorded: the step that led to each sensation, the first being zero."""
    states: Vector | None = None
    """A state route's states, which mean something only in the frame of the map `map_id`."""
    map_id: str | None = None
