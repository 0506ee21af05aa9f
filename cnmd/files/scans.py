"""What every log is read into, and the thinning that makes a laser's scan look like sonar."""

import math
from dataclasses import dataclass

import numpy as np

from cnmd.sonar import Sonar
from cnmd.space import Vector, wrap

CONE = math.radians(15)
MIN_RANGE_M, MAX_RANGE_M = 0.05, 5.0
"""What a laser is thinned to when no profile says otherwise: a ring of common sonars."""


@dataclass(frozen=True, eq=False)
class Recording:
    times: Vector
    poses: Vector
    """By the wheels, unless the user says that they are to be trusted."""
    ranges: Vector
    """One row a scan; `inf` is no echo, and `nan` is not measured."""
    sonar: Sonar

    def __len__(self) -> int:
        return len(self.times)


def cones_over(angles: Vector, mount: Vector) -> Sonar:
    """Cones side by side over the field of a laser at the pose `mount`."""
    count = max(1, round(float(np.ptp(angles)) / CONE))
    middle = round(float(angles.min() + angles.max()) / CONE) * CONE / 2
    mounts = np.tile(mount, (count, 1))
    mounts[:, 2] = wrap(mount[2] + middle + (np.arange(count) - (count - 1) / 2) * CONE)
    return Sonar(mounts, CONE, MIN_RANGE_M, MAX_RANGE_M)


def thin(beams: Vector, angles: Vector, sonar: Sonar) -> Vector:
    """The nearest return in each cone, for each row of `beams`. `angles` are the robot's."""
    returns = np.where((beams >= sonar.min_range) & (beams < sonar.max_range), beams, math.inf)
    ranges = np.full((len(beams), len(sonar)), math.nan)
    for column, bearing in enumerate(sonar.bearings):
        # Half open, so that a beam on the edge of two cones counts in one.
        off = wrap(angles - bearing) + 1e-6
        inside = (-sonar.cone / 2 <= off) & (off < sonar.cone / 2)
        if inside.any():
            ranges[:, column] = returns[:, inside].min(axis=1)
    return ranges


def echo_points(mounts: Vector, ranges: Vector) -> Vector:
    """Where each echo lies, if on its sonar's axis, in the frame of `mounts`."""
    heard = np.isfinite(ranges)
    x, y, bearing = mounts[heard].T
    return np.column_stack(
        [x + ranges[heard] * np.cos(bearing), y + ranges[heard] * np.sin(bearing)]
    )
