"""Opening a bag, and decoding its messages as the release that wrote them defined them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection, MessageDefinitionFormat
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from cnmd.faults import BadInput
from cnmd.files.disk import reading

MAX_MESSAGES = 5_000_000
"""Of the kinds that are read. Pictures and the like cost nothing."""

ODOMETRY = "nav_msgs/msg/Odometry"
TRANSFORMS = "tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"
RANGE, CLOUD, LASER = (f"sensor_msgs/msg/{name}" for name in ("Range", "PointCloud", "LaserScan"))

_RELEASES = Stores.ROS2_HUMBLE, Stores.ROS2_IRON
"""Bags up to Humble may hold no definitions. Of these kinds only Range has changed, in Iron."""


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A damaged bag fails in any of several decoders, each its own way.
        raise BadInput(
            f"{path}: not a readable ROS bag ({str(error)[:200]}). "
            "If its recording was cut short, reindex it."
        ) from error


@contextmanager
def open_bag(path: Path) -> Iterator["Bag"]:
    with reading(path):
        path.stat()
    ros1 = path.suffix.lower() == ".bag" and not path.is_dir()
    with _decoding(path):
        reader = rosbag1.Reader(path) if ros1 else rosbag2.Reader(path)
        reader.open()
    try:
        yield Bag(reader, path)
    finally:
        reader.close()


class Bag:
    def __init__(self, reader: rosbag1.Reader | rosbag2.Reader, path: Path) -> None:
        self._reader, self.path = reader, path
        self.notes: list[str] = []
        kinds = {ODOMETRY, *TRANSFORMS, RANGE, CLOUD, LASER}
        self._connections = [c for c in reader.connections if c.msgtype in kinds and c.msgcount]
        if sum(connection.msgcount for connection in self._connections) > MAX_MESSAGES:
            raise BadInput(
                f"{path}: past the limit of {MAX_MESSAGES:,} messages of odometry, transforms and "
                "ranges. Split it."
            )
        wheels = self.topics(ODOMETRY)
        if not wheels:
            raise BadInput(f"{path}: no nav_msgs/Odometry topic. Record the wheels' odometry too.")
        self.odometry = min(wheels, key=_not_wheels)
        # Robots that share a bag have the same topics, each in a namespace of its own.
        space, _, name = self.odometry.lstrip("/").partition("/")
        twins = [topic.lstrip("/").partition("/") for topic in wheels]
        others = tuple(f"{each}/" for each, _, same in twins if name and same == name)
        others = tuple(each for each in others if each != f"{space}/")
        self._connections = [
            each for each in self._connections if not each.topic.lstrip("/").startswith(others)
        ]

    def topics(self, *kinds: str) -> list[str]:
        return sorted({c.topic for c in self._connections if c.msgtype in kinds}, key=natural)

    def messages(self, topic: str, *kinds: str) -> Iterator[tuple[float, Any]]:
        """Each message, after the time at which the bag logged it."""
        connections = [c for c in self._connections if c.topic == topic and c.msgtype in kinds]
        with _decoding(self.path):
            stores = {connection.id: _stores(connection) for connection in connections}
            for connection, logged, data in self._reader.messages(connections):
                yield logged / 1e9, self._decode(data, connection.msgtype, stores[connection.id])

    def _decode(self, data: bytes, kind: str, stores: list[Typestore]) -> Any:
        if isinstance(self._reader, rosbag1.Reader):
            return stores[0].deserialize_ros1(data, kind)
        while True:
            try:
                return stores[0].deserialize_cdr(data, kind)
            except Exception:  # Releases of rosbags differ in what a wrong length raises.
                del stores[0]
                if not stores:
                    raise


def _stores(connection: Connection) -> list[Typestore]:
    """The definitions to try. A topic's own come first; other topics' cannot spoil them."""
    definition = connection.msgdef
    if definition.format == MessageDefinitionFormat.MSG and definition.data.strip():
        return [_own_store(definition.data, connection.msgtype)]
    return [_release_store(release) for release in _RELEASES]


_release_store = cache(get_typestore)


@cache
def _own_store(definition: str, kind: str) -> Typestore:
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(definition, kind))
    return store


def natural(name: str) -> str:
    """Sorts /sonar2 before /sonar10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(9), name)


def _not_wheels(topic: str) -> tuple[bool, bool, int]:
    """Simulators publish the true pose as odometry too."""
    return bool(re.search("(?i)tru(e|th)", topic)), "odom" not in topic, len(topic)
