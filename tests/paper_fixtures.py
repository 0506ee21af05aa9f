"""Samples from a furnished room, and slopes by finite differences."""

from functools import cache

import numpy as np

from cnmd.mock import World, room
from cnmd.papers.chrisley.network import Layout, RangeNetwork
from cnmd.robot.profile import Body, load_profile

PROFILE = load_profile("hero2000").model_copy(update={"body": Body(radius=0.29)})
SONAR = PROFILE.ring


def samples(count, seed=0):
    world, rng = World(room(1), PROFILE, 1), np.random.default_rng(seed)
    poses, sensations = [], []
    for _ in range(count):
        world.carry(world.random_pose(rng))
        poses.append(world.pose.copy())
        sensations.append(world.scan().ranges)
    return np.array(poses), np.array(sensations)


@cache
def network():
    poses, sensations = samples(250)
    learned = RangeNetwork.untrained(
        SONAR, Layout.for_floor(SONAR, poses), np.random.default_rng(0)
    )
    learned.train(poses, sensations, 300)
    return learned


def finite_differences(function, point, nudge=1e-6):
    nudges = nudge * np.eye(len(point))
    return np.array([(function(point + n) - function(point - n)) / (2 * nudge) for n in nudges]).T
