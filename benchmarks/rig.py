"""The real cnmd and cnmctl, with a mock on a pty whose truth only this process knows."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import yaml

from cnmd.client import Client, NoDaemon
from cnmd.mock import World
from cnmd.mock.device import Device
from cnmd.papers.experiments.bench import ROUND

PROGRAMS = Path(sys.executable).parent
START_S = 600
"""The first start compiles, and a loaded Raspberry Pi is slow at that."""


class Outcome(NamedTuple):
    status: int
    json: dict
    stderr: str


def until(condition, seconds=30.0, every=0.01):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"not so after {seconds} s: {condition}")
        time.sleep(every)
    return value


class Rig:
    """A daemon in a folder of its own. `settings` are further keys of its config."""

    def __init__(self, plan, profile=ROUND, seed=0, time_scale=0.0, **settings):
        self.profile = profile
        self.world = World(plan, self.profile, seed)
        self._scratch = tempfile.TemporaryDirectory(prefix="cnmd-")
        self.folder = Path(self._scratch.name)
        self.socket = self.folder / "cnmd.sock"
        self.config = self.folder / "config.yaml"
        self.device = Device(self.world, None, time_scale, self.folder / "robot", seed)
        self.daemon = None
        profile_text = yaml.safe_dump(self.profile.model_dump(mode="json", exclude_unset=True))
        (self.folder / "robot.yaml").write_text(profile_text)
        robot = {"port": "robot", "profile": "robot.yaml"}
        config = {"robot": robot, "state_dir": "state", "socket": self.socket.name, **settings}
        self.config.write_text(yaml.safe_dump(config))

    def __enter__(self):
        self.device.start()
        return self

    def __exit__(self, *_):
        if self.daemon:
            self.stop(signal.SIGKILL)
        self.device.close()
        self._scratch.cleanup()

    @property
    def log(self):
        return (self.folder / "cnmd.log").read_text()

    def start(self, ready=True, **environment):
        """Start the daemon, and wait until it answers or is `ready` for a job."""
        with (self.folder / "cnmd.log").open("a") as log:
            self.daemon = subprocess.Popen(
                [PROGRAMS / "cnmd", "--config", self.config],
                stderr=log,
                env=os.environ | environment,
            )
        until(lambda: self._is_up(ready), START_S)
        return self

    def stop(self, number=signal.SIGTERM):
        """Returns the daemon's exit status."""
        daemon, self.daemon = self.daemon, None
        daemon.send_signal(number)
        return daemon.wait(60)

    def client(self):
        return Client(self.socket)

    def call(self, method, **params):
        with self.client() as client:
            return client.call(method, **params)

    def command(self, *words):
        return [PROGRAMS / "cnmctl", "--socket", self.socket, *map(str, words)]

    def spawn(self, *words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(self.command("--json", *words), cwd=self.folder, text=True, **pipes)

    def ctl(self, *words):
        return outcome_of(self.spawn(*words))

    def do(self, *words):
        """The JSON of a command that must succeed."""
        outcome = self.ctl(*words)
        if outcome.status:
            raise RuntimeError(f"cnmctl {words}: {outcome.json}\n{self.log[-3000:]}")
        return outcome.json

    def cpu_seconds(self):
        """User and system time of the daemon, in steps of a clock tick."""
        fields = Path(f"/proc/{self.daemon.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def memory_mb(self, field="VmRSS"):
        """Resident now, or with `VmHWM` at the peak."""
        return _memory_mb(self.daemon.pid, field)

    def children_mb(self):
        """Resident now in the daemon's child processes."""
        lists = Path(f"/proc/{self.daemon.pid}/task").glob("*/children")
        try:
            return sum(_memory_mb(pid) for each in lists for pid in each.read_text().split())
        except OSError:  # One has just ended.
            return 0.0

    def _is_up(self, ready):
        if self.daemon.poll() is not None:
            raise RuntimeError(f"cnmd ended with status {self.daemon.returncode}:\n{self.log}")
        try:
            status = self.call("status")
        except NoDaemon:
            return False
        return not ready or (status["ready"] and bool(status["connected"] or status["fault"]))


def _memory_mb(pid, field="VmRSS"):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def outcome_of(process):
    stdout, stderr = process.communicate()
    return Outcome(process.returncode, json.loads(stdout), stderr)
