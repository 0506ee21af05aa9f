"""A recording as MCAP, in standard ROS 2 messages, which Foxglove draws as they are."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from mcap.writer import Writer
from rosbags.typesys import Stores, get_typestore

from cnmd.faults import BadInput
from cnmd.files.disk import write_durably
from cnmd.files.scans import Recording, echo_points
from cnmd.plan import FloorPlan
from cnmd.space import Vector, between, compose

_FLOAT32 = 7
_ULTRASOUND = 0
_KEEP_LAST = _RELIABLE = _TRANSIENT_LOCAL = _AUTOMATIC = 1
_VOLATILE = 2
_SENT_ONCE = {"/tf_static", "/path", "/map"}


def _offered(topic: str) -> str:
    """As rosbag2 writes a publisher's QoS. What is sent once must wait for late subscribers."""
    profile = {
        "history": _KEEP_LAST,
        "depth": 10,
        "reliability": _RELIABLE,
        "durability": _TRANSIENT_LOCAL if topic in _SENT_ONCE else _VOLATILE,
        "liveliness": _AUTOMATIC,
        "avoid_ros_namespace_conventions": False,
    }
    spans = "deadline", "lifespan", "liveliness_lease_duration"
    return yaml.safe_dump([profile | {span: {"sec": 0, "nsec": 0} for span in spans}])


class _Topics:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._types = get_typestore(Stores.ROS2_HUMBLE)
        self._names = {name.replace("/msg/", "/"): name for name in self._types.types}
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}
        self.time_ns = 0

    def new(self, kind: str, *fields: Any) -> Any:
        return self._types.types[self._names[kind]](*fields)

    def publish(self, topic: str, message: Any) -> None:
        kind = message.__msgtype__
        if kind not in self._schemas:
            definition = self._types.generate_msgdef(kind, ros_version=2)[0].encode()
            self._schemas[kind] = self._writer.register_schema(kind, "ros2msg", definition)
        if topic not in self._channels:
            self._channels[topic] = self._writer.register_channel(
                topic, "cdr", self._schemas[kind], {"offered_qos_profiles": _offered(topic)}
            )
        data = bytes(self._types.serialize_cdr(message, kind))
        self._writer.add_message(self._channels[topic], self.time_ns, data, self.time_ns)

    def stamp(self) -> Any:
        return self.new("builtin_interfaces/Time", *divmod(self.time_ns, 10**9))

    def header(self, frame: str) -> Any:
        return self.new("std_msgs/Header", self.stamp(), frame)

    def pose(self, pose: Vector, kind: str = "Pose", position: str = "Point") -> Any:
        x, y, heading = pose
        return self.new(
            f"geometry_msgs/{kind}",
            self.new(f"geometry_msgs/{position}", x, y, 0),
            self.new(
                "geometry_msgs/Quaternion", 0, 0, math.sin(heading / 2), math.cos(heading / 2)
            ),
        )

    def transforms(self, topic: str, links: list[tuple[str, str, Vector]]) -> None:
        stamped = [
            self.new(
                "geometry_msgs/TransformStamped",
                self.header(parent),
                child,
                self.pose(pose, "Transform", "Vector3"),
            )
            for parent, child, pose in links
        ]
        self.publish(topic, self.new("tf2_msgs/TFMessage", stamped))


def write_mcap(
    path: Path | str,
    recording: Recording,
    poses: Vector | None = None,
    plan: FloorPlan | None = None,
) -> None:
    """`poses` are the scans' places in the map; without them, the wheels' are shown."""
    poses = recording.poses if poses is None else poses
    times = recording.times - min(0.0, float(recording.times.min()))
    if times.max() >= 2**31:
        raise BadInput(f"{path}: the recording's times do not fit a ROS stamp. Give seconds.")
    output = io.BytesIO()
    writer = Writer(output)
    writer.start(profile="ros2", library="cnmd")
    topics = _Topics(writer)
    topics.time_ns = round(times.min() * 1e9)
    _publish_scene(topics, recording, poses, plan)
    map_from_odom = compose(poses, between(recording.poses, np.zeros_like(poses)))
    for index, time in enumerate(times):
        topics.time_ns = round(time * 1e9)
        wheels = recording.poses[index]
        topics.transforms(
            "/tf", [("map", "odom", map_from_odom[index]), ("odom", "base_link", wheels)]
        )
        _publish_odometry(topics, wheels)
        _publish_scan(topics, recording, recording.ranges[index])
    writer.finish()  # type: ignore[no-untyped-call]
    write_durably(Path(path), output.getvalue())


def _publish_scene(
    topics: _Topics, recording: Recording, poses: Vector, plan: FloorPlan | None
) -> None:
    mounts = enumerate(recording.sonar.mounts)
    topics.transforms("/tf_static", [("base_link", f"sonar_{n}", mount) for n, mount in mounts])
    header = topics.header("map")
    trail = [topics.new("geometry_msgs/PoseStamped", header, topics.pose(pose)) for pose in poses]
    topics.publish("/path", topics.new("nav_msgs/Path", header, trail))
    if plan is not None:
        rows, columns = plan.cells.shape
        shape = plan.resolution, columns, rows, topics.pose(plan.origin)
        info = topics.new("nav_msgs/MapMetaData", topics.stamp(), *shape)
        topics.publish(
            "/map", topics.new("nav_msgs/OccupancyGrid", header, info, plan.cells.ravel())
        )


def _publish_odometry(topics: _Topics, wheels: Vector) -> None:
    unknown = np.zeros(36)
    still = topics.new("geometry_msgs/Vector3", 0, 0, 0)
    twist = topics.new("geometry_msgs/Twist", still, still)
    odometry = topics.new(
        "nav_msgs/Odometry",
        topics.header("odom"),
        "base_link",
        topics.new("geometry_msgs/PoseWithCovariance", topics.pose(wheels), unknown),
        topics.new("geometry_msgs/TwistWithCovariance", twist, unknown),
    )
    topics.publish("/odom", odometry)


def _publish_scan(topics: _Topics, recording: Recording, ranges: Vector) -> None:
    sonar = recording.sonar
    beam = _ULTRASOUND, sonar.cone, sonar.min_range, sonar.max_range
    for n, metres in enumerate(ranges.tolist()):
        header = topics.header(f"sonar_{n}")
        topics.publish(f"/sonar/r{n}", topics.new("sensor_msgs/Range", header, *beam, metres))
    # The same echoes as points, which is the form that a 3D panel draws.
    points = np.pad(echo_points(sonar.mounts, ranges), ((0, 0), (0, 1))).astype("<f4")
    fields = [
        topics.new("sensor_msgs/PointField", axis, 4 * n, _FLOAT32, 1)
        for n, axis in enumerate("xyz")
    ]
    layout = 1, len(points), fields, False, 12, points.nbytes
    data = np.frombuffer(points.tobytes(), np.uint8)
    cloud = topics.new("sensor_msgs/PointCloud2", topics.header("base_link"), *layout, data, True)
    topics.publish("/echoes", cloud)
