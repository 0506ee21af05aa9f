"""The last word on every move. It judges raw ranges, and holds neither map nor plan.

It can be told which floor was clear before, but no caller can make it drive into an echo.

The body must stay on the near side of the tangent at every reflector, for every bearing that the
reflector may have. See `reflectors`.
"""

import math
import time
from collections.abc import Callable

import numpy as np

from cnmd.kernel import kernel
from cnmd.robot import reflectors as heard
from cnmd.robot.faint import FaintEchoes
from cnmd.robot.profile import Body
from cnmd.robot.protocol import Scan
from cnmd.robot.reflectors import (
    BEAMS,
    BEARING,
    BOUNDS,
    EXTENT,
    FLANK_RAD,
    RANGE,
    SPREAD,
    Sweep,
    X,
    Y,
)
from cnmd.robot.silence import VOUCHED_SHARE, Silence
from cnmd.sonar import Sonar
from cnmd.space import LONGEST_MOVE_M, Array, Move, Vector, between, wrap

MARGIN_M = 0.025
"""Three times the noise of a near range."""
TURN_MARGIN_M = 0.015
"""A turn goes nowhere, so the wheels add no error to that of the range."""
STRAY, STRAY_PER_RAD = 0.04, 0.05
"""How far the wheels may stray in a metre, and more for each radian turned before it."""
TURN_ERROR = 0.1
"""The share by which a turn may overshoot."""
CREEP_M, ALONGSIDE = 0.06, 0.25
"""Within the margin the robot may still go this far along a wall, at this sine or less."""
BEND_M = 0.2
"""The radius of a person."""
BACK_OFF_M = 0.15
FRESH_S = 10.0
_NORMALS = np.linspace(-1, 1, 5)
_STILL = np.zeros(3)


