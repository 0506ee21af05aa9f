"""The pilot in this process, where a stage can be made to raise and the disk to fill."""

import errno
import os
import pkgutil
import threading
from types import SimpleNamespace

import pytest

from benchmarks.rig import Rig, until
from cnmd.daemon import compiling, memory
from cnmd.daemon.bulletin import Bulletin
from cnmd.daemon.config import load_config
from cnmd.daemon.pilot import Pilot
from cnmd.daemon.requests import METHODS, When, checked
from cnmd.daemon.setup import Setup
from cnmd.daemon.systemd import Notifier
from cnmd.faults import Fault
from cnmd.jobs.snapshot import snapshot
from cnmd.mock import flat
from tests.robot.rigs import moves


@pytest.fixture
def compiled():
    """The start-up is held in its compiling for as long as this is clear."""
    event = threading.Event()
    event.set()
    return event


@pytest.fixture
def start(monkeypatch, compiled):
    monkeypatch.setattr(compiling, "load_kernels", compiled.wait)
    with Rig(flat(4), seed=4) as rig:
        setup = Setup(load_config(rig.config))
        bulletin = Bulletin(setup.facts())
        pilot = Pilot(setup, bulletin, Notifier())
        thread = threading.Thread(target=pilot.run)

        def put(method, **params):
            return pilot.inbox.put(method, checked(method, params))

        def call(method, **params):
            return put(method, **params).outcome.result(600)

        def start():
            thread.start()
            return SimpleNamespace(
                rig=rig, store=setup.store, bulletin=bulletin, pilot=pilot, put=put, call=call
            )

        yield start
        compiled.set()
        pilot.close()
        thread.join()
        setup.store.close()


def stored_scans(daemon):
    navigator = daemon.pilot._desk.memory.fresh(daemon.store.load_map())
    return snapshot(navigator)["map"]["scans"]


def test_every_method_has_a_handler(start):
    daemon = start()
    daemon.call("map.list")
    desk = daemon.pilot._desk
    assert set(desk.jobs) == {name for name, each in METHODS.items() if each.when is When.JOB}
    at_once = {name for name, each in METHODS.items() if each.when is When.AT_ONCE}
    assert {*desk.jobs, *desk.queries, *at_once} == set(METHODS)


def test_a_job_that_arrives_during_start_up_waits_its_turn_and_can_be_stopped(start, compiled):
    compiled.clear()
    daemon = start()
    until(lambda: daemon.bulletin.status["connected"])
    assert (daemon.bulletin.status["state"], daemon.bulletin.status["ready"]) == ("idle", False)
    dropped = daemon.put("move", turn=1.0)
    daemon.pilot.stop("Stopped.")
    assert dropped.outcome.result(0).kind == "stopped"
    waiting = daemon.put("sense")
    assert not waiting.outcome.done()
    compiled.set()
    assert len(waiting.outcome.result(600)["ranges"]) == 24
    assert not moves(daemon.rig.device)


@pytest.mark.parametrize(
    "stage",
    [
        "cnmd.robot.console.read_numbers",
        "cnmd.learning.survey.Survey.add",
        "cnmd.robot.dialect.Motor.line",
        "cnmd.robot.terminal.Terminal._reply",
        "cnmd.daemon.tapes.Tapes.add",
    ],
)
def test_an_exception_in_any_stage_halts_the_robot_and_keeps_what_was_learned(
    start, monkeypatch, stage
):
    daemon = start()
    daemon.call("map.list")
    shell, heard = daemon.rig.device.shell, []
    original = pkgutil.resolve_name(stage)

    def failing(*arguments, **options):
        if daemon.bulletin.status["map"] and not heard:
            heard.append(shell.interrupts)
            raise ZeroDivisionError
        return original(*arguments, **options)

    monkeypatch.setattr(stage, failing)
    assert daemon.call("learn").kind == "internal"
    assert shell.interrupts > heard[0]
    assert not shell.moving
    assert stored_scans(daemon) == daemon.bulletin.status["map"]["scans"] > 0
    assert daemon.bulletin.status["state"] == "idle"
    assert not isinstance(daemon.call("sense"), Fault)


def test_learning_is_never_more_than_twenty_scans_ahead_of_the_disk(start):
    daemon = start()
    daemon.call("map.list")
    ahead = []

    def compare(event):
        if event["type"] == "status" and (known := event["status"]["map"]):
            on_disk = stored_scans(daemon) if daemon.store.map_names() else 0
            ahead.append(known["scans"] - on_disk)

    daemon.bulletin.listener = compare
    assert daemon.call("learn", steps=45)["steps"] == 45
    assert 0 < max(ahead) <= 20
    assert ahead[-1] == 0


def test_a_full_disk_is_a_named_fault_and_the_map_is_saved_once_there_is_room(start, monkeypatch):
    daemon = start()
    daemon.call("learn", steps=5)
    before = stored_scans(daemon)

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(memory, "RETRY_S", 0.0)
    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", full)
        fault = daemon.call("learn")
        assert (fault.kind, "No space left" in str(fault)) == ("storage", True)
        assert daemon.bulletin.status["state"] == "fault"
        assert stored_scans(daemon) == before
        assert daemon.call("map.use", name="other", new=True).kind == "storage"
    until(lambda: daemon.bulletin.status["state"] == "idle")
    assert stored_scans(daemon) == daemon.bulletin.status["map"]["scans"] > before
