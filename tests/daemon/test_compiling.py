"""The compiling children, with two small kernels in place of the session's."""

import os
import subprocess
import sys

import pytest

# Python imports this in the parent and in each child.
SITE = """
import os, resource, sys, types

CHILD = sys.orig_argv[1] != "-c"
TROUBLE = os.environ["TROUBLE"].split() if CHILD else []

def twice(number):
    return 2 * number

def halve(number):
    return number // 2

def warm_up(heartbeat):
    from cnmd.kernel import kernel

    if "dies" in TROUBLE:
        os._exit(1)
    if "full" in TROUBLE:
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    ballast = []
    for function in twice, halve:
        compiled = kernel(function)
        assert compiled(42) == function(42)
        if not compiled.stats.cache_hits:
            print("*", os.getpid() if CHILD else "parent", function.__name__, file=sys.stderr)
            ballast.append(b"x" * 2**27 if "grows" in TROUBLE else b"")

sys.modules["cnmd.jobs.warm"] = types.SimpleNamespace(warm_up=warm_up)
if CHILD:
    print("*", os.getpid(), file=sys.stderr)
"""
START = """
import sys
from cnmd.daemon import compiling
from cnmd.daemon.config import Config

compiling.compile_ahead(Config(robot={"port": "unopened"}))
assert not {"numba", "scipy"} & set(sys.modules)
compiling.load_kernels()
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SITE)

    def start(trouble=""):
        """The kernels that each child compiled, and those left to the parent."""
        path = os.pathsep.join([str(tmp_path), *sys.path])
        variables = {"PYTHONPATH": path, "TROUBLE": trouble, "NUMBA_CACHE_DIR": str(tmp_path)}
        command, environment = [sys.executable, "-c", START], os.environ | variables
        ran = subprocess.run(command, env=environment, text=True, capture_output=True)
        assert ran.returncode == 0, ran.stderr
        compiled = {}
        for _, who, *name in (line.split() for line in ran.stderr.splitlines() if line[:1] == "*"):
            compiled.setdefault(who, []).extend(name)
        by_parent = compiled.pop("parent", [])
        return list(compiled.values()), by_parent

    return start


def test_only_a_child_compiles_and_again_only_what_was_damaged(start, tmp_path):
    assert start() == ([["twice", "halve"]], [])
    assert start() == ([], [])
    next(tmp_path.rglob("*.halve-*.nbi")).write_bytes(b"")
    assert start() == ([["halve"]], [])


def test_a_child_that_has_grown_large_leaves_the_rest_to_another(start):
    assert start("grows") == ([["twice"], ["halve"]], [])


def test_the_daemon_compiles_for_itself_if_a_child_dies(start):
    assert start("dies") == ([[]], ["twice", "halve"])


def test_children_that_can_save_nothing_are_given_up(start):
    assert start("grows full") == ([["twice"], ["twice"]], ["twice", "halve"])
