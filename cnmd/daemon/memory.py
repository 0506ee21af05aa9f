"""The navigator of the current map, and when that map is written to the store."""

import time
from collections.abc import Callable
from contextlib import suppress

import structlog

from cnmd.daemon.bulletin import Bulletin
from cnmd.daemon.setup import Setup
from cnmd.faults import Fault
from cnmd.jobs.navigator import Navigator
from cnmd.jobs.snapshot import snapshot
from cnmd.space import Arrays

CHECKPOINT_SCANS = 20
"""The most learning that a power cut can take."""
RETRY_S = 5.0
"""Between attempts to save on a disk that was full."""

log = structlog.get_logger()


class Memory:
    def __init__(self, setup: Setup, bulletin: Bulletin, heartbeat: Callable[[], None]) -> None:
        self.store = setup.store
        self.label = "errands"
        """What the map's next version is put down to."""
        self.unusable: Fault | None = None
        """Why the stored map could not be taken up. No job runs, so nothing overwrites it."""
        self._setup = setup
        self._bulletin = bulletin
        self._heartbeat = heartbeat
        self._retry_at: float | None = None
        self._damaged = 0
        self.navigator = self.fresh()
        with suppress(Fault):
            self.take_up(self.store.load_map)

    def fresh(self, stored: Arrays | None = None) -> Navigator:
        return Navigator(self._setup.profile, self._setup.methods, stored, self._heartbeat)

    def take_up(self, load: Callable[[], Arrays | None]) -> None:
        """Make the map that `load` returns the navigator's."""
        try:
            self.replace(self.fresh(load()))
        except Fault as cause:
            self.replace(self.fresh())
            self.unusable = Fault(
                "bad_map",
                f"The map {self.store.map_name!r} cannot be used. {cause} "
                "It is kept as it is; `cnmctl map use NAME` takes or starts another.",
            )
            log.error("map unusable", message=str(self.unusable))
            self._bulletin.set_fault("map", self.unusable)
            raise self.unusable from cause

    def replace(self, navigator: Navigator) -> None:
        self.navigator, self.unusable, self._retry_at = navigator, None, None
        self._bulletin.set_fault("map", None)
        self._bulletin.set_fault("storage", None)
        self._bulletin.clear_trail()
        self.publish()
        self._bulletin.changed("map")

    def publish(self) -> None:
        self._bulletin.update(**snapshot(self.navigator), map_name=self.store.map_name)
        for name in self.store.damaged[self._damaged :]:
            self._bulletin.report(Fault("damaged_file", f"{name} was damaged, and is set aside."))
        self._damaged = len(self.store.damaged)

    def checkpoint(self) -> None:
        if self.navigator.unsaved >= CHECKPOINT_SCANS:
            self._settle()

    def _settle(self) -> None:
        """Save if there is anything to save. Only `learn` is in vain without it, and so fails."""
        if self.label == "learn":
            self.save_changes()
        else:
            self.flush()

    def finish(self) -> None:
        """At the end of a job. A learned map is written twice: the store falls back on the save
        before a damaged one, and a checkpoint lacks the last refinement."""
        learned = self.label == "learn" and self.navigator.unsaved
        try:
            self._settle()
            if learned:
                with suppress(Fault):
                    self.store.save_map(self.navigator.arrays(), self.label)
        finally:
            self.label = "errands"
            self.publish()

    def flush(self) -> None:
        with suppress(Fault):
            self.save_changes()

    def retry(self) -> None:
        if self._retry_at is not None and time.monotonic() >= self._retry_at:
            self.flush()

    def save_changes(self) -> None:
        if self.navigator.unsaved or self._retry_at is not None:
            self.save()

    def save(self, label: str | None = None) -> None:
        arrays = self.navigator.arrays()
        try:
            self.store.save_map(arrays, label or self.label)
        except Fault as fault:
            self._retry_at = time.monotonic() + RETRY_S
            if self._bulletin.set_fault("storage", fault):
                log.error("map not saved", message=str(fault))
            raise
        self._retry_at = None
        self._bulletin.set_fault("storage", None)
