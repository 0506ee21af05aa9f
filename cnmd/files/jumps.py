"""Jumps in a recording's poses: odometry that restarted, and rows that belong nowhere."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cnmd.faults import BadInput
from cnmd.files.scans import Recording
from cnmd.space import Array, Vector, between, compose, wrap

LONGEST_STEP_M = 5.0
"""Wheels that report more between two scans have been reset, or their log has a gap."""
STRAY_ROWS = 10
"""So few rows between two jumps, or between a jump and an end, are a mistake in the file."""
TOP_SPEED = np.array([2.0, 4.0])
"""Metres and radians a second. An indoor robot that usually goes slower does not pass these."""
LATE_STEP = np.array([0.25, 0.3])
"""Metres and radians by which odometry may catch up when its messages come late."""
FEWEST_STEPS = 8
"""Fewer do not show what a usual step is."""


def _sizes(steps: Vector) -> Vector:
    return np.column_stack([np.hypot(steps[:, 0], steps[:, 1]), abs(wrap(steps[:, 2]))])


def _leaps(lengths: Vector) -> Array:
    usual = float(np.quantile(lengths, 0.5, method="lower")) if len(lengths) else 0.0
    return lengths > max(LONGEST_STEP_M, 10 * usual)


def refuse_strays(poses: Vector, where: Callable[[int], str]) -> None:
    """`where` names the place of a row in its file."""
    lengths = _sizes(np.diff(poses, axis=0))[:, 0]
    jumps = np.flatnonzero(_leaps(lengths))
    edges = np.r_[0, jumps + 1, len(poses)]
    part = int(np.diff(edges).argmin())
    row = int(edges[part])
    # Odometry that restarts just before the end leaves a few rows too.
    restarted = part == len(jumps) and not poses[row].any()
    if len(jumps) and edges[part + 1] - row <= STRAY_ROWS and not restarted:
        raise BadInput(
            f"{where(row)}: the pose {poses[row, 0]:.10g}, {poses[row, 1]:.10g} is "
            f"{lengths[jumps[max(part - 1, 0)]]:.0f} m from the rest of the way. "
            "Mend or remove it: it may be a slip, or a logger's code for no reading."
        )


def find_jumps(poses: Vector, seconds: Vector | None = None) -> Array:
    """The poses that the robot cannot have reached from the one before."""
    sizes = _sizes(np.diff(poses, axis=0))
    jumped, moving = _leaps(sizes[:, 0]), sizes[sizes.max(axis=1) > 1e-3]
    if len(moving) >= FEWEST_STEPS:
        usual = np.quantile(moving, 0.95, axis=0, method="lower")
        at_zero = (_sizes(poses[1:]) <= usual + 0.01).all(axis=1)
        if seconds is None:  # Rows may be whole moves apart, so only the longest stands out.
            usual = np.maximum(usual, sizes[~at_zero].max(axis=0, initial=0) / 2)
        jumped |= at_zero & (sizes > 2 * usual + 0.1).any(axis=1)
        if seconds is not None:
            possible = np.maximum(3 * usual, np.diff(seconds)[:, None] * TOP_SPEED) + LATE_STEP
            jumped |= (sizes > possible).any(axis=1)
    return np.flatnonzero(jumped) + 1


def bridge(poses: Vector, jumps: Array) -> Vector:
    """One unbroken way, in which the robot is taken to go on as before across each jump."""
    joined, edges = poses.copy(), np.r_[jumps, len(poses)]
    for start, end in pairwise(edges):
        last = joined[start - 1]
        resumed = compose(last, between(joined[max(start - 2, 0)], last))
        joined[start:end] = compose(resumed, between(poses[start], poses[start:end]))
    return joined


def jump_note(times: Vector) -> tuple[str, ...]:
    if not len(times):
        return ()
    more = f" and {len(times) - 1} more times" if len(times) > 1 else ""
    return (f"The odometry restarts or jumps at t = {times[0]:.1f}{more}. The way is joined up.",)


def bridged(recording: Recording) -> Recording:
    jumps = find_jumps(recording.poses)
    return replace(
        recording,
        poses=bridge(recording.poses, jumps),
        notes=recording.notes + jump_note(recording.times[jumps]),
        guessed=frozenset(jumps.tolist()),
    )
