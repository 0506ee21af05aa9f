"""MRPT 2.5's binary formats.

They are written directly because carmen2rawlog carries no odometry noise model, and writes
observations alone, whereas rbpf-slam reads pairs of an action and an observation.
"""

import math
import struct
from collections.abc import Iterator

import numpy as np

from cnmd.sonar import Sonar
from cnmd.space import Array, Vector

Noise = tuple[float, float, float, float, float, float]
"""Standard deviations of odometry: m/m, m/rad, rad/m, rad/rad, and the least in m and in rad."""

_LABEL = struct.pack("<I", 5) + b"SONAR"


def rawlog(steps: Vector, ranges: Vector, sonar: Sonar, noise: Noise, pad: int) -> Iterator[bytes]:
    """The scans as a laser's, with `pad - 1` invalid rays between beams.

    MRPT spaces rays by aperture / N when it writes a grid but by aperture / (N - 1) when it scores
    one, which with 24 rays is up to 14 degrees apart. It also drops from its point clouds any echo
    that follows an invalid ray, so with a pad of 3 or more each echo but the first follows a valid
    ray of length 0, which is dropped in its place.
    """
    angles, limit = np.unwrap(sonar.bearings), sonar.max_range
    rays = (len(angles) - 1) * pad + 1
    head = struct.pack("<f?f", abs(angles[-1] - angles[0]), bool(angles[-1] > angles[0]), limit)
    head += _facing((angles[0] + angles[-1]) / 2) + struct.pack("<I", rays)
    for index, (step, scan) in enumerate(zip(steps, ranges, strict=True)):
        stamp = struct.pack("<Q", 132_000_000_000_000_000 + index * 1_000_000)
        move = struct.pack("<I", 0) + _object("CPose2D", 1, struct.pack("<3d", *step))
        move += struct.pack("<I6fI6f??", 0, *noise, 300, *[0.0] * 6, False, False) + stamp
        yield _one("CActionCollection", 0, _object("CActionRobotMovement2D", 7, move))

        echoed = (scan > 0) & (scan < limit)
        lengths, valid = np.full(rays, limit, "<f4"), np.zeros(rays, "u1")
        lengths[::pad], valid[::pad] = np.where(echoed, scan, limit), echoed
        if pad >= 3:
            before = np.flatnonzero(echoed)[1:] * pad - 1
            lengths[before], valid[before] = 0, 1
        body = head + lengths.tobytes() + valid.tobytes() + struct.pack("<f", 0.03) + stamp
        body += struct.pack("<f", 0) + _LABEL + struct.pack("<d?", 0, False)
        yield _one("CSensoryFrame", 2, _object("CObservation2DRangeScan", 7, body))


def gridmap(
    log_odds: Array, resolution: float, max_range: float, model: str, sigma: float, z_rand: float
) -> bytes:
    """A grid with its corner at the origin. Its sensor model overrides that of any .ini file."""
    height, width = log_odds.shape
    extent = 0, width * resolution, 0, height * resolution
    body = struct.pack("<B2I5f", 8, width, height, *extent, resolution)
    body += log_odds.astype("i1").tobytes()
    body += struct.pack("<f?ff?Hf", 0, False, max_range, 0.6, False, 1, 0.01)
    method, farthest_match = {"field": 4, "ray": 1}[model], 0.5
    body += struct.pack("<i4fIf", method, sigma, 1 - z_rand, z_rand, max_range, 1, farthest_match)
    body += struct.pack("<?fIf?ififI?", False, 2.5, 10, 1.5, False, 1, sigma, 1, 5, 0, True)
    body += struct.pack("<?ff?", False, 1, 3, False)
    return _object("COccupancyGridMap2D", 5, body)


def _object(name: str, version: int, body: bytes) -> bytes:
    return bytes([len(name) | 0x80]) + name.encode() + bytes([version]) + body + b"\x88"


def _one(collection: str, version: int, member: bytes) -> bytes:
    return _object(collection, version, struct.pack("<I", 1) + member)


def _facing(heading: float) -> bytes:
    cos, sin = math.cos(heading), math.sin(heading)
    return _object("CPose3D", 3, struct.pack("<12d", 0, 0, 0, cos, -sin, 0, sin, cos, 0, 0, 0, 1))