class Guard:
    def __init__(self, sonar: Sonar, body: Body) -> None:
        self._sonar, self._body = sonar, body
        boxed = body.length and body.width
        self._shape = np.array(
            [(body.length or 0) / 2, (body.width or 0) / 2, 0 if boxed else body.radius]
        )
        self._last_heard = math.inf
        """How far off, at most, the last sure reflector now is."""
        self.forget()

    def forget(self) -> None:
        """After the robot has been moved by a step that is not known."""
        self._scan, self._scans = Scan(np.full(len(self._sonar), np.nan)), 0
        self._scanned_at = -math.inf
        self.sweep = Sweep.of(self._sonar, self._scan.ranges)
        self.reflectors = self._bounds = self.sweep.reflectors
        self._familiar: Array = np.zeros(0, bool)
        self.silence, self.faint = Silence(self._sonar), FaintEchoes()
        self._walls = np.empty((2, 0))

    @property
    def ready(self) -> bool:
        """One scan may have lost the echo that matters, so it takes two."""
        return self._scans >= 2 and time.monotonic() - self._scanned_at < FRESH_S

    @property
    def tight(self) -> bool:
        """Whether something stands within the circle that a turn sweeps."""
        return bool(self._walls[1].min(initial=np.inf) < self._body.radius + TURN_MARGIN_M)

    @property
    def bumped(self) -> bool:
        return self._scan.bumped

    def observe(self, step: Vector, scan: Scan) -> None:
        fresh = Sweep.of(self._sonar, scan.ranges)
        earlier = heard.placed(between(step, _STILL), self.reflectors)
        # A complete ring owes nothing to earlier turns, whose ghosts would linger.
        self.sweep = fresh if self._sonar.all_round else self.sweep.then(step, fresh)
        self.reflectors = self.sweep.reflectors
        self._scan, self._scanned_at, self._scans = scan, time.monotonic(), self._scans + 1
        self.silence.observe(step, scan.ranges)
        self.faint.observe(step, fresh, self.reflectors)
        sure = self.reflectors[self.reflectors[:, BEAMS] > self._sonar.all_round, RANGE]
        self._last_heard = sure.min(initial=self._last_heard + math.hypot(step[0], step[1]))
        rows = np.r_[self.reflectors, earlier[self._gone_silent(earlier)]]
        self._bounds = rows[rows[:, BOUNDS] > 0]
        self._walls = _tangents(self._bounds)
        self._familiar = np.zeros(self._walls.shape[1], bool)

    def reach(self, turns: Vector, backwards: bool = False, clear: Vector | float = 0.0) -> Vector:
        """How far the robot may drive after each turn, if its sonars work; -1 if it may not turn.

        `clear` is how far the floor is otherwise known to have been clear. Up to there a reflector
        that is `familiar` is taken to bend away as a person would, and not to go on as a wall.
        A turn into the sonars' blind side is hopeful: `allow` makes it, and holds the drive back.
        """
        turns = np.ascontiguousarray(turns, float)
        normals, offsets = self._walls
        reach = _reach(
            normals, offsets, np.zeros(len(normals), bool), self._shape, turns, backwards
        )
        if np.any(clear) and self._familiar.any():
            past = _reach(normals, offsets, self._familiar, self._shape, turns, backwards)
            reach = np.maximum(reach, np.minimum(past, clear))
        reach = np.minimum(
            reach, _short_of_points(self.faint.points, self._shape, turns, backwards)
        )
        courses = turns + math.pi * backwards
        seen = self.sweep.watches(courses) | ((turns != 0) & (not backwards))
        reach = np.minimum(reach, np.where(seen, LONGEST_MOVE_M, 0))
        if self._scan.bumped:  # only straight back, off whatever was hit
            return np.where(turns == 0, np.minimum(reach, BACK_OFF_M) * backwards, -1.0)
        low = max(0.0, self._scan.low_range - 2 * MARGIN_M)
        return np.where(np.cos(courses) > math.cos(FLANK_RAD / 4), np.minimum(reach, low), reach)

    def allow(self, move: Move, clear: float = 0.0, vouched: bool = False) -> Move:
        """As much of `move` as is safe. It is `vouched` if silence is known to be open floor."""
        if not (self.ready and math.isfinite(move.turn) and math.isfinite(move.forward)):
            return Move()
        turn, course = np.array([move.turn]), np.array([move.turn + math.pi * (move.forward < 0)])
        reach = float(self.reach(turn, move.forward < 0, clear)[0])
        self._scanned_at = -math.inf  # each move needs a scan of its own
        if reach < 0:
            return Move()
        if not vouched:
            reach = min(reach, self.short_of_silence(course)[0])
        reach *= self.sweep.watches(course)[0]
        return Move(move.turn, math.copysign(min(abs(move.forward), reach), move.forward))

    def recognise(self, familiar: Callable[[Vector], Array]) -> None:
        """`familiar` says which of some points, in the robot's frame, have been heard before."""
        self._familiar = np.repeat(familiar(heard.points(self._bounds)), len(_NORMALS))

    def short_of_silence(self, courses: Vector) -> Vector:
        """How far sonars that are known to work have found no wall across each course."""
        normals, offsets = self.silence.walls
        closing = np.cos(courses[:, None] - normals)
        # A sector that is silent to one side only is no sign that the sonars ahead have died.
        ahead = (closing > math.cos(FLANK_RAD)) & (
            closing.max(1, initial=0, keepdims=True) > math.cos(0.05)
        )
        room = np.maximum(offsets - self._body.radius - MARGIN_M, 0)
        reach = (room / np.where(ahead, closing, 1)).min(1, initial=np.inf, where=ahead)
        near = self._scan.ranges < VOUCHED_SHARE * self._sonar.max_range
        if not (self.expects_echoes or near.any()):  # a bare hall, with only walls to fear
            return np.asarray(reach)
        # In a doorway there is no room to turn and try the sonars, so it may edge out.
        untried = BACK_OFF_M * (self.tight and not self.silent)
        return np.asarray(np.where(self.silence.tried(courses), reach, np.minimum(reach, untried)))

    @property
    def silent(self) -> bool:
        return not np.isfinite(self._scan.ranges).any()

    @property
    def expects_echoes(self) -> bool:
        return self._last_heard < VOUCHED_SHARE * self._sonar.max_range

    @property
    def room(self) -> float:
        """Between the body's circle and the nearest thing."""
        return float(self._walls[1].min(initial=np.inf)) - self._body.radius

    def _gone_silent(self, earlier: Vector) -> Array:
        """The reflectors that a beam now faces without an echo, which may merely have been lost."""
        if not len(self.sweep.ranges):
            return np.zeros(len(earlier), bool)
        apart = np.abs(wrap(earlier[:, BEARING, None] - self.sweep.sonars[:, 2]))
        facing = apart <= np.maximum(apart.min(axis=1), earlier[:, SPREAD])[:, None]
        lost = ~(facing & np.isfinite(self.sweep.ranges)).any(axis=1)
        outside = _tangents(earlier)[1].reshape(-1, len(_NORMALS)).min(axis=1) > self._body.radius
        return np.asarray(lost & outside & (apart.min(axis=1) < heard.NEIGHBOURS_RAD))


