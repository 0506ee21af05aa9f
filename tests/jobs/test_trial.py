import numpy as np
import pytest

from benchmarks.trial import CASES, try_profile
from cnmd.mock import hall


@pytest.mark.parametrize("name", CASES)
def test_each_floor_and_robot_gets_the_right_verdict_without_a_collision(name):
    right, _, collided = np.array([try_profile(CASES[name], seed) for seed in range(6)]).T
    assert right.all()
    assert not collided.any()


@pytest.mark.parametrize("name", ["turns the other way", "drives inches for cm"])
def test_with_no_wall_in_range_it_finds_one_before_it_maps_anything(name):
    bench = CASES[name].bench(hall(3), 3)
    points = bench.world.points(bench.world.reachable())
    bench.world.carry([*points[bench.world.clearance(points).argmax()], 0.0])
    assert np.isinf(bench.world.expected()).all()
    assert bench.learn()["error"] == "wrong_profile"
    assert not bench.nav.mapped
    assert bench.world.collisions == 0
