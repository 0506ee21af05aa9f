"""The first echo that passes a ranger's threshold, on exact shapes (Kuc and Siegel, 1987).

Points are complex numbers. The arrays are those of `Scene`. An echo is a row of range, strength,
the number of its bounces, and the x and y of each.
"""

import math

import numpy as np

from cnmd.kernel import kernel
from cnmd.space import Array, Vector

MOST_BOUNCES = 3
MOST_ECHOES = 4096
RANGE, STRENGTH, BOUNCES, FIRST = 0, 1, 2, 3
TOUCH_M = 1e-6
"""The path into a square corner meets both faces at their very ends."""
CLEAR_M = 0.002
"""A path is not blocked by what it meets this near to either end, which is its own reflector."""
FOCUS_DB = 6.0
"""The most that a hollow face adds, as the pulse is not focused in height."""
LATENESS_DB = 6.0
"""An echo's lateness falls by 1 / e for each such step above the threshold."""


@kernel
def _cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real


@kernel
def _ends(face: Vector) -> tuple[complex, complex]:
    return complex(face[0], face[1]), complex(face[2], face[3])


@kernel
def _meeting(a: complex, b: complex, start: complex, end: complex) -> float:
    """The share of the way from `start` to `end` at which their line meets a face, or nan."""
    across = _cross(end - start, b - a)
    if across == 0:
        return math.nan
    along = _cross(a - start, end - start) / across
    return _cross(a - start, b - a) / across if -TOUCH_M <= along <= 1 + TOUCH_M else math.nan


@kernel
def _blocked(faces: Vector, discs: Vector, start: complex, end: complex) -> bool:
    length = abs(end - start)
    if length < 2 * CLEAR_M:
        return False
    for face in faces:
        a, b = _ends(face)
        if CLEAR_M < _meeting(a, b, start, end) * length < length - CLEAR_M:
            return True
    for disc in discs:
        local = (complex(disc[0], disc[1]) - start) * (end - start).conjugate() / length
        # Sound bends round anything as thin as a leg.
        if 0 < local.real < length - CLEAR_M and abs(local.imag) < disc[2] - 0.03:
            return True
    return False


@kernel
def _add(echoes: Vector, count: int, far: float, decibels: float, hits: Array) -> int:
    if count == MOST_ECHOES:
        return count
    echoes[count, RANGE], echoes[count, STRENGTH], echoes[count, BOUNCES] = far, decibels, len(hits)
    for index, hit in enumerate(hits):
        echoes[count, FIRST + 2 * index], echoes[count, FIRST + 2 * index + 1] = hit.real, hit.imag
    return count + 1


@kernel
def _direct(
    echoes: Vector, faces: Vector, discs: Vector, points: Vector, at: complex, wavelength: float
) -> int:
    """Echoes from each face's foot, each disc's nearest point, and each edge and scatterer."""
    count, hit = 0, np.empty(1, np.complex128)
    for face in faces:
        a, b = _ends(face)
        if _cross(b - a, at - a) <= 0:
            continue
        centre, radius = complex(face[5], face[6]), face[7]
        towards = centre if radius else at + 1j * (b - a)
        share = _meeting(a, b, at, towards)
        if math.isnan(share):
            continue
        hit[0] = at + share * (towards - at)
        far = abs(hit[0] - at)
        if radius:
            gain = min(-10 * math.log10(abs(1 + far / radius) + 1e-9), FOCUS_DB)
        else:  # A face narrower than the first Fresnel zone returns only its share.
            gain = min(20 * math.log10(abs(b - a) / math.sqrt(wavelength * far / 2)), 0.0)
        count = _add(echoes, count, far, face[4] + gain, hit)
    for disc in discs:
        offset = complex(disc[0], disc[1]) - at
        far = max(abs(offset) - disc[2], 1e-3)
        hit[0] = at + offset * far / max(abs(offset), 1e-3)
        count = _add(echoes, count, far, disc[3] + 10 * math.log10(disc[2] / (disc[2] + far)), hit)
    for point in points:
        hit[0] = complex(point[0], point[1])
        far = max(abs(hit[0] - at), 1e-3)
        count = _add(echoes, count, far, min(point[2] - point[3] * math.log10(far), 0.0), hit)
    return count


@kernel
def _traced(
    starts: Array, ends: Array, order: Array, images: Array, at: complex, hits: Array
) -> bool:
    """Follow a path back from the sonar, by the image in each face. False if it misses one."""
    for index in range(len(order) - 1, -1, -1):
        share = _meeting(starts[order[index]], ends[order[index]], at, images[index])
        if not -TOUCH_M <= share <= 1:
            return False
        at = hits[index] = at + share * (images[index] - at)
    return True


