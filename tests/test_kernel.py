"""The kernels' cache, in a small package made around cnmd's own decorator."""

import os
import shutil
import subprocess
import sys

import pytest

from cnmd.kernel import PACKAGE

KERNELS = """
from cnmd.constants import FACTOR, offset
from cnmd.kernel import kernel

@kernel
def scaled(number):
    return FACTOR * number + offset()
"""
CONSTANTS = """
from cnmd.kernel import kernel

FACTOR = 2

@kernel
def offset():
    return 0
"""
CALL = """
from cnmd.kernels import scaled
print(scaled(21), "loaded" if scaled.stats.cache_hits else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    (package := tmp_path / "cnmd").mkdir()
    for name in "__init__.py", "kernel.py", "kernel_cache.py":
        shutil.copy(PACKAGE / name, package)
    (package / "kernels.py").write_text(KERNELS)
    (package / "constants.py").write_text(CONSTANTS)
    return package


@pytest.fixture
def run(package):
    def run(script=CALL, **variables):
        unset = {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": "", "HOME": str(package.parent)}
        environment = os.environ | unset | {"PYTHONPATH": str(package.parent)} | variables
        command = [sys.executable, "-P", "-B", "-c", script]
        return subprocess.check_output(command, env=environment, text=True).strip()

    return run


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


def test_damaged_files_are_compiled_again_and_mended(package, run):
    damages = [lambda _: b"", lambda data: data[:-30], lambda data: bytes(len(data)), flipped]
    cases = [(suffix, damage) for suffix in (".nbi", ".nbc") for damage in damages]
    kernels = [f"@kernel\ndef k{n}():\n    return {n}\n" for n in range(len(cases))]
    (package / "many.py").write_text("from cnmd.kernel import kernel\n" + "".join(kernels))
    script = f"""
from cnmd import many
kernels = [getattr(many, f"k{{n}}") for n in range({len(cases)})]
print([each() for each in kernels], [len(each.stats.cache_hits) for each in kernels])
"""
    answers = list(range(len(cases)))
    run(script)
    for n, (suffix, damage) in enumerate(cases):
        [path] = package.rglob(f"*.k{n}-*{suffix}")
        path.write_bytes(damage(path.read_bytes()))
    assert run(script) == f"{answers} {[0] * len(cases)}"
    assert run(script) == f"{answers} {[1] * len(cases)}"


def test_code_for_another_signature_is_not_run(package, run):
    script = "from cnmd.kernels import scaled; print(scaled(21), scaled(0.25))"
    assert run(script) == "42 0.5"
    one, other = package.rglob("*.scaled-*.nbc")
    shutil.copy(one, other)
    assert run(script) == "42 0.5"


def test_a_change_in_another_file_takes_effect_and_the_old_code_goes(package, run):
    assert [run(), run()] == ["42 compiled", "42 loaded"]
    before = set(package.rglob("*.nb?"))
    changed = CONSTANTS.replace("= 2", "= 3").replace("return 0", "return 1")
    (package / "constants.py").write_text(changed)
    assert run() == "64 compiled"
    after = set(package.rglob("*.nb?"))
    assert len(after) == len(before)
    assert not after & before


def test_the_next_folder_is_tried_and_none_is_needed(package, run):
    # A file in a folder's place stops root too, which a mode would not.
    (blocked := package / "__pycache__").touch()
    assert run(NUMBA_CACHE_DIR=str(blocked), HOME=str(blocked)) == "42 compiled"
    assert not list(package.parent.rglob("*.nbi"))
    assert run(NUMBA_CACHE_DIR=str(blocked)) == "42 compiled"
    assert list((package.parent / ".cache").rglob("*.nbi"))


def test_it_runs_when_no_file_can_be_saved(package, run):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert run(full_disk + CALL) == "42 compiled"
    assert not list(package.rglob("*.nb*"))
