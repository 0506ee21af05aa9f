"""The navigator on the mock's world, with no serial line between them."""

import numpy as np

from cnmd.experiments.bench import round_robot
from cnmd.faults import Fault
from cnmd.jobs import goto, learn, loop
from cnmd.jobs.navigator import Navigator
from cnmd.methods import Methods
from cnmd.mock import World
from cnmd.robot.profile import load_profile
from cnmd.route import Route

HERO = load_profile("hero2000")
ROUND = round_robot()


class Bench:
    def __init__(self, plan, seed, profile=ROUND, methods=None):
        self.profile, self.methods = profile, methods or Methods()
        self.world = World(plan, profile, seed)
        self.rng = np.random.default_rng(seed)
        self.nav = Navigator(profile, self.methods, seed=seed)
        self.track = []
        """The true pose at each scan of the last job."""

    def run(self, job, on_step=lambda: None):
        """The job's result, or its fault as `{"error": kind, "message": ...}`."""
        self.track = []

        def step():
            self.track.append(self.world.pose.copy())
            on_step()

        try:
            return loop.run(job, self.nav, self.world, step)
        except Fault as fault:
            return {"error": fault.kind, "message": str(fault)}

    def learn(self, on_step=lambda: None, **bounds):
        return self.run(learn.learn(self.nav, **bounds), on_step)

    def restart(self, stored=None):
        self.nav = Navigator(self.profile, self.methods, stored or self.nav.arrays())

    def carry(self):
        self.world.carry(self.world.random_pose(self.rng))

    def goal(self):
        """A random place, and the route of what is sensed there."""
        here, goal = self.world.pose.copy(), self.world.random_pose(self.rng)
        self.world.carry(goal)
        route = Route(self.world.scan().ranges[None])
        self.world.carry(here)
        return goal, route

    def goto(self, route, on_step=lambda: None, **options):
        return self.run(goto.goto_sensation(self.nav, route, **options), on_step)