def _tangents(rows: Vector) -> Vector:
    """The normals, and in a second row the distances from the centre."""
    normals = rows[:, BEARING, None] + rows[:, EXTENT, None] * _NORMALS
    ranges = rows[:, RANGE] - heard.LATE_M / 2
    offsets = (
        ranges[:, None] + rows[:, X, None] * np.cos(normals) + rows[:, Y, None] * np.sin(normals)
    )
    return np.array([normals.ravel(), offsets.ravel()])


@kernel
def _support(shape: Vector, normal: float) -> float:
    """How far the body reaches along a direction of its own frame."""
    return float(shape[0] * abs(math.cos(normal)) + shape[1] * abs(math.sin(normal)) + shape[2])


@kernel
def _swings_into(shape: Vector, normal: float, offset: float, turn: float) -> bool:
    allowed = max(offset - TURN_MARGIN_M, _support(shape, normal) + 1e-3)
    if allowed > math.hypot(shape[0], shape[1]) + shape[2]:
        return False
    for share in np.linspace(0, 1 + TURN_ERROR, 2 + int(abs(turn) / 0.05)):
        if _support(shape, normal - share * turn) > allowed:
            return True
    return False


@kernel
def _short_of_disc(shape: Vector, centre: complex, radius: float, stray: float) -> float:
    """How far the body can go along x before it comes within the margin of a disc."""
    radius += MARGIN_M + shape[2]
    aside = max(abs(centre.imag) - shape[1] - stray * max(centre.real, 0.0), 0.0)
    if aside >= radius or centre.real <= 0:
        return math.inf
    return float(centre.real - shape[0] - math.sqrt(radius**2 - aside**2))


@kernel
def _short_of_points(points: Array, shape: Vector, turns: Vector, back: bool) -> Vector:
    reach = np.full(len(turns), math.inf)
    for index, turn in enumerate(turns):
        course = complex(math.cos(turn), -math.sin(turn)) * (-1 if back else 1)
        for point in points:
            if _swings_into(shape, math.atan2(point.imag, point.real), abs(point), turn):
                reach[index] = -1
                break
            run = _short_of_disc(shape, point * course, 0.0, STRAY)
            reach[index] = min(reach[index], max(run, 0.0))
    return reach


@kernel
def _reach(
    normals: Vector, offsets: Vector, bent: Array, shape: Vector, turns: Vector, back: bool
) -> Vector:
    reach, sign = np.full(len(turns), math.inf), -1 if back else 1
    for index, turn in enumerate(turns):
        stray = STRAY + STRAY_PER_RAD * abs(turn)
        for wall, normal in enumerate(normals):
            if _swings_into(shape, normal, offsets[wall], turn):
                reach[index] = -1
                break
            closing = sign * math.cos(normal - turn) + stray
            if closing > 0:
                gap = offsets[wall] - _support(shape, normal - turn)
                run = (gap - MARGIN_M) / closing
                if bent[wall]:
                    way = complex(sign * math.cos(normal - turn), math.sin(normal - turn))
                    run = max(
                        run, _short_of_disc(shape, (offsets[wall] + BEND_M) * way, BEND_M, stray)
                    )
                creep = CREEP_M if closing < ALONGSIDE and gap > 0 else 0.0
                reach[index] = min(reach[index], max(run / (1 + TURN_ERROR), creep))
    return reach
