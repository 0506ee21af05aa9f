from math import cos, inf, pi, sin

import numpy as np
import pytest
from mcap.reader import make_reader
from numpy.testing import assert_allclose, assert_array_equal
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from cnmd.faults import BadInput
from cnmd.files.foxglove import write_mcap
from cnmd.files.recording import Recording, read_recording
from cnmd.plan import FloorPlan
from cnmd.sonar import Sonar
from cnmd.space import compose

ROS1 = get_typestore(Stores.ROS1_NOETIC)
ROS1.register(
    get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
)
SONAR = Sonar(np.array([[0.1, 0.1, pi / 2], [0.2, 0, 0], [0.1, -0.1, -1.0]]), 0.3, 0.1, 5.0)
TIMES = np.arange(1.0, 7.0)
POSES = np.column_stack([0.3 * TIMES, -0.1 * TIMES, np.linspace(-3, 3, 6)])
RANGES = np.random.default_rng(0).uniform(0.5, 4, (6, 3))
RANGES[2:4, 1] = inf


def new(kind, *fields):
    return ROS1.types[kind.replace("/", "/msg/")](*fields)


def header(time, frame):
    return new("std_msgs/Header", 0, new("builtin_interfaces/Time", int(time), 0), frame)


def odometry():
    for time, (x, y, heading) in zip(TIMES, POSES, strict=True):
        turn = new("geometry_msgs/Quaternion", 0, 0, sin(heading / 2), cos(heading / 2))
        pose = new("geometry_msgs/Pose", new("geometry_msgs/Point", x, y, 0), turn)
        twist = new("geometry_msgs/Twist", *[new("geometry_msgs/Vector3", 0, 0, 0)] * 2)
        pose = new("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))
        twist = new("geometry_msgs/TwistWithCovariance", twist, np.zeros(36))
        yield "/odom", new("nav_msgs/Odometry", header(time, "odom"), "base_link", pose, twist)


def write_bag(path, messages):
    with Writer(path) as writer:
        connections = {}
        for index, (topic, message) in enumerate(messages):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=ROS1)
            writer.write(connections[topic], 10**9 + index, ROS1.serialize_ros1(message, kind))
    return path


def cloud_bag(path, ranges):
    messages = list(odometry())
    for time, row in zip(TIMES, np.minimum(ranges, SONAR.max_range), strict=True):
        ends = compose(SONAR.mounts, np.outer(row, [1, 0, 0]))
        points = [new("geometry_msgs/Point32", x, y, 0) for x, y, _ in [*ends, (0, 0, 0)]]
        messages.append(
            ("/sonar", new("sensor_msgs/PointCloud", header(time, "sonar"), points, []))
        )
    return write_bag(path, messages)


def test_a_sonar_cloud_gives_ranges_with_a_profile_and_rays_without(tmp_path):
    path = cloud_bag(tmp_path / "a.bag", RANGES)
    recording = read_recording(path, SONAR)
    assert_allclose(recording.ranges, RANGES, atol=1e-5)
    assert_allclose(recording.poses, POSES)
    found = read_recording(path)
    assert_allclose(found.sonar.bearings, SONAR.bearings, atol=1e-5)
    assert_array_equal(np.isinf(found.ranges), np.isinf(RANGES))


def test_an_echo_repeated_after_the_robot_has_moved_on_is_not_believed(tmp_path):
    stale = RANGES.copy()
    stale[5, 0] = stale[4, 0]
    ranges = read_recording(cloud_bag(tmp_path / "a.bag", stale), SONAR).ranges
    assert np.argwhere(np.isnan(ranges)).tolist() == [[5, 0]]


def test_a_laser_is_thinned_to_cones_where_it_is_mounted_even_upside_down(tmp_path):
    flipped = new("geometry_msgs/Quaternion", 1, 0, 0, 0)
    mount = new("geometry_msgs/Transform", new("geometry_msgs/Vector3", 0.2, 0, 0.3), flipped)
    link = new("geometry_msgs/TransformStamped", header(1, "base_link"), "laser", mount)
    beams = np.array([1.5, np.nan, 0, *[inf] * 178], np.float32)
    sweep = -pi / 2 + 0.001, pi / 2, pi / 181, 0, 0, 0.1, 30, beams, beams[:0]
    scans = [("/scan", new("sensor_msgs/LaserScan", header(t, "laser"), *sweep)) for t in TIMES]
    messages = [("/tf_static", new("tf2_msgs/TFMessage", [link])), *odometry(), *scans]
    recording = read_recording(write_bag(tmp_path / "a.bag", messages))
    assert_array_equal(recording.ranges, [[inf] * 11 + [1.5]] * 6)
    assert_allclose(recording.sonar.mounts[-1], [0.2, 0, np.radians(82.5)])


def test_a_bag_that_cannot_be_used_says_why(tmp_path, sonar, ring):
    with pytest.raises(BadInput, match="no Range, LaserScan"):
        read_recording(write_bag(tmp_path / "wheels.bag", odometry()))
    path = cloud_bag(tmp_path / "a.bag", RANGES)
    with pytest.raises(BadInput, match="3 sonars, but the profile has 2"):
        read_recording(path, ring(0, 90))
    path.write_bytes(path.read_bytes()[:6000])
    with pytest.raises(BadInput, match="not a readable ROS bag"):
        read_recording(path, sonar)


def test_an_export_decodes_from_its_own_schemas_and_reads_back_as_a_recording(tmp_path):
    path, corrected = tmp_path / "a.mcap", POSES * [1.1, 0.9, 0.5]
    plan = FloorPlan(np.array([[0, 100, -1]], np.int8), 0.5, np.zeros(3))
    write_mcap(path, Recording(TIMES, POSES, RANGES, SONAR), corrected, plan)
    types, topics = get_typestore(Stores.EMPTY), {}
    with path.open("rb") as file:
        for schema, channel, message in make_reader(file, validate_crcs=True).iter_messages():
            assert (schema.encoding, channel.message_encoding) == ("ros2msg", "cdr")
            if channel.topic not in topics:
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
