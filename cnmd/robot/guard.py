"""The last word on every move. It judges raw ranges, and knows neither map nor planner.

An echo may have come from anywhere on its arc, so the whole arc is an obstacle, for the next few
moves too. A point of an arc is let go only once two pulses in its direction have passed it.
The nearest point of each thing may also be the foot of a smooth wall, whose rest is silent, so no
move may cross the tangent there. Points are complex numbers in the robot's frame.
"""

import math
import time
from typing import NamedTuple

import numpy as np

from cnmd.robot.profile import Body
from cnmd.robot.protocol import Scan
from cnmd.sonar import Sonar
from cnmd.space import LONGEST_MOVE_M, Array, Move, Vector, between, compose, wrap

MARGIN_M = 0.025
TURN_MARGIN_M = 0.008  # a turn goes nowhere, so only the range's noise counts
STRAY, STRAY_PER_RAD = 0.05, 0.055  # how far the wheels may stray a metre, and more after a turn
REMEMBERED_SCANS = 6
ARC_POINTS = 11
WIDEST_CONE, NARROWEST_CONE = 1.35, 0.7  # the true cone, as a multiple of the profile's
SAME_DIRECTION_RAD = 0.45  # a smooth surface answers one direction and not another
FOOT_RAD = 0.19  # how far off the bearing of a wall may be
SUSPECT_M = 2.2  # longer ranges that nothing bears out have mostly bounced
CLOSE_M = 0.2  # from the body; this near, even a smooth corner is heard
UNSEEN_RAD = 0.35  # a heading this far from every working sonar is not driven in
SIDE_RAD = 0.6  # the body's flanks need watching too
FRESH_S = 10.0
_STILL = np.zeros(3)


class Look(NamedTuple):
    pose: Vector
    """Where the scan was taken, in the robot's present frame."""
    ranges: Vector

    @property
    def here(self) -> bool:
        return math.hypot(self.pose[0], self.pose[1]) < 0.01


def free_run(points: Array, courses: Vector, radius: float, stray: Vector | float = 0.0) -> Vector:
    """How far a disc that grows by `stray` a metre can go on each course before touching a point.

    A point that is already too near only forbids coming nearer.
    """
    local = points * np.exp(-1j * courses)[:, None]
    stray, distance = np.reshape(stray, (-1, 1)), np.abs(points)
    disc = np.minimum(radius, distance - 1e-4)
    closing, spread = local.real + disc * stray, 1 - stray**2
    square = closing**2 - spread * (distance**2 - disc**2)
    runs = (closing - np.sqrt(np.abs(square))) / spread
    return np.asarray(
        np.where((square > 0) & (closing > 0), runs, np.inf).min(axis=1, initial=np.inf)
    )


