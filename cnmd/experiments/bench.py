"""The daemon's navigator and jobs, run straight on the mock's world."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cnmd.experiments.report import Row
from cnmd.faults import Fault
from cnmd.jobs.goto import goto_pose, goto_sensation
from cnmd.jobs.job import Job
from cnmd.jobs.learn import learn
from cnmd.jobs.loop import run
from cnmd.jobs.navigator import Navigator
from cnmd.jobs.orient import orient
from cnmd.methods import resolve
from cnmd.mock import World
from cnmd.plan import FloorPlan
from cnmd.robot.profile import Body, Profile, load_profile
from cnmd.route import Route
from cnmd.space import Arrays, Vector, between, compose, wrap

ROUND_RADIUS_M = 0.29
WEAR = 0.15
AT_GOAL_M, AT_GOAL_DEG = 0.25, 15.0


class Outcome(NamedTuple):
    fault: str | None
    """The kind of fault in which the job ended, or None if it claimed to have arrived."""
    metres: float
    degrees: float
    scans: int

    @property
    def arrived(self) -> bool:
        return self.fault is None and self.metres <= AT_GOAL_M and self.degrees <= AT_GOAL_DEG


def round_robot() -> Profile:
    return load_profile("hero2000").model_copy(update={"body": Body(radius=ROUND_RADIUS_M)})


class Bench:
    def __init__(
        self, plan: FloorPlan, seed: int, profile: Profile | None = None, **written: str
    ) -> None:
        self.profile, self.rng = profile or round_robot(), np.random.default_rng(seed)
        self.world = World(plan, self.profile, seed)
        self.stored: Arrays | None = None
        self.restart(**written)

    def restart(self, **written: str) -> None:
        """A new navigator with these methods, which knows nothing but the stored map."""
        seed = int(self.rng.integers(2**31))
        self.nav = Navigator(self.profile, resolve(written), self.stored, seed=seed)

    def learn(self, on_step: Callable[[], None] = lambda: None) -> int:
        """Explore, store the map, and return the number of scans."""
        steps = int(run(learn(self.nav), self.nav, self.world, on_step)["steps"])
        self.stored = self.nav.arrays()
        return steps

    def carry(self, pose: Vector | None = None) -> Vector:
        pose = self.world.random_pose(self.rng) if pose is None else pose
        self.world.carry(pose)
        self.nav.forget()
        return pose

    def attempt(self, job: Job, on_step: Callable[[], None] = lambda: None) -> str | None:
        """The kind of the job's fault, if it ends in one."""
        try:
            run(job, self.nav, self.world, on_step)
        except Fault as fault:
            return fault.kind
        return None

    def follow(
        self, route: Route, end: Vector, on_step: Callable[[], None] = lambda: None
    ) -> Outcome:
        fault, pose = self.attempt(goto_sensation(self.nav, route), on_step), self.world.pose
        degrees = abs(math.degrees(wrap(pose[2] - end[2])))
        return Outcome(fault, math.dist(pose[:2], end[:2]), degrees, self.nav.scans)

    def in_map(self, pose: Vector) -> Vector:
        """A true pose in the map's frame, going by where the robot now believes it is."""
        return compose(self.nav.pose, between(self.world.pose, pose))

    def teach(self, legs: int) -> tuple[Route, Vector]:
        """Record a tour of far places as a route of states. Returns the true way too."""
        run(orient(self.nav), self.nav, self.world)
        self.nav.begin_route("tour", states=True)
        way: list[Vector] = []
        for _ in range(legs):
            places = [self.world.random_pose(self.rng, margin=0.3) for _ in range(6)]
            x, y, _ = self.in_map(max(places, key=lambda p: math.dist(p[:2], self.world.pose[:2])))
            self.attempt(goto_pose(self.nav, x, y), lambda: way.append(self.world.pose.copy()))
        return self.nav.finish_route(), np.array(way)

    def repeat(self, route: Route, way: Vector) -> tuple[Outcome, Vector]:
        """Follow a route from its start. Returns how far each stop was from the taught way too."""
        stops: list[Vector] = []
        self.carry(way[0])
        self.attempt(orient(self.nav))
        self.attempt(goto_sensation(self.nav, Route(route.sensations[:1])))
        outcome = self.follow(route, way[-1], lambda: stops.append(self.world.pose[:2].copy()))
        line = np.linspace(way[:-1, :2], way[1:, :2], 25).reshape(-1, 2)
        return outcome, np.linalg.norm(np.array(stops)[:, None] - line, axis=2).min(axis=1)

    def errand(self, **written: str) -> tuple[Vector, Outcome]:
        """Sense a random place, restart at another, and go back. Returns the goal too."""
        goal = self.carry()
        route = Route(self.world.scan().ranges[None])
        self.restart(**written)
        self.carry()
        return goal, self.follow(route, goal)


REPEAT_COLUMNS = ["arrived", "cm from the end", "cm RMS off the way", "cm at worst", "scans"]


def summary(repeats: list[tuple[Outcome, Vector]]) -> Row:
    """Under `REPEAT_COLUMNS`."""
    outcomes, off = [outcome for outcome, _ in repeats], np.concatenate([o for _, o in repeats])
    metres = np.median([o.metres for o in outcomes]), np.sqrt(np.mean(off**2)), off.max()
    arrived, scans = sum(o.arrived for o in outcomes), np.mean([o.scans for o in outcomes])
    return [f"{arrived}/{len(outcomes)}", *(round(100 * float(m), 1) for m in metres), round(scans)]
