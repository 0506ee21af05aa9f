"""Small moves that test, against the sonar, whether the robot does what it is sent."""

import math
from contextlib import closing

import numpy as np

from cnmd.faults import Fault
from cnmd.jobs.job import Job, Json, Steps
from cnmd.jobs.manual import warm_guard
from cnmd.jobs.navigator import Navigator
from cnmd.planning import steering
from cnmd.robot import gains
from cnmd.robot.guard import MARGIN_M, free_run
from cnmd.space import Move

TURNS = (math.radians(37), math.radians(-58))  # unequal, so that no symmetry explains both
DRIVES_M = (0.02, 0.1, 0.3)  # growing, so that a far too large unit shows before it does harm
DRIVE_GAINS = np.r_[np.linspace(-3, 4, 141), np.geomspace(4.1, 45, 80)]
TOLERATED = 0.35  # wheels are off by less, and any wrong unit by more
HEADINGS = 6
FEWEST_ECHOES = 3
ESCAPE_MOVES = 10
TURN_EXPLAINED = 0.4  # the share of echoes that a true turn leaves unexplained is less
TURN_EVIDENCE = 0.15  # the share of echoes that another gain must explain better
DRIVE_EVIDENCE = 1.0  # the number of beams
WHEEL_TURN, WHEEL_EVIDENCE = math.radians(60), 0.03
WHEEL_GAINS = np.array([1, 0.87, 0.74, 0.5, 0, -1])  # sound, worn on carpet, and worse
_REMEDY = "Nothing was learned. `cnmctl calibrate` measures it."


def watched(job: Job, nav: Navigator) -> Job:
    """The job, but with the wheels checked whenever a scan belies a move."""
    with closing(job):
        while True:
            try:
                plan = next(job)
            except StopIteration as end:
                result: Json = end.value
                return result
            yield plan
            if nav.startled and nav.wheels_trusted:
                yield from _check_wheels(nav)


def _check_wheels(nav: Navigator) -> Steps[None]:
    """Turn a little, and back. On one wheel a robot turns half as far, and on none not at all."""
    yield from warm_guard(nav)
    trials = []
    for turn in (WHEEL_TURN, -WHEEL_TURN):
        trials.append((yield from _try(nav, Move(turn))))
    turned = [trial for trial in trials if trial.move.turn]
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


def check_profile(nav: Navigator) -> Steps[None]:
    """Before `learn`, since a wrong sign or unit would yield a wrong map."""
    nav.wheels_trusted = False
    try:
        yield from _get_clear(nav)
        yield from _check_turns(nav)
        yield from _check_drives(nav)
    finally:
        nav.wheels_trusted = True


def _get_clear(nav: Navigator) -> Steps[None]:
    yield from warm_guard(nav)
    for _ in range(ESCAPE_MOVES):
        if not nav.guard.tight:
            return
        turn, forward = steering.widest(nav.reach)
        yield Move(turn, min(max(forward, -DRIVES_M[1]), DRIVES_M[1]))
    raise Fault(
        "cramped",
        "The robot is too near something to turn. Pull it clear; if it is clear already, check "
        "commands.scan.unit and body.radius in the profile.",
    )


def _check_turns(nav: Navigator) -> Steps[None]:
    trials: list[gains.Trial] = []
    for _ in range(2):
        for turn in TURNS:
            trials.append((yield from _try(nav, Move(turn))))
        gain, least = gains.turn_gain(trials, nav.sonar)
        as_sent = np.mean([gains.mismatch(trial, np.ones(1), nav.sonar) for trial in trials])
        if as_sent < TURN_EXPLAINED and (
            abs(gain - 1) < TOLERATED or as_sent - least < TURN_EVIDENCE
        ):
            return
    if abs(gain - 1) < TOLERATED or as_sent - least < TURN_EVIDENCE:
        return  # too few echoes to tell
    cause = "commands.turn.positive, or the order of sonar.bearings_deg"
    raise Fault(
        "wrong_profile",
        f"By its sonar the robot turned {gain:.1f} times what was sent. In the profile, "
        f"check {cause if gain < -0.2 else 'commands.turn.unit'}. {_REMEDY}",
    )


def _check_drives(nav: Navigator) -> Steps[None]:
    """A slanting surface can feign a wrong gain on one heading, so it must show on three."""
    assert nav.sensation is not None
    heard = np.isfinite(nav.sensation).any()
    course = gains.nearest_echo(nav.sensation, nav.sonar)[1] + math.pi if heard else 0.0
    wrong: list[float] = []
    for attempt in range(HEADINGS):
        turns, votes = steering.TURNS, np.zeros(len(DRIVE_GAINS))
        yield Move(float(turns[(nav.reach(turns) + 0.2 * np.cos(turns - course)).argmax()]))
        for metres in DRIVES_M:
            # There must be room for the drive even if inches are taken for centimetres.
            room = free_run(nav.guard.echoes, np.zeros(1), nav.body.radius + MARGIN_M)[0]
            trial = yield from _try(nav, Move(0.0, min(metres, room / 3)))
            votes += gains.drive_votes(trial, DRIVE_GAINS, nav.sonar.bearings)
            off = np.abs(DRIVE_GAINS - 1)
            lead = votes[off < TOLERATED / 2].max() - votes[off > TOLERATED].max()
            if lead < -DRIVE_EVIDENCE:
                wrong.append(float(DRIVE_GAINS[votes.argmax()]))
                break
        if len(wrong) == 3:
            break
        if lead > DRIVE_EVIDENCE or not (heard or votes.any()) or attempt == HEADINGS - 1:
            return
        course = 2.2
    gain = float(np.median(wrong))
    raise Fault(
        "wrong_profile",
        f"By its sonar the robot drove {gain:.1f} times as far as was sent. In the "
        f"profile, check commands.drive.unit and commands.scan.unit. {_REMEDY}",
    )


def _try(nav: Navigator, move: Move) -> Steps[gains.Trial]:
    before = nav.sensation
    yield move
    assert before is not None
    assert nav.sensation is not None
    if not nav.last_certain:
        return gains.Trial(before, Move(), before)
    return gains.Trial(before, Move(nav.last_step[2], nav.last_step[0]), nav.sensation)


def in_earshot(nav: Navigator) -> bool:
    """Whether there are echoes enough to try a profile against."""
    return int(np.isfinite(nav.latest[1]).sum()) >= FEWEST_ECHOES
