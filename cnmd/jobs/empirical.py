"""Errands under an empirical topology, where a state is a learned code and there is no floor plan.

The way to a state is asked of the inverse model, and whatever stands in it is passed by feel.
"""

import itertools
import math

import numpy as np

from cnmd.faults import Fault
from cnmd.jobs.job import Job, Steps
from cnmd.jobs.looking import warm_guard
from cnmd.planning import homing, local, sequence
from cnmd.planning.goal_matching import sight
from cnmd.planning.goals import Place, is_partial
from cnmd.planning.homing import ACCEPTABLE, CERTAIN, CHECK_SCANS
from cnmd.route import Route
from cnmd.session import Session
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
    def __init__(self, session: Session) -> None:
        if session.parts.codes is None or not session.parts.codes.trained:
            raise Fault(
                "no_map",
                "There is no empirical map yet: it learns only from the robot's own moves. "
                "Run `cnmctl learn`.",
            )
        if session.costmap.zones:
            session.require_coordinates("Keeping out of this map's zones")
        self._session, self._codes = session, session.parts.codes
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
        return {"pose": None, "steps": self._session.scans}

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
                self._session.progress = {"fraction": count / len(order)}
                if index == order[-1] or is_partial(route.sensations[index]):
                    places = self._places(route, index, self._state)
                    mismatch = yield from self._arrive(route.sensations[index], places)
                else:
                    yield from self._pass(route.sensations[index])
            start = self._lost = 0
        return {"arrived": True, "pose": None, "mismatch": round(mismatch, 4)}

    def _by_feel(self, aim: Vector, track: list[Vector]) -> Move:
        session = self._session
        trodden = between(session.odometry, np.array(track))
        return local.by_feel(
            complex(*aim[:2]), trodden, session.reach, session.body, session.nearness
        )

    def _plan(self, goal: Vector, state: Vector | None) -> list[Place]:
        assert self._session.parts.plan is not None
        self._session.heartbeat()
        return self._session.parts.plan(self._codes.means(), state, goal)

    def _places(self, route: Route, index: int, state: Vector | None) -> list[Place]:
        if places := self._plan(route.sensations[index], state):
            return places
        raise sequence.nowhere(route, index)

    def _settle(self) -> Steps[None]:
        session = self._session
        yield from warm_guard(session)
        track = []
        self._lost += not self._codes.belief.oriented
        for _ in range(ORIENTING_SCANS * (self._lost <= MOST_LOST)):
            if self._codes.belief.oriented:
                return
            track.append(session.odometry)
            course = session.rng.normal(0, 1.0)
            yield self._by_feel(Move(course, 1.0).step, track)
        raise Fault(
            "lost",
            "The empirical map cannot keep track of where the robot is. "
            "Run `cnmctl learn` again, to give it more samples.",
        )

    def _pass(self, sensation: Vector) -> Steps[None]:
        """A way point, with the recovery in force. One that the map lacks is passed over."""
        session = self._session
        for place in self._plan(sensation, self._state)[:1]:
            step = session.parts.inverse.step(self._state, place.pose)
            if session.methods.recovery == "retry" or math.hypot(*step[:2]) > 3 * PASSED_M:
                yield from self._travel(place.pose, PASSED_M)
                self._meant = None
                continue
            if session.methods.recovery == "ignore" and self._meant is not None:
                step = session.parts.inverse.step(self._meant, place.pose)
            move = self._by_feel(step, [session.odometry])
            yield move
            self._meant = self._codes.model.topology.move(place.pose, between(step, move.step))

    def _travel(self, target: Vector, within: float) -> Steps[bool]:
        session = self._session
        track: list[Vector] = []
        for _ in range(TRAVEL_MOVES):
            yield from self._settle()
            step = session.parts.inverse.step(self._state, target)
            # The code is rough, so a target may seem to lie just inside a wall.
            if math.hypot(*step[:2]) < within + 0.005 * len(track):
                return True
            track.append(session.odometry)
            yield self._by_feel(step, track)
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
        session = self._session
        guess = compose(session.odometry, session.parts.inverse.step(self._state, target))
        looks = [(session.odometry, session.tick.ranges)]
        for rounds in range(HOMING_ROUNDS):
            spot = sight(goal, looks[-LOOKS:], guess, session.sonar)
            # A turn of a few degrees shows at the edges of cones, where a shift does not.
            yield from self._stand_on(spot + session.rng.normal(size=3) * DITHER * (rounds > 1))
            scans = [session.tick.ranges]
            while len(scans) < CHECK_SCANS:
                yield Move()
                scans.append(session.tick.ranges)
            looks.append((session.odometry, np.median(scans, axis=0)))
            comparison = homing.compare(goal, np.array(scans), session.sonar)
            step = session.parts.inverse.step(self._state, target)
            if math.hypot(*step[:2]) > 3 * NEAR_M or abs(wrap(step[2])) > 0.5:  # a look-alike
                return comparison._replace(differing=max(comparison.differing, 0.5))
            if comparison.differing <= (min(enough, CERTAIN) if rounds < 3 else enough):
                break
        return comparison

    def _stand_on(self, spot: Vector) -> Steps[None]:
        session = self._session
        ahead, left, _ = between(session.odometry, spot)
        gap, turn = math.hypot(ahead, left), math.atan2(left, ahead)
        if gap > 0.015:
            turn = wrap(turn + math.pi * (ahead < 0))
            run = min(gap, max(0.0, float(session.reach(np.array([turn]), ahead < 0)[0])))
            yield Move(turn, math.copysign(run, ahead))
        yield Move(float(between(session.odometry, spot)[2]))
