"""The daemon's navigator and jobs, run straight on the mock's world."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cnmd.faults import Fault
from cnmd.jobs import goto, learn, loop, manual
from cnmd.jobs.job import Job, Json
from cnmd.jobs.navigator import Navigator
from cnmd.methods import Methods
from cnmd.mock import World
from cnmd.plan import FloorPlan
from cnmd.robot.profile import Body, Profile, load_profile
from cnmd.route import Route
from cnmd.space import Arrays, Vector

HERO = load_profile("hero2000")
ROUND = HERO.model_copy(update={"body": Body(radius=0.29)})

OnStep = Callable[[], object]


class Bench:
    def __init__(
        self, plan: FloorPlan, seed: int, profile: Profile = ROUND, methods: Methods | None = None
    ) -> None:
        self.profile, self.methods = profile, methods or Methods()
        self.world = World(plan, profile, seed)
        self.rng = np.random.default_rng(seed)
        self.nav = Navigator(profile, self.methods, seed=seed)
        self.track: list[Vector] = []
        """The true pose at each scan of the last job."""

    def run(self, job: Job, on_step: OnStep = lambda: None) -> Json:
        """The job's result, or its fault as `{"error": kind, "message": ...}`."""
        self.track = []

        def step() -> None:
            self.track.append(self.world.pose.copy())
            on_step()

        try:
            return loop.run(job, self.nav, self.world, step)
        except Fault as fault:
            return {"error": fault.kind, "message": str(fault)}

    def learn(self, on_step: OnStep = lambda: None, **bounds: Any) -> Json:
        return self.run(learn.learn(self.nav, **bounds), on_step)

    def restart(self, stored: Arrays | None = None) -> None:
        self.nav = Navigator(self.profile, self.methods, stored or self.nav.arrays())

    def carry(self, pose: Vector | None = None) -> Vector:
        """To `pose` or anywhere, without telling the navigator."""
        pose = self.world.random_pose(self.rng) if pose is None else pose
        self.world.carry(pose)
        return pose

    def goal(self) -> tuple[Vector, Route]:
        """A random place, and the route of what is sensed there."""
        here, goal = self.world.pose.copy(), self.carry()
        route = Route(self.world.scan().ranges[None])
        self.carry(here)
        return goal, route

    def save_place(self) -> Route:
        """As `cnmctl place save` stores it."""
        self.run(manual.sense(self.nav))
        sensations = self.nav.latest[1][None]
        if not self.nav.oriented:
            return Route(sensations)
        return Route(sensations, states=self.nav.pose[None], map_id=self.nav.map.id)

    def goto(self, route: Route, on_step: OnStep = lambda: None, **options: Any) -> Json:
        return self.run(goto.goto_sensation(self.nav, route, **options), on_step)
