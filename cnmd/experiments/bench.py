"""The daemon's navigator and jobs, run straight on the mock's world."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cnmd.faults import Fault
from cnmd.jobs.goto import goto_sensation
from cnmd.jobs.job import Job
from cnmd.jobs.learn import learn
from cnmd.jobs.loop import run
from cnmd.jobs.navigator import Navigator
from cnmd.methods import resolve
from cnmd.mock import World
from cnmd.plan import FloorPlan
from cnmd.robot.profile import Body, Profile, load_profile
from cnmd.route import Route
from cnmd.space import Arrays, Vector, wrap

ROUND_RADIUS_M = 0.29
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

    def learn(self) -> int:
        """Explore, store the map, and return the number of scans."""
        steps = int(run(learn(self.nav), self.nav, self.world)["steps"])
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

    def errand(self, **written: str) -> tuple[Vector, Outcome]:
        """Sense a random place, restart at another, and go back. Returns the goal too."""
        goal = self.carry()
        route = Route(self.world.scan().ranges[None])
        self.restart(**written)
        self.carry()
        return goal, self.follow(route, goal)
