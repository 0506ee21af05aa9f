"""Getting to a point of the map, past whatever turns out to be in the way."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cnmd.faults import Fault
from cnmd.inverse.derived import APriori
from cnmd.jobs.job import Steps, Wait
from cnmd.jobs.manual import warm_guard
from cnmd.jobs.navigator import Navigator
from cnmd.jobs.orient import settle
from cnmd.planning import steering, ways, zones
from cnmd.space import Array, Move, Vector, between, compose, wrap

OBSTACLES = ("no_way", "blocked", "keep_out")  # faults that leave other goals worth a try
LAST_PATIENCE_SCANS = 20  # waited, once, when there is no way round
GHOST_SCANS = 2  # enough for a false echo to go
STALLED_SCANS, HEADWAY_M = 7, 0.03  # without coming this much nearer
HEEDED_M = 0.5  # from the body; something on the way is waited for once it is this near
SQUEEZE_M = 0.08  # a way that passes it by this much too little is left to the steering
NARROWED_M = 0.08  # by which even a learned map may shrink a door
ELSEWHERE_M = 1.0  # two poses this far apart are of different places
MOST_BACKED = 40
MOST_BLOCKS = 14
MOST_LOST = 12  # times in one journey
TRAIL_ROOM_M, APPROACHED_M = 0.05, 0.25
BACKWARDS_M = 0.2  # a shorter correction is made in reverse, to spare two half turns


@dataclass
class Headway:
    nearest: float = math.inf
    """The shortest that the rest of the way has been."""
    stalled: int = 0
    backed: int = 0

    def note(self, remaining: float) -> None:
        self.stalled = 0 if remaining < self.nearest - HEADWAY_M else self.stalled + 1
        self.nearest = min(self.nearest, remaining)


class Journey:
    """Remembers what blocked the way, for as long as one errand lasts."""

    patience = 5
    """Scans waited for a person to move, before going round."""
    pause_s = 2.0
    waste = 4.0
    """What a metre of detour costs. On known floor a straight way is worth an extra scan."""

    def __init__(self, nav: Navigator) -> None:
        self._nav = nav
        self._blocks: list[Vector] = []
        self._waited = self._doubted = False
        self._lost = 0
        self._fence = nav.fence
        self.slack = 0.0

    def prices(self) -> Array:
        nav = self._nav
        self._fence = nav.fence
        blocks = np.concatenate([np.empty((0, 2)), *self._blocks])
        return ways.known_prices(
            nav.map.floor, nav.body.radius, blocks, nav.fence, nav.pose, self.slack
        )

    @property
    def was_lost(self) -> bool:
        return self._lost > 0

    def unblock(self) -> bool:
        """Forget what blocked the way, and return whether anything did."""
        blocked, self._blocks = bool(self._blocks), []
        return blocked

    def bars(self, point: Vector) -> bool:
        """Whether a keep-out zone, or something met on this errand, leaves no room at `point`."""
        nav = self._nav
        gaps = np.hypot(*(np.concatenate([nav.fence, *self._blocks]) - point[:2]).T)
        near = (gaps < nav.body.radius + 2 * ways.ZONE_MARGIN_M).any()
        return bool(near or zones.containing(nav.zones, point))

    def settle(self) -> Steps[None]:
        nav = self._nav
        yield from warm_guard(nav)
        if not nav.oriented:
            self._lost, self._waited = self._lost + 1, False
            if self._lost > MOST_LOST:
                raise Fault("lost", "The robot keeps losing its place. Learn this floor again.")
            yield from settle(nav)
        if zone := zones.containing(nav.zones, nav.pose):
            raise Fault("keep_out", f"The robot is inside the zone {zone!r}. Carry it out.")

    def go(self, target: Vector, within: float, until: Callable[[], bool] = bool) -> Steps[None]:
        """Drive to `within` of `target`, or `until` there is no more need."""
        try:
            yield from self._drive(target, within, until)
        except Fault as fault:
            if fault.kind != "blocked" or not (yield from self._mistaken()):
                raise
            self.unblock()
            yield from self._drive(target, within, until)

    def _mistaken(self) -> Steps[bool]:
        """A wrong pose also finds its way blocked, so one that is unproven is sought afresh."""
        nav = self._nav
        if nav.belief.proven or self._doubted or not nav.oriented:
            return False
        self._doubted, believed, odometry = True, nav.pose, nav.odometry
        nav.belief.forget()
        yield Move()
        try:
            yield from self.settle()
        except Fault as fault:
            if fault.kind not in ("ambiguous", "lost", "cramped"):
                raise
            return False  # what blocks the way is the more useful news
        expected = compose(believed, between(odometry, nav.odometry))
        return math.dist(expected[:2], nav.pose[:2]) > ELSEWHERE_M

    def _drive(self, target: Vector, within: float, until: Callable[[], bool]) -> Steps[None]:
        nav, flood, blocked, headway = self._nav, None, 0, Headway()
        yield from self.settle()
        while True:
            if not nav.oriented or not nav.guard.ready:
                flood = None
                yield from self.settle()
            if math.dist(nav.pose[:2], target[:2]) <= within or until():
                return
            if flood is None or self._fence is not nav.fence or np.isinf(flood.at(nav.pose)):
                flood = ways.toward(nav.map.floor, self.prices(), target, nav.pose)
                if flood is None:
                    yield from self._no_way(target)
                    continue
                headway.nearest = math.inf
            nav.path = flood.path(nav.pose)
            headway.note(ways.length(nav.path))
            if not (yield from self._advance(flood, headway)):
                blocked += 1
                if blocked > MOST_BLOCKS:
                    raise self._blocked()
                self._block()
                flood, headway.stalled = None, 0

    def attempt(
        self, target: Vector, within: float, until: Callable[[], bool] = bool
    ) -> Steps[None]:
        """As `go`, but an obstacle only ends the attempt."""
        try:
            yield from self.go(target, within, until)
        except Fault as fault:
            if fault.kind not in OBSTACLES:
                raise

    def follow(self, trail: Vector) -> Steps[None]:
        """Pass each state of a trail but the last, less any where the robot could not stand."""
        floor = self._nav.map.floor
        for state in trail[:-1]:
            if floor.clearance[floor.cells(state)] > self._nav.body.radius + TRAIL_ROOM_M:
                yield from self.attempt(state, APPROACHED_M)

    def toward(
        self, target: Vector, state: Vector | None = None, may_reverse: bool = False
    ) -> Move:
        """The move that the inverse model gives for a nearby point."""
        nav = self._nav
        state = nav.pose if state is None else state
        ahead, left, _ = between(state, np.r_[target[:2], 0])
        backwards = ahead < 0 and (
            math.hypot(ahead, left) < BACKWARDS_M
            if may_reverse
            else abs(wrap(target[2] - state[2])) < 1e-6
        )
        heading = state[2] + math.atan2(left, ahead) + math.pi * backwards
        # The explorer's moves are what a learned inverse model learns from.
        inverse = (
            APriori(nav.map.topology) if nav.exploring or nav.parts.codes else nav.parts.inverse
        )
        step = inverse.step(state, np.r_[target[:2], wrap(heading)])
        forward = math.hypot(step[0], step[1]) * (-1 if backwards else 1)
        turn = 0.0 if abs(wrap(heading - state[2])) < 1e-6 else float(step[2])
        if abs(turn) > math.pi:  # worn treads need more than a half turn, and so two moves
            return Move(math.copysign(math.pi / 2, turn))
        return Move(turn, forward)

    def _advance(self, flood: ways.Flood, headway: Headway) -> Steps[bool]:
        """Make one move down `flood`, or wait for room to. False if something blocks the way."""
        stalled = headway.stalled >= STALLED_SCANS
        if not (stalled or self._intruded()) and (move := self._steer(flood)) is not None:
            yield self.toward(compose(self._nav.pose, move.step))
        elif headway.backed < MOST_BACKED and (way_back := self._back_out()):
            headway.backed, headway.stalled, headway.nearest = headway.backed + 1, 0, math.inf
            yield way_back
        else:
            return not stalled and (yield from self._wait_for(flood))
        return True

    def _steer(self, flood: ways.Flood) -> Move | None:
        nav = self._nav
        move = steering.steer(nav.pose, flood, nav.reach, nav.body, self.waste)
        if nav.guard.tight or nav.guard.bumped:
            way_out = move or steering.widest(nav.reach)
            return way_out if any(way_out) else None
        if move is None or abs(move.forward) < steering.CREEP_M:
            return steering.thread(nav.pose, nav.path, nav.reach, nav.guard.feet, nav.body) or move
        return move

    def _back_out(self) -> Move | None:
        """In an alley that the robot came in by, any headway along the way is worth making."""
        nav = self._nav
        aim = ways.ahead(nav.path, nav.pose, 0.4)
        if self._intruded() or not self.boxed_in() or nav.map.samples.distances(aim).min() > 0.2:
            return None
        x, y, _ = between(nav.pose, np.r_[aim, 0])
        turns = wrap(math.atan2(y, x) + np.radians(np.arange(-60.0, 61.0, 3.0)))
        runs = nav.reach(turns, solids=False)
        best = int((runs * np.cos(turns - math.atan2(y, x))).argmax())
        return Move(float(turns[best]), float(runs[best])) if runs[best] > 0.01 else None

    def boxed_in(self) -> bool:
        return bool(self._nav.guard.reach(steering.TURNS).max() < steering.CREEP_M)

    def _intruded(self) -> bool:
        """Whether something new stands on the next stretch of the way."""
        nav = self._nav
        if not len(nav.intruders):
            return False
        points, path = nav.intruders @ [1, 1j], nav.path @ [1, 1j]
        near = np.abs(points - path[0]) < nav.body.radius + HEEDED_M
        on_way = np.abs(points[:, None] - path[1:]).min(axis=1) < nav.body.radius - SQUEEZE_M
        return bool((near & on_way).any())

    def _wait_for(self, flood: ways.Flood) -> Steps[bool]:
        """Whether the way clears by itself."""
        nav = self._nav
        for _ in range(GHOST_SCANS if self._blocks else self.patience):
            yield self.pause()
            if not nav.oriented or not np.isfinite(flood.at(nav.pose)):
                return True
            if not self._intruded() and self._steer(flood):
                return True
        return False

    def pause(self) -> Wait:
        """A slow scan is wait enough."""
        return Wait(max(0.0, self.pause_s - self._nav.body.scan_time))

    def _block(self) -> None:
        """Take the echoes that the map does not explain, and the way just ahead, as solid."""
        nav = self._nav
        if self._intruded():
            gaps = np.hypot(*(nav.intruders - nav.pose[:2]).T)
            self._blocks.append(nav.intruders[gaps < nav.body.radius + 2 * HEEDED_M])
            return
        echoes = nav.guard.around[np.abs(nav.guard.around) < nav.body.radius + 0.5]
        points = compose(nav.pose, np.c_[echoes.real, echoes.imag, np.zeros(len(echoes))])[:, :2]
        strange = nav.map.floor.clearance[nav.map.floor.cells(points)] > 0.12
        ahead = np.hypot(*(nav.path - nav.pose[:2]).T) > nav.body.radius + 0.08
        self._blocks.append(np.r_[points[strange], nav.path[ahead][:1]])

    def _no_way(self, target: Vector) -> Steps[None]:
        if not (self._blocks or self.slack):
            self.slack = NARROWED_M  # the map may have a doorway too narrow; the guard will know
            return
        if not self._blocks:
            raise Fault(
                "no_way",
                f"There is no way to ({target[0]:.1f}, {target[1]:.1f}) that is wide enough, "
                "known, and outside the keep-out zones.",
            )
        if self._waited:
            raise self._blocked()
        self._waited = True
        for _ in range(LAST_PATIENCE_SCANS):
            yield self.pause()
        # Where the robot has never been, it was a wall that the map lacks, and will not leave.
        self._blocks = [block for block in self._blocks if not self._travelled(block)]
        if self._lost > 1:  # they may have been noted in the wrong place
            self.unblock()

    def _travelled(self, block: Vector) -> bool:
        samples = self._nav.map.samples
        return any(samples.distances(point).min() < self._nav.body.radius for point in block)

    def _blocked(self) -> Fault:
        x, y, _ = self._nav.pose
        known = [block for block in self._blocks if self._travelled(block)]
        if known:
            x, y = known[0].mean(axis=0)
        elif self._nav.guard.tight:
            return Fault("cramped", "The robot is too near something to turn. Pull it clear.")
        return Fault(
            "blocked",
            f"Something blocks the way at ({x:.1f}, {y:.1f}), such as a shut door or a person, "
            "and no other way is open. Clear it, and try again.",
        )
