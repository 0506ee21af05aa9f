from math import inf, nan, pi

import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from numpy.testing import assert_allclose, assert_array_equal
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from cnmd.faults import BadInput
from cnmd.files.bags import storage
from cnmd.files.foxglove import write_mcap
from cnmd.files.recording import Recording, read_recording
from cnmd.plan import FloorPlan
from cnmd.sonar import Sonar
from cnmd.space import between, compose
from tests.files.bagging import EPOCH, OLD_TF, Bagger

SONAR = Sonar(np.array([[0.1, 0.1, pi / 2], [0.2, 0, 0], [0.1, -0.1, -1.0]]), 0.3, 0.1, 5.0)
TIMES = np.arange(1.0, 7.0)
POSES = np.column_stack([0.3 * TIMES, -0.1 * TIMES, np.linspace(-3, 3, 6)])
RANGES = np.random.default_rng(0).uniform(0.5, 4, (6, 3))
RANGES[2:4, 1] = inf
POST_ON_THE_RIGHT = [[1.5] + [inf] * 59] * 6


def driven(release="ROS1_NOETIC", **odometry):
    bag = Bagger(release)
    bag.odometry(TIMES, POSES, **odometry)
    return bag


def with_sonars(bag, topic="/sonar{}", placed=True):
    for n, (x, y, bearing) in enumerate(SONAR.mounts):
        bag.ranger(topic.format(n), f"sonar{n}", TIMES, RANGES[:, n])
        if placed:
            bag.link("base_link", f"sonar{n}", (x, y, 0.3), (0, 0, bearing))
    return bag


def assert_is_the_sonars(recording):
    assert_allclose(recording.ranges, RANGES, atol=1e-5)
    assert_allclose(recording.poses, POSES)
    assert_allclose(recording.sonar.mounts, SONAR.mounts, atol=1e-9)


@pytest.mark.parametrize(
    ("release", "definitions"),
    [("ROS1_NOETIC", True)]
    + [(f"ROS2_{name}", kept) for name in ("FOXY", "HUMBLE", "JAZZY") for kept in (True, False)],
)
def test_each_release_reads_the_same_with_or_without_definitions(tmp_path, release, definitions):
    assert_is_the_sonars(read_recording(with_sonars(driven(release)).write(tmp_path, definitions)))


def test_sonars_on_one_topic_are_told_apart_by_frame(tmp_path):
    assert_is_the_sonars(read_recording(with_sonars(driven(), "/sonars").write(tmp_path)))


def test_only_level_fixed_rangers_that_measure_are_used(tmp_path):
    bag = with_sonars(driven())
    limits = {"cliff": (0.02, 4), "switch": (0.8, 0.8), "bump": (0, 0.1), "head": (0.1, 4)}
    for name, (low, high) in limits.items():
        bag.ranger(f"/{name}", name, TIMES, [0.05] * 6, low, high)
    bag.link("base_link", "cliff", rpy=(0, pi / 4, 0))
    for time in TIMES:
        bag.link("base_link", "head", rpy=(0, 0, time), time=time, topic="/tf")
    recording = read_recording(bag.write(tmp_path))
    assert_is_the_sonars(recording)
    assert "and so are 3 more" in " ".join(recording.notes)


def test_each_ranger_has_its_own_limits_and_codes(tmp_path):
    bag = with_sonars(driven())
    bag.link("base_link", "short")
    bag.ranger("/z_short", "short", TIMES, [1.5, 2.0, inf, -inf, nan, 0.2], 0.3, 2.0)
    bag.link("base_link", "old")
    bag.ranger("/z_unaware", "old", TIMES, [4.5, 5.0, 6.0, 0, -1, 0.2])
    ranges = read_recording(bag.write(tmp_path)).ranges
    assert_allclose(ranges[:, 3], [1.5, nan, nan, nan, nan, nan])
    assert_allclose(ranges[:, 4], [4.5, inf, inf, nan, nan, 0.2])


def test_a_sonar_that_dies_ends_nothing_and_says_nothing(tmp_path):
    bag = with_sonars(driven())
    bag.link("base_link", "dead")
    bag.ranger("/z", "dead", TIMES[:2], [1, 1])
    assert_array_equal(read_recording(bag.write(tmp_path)).ranges[:, 3], [1, 1] + [nan] * 4)


