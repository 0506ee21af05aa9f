"""Requests that carry everything to another computer."""

from collections.abc import Callable

from cnmd.client import Json
from cnmd.daemon.handlers.transfers import SCRATCH, Transfers
from cnmd.daemon.memory import Memory
from cnmd.daemon.status import StatusPublisher
from cnmd.files.backup import Backup, write_backup
from cnmd.files.disk import writing
from cnmd.files.restoring import restore_backup


class BackupHandlers:
    def __init__(
        self,
        memory: Memory,
        status: StatusPublisher,
        transfers: Transfers,
        heartbeat: Callable[[], None],
    ) -> None:
        self._memory = memory
        self._status = status
        self._transfers = transfers
        self._heartbeat = heartbeat

    def backup(self) -> Json:
        self._memory.flush()
        transfer, file = self._transfers.open()
        with writing(SCRATCH):
            held = write_backup(self._memory.store, file, self._heartbeat)
            file.flush()
        return {"transfer": transfer, "size": file.tell(), **held}

    def restore(self, transfer: str, replace: bool, source: str) -> Json:
        with self._transfers.take(transfer) as file:
            backup = Backup(file, source, self._heartbeat)
            self._memory.leave()
            restored = restore_backup(self._memory.store, backup, replace)
        self._memory.take_up()
        self._status.changed("routes")
        return restored | self._memory.summary()
