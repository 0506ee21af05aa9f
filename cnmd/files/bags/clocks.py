"""The two times of a message: its sender's stamp, and when the bag logged it."""

from array import array
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cnmd.space import Vector

IN_STEP_S = 0.03
"""Clocks this near each other put a scan within a centimetre or so."""
STEADY_S = 0.25
"""How much the delay from stamp to log may vary, and how late a message may come."""


class Stream:
    """The times of one sensor's messages, in the order of the log, each with some values."""

    def __init__(self) -> None:
        self._values = array("d")
        self._count = 0

    def add(self, logged: float, message: Any, *values: float) -> None:
        stamp = message.header.stamp
        self._values.extend((stamp.sec + stamp.nanosec / 1e9, logged, *values))
        self._count += 1

    def __len__(self) -> int:
        return self._count

    @property
    def _table(self) -> Vector:
        return np.frombuffer(self._values).reshape(self._count, -1)

    @property
    def values(self) -> Vector:
        return self._table[:, 2:]

    def stamps(self) -> Vector:
        return self._table[:, 0]

    def log_times(self) -> Vector:
        """Steady stamps are moved onto the log's clock whole, as they lack its jitter."""
        stamps, logged = self._table[:, :2].T
        delays = logged - stamps
        steady = np.ptp(delays) < STEADY_S and _BY_STAMPS.runs(self)
        return np.asarray(stamps + np.median(delays) if steady else logged)


class Clock(NamedTuple):
    times: Callable[[Stream], Vector]
    notes: tuple[str, ...]

    def runs(self, stream: Stream) -> bool:
        """False if it stands still, ticks only now and then, or is set back."""
        ticks = np.diff(self.times(stream))
        late = np.minimum(ticks, 0).min(initial=0) < -4 * STEADY_S
        return bool(not late and 3 * np.count_nonzero(ticks) >= len(ticks))


_BY_STAMPS = Clock(Stream.stamps, ())
CLOCKS = (
    _BY_STAMPS,
    Clock(Stream.log_times, ("Its stamps are not of one clock, so the bag's log times are used.",)),
)


def disagree(odometry: Stream, sensors: list[Stream]) -> bool:
    """Whether the two clocks would pair any sensor with the odometry differently."""
    for sensor in sensors:
        paired = np.interp(sensor.log_times(), odometry.log_times(), odometry.stamps())
        if np.quantile(abs(paired - sensor.stamps()), 0.9) > IN_STEP_S:
            return True
    return False
