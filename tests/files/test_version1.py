"""Files as format version 1 wrote them. Later releases must open them: never regenerate these."""

import os
import shutil
from math import inf
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.rig import Rig
from cnmd.files.maps import read_map
from cnmd.files.migration import zones_in
from cnmd.files.recording import read_recording
from cnmd.files.routes import parse_route
from cnmd.files.store import Store
from cnmd.mock import room
from cnmd.planning.goals import search
from cnmd.predictive.map import PredictiveMap
from cnmd.robot.profile import load_profile, load_sonar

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
    assert_array_equal(stored["zones.step"], [[3, 0], [3, 1]])
    assert_array_equal(chart.topology.wheels[0], stored["topology.wheels"])
    for pose, sensation in zip(chart.samples.poses, chart.samples.sensations, strict=True):
        assert search(chart, None, sensation)[0].pose[:2] == pytest.approx(pose[:2], abs=0.1)


@pytest.fixture
def home(tmp_path):
    """Two maps. The second was exported and imported again, which dropped its zone."""
    return shutil.copytree(FOLDER / "home", tmp_path / "home")


def outlines(zones):
    return {name: zone.points for name, zone in zones.zones.items()}


def test_zones_move_out_of_their_maps_whenever_the_power_goes(home, tmp_path):
    rename = os.rename
    for cut in range(6):
        left = iter(range(cut))
        state = shutil.copytree(home, tmp_path / str(cut))
        if not (child := os.fork()):
            os.rename = lambda *paths: os._exit(0) if next(left, None) is None else rename(*paths)  # noqa: B023
            try:
                Store(state)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        with Store(state) as store:
            frame = str(store.load_map()["id"])
            store.save_map({"weights": np.zeros(1)})
            assert (store.map_name, store.load_zones().outside(frame)) == ("Küche", [])
            assert outlines(store.load_zones()) == {"stairs": [(2, -1), (2, 1)]}
            assert not any(store.load_zones(name).lost for name in store.map_names())


def test_a_damaged_newest_save_gives_up_its_zones_or_says_that_it_cannot(home):
    *older, newest = sorted(home.glob("maps/Küche/*.map"))
    data, salvaged = newest.read_bytes(), 0
    places = [*range(0, len(data), 97), *range(len(data) - 1500, len(data), 3)]
    for place in places:
        newest.write_bytes(data[:place] + bytes([data[place] ^ 1 << place % 8]) + data[place + 1 :])
        zones = zones_in([*older, newest])
        assert zones.lost or outlines(zones) == {"stairs": [(2, -1), (2, 1)]}
        salvaged += not zones.lost
    assert salvaged > len(places) / 2
    newest.write_bytes(data[:9000])
    assert zones_in([*older, newest]).lost


def test_the_daemon_opens_it_all(home):
    with Rig(room(5), load_profile(str(FOLDER / "robot.yaml")), state_dir=str(home)) as rig:
        assert rig.start().call("status")["fault"] is None
        assert rig.call("zone.list")["zones"] == {"stairs": [[2, -1], [2, 1]]}
        pose = {"x": 0.0013, "y": -0.0063, "heading": 0.6457}
        assert rig.call("place.list")["places"] == [{"name": "desk", "pose": pose}]
        assert rig.call("route.list")["routes"] == [{"name": "tour", "sensations": 1}]
        assert rig.call("log.get")["name"] == "000004-place"
        rig.call("zone.delete", name="stairs")
        assert rig.call("map.restore", version=2)["zones"] == []
        assert rig.call("map.use", name="old plan")["zones"] == []
        restored = rig.call("map.restore", version=2)
        assert (restored["zones"], restored["fault"]) == (["well"], None)
