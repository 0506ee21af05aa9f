"""What every log is read into, and the thinning that makes a laser's scan look like sonar."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cnmd.faults import BadInput
from cnmd.sonar import Sonar
from cnmd.space import Vector, wrap

CONE = math.radians(15)
MIN_RANGE_M, MAX_RANGE_M = 0.05, 5.0
"""What a laser is thinned to when no profile says otherwise: a ring of common sonars."""
FULL_REACH = 0.95
"""A sensor that reaches this share of the way can be believed when it reports nothing."""
MAX_READINGS = 30_000_000


@dataclass(frozen=True, eq=False)
class Recording:
    times: Vector
    poses: Vector
    """By the wheels, unless the user says that they are to be trusted."""
    ranges: Vector
    """One row a scan; `inf` is no echo, and `nan` is not measured."""
    sonar: Sonar
    notes: tuple[str, ...] = ()
    """What the reader chose, mended or left out, for the user to see."""
    guessed: frozenset[int] = frozenset()
    """The scans whose step from the one before is a guess, since the odometry jumped."""
    uncut: Vector | None = None
    """The ranges as written, even past the sonar's reach, where a wrong unit would put them."""

    def __len__(self) -> int:
        return len(self.times)


def check_size(path: Path, scans: int, sonars: int) -> None:
    if scans * sonars > MAX_READINGS:
        raise BadInput(f"{path}: past the limit of {MAX_READINGS:,} ranges. Split it.")


def cones_over(angles: Vector, mount: Vector, reach: float) -> Sonar:
    """Cones side by side over the field of a laser at the pose `mount`."""
    count = min(max(1, round(float(np.ptp(angles)) / CONE)), round(math.tau / CONE))
    middle = round(float(angles.min() + angles.max()) / CONE) * CONE / 2
    mounts = np.tile(mount, (count, 1))
    mounts[:, 2] = wrap(mount[2] + middle + (np.arange(count) - (count - 1) / 2) * CONE)
    return Sonar(mounts, CONE, MIN_RANGE_M, min(reach, MAX_RANGE_M))


def thin(beams: Vector, angles: Vector, place: Vector, reach: float, sonar: Sonar) -> Vector:
    """The nearest return in each cone, from a laser at `place`. `angles` are the robot's.

    Beams are coded as in REP 117: `inf` met nothing within `reach`, `-inf` met something too
    near to measure, and `nan` failed.
    """
    returned = np.isfinite(beams)
    ends = complex(*place[:2]) + np.where(returned, beams, sonar.max_range) * np.exp(1j * angles)
    rays = ends - (sonar.mounts[:, :1] + 1j * sonar.mounts[:, 1:2])
    # Half open, so that a beam on the edge of two cones counts in one.
    off = np.angle(rays * np.exp(-1j * sonar.mounts[:, 2:])) + 1e-6
    inside = (-sonar.cone / 2 <= off) & (off < sonar.cone / 2)
    metres = abs(rays).round(9)
    returned = returned & (metres >= sonar.min_range)
    nearest = np.where(inside & returned, metres, math.inf).min(axis=1)
    sound = returned | (beams == math.inf) & (reach >= FULL_REACH * sonar.max_range)
    clear = 2 * (inside & sound).sum(axis=1) > inside.sum(axis=1)
    ranges = np.where(nearest < sonar.max_range, nearest, np.where(clear, math.inf, math.nan))
    return np.where((inside & (beams == -math.inf)).any(axis=1), math.nan, ranges)


def echo_points(mounts: Vector, ranges: Vector) -> Vector:
    """Where each echo lies, if on its sonar's axis, in the frame of `mounts`."""
    heard = np.isfinite(ranges)
    x, y, bearing = mounts[heard].T
    return np.column_stack(
        [x + ranges[heard] * np.cos(bearing), y + ranges[heard] * np.sin(bearing)]
    )
