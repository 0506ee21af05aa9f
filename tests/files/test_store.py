import errno
import itertools
import os
import resource
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from benchmarks.storage import kill_repeatedly
from cnmd.faults import BadInput, Fault
from cnmd.files.store import KEPT_VERSIONS, Store


def numbered(number):
    return {"weights": np.full(1000, number)}


def number(arrays):
    return arrays["weights"][0]


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "state") as opened:
        yield opened


def test_checkpoints_do_not_push_out_earlier_versions(store):
    store.save_map(numbered(-1), "import")
    for checkpoint in range(30):
        store.save_map(numbered(checkpoint), "learn")
    assert [each.label for each in store.versions()] == ["import", "learn"]
    assert len(list(store.folder.rglob("*.map"))) == 3
    assert number(store.restore_map()) == number(store.load_map()) == -1
    assert number(store.restore_map()) == 29
    with pytest.raises(BadInput, match="Stored: 1, 2, 3, 4"):
        store.restore_map(7)


def test_versions_are_bounded(store):
    for version in range(1, 21):
        store.seal()
        store.save_map(numbered(version), "learn")
    assert [each.version for each in store.versions()] == list(range(21 - KEPT_VERSIONS, 21))
    assert len(list(store.folder.rglob("*.map"))) == KEPT_VERSIONS + 1


def test_named_maps_are_kept_apart_and_the_choice_outlasts_a_restart(store):
    store.save_map(numbered(1))
    assert store.use_map("2nd floor") is None
    store.save_map(numbered(2))
    store.close()
    with Store(store.folder) as again:
        assert (again.map_name, number(again.load_map())) == ("2nd floor", 2)
        assert number(again.use_map("default")) == 1
        again.delete_map("2nd floor")
        assert again.map_names() == ["default"]


def test_any_one_truncated_file_is_set_aside_and_loses_nothing(tmp_path):
    for victim in range(6):
        with Store(tmp_path / str(victim)) as store:
            store.use_map("upstairs")
            store.save_map(numbered(1))
            store.routes.save("tour", "sensations:\n- ahead: 1\n- ahead: 2\n")
        files = sorted(path for path in store.folder.rglob("*") if path.is_file())
        assert len(files) == 6
        os.truncate(files[victim], files[victim].stat().st_size - len("- ahead: 2\n"))
        with Store(store.folder) as store:
            assert number(store.load_map()) == 1
            assert store.routes.load("tour").endswith("ahead: 2\n")
            unread = victim == 0  # The older copy of the map is not needed.
            assert len(list(store.folder.glob("damaged/*"))) == len(store.damaged) == 1 - unread


def test_a_damaged_save_gives_way_to_the_one_before(store):
    for checkpoint in range(3):
        store.save_map(numbered(checkpoint))
    max(store.folder.rglob("*.map")).write_bytes(b"")
    assert number(store.load_map()) == 1


@contextmanager
def room_for(size):
    """The kernel cuts writes short, as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_is_a_named_fault_and_changes_nothing(store):
    store.save_map(numbered(1))
    store.routes.save("tour", "old")
    before = sorted(store.folder.rglob("*"))
    for save in lambda: store.save_map(numbered(2)), lambda: store.routes.save("tour", "new" * 99):
        with pytest.raises(Fault, match="free space") as failure, room_for(100):
            save()
        assert failure.value.kind == "storage"
    assert sorted(store.folder.rglob("*")) == before
    assert (number(store.load_map()), store.routes.load("tour")) == (1, "old")


@contextmanager
def steps(failing=None):
    taken = []

    def watched(name, real):
        def step(*arguments, **options):
            taken.append(name)
            if len(taken) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments, **options)

        return step

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in (os, "fsync"), (Path, "replace"), (Path, "unlink"), (Path, "mkdir"):
            patch.setattr(owner, name, watched(name, getattr(owner, name)))
        yield taken


def test_a_save_is_on_the_disk_before_it_is_named_and_before_an_old_one_goes(store):
    store.save_map(numbered(1))
    with steps() as taken:
        store.save_map(numbered(2))
    assert [step for step in taken if step != "unlink"] == ["fsync", "replace", "fsync"]
    assert taken[-2:] == ["fsync", "unlink"]


def test_whichever_step_of_a_save_fails_the_old_or_the_new_loads(tmp_path):
    for failing in itertools.count(1):
        with Store(tmp_path / str(failing)) as store:
            store.save_map(numbered(1), "import")
            store.routes.save("tour", "old")
            with steps(failing) as taken, suppress(Fault):
                store.save_map(numbered(2), "learn")
                store.routes.save("tour", "new")
            found = number(store.load_map()), store.routes.load("tour")
            assert found in [(1, "old"), (2, "old"), (2, "new")]
        if failing > len(taken):
            assert found == (2, "new")
            break


def test_sigkill_at_random_moments_loses_nothing(tmp_path):
    tally = kill_repeatedly(tmp_path, kills=15, size=200_000, seed=0)
    assert tally.lost == 0
    assert tally.saves >= tally.kills
    assert not list(tmp_path.rglob("*.draft"))


@pytest.mark.parametrize("name", ["", "..", "../x", "/tmp/x", "a/b", ".x", "a\0", "a\n", "x" * 300])
def test_names_cannot_leave_the_folder(store, name):
    for use in store.use_map, store.delete_map, store.routes.load, store.places.delete:
        with pytest.raises(BadInput, match="cannot be a name"):
            use(name)
    with pytest.raises(BadInput, match="cannot be a name"):
        store.routes.save(name, "text")
    assert list(store.folder.parent.rglob("*")) == [store.folder]


def test_a_shelf_lists_and_deletes_by_name_however_an_accent_is_typed(store):
    store.places.save("cafe\u0301 no. 2", "text")
    assert store.places.names() == ["caf\xe9 no. 2"]
    store.places.delete("caf\xe9 no. 2")
    with pytest.raises(BadInput, match="no place named"):
        store.places.load("caf\xe9 no. 2")


def test_two_stores_cannot_share_a_folder(store):
    with pytest.raises(Fault, match="Another cnmd"):
        Store(store.folder)
