import json
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from cnmd.faults import BadInput
from cnmd.files.routes import parse_route
from cnmd.mock import World
from cnmd.mock.firmware import Firmware, Style
from cnmd.mock.floors import load_floor
from cnmd.mock.shell import Shell
from cnmd.robot.link import Link
from cnmd.space import Move
from tests.robot.rigs import EXACT, HALL, PLAIN, mock, profile

MAPS = Path(__file__).parents[2] / "maps"


def shell(base=PLAIN):
    robot = profile(base)
    world = World(HALL, robot, physics=EXACT)
    world.carry([2, 2, 0])
    return Shell(Firmware(world, robot, Style()), robot, Style(), pace=1), world


def test_a_move_takes_its_time_and_an_interrupt_cuts_it_short():
    console, world = shell()
    assert console.feed("DRIVE 10\r", now=0) == "DRIVE 10\r\n"
    assert console.advance(now=0.4) == ""
    assert console.feed("\x03", now=0.5).endswith("Ok\r\n")
    assert world.travelled == pytest.approx(0.15)


def test_with_a_stop_command_an_interrupt_alone_leaves_the_wheels_running():
    console, world = shell("homebuilt")
    console.feed("D 400\n", now=0)
    console.feed("\x03", now=0.2)
    console.feed("X\n", now=1.0)
    assert world.travelled == pytest.approx(0.25)


def test_a_person_can_rub_out_and_mistype():
    console, _ = shell()
    assert "ERROR" in console.feed("DRIVE far\r", now=0)
    console.feed("DRIVE 9\x15turn 95\x7f\r", now=0)
    assert list(console.ran) == ["turn 9"]


def test_the_link_never_replaces_a_file(tmp_path):
    (path := tmp_path / "notes").write_text("mine")
    with pytest.raises(BadInput, match="not a link"):
        mock(link=path).start()
    assert path.read_text() == "mine"


def test_it_runs_alone_on_a_sample_plan_and_takes_orders(tmp_path):
    port = tmp_path / "robot"
    options = ["--floor", MAPS / "flat.yaml", "--time-scale", "0", "--link", port]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-m", "cnmd.mock", *options], **pipes) as process:

        def order(line):
            print(line, file=process.stdin)
            return json.loads(process.stdout.readline())

        try:
            assert json.loads(process.stdout.readline())["port"] == str(port)
            assert "no room" in order("carry -5 0 0")["error"]["message"]
            before = order("carry")["pose"]
            with closing(Link(str(port), profile("hero2000"))) as link:
                link.connect()
                link.move(Move(forward=0.1))
            assert order("truth")["pose"] != before
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0
    assert not port.is_symlink()


def test_the_samples_load():
    assert load_floor(MAPS / "office.yaml").cells.any()
    for path in (routes := list((MAPS / "routes").glob("*.yaml"))):
        assert len(parse_route(path.read_text(), profile().ring, path.name).sensations)
    assert routes
