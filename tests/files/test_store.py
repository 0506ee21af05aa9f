import errno
import io
import os
import resource
import shutil
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from benchmarks.storage import kill_repeatedly
from cnmd.faults import BadInput, Fault
from cnmd.files.backup import Backup, write_backup
from cnmd.files.restoring import restore_backup
from cnmd.files.store import KEPT_VERSIONS, Store
from cnmd.files.zones import Zone, ZoneSet

STAIRS = ZoneSet(zones={"stairs": Zone(points=[(1, 0), (1, 2)], frame="a")})


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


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
    assert (number(store.load_version()), number(store.load_version(2))) == (-1, 29)
    with pytest.raises(BadInput, match="Stored: 1, 2"):
        store.load_version(7)


def test_versions_are_bounded(store):
    for version in range(1, 21):
        store.seal()
        store.save_map(numbered(version), "learn")
    assert [each.version for each in store.versions()] == list(range(21 - KEPT_VERSIONS, 21))
    assert len(list(store.folder.rglob("*.map"))) == KEPT_VERSIONS + 1


def test_named_maps_are_kept_apart_and_the_choice_outlasts_a_restart(store):
    store.save_map(numbered(1))
    store.use_map("2nd floor")
    assert store.load_map() is None
    store.save_map(numbered(2))
    store.close()
    with Store(store.folder) as again:
        assert (again.map_name, number(again.load_map())) == ("2nd floor", 2)
        assert number(again.load_map("default")) == 1
        again.delete_map("2nd floor")
        assert again.map_names() == ["default"]


def test_any_one_truncated_file_loses_nothing(tmp_path):
    for victim in range(10):
        with Store(tmp_path / str(victim)) as store:
            store.use_map("upstairs")
            store.add_version("upstairs", numbered(1), "learn", STAIRS)
            store.routes.save("tour", "sensations:\n- ahead: 1\n- ahead: 2\n")
        files = sorted(path for path in store.folder.rglob("*") if path.is_file())
        assert len(files) == 10
        os.truncate(files[victim], files[victim].stat().st_size - len("- ahead: 2\n"))
        with Store(store.folder) as store:
            assert (number(store.load_map()), store.load_zones()) == (1, STAIRS)
            assert store.routes.load("tour").endswith("ahead: 2\n")
            assert len(list(store.folder.glob("damaged/*"))) == len(store.damaged) <= 1


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_zones_that_are_lost_never_read_as_none(store, harm):
    store.add_version("default", numbered(1), "learn", STAIRS)
    store.close()
    for path in store.folder.glob("maps/default/zones.*"):
        harm(path)
    for _ in range(2):
        with Store(store.folder) as again:
            assert again.load_zones().lost
            again.save_map(numbered(2))


def test_a_lost_choice_among_maps_is_not_guessed(store):
    store.use_map("upstairs")
    store.save_map(numbered(1))
    store.close()
    for lost in False, True:
        shutil.rmtree(store.folder / "settings")
        with Store(store.folder) as again:
            assert again.choice_lost == lost
            assert lost or again.map_name == "upstairs"
            again.add_version("cellar", numbered(2), "import", ZoneSet())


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
    for save in (
        lambda: store.save_map(numbered(2)),
        lambda: store.routes.save("tour", "new" * 99, True),
    ):
        with pytest.raises(Fault, match="free space") as failure, room_for(100):
            save()
        assert failure.value.kind == "storage"
    assert sorted(store.folder.rglob("*")) == before
    assert (number(store.load_map()), store.routes.load("tour")) == (1, "old")


class PowerCut(BaseException):
    pass


@contextmanager
def steps(failing=None, cut=False):
    """Lists the steps that change the disk. One can fail, or the power go before it."""
    taken = []

    def watched(name, real):
        def step(*arguments, **options):
            taken.append(name)
            if cut and len(taken) >= failing:
                raise PowerCut
            if len(taken) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")
            return None if name == "fsync" else real(*arguments, **options)

        return step

    with pytest.MonkeyPatch.context() as patch:
        for name in "fsync", "replace", "rename", "unlink", "mkdir", "rmdir":
            patch.setattr(os, name, watched(name, getattr(os, name)))
        yield taken


def test_a_save_is_on_the_disk_before_it_is_named_and_before_an_old_one_goes(store):
    store.save_map(numbered(1))
    with steps() as taken:
        store.save_map(numbered(2))
    assert [step for step in taken if step != "unlink"] == ["fsync", "replace", "fsync"]
    assert taken[-2:] == ["fsync", "unlink"]


def furnish(store, mark):
    store.add_version("default", numbered(mark), "learn", STAIRS)
    store.routes.save("tour", f"tour {mark}")
    store.places.save(f"desk {mark}", "desk")


