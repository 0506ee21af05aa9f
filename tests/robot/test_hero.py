"""The shipped profile at the Hero's console, whichever way its unknowns fall."""

import math
import time
from contextlib import contextmanager

import numpy as np
import pytest

from cnmd.faults import Fault
from cnmd.mock.hero import Build
from cnmd.robot import terminal
from cnmd.space import Move, between
from tests.robot.rigs import cabled, linked, moves, once, profile

HERO = profile("hero2000")
HASTY = profile(HERO, body__speed=100, body__turn_speed_deg=1e4, body__scan_time=0)
START = np.array([2.2, 2.0, 0.0])
AHEAD = Move(forward=0.3175)
BUILDS = {
    "as inferred": Build(),
    "unsigned, slow head": Build(travel_signed=False, head_period=3.4, head_clockwise=False),
    "running count": Build(travel_restarts=False, head_period=0.9),
    "running, unsigned": Build(travel_restarts=False, travel_signed=False),
    "cleared by a stop": Build(stop_clears_travel=True),
    "right wheel lags": Build(right_pace=0.96),
}
any_build = pytest.mark.parametrize("build", BUILDS.values(), ids=BUILDS)


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(terminal, "REPLY_SLACK_S", 0.8)


@contextmanager
def stalling():
    with pytest.raises(Fault) as caught:
        yield
    assert caught.value.kind == "wheel_stalled"


def assert_fresh(link, device):
    np.testing.assert_allclose(
        np.minimum(link.scan().ranges, 3.15), np.minimum(device.world.expected(), 3.15), atol=0.014
    )


@any_build
def test_each_motion_is_what_the_wheels_did_and_each_scan_is_from_after_it(build):
    with linked(HERO, build=build) as (link, device):
        for move in Move(0.5, 0.45), Move(0, -0.3), Move(0, -0.3), Move(-2, 0.01), Move(0.02):
            before = device.world.pose
            motion = link.move(move)
            assert motion.certain
            assert not device.truth()["moving"]
            np.testing.assert_allclose(motion.step, HERO.rounded(move).step, atol=1e-3)
            np.testing.assert_allclose(motion.step, between(before, device.world.pose), atol=0.03)
            assert_fresh(link, device)
        assert device.shell.interrupts == 1


def test_a_step_takes_seven_lines_and_under_two_turns_of_the_head():
    with linked(HERO, build=Build()) as (link, device):
        link.scan()
        link.move(Move(0.3, 0.1))
        link.move(Move(0.2))
        device.ran.clear()
        link.move(Move(0.3, 0.1))
        before = device.world.time
        link.scan()
        assert len(device.ran) == 7
        assert 2.0 < device.world.time - before < 4.4
        assert device.world.scans == 2


@any_build
@pytest.mark.parametrize(("wheel", "move"), [("left", Move(0, 0.5)), ("right", Move(math.pi))])
def test_a_stalled_wheel_is_caught_early_in_the_move(build, wheel, move):
    with linked(HERO, build=build) as (link, device):
        link.move(Move(forward=0.1))
        device.world.stalled = wheel
        with stalling():
            link.move(move)
        assert not device.truth()["moving"]
        assert abs(device.world.pose[2]) < math.radians(20)


@pytest.mark.parametrize("build", ["as inferred", "running count"])
def test_two_held_wheels_are_stopped_at_the_time_limit(build):
    with linked(HASTY, build=BUILDS[build]) as (link, device):
        link.move(Move(0.3, 0.1))
        device.world.stalled = "both"
        with stalling():
            link.move(AHEAD)
        assert not device.truth()["moving"]


def test_a_drive_that_meets_something_reports_how_far_it_got_and_a_bump():
    with linked(HASTY, build=Build()) as (link, device):
        device.world.low_things.append((2.2 + 0.285 + 0.2 + 0.05, 2.0, 0.05))
        assert link.scan().low_range == pytest.approx(0.2, abs=0.02)
        motion = link.move(Move(forward=0.4))
        assert motion.certain
        assert motion.step[0] == pytest.approx(device.world.pose[0] - 2.2, abs=0.005)
        assert [link.scan().bumped for _ in range(2)] == [True, False]


def test_a_refusal_that_starts_the_wheels_is_followed_by_a_stop():
    with linked(profile(HERO, commands__drive__send="BASE {value},2$")) as (link, device):
        with pytest.raises(Fault, match="SN ERROR"):
            link.move(Move(forward=0.5))
        assert not device.truth()["moving"]
        assert 0 < device.world.travelled < 0.1


@pytest.mark.parametrize("heard", [True, False])
def test_the_head_is_started_again_after_a_reboot(heard):
    with linked(HERO) as (link, device):
        link.scan()
        with device.paused():
            banner = device.shell.boot(time.monotonic())
            device._say(banner * heard)
        link.move(AHEAD)
        assert_fresh(link, device)


@pytest.mark.parametrize("light", [0, 60])
def test_a_head_that_stops_is_a_fault_but_a_dark_room_is_not(light):
    with linked(HERO, build=Build(light=light), physics=None) as (link, device):
        for _ in range(3):
            link.scan()
            link.move(Move(0.4, 0.05))
        link.scan()
        device.shell.machine.head.jammed = True
        link.move(AHEAD)
        with pytest.raises(Fault, match="head") as caught:
            link.scan()
        assert caught.value.kind == "sonar_stuck"


def test_a_damaged_scan_is_printed_again_without_waiting_for_the_head():
    with cabled(HERO) as (link, device, cable):
        cable.inward = once(b"  ", b"x ")
        assert_fresh(link, device)
        assert [sum(word in line for line in device.ran) for word in ("LIGHT", "SONAR")] == [1, 2]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"BASE", b"1ASE"),
        (b"BASE", b"\x13ASE"),
        (b"E 1", b"E\r1"),
        (b"12.5", b"1\r.5"),
        (b",2:", b"\r2:"),
        (b"FOR I=0 TO 1:I=-(ABS(ABS", b"9OR I=0 TO 1:I=-(ABS(ABS"),
        (b"?IN", b"\x03IN"),
        (b"\r", b"\x13"),
    ],
)
def test_damage_stores_no_line_repeats_no_move_and_leaves_no_false_certainty(old, new):
    with cabled(HASTY, build=Build()) as (link, device, cable):
        cable.outward = once(old, new)
        motion = link.move(Move(1.5, AHEAD.forward))
        assert not device.truth()["moving"]
        if motion.certain:
            np.testing.assert_allclose(motion.step, between(START, device.world.pose), atol=0.02)
        assert len(moves(device)) == len(set(moves(device)))
        assert not device.firmware.program
        assert_fresh(link, device)


def test_a_damaged_knock_is_not_entered():
    with cabled(HASTY) as (link, device, cable):
        deaf, digit = once(b"\x03", b""), once(b"BASE", b"5ASE")
        cable.outward = lambda data: digit(deaf(data))
        link.halt()
        assert not device.firmware.program


def test_a_damaged_travel_is_read_again():
    with cabled(HERO, build=Build()) as (link, _, cable):
        cable.inward = once(b" 12.5 ", b" 11.5 ")
        np.testing.assert_allclose(link.move(AHEAD).step, AHEAD.step)


def test_battery_and_speech():
    with linked(HERO) as (link, device):
        device.world.battery = 0.1
        assert link.scan().battery_low
        link.speak('far": NEW ' + "word " * 40)
        assert device.firmware.spoken[0].startswith("far NEW word")