class Guard:
    def __init__(self, sonar: Sonar, body: Body) -> None:
        self._sonar, self._body = sonar, body
        self._arc = np.linspace(-0.5, 0.5, ARC_POINTS) * WIDEST_CONE * sonar.cone
        self._horizon = body.radius + 1.5 * LONGEST_MOVE_M + 0.3
        gaps = np.abs(wrap(sonar.bearings[:, None] - sonar.bearings)) + 9 * np.eye(len(sonar))
        self._spacing = min(float(np.median(gaps.min(axis=1))), 0.55)
        self._close = body.radius + CLOSE_M
        self.forget()

    def forget(self) -> None:
        self._looks: list[Look] = []
        self._scan = Scan(np.full(len(self._sonar), np.nan))
        self._scanned_at = -math.inf
        self.echoes: Array = np.empty(0, complex)
        self.around = self.feet = self.echoes

    @property
    def ready(self) -> bool:
        """One scan may have lost the echo that matters, so it takes two."""
        return len(self._looks) >= 2 and time.monotonic() - self._scanned_at < FRESH_S

    @property
    def tight(self) -> bool:
        """Whether something stands within the circle that a turn sweeps."""
        return bool((np.abs(self.around) < self._body.radius + TURN_MARGIN_M).any())

    @property
    def bumped(self) -> bool:
        return self._scan.bumped

    def observe(self, step: Vector, scan: Scan) -> None:
        self._looks = [Look(between(step, look.pose), look.ranges) for look in self._looks]
        here = [index for index, look in enumerate(self._looks) if look.here]
        if len(here) >= 3:  # waiting must not push out what was seen on the way
            del self._looks[here[0]]
        self._looks = [*self._looks[1 - REMEMBERED_SCANS :], Look(_STILL, scan.ranges)]
        self._scan, self._scanned_at = scan, time.monotonic()
        self.echoes, self.around = self._unrefuted()
        self.feet = self._find_feet()

    def reach(self, turns: Vector, backwards: bool = False) -> Vector:
        """How far the robot may drive after each turn; -1 where it may not even turn.

        A turn into the sonars' blind side is hopeful: `allow` makes it, and holds the drive back.
        """
        courses = turns + math.pi * backwards
        if self.tight:
            reach = self._reach_in_tight_spot(turns, courses)
        else:
            stray = STRAY + STRAY_PER_RAD * np.abs(turns)
            reach = free_run(self.echoes, courses, self._body.radius + MARGIN_M, stray)
            reach = np.minimum(reach, self._short_of_walls(courses, stray))
        seen = self._watched(courses) | ((turns != 0) & (not backwards))
        sight = self._sonar.max_range - self._body.radius - MARGIN_M
        reach = np.minimum(reach, np.where(seen, np.clip(sight, 0, LONGEST_MOVE_M), 0))
        if self._scan.bumped:  # only straight back, off whatever was hit
            return np.where(turns == 0, reach * backwards, -1.0)
        low = max(0.0, self._scan.low_range - 4 * MARGIN_M)
        return np.where(np.cos(courses) > 0.7, np.minimum(reach, low), reach)

    def allow(self, move: Move) -> Move:
        """As much of `move` as is safe."""
        if not (self.ready and math.isfinite(move.turn) and math.isfinite(move.forward)):
            return Move()
        reach = float(self.reach(np.array([move.turn]), move.forward < 0)[0])
        self._scanned_at = -math.inf  # each move needs a scan of its own
        if reach < 0:
            return Move()
        reach *= self._watched(np.array([move.turn + math.pi * (move.forward < 0)]))[0]
        return Move(move.turn, math.copysign(min(abs(move.forward), reach), move.forward))

    def _watched(self, courses: Vector) -> Array:
        working = self._sonar.bearings[~np.isnan(self._scan.ranges)]
        sides = courses[:, None, None] + np.array([-SIDE_RAD, 0, SIDE_RAD])[:, None]
        return np.asarray((np.cos(sides - working) > math.cos(UNSEEN_RAD)).any(axis=2).all(axis=1))

    def _short_of_walls(self, courses: Vector, stray: Vector) -> Vector:
        slant = np.abs(wrap(courses[:, None] - np.angle(self.feet)))
        closing = np.cos(np.maximum(slant - FOOT_RAD, 0)) + stray[:, None]
        room = np.maximum(np.abs(self.feet) - self._body.radius - MARGIN_M, 0)
        runs = np.where(closing > 0, room / np.maximum(closing, 1e-9), np.inf)
        return np.asarray(runs.min(axis=1, initial=np.inf))

    def _find_feet(self) -> Array:
        """The foot of each wall that there may be, by the last two scans."""
        found = []
        for look in self._looks[-2:]:
            centre = complex(look.pose[0], look.pose[1])
            nearest, normals = self._nearest_points(look)
            gaps = np.abs(nearest[:, None] - self.echoes).min(axis=1, initial=np.inf)
            kept = gaps < 0.05  # the others have been refuted
            distances = np.abs(nearest - centre) + (centre * normals.conj()).real
            if not look.here:  # it counts only if this scan has lost that wall's echo
                local = self.around * normals.conj()[:, None] - distances[:, None]
                kept &= ~((np.abs(local.real) < 0.06) & (np.abs(local.imag) < 0.25)).any(axis=1)
                kept &= distances > self._body.radius
            found.append((distances * normals)[kept])
        return np.concatenate(found)

    def _nearest_points(self, look: Look) -> tuple[Array, Array]:
        """The echoes that are nearer than their neighbours, and the direction of each surface."""
        heard = look.ranges < self._horizon
        x, y, axes = compose(look.pose, self._sonar.mounts[heard]).T
        points = x + 1j * y + look.ranges[heard] * np.exp(1j * axes)
        distance = np.abs(points - complex(look.pose[0], look.pose[1]))
        nearer, apart = distance[:, None] - distance, np.abs(wrap(axes[:, None] - axes))
        level = (np.abs(nearer) < 0.015 + 0.02 * distance) & (apart < 3 * self._spacing)
        beside = apart < 1.5 * self._spacing
        # Beside something nearer, a foot still shows as two beams of one range.
        hidden = (beside & (nearer > 0.1)).any(axis=1) & ((beside & level).sum(axis=1) > 1)
        lowest = ~(beside & (nearer > 0)).any(axis=1) | hidden
        return points[lowest], np.exp(1j * np.angle(level @ np.exp(1j * axes)))[lowest]

    def _reach_in_tight_spot(self, turns: Vector, courses: Vector) -> Vector:
        body = self._body
        if body.width is None or body.length is None:
            away = free_run(self.echoes, courses, body.radius + MARGIN_M)
            return np.where(turns == 0, away, -1.0)
        half = complex(body.length, body.width) / 2
        points = self.echoes[_gap(self.echoes, half) > 0]
        swept = points * np.exp(-1j * np.outer(turns, np.linspace(0, 1.15, 40)))[..., None]
        allowed = np.minimum(_gap(points, half) - 1e-3, MARGIN_M)
        clear = (_gap(swept, half) >= allowed).all(axis=(1, 2))
        local = points * np.exp(-1j * courses)[:, None]
        ahead = local.real - half.real
        hit = (ahead > 0) & (np.abs(local.imag) < half.imag + MARGIN_M + 2 * STRAY * ahead)
        runs = np.where(hit, ahead - MARGIN_M, np.inf).min(axis=1, initial=np.inf)
        return np.where(clear, (runs * (1 - 2 * STRAY)).clip(0, LONGEST_MOVE_M / 2), -1.0)

    def _unrefuted(self) -> tuple[Array, Array]:
        """The points of all remembered arcs that still stand, and those sensed from this spot."""
        count = len(self._sonar)
        poses = np.repeat([look.pose for look in self._looks], count, axis=0)
        x, y, axes = compose(poses, np.tile(self._sonar.mounts, (len(self._looks), 1))).T
        origins, ranges = x + 1j * y, np.concatenate([look.ranges for look in self._looks])
        owner = np.repeat(np.arange(len(self._looks)), count)

        heard = np.flatnonzero(ranges < 2 * self._horizon)
        angles = axes[heard, None] + self._arc
        points = (origins[heard, None] + ranges[heard, None] * np.exp(1j * angles)).ravel()
        near = np.abs(points) < self._horizon
        points, angles = points[near], angles.ravel()[near]
        arc = np.repeat(heard, ARC_POINTS)[near]
        born = owner[arc]

        local = (points[:, None] - origins) * np.exp(-1j * axes)
        covers = np.abs(local.imag) < local.real * math.tan(NARROWEST_CONE * self._sonar.cone / 2)
        point, beam = np.nonzero(covers & (owner >= born[:, None] - 1))
        distance = np.abs(local[point, beam])
        beyond, slack = ranges[beam] - distance, 0.03 + 0.03 * distance
        passed, later = beyond > slack, owner[beam] > born[point]
        hit = (np.abs(beyond) < slack) & (owner[beam] != born[point])
        aligned = np.abs(wrap(axes[beam] - angles[point])) < SAME_DIRECTION_RAD

        # An arc that a later echo lands on is accounted for, so any pulse may clear its rest.
        accounted = np.isin(arc, arc[point[hit & later]])
        newest = born == owner[-1]
        plain = accounted | newest | (ranges[arc] > SUSPECT_M)
        # Otherwise it is a ghost, or a corner that answers now and then. Only near pulses tell.
        telling = np.where(
            plain[point], aligned | (accounted[point] & later), later & (distance < self._close)
        )
        passes = np.bincount(point, passed & telling, len(points))
        standing = passes - np.bincount(point, hit, len(points)) < 2
        last = origins[-count:] + np.minimum(ranges[-count:], 9) * np.exp(1j * axes[-count:])
        within = np.abs(points) < np.fmin.reduce(np.abs(last)) - 0.04
        standing &= ~(accounted & within & (np.bincount(point, hit, len(points)) == 0))
        here = np.array([look.here for look in self._looks])[born]
        # The robot has driven over any older point that now lies within it.
        standing &= here | (np.abs(points) > (self._body.width or 2 * self._body.radius) / 2)
        return points[standing], points[standing & here]


def _gap(points: Array, half: complex) -> Vector:
    """How far outside a rectangle each point is."""
    beyond = np.abs(points.real) - half.real, np.abs(points.imag) - half.imag
    return np.asarray(np.hypot(*np.maximum(beyond, 0)) + np.minimum(np.maximum(*beyond), 0))