def test_sonars_without_transforms_need_a_profile(tmp_path):
    path = with_sonars(driven(), placed=False).write(tmp_path)
    with pytest.raises(BadInput, match=r"no transform joins its frame 'sonar0'.*--profile"):
        read_recording(path)
    assert_is_the_sonars(read_recording(path, SONAR))


def test_another_robot_in_the_bag_is_left_out(tmp_path):
    bag = with_sonars(driven(topic="/a/odom"), "/a/sonar{}")
    bag.odometry(TIMES, -POSES, topic="/b/odom")
    bag.ranger("/b/sonar0", "sonar0", TIMES, [1] * 6)
    assert_is_the_sonars(read_recording(bag.write(tmp_path)))


def cloud_bag(folder, ranges):
    bag = driven()
    for time, row in zip(TIMES, np.minimum(ranges, SONAR.max_range), strict=True):
        ends = compose(SONAR.mounts, np.outer(row, [1, 0, 0]))
        points = [bag.new("geometry_msgs/Point32", x, y, 0) for x, y, _ in [*ends, (0, 0, 0)]]
        bag.add("/sonar", time, "sensor_msgs/PointCloud", "sonar", points, [])
    return bag.write(folder)


def test_a_sonar_cloud_gives_ranges_with_a_profile_and_rays_without(tmp_path):
    path = cloud_bag(tmp_path, RANGES)
    assert_is_the_sonars(read_recording(path, SONAR))
    found = read_recording(path)
    assert_allclose(found.sonar.bearings, SONAR.bearings, atol=1e-5)
    assert_array_equal(np.isinf(found.ranges), np.isinf(RANGES))
    assert "taken to be in the robot's frame" in " ".join(found.notes)


def test_an_echo_repeated_after_the_robot_has_moved_on_is_not_believed(tmp_path):
    stale = RANGES.copy()
    stale[5, 0] = stale[4, 0]
    ranges = read_recording(cloud_bag(tmp_path, stale), SONAR).ranges
    assert np.argwhere(np.isnan(ranges)).tolist() == [[5, 0]]


AHEAD, BACK = (0.2, 0, 0.3), (0, 0, pi)
TREES = {
    "direct": ("base_link", [("base_link", "laser", AHEAD, BACK)]),
    "slashes": ("/base_link", [("/base_link", "/laser", AHEAD, BACK)]),
    "chain": ("base_link", [("base_link", "m", (0, 0, 0), BACK), ("m", "laser", (-0.2, 0, 0.3))]),
    "inverse": ("base_link", [("laser", "base_link", (0.2, 0, -0.3), BACK)]),
    "cousin": (
        "base_footprint",
        [("base_link", "base_footprint", (0, 0, -0.1)), ("base_link", "laser", AHEAD, BACK)],
    ),
    "no child": ("", [("base_link", "laser", AHEAD, BACK)]),
    "no child but in tf": ("", [("odom", "body"), ("body", "laser", AHEAD, BACK)]),
    "corrected": ("base_link", [("base_link", "laser"), ("base_link", "laser", AHEAD, BACK, 1)]),
    "old tf": ("base_link", [("base_link", "laser", AHEAD, BACK, t, "/tf", OLD_TF) for t in TIMES]),
}


@pytest.mark.parametrize("tree", TREES)
def test_frames_are_joined_as_tf_joins_them(tmp_path, tree):
    child, links = TREES[tree]
    bag = driven(child=child)
    for link in links:
        bag.link(*link)
    bag.laser(TIMES, POST_ON_THE_RIGHT)
    recording = read_recording(bag.write(tmp_path))
    assert_allclose(recording.poses, POSES)
    (heard,) = np.flatnonzero(np.isfinite(recording.ranges[0]))
    assert_allclose(recording.sonar.mounts[heard], [0.2, 0, np.radians(97.5)], atol=1e-9)


def test_odometry_of_a_sensor_is_carried_over_to_the_robot(tmp_path):
    bag = with_sonars(Bagger())
    bag.link("base_link", "camera", (0.3, 0.1, 0.5), (pi, 0, 1))
    bag.odometry(TIMES, compose(POSES, np.array([0.3, 0.1, 1])), "camera", roll=pi)
    assert_is_the_sonars(read_recording(bag.write(tmp_path)))


