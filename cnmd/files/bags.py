"""ROS 1 and ROS 2 bags: odometry, with Range, sonar PointCloud or LaserScan topics."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from cnmd.faults import BadInput
from cnmd.files.disk import reading
from cnmd.files.scans import CONE, MIN_RANGE_M, Recording, cones_over, thin
from cnmd.sonar import Sonar
from cnmd.space import Vector, between, wrap

ODOMETRY, TRANSFORMS = "nav_msgs/msg/Odometry", "tf2_msgs/msg/TFMessage"
RANGE, CLOUD, LASER = (f"sensor_msgs/msg/{name}" for name in ("Range", "PointCloud", "LaserScan"))

STILL_M, STILL_TURN = 0.1, math.radians(5)
"""Robots publish at 10 to 40 Hz. Scans nearer together than this repeat each other's errors."""
STALE = 2.0
"""A range taken this many times `STILL_M` or `STILL_TURN` ago says nothing of the place now."""
FEWEST_SONARS = 3
"""Fewer Range topics than this are likely cliff sensors, so other sensors are preferred."""
OFF_RAY_M = 0.02
"""The points of one sonar lie on one ray, to within rounding."""


def read_bag(path: Path, sonar: Sonar | None) -> Recording:
    with reading(path):
        path.stat()
    try:
        with AnyReader([path], default_typestore=get_typestore(Stores.LATEST)) as reader:
            return _Bag(reader, path).recording(sonar)
    except BadInput:
        raise
    except Exception as error:  # A damaged bag fails in any of several decoders, each its own way.
        raise BadInput(
            f"{path}: not a readable ROS bag ({str(error)[:200]}). "
            "If its recording was cut short, reindex it."
        ) from error


