import math

import numpy as np
import pytest
import shapely

from cnmd.faults import Fault
from cnmd.mock import World, room
from cnmd.mock.building import build
from cnmd.robot.stuck import StuckSonars
from cnmd.space import Move
from tests.robot.rigs import EXACT, profile

HERO = profile()


def screened(world, moves, watch=None):
    watch, scans = watch or StuckSonars(HERO.ring), []
    for move in moves:
        world.move(move)
        watch.moved(move)
        scans.append(watch.screened(world.scan().ranges))
    return np.array(scans)


@pytest.mark.parametrize("reading", [0.8, math.inf])
def test_a_stuck_sonar_becomes_nan_until_it_recovers(reading):
    world, watch = World(room(1), HERO, 1), StuckSonars(HERO.ring)
    world.stuck = {3: reading}
    last = screened(world, [Move(turn=0.7)] * 80, watch)[-1]
    assert np.flatnonzero(np.isnan(last)).tolist() == [3]
    world.stuck = {}
    assert not np.isnan(screened(world, [Move(turn=0.7)] * 5, watch)[-1]).any()


def test_steady_ranges_in_a_corridor_are_believed():
    world = World(build([shapely.box(0.15, 0.15, 30, 1.65)]), HERO, physics=EXACT)
    world.carry([1, 0.9, 0])
    there = [Move(forward=0.5)] * 50
    scans = screened(world, [*there, Move(turn=math.pi), *there])
    assert len(set(scans[:50, 6])) == 1
    assert not np.isnan(scans).any()


def test_a_frozen_scan_is_a_named_fault():
    world = World(room(1), HERO, 1)
    world.stuck = dict(enumerate(world.scan().ranges))
    with pytest.raises(Fault, match="exactly the same"):
        screened(world, [Move(turn=0.7)] * 4)
