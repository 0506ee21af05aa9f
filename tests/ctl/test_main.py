import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from benchmarks.rig import PROGRAMS
from cnmd.ctl.commands import app
from cnmd.ctl.main import run

ROOT = typer.main.get_command(app)


def commands(group=ROOT, words=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield pytest.param((*words, name), command, id=" ".join((*words, name)))


@pytest.fixture(autouse=True)
def _no_daemon(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("cnmd.ctl.session.STARTING_S", 0.0)
    monkeypatch.setenv("CNMD_SOCKET", "absent.sock")


@pytest.mark.parametrize(("words", "command"), list(commands()))
def test_each_command_has_an_example_that_parses_and_a_line_in_the_manual(words, command):
    examples = re.findall(r"Example: (?:.*\| )?cnmctl (?:--json )?(.*)", command.help)
    assert examples
    for example in map(shlex.split, examples):
        assert tuple(example[: len(words)]) == words
        command.make_context(words[-1], example[len(words) :])
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()
    assert f"`{' '.join(words)}" in manual


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("--json", 2, "Missing command"),
        ("--json lern", 2, "Did you mean 'learn'"),
        ("--json --sock x status", 2, "--sock"),
        ("--json route", 2, "cnmctl route --help"),
        ("--json move", 2, "--forward"),
        ("--json move --forward far", 2, "--forward"),
        ("--json move --turn-deg -9000", 2, "3600 degrees"),
        ("--json learn --steps 0", 2, "--steps"),
        ("--json goto-sensation absent.yaml", 2, "absent.yaml"),
        ("--json goto desk --pose 1 2", 2, "name, or --pose"),
        ("--json sense --save no/folder.yaml", 2, "no/folder.yaml"),
        ("--json zone add stairs 1 2", 2, "X,Y"),
        ("--json zone add stairs 1,2", 2, "two points"),
        ("--json learn --minutes 0", 2, "--minutes"),
        ("--json predict left=2", 2, "turn-deg"),
        ("--json log learn a.csv --map a.csv", 2, "overwritten"),
        ("--json log learn a.csv --map a.map", 2, "a.csv"),
        ("--json drive", 2, "terminal"),
        ("--json status", 3, "absent.sock"),
        ("status --json", 3, "Start cnmd"),
        ("--json --socket other.sock stop", 3, "other.sock"),
        ("--json zone add stairs -1,2 3,-4", 3, "absent.sock"),
    ],
)
def test_a_failure_is_one_json_object_and_its_exit_status(capsys, line, status, words):
    assert run(line.split()) == status
    printed = json.loads(capsys.readouterr().out)
    assert printed["error"]["kind"] == {2: "bad_input", 3: "no_daemon"}[status]
    assert words in printed["error"]["message"]


def test_without_json_a_failure_leaves_stdout_empty(capsys):
    assert run(["goto", "desk"]) == 3
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.startswith("cnmctl: No daemon")


def test_help_under_json_keeps_stdout_to_one_object(capsys):
    assert run(["--json", "learn", "--help"]) == 0
    printed = capsys.readouterr()
    assert (json.loads(printed.out), "Example" in printed.err) == ({}, True)


def test_goto_with_a_route_file_names_the_command_that_was_meant(capsys):
    Path("here.yaml").touch()
    assert run(["goto", "here.yaml"]) == 2
    assert "goto-sensation here.yaml" in capsys.readouterr().err


def test_the_version_needs_no_daemon(capsys):
    assert run(["--version"]) == 0
    assert re.fullmatch(r"cnmctl \d\S+\n", capsys.readouterr().out)


def test_status_imports_nothing_heavy():
    code = "import sys; from cnmd.ctl.main import run; run(['status']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "cnmd.ctl.status" in loaded.split()
    assert not {"numpy", "pydantic", "rich", "yaml", "asyncio"} & set(loaded.split())


def test_the_shell_completes_commands():
    asking = {
        "_CNMCTL_COMPLETE": "complete_bash",
        "COMP_WORDS": "cnmctl map res",
        "COMP_CWORD": "2",
    }
    offered = subprocess.run(PROGRAMS / "cnmctl", env=asking, capture_output=True, text=True)
    assert offered.stdout.split() == ["restore"]


@pytest.mark.parametrize(
    ("words", "status"), [("--help", 0), ("experiment", 0), ("--json stop", 3)]
)
def test_a_closed_pipe_is_met_with_silence(words, status):
    unread, pipe = os.pipe()
    os.close(unread)
    command = [PROGRAMS / "cnmctl", *words.split()]
    ended = subprocess.run(command, stdout=pipe, stderr=pipe if status else subprocess.PIPE)
    os.close(pipe)
    assert (ended.returncode, ended.stderr or b"") == (status, b"")


def test_escape_sequences_in_a_file_reach_the_terminal_as_text(capsys):
    header = (
        "resolution: 0.05\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.6\nfree_thresh: 0.2"
    )
    Path("plan.yaml").write_text(f'image: "\\e]0;title\\a\\x9b2J\\r\\nok\\u202e.pgm"\n{header}')
    assert run(["map", "import", "plan.yaml"]) == 2
    printed = capsys.readouterr().err
    assert printed.removesuffix("\n").isprintable()
    assert "\\x1b]0;title" in printed