class _Bag:
    def __init__(self, reader: AnyReader, path: Path) -> None:
        self._reader, self._path = reader, path
        self._topics: dict[str, list[str]] = defaultdict(list)
        for topic in sorted(reader.topics, key=_natural):
            if (info := reader.topics[topic]).msgcount and info.msgtype:
                self._topics[info.msgtype].append(topic)
        if not self._topics[ODOMETRY]:
            raise BadInput(f"{path}: no nav_msgs/Odometry topic. Record the wheels' odometry too.")
        rows = []
        for time, message in self._messages(min(self._topics[ODOMETRY], key=_not_wheels)):
            at, q = message.pose.pose.position, message.pose.pose.orientation
            yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y**2 + q.z**2))
            rows.append([time, at.x, at.y, yaw])
            self._base = message.child_frame_id.lstrip("/")
        self._wheels = np.array(sorted(row for row in rows if math.isfinite(sum(row))))
        self._wheels[:, 3] = np.unwrap(self._wheels[:, 3])
        self._parents: dict[str, Any] = {}
        for topic in self._topics[TRANSFORMS]:
            for _, message in self._messages(topic):
                for link in message.transforms:
                    self._parents.setdefault(link.child_frame_id.lstrip("/"), link)

    def recording(self, sonar: Sonar | None) -> Recording:
        ranges = self._topics[RANGE]
        if len(ranges) < FEWEST_SONARS:
            for topic in self._topics[CLOUD]:
                if recording := self._cloud(topic, sonar):
                    return recording
            if self._topics[LASER]:
                return self._laser(self._topics[LASER][0], sonar)
        if not ranges:
            raise BadInput(
                f"{self._path}: no Range, LaserScan or sonar PointCloud topic. Record one too."
            )
        return self._ranges(ranges, sonar)

    def _messages(self, topic: str) -> Iterator[tuple[float, Any]]:
        for connection, logged, data in self._reader.messages(
            self._reader.topics[topic].connections
        ):
            message: Any = self._reader.deserialize(data, connection.msgtype)
            stamp = message.header.stamp if hasattr(message, "header") else None
            yield (stamp and stamp.sec + stamp.nanosec / 1e9) or logged / 1e9, message

    def _poses(self, times: Vector) -> Vector:
        stamps, *columns = self._wheels.T
        x, y, heading = (np.interp(times, stamps, column) for column in columns)
        return np.column_stack([x, y, wrap(heading)])

    def _base_from(self, message: Any) -> tuple[Vector, Rotation] | None:
        """Where the sensor of `message` sits on the robot, if the bag says."""
        frame, position = message.header.frame_id.lstrip("/"), np.zeros(3)
        rotation = Rotation.identity()
        for _ in range(len(self._parents) + 1):
            if frame == self._base:
                return position, rotation
            if frame not in self._parents:
                break
            link = self._parents[frame]
            shift, q = link.transform.translation, link.transform.rotation
            turn = Rotation.from_quat([q.x, q.y, q.z, q.w])
            position = turn.apply(position) + np.array([shift.x, shift.y, shift.z])
            frame, rotation = link.header.frame_id.lstrip("/"), turn * rotation
        return None

    def _spaced(self, times: Vector) -> list[int]:
        poses, chosen = self._poses(times), [0]
        for index in range(1, len(poses)):
            if _motion(poses[chosen[-1]], poses[index]) >= 1 and times[index] > times[chosen[-1]]:
                chosen.append(index)
        return chosen

    def _scans(self, times: Vector, taken: Vector, ranges: Vector, sonar: Sonar) -> Recording:
        """Sonars fire in turn, so each range has a time of its own: `taken`."""
        chosen = self._spaced(times)
        poses, ranges = self._poses(times[chosen]), ranges[chosen]
        ranges[ranges >= sonar.max_range] = math.inf
        for column, moments in enumerate(taken[chosen].T):
            ranges[_motion(self._poses(moments), poses) > STALE, column] = math.nan
        return Recording(times[chosen], poses, ranges, sonar)

    def _check_count(self, count: int, sonar: Sonar) -> None:
        if count != len(sonar):
            raise BadInput(
                f"{self._path}: {count} sonars, but the profile has {len(sonar)} bearings. "
                "Give the profile of the robot that made the bag, or none."
            )

    def _ranges(self, topics: list[str], sonar: Sonar | None) -> Recording:
        series, mounts = [], []
        for topic in topics:
            rows = []
            for time, message in self._messages(topic):
                # REP-117: -inf is too close to measure, nan an error, and +inf no return.
                metres = message.range if message.range >= message.min_range else math.nan
                rows.append((time, math.inf if metres >= message.max_range else metres))
            series.append(np.array(sorted(rows)))
            if mount := self._base_from(message):
                mounts.append(_flat(*mount))
            elif sonar is None:
                raise BadInput(
                    f"{self._path}: no transform says where {topic} points. Give --profile, "
                    f"with bearings in the order {', '.join(topics)}."
                )
        sonar = sonar or Sonar(
            np.array(mounts), message.field_of_view or CONE, message.min_range, message.max_range
        )
        self._check_count(len(topics), sonar)
        times = series[-1][:, 0]
        nearest = np.array(
            [rows[np.searchsorted((rows[1:, 0] + rows[:-1, 0]) / 2, times)] for rows in series]
        ).T
        return self._scans(times, nearest[0], nearest[1], sonar)

    def _cloud(self, topic: str, sonar: Sonar | None) -> Recording | None:
        """One point a sonar, as RosAria publishes them. None for any other kind of cloud."""
        stamps, clouds = [], []
        for time, message in self._messages(topic):
            stamps.append(time)
            clouds.append([(point.x, point.y, point.z) for point in message.points])
            if not 0 < len(clouds[-1]) == len(clouds[0]) <= 360:
                return None
        times, points = np.array(stamps), np.array(clouds)
        live = np.nan_to_num(points).any(axis=(0, 2))  # A ring that is not fitted gives zeros.
        if sonar is None or len(sonar) != len(live):
            points = points[:, live]
        if mount := self._base_from(message):
            points = mount[1].apply(points.reshape(-1, 3)).reshape(points.shape) + mount[0]
        points = points[..., :2]
        if sonar is not None:
            self._check_count(points.shape[1], sonar)
        mounts = sonar.mounts if sonar else _rays(points)
        if mounts is None:
            return None
        ranges = np.linalg.norm(points - mounts[:, :2], axis=2)
        ranges[:, ~live if ranges.shape[1] == len(live) else []] = math.nan
        # No echo is published as a point at full reach, which is thus each sonar's farthest.
        farthest = np.where(np.isfinite(ranges), ranges, 0).max(axis=0)
        reach = sonar.max_range if sonar else float(farthest.max())
        silent = (farthest > 0.95 * reach) & (ranges > farthest - 1e-3)
        # Each message repeats the sonars that have not fired since the last.
        fresh = silent | (np.diff(ranges, axis=0, prepend=math.nan) != 0)
        taken = np.maximum.accumulate(np.where(fresh, times[:, None], 0))
        sonar = sonar or Sonar(mounts, CONE, MIN_RANGE_M, reach)
        return self._scans(times, taken, np.where(silent, math.inf, ranges), sonar)

    def _laser(self, topic: str, sonar: Sonar | None) -> Recording:
        times = np.array([time for time, _ in self._messages(topic)])
        chosen = self._spaced(times)
        wanted, rows = set(chosen), []
        for index, (_, message) in enumerate(self._messages(topic)):
            if index not in wanted:
                continue
            position, rotation = self._base_from(message) or (np.zeros(3), Rotation.identity())
            beams = message.ranges.astype(float)
            own = message.angle_min + message.angle_increment * np.arange(len(beams))
            # Through the whole rotation, since lasers are often mounted upside down.
            x, y, _ = rotation.apply(np.column_stack([np.cos(own), np.sin(own), 0 * own])).T
            angles = np.unwrap(np.arctan2(y, x))
            sonar = sonar or cones_over(angles, np.array([*position[:2], 0.0]))
            beams[(beams < message.range_min) | (beams >= message.range_max)] = math.inf
            rows.append(thin(beams[None], angles, sonar)[0])
        assert sonar is not None
        return Recording(times[chosen], self._poses(times[chosen]), np.array(rows), sonar)


