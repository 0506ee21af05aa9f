"""Writes ROS bags as each release does, from plain descriptions of their messages."""

import sqlite3
from contextlib import closing
from functools import cache

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

EPOCH = 1_700_000_000
TF, OLD_TF = "tf2_msgs/TFMessage", "tf/tfMessage"


@cache
def store(release):
    types = get_typestore(Stores[release])
    for kind in (TF, OLD_TF) if release == "ROS1_NOETIC" else ():
        definition = "geometry_msgs/TransformStamped[] transforms"
        types.register(get_types_from_msg(definition, kind.replace("/", "/msg/")))
    return types


class Bagger:
    def __init__(self, release="ROS1_NOETIC"):
        self.types, self.ros1, self.messages = store(release), release == "ROS1_NOETIC", []

    def new(self, kind, *fields):
        return self.types.types[kind.replace("/", "/msg/")](*fields)

    def header(self, stamp, frame):
        time = self.new("builtin_interfaces/Time", *divmod(round((EPOCH + stamp) * 1e9), 10**9))
        return self.new("std_msgs/Header", *[0] * self.ros1, time, frame)

    def add(self, topic, time, kind, frame, *fields, skew=0):
        self.messages.append(
            (time, topic, self.new(kind, self.header(time + skew, frame), *fields))
        )

    def pose(self, kind, point, xyz, rpy):
        turn = self.new("geometry_msgs/Quaternion", *Rotation.from_euler("xyz", rpy).as_quat())
        return self.new(f"geometry_msgs/{kind}", self.new(f"geometry_msgs/{point}", *xyz), turn)

    def link(
        self, parent, child, xyz=(0, 0, 0), rpy=(0, 0, 0), time=0, topic="/tf_static", kind=TF
    ):
        where = self.pose("Transform", "Vector3", xyz, rpy)
        link = self.new("geometry_msgs/TransformStamped", self.header(time, parent), child, where)
        self.messages.append((time, topic, self.new(kind, [link])))

    def odometry(self, times, poses, child="base_link", topic="/odom", skew=0, roll=0):
        twist = self.new("geometry_msgs/Twist", *[self.new("geometry_msgs/Vector3", 0, 0, 0)] * 2)
        twist = self.new("geometry_msgs/TwistWithCovariance", twist, np.zeros(36))
        skews = np.broadcast_to(skew, len(times))
        for time, (x, y, heading), skew in zip(times, poses, skews, strict=True):
            pose = self.pose("Pose", "Point", (x, y, 0), (roll, 0, heading))
            pose = self.new("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))
            self.add(topic, time, "nav_msgs/Odometry", "odom", child, pose, twist, skew=skew)

    def ranger(self, topic, frame, times, ranges, low=0.1, high=5.0):
        fields = self.types.fielddefs["sensor_msgs/msg/Range"][1]
        variance = [0.0] * (fields[-1][0] == "variance")
        for time, metres in zip(times, ranges, strict=True):
            self.add(topic, time, "sensor_msgs/Range", frame, 0, 0.3, low, high, metres, *variance)

    def laser(self, times, scans, frame="laser", topic="/scan", high=30, skew=0):
        """The beams go from the right to the left, each in the middle of its share."""
        for time, beams in zip(times, np.array(scans, np.float32), strict=True):
            step = np.pi / len(beams)
            fan = (step - np.pi) / 2, (np.pi - step) / 2, step, 0, 0, 0.1, high
            self.add(topic, time, "sensor_msgs/LaserScan", frame, *fan, beams, beams[:0], skew=skew)

    def write(self, folder, definitions=True):
        path = folder / ("run.bag" if self.ros1 else "run")
        serialize = self.types.serialize_ros1 if self.ros1 else self.types.serialize_cdr
        with rosbag1.Writer(path) if self.ros1 else rosbag2.Writer(path, version=8) as writer:
            topics = {}
            for time, topic, message in sorted(self.messages, key=lambda each: each[0]):
                kind = message.__msgtype__
                if topic not in topics:
                    topics[topic] = writer.add_connection(topic, kind, typestore=self.types)
                writer.write(topics[topic], round((EPOCH + time) * 1e9), serialize(message, kind))
        if not definitions:
            with closing(sqlite3.connect(path / "run.db3")) as database, database:
                database.execute("DELETE FROM message_definitions")
        return path
