"""Installs from a built wheel and from the local git URL, and runs each outside the checkout.

python -m benchmarks.install

Needs a package index. The git URL gives the last commit, not the work tree.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.rig import outcome_of, until

CHECKOUT = Path(__file__).resolve().parents[1]


@contextmanager
def daemon_in(folder, programs):
    """An installed cnmd on the mock's room. Yields what starts a cnmctl that talks to it."""
    (folder / "config.yaml").write_text("mock: {floor: room, time_scale: 0}\n")
    # Nothing of the checkout is seen, and nothing of the user's is touched.
    hidden = ("PYTHON", "NUMBA_", "XDG_", "CNMD_", "STATE_DIRECTORY")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    environment |= {"HOME": str(folder), "PATH": os.defpath, "CNMD_SOCKET": str(folder / "s")}
    outside = {"cwd": folder, "env": environment, "text": True}

    def spawn(*words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([programs / "cnmctl", "--json", *words], **pipes, **outside)

    daemon = subprocess.Popen([programs / "cnmd", "--config", "config.yaml"], **outside)
    try:
        until(lambda: "state" in outcome_of(spawn("status")).json, every=0.2)
        yield spawn
    finally:
        daemon.terminate()
        daemon.wait()
    assert daemon.returncode == 0


def succeed(process):
    outcome = outcome_of(process)
    assert outcome.status == 0, f"{process.args}: {outcome.json}\n{outcome.stderr}"
    return outcome.json


def main_job(spawn):
    assert succeed(spawn("learn"))["complete"]
    assert succeed(spawn("sense", "--save", "here.yaml"))["ranges"]
    assert succeed(spawn("goto", "--pose", "0", "0"))["arrived"]
    assert succeed(spawn("goto-sensation", "here.yaml"))["arrived"]
    assert succeed(spawn("map", "show", "--out", "floor.png"))["file"]


def check(source, folder):
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    programs = folder / "venv" / "bin"
    pip = [programs / "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", source], check=True)
    with daemon_in(folder, programs) as spawn:
        main_job(spawn)
        for extra, words in {
            "web": ["web"],
            "bags": ["log", "export", "--out", "last.mcap"],
            "plots": ["experiment", next(iter(succeed(spawn("experiment"))["experiments"]))],
        }.items():
            assert f".[{extra}]" in outcome_of(spawn(*words)).json["error"]["message"], extra
    size = sum(path.stat().st_size for path in (folder / "venv").rglob("*") if path.is_file())
    print(f"{source}: learned a room and arrived; {size / 1e6:.0f} MB installed", flush=True)


def main():
    with tempfile.TemporaryDirectory(prefix="cnmd-") as scratch:
        wheels, from_wheel, from_git = (Path(scratch, name) for name in ("wheels", "wheel", "git"))
        build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", wheels]
        subprocess.run([*build, "--disable-pip-version-check", CHECKOUT], check=True)
        check(next(wheels.glob("*.whl")), from_wheel)
        check(f"git+{CHECKOUT.as_uri()}", from_git)


if __name__ == "__main__":
    main()
