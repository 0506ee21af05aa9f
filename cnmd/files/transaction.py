"""Changes several files of the state folder together, or not at all.

New contents are first written to a staging folder, so a full disk shows before anything changes.
The change itself is a list of renames, which a journal records. While the journal exists they can
be undone, after a failure or at the next start; removing it commits them.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cnmd.files.disk import sync_folder, write_durably, write_synced, writing

STAGING = ".staging"
JOURNAL = "journal.json"

Renames = list[tuple[Path, Path]]


class Transaction:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._staging = root / STAGING
        self._removed: list[Path] = []
        self._sources: dict[Path, Path] = {}
        """What is to be renamed to each path."""

    def write(self, path: Path, data: bytes, modified: float | None = None) -> None:
        # A folder that is new, or replaced, is staged whole.
        folders = reversed(path.relative_to(self._root).parents)
        steps = (self._root / folder for folder in folders)
        top = next((step for step in steps if step in self._removed or not step.is_dir()), path)
        source = self._sources.setdefault(top, self._staging / f"new-{len(self._sources)}")
        staged = source / path.relative_to(top)
        with writing(path):
            staged.parent.mkdir(parents=True, exist_ok=True)
            write_synced(staged, data)
            if modified is not None:
                os.utime(staged, (modified, modified))

    def move(self, source: Path, path: Path) -> None:
        self._sources[path] = source

    def remove(self, path: Path) -> None:
        self._removed.append(path)

    def commit(self) -> None:
        leaving = [path for path in {*self._removed, *self._sources} if os.path.lexists(path)]
        out = [(path, self._staging / f"old-{index}") for index, path in enumerate(leaving)]
        into = [(source, path) for path, source in self._sources.items()]
        entries = [[str(path.relative_to(self._root)) for path in pair] for pair in out + into]
        for folder, _, _ in os.walk(self._staging):
            sync_folder(Path(folder))
        sync_folder(self._root)
        write_durably(self._staging / JOURNAL, json.dumps(entries).encode())
        try:
            _rename(out)
            _rename(into)
            (self._staging / JOURNAL).unlink()
            sync_folder(self._staging)
        except OSError:
            _undo(out + into)
            raise


@contextmanager
def transaction(root: Path) -> Iterator[Transaction]:
    with writing(root):
        recover(root)
        (root / STAGING).mkdir()
        try:
            yield (change := Transaction(root))
            change.commit()
        finally:
            with suppress(OSError):
                recover(root)


def recover(root: Path) -> None:
    """Undo a transaction that did not commit, and clear away what any has left."""
    staging = root / STAGING
    if not staging.is_dir():
        staging.unlink(missing_ok=True)
        return
    if (journal := staging / JOURNAL).is_file():
        with suppress(ValueError, TypeError):
            _undo([(root / old, root / new) for old, new in json.loads(journal.read_bytes())])
        journal.unlink()
        sync_folder(staging)
    shutil.rmtree(staging)


def _rename(renames: Renames) -> None:
    for old, new in renames:
        old.rename(new)
    for folder in {path.parent for pair in renames for path in pair}:
        sync_folder(folder)


def _undo(renames: Renames) -> None:
    """No rename overwrites, so the files show which were made, even after an undo cut short."""
    for old, new in reversed(renames):
        if os.path.lexists(new) and not os.path.lexists(old):
            _rename([(new, old)])
