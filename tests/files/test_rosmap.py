import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal
from PIL import Image

from cnmd.faults import BadInput
from cnmd.files.rosmap import pack_plan, read_plan, unpack_plan, write_plan
from cnmd.plan import FREE, OCCUPIED, UNKNOWN, FloorPlan

GREYS = np.array([[0, 205, 254], [254, 254, 0]], np.uint8)
CELLS = [[FREE, FREE, OCCUPIED], [OCCUPIED, UNKNOWN, FREE]]


def pair(folder, pixels=None, **keys):
    if pixels is not None:
        Image.fromarray(pixels).save(folder / "floor.png")
    header = {"image": "floor.png", "resolution": 0.05, "origin": [1, 2, 3.14], "negate": 0}
    header |= {"occupied_thresh": 0.65, "free_thresh": 0.196}
    (folder / "floor.yaml").write_text(yaml.safe_dump(header | keys))
    return folder / "floor.yaml"


@pytest.mark.parametrize(
    ("pixels", "keys"),
    [
        (GREYS, {}),
        (GREYS, {"free_thresh": 0.25}),
        (np.dstack([GREYS] * 3), {}),
        (GREYS.astype(np.uint16) * 257, {}),
        (255 - GREYS, {"negate": True}),
        (np.array([[60, 128, 230], [210, 255, 89]], np.uint8), {}),
        (np.dstack([np.where(GREYS, 255, 0), np.where(GREYS == 205, 0, 255)]).astype("u1"), {}),
        (np.array([[100, 255, 0], [0, 0, 100]], np.uint8), {"mode": "raw"}),
    ],
    ids=["grey", "saved at 0.25", "rgb", "16 bits", "negated", "shades", "alpha", "raw"],
)
def test_each_kind_of_image_gives_the_same_cells_bottom_row_first(tmp_path, pixels, keys):
    plan = read_plan(pair(tmp_path, pixels, **keys))
    assert_array_equal(plan.cells, CELLS)
    assert_array_equal(plan.origin, [1, 2, 3.14])


def test_an_ascii_pgm_with_a_comment_is_read(tmp_path):
    (tmp_path / "floor.pgm").write_text("P2\n# by hand\n3 2\n255\n0 205 254\n254 254 0\n")
    assert_array_equal(read_plan(pair(tmp_path, image="floor.pgm")).cells, CELLS)


@pytest.mark.parametrize(
    "image",
    [b"", b"P5\n3 2\n255\n\0", b"P2\n3 2\n255\n0", b"P5\n9000 9000\n255\n", b"P5 99999 99999 255 "],
)
def test_a_broken_or_huge_image_is_refused(tmp_path, image):
    (tmp_path / "floor.pgm").write_bytes(image)
    with pytest.raises(BadInput, match=r"floor\.pgm"):
        read_plan(pair(tmp_path, image="floor.pgm"))


@settings(max_examples=30)
@given(
    arrays(np.int8, array_shapes(min_dims=2, max_dims=2), elements=st.sampled_from([0, 100, -1])),
    arrays(float, 3, elements=st.floats(-100, 100)),
)
def test_a_plan_reads_back_cell_for_cell(tmp_path_factory, cells, origin):
    plan, path = FloorPlan(cells, 0.0504, origin), tmp_path_factory.mktemp("plan") / "a: #1.yaml"
    write_plan(path, plan)
    for back in read_plan(path), unpack_plan(pack_plan(plan)):
        assert_array_equal(back.cells, cells)
        assert_array_equal(back.origin, origin)
        assert back.resolution == 0.0504


@pytest.mark.parametrize("change", [{"width": 4}, {"cells": "AAAA"}, {"resolution": 0}])
def test_a_bad_plan_from_the_socket_is_refused(change):
    packed = pack_plan(FloorPlan(np.array(CELLS, np.int8), 0.05, np.zeros(3)))
    with pytest.raises(BadInput, match="Not a floor plan"):
        unpack_plan(packed | change)


@pytest.mark.parametrize("negate", [False, True])
def test_the_grey_of_unknown_stays_unknown_in_an_edited_image(tmp_path, negate):
    greys = np.array([[205, 230, 254, 128, 0]], np.uint8)
    plan = read_plan(
        pair(tmp_path, 255 - greys if negate else greys, free_thresh=0.25, negate=negate)
    )
    assert plan.cells.tolist() == [[UNKNOWN, FREE, FREE, UNKNOWN, OCCUPIED]]


def test_a_pixel_on_a_threshold_is_on_its_known_side(tmp_path):
    greys = np.array([[204, 203, 103, 102]], np.uint8)
    plan = read_plan(pair(tmp_path, greys, free_thresh=0.2, occupied_thresh=0.6))
    assert plan.cells.tolist() == [[FREE, UNKNOWN, UNKNOWN, OCCUPIED]]


def test_a_plan_wider_than_any_floor_is_refused(tmp_path):
    with pytest.raises(BadInput, match="resolution: makes the plan 2000 m across"):
        read_plan(pair(tmp_path, np.zeros((2, 2000), np.uint8), resolution=1))
