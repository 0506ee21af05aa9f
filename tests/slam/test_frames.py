import numpy as np
import pytest

from cnmd.mock import flat
from cnmd.plan import FREE, OCCUPIED, FloorPlan
from cnmd.slam.frames import same_frame

PLAN = flat(1)


def edited(cells=PLAN.cells, shift=(0, 0, 0), resolution=PLAN.resolution):
    return FloorPlan(np.ascontiguousarray(cells), resolution, PLAN.origin + shift)


def painted():
    cells = PLAN.cells.copy()
    cells[40:43, 20:90], cells[60:100, 60:100] = OCCUPIED, FREE
    return cells


@pytest.mark.parametrize(
    ("other", "same"),
    [
        (edited(), True),
        (edited(painted()), True),
        (edited(PLAN.cells[30:, 50:], np.array([50, 30, 0]) * PLAN.resolution), True),
        (edited(PLAN.cells.repeat(2, 0).repeat(2, 1), resolution=PLAN.resolution / 2), True),
        (edited(PLAN.cells[30:, 50:]), False),
        (edited(shift=(0.25, 0, 0)), False),
        (edited(shift=(0, 0, 0.1)), False),
        (edited(shift=(412_000, 5_316_000, 0)), False),
        (edited(resolution=1.1 * PLAN.resolution), False),
        (edited(PLAN.cells[::-1]), False),
        (edited(PLAN.cells[::-1, ::-1]), False),
        (flat(2), False),
    ],
)
def test_a_plan_keeps_its_frame_for_as_long_as_its_walls_stay_put(other, same):
    assert same_frame(PLAN, other, lambda: None) == same_frame(other, PLAN, lambda: None) == same
