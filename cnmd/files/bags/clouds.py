"""sensor_msgs/PointCloud with one point a sonar, as RosAria publishes it."""

import math

import numpy as np

from cnmd.files.bags.clocks import Stream
from cnmd.files.bags.frames import Frames, Unlinked, Unplaced, frame_name
from cnmd.files.bags.odometry import Way
from cnmd.files.bags.sensors import MOST_SONARS, Sensors, Unusable, check_count
from cnmd.files.bags.storage import CLOUD, Bag
from cnmd.files.scans import CONE, FULL_REACH, MIN_RANGE_M
from cnmd.sonar import Sonar
from cnmd.space import Array, Vector

OFF_RAY_M = 0.02
"""The points of one sonar lie on one ray, to within rounding."""
RETURNS = 3
"""A sonar that comes back this often to exactly its farthest reading is reporting no echo."""


def find_cloud(bag: Bag, frames: Frames, base: str, sonar: Sonar | None) -> Sensors | None:
    clouds = (_cloud(bag, topic, frames, base, sonar) for topic in bag.topics(CLOUD))
    return next(filter(None, clouds), None)


def _cloud(bag: Bag, topic: str, frames: Frames, base: str, sonar: Sonar | None) -> Sensors | None:
    """None for any other kind of cloud."""
    stream, shapes, notes = Stream(), set(), []
    for logged, message in bag.messages(topic, CLOUD):
        if message.points:
            shapes.add((frame_name(message.header.frame_id), len(message.points)))
            if len(shapes) > 1 or len(message.points) > MOST_SONARS:
                return None
            stream.add(logged, message, *(v for p in message.points for v in (p.x, p.y, p.z)))
    if not shapes:
        return None
    points = stream.values.reshape(len(stream), -1, 3).copy()
    missed = np.asarray(np.isinf(points).any(axis=2))
    # A sonar that is not fitted, or has not fired yet, gives zeros.
    points[~np.isfinite(points).all(axis=2) | ~points.any(axis=2)] = math.nan
    live = np.asarray(np.isfinite(points).any(axis=(0, 2)))
    try:
        position, rotation = frames.place(shapes.pop()[0], base)
        points = points @ rotation.as_matrix().T + position
    except Unlinked as reason:
        notes.append(f"{topic} is taken to be in the robot's frame, as RosAria's is: {reason}.")
    except Unplaced as reason:
        raise Unusable(f"{topic} cannot be placed: {reason}. A map needs fixed sensors.") from None
    mounts = _rays(points[:, live, :2])
    if mounts is None:
        return None
    if sonar is None or len(sonar) != len(live):
        points, missed = points[:, live], missed[:, live]
    if sonar:
        check_count(points.shape[1], sonar)
        mounts = sonar.mounts
    metres = np.linalg.norm(points[..., :2] - mounts[:, :2], axis=2)
    # No echo is published as a point at full reach, which is thus each sonar's farthest.
    farthest = np.nan_to_num(metres).max(axis=0)
    ring = sonar or Sonar(mounts, CONE, MIN_RANGE_M, float(farthest.max()))
    at_limit = metres > farthest - 1e-3
    full = farthest > FULL_REACH * ring.max_range
    silent = missed | (full & at_limit) | (metres >= ring.max_range)
    metres[at_limit & ((at_limit[1:] & ~at_limit[:-1]).sum(axis=0) >= RETURNS)] = math.nan
    # Each message repeats the sonars that have not fired since the last.
    fresh = silent | (np.diff(metres, axis=0, prepend=math.nan) != 0)
    fired = np.maximum.accumulate(np.where(fresh, np.arange(len(stream))[:, None], 0))
    metres[silent] = math.inf

    def ranges(chosen: Array, times: Vector, moments: list[Vector], way: Way) -> Vector:
        stale = [way.stale(moments[0][rows], times) for rows in fired[chosen].T]
        return np.where(np.transpose(stale), math.nan, metres[chosen])

    return Sensors(topic, ring, [stream], ranges, notes)


def _rays(points: Vector) -> Vector | None:
    """The ray of each sonar. Where along it the sonar sits is unknown: the centre's nearest."""
    mounts = []
    for own in points.transpose(1, 0, 2):
        own = own[np.isfinite(own).all(axis=1)]
        middle = own.mean(axis=0)
        across, along = np.linalg.eigh((own - middle).T @ (own - middle)).eigenvectors.T
        if abs((own - middle) @ across).max() > OFF_RAY_M or not middle.any():
            return None
        if np.ptp(own @ along) < OFF_RAY_M:  # It always read the same.
            along = middle / np.linalg.norm(middle)
        along = along * np.sign(along @ middle)
        mounts.append([*(middle - along * (along @ middle)), math.atan2(along[1], along[0])])
    return np.array(mounts) if mounts else None
