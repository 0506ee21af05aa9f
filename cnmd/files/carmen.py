"""CARMEN logs. Each front laser message gives a scan, in the order of the lines."""

import math
import re
from pathlib import Path

import numpy as np

from cnmd.faults import BadInput
from cnmd.files.scans import Recording, cones_over, thin
from cnmd.sonar import Sonar
from cnmd.space import Vector, between

_LASER = re.compile(r"^[ \t]*(FLASER|ROBOTLASER1)[ \t]+\d[^\r\n]*", re.MULTILINE)
_BATCH = 1000
"""Scans thinned at a time, so that a long log's beams are never all in memory."""


def is_carmen(text: str) -> bool:
    return _LASER.search(text) is not None


def read_carmen(text: str, path: Path, sonar: Sonar | None) -> Recording:
    # Loggers often write each scan both ways.
    kind = "FLASER" if any(line[1] == "FLASER" for line in _LASER.finditer(text)) else "ROBOTLASER1"
    times: list[float] = []
    poses, ranges, batch = [], [], []
    angles: Vector | None = None
    for line in _LASER.finditer(text):
        if line[1] != kind:
            continue
        try:
            fields = line[0].split()
            parse = _flaser if kind == "FLASER" else _robot_laser
            beams, sweep, pose, mount = parse(fields)
            time = float(fields[-3])
            if not np.isfinite([time, *pose, *mount]).all() or not (beams >= 0).all():
                raise ValueError("a value is NaN, infinite or a negative range")
            if angles is not None and len(beams) != len(angles):
                raise ValueError(f"{len(beams)} beams, after scans of {len(angles)}")
        except (ValueError, IndexError) as error:
            if times and line.end() == len(text):
                break  # The logger was killed in mid-line.
            number = text.count("\n", 0, line.start()) + 1
            raise BadInput(
                f"{path}, line {number}: not a whole {kind} message ({str(error)[:80]}). "
                "Mend or remove the line."
            ) from error
        if angles is None:
            angles = np.linspace(sweep[0], sweep[1], len(beams))
            sonar = sonar or cones_over(angles, mount)
            angles = angles + mount[2]
        assert sonar is not None
        times.append(time)
        poses.append(pose)
        batch.append(beams)
        if len(batch) == _BATCH:
            ranges.append(thin(np.array(batch), angles, sonar))
            batch = []
    assert angles is not None
    assert sonar is not None
    if batch:
        ranges.append(thin(np.array(batch), angles, sonar))
    stamps = np.array(times)
    # Stamps that were rounded or step back cannot name a scan in a trajectory; its number can.
    if not (np.diff(stamps) > 0).all():
        stamps = np.arange(len(times), dtype=float)
    return Recording(stamps, np.array(poses), np.concatenate(ranges), sonar)


_Message = tuple[Vector, tuple[float, float], Vector, Vector]
"""The beams, the angles of the first and last, the robot's pose, and the laser's on the robot."""


def _flaser(fields: list[str]) -> _Message:
    """`FLASER n ranges... x y theta odom_x odom_y odom_theta stamp host logger_stamp`."""
    count = int(fields[1])
    if count < 2 or len(fields) != count + 11:
        raise ValueError(f"{len(fields)} fields for {count} beams")
    values = np.array(fields[2 : count + 8], float)
    # The sweep is half a turn; a scan with an even count lacks its last beam.
    last = math.pi / 2 - (0 if count % 2 else math.pi / count)
    # The first pose is the laser's own, and the one that tools which correct a log rewrite.
    return values[:count], (-math.pi / 2, last), values[count : count + 3], np.zeros(3)


def _robot_laser(fields: list[str]) -> _Message:
    """`ROBOTLASER1 type start fov step reach accuracy mode n ranges... m remissions... poses`."""
    start, step, count = float(fields[2]), float(fields[4]), int(fields[8])
    at = count + 10 + int(fields[count + 9])
    if count < 2 or len(fields) < at + 9 or not math.isfinite(start + step):
        raise ValueError(f"{len(fields)} fields for {count} beams")
    laser, robot = np.array(fields[at : at + 6], float).reshape(2, 3)
    beams = np.array(fields[9 : count + 9], float)
    return beams, (start, start + step * (count - 1)), robot, between(robot, laser)
