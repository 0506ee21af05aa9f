"""What the units in view make of a pulse: scores, their gradients, and credit.

A unit j is a spot that can echo. A pulse meets the units of its cone nearest first, and each
answers with chance q_j = rate_j(direction) * window(angle off the axis). The first answer wins:

    p(range r) = sum_j q_j * prod_{i<j} (1 - q_i) * noise(r - distance_j)
    p(no echo) = prod_j (1 - q_j)

A beam's score is log((1 - OUTLIERS) * p / background + OUTLIERS).
"""

import math
from typing import Any

import numpy as np

from cnmd.kernel import kernel
from cnmd.predictive.echo_units import (
    ALL_HITS,
    ALL_TRIALS,
    CLAIMS,
    DIRECTIONS,
    DX,
    DY,
    HITS,
    ID,
    RANGE,
    RATE,
    SECTOR,
    SLOPE,
    TRIALS,
    WEIGHT,
    X,
    Y,
)
from cnmd.space import Array, Vector

NOISE_M, NOISE_PER_M = 0.012, 0.007  # of a range, the map's own error included
EDGE_M, EDGE_PER_M = 0.02, 0.03  # half the width over which a cone's edge fades
OUTLIERS = 0.1  # ghosts, lost echoes, people and moved furniture
NEAR_M = 1.3  # farther arcs are too long for one of them to make a unit solid

_SINGLE: Any = np.float32  # twice as many fit a vector register


@kernel
def _beam(heading: float, mount: Vector) -> tuple[float, float, float, float]:
    """A sonar's offset from the robot's centre, and its axis."""
    cos, sin = math.cos(heading), math.sin(heading)
    x, y = cos * mount[0] - sin * mount[1], sin * mount[0] + cos * mount[1]
    return x, y, math.cos(heading + mount[2]), math.sin(heading + mount[2])


@kernel
def _in_cone(
    seen: Array,
    beam: tuple[float, float, float, float],
    sine: float,
    slack: float,
    end: float,
    members: Array,
) -> int:
    """List in `members` the units up to `end` along a beam, and up to `slack` beside its cone."""
    x, y, cos, sin = beam
    count, last = 0, end + abs(x) + abs(y)
    for i in range(seen.shape[1]):
        if seen[RANGE, i] > last:
            break
        dx, dy = seen[DX, i] - x, seen[DY, i] - y
        ahead = dx * cos + dy * sin
        width = seen[RANGE, i] * (sine + EDGE_PER_M) + EDGE_M + slack
        members[count] = i
        count += (ahead > 0) & (abs(dy * cos - dx * sin) < width) & (ahead < end)
    return count


@kernel
def _edge(distance: float, aside: float, sine: float, per_edge: float) -> float:
    """0 outside the cone, 1 inside it, and linear across its edge."""
    t = np.float32(0.5) + (distance * sine - abs(aside)) * per_edge
    return min(max(t, np.float32(0)), np.float32(1))  # type: ignore[return-value]


@kernel
def _window(t: float) -> float:
    return t * t * (np.float32(3) - t - t)  # type: ignore[return-value]


@kernel
def _noise(z: float) -> float:
    """Student's t with 7 degrees of freedom: nearly normal, and free of exponentials."""
    u = np.float32(1) + z * z * np.float32(1 / 7)
    u *= u
    return np.float32(0.385) / (u * u)  # type: ignore[return-value]


@kernel
def _sigma(measured: float, blur: float) -> float:
    return math.hypot(NOISE_M + NOISE_PER_M * measured, blur)


@kernel
def _per_edge(distance: float, blur: float) -> float:
    return 0.5 / (EDGE_M + blur + EDGE_PER_M * distance)


@kernel
def promise(ranges: Vector, background: Vector, max_range: float) -> float:
    """The score of a scan if each echo were half expected, and each silence nearly certain."""
    score = 0.0
    for k in range(len(ranges)):
        if not math.isnan(ranges[k]):
            chance = 0.2 / _sigma(ranges[k], 0.0) if ranges[k] < max_range else 0.9
            score += math.log((1 - OUTLIERS) * chance / background[k] + OUTLIERS)
    return score


