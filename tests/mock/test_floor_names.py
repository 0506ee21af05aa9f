import numpy as np

from cnmd.mock.floors import flat, load_floor


def test_a_floors_name_may_have_capitals():
    assert np.array_equal(load_floor("Flat", 1).cells, flat(1).cells)