@pytest.mark.parametrize(
    ("frame", "links", "message"),
    [
        ("laser", [], "no transform joins its frame 'laser' to 'base_link'"),
        ("", [("base_link", "laser")], "name no frame"),
        ("laser", [("mast", "laser"), ("laser", "mast")], "no transform joins"),
        ("laser", [("base_link", "laser", AHEAD, (0, 0.5, 0))], "29 degrees off level"),
        ("laser", [("base_link", "laser", AHEAD, (0, 0, t), t, "/tf") for t in TIMES], "moves in"),
        (
            "laser",
            [("base_link", "laser"), ("base_link", "m", AHEAD), ("m", "laser")],
            "two places",
        ),
    ],
)
def test_a_laser_that_cannot_be_placed_is_an_error(tmp_path, frame, links, message):
    bag = driven()
    for link in links:
        bag.link(*link)
    bag.laser(TIMES, POST_ON_THE_RIGHT, frame)
    with pytest.raises(BadInput, match=message):
        read_recording(bag.write(tmp_path))


def laser_bag(folder, beams, rpy=(0, 0, 0), **laser):
    bag = driven()
    bag.link("base_link", "laser", AHEAD, rpy)
    bag.laser(TIMES, [beams] * 6, **laser)
    return bag.write(folder)


def test_a_laser_may_be_upside_down(tmp_path):
    recording = read_recording(laser_bag(tmp_path, POST_ON_THE_RIGHT[0], (pi, 0, 0)))
    assert_array_equal(recording.ranges, [[inf] * 11 + [1.5]] * 6)
    assert_allclose(recording.sonar.mounts[-1], [0.2, 0, np.radians(82.5)])


def test_a_tilted_laser_does_not_take_the_floor_for_a_wall(tmp_path):
    ranges = read_recording(laser_bag(tmp_path, [2.0] * 60, (0, 0.15, 0))).ranges[0]
    assert np.isnan(ranges[5:7]).all()
    assert_allclose(ranges[[0, -1]], 2, atol=0.01)


def test_beams_that_failed_are_not_taken_for_open_space(tmp_path):
    cones = [[nan] * 5, [0] * 5, [-inf, 2, 2, 2, 2], [nan, 0, 2, 3, inf], [nan, inf, inf, 4, 9]]
    recording = read_recording(laser_bag(tmp_path, np.resize(cones, 60), high=4))
    assert_array_equal(recording.ranges[0, :5], [nan, nan, nan, 2, inf])
    assert recording.sonar.max_range == 4


def test_a_profile_measures_a_laser_from_its_own_mounts(tmp_path, ring):
    path = laser_bag(tmp_path, [1.0] * 30 + [inf] * 30, high=2)
    assert_allclose(read_recording(path, ring(0, 60)).ranges[0], [1.2, nan], atol=0.01)


def lap_bag(folder, room, wheels=None, skew=0, laser_skew=0, late=0):
    bag, times = Bagger(), 0.2 * np.arange(len(room.lap))
    bag.link("base_link", "laser")
    bag.odometry(times, room.lap if wheels is None else wheels, skew=skew)
    angles = (np.arange(60) + 0.5) * pi / 60 - pi / 2
    bag.laser(times + late, [room.rays(pose, angles) for pose in room.lap], skew=laser_skew - late)
    recording = read_recording(bag.write(folder))
    scans = np.round((recording.times - EPOCH) / 0.2).astype(int)
    assert len(recording) > 0.9 * len(times)
    assert_allclose(
        recording.ranges[:, 0], [room.rays(p, angles[:5]).min() for p in room.lap[scans]]
    )
    return recording, abs(between(room.lap[scans], recording.poses)).max()


@pytest.mark.parametrize(
    "clocks",
    [
        {"skew": -8e6},
        {"skew": 0.4},
        {"skew": -3},
        {"laser_skew": 3600},
        {"skew": -EPOCH - 0.2 * np.arange(133)},
        {"skew": np.repeat([0, -500], [60, 73])},
        {"skew": np.repeat([-500, 0], [60, 73])},
        {"late": 0.4},
    ],
    ids=["months", "a little", "seconds", "laser", "unset", "set back", "set right", "only late"],
)
def test_scans_meet_their_poses_whatever_the_clocks(tmp_path, room, clocks):
    recording, error = lap_bag(tmp_path, room, **clocks)
    assert error < 1e-4
    assert ("log times" in " ".join(recording.notes)) == ("late" not in clocks)


