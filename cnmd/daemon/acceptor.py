"""Accepts clients. However many there are, the newest always finds room to send `stop`."""

import asyncio
import resource
import socket
from collections.abc import Awaitable, Callable
from typing import Any

from cnmd.daemon.connection import Connection, Shared

MOST_CLIENTS = 400
MOST_OVERFLOW = 200
"""Past the limit, a client may only ask for `stop` and `status`, and the oldest is dropped."""
OPEN_FILES = 1024
"""Those limits leave room under this usual one, past which pyserial's `select` fails too."""
OVERFLOW_ROUNDS = 8
"""Of the event loop, for which a newcomer is safe from being dropped. Reading a line takes 5."""
RETRY_S = 0.05


class Acceptor:
    def __init__(self, listener: socket.socket, serve: Callable[[Connection], Awaitable[None]]):
        self._listener = listener
        self._serve = serve
        self._loop = asyncio.get_running_loop()
        self._shared = Shared()
        self._tasks: set[asyncio.Task[None]] = set()
        self._admitted: set[Connection] = set()
        self._overflow: dict[Connection, asyncio.Task[Any] | None] = {}
        share = min(1.0, resource.getrlimit(resource.RLIMIT_NOFILE)[0] / OPEN_FILES)
        self._most, self._most_overflow = int(share * MOST_CLIENTS), int(share * MOST_OVERFLOW)
        listener.setblocking(False)

    async def run(self) -> None:
        while True:
            for _ in range(max(1, self._most_overflow // OVERFLOW_ROUNDS)):
                try:
                    peer, _ = await self._loop.sock_accept(self._listener)
                except OSError:  # Out of files or memory, until a client leaves.
                    await asyncio.sleep(RETRY_S)
                    continue
                task = self._loop.create_task(self._attend(peer))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)
            await asyncio.sleep(0)

    async def _attend(self, peer: socket.socket) -> None:
        client = await Connection.open(peer, self._shared)
        self._overflow[client] = asyncio.current_task()
        self._make_room()
        try:
            await self._serve(client)
            await client.close()  # It counts for as long as it holds a file.
        finally:
            client.writer.transport.abort()
            self._admitted.discard(client)
            self._overflow.pop(client, None)
            self._make_room()

    def _make_room(self) -> None:
        while self._overflow:
            oldest, task = next(iter(self._overflow.items()))
            if len(self._admitted) < self._most:
                oldest.admitted = True
                self._admitted.add(oldest)
            elif task and len(self._overflow) > self._most_overflow:
                task.cancel()
            else:
                return
            del self._overflow[oldest]
