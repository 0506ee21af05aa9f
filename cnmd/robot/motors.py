"""Entering turns and drives at a console whose prompt comes once the move is over."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cnmd.faults import Fault
from cnmd.robot import console, odometry
from cnmd.robot.dialect import Motor, Odometry
from cnmd.robot.dialogue import MOST_TIMEOUTS, Dialogue, too_slow
from cnmd.robot.protocol import Motion
from cnmd.robot.terminal import DEAD_LINE, HALT_PATIENCE_S
from cnmd.space import Move, Vector

STALLED_SHARE = 0.3
"""A wheel that rolls less than this share of its way is stalled."""
WHEEL_SLACK_M = 0.03


class Outcome(NamedTuple):
    motion: Motion
    as_asked: bool = False
    held: bool = False
    """Something stopped the wheels on their way."""

    @classmethod
    def unknown(cls, part: Move) -> "Outcome":
        return cls(Motion(part.step, certain=False))


class Motors:
    """With no word from the wheels, a move that ends in the prompt is taken to have run."""

    def __init__(self, dialogue: Dialogue) -> None:
        self._dialogue, self._terminal = dialogue, dialogue.terminal
        self._profile = dialogue.profile
        self._wordings: dict[str, str] = {}
        """Of each motor's last reply."""
        self._unfinished = 0
        self._stalls = 0

    def run(self, part: Move) -> Outcome:
        """Enter a turn or a drive, once. Whatever goes wrong, the wheels are left stopped."""
        try:
            return self._run(part)
        except BaseException as error:
            if not (isinstance(error, Fault) and error.kind in DEAD_LINE):
                with suppress(Exception):
                    self._terminal.halt(HALT_PATIENCE_S)
            raise

    def _run(self, part: Move) -> Outcome:
        name, motor = self._motor(part)
        line = motor.line(part.turn or part.forward)
        reply = self._terminal.run(line, self._profile.body.duration(part))
        if self._accepted(name, line, reply):
            return Outcome(Motion(part.step), as_asked=True)
        return self._give_up(part, line, reply)

    def _motor(self, part: Move) -> tuple[str, Motor]:
        commands = self._profile.commands
        return ("commands.turn", commands.turn) if part.turn else ("commands.drive", commands.drive)

    def _accepted(self, name: str, line: str, reply: str | None) -> bool:
        key = f"{name}.send"
        if reply is None or self._dialogue.refused(key, line, reply):
            return False
        self._unfinished = 0
        self._dialogue.proven.add(key)
        wording = console.wording(reply)
        usual, self._wordings[key] = self._wordings.get(key, ""), wording
        # Anything else may be a banner, a late scan or a damaged refusal.
        return wording in ("", usual)

    def _give_up(self, part: Move, line: str, reply: str | None) -> Outcome:
        """Even a refused line may have started the wheels."""
        self._terminal.resynchronise()
        self._unfinished += reply is None
        if self._unfinished >= MOST_TIMEOUTS:
            self._unfinished = 0
            raise too_slow(line, "body.speed and body.turn_speed_deg")
        return Outcome.unknown(part)

    def _note_stall(self, stalled: bool, shares: Vector, keys: str, sure: bool = False) -> None:
        """Raises for the second stall running, or the first that is `sure`."""
        self._stalls = self._stalls + 1 if stalled else 0
        if sure or self._stalls >= 2:
            self._stalls = 0
            raise Fault(
                "wheel_stalled",
                f"{'A wheel stalled' if sure else 'Twice running a wheel fell short'}: the left "
                f"made {shares[0]:.0%} of its way and the right {shares[1]:.0%}. Free the wheels; "
                f"if nothing holds them, check {keys} in the profile.",
            )


class CountedMotors(Motors):
    """Running counters, read before and after each move, say what it came to."""

    def __init__(self, dialogue: Dialogue, counters: Odometry) -> None:
        super().__init__(dialogue)
        self._counters = counters

    def _run(self, part: Move) -> Outcome:
        counters, before = self._counters, self._counts()
        if not (sent := super()._run(part)).as_asked:
            return sent
        wheels = odometry.rolled(before, self._counts(), counters)
        needed = odometry.needed(part, counters.wheel_base)
        if abs(needed[0]) > WHEEL_SLACK_M:
            shares, keys = wheels / needed, "commands.odometry and commands.turn.positive"
            self._note_stall(shares.min() < STALLED_SHARE, shares, keys)
        if implausible(wheels, needed):
            return Outcome.unknown(part)
        return Outcome(Motion(odometry.arc(wheels, counters.wheel_base)), close(wheels, needed))

    def _counts(self) -> Vector:
        return self._dialogue.steady("commands.odometry.send", self._counters.send, 2)


def close(wheels: Vector, needed: Vector) -> bool:
    return bool((np.abs(wheels - needed) <= 0.1 * np.abs(needed) + WHEEL_SLACK_M).all())


def implausible(wheels: Vector, needed: Vector) -> bool:
    return bool((np.abs(wheels) > 2 * np.abs(needed) + WHEEL_SLACK_M).any())