@kernel
def forward(
    seen: Array,
    centre: Vector,
    poses: Vector,
    mounts: Vector,
    ranges: Vector,
    background: Vector,
    sine: float,
    max_range: float,
    blur: float,
) -> Vector:
    """The score of one scan at many poses around `centre`. Inner loops run across the poses."""
    n, f = len(poses), _SINGLE
    work = np.empty((10, n), np.float32)
    px, py, pcos, psin, x, y = work[0], work[1], work[2], work[3], work[4], work[5]
    cos, sin, alive, density = work[6], work[7], work[8], work[9]
    shift = swing = 0.0
    for m in range(n):
        px[m], py[m] = poses[m, 0] - centre[0], poses[m, 1] - centre[1]
        pcos[m], psin[m] = math.cos(poses[m, 2]), math.sin(poses[m, 2])
        shift = max(shift, px[m] ** 2 + py[m] ** 2)
        swing = max(swing, abs((poses[m, 2] - centre[2] + math.pi) % math.tau - math.pi))
    shift = math.sqrt(shift)
    product = np.ones(n)
    scores = np.zeros(n)
    members = np.empty(seen.shape[1] + 1, np.int32)
    for k in range(len(ranges)):
        if math.isnan(ranges[k]):
            continue
        echo = ranges[k] < max_range
        measured = f(min(ranges[k], max_range))
        per_sigma = f(1 / _sigma(measured, blur))
        end = min(measured + 4 / per_sigma + shift, max_range)
        beam = _beam(centre[2], mounts[k])
        count = _in_cone(seen, beam, sine + 0.7 * swing, blur + 0.7 * shift, end, members)
        mx, my = f(mounts[k, 0]), f(mounts[k, 1])
        mcos, msin = f(math.cos(mounts[k, 2])), f(math.sin(mounts[k, 2]))
        for m in range(n):
            x[m] = px[m] + pcos[m] * mx - psin[m] * my
            y[m] = py[m] + psin[m] * mx + pcos[m] * my
        for m in range(n):
            cos[m], sin[m] = pcos[m] * mcos - psin[m] * msin, psin[m] * mcos + pcos[m] * msin
        for m in range(n):
            alive[m], density[m] = 1, 0
        for i in members[:count]:
            ux, uy, rate = seen[DX, i], seen[DY, i], seen[RATE, i]
            per_edge = f(_per_edge(seen[RANGE, i], blur))
            for m in range(n):
                dx, dy = ux - x[m], uy - y[m]
                distance = np.sqrt(dx * dx + dy * dy)
                t = _edge(distance, dy * cos[m] - dx * sin[m], f(sine), per_edge)
                wins = alive[m] * rate * _window(t)
                alive[m] -= wins
                density[m] += wins * _noise((measured - distance) * per_sigma)
        chance = density if echo else alive
        scale = (1 - OUTLIERS) / background[k] * (per_sigma if echo else 1.0)
        for m in range(n):
            product[m] *= chance[m] * scale + OUTLIERS
        if k % 64 == 63:  # before the product can overflow
            for m in range(n):
                scores[m] += math.log(product[m])
                product[m] = 1
    for m in range(n):
        scores[m] += math.log(product[m])
    return scores


_DISTANCE, _ASIDE, _T, _Q, _WINS = range(5)


@kernel
def _trace(
    seen: Array,
    beam: tuple[float, float, float, float],
    sine: float,
    end: float,
    blur: float,
    members: Array,
    trace: Vector,
) -> tuple[int, float]:
    """Follow one pulse: fill `trace` for each unit that it meets, and return its survival."""
    x, y, cos, sin = beam
    count, alive = _in_cone(seen, beam, sine, blur, end, members), 1.0
    for c in range(count):
        i = members[c]
        dx, dy = seen[DX, i] - x, seen[DY, i] - y
        distance, aside = max(math.hypot(dx, dy), 0.01), dy * cos - dx * sin
        t = _edge(distance, aside, sine, _per_edge(seen[RANGE, i], blur))
        q = seen[RATE, i] * _window(t)
        trace[c, _DISTANCE], trace[c, _ASIDE], trace[c, _T] = distance, aside, t
        trace[c, _Q], trace[c, _WINS] = q, alive * q
        alive *= 1 - q
    return count, alive


@kernel
def expect(
    seen: Array, heading: float, mounts: Vector, sine: float, max_range: float, out: Array
) -> None:
    """For each beam, the median range of its echo (`out[0]`) and the chance of one (`out[1]`)."""
    members = np.empty(seen.shape[1] + 1, np.int32)
    trace = np.empty((seen.shape[1], 5))
    for k in range(len(mounts)):
        count, alive = _trace(seen, _beam(heading, mounts[k]), sine, max_range, 0.0, members, trace)
        out[0, k], out[1, k] = max_range, 1 - alive
        rest = (1 - alive) / 2
        for c in range(count):
            rest -= trace[c, _WINS]
            if rest < 0:
                out[0, k] = trace[c, _DISTANCE]
                break


