import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

PYPROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
WATCH = """
import os, pkgutil, sys

def watch(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        print("threads:", os.environ.get("OPENBLAS_NUM_THREADS"), flush=True)
        os._exit(0)

sys.addaudithook(watch)
"""


def threads_when_numpy_loads(script, folder):
    environment = {name: os.environ[name] for name in os.environ if name != "OPENBLAS_NUM_THREADS"}
    command = [sys.executable, "-c", WATCH + script, "log", "learn", "absent.csv", "--map", "m"]
    return subprocess.check_output(command, env=environment, cwd=folder, text=True).strip()


@pytest.mark.parametrize("entry", PYPROJECT["project"]["scripts"].values())
def test_a_program_keeps_blas_to_one_thread(entry, tmp_path):
    script = f"pkgutil.resolve_name({entry!r})()"
    assert threads_when_numpy_loads(script, tmp_path) == "threads: 1"


def test_the_library_leaves_blas_alone(tmp_path):
    assert threads_when_numpy_loads("import cnmd.sonar", tmp_path) == "threads: None"
