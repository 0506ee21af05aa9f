"""Tries the wheels whenever a scan belies a move."""

import math
from contextlib import closing

import numpy as np

from cnmd.faults import Fault
from cnmd.jobs.job import Job, Json, Steps
from cnmd.jobs.manual import warm_guard
from cnmd.jobs.navigator import Navigator
from cnmd.jobs.trial import tried
from cnmd.robot import gains
from cnmd.robot.surprise import FEWEST_ECHOES, TELLING_DRIVE_M
from cnmd.space import Move, Vector

WHEEL_TURN, WHEEL_EVIDENCE = math.radians(60), 0.03
WHEEL_GAINS = np.array([1, 0.87, 0.74, 0.5, 0, -1])  # sound, worn on carpet, and worse
GHOST_SCANS = 4  # waited for a false echo to go, which would forbid the turn
SWERVES = np.radians(np.r_[-174:-17:6, 18:181:6])
SWERVE_UNEXPLAINED, SWERVE_LEAD = 0.6, 0.2  # shares of echoes; 1 sound drive in 700 meets both


def watched(job: Job, nav: Navigator) -> Job:
    """The job, but with the wheels checked whenever a scan belies a move."""
    with closing(job):
        while True:
            try:
                plan = next(job)
            except StopIteration as end:
                result: Json = end.value
                return result
            before = nav.latest[1]
            yield plan
            if nav.wheels_trusted and (nav.startled or _swerved(nav, before)):
                yield from _check_wheels(nav)


def _swerved(nav: Navigator, before: Vector) -> bool:
    """Whether a drive ended on some other heading, as it does on one wheel. A young map is too
    vague to be startled by that."""
    (step, certain), after = nav.latest
    sent = Move(step[2], step[0] * math.cos(step[2]) + step[1] * math.sin(step[2]))
    echoes = min(np.isfinite(before).sum(), np.isfinite(after).sum())
    if not certain or abs(sent.forward) < TELLING_DRIVE_M or echoes < FEWEST_ECHOES:
        return False
    as_sent = gains.mismatch(gains.Trial(before, sent, after), np.ones(1), nav.sonar)[0]
    if as_sent < SWERVE_UNEXPLAINED:
        return False
    arc = gains.Trial(before, Move(1.0, sent.forward / 2), after)
    return bool(gains.mismatch(arc, sent.turn + SWERVES, nav.sonar).min() < as_sent - SWERVE_LEAD)


def _check_wheels(nav: Navigator) -> Steps[None]:
    """Turn a little, and back. On one wheel a robot turns half as far, and on none not at all."""
    startled, trials = nav.startled, []
    yield from warm_guard(nav)
    for _ in range(GHOST_SCANS):
        if nav.guard.tight:
            yield Move()
    for turn in (WHEEL_TURN, -WHEEL_TURN):
        trials.append((yield from tried(nav, Move(turn))))
    turned = [trial for trial in trials if trial.move.turn]
    if not turned and not startled:
        return  # a swerve alone is weak evidence, and in so tight a spot all moves are short
    if not turned:
        raise Fault("cramped", "The robot is not where it drove, and too near something to turn.")
    costs = np.mean([gains.mismatch(t, WHEEL_GAINS, nav.sonar) for t in turned], axis=0)
    if costs[WHEEL_GAINS > 0.6].min() - costs.min() > WHEEL_EVIDENCE:
        nav.forget()
        raise Fault(
            "wheel_stalled",
            "By its sonar the robot does not move as it is sent. Look for a stalled or caught "
            "wheel, or check the profile with `cnmctl calibrate`.",
        )
