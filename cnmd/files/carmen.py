"""CARMEN logs. Each message of one laser gives a scan, in the order of the lines."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cnmd.faults import BadInput
from cnmd.files.jumps import refuse_strays
from cnmd.files.lines import Lines
from cnmd.files.scans import MIN_RANGE_M, Recording, check_size, cones_over, thin
from cnmd.files.table import MAX_COORDINATE
from cnmd.sonar import Sonar
from cnmd.space import Array, Vector, between, compose, wrap

FRONT, REAR = ("FLASER", "ROBOTLASER1", "ROBOTLASER0"), ("RLASER", "ROBOTLASER2")
"""In order of preference. Loggers often write each scan both ways, and tools that correct a
log rewrite the older."""
RIGID = 0.02
"""Metres and radians: a laser's pose on the robot is constant to within rounding."""
FARTHEST_MOUNT_M = 2.0
ROUNDING_M = 0.011
"""Ranges are written to the centimetre, so a miss can read just short of the laser's reach."""

_SICK_STEPS_DEG = {180: 1.0, 181: 1.0, 360: 0.5, 361: 0.5, 400: 0.25, 401: 0.25}
"""By the number of beams, as CARMEN itself reads the older messages."""
_LASER = re.compile(rf"\s*({'|'.join(FRONT + REAR)})\s+\d")
_PARAM = re.compile(r"\s*PARAM\s+(\S*laser\S*)\s+(\S+)")


class _Fan(NamedTuple):
    start: float
    step: float
    reach: float


class _Message(NamedTuple):
    beams: Vector
    laser: Vector
    robot: Vector
    time: float
    fan: _Fan | None
    """The older messages do not say."""


def read_carmen(lines: Lines, sonar: Sonar | None) -> Recording | None:
    """None if the lines hold no laser message."""
    log = _Log(lines)
    kind = next((kind for kind in FRONT + REAR if kind in log.kinds), None)
    return log.recording(kind, sonar) if kind else None


