"""Each mistake in a profile is traced to its key."""

import json
import math
import os
import select
import subprocess
import sys
from io import StringIO

import pytest
import yaml

from benchmarks.rig import until
from cnmd.ctl.main import run
from cnmd.robot import doctor
from tests.robot.rigs import PLAIN, mock, moves, profile

FACING_A_WALL = (1.2, 2.2, math.pi)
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


@pytest.mark.parametrize("mark", [0, -1])
def test_doctor_spots_firmware_that_prints_zero_or_less_for_no_echo(mark):
    robot = profile(QUICK, commands__scan__no_echo=mark)
    with mock(robot, at=FACING_A_WALL) as device:
        *_, last = doctor.Doctor(device.port, QUICK).examine()
        assert (last.ok, last.key) == (False, "commands.scan.no_echo")
        told = profile(QUICK, commands__scan__no_echo=0)
        assert all(finding.ok for finding in doctor.Doctor(device.port, told).examine())


def test_doctors_report_has_the_evidence_and_nothing_private(tmp_path):
    port, report = tmp_path / "alice-robot", tmp_path / "report.yaml"
    with mock(profile("hero2000"), at=FACING_A_WALL, link=port):
        assert run(["doctor", "--port", str(port), "--save", str(report)]) == 0
    text = report.read_text()
    contents = yaml.safe_load(text)
    assert contents["profile"]["console"]["prompt"] == "OK"
    assert {"head", "scan", "travel"} <= {check["check"] for check in contents["checks"]}
    assert "SONAR(B)" in contents["transcript"]
    assert "alice" not in text
    assert run(["doctor", "--port", str(port), "--save", str(report)]) == 1
    assert "Cannot open PORT" in report.read_text()
    assert str(tmp_path) not in report.read_text()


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