def held(store):
    maps = {
        name: (
            store.load_zones(name),
            [(each.version, each.label) for each in store.versions(name)],
        )
        for name in store.all_map_names()
    }
    texts = [
        {name: each.load(name) for name in each.names()} for each in (store.routes, store.places)
    ]
    return store.map_name, [number(store.load_map(name)) for name in store.map_names()], maps, texts


def restore_another(store):
    restore_backup(store, Backup(io.BytesIO(store.another), "file", lambda: None), replace=True)


CHANGES = {
    "import": lambda store: store.add_version("default", numbered(2), "import", ZoneSet()),
    "import as": lambda store: store.add_version("other", numbered(2), "import", STAIRS),
    "new map": lambda store: store.use_map("other"),
    "rename map": lambda store: store.rename_map("default", "other"),
    "delete map": lambda store: store.delete_map("default"),
    "zones": lambda store: store.save_zones(ZoneSet()),
    "replace route": lambda store: store.routes.save("tour", "new", replace=True),
    "rename route": lambda store: store.routes.rename("tour", "round", "new"),
    "delete route": lambda store: store.routes.delete("tour"),
    "restore": restore_another,
}


@pytest.mark.parametrize("cut", [False, True], ids=["full disk", "power cut"])
@pytest.mark.parametrize("change", CHANGES)
def test_at_whichever_step_a_change_is_broken_off_it_is_whole_or_not_made(tmp_path, change, cut):
    with steps(), Store(tmp_path / "another") as another:
        furnish(another, 7)
        write_backup(another, backup := io.BytesIO(), lambda: None)

    def attempt(failing):
        with steps():
            store = Store(tmp_path / str(failing))
            furnish(store, 1)
        store.another, before, failed = backup.getvalue(), held(store), True
        with store, steps(failing, cut and bool(failing)) as taken, suppress(Fault, PowerCut):
            CHANGES[change](store)
            failed = False
        with steps(), Store(store.folder) as again:
            assert cut or held(store) == held(again)
            assert not list(store.folder.rglob(".*"))
            return before, held(again), failed, len(taken)

    before, after, failed, count = attempt(None)
    assert before != after
    assert not failed
    for failing in range(1, count + 1):
        _, found, failed, _ = attempt(failing)
        assert found in (before, after) if cut else found == (before if failed else after)


def test_sigkill_at_random_moments_loses_nothing(tmp_path):
    tally = kill_repeatedly(tmp_path, kills=15, size=200_000, seed=0)
    assert tally.lost == 0
    assert tally.saves >= tally.kills
    assert not list(tmp_path.rglob("*.draft"))


@pytest.mark.parametrize(
    "name",
    [
        "",
        "..",
        "../x",
        "/tmp/x",
        "a/b",
        ".x",
        "a\0",
        "a\n",
        "x" * 300,
        "a\x9b",
        "a\u202e",
        "\udc80",
    ],
)
def test_names_cannot_leave_the_folder(store, name):
    before = contents(store.folder.parent)
    for use in store.use_map, store.delete_map, store.routes.load, store.places.delete:
        with pytest.raises(BadInput, match="cannot be a name"):
            use(name)
    with pytest.raises(BadInput, match="cannot be a name"):
        store.routes.save(name, "text")
    assert contents(store.folder.parent) == before


@pytest.mark.parametrize(
    "name",
    [
        "Mum\u2019s room",
        "रसोई",
        "ห้องครัว",
        "نیم\u200cرخ",
        "客厅\uff08东\uff09",
        "🛏" * 48,
        "B & B #2",
    ],
)
def test_names_in_any_script_are_kept_as_typed(store, name):
    store.places.save(name, "text")
    store.use_map(name)
    store.save_map(numbered(1))
    assert store.places.names() == store.map_names() == [name]


def test_places_are_listed_and_deleted_by_name_however_an_accent_is_typed(store):
    store.places.save("cafe\u0301 no. 2", "text")
    assert store.places.names() == ["caf\xe9 no. 2"]
    store.places.delete("caf\xe9 no. 2")
    with pytest.raises(BadInput, match="no place named"):
        store.places.load("caf\xe9 no. 2")


def test_two_stores_cannot_share_a_folder(store):
    with pytest.raises(Fault, match="Another cnmd"):
        Store(store.folder)


def test_other_users_are_shut_out_of_older_files_but_not_of_a_shared_folder(store):
    store.save_map(numbered(1))
    store.close()
    for shared in False, True:
        for path in store.folder, *store.folder.rglob("*"):
            path.chmod(0o755)
        Store(store.folder).close()
        paths = store.folder, *store.folder.rglob("*")
        open_to_all = {path.name for path in paths if path.stat().st_mode & 0o007}
        assert open_to_all == ({"state", "notes.txt"} if shared else set())
        (store.folder / "notes.txt").touch()