@kernel
def backward(
    seen: Array,
    pose: Vector,
    mounts: Vector,
    ranges: Vector,
    background: Vector,
    sine: float,
    max_range: float,
    blur: float,
    into: Array,
    slopes: Vector,
) -> Vector:
    """Back-propagate one scan, and return each beam's score.

    `slopes` receives each beam's gradient by the pose and the precision of its range. If `into`
    has rows, each unit is credited there with its share of the echoes and of the passes.
    """
    members = np.empty(seen.shape[1] + 1, np.int32)
    trace = np.empty((seen.shape[1], 5))
    scores = np.zeros(len(ranges))
    for k in range(len(ranges)):
        if math.isnan(ranges[k]):
            continue
        echo, measured = ranges[k] < max_range, min(ranges[k], max_range)
        sigma = _sigma(measured, blur)
        x, y, cos, sin = beam = _beam(pose[2], mounts[k])
        end = min(measured + 4 * sigma, max_range)
        count, alive = _trace(seen, beam, sine, end, blur, members, trace)
        scale = (1 - OUTLIERS) / background[k]
        later = 0.0 if echo else alive * scale
        total, likeliest = OUTLIERS + later, 1e-9
        for c in range(count):
            z = (measured - trace[c, _DISTANCE]) / sigma
            trace[c, _WINS] *= _noise(z) / sigma * scale if echo else 0.0
            total += trace[c, _WINS]
            likeliest = max(likeliest, trace[c, _WINS])
        scores[k] = math.log(total)
        later /= total
        for c in range(count - 1, -1, -1):
            i, distance, t = members[c], trace[c, _DISTANCE], trace[c, _T]
            if t <= 0:
                continue
            cause, q, miss = trace[c, _WINS] / total, trace[c, _Q], measured - distance
            ux, uy = (seen[DX, i] - x) / distance, (seen[DY, i] - y) / distance
            if len(into):
                # An unexplained reading beyond a unit still tells against it.
                passed = later + (OUTLIERS / total if miss > 3 * sigma else 0.0)
                claim = trace[c, _WINS] / likeliest * (1 - OUTLIERS / total)
                claim *= min(1.0, NEAR_M / distance) ** 2
                unit = into[int(seen[ID, i])]
                _credit(unit, seen[SECTOR, i], cause, cause + passed * _window(t), claim)
                unit[WEIGHT] += cause / sigma**2
                pull = cause / sigma**2 / unit[WEIGHT]
                unit[X] += pull * (pose[0] + x + measured * ux - unit[X])
                unit[Y] += pull * (pose[1] + y + measured * uy - unit[Y])
            else:
                precision = cause * 8 / (7 * sigma**2 + miss**2)
                by_log_q = cause - later * q / (1 - q)
                per_edge = _per_edge(seen[RANGE, i], blur)
                by_t = by_log_q * 6 * (1 - t) / (t * (3 - 2 * t))
                by_distance = precision * miss + by_t * per_edge * sine
                by_aside = -by_t * per_edge * math.copysign(1.0, trace[c, _ASIDE])
                dx, dy = -by_distance * ux + by_aside * sin, -by_distance * uy - by_aside * cos
                slopes[k, 2] += dy * x - dx * y - by_aside * distance * (ux * cos + uy * sin)
                # Moving also changes the direction in which the unit is seen, and its edge.
                by_angle = by_log_q * seen[SLOPE, i] / seen[RATE, i] / seen[RANGE, i]
                by_range = -by_t * (t - 0.5) * 2 * per_edge * EDGE_PER_M
                cx, cy = seen[DX, i] / seen[RANGE, i], seen[DY, i] / seen[RANGE, i]
                slopes[k, 0] += dx + by_angle * cy - by_range * cx
                slopes[k, 1] += dy - by_angle * cx - by_range * cy
                slopes[k, 3] += precision
            later += cause
    return scores


@kernel
def _credit(unit: Array, sector: float, hit: float, trial: float, claim: float) -> None:
    a = int(sector)
    for b, share in ((a % DIRECTIONS, 1 + a - sector), ((a + 1) % DIRECTIONS, sector - a)):
        unit[HITS + b] += share * hit
        unit[TRIALS + b] += share * trial
        unit[CLAIMS + b] += share * claim
    unit[ALL_HITS] += hit
    unit[ALL_TRIALS] += trial
