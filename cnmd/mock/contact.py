"""The body against exact shapes. The arrays are those of `Scene`."""

import math

import numpy as np

from cnmd.kernel import kernel
from cnmd.space import Vector


@kernel
def _distance(a: complex, b: complex) -> float:
    """From the origin to a segment."""
    return abs(a + min(max((-a / (b - a)).real, 0.0), 1.0) * (b - a))


@kernel
def _crosses_box(a: complex, b: complex, half_length: float, half_width: float) -> bool:
    """By separating axes: the box's two, and the segment's normal."""
    middle, half = (a + b) / 2, (b - a) / 2
    along, across = abs(half.real), abs(half.imag)
    return (
        abs(middle.real) < half_length + along
        and abs(middle.imag) < half_width + across
        and abs((middle * half.conjugate()).imag) < half_length * across + half_width * along
    )


@kernel
def _overlaps(faces: Vector, discs: Vector, pose: Vector, body: Vector) -> Vector:
    """For each face and disc: how far it is from the body's centre if they overlap, else inf."""
    found = np.full(len(faces) + len(discs), math.inf)
    centre, unturn = complex(pose[0], pose[1]), np.exp(-1j * pose[2])
    for index, face in enumerate(faces):
        a = (complex(face[0], face[1]) - centre) * unturn
        b = (complex(face[2], face[3]) - centre) * unturn
        if _distance(a, b) < body[2] or (body[0] > 0 and _crosses_box(a, b, body[0], body[1])):
            found[index] = _distance(a, b)
    for index, disc in enumerate(discs):
        local = (complex(disc[0], disc[1]) - centre) * unturn
        gap = math.hypot(max(abs(local.real) - body[0], 0.0), max(abs(local.imag) - body[1], 0.0))
        if gap < body[2] + disc[2]:
            found[len(faces) + index] = abs(local)
    return found


@kernel
def free_run(faces: Vector, discs: Vector, way: Vector, body: Vector) -> int:
    """How many of the poses on `way` the body reaches. One that starts in contact may back off.

    `body` is a rectangle's half length and half width, or zeros and then a radius.
    """
    start = complex(way[0, 0], way[0, 1])
    reach = np.abs(way[:, 0] + 1j * way[:, 1] - start).max() + math.hypot(body[0], body[1])
    near = np.empty(len(faces), np.bool_)
    for index, face in enumerate(faces):
        a, b = complex(face[0], face[1]) - start, complex(face[2], face[3]) - start
        near[index] = _distance(a, b) < reach + body[2]
    faces = faces[near]
    before = _overlaps(faces, discs, way[0], body)
    for index in range(1, len(way)):
        if (_overlaps(faces, discs, way[index], body) < before - 1e-9).any():
            return index
    return len(way)
