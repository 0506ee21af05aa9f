"""The compiling child, with one small kernel in place of the navigator's."""

import os
import subprocess
import sys

import pytest

# Python imports this in the parent and in the child.
SITE = """
import os, sys, types
from cnmd.kernel import kernel

@kernel
def twice(number):
    return 2 * number

def warm_up(heartbeat):
    child = sys.argv[0] != "-c"
    if child and os.environ["CHILD"] == "fails":
        os._exit(1)
    answer = twice(21)
    how = "loaded" if twice.stats.cache_hits else "compiled"
    print("child" if child else "parent", how, answer)

sys.modules["cnmd.jobs.warm"] = types.SimpleNamespace(warm_up=warm_up)
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SITE)

    def load(child):
        script = "from cnmd.daemon.compiling import load_kernels; load_kernels()"
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "CHILD": child}
        said = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
        return [line for line in said.splitlines() if line.endswith(" 42")]

    return load


def test_only_a_child_compiles_and_only_once(load):
    assert load("works") == ["child compiled 42", "parent loaded 42"]
    assert load("works") == ["parent loaded 42"]


def test_the_daemon_compiles_for_itself_if_the_child_fails(load):
    assert load("fails") == ["parent compiled 42"]
