import numpy as np
import pytest
from numpy.testing import assert_allclose

from cnmd.faults import BadInput
from cnmd.plan import FREE, OCCUPIED, FloorPlan
from cnmd.predictive.map import PredictiveMap
from cnmd.slam.imported import import_plan
from cnmd.sonar import Sonar
from cnmd.space import compose

SONAR = Sonar(np.c_[np.zeros((24, 2)), np.radians(np.arange(-180, 180, 15))], 0.3, 0.1, 3.2)


def imported(origin, resolution=0.05):
    """A room of 4 by 3 m, stored and opened again."""
    metre = round(1 / resolution)
    cells = np.full((7 * metre, 8 * metre), OCCUPIED, np.int8)
    cells[2 * metre : 5 * metre, 2 * metre : 6 * metre] = FREE
    chart = PredictiveMap(SONAR)
    import_plan(chart, FloorPlan(cells, resolution, np.array(origin, float)))
    return PredictiveMap(SONAR, stored=chart.arrays())


@pytest.mark.parametrize(
    ("origin", "resolution"),
    [((412_000, 5_316_000, 0), 0.05), ((-9e6, 1023, 2), 0.1), ((0, 0, 1), 0.25)],
)
def test_a_plan_works_in_its_own_frame(origin, resolution):
    chart = imported(origin, resolution)
    assert chart.floor.area == pytest.approx(12, rel=0.12)
    ranges = chart.field.predict(compose(np.array(origin), np.array([3.5, 3.2, 0])))
    assert_allclose(ranges[::6], [1.5, 1.2, 2.5, 1.8], atol=0.04)


def test_rooms_farther_apart_than_any_floor_are_refused():
    cells = np.full((900, 900), OCCUPIED, np.int8)
    cells[1:5, 1:5] = cells[-5:-1, -5:-1] = FREE
    with pytest.raises(BadInput, match="m across, and the limit is 500"):
        import_plan(PredictiveMap(SONAR), FloorPlan(cells, 1.0, np.zeros(3)))