@pytest.mark.parametrize(("at", "to"), [(5, 0), (35, 0), (80, 0), (50, 2), (50, 400)])
def test_odometry_that_jumps_is_joined_up(tmp_path, room, at, to):
    wheels = room.lap.copy()
    wheels[at:] = between(wheels[at], wheels[at:]) + np.array([to, 0, 0])
    recording, error = lap_bag(tmp_path, room, wheels)
    assert error < 1e-4
    assert recording.guessed == {at}


@pytest.mark.parametrize("moved", [False, True])
def test_a_restart_after_a_silence_is_joined_up_only_if_the_robot_waited(tmp_path, room, moved):
    bag, before, after = Bagger(), room.lap[:20], room.lap[38 if moved else 20 : 60]
    times = 0.2 * np.r_[:20, 38 : 38 + len(after)]
    bag.link("base_link", "laser")
    bag.odometry(times, np.r_[before, between(after[0], after)])
    bag.laser(times, [room.rays(pose, np.linspace(-1.5, 1.5, 60)) for pose in (*before, *after)])
    if moved:
        with pytest.raises(BadInput, match="robot moved meanwhile"):
            read_recording(bag.write(tmp_path))
    else:
        assert_allclose(read_recording(bag.write(tmp_path)).poses[-1], after[-1])


def test_scans_without_odometry_are_left_out(tmp_path):
    bag = with_sonars(Bagger())
    bag.odometry(TIMES[2:], POSES[2:])
    assert_array_equal(read_recording(bag.write(tmp_path)).times - EPOCH, TIMES[2:])


def test_a_bag_that_cannot_be_used_says_why(tmp_path_factory, sonar, ring, monkeypatch):
    def refused(bag, message):
        with pytest.raises(BadInput, match=message):
            read_recording(bag.write(tmp_path_factory.mktemp("bag")))

    refused(driven(), "no Range, LaserScan")
    refused(with_sonars(Bagger()), "no nav_msgs/Odometry")
    refused(with_sonars(driven(roll=pi)), "z up")
    apart = with_sonars(Bagger())
    apart.odometry(TIMES + 100, POSES)
    refused(apart, "share no time")
    path = cloud_bag(tmp_path_factory.mktemp("bag"), RANGES)
    with pytest.raises(BadInput, match="3 sonars, but the profile has 2"):
        read_recording(path, ring(0, 90))
    path.write_bytes(path.read_bytes()[:6000])
    with pytest.raises(BadInput, match="not a readable ROS bag"):
        read_recording(path, sonar)
    monkeypatch.setattr(storage, "MAX_MESSAGES", 10)
    refused(with_sonars(driven()), "limit of 10 messages")


def test_an_export_decodes_from_its_own_schemas_and_reads_back_as_a_recording(tmp_path):
    path, corrected = tmp_path / "a.mcap", POSES * [1.1, 0.9, 0.5]
    plan = FloorPlan(np.array([[0, 100, -1]], np.int8), 0.5, np.zeros(3))
    write_mcap(path, Recording(TIMES, POSES, RANGES, SONAR), corrected, plan)
    types, topics = get_typestore(Stores.EMPTY), {}
    with path.open("rb") as file:
        for schema, channel, message in make_reader(file, validate_crcs=True).iter_messages():
            assert (schema.encoding, channel.message_encoding) == ("ros2msg", "cdr")
            if channel.topic not in topics:
                (offered,) = yaml.safe_load(channel.metadata["offered_qos_profiles"])
                latched = channel.topic in {"/tf_static", "/map", "/path"}
                assert offered["durability"] == (1 if latched else 2)
                types.register(get_types_from_msg(schema.data.decode(), schema.name))
            decoded = types.deserialize_cdr(message.data, schema.name)
            topics.setdefault(channel.topic, []).append(decoded)
    assert topics["/map"][0].data.tolist() == [0, 100, -1]
    assert [cloud.width for cloud in topics["/echoes"]] == [3, 3, 2, 2, 3, 3]
    map_from_odom, odom_from_robot = (
        np.array([t.translation.x, t.translation.y, 2 * np.arctan2(t.rotation.z, t.rotation.w)])
        for t in (link.transform for link in topics["/tf"][-1].transforms)
    )
    assert_allclose(compose(map_from_odom, odom_from_robot), corrected[-1])

    back = read_recording(path)
    assert_allclose(back.ranges, RANGES, atol=1e-5)
    assert_allclose(back.poses, POSES)
    assert_allclose(back.sonar.mounts, SONAR.mounts, atol=1e-9)
