"""Ports that are slow to open, slow to answer, shared or forbidden."""

import errno
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import serial

from benchmarks.rig import until
from cnmd.faults import Fault, Stopped
from cnmd.robot import link as link_module
from cnmd.robot import terminal
from cnmd.robot.link import Link
from tests.robot.rigs import linked, mock, profile


@pytest.fixture
def openings(monkeypatch):
    opened, real = [], serial.serial_for_url
    for name in "PATIENCE_S", "FIRST_ECHO_S", "REPLY_SLACK_S":
        monkeypatch.setattr(terminal, name, 0.1)
    monkeypatch.setattr(serial, "serial_for_url", lambda *a, **k: opened.append(a) or real(*a, **k))
    return opened


@pytest.mark.parametrize(("patience", "times"), [(3600, 1), (0, 3)])
def test_a_booting_board_is_not_reset_again_until_it_has_had_long(
    openings, monkeypatch, patience, times
):
    monkeypatch.setattr(link_module, "REOPEN_S", patience)
    with mock() as device, closing(Link(device.port, profile())) as link:
        device.trouble.silent = True
        for _ in range(2):
            with pytest.raises(Fault, match="No reply"):
                link.connect()
        device.trouble.silent = False
        link.connect(10)
        assert len(openings) == times


def test_an_interrupt_ends_a_connection_that_hangs_in_opening(monkeypatch):
    begun, released = threading.Event(), threading.Event()

    def hanging(*_, **__):
        begun.set()
        released.wait()
        raise serial.SerialException("timed out")

    monkeypatch.setattr(serial, "serial_for_url", hanging)
    link = Link("socket://unopened", profile())
    with ThreadPoolExecutor(1) as pool:
        try:
            connecting = pool.submit(link.connect)
            begun.wait()
            link.interrupt()
            assert isinstance(connecting.exception(30), Stopped)
        finally:
            released.set()


def test_an_interrupt_does_not_wait_for_a_write_that_hangs():
    with linked() as (link, device):
        with link._terminal._writing:
            link.interrupt()
            link.interrupt()
        until(lambda: device.shell.interrupts == 2)


def test_another_reader_of_the_port_is_named(openings):
    with mock() as device, closing(Link(device.port, profile(body__scan_time=0))) as link:
        link.connect(10)
        reading = ["sh", "-c", 'while :; do read -r _; done < "$0"', device.port]
        with subprocess.Popen(reading) as reader:
            try:
                until(link._terminal.port.contested)
                with pytest.raises(Fault, match=f"process {reader.pid}") as caught:
                    until(lambda: link.scan() and None)
            finally:
                reader.kill()
    assert caught.value.kind == "port_busy"


@pytest.mark.parametrize(
    ("code", "remedy"), [(errno.EPERM, "DeviceAllow"), (errno.EACCES, "usermod")]
)
def test_a_denial_names_its_own_remedy(monkeypatch, code, remedy):
    def denied(*_, **__):
        raise serial.SerialException(code, "could not open port")

    monkeypatch.setattr(serial, "serial_for_url", denied)
    with pytest.raises(Fault, match=remedy) as caught:
        Link("unopened", profile()).connect()
    assert caught.value.kind == "port_denied"
