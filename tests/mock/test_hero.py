"""The mock's Hero against the transcripts in docs/hero2000.md."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cnmd.mock import World
from cnmd.mock.hero import Build, HeroConsole, speaks_hero
from tests.robot.rigs import EXACT, HALL, profile

HERO = profile("hero2000")
OK = "\r\nOK\r\n"
START = "OUT #5B,#BF:DELAY 0,1:OUT #5B,24:DELAY 0,2"
RANGES = "FOR B=0 TO 345 STEP 15:?SONAR(B);:NEXT"
FRESH = "L=LIGHT(0):L=LIGHT(180):L=LIGHT(0):" + RANGES
WATCHED = "BASE 16,2:FOR I=0 TO 1:I=-(ABS(MPOS(LFT)-MPOS(RHT))>1 OR IN(#31)<128):NEXT"


class Seat:
    """A terminal at the console, with a clock of its own."""

    def __init__(self, pace=0.0, robot=HERO, **build):
        self.world = World(HALL, robot, physics=EXACT)
        self.world.carry([2.2, 2.0, 0.0])
        self.console = HeroConsole(self.world, replace(Build(), **build), 9600, pace)
        self.now, self.pace = 0.0, pace
        self.console.advance(0.0)

    def keys(self, keys):
        return self.console.feed(keys, self.now)

    def wait(self, seconds, until=None):
        heard, end = "", self.now + seconds
        while self.now < end and not (until and heard.endswith(until)):
            self.now = min(max(self.console.due, self.now + 1e-4), end)
            heard += self.console.advance(self.now)
        return heard

    def run(self, line):
        """What comes back after the echo."""
        heard = self.keys(line + "\r")
        return (
            heard if heard.endswith(OK) else heard + self.wait(16 * (self.pace or 1), OK)
        ).removeprefix(line)

    def numbers(self, line):
        return np.array(self.run(line).removesuffix(OK).split(), float)


@pytest.fixture(params=[0.0, 0.1, 1.0])
def seat(request):
    return Seat(request.param)


def test_the_banner():
    assert Seat().console.boot(0) == "\r\nHERO-2000 Basic\r\n\n18453 Bytes free\r\n\r\nOK\r\n"


@pytest.mark.parametrize(
    ("sent", "back"),
    [
        ("Ab1 ", "Ab1 "),
        ("x" * 83, "x" * 80 + "\a\a\a"),
        ("A=1\r", "A=1\r\n\r\nOK\r\n"),
        ("\r", "\r\n"),
        ("10 BASE 5\r", "10 BASE 5\r\n"),
        ("\n", ""),
        ("BASE 5\x15\r", "BASE 5^U\r\n\r\n"),
        ("\x03", "^C\r\nOK\r\n"),
        ("DRIVE 10\r", "DRIVE 10\r\n\r\nSN ERROR: DRIVE 10\r\nOK\r\n"),
        ("?1/0\r", "?1/0\r\n\r\nOV ERROR: ?1/0\r\nOK\r\n"),
        ("?50;50.5;.5;\r", "?50;50.5;.5;\r\n 50  50.5  .5 \r\nOK\r\n"),
        ("PRINT -10;10;\r", "PRINT -10;10;\r\n-10  10 \r\nOK\r\n"),
        ("?2>1;:?#5B;\r", "?2>1;:?#5B;\r\n-1  91 \r\nOK\r\n"),
        ("?BATTERY;\r", "?BATTERY;\r\n 100 \r\nOK\r\n"),
    ],
)
def test_the_line_byte_for_byte(seat, sent, back):
    assert seat.keys(sent) + seat.wait(2) == back
    assert seat.world.travelled == 0


def test_a_numbered_line_is_stored_and_new_erases_it(seat):
    seat.keys("10 BASE 5\r")
    assert seat.console.firmware.program == {10: "BASE 5"}
    seat.run("NEW")
    assert not seat.console.firmware.program


def test_ctrl_s_holds_all_output_until_ctrl_q(seat):
    assert seat.keys("\x13?1;\r") + seat.wait(1) + seat.keys("\x03") == ""
    assert seat.keys("\x11") == "?1;\r\n 1 \r\nOK\r\n^C\r\nOK\r\n"


def test_output_wraps_between_numbers_unless_told_not_to(seat):
    def widths():
        return [len(row) for row in seat.run(RANGES).removesuffix(OK).split("\r\n")[1:]]

    assert widths() == [77, 77, 14]
    seat.run("WIDTH 255")
    assert widths() == [168]


def test_the_prompt_returns_while_the_wheels_turn_unless_it_is_told_to_wait(seat):
    assert seat.run("BASE 10.09,2") == "\r\n" + OK
    assert seat.numbers("?IN(#31);IN(#33)").tolist() == [128, 128]
    seat.wait(5)
    assert seat.world.travelled == pytest.approx(0.254)
    seat.run("BASE -10,2,$")
    assert seat.numbers("?IN(#31);MPOS(LFT);MPOS(RHT)").tolist() == [0, -10, -10]
    assert seat.world.pose[0] == pytest.approx(2.2)


def test_a_refusal_can_still_move(seat):
    assert seat.run("BASE 10,2$") == "\r\n\r\nSN ERROR: BASE 10,2$" + OK
    seat.wait(5)
    assert seat.world.travelled == pytest.approx(0.254)


@pytest.mark.parametrize("stop", ["\x03", "BASE 0\r"])
def test_the_wheels_can_be_halted_from_the_prompt(seat, stop):
    seat.run("BASE 30,2:DELAY 0,1")
    seat.keys(stop)
    seat.wait(5)
    assert seat.world.travelled == pytest.approx(0.3, abs=0.02)


def test_a_turn_is_clockwise_and_cut_off(seat):
    seat.run("A=90*.1153:LFT A,2:RHT -A,2,$")
    assert math.degrees(seat.world.pose[2]) == pytest.approx(-10.3 / 0.1153, abs=0.05)


def test_the_watching_loop_returns_at_the_end_or_at_a_stall_but_never_if_both_are_held(seat):
    assert seat.run(WATCHED).endswith(OK)
    assert seat.world.travelled == pytest.approx(16 * 0.0254)
    assert seat.world.time == pytest.approx(16 / 12 + 0.1, abs=0.08)
    seat.world.stalled = "right"
    assert seat.run(WATCHED).endswith(OK)
    assert seat.console.moving
    assert 1 < seat.numbers("?MPOS(LFT)")[0] < 3
    seat.world.stalled = "both"
    assert not seat.run(WATCHED).endswith(OK)
    assert seat.keys("\x03") == "^C" + OK


def test_the_head_must_be_started_and_its_ranges_go_stale(seat):
    def error(line):
        expected = np.minimum(seat.world.expected() / 0.0254, 127.5)
        return np.abs(seat.numbers(line) - expected).max()

    assert seat.numbers("?LIGHT(0)").tolist() == [0]
    assert error(FRESH) > 10
    seat.run(START)
    assert error(FRESH) < 0.6
    seat.run("BASE 8,7,$")
    assert error(RANGES) > 5
    assert error(FRESH) < 0.6
    assert seat.world.scans == 4
    seat.console.boot(seat.now)
    assert seat.numbers("?LIGHT(0)").tolist() == [0]


def test_the_head_takes_its_period_which_the_seed_draws():
    periods = [Build.drawn(np.random.default_rng(seed)).head_period for seed in range(50)]
    assert 1 <= min(periods) < 1.2 < 2.8 < max(periods) <= 3
    seat = Seat(head_period=1.3)
    seat.run(START + ":L=LIGHT(0)")
    before = seat.world.time
    seat.run("L=LIGHT(0)")
    assert seat.world.time - before == pytest.approx(1.3, abs=0.01)


def test_the_truth_does_not_follow_the_profile():
    wrong = profile(
        HERO,
        commands__drive__unit="cm",
        commands__turn__positive="left",
        sonar__bearings_deg=[-bearing for bearing in HERO.sonar.bearings_deg],
    )
    assert speaks_hero(wrong)
    assert not speaks_hero(profile())
    lines = START, "BASE 5,2,$", "LFT 3,2:RHT -3,2,$", FRESH
    heard = [list(map(Seat(robot=robot).run, lines)) for robot in (HERO, wrong)]
    assert heard[0] == heard[1]


WORDS = (
    'BASE LFT FOR I TO STEP NEXT MPOS SONAR LIGHT DELAY OUT SAY ( ) , $ : ; ? = - * / OR 0 9 #F "'
)
SHARED = Seat()


@given(st.lists(st.sampled_from(WORDS.split()) | st.characters(max_codepoint=255), max_size=12))
def test_after_any_line_ctrl_c_brings_the_prompt(words):
    SHARED.keys(" ".join(words) + "\r")
    assert SHARED.keys("\x11\x03").endswith("^C" + OK)
    assert not SHARED.console.moving