def _rays(points: Vector) -> Vector | None:
    """The ray of each sonar. Where along it the sonar sits is unknown: the centre's nearest."""
    mounts = []
    for own in points.transpose(1, 0, 2):
        own = own[np.isfinite(own).all(axis=1)]
        middle = own.mean(axis=0)
        _, spread, (along, across) = np.linalg.svd(own - middle, full_matrices=False)
        if abs((own - middle) @ across).max() > OFF_RAY_M:
            return None
        if spread[0] < OFF_RAY_M:  # It always read the same.
            along = middle / np.linalg.norm(middle)
        along = along * np.sign(along @ middle)
        mounts.append([*(middle - along * (along @ middle)), math.atan2(along[1], along[0])])
    return np.array(mounts) if mounts else None


def _flat(position: Vector, rotation: Rotation) -> list[float]:
    x, y, _ = rotation.apply([1.0, 0.0, 0.0])
    return [position[0], position[1], math.atan2(y, x)]


def _motion(start: Vector, end: Vector) -> Vector:
    """In units of the least motion that makes a new scan."""
    ahead, left, turn = between(start, end).T
    return np.asarray(np.maximum(np.hypot(ahead, left) / STILL_M, abs(turn) / STILL_TURN))


def _natural(topic: str) -> str:
    """Sorts /sonar2 before /sonar10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(9), topic)


def _not_wheels(topic: str) -> tuple[bool, bool, int]:
    """Simulators publish the true pose as odometry too."""
    return bool(re.search("(?i)tru(e|th)", topic)), "odom" not in topic, len(topic)
