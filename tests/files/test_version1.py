"""Files as format version 1 wrote them. Later releases must open them: never regenerate these."""

import shutil
from math import inf
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cnmd.files.maps import read_map
from cnmd.files.recording import read_recording
from cnmd.files.routes import parse_route
from cnmd.files.store import Store
from cnmd.planning.goals import search
from cnmd.predictive.map import PredictiveMap
from cnmd.robot.profile import load_sonar

FOLDER = Path(__file__).with_name("version1")
RANGES = [[1.2, inf, 0.8, 2.5], [0.9, inf, 1.1, 2.5]]


def test_a_route_opens(sonar):
    route = parse_route((FOLDER / "route.yaml").read_text(), sonar)
    assert route.name == "tour"
    assert_array_equal(route.sensations, RANGES)
    assert_array_equal(route.steps, [[0, 0, 0], [0.3, 0, 0]])


def test_a_recording_opens(sonar):
    recording = read_recording(FOLDER / "000001-move.csv")
    assert_array_equal(recording.ranges, RANGES)
    assert_array_equal(recording.poses, [[0, 0, 0], [0.3, 0, 0]])
    assert_allclose(recording.sonar.mounts, sonar.mounts)


def test_a_state_folder_opens(tmp_path):
    with Store(shutil.copytree(FOLDER / "state", tmp_path / "state")) as store:
        assert_array_equal(store.load_map()["ranges"], RANGES)
        assert store.routes.load("tour") == (FOLDER / "route.yaml").read_text()
        assert not store.damaged


def test_a_learned_map_opens_whole():
    stored = read_map(FOLDER / "room.map")
    chart = PredictiveMap(load_sonar("hero2000"), stored=stored)
    assert len(chart.samples) == 20
    assert_array_equal(chart.zones["step"], [[3, 0], [3, 1]])
    assert_array_equal(chart.topology.wheels[0], stored["topology.wheels"])
    for pose, sensation in zip(chart.samples.poses, chart.samples.sensations, strict=True):
        assert search(chart, None, sensation)[0].pose[:2] == pytest.approx(pose[:2], abs=0.1)
