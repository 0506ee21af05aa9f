"""ROS 1 and ROS 2 bags: odometry, with Range, sonar PointCloud or LaserScan topics."""

from pathlib import Path

import numpy as np

from cnmd.faults import BadInput
from cnmd.files.agreement import agreement
from cnmd.files.bags.clocks import CLOCKS, Clock, disagree
from cnmd.files.bags.clouds import find_cloud
from cnmd.files.bags.frames import Frames
from cnmd.files.bags.lasers import find_laser
from cnmd.files.bags.odometry import Odometry, Way
from cnmd.files.bags.rangers import find_rangers
from cnmd.files.bags.sensors import Sensors, Unusable
from cnmd.files.bags.storage import Bag, open_bag
from cnmd.files.jumps import jump_note
from cnmd.files.scans import Recording, check_size
from cnmd.sonar import Sonar
from cnmd.space import Vector

FEWEST_SONARS = 3
"""With fewer, other sensors are preferred."""
SAME_PLACE_M = 0.4
"""If most ranges change less than this, the survey can find the move by itself."""


def read_bag(path: Path, sonar: Sonar | None, trust_poses: bool = False) -> Recording:
    with open_bag(path) as bag:
        odometry = Odometry(bag, frames := Frames(bag))
        sensors = _choose_sensors(bag, frames, odometry.base, sonar)
        bag.notes.insert(0, f"Read {sensors.name}, with the odometry of {odometry.topic}.")
        return _choose_clock(bag, odometry, sensors, trust_poses)


def _choose_sensors(bag: Bag, frames: Frames, base: str, sonar: Sonar | None) -> Sensors:
    found, reasons = None, []
    for find in find_rangers, find_cloud, find_laser:
        try:
            found = find(bag, frames, base, sonar) or found
        except Unusable as reason:
            reasons.append(str(reason))
        if found and (find is not find_rangers or len(found.streams) >= FEWEST_SONARS):
            break
    if found is None:
        absent = "no Range, LaserScan or sonar PointCloud topic. Record one too."
        raise BadInput(f"{bag.path}: {' '.join(reasons) or absent}")
    bag.notes += [*found.notes, *reasons]
    return found


def _choose_clock(bag: Bag, odometry: Odometry, sensors: Sensors, trust_poses: bool) -> Recording:
    """Stamps are nearer the moment of measuring, but each comes from its own computer's clock."""
    streams = [odometry.stream, *sensors.streams]
    clocks = [clock for clock in CLOCKS if all(map(clock.runs, streams))]
    ways = {clock: odometry.way(clock, trust_poses) for clock in clocks}
    covered = {
        clock: np.mean([way.covers(clock.times(each)).mean() for each in sensors.streams])
        for clock, way in ways.items()
    }
    clocks = [clock for clock in clocks if covered[clock] > 0.9 * max(covered.values())]
    if not clocks:
        raise BadInput(
            f"{bag.path}: {odometry.topic} and {sensors.name} share no time, by their stamps or "
            "by the bag's log times. Record them together."
        )
    if not disagree(odometry.stream, sensors.streams):
        del clocks[1:]
    recordings = [_recording(bag, sensors, clock, ways[clock]) for clock in clocks]
    return max(recordings, key=lambda each: agreement(each) * len(each))


def _recording(bag: Bag, sensors: Sensors, clock: Clock, way: Way) -> Recording:
    moments = [clock.times(stream) for stream in sensors.streams]
    # The last of the busiest, so that a round of sonars is whole and a dead one ends nothing.
    leader = max(reversed(moments), key=lambda times: int(way.covers(times).sum()))
    chosen = way.spaced(leader)
    check_size(bag.path, len(chosen), len(sensors.sonar))
    times, notes = leader[chosen], (*bag.notes, *clock.notes, *jump_note(way.jumps))
    if (missed := 1 - way.covers(leader).mean()) > 0.02:
        notes += (f"{missed:.0%} of the scans are left out, since no odometry goes with them.",)
    guessed = frozenset(np.searchsorted(times, way.jumps).tolist())
    ranges = sensors.ranges(chosen, times, moments, way)
    for time, scan in zip(way.blind_jumps, np.searchsorted(times, way.blind_jumps), strict=True):
        if 0 < scan < len(times) and _elsewhere(*ranges[scan - 1 : scan + 1]):
            raise BadInput(
                f"{bag.path}: the odometry falls silent and restarts at t = {time:.1f}, and the "
                "robot moved meanwhile, so its way cannot be joined up. Split the bag there."
            )
    return Recording(times, way.poses(times), ranges, sensors.sonar, notes, guessed)


def _elsewhere(before: Vector, after: Vector) -> bool:
    heard = np.isfinite(before) & np.isfinite(after)
    return bool(heard.any() and (abs(before[heard] - after[heard]) > SAME_PLACE_M).mean() > 1 / 3)
