import numpy as np
import pytest

from benchmarks.trial import CASES, try_profile


@pytest.mark.parametrize("name", CASES)
def test_each_floor_and_robot_gets_the_right_verdict_without_a_collision(name):
    right, _, collided = np.array([try_profile(CASES[name], seed) for seed in range(6)]).T
    assert right.all()
    assert not collided.any()
