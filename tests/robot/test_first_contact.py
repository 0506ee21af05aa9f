"""Each mistake in a profile is traced to its key."""

import json
import math
import os
import select
import subprocess
import sys
from io import StringIO

import numpy as np
import pytest

from benchmarks.rig import until
from cnmd.ctl.main import run
from cnmd.robot import doctor
from cnmd.robot.calibration import Calibration
from tests.robot.rigs import PLAIN, linked, mock, moves, profile

FACING_A_WALL = (1.2, 2.2, math.pi)
BEARINGS = np.array(profile().sonar.bearings_deg)
QUICK = profile(body__scan_time=0)


@pytest.mark.parametrize(
    ("mistake", "key", "hint"),
    [
        ({"serial__baud": 115200}, "serial.baud", "at 9600 baud"),
        ({"console__prompt": "READY"}, "console.prompt", "'Ok'"),
        ({"console__echo": False}, "console.echo", "true"),
        ({"console__newline": "\n"}, "console.newline", "Try"),
        ({"console__cancel": "\x18"}, "console.cancel", "taken back"),
        ({"commands__scan__send": "LOOK"}, "commands.scan.send", "SYNTAX"),
        ({"commands__scan__unit": "mm"}, "commands.scan.unit", "inch"),
        ({"sonar__bearings_deg": [0, 90]}, "sonar.bearings_deg", "24 numbers"),
        ({"commands__battery": {"send": "VOLTS", "low": 11}}, "commands.battery.send", "refused"),
    ],
)
def test_doctor_names_the_key_to_change(mistake, key, hint):
    with mock(at=FACING_A_WALL) as device:
        *_, last = doctor.Doctor(device.port, profile(QUICK, **mistake)).examine()
        assert moves(device) == []
    assert (last.ok, last.key) == (False, key)
    assert hint in last.detail


def calibrated(robot, believed, watched=True, wall=None, at=FACING_A_WALL, **options):
    with linked(robot, believed, physics=None, at=at, **options) as (link, device):

        def turned_left():
            return math.sin(device.world.pose[2] - at[2]) > 0 if watched else None

        findings = list(Calibration(link, turned_left, wall).run())
        assert device.world.collisions == 0
        return findings, device


@pytest.mark.parametrize(
    ("truth", "key", "hint"),
    [
        ({"commands__turn__positive": "left"}, "commands.turn.positive", "to left"),
        ({"sonar__bearings_deg": list(-BEARINGS)}, "sonar.bearings_deg", "negate"),
        ({"sonar__bearings_deg": list(BEARINGS + 90)}, "sonar.bearings_deg", "subtract"),
        (
            {"commands__turn__positive": "left", "sonar__bearings_deg": list(-BEARINGS)},
            "commands.turn.positive",
            "turned right",
        ),
        ({"commands__drive__unit": "cm"}, "commands.drive.unit", "cm, not inch"),
        ({"commands__drive__unit": "m"}, "commands.drive.unit", "m, not inch"),
        ({"commands__drive__unit": "mm"}, "commands.drive.unit", "smaller than inch"),
        ({"commands__scan__unit": "cm"}, "commands.scan.unit", "cm, not inch"),
    ],
)
def test_calibrate_names_the_key_to_change_without_a_collision(truth, key, hint):
    findings, _ = calibrated(profile(**truth), profile(), wall=1.05)
    assert (findings[-1].ok, findings[-1].key) == (False, key)
    assert hint in findings[-1].detail


def test_calibrate_unwatched_offers_both_causes_of_a_mirrored_turn():
    findings, _ = calibrated(profile(commands__turn__positive="left"), profile(), watched=False)
    assert findings[-1].key == "commands.turn.positive"
    assert "sonar.bearings_deg" in findings[-1].detail


def test_calibrate_does_not_move_a_robot_without_room():
    findings, device = calibrated(profile(), profile(), at=(0.7, 2.2, math.pi))
    assert (findings[-1].check, findings[-1].ok) == ("placement", False)
    assert moves(device) == []


@pytest.mark.parametrize(("runs_on", "stops"), [(False, True), (True, False)])
def test_calibrate_sees_whether_an_interrupt_halts_the_wheels(runs_on, stops):
    robot = profile(
        serial__baud=921600, body__scan_time=0, body__speed=50, body__turn_speed_deg=180
    )
    with linked(robot, physics=None, at=FACING_A_WALL, time_scale=1) as (link, device):
        device.shell.needs_stop = runs_on
        *earlier, last = Calibration(link, lambda: True, wall=1.05).run()
    assert all(finding.ok for finding in earlier)
    assert (last.check, last.ok) == ("stop", stops)


def test_doctor_fails_as_one_json_object(tmp_path, capsys):
    assert run(["--json", "doctor", "--port", str(tmp_path / "absent")]) == 1
    result = json.loads(capsys.readouterr().out)
    assert (result["error"]["kind"], result["key"]) == ("doctor_failed", "robot.port")


@pytest.mark.parametrize("answer", ["", "n\n"])
def test_calibrate_moves_nothing_without_a_yes(answer, monkeypatch):
    monkeypatch.setattr(sys, "stdin", StringIO(answer))
    with mock(at=FACING_A_WALL) as device:
        assert run(["calibrate", "--port", device.port]) == 1
        assert not device.ran


def test_console_runs_piped_lines(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", StringIO("TURN 10\n\nSCAN\n"))
    with mock() as device:
        assert run(["console", "--port", device.port, "--profile", PLAIN]) == 0
        assert list(device.ran) == ["TURN 10", "SCAN"]
    assert len(capsys.readouterr().out.split()) == 24


def test_console_passes_keys_through_and_leaves_the_robot_stopped():
    keyboard, terminal = os.openpty()
    with mock(profile(body__speed=0.001), time_scale=1) as device:
        program = "from cnmd.ctl.main import main; main()"
        command = [sys.executable, "-c", program, "console", "--port", device.port]
        command += ["--profile", PLAIN]
        with subprocess.Popen(command, stdin=terminal, stdout=terminal) as process:
            shown = b""
            while b"Ok" not in shown:
                assert select.select([keyboard], [], [], 30)[0]
                shown += os.read(keyboard, 100)
            os.write(keyboard, b"DRIVE 10\r")
            until(lambda: device.shell.moving)
            os.write(keyboard, b"\x1d")
        assert process.returncode == 0
        assert not device.truth()["moving"]
    os.close(keyboard)
    os.close(terminal)
