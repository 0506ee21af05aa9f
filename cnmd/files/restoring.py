"""Adds what a backup holds to a state folder, in one transaction."""

import zlib
from contextlib import suppress

from cnmd.faults import BadInput, Fault
from cnmd.files import maps
from cnmd.files.backup import RECORDING, Backup, recording_files
from cnmd.files.disk import read_bytes
from cnmd.files.named_store import NamedStore
from cnmd.files.store import Store
from cnmd.files.transaction import Transaction, transaction

NAMED_CLASHES = 10


def restore_backup(store: Store, backup: Backup, replace: bool) -> dict[str, list[str]]:
    """Returns the names of what was added or replaced. What the backup lacks always stays."""
    stores = {"routes": store.routes, "places": store.places}
    wanted = {"maps": [name for name in backup.maps if _map_differs(store, backup, name)]}
    clashes = [f"the map {name!r}" for name in wanted["maps"] if not store.is_blank(name)]
    store.check_room([name for name in wanted["maps"] if backup.maps[name]])
    for folder, texts in stores.items():
        wanted[folder] = [
            name
            for name in backup.texts[folder]
            if _stored_text(texts, name) != backup.text(f"{folder}/{name}.yaml")
        ]
        taken = [name for name in wanted[folder] if name in texts]
        texts.check_room(len(wanted[folder]) - len(taken))
        clashes += [f"the {texts.kind} {name!r}" for name in taken]
    if clashes and not replace:
        more = f" and {len(clashes) - NAMED_CLASHES} more" if clashes[NAMED_CLASHES:] else ""
        raise BadInput(
            f"{backup.source} would overwrite {', '.join(clashes[:NAMED_CLASHES])}{more}. "
            "Rename what you want to keep, or pass --replace."
        )
    with transaction(store.folder) as change:
        for name in wanted["maps"]:
            _stage_map(change, store, backup, name)
        for folder, texts in stores.items():
            for name in wanted[folder]:
                texts.stage(change, name, backup.text(f"{folder}/{name}.yaml"))
        _stage_recordings(change, store, backup)
        store.stage_choice(change, backup.manifest.map)
    store.chosen(backup.manifest.map)
    return wanted


def _stored_text(texts: NamedStore, name: str) -> str | None:
    with suppress(Fault):
        return texts.load(name)
    return None


def _map_differs(store: Store, backup: Backup, name: str) -> bool:
    theirs, ours, zones = backup.maps[name], store.saves(name), backup.zones(name)
    if not theirs and not zones.zones:  # An empty map displaces nothing.
        return name not in store.all_map_names()
    if not theirs or not ours:
        return bool(theirs or ours) or zones != store.load_zones(name)
    newest = read_bytes(ours[-1].path, maps.MAX_BYTES)
    return zones != store.load_zones(name) or newest != backup.read(str(max(theirs).path))


def _stage_map(change: Transaction, store: Store, backup: Backup, name: str) -> None:
    change.remove(store.map_folder(name))
    store.stage_zones(change, name, backup.zones(name))
    for save in backup.maps[name]:
        member = str(save.path)
        data = backup.read(member)
        maps.decode_map(data, f"{backup.source}: {member}")
        # The newest is kept twice, as the store keeps it.
        for copy in [save, save.following] if save == max(backup.maps[name]) else [save]:
            change.write(store.folder / copy.path, data, backup.manifest.saved.get(member))


def _stage_recordings(change: Transaction, store: Store, backup: Backup) -> None:
    """They are numbered on from those here, if their own numbers are taken."""
    here = recording_files(store)
    known = {_digest(read_bytes(path, maps.MAX_BYTES)) for path in here if path.suffix == ".csv"}
    last = max((int(path.name.partition("-")[0]) for path in here), default=0)
    for file in backup.recordings:
        found = RECORDING.fullmatch(file)
        assert found, "Backup lets no other name in"
        if found[3] != ".csv" or _digest(backup.read(f"recordings/{file}")) in known:
            continue
        last = max(last + 1, int(found[1]))
        for suffix in ".csv", ".meta.yaml":
            if (name := file.removesuffix(".csv") + suffix) in backup.recordings:
                member = f"recordings/{name}"
                path = store.folder / "recordings" / f"{last:06}-{found[2]}{suffix}"
                change.write(path, backup.read(member), backup.manifest.saved.get(member))


def _digest(data: bytes) -> tuple[int, int]:
    return len(data), zlib.crc32(data)
