"""Installs from a built wheel and from the local git URL, and runs each outside the checkout.

python -m benchmarks.install

Needs a package index. The git URL gives the last commit, not the work tree.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.rig import until

CHECKOUT = Path(__file__).resolve().parents[1]


def check(source, folder):
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    programs = folder / "venv" / "bin"
    pip = [programs / "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", source], check=True)
    (folder / "config.yaml").write_text("mock: {floor: room, time_scale: 0}\n")
    environment = {"HOME": str(folder), "PATH": os.defpath, "CNMD_SOCKET": str(folder / "s")}
    outside = {"cwd": folder, "env": environment}

    def cnmctl(*words):
        command = [programs / "cnmctl", "--json", *words]
        return json.loads(subprocess.run(command, capture_output=True, **outside).stdout)

    daemon = subprocess.Popen([programs / "cnmd", "--config", "config.yaml"], **outside)
    try:
        until(lambda: "state" in cnmctl("status"), every=0.2)
        assert cnmctl("learn")["complete"]
        assert cnmctl("sense", "--save", "here.yaml")["ranges"]
        assert cnmctl("goto", "--pose", "0", "0")["arrived"]
        assert cnmctl("goto-sensation", "here.yaml")["arrived"]
        assert cnmctl("map", "show", "--out", "floor.png")["file"]
        for extra, words in {
            "web": ["web"],
            "bags": ["log", "export", "--out", "last.mcap"],
            "plots": ["experiment", next(iter(cnmctl("experiment")["experiments"]))],
        }.items():
            assert f".[{extra}]" in cnmctl(*words)["error"]["message"], extra
    finally:
        daemon.terminate()
    assert daemon.wait() == 0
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
