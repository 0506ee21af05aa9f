"""The Hero's wheels and head, which run on by themselves while BASIC does something else."""

import math
from dataclasses import dataclass

import numpy as np

from cnmd.mock.world import World
from cnmd.space import Vector, wrap

LEFT, RIGHT = 0, 1
TICK_S = 0.04
"""The wheels are rolled in slices of this long."""
BEARINGS = 24
FARTHEST = 127.5
PRINTING_S = 0.5
"""A robot that stands still does not ping anew while one scan is printed. The world's random
draws, and so a seeded run, then do not depend on where the head happened to be."""
HEAD_PORT, HEAD_START = 0x5B, (0xBF, 24)


@dataclass(frozen=True)
class Build:
    """What the ROM does not tell. The defaults are what is inferred from it, or else guesses."""

    head_period: float = 2.0
    head_clockwise: bool = True
    bearings_clockwise: bool = True
    sonar_inch: float = 0.0254
    wheel_inch: float = 0.0254
    """Metres that a wheel rolls for each inch sent. Negative if it rolls backwards."""
    track: float = 0.3356
    wheels_swapped: bool = False
    speed_step: float = 6.0
    """Inches a second, for each step of speed."""
    right_pace: float = 1.0
    """The right wheel's speed over the left's, so that one finishes first."""
    travel_signed: bool = True
    travel_restarts: bool = True
    """Whether MPOS counts from the start of the last move, or runs on."""
    stop_clears_travel: bool = False
    light: int = 60
    light_patience: float = 4.0
    """Seconds after which LIGHT gives up."""

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "Build":
        return cls(
            head_period=rng.uniform(1, 3),
            right_pace=rng.uniform(0.98, 1.02),
            travel_signed=bool(rng.integers(2)),
        )


class Wheels:
    """Each is busy until it has gone its way, for ever if it is held."""

    def __init__(self, world: World, build: Build) -> None:
        self.travel = [0.0, 0.0]
        self.held = False
        """Whether they are busy, but neither moved in the last slice."""
        self._world, self._build = world, build
        self._to_go = [0.0, 0.0]
        self._speeds = [0.0, 0.0]
        self._goes_on = False

    @property
    def turning(self) -> bool:
        return any(self._to_go)

    def busy(self, wheel: int) -> bool:
        return bool(self._to_go[wheel])

    def start(self, wheel: int, inches: float, speed: int) -> None:
        build, tenths = self._build, math.trunc(round(10 * inches, 4))
        self._to_go[wheel] = tenths / 10
        pace = build.right_pace if wheel == RIGHT else 1.0
        self._speeds[wheel] = max(speed, 0.5) * build.speed_step * pace
        if build.travel_restarts and (tenths or build.stop_clears_travel):
            self.travel[wheel] = 0.0
        self._goes_on = self.held = False

    def halt(self) -> None:
        for wheel in LEFT, RIGHT:
            self.start(wheel, 0, 0)

    def roll(self) -> None:
        build = self._build
        inches = [
            math.copysign(min(abs(way), speed * TICK_S), way)
            for way, speed in zip(self._to_go, self._speeds, strict=True)
        ]
        order = slice(None, None, -1 if build.wheels_swapped else 1)
        asked = [each * build.wheel_inch for each in inches[order]]
        got = self._world.roll(asked, build.track, self._goes_on)[order] / build.wheel_inch
        self._goes_on, self.held = True, not got.any()
        for wheel, rolled in enumerate(got.tolist()):
            self._to_go[wheel] = round(self._to_go[wheel] - rolled, 9)
            self.travel[wheel] += rolled if build.travel_signed else abs(rolled)


class Head:
    """Keeps what it last heard at each bearing, however long ago that was."""

    def __init__(self, world: World, build: Build) -> None:
        self.started = False
        self.jammed = False
        self._world, self._build = world, build
        self._way = 1 if build.head_clockwise else -1
        self._steps = 0.5
        """Bearings passed so far."""
        self._last_order = 0
        self._inches = [FARTHEST] * BEARINGS
        self._unheard: dict[int, Vector] = {}
        """Where the robot was as the head passed a bearing. Most are never asked for."""
        self._pinged_at: Vector | None = None
        self._since_ping = 0.0
        # The world has only the profile's sonars, in any order: take the nearest to each bearing.
        true = np.arange(BEARINGS) * math.tau / BEARINGS * (-1 if build.bearings_clockwise else 1)
        self._beams = np.abs(wrap(true[:, None] - world.profile.ring.bearings)).argmin(axis=1)

    @property
    def turning(self) -> bool:
        return self.started and not self.jammed

    def order(self, value: int) -> None:
        self.started = (self._last_order, value) == HEAD_START
        self._last_order = value

    def until(self, degrees: float) -> float:
        """Seconds until it has next passed that bearing."""
        steps = (self._way * _index(degrees) - self._steps) % BEARINGS
        return (steps + 1e-6) * self._build.head_period / BEARINGS

    def turn(self, seconds: float) -> None:
        if not self.turning:
            return
        first = math.floor(self._steps) + 1
        self._steps += seconds * BEARINGS / self._build.head_period
        last, self._since_ping = math.floor(self._steps), self._since_ping + seconds
        if self._since_ping < PRINTING_S and self._world.pose is self._pinged_at:
            return
        for step in range(max(first, last - BEARINGS + 1), last + 1):
            self._unheard[self._way * step % BEARINGS] = self._world.pose

    def range(self, degrees: float) -> float:
        index, world = _index(degrees), self._world
        if (then := self._unheard.get(index)) is not None:
            together = [each for each, pose in self._unheard.items() if pose is then]
            now, world.pose = world.pose, then
            self._pinged_at, self._since_ping = then, 0.0
            try:
                ranges = world.ping(self._beams[together])
            finally:
                world.pose = now
            for each, metres in zip(together, ranges.tolist(), strict=True):
                self._inches[each] = self.in_inches(metres)
                del self._unheard[each]
        return self._inches[index]

    def in_inches(self, metres: float) -> float:
        return round(2 * min(max(metres, 0) / self._build.sonar_inch, FARTHEST)) / 2


def _index(degrees: float) -> int:
    return round(degrees * BEARINGS / 360) % BEARINGS


class Machine:
    def __init__(self, world: World, build: Build) -> None:
        self.world, self.build = world, build
        self.wheels, self.head = Wheels(world, build), Head(world, build)
        self._until_tick = TICK_S

    def run(self, seconds: float, working: bool = True) -> None:
        """Let time pass. Unless `working`, it counts as the robot's only while the wheels turn."""
        while self.wheels.turning and seconds > 0:
            step = min(seconds, self._until_tick)
            seconds -= step
            self._until_tick -= step
            self.world.time += step
            self.head.turn(step)
            if self._until_tick <= 0:
                self._until_tick = TICK_S
                self.wheels.roll()
        if not self.wheels.turning:
            self._until_tick = TICK_S
            self.head.turn(seconds)
            self.world.time += seconds * working