class _Log:
    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self._params: dict[str, tuple[int, str]] = {}
        self._notes: list[str] = []
        self.kinds: set[str] = set()
        for number, line in enumerate(lines, 1):
            if found := _LASER.match(line):
                self.kinds.add(found[1])
            elif found := _PARAM.match(line):
                self._params[found[1]] = number, found[2]

    def recording(self, kind: str, sonar: Sonar | None) -> Recording:
        side = "front" if kind in FRONT else "rear"
        if side == "front" and self.kinds & {*REAR}:
            self._notes.append("Only the front laser is used.")
        table: Array = np.fromiter(
            ((n, each.time, *each.laser, *each.robot) for n, each in self._messages(kind)),
            np.dtype((float, 8)),
        )
        poses, mount = self._place(table[:, 2:5], table[:, 5:], side)
        refuse_strays(poses, lambda row: self._where(int(table[row, 0])))
        first = next(self._messages(kind))[1]
        usual = first.fan or self._fan(len(first.beams), side)
        beams = np.arange(len(first.beams))
        sonar = sonar or cones_over(usual.start + usual.step * beams, mount, usual.reach)
        check_size(self._lines.path, len(table), len(sonar))
        ranges = np.empty((len(table), len(sonar)))
        for row, (_, message) in zip(ranges, self._messages(kind), strict=True):
            start, step, reach = message.fan or usual
            coded = np.where(message.beams < reach - ROUNDING_M, message.beams, math.inf)
            coded[coded < MIN_RANGE_M] = math.nan  # Drivers write their error codes as ranges.
            row[:] = thin(coded, mount[2] + start + step * beams, mount, reach, sonar)
        times = table[:, 1].copy()
        # Stamps that were rounded or step back cannot name a scan in a trajectory; its number can.
        if not (np.diff(times) > 0).all():
            times = np.arange(len(times), dtype=float)
            self._notes.append("Its stamps repeat or step back, so scans are timed 0, 1, 2...")
        return Recording(times, poses, ranges, sonar, tuple(dict.fromkeys(self._notes)))

    def _where(self, number: int) -> str:
        return f"{self._lines.path}, line {number}"

    def _messages(self, kind: str) -> Iterator[tuple[int, _Message]]:
        count = 0
        for number, line in enumerate(self._lines, 1):
            if not (found := _LASER.match(line)) or found[1] != kind:
                continue
            try:
                message = _parse(line.split())
                if count not in (0, len(message.beams)):
                    raise ValueError(f"{len(message.beams)} beams, after scans of {count}")
            except (ValueError, IndexError) as error:
                if count and not line.endswith("\n"):  # The logger was killed in mid-line.
                    self._notes.append(f"Line {number} is cut short, and left out.")
                    return
                raise BadInput(
                    f"{self._where(number)}: not a whole {kind} message ({str(error)[:80]}). "
                    "Mend or remove the line."
                ) from error
            count = len(message.beams)
            yield number, message

    def _param(self, name: str, low: float, high: float) -> float | None:
        if name not in self._params:
            return None
        number, text = self._params[name]
        try:
            if low <= float(text) <= high:
                return float(text)
        except ValueError:
            pass
        raise BadInput(
            f"{self._where(number)}: {name} should be a number from {low:g} to {high:g}, "
            f"not {text[:40]!r}. Mend or remove the line."
        )

    def _place(self, lasers: Vector, robots: Vector, side: str) -> tuple[Vector, Vector]:
        """The robot's poses, and the laser's on the robot."""
        mounts = between(robots, lasers)
        rigid = abs(between(mounts[0], mounts)).max() < RIGID
        if rigid and abs(mounts[0]).max() > 1e-4 and math.hypot(*mounts[0, :2]) < FARTHEST_MOUNT_M:
            return robots.copy(), mounts[0]
        name, far = f"robot_{side}laser_", FARTHEST_MOUNT_M
        ahead, left = (self._param(name + end, -far, far) or 0 for end in ("offset", "side_offset"))
        turn = self._param(name + "angular_offset", -6.3, 6.3)
        if side == "rear" and turn is None:
            ahead, turn = -abs(ahead), math.pi
            self._notes.append("The rear laser is taken to face straight back.")
        mount = np.array([ahead, left, wrap(turn or 0.0)])
        # A logger that knows of no offset writes the robot's pose twice, or leaves one empty.
        if (rigid and abs(mounts[0]).max() <= 1e-4) or not lasers.any():
            return robots.copy(), mount
        # Otherwise the laser's pose has been corrected, and the robot's is raw odometry.
        return compose(lasers, between(mount, np.zeros(3))), mount

    def _fan(self, count: int, side: str) -> _Fan:
        """For the older messages: from a newer one of the same laser, or from the parameters."""
        for kind in (FRONT if side == "front" else REAR)[1:]:
            if kind in self.kinds:
                twin = next(self._messages(kind))[1]
                if twin.fan and len(twin.beams) == count:
                    return twin.fan
        reach = self._param(f"robot_{side}_laser_max", 0.1, math.inf) or math.inf
        step = math.radians(self._param(f"laser_{side}_laser_resolution", 0.01, 90) or 0)
        field = self._param(f"laser_{side}_laser_fov", 0.1, 360) or 0
        field = math.radians(field) if field > 6.3 else field  # Releases differ in its unit.
        sick = math.radians(_SICK_STEPS_DEG.get(count, 0))
        if field:
            steps = [each for each in (step, sick) if abs(each * count - field) < 1.6 * each]
            if step and not steps:
                raise BadInput(
                    f"{self._where(self._params[f'laser_{side}_laser_fov'][0])}: {count} beams do "
                    f"not fill this field at laser_{side}_laser_resolution. Mend either."
                )
            step = steps[0] if steps else field / (count - 1)
            return _Fan(-step * round(field / step) / 2, step, reach)
        if step * (count - 1) > 6.3:
            raise BadInput(
                f"{self._where(self._params[f'laser_{side}_laser_resolution'][0])}: at this "
                f"resolution, {count} beams go round more than once. Give degrees a beam."
            )
        if step or sick:  # A scan with an even count lacks its last beam.
            return _Fan(-(step or sick) * (count // 2), step or sick, reach)
        self._notes.append(
            f"No PARAM laser_{side}_laser_fov gives the laser's field: it is taken as 180 degrees."
        )
        return _Fan(-math.pi / 2, math.pi / (count - 1), reach)


def _parse(fields: list[str]) -> _Message:
    """Both forms end `stamp host logger_stamp`. Before that:

    FLASER n ranges... laser_pose robot_pose
    ROBOTLASER1 type start fov step reach accuracy mode n ranges... m remissions... both poses ...
    """
    if fields[0].startswith("ROBOT"):
        count, first = int(fields[8]), 9
        at = count + 10 + int(fields[count + 9])
        whole = at >= count + 10 and len(fields) >= at + 9
        start, step, reach = (float(fields[index]) for index in (2, 4, 5))
        if not (abs(start) <= 6.3 and 0 < abs(step) * (count - 1) <= 6.4):
            raise ValueError("its start angle and resolution should be in radians")
        fan = _Fan(start, step, reach if reach > 0 else math.inf)
    else:
        count, first, fan = int(fields[1]), 2, None
        at, whole = count + 2, len(fields) == count + 11
    if count < 2 or not whole:
        raise ValueError(f"{len(fields)} fields for {count} beams")
    beams, time = np.array(fields[first : first + count], float), float(fields[-3])
    poses = np.array(fields[at : at + 6], float)
    if not (math.isfinite(time) and (abs(poses) <= MAX_COORDINATE).all() and (beams >= 0).all()):
        raise ValueError("a value is NaN, too large or a negative range")
    return _Message(beams, poses[:3], poses[3:], time, fan)
