"""The robot's way, from a bag's odometry."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from cnmd.faults import BadInput
from cnmd.files.bags.clocks import Clock, Stream
from cnmd.files.bags.frames import HERE, Frames, Placement, Unplaced, frame_name, pose_values
from cnmd.files.bags.storage import ODOMETRY, Bag
from cnmd.files.jumps import bridge, find_jumps
from cnmd.space import Array, Vector, between, wrap

STILL_M, STILL_TURN = 0.1, math.radians(5)
"""Robots publish at 10 to 40 Hz. Scans nearer together than this repeat each other's errors."""
STALE = 2.0
"""A range taken this many times `STILL_M` or `STILL_TURN` ago says nothing of the place now."""
GAP_PERIODS = 4
"""Odometry that is silent for longer, while the robot moves, cannot be interpolated."""
BASES = "base_link", "base_footprint"
"""The names that REP 105 and REP 120 give the robot's own frame."""
UPRIGHT = math.cos(math.radians(30))


class Odometry:
    def __init__(self, bag: Bag, frames: Frames) -> None:
        self.topic, self.stream = bag.odometry, Stream()
        self._where = f"{bag.path}: {self.topic}"
        links = set()
        for logged, message in bag.messages(self.topic, ODOMETRY):
            if values := pose_values(message.pose.pose.position, message.pose.pose.orientation):
                self.stream.add(logged, message, *values)
                links.add((frame_name(message.header.frame_id), frame_name(message.child_frame_id)))
        if not links:
            raise BadInput(f"{self._where} holds no valid pose. Check the robot's driver.")
        if len(links) > 1:
            raise BadInput(
                f"{self._where} mixes the poses of different frames, {sorted(links)[:2]}. "
                "Give each publisher a topic of its own."
            )
        world, child = links.pop()
        if not child:
            child = _unnamed_child(frames, world)
            bag.notes.append(f"{self.topic} names no child frame, so it is taken to be {child!r}.")
        self.base, mount = _base(frames, child)
        table = self.stream.values.copy()
        places, turns = Placement(table[:, :3], Rotation.from_quat(table[:, 3:])).then(mount)
        if np.median(turns.apply([0, 0, 1])[:, 2]) < UPRIGHT:
            raise BadInput(
                f"{self._where} does not hold {self.base[:60]!r} upright. "
                "Give odometry with z up, as in REP 103."
            )
        x, y, _ = turns.apply([1, 0, 0]).T
        self._poses = np.column_stack([places[:, :2], np.arctan2(y, x)])

    def way(self, clock: Clock, trust_poses: bool) -> "Way":
        times, first = np.unique(clock.times(self.stream), return_index=True)
        poses = self._poses[first]
        jumps = np.empty(0, int) if trust_poses else find_jumps(poses, times)
        return Way(times, bridge(poses, jumps), times[jumps])


def _unnamed_child(frames: Frames, world: str) -> str:
    """The frame that tf hangs from the odometry's, or else the usual one."""
    children = frames.children(world)
    if len(children) == 1:
        return children[0]
    return next((name for name in BASES if name in frames), BASES[0])


def _base(frames: Frames, child: str) -> tuple[str, Placement]:
    """The robot's frame, and its pose in the odometry's child, which may be a sensor's."""
    prefix, slash, name = child.rpartition("/")
    for base in () if name in BASES else [prefix + slash + each for each in BASES] + [*BASES]:
        try:
            mount = frames.place(base, child)
        except Unplaced:
            continue
        # A frame that carries the body, such as an axle's, will do if it faces the same way.
        if not (frames.is_below(base, child) and mount.rotation.magnitude() < 0.01):
            return base, mount
    return child, HERE


class Way:
    def __init__(self, times: Vector, poses: Vector, jumps: Vector) -> None:
        self._times, self.jumps = times, jumps
        self._columns = poses[:, 0].copy(), poses[:, 1].copy(), np.unwrap(poses[:, 2])
        periods = np.diff(times)
        self._period = float(np.median(periods)) if len(periods) else 0.0
        silent, jumped = periods > GAP_PERIODS * self._period, np.isin(times[1:], jumps)
        self.blind_jumps = times[1:][silent & jumped]
        """The jumps that end a silence, in which the robot may have gone anywhere."""
        moved = (_motion(poses[:-1], poses[1:]) > STALE) | jumped
        self._unknown = np.r_[True, moved & silent, True]
        """For the time before each message, and after the last."""

    def poses(self, times: Vector) -> Vector:
        x, y, heading = (np.interp(times, self._times, column) for column in self._columns)
        return np.column_stack([x, y, wrap(heading)])

    def covers(self, times: Vector) -> Array:
        close = abs(self._times[nearest(self._times, times)] - times) <= self._period / 2 + 1e-6
        return np.asarray(close | ~self._unknown[np.searchsorted(self._times, times)])

    def spaced(self, times: Vector) -> Array:
        """Which of `times` make scans."""
        order = np.argsort(times, kind="stable")
        order = order[self.covers(times[order])]
        chosen, last = [], (math.inf, 0.0, 0.0)
        for index, (x, y, heading) in zip(order, self.poses(times[order]).tolist(), strict=True):
            if math.dist((x, y), last[:2]) >= STILL_M or abs(wrap(heading - last[2])) >= STILL_TURN:
                chosen.append(index)
                last = x, y, heading
        return np.array(chosen, int)

    def stale(self, taken: Vector, times: Vector) -> Array:
        """Whether the robot had moved on, at each of `times`, from where a range was `taken`."""
        far = _motion(self.poses(taken), self.poses(times)) > STALE
        return np.asarray(far | ~self.covers(taken))


def nearest(ascending: Vector, times: Vector) -> Array:
    return np.searchsorted((ascending[1:] + ascending[:-1]) / 2, times)


def _motion(start: Vector, end: Vector) -> Vector:
    """In units of the least motion that makes a new scan."""
    ahead, left, turn = between(start, end).T
    return np.asarray(np.maximum(np.hypot(ahead, left) / STILL_M, abs(turn) / STILL_TURN))