@kernel
def _mirrored(
    echoes: Vector, count: int, faces: Vector, at: complex, reach: float, bounce_db: float
) -> int:
    """Add the echoes of two and three bounces between flat faces, by the method of images."""
    flat = faces[faces[:, 7] == 0]
    starts, ends = flat[:, 0] + 1j * flat[:, 1], flat[:, 2] + 1j * flat[:, 3]
    units = (ends - starts) / np.abs(ends - starts)
    heights = ((at - starts) * units.conjugate()).imag
    facing = np.flatnonzero(heights > 0)
    order, images = np.empty(MOST_BOUNCES, np.int64), np.empty(MOST_BOUNCES, np.complex128)
    hits = np.empty(MOST_BOUNCES, np.complex128)
    for first in facing:
        a, b = starts[first], ends[first]
        order[0], images[0] = first, at - 2j * units[first] * heights[first]
        for second in range(len(flat)):
            c, d = starts[second], ends[second]
            height = _cross(units[second], images[0] - c)
            ahead = max(_cross(units[first], c - a), _cross(units[first], d - a))
            if not (0 < height < 2 * reach and ahead > CLEAR_M):
                continue
            left, right = a - images[0], b - images[0]
            if (
                min(_cross(left, c - images[0]), _cross(left, d - images[0])) > TOUCH_M
                or max(_cross(right, c - images[0]), _cross(right, d - images[0])) < -TOUCH_M
            ):
                continue  # The first face's reflection passes this one by.
            order[1], images[1] = second, images[0] - 2j * units[second] * height
            gain = flat[first, 4] + flat[second, 4] + bounce_db
            # Each path can be run both ways, and is listed once.
            if first < second and _traced(starts, ends, order[:2], images, at, hits):
                count = _add(echoes, count, abs(images[1] - at) / 2, gain, hits[:2])
            for third in facing[np.searchsorted(facing, first) :]:
                e, f = starts[third], ends[third]
                height = _cross(units[third], images[1] - e)
                if height <= 0 or height + heights[third] > 2 * reach:
                    continue
                if max(_cross(units[second], e - c), _cross(units[second], f - c)) <= CLEAR_M:
                    continue
                order[2], images[2] = third, images[1] - 2j * units[third] * height
                if _traced(starts, ends, order, images, at, hits):
                    last = gain + flat[third, 4] + bounce_db
                    count = _add(echoes, count, abs(images[2] - at) / 2, last, hits)
    return count


@kernel
def _near(faces: Vector, at: complex, reach: float) -> Vector:
    kept = np.empty(len(faces), np.bool_)
    for index, face in enumerate(faces):
        a, b = _ends(face)
        share = ((at - a) / (b - a)).real
        gap = a + min(max(share, 0.0), 1.0) * (b - a) - at
        kept[index] = gap.real**2 + gap.imag**2 < reach**2
    return faces[kept]


@kernel
def _within(rows: Vector, at: complex, reach: float) -> Vector:
    return rows[(rows[:, 0] - at.real) ** 2 + (rows[:, 1] - at.imag) ** 2 < reach**2]


@kernel
def paths(
    faces: Vector,
    discs: Vector,
    points: Vector,
    at: complex,
    reach: float,
    wavelength: float,
    bounce_db: float,
) -> Vector:
    """Every echo that could return to `at`, nearest first, whether or not its way is open."""
    echoes = np.empty((MOST_ECHOES, FIRST + 2 * MOST_BOUNCES))
    count = _direct(echoes, faces, discs, points, at, wavelength)
    found = echoes[: _mirrored(echoes, count, faces, at, reach, bounce_db)]
    found = found[found[:, RANGE] < reach]
    return found[np.argsort(found[:, RANGE])]


@kernel
def _bounce(echo: Vector, index: int) -> complex:
    return complex(echo[FIRST + 2 * index], echo[FIRST + 2 * index + 1])


@kernel
def is_open(echo: Vector, faces: Vector, discs: Vector, at: complex) -> bool:
    start = at
    for index in range(int(echo[BOUNCES])):
        if _blocked(faces, discs, start, _bounce(echo, index)):
            return False
        start = _bounce(echo, index)
    return echo[BOUNCES] == 1 or not _blocked(faces, discs, start, at)


@kernel
def _gain(pattern: Vector, off_axis: float) -> float:
    step = round(abs((off_axis + math.pi) % math.tau - math.pi) * 2 / math.pi * (len(pattern) - 1))
    return float(pattern[step]) if step < len(pattern) else -math.inf


@kernel
def ranges(
    all_faces: Vector,
    all_discs: Vector,
    all_points: Vector,
    sonars: Vector,
    reach: float,
    pattern: Vector,
    wavelength: float,
    threshold_db: float,
    absorption_db: float,
    bounce_db: float,
    late_m: float,
) -> Vector:
    """The range at which each sonar trips. An `absorption_db` of nan makes up for all losses."""
    found = np.full(len(sonars), math.inf)
    places = sonars[:, 0] + 1j * sonars[:, 1]
    for first, at in enumerate(places):
        if (places[:first] == at).any():
            continue
        faces, discs = _near(all_faces, at, reach), _within(all_discs, at, reach + 1)
        points = _within(all_points, at, reach)
        beams = np.flatnonzero(places == at)
        for echo in paths(faces, discs, points, at, reach, wavelength, bounce_db):
            far, spare = echo[RANGE], echo[STRENGTH] - threshold_db
            if not math.isnan(absorption_db):
                spare -= 20 * math.log10(far) + absorption_db * (far - 1)
            if spare < 0:
                continue
            out = np.angle(_bounce(echo, 0) - at)
            back = np.angle(_bounce(echo, int(echo[BOUNCES]) - 1) - at)
            checked = False
            for beam in beams:
                if found[beam] <= far:
                    continue
                axis = sonars[beam, 2]
                over = spare + _gain(pattern, out - axis) + _gain(pattern, back - axis)
                if over < 0:
                    continue
                if not (checked or is_open(echo, faces, discs, at)):
                    break
                checked = True
                found[beam] = min(found[beam], far + late_m * math.exp(-over / LATENESS_DB))
    return found
