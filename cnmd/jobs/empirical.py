"""Errands under an empirical topology, where a state is a learned code and there is no floor plan.

The way to a state is asked of the inverse model, and whatever stands in it is passed by feel.
"""

import itertools
import math

import numpy as np

from cnmd.faults import Fault
from cnmd.jobs.job import Job, Steps
from cnmd.jobs.manual import warm_guard
from cnmd.jobs.navigator import Navigator
from cnmd.planning import homing, sequence
from cnmd.planning.goals import Place, is_partial
from cnmd.planning.homing import ACCEPTABLE, CERTAIN, CHECK_SCANS
from cnmd.planning.sidestep import sidestep
from cnmd.planning.sighting import sight
from cnmd.route import Route
from cnmd.space import Move, Vector, between, compose, wrap

ORIENTING_SCANS = 60
TRAVEL_MOVES = 90
NEAR_M, PASSED_M = 0.2, 0.3
MOST_PLACES = 3
HOMING_ROUNDS = 8
LOOKS = 4
DITHER = np.array([0.015, 0.015, 0.04])
MOST_LOST = 8  # times in one errand
TRAIL_STATES = 4  # of a trail, every so many are passed


class Errand:
    def __init__(self, nav: Navigator) -> None:
        if nav.parts.codes is None or not nav.parts.codes.trained:
            raise Fault(
                "no_map",
                "There is no empirical map yet: it learns only from the robot's own moves. "
                "Run `cnmctl learn`.",
            )
        if nav.zones:
            nav.require_coordinates("Keeping out of this map's zones")
        self._nav, self._codes = nav, nav.parts.codes
        self._lost = 0
        self._meant: Vector | None = None
        """Under `recovery: ignore`, the state that the last move was meant to reach."""

    @property
    def _state(self) -> Vector:
        return self._codes.belief.hypotheses[0].pose

    def orient(self) -> Job:
        self._codes.belief.forget()
        yield Move()
        yield from self._settle()
        return {"pose": None, "steps": self._nav.scans}

    def goto(self, route: Route, reverse: bool, laps: int, resume: bool) -> Job:
        order = list(range(len(route.sensations)))[:: -1 if reverse else 1]
        self._places(route, order[-1], None)  # refuse before moving
        yield from self._settle()
        start, mismatch = 0, 0.0
        if resume:
            states = self._codes.model.evoked(route.sensations[order])
            start = int(np.linalg.norm(states - self._state, axis=1).argmin())
        for _ in itertools.count() if laps == 0 else range(laps):
            for count, index in list(enumerate(order))[start:]:
                self._nav.progress = {"fraction": count / len(order)}
                if index == order[-1] or is_partial(route.sensations[index]):
                    places = self._places(route, index, self._state)
                    mismatch = yield from self._arrive(route.sensations[index], places)
                else:
                    yield from self._pass(route.sensations[index])
            start = self._lost = 0
        return {"arrived": True, "pose": None, "mismatch": round(mismatch, 4)}

    def _plan(self, goal: Vector, state: Vector | None) -> list[Place]:
        assert self._nav.parts.plan is not None
        self._nav.heartbeat()
        return self._nav.parts.plan(self._codes.means(), state, goal)

    def _places(self, route: Route, index: int, state: Vector | None) -> list[Place]:
        if places := self._plan(route.sensations[index], state):
            return places
        raise sequence.nowhere(route, index)

    def _settle(self) -> Steps[None]:
        nav = self._nav
        yield from warm_guard(nav)
        track = []
        self._lost += not self._codes.belief.oriented
        for _ in range(ORIENTING_SCANS * (self._lost <= MOST_LOST)):
            if self._codes.belief.oriented:
                return
            track.append(nav.odometry)
            course = nav.rng.normal(0, 1.0)
            yield sidestep(
                np.array([math.cos(course), math.sin(course)]), np.array(track), nav.reach
            )
        raise Fault(
            "lost",
            "The empirical map cannot keep track of where the robot is. "
            "Run `cnmctl learn` again, to give it more samples.",
        )

    def _pass(self, sensation: Vector) -> Steps[None]:
        """A way point, with the recovery in force. One that the map lacks is passed over."""
        nav = self._nav
        for place in self._plan(sensation, self._state)[:1]:
            step = nav.parts.inverse.step(self._state, place.pose)
            if nav.methods.recovery == "retry" or math.hypot(*step[:2]) > 3 * PASSED_M:
                yield from self._travel(place.pose, PASSED_M)
                self._meant = None
                continue
            if nav.methods.recovery == "ignore" and self._meant is not None:
                step = nav.parts.inverse.step(self._meant, place.pose)
            move = sidestep(step, nav.odometry[None], nav.reach)
            yield move
            self._meant = self._codes.model.topology.move(place.pose, between(step, move.step))

    def _travel(self, target: Vector, within: float) -> Steps[bool]:
        nav = self._nav
        track: list[Vector] = []
        for _ in range(TRAVEL_MOVES):
            yield from self._settle()
            step = nav.parts.inverse.step(self._state, target)
            # The code is rough, so a target may seem to lie just inside a wall.
            if math.hypot(*step[:2]) < within + 0.005 * len(track):
                return True
            track.append(nav.odometry)
            yield sidestep(step, np.array(track), nav.reach)
        return False

    def _arrive(self, goal: Vector, places: list[Place]) -> Steps[float]:
        closest = math.inf
        for place in [*places[:MOST_PLACES], places[0]]:
            for state in [] if place.trail is None else place.trail[:-1:TRAIL_STATES]:
                yield from self._travel(state, PASSED_M)
            if (yield from self._travel(place.pose, NEAR_M)):
                enough = 0 if is_partial(goal) else ACCEPTABLE if place is places[0] else CERTAIN
                comparison = yield from self._home(goal, place.pose, enough)
                if comparison.differing <= enough:
                    return comparison.mismatch
                closest = min(closest, comparison.differing)
        if math.isinf(closest):
            raise Fault("blocked", "The robot could not feel its way to the goal. Clear the way.")
        raise Fault(
            "not_found",
            f"Where the empirical map puts the goal, at best {closest:.0%} of the bearings "
            "differed from it. Run `cnmctl learn` again, or sense the place again.",
        )

    def _home(self, goal: Vector, target: Vector, enough: float) -> Steps[homing.Comparison]:
        """Steer on the sensation itself, by dead reckoning from where the code puts the goal."""
        nav = self._nav
        assert nav.sensation is not None
        guess = compose(nav.odometry, nav.parts.inverse.step(self._state, target))
        looks = [(nav.odometry, nav.sensation)]
        for rounds in range(HOMING_ROUNDS):
            spot = sight(goal, looks[-LOOKS:], guess, nav.sonar)
            # A turn of a few degrees shows at the edges of cones, where a shift does not.
            yield from self._stand_on(spot + nav.rng.normal(size=3) * DITHER * (rounds > 1))
            scans = [nav.sensation]
            while len(scans) < CHECK_SCANS:
                yield Move()
                scans.append(nav.sensation)
            looks.append((nav.odometry, np.median(scans, axis=0)))
            comparison = homing.compare(goal, np.array(scans), nav.sonar)
            step = nav.parts.inverse.step(self._state, target)
            if math.hypot(*step[:2]) > 3 * NEAR_M or abs(wrap(step[2])) > 0.5:  # a look-alike
                return comparison._replace(differing=max(comparison.differing, 0.5))
            if comparison.differing <= (min(enough, CERTAIN) if rounds < 3 else enough):
                break
        return comparison

    def _stand_on(self, spot: Vector) -> Steps[None]:
        nav = self._nav
        ahead, left, _ = between(nav.odometry, spot)
        gap, turn = math.hypot(ahead, left), math.atan2(left, ahead)
        if gap > 0.015:
            turn = wrap(turn + math.pi * (ahead < 0))
            run = min(gap, max(0.0, float(nav.reach(np.array([turn]), ahead < 0)[0])))
            yield Move(turn, math.copysign(run, ahead))
        yield Move(float(between(nav.odometry, spot)[2]))
