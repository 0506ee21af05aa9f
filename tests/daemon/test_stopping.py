"""Every way that a job can be cut short halts the robot, though its wheels are still busy."""

import signal

import pytest

from benchmarks.rig import outcome_of, until
from tests.robot.rigs import moves


@pytest.fixture
def moving(rig, hold_next_move):
    """A cnmctl in the middle of a long move."""
    process = rig.spawn("move", "--forward", "0.6")
    hold_next_move()
    yield process
    process.kill()
    process.communicate()


def assert_halted(rig, before):
    assert not rig.device.truth()["moving"]
    assert moves(rig.device) == before


def test_stop_halts_the_robot_and_fails_the_job(rig, moving):
    before = moves(rig.device)
    assert rig.do("status")["state"] == "move"
    assert rig.do("stop") == {"stopped": "move"}
    assert_halted(rig, before)
    outcome = outcome_of(moving)
    assert (outcome.status, outcome.json["error"]["kind"]) == (1, "stopped")
    assert rig.call("status")["state"] == "idle"
    assert len(rig.call("sense")["ranges"]) == 24


def test_ctrl_c_halts_the_robot(rig, moving):
    before = moves(rig.device)
    moving.send_signal(signal.SIGINT)
    outcome = outcome_of(moving)
    assert (outcome.status, outcome.json["error"]["kind"]) == (1, "stopped")
    assert_halted(rig, before)


def test_a_client_that_vanishes_halts_the_robot(rig, moving):
    before, interrupts = moves(rig.device), rig.device.shell.interrupts
    moving.kill()
    until(lambda: rig.call("status")["state"] == "idle")
    assert rig.device.shell.interrupts > interrupts
    assert "has gone" in rig.log.splitlines()[-1]
    assert_halted(rig, before)


def test_a_second_job_is_refused_and_leaves_the_first_running(rig, moving):
    outcome = rig.ctl("goto", "--pose", "0", "0")
    assert (outcome.status, outcome.json["error"]["kind"]) == (1, "busy")
    assert outcome.json["arrived"] is False
    assert rig.call("status")["state"] == "move"


def test_sigterm_halts_the_robot_and_ends_with_status_0(rig, moving):
    before = moves(rig.device)
    assert rig.stop(signal.SIGTERM) == 0
    assert_halted(rig, before)
    assert "shutting down" in outcome_of(moving).json["error"]["message"]
    assert not rig.socket.exists()


def test_after_sigkill_the_next_daemon_first_halts_the_robot_and_moves_nothing(rig, moving):
    before = moves(rig.device)
    rig.stop(signal.SIGKILL)
    assert outcome_of(moving).status == 3
    assert rig.device.truth()["moving"]
    rig.start()
    until(lambda: rig.call("status")["connected"])
    assert_halted(rig, before)


def test_stop_with_no_job_still_reaches_the_robot(rig):
    interrupts = rig.device.shell.interrupts
    assert rig.call("stop") == {"stopped": None}
    assert len(rig.call("sense")["ranges"]) == 24
    assert rig.device.shell.interrupts > interrupts
