"""Keep-out zones: two points are a line, and more are a polygon."""

import numpy as np

from cnmd.space import Vector

POST_SPACING_M = 0.05


def fence(zones: dict[str, Vector]) -> Vector:
    """Posts along every edge, close enough together for nothing to pass."""
    posts = [np.empty((0, 2))]
    for corners in zones.values():
        for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
            count = int(np.hypot(*(end - start)) / POST_SPACING_M) + 2
            posts.append(np.linspace(start, end, count))
    return np.concatenate(posts)


def containing(zones: dict[str, Vector], point: Vector) -> str | None:
    for name, corners in zones.items():
        spokes = (corners - point[:2]) @ [1, 1j]
        winding = np.angle(np.roll(spokes, -1) * spokes.conj()).sum()
        if len(corners) > 2 and abs(winding) > np.pi:
            return name
    return None
