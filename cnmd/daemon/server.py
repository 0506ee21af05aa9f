"""Serves the socket: answers from the status at once, and hands all else to the worker."""

import asyncio
import difflib
from contextlib import nullcontext, suppress

from cnmd.client import LONGEST_LINE_BYTES, Json
from cnmd.daemon.connection import (
    NO_SUCH_METHOD,
    Connection,
    Malformed,
    encode,
    failure,
    parse,
)
from cnmd.daemon.requests import METHODS, When, checked
from cnmd.daemon.status import StatusPublisher
from cnmd.daemon.tasks import Task
from cnmd.daemon.worker import Worker
from cnmd.faults import Fault

MOST_PENDING = 16
"""Unanswered requests of one client."""
STATUS_EVERY_S = 0.1
STOP_WAIT_S = 3.0
"""`stop` answers when the job has ended, or after this long if it is still saving."""
LONGEST_STOP_BYTES = 1024


class Server:
    def __init__(self, worker: Worker, status: StatusPublisher) -> None:
        self._worker = worker
        self._status = status
        self._loop = asyncio.get_running_loop()
        self._clients: set[Connection] = set()
        self._turn = asyncio.Lock()
        self._job_owner: Connection | None = None
        self._status_due = False
        self._status_sent = 0.0
        status.listener = self._on_event

    async def serve(self, client: Connection) -> None:
        self._clients.add(client)
        try:
            await self._read(client)
        except OSError:
            pass
        except Fault as fault:
            # The rest of the line would arrive as a new one, so the connection ends here.
            client.send(failure(None, fault))
        finally:
            self._clients.discard(client)
            for answer in client.pending:
                answer.cancel()

    async def drain(self) -> None:
        """Give the last answers a moment to reach their clients."""
        if pending := {answer for client in self._clients for answer in client.pending}:
            await asyncio.wait(pending, timeout=STATUS_EVERY_S)

    async def _read(self, client: Connection) -> None:
        while line := await client.read_line():
            # One request is served in each round of the event loop, so a round stays short
            # however many clients are talking. A stop does not queue with them.
            async with nullcontext() if _is_stop(line) else self._turn:
                if line.strip():
                    self._dispatch(line, client)
                await asyncio.sleep(0)
            if not client.pending:  # Else a client that left its answers unread could not stop.
                await client.writer.drain()
            elif client.writer.transport.get_write_buffer_size() > LONGEST_LINE_BYTES:
                return
        await client.outlast_input()

    def _dispatch(self, line: bytes, client: Connection) -> None:
        try:
            request = parse(line)
        except Malformed as fault:
            client.send(failure(fault.identity, fault))
            return
        try:
            result = self._begin(request, client)
        except Fault as fault:
            self._fail(client, request, fault)
        else:
            if result is not None:
                self._reply(client, request, result)

    def _begin(self, request: Json, client: Connection) -> Json | None:
        """The result, or None if it will be sent later."""
        method = request["method"]
        if method not in METHODS:
            close = difflib.get_close_matches(method[:40], METHODS, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Use one of: {', '.join(METHODS)}."
            raise Malformed(NO_SUCH_METHOD, f"No method {method[:40]!r}. {hint}")
        if method == "stop":  # Whatever its parameters: a stop is never refused.
            job = self._worker.stop("Stopped on request.")
            if job is None or len(client.pending) >= MOST_PENDING:
                return {"stopped": job and job.name}
            answer = self._loop.create_task(self._answer_stop(client, request, job))
        elif not client.admitted and method != "status":
            raise Fault("busy", "The daemon has too many clients. Close some.")
        else:
            params = checked(method, request.get("params") or {})
            if METHODS[method].when is When.AT_ONCE:
                return self._at_once(method, client)
            if len(client.pending) >= MOST_PENDING:
                raise Fault("busy", f"{MOST_PENDING} requests are unanswered. Wait for them.")
            task = self._worker.inbox.put(method, params)
            answer = self._loop.create_task(self._answer(client, request, task))
            answer.add_done_callback(lambda _: self._worker.abandon(task))
            if METHODS[method].when is When.JOB:
                self._job_owner = client
        client.pending.add(answer)
        answer.add_done_callback(client.pending.discard)
        return None

    def _at_once(self, method: str, client: Connection) -> Json:
        if method == "faults":
            return self._status.faults()
        if method == "trail":
            return self._status.trail()
        client.subscribed |= method == "subscribe"
        return self._status.current

    async def _answer(self, client: Connection, request: Json, task: Task) -> None:
        outcome = await asyncio.shield(asyncio.wrap_future(task.outcome))
        if isinstance(outcome, Fault):
            self._fail(client, request, outcome)
        else:
            self._reply(client, request, outcome)

    async def _answer_stop(self, client: Connection, request: Json, job: Task) -> None:
        await asyncio.wait([asyncio.wrap_future(job.outcome)], timeout=STOP_WAIT_S)
        self._reply(client, request, {"stopped": job.name})

    def _reply(self, client: Connection, request: Json, result: Json) -> None:
        if "id" in request:
            client.send(encode(id=request["id"], result=result))

    def _fail(self, client: Connection, request: Json, fault: Fault) -> None:
        details = {}
        if request["method"].startswith("goto."):
            details = {"arrived": False, "pose": self._status.current["pose"]}
        if "id" in request:
            client.send(failure(request["id"], fault, details))

    def _on_event(self, event: Json) -> None:
        """Called from any thread."""
        with suppress(RuntimeError):  # The event loop has closed.
            if event["type"] != "status":
                self._loop.call_soon_threadsafe(self._broadcast, event)
            elif not self._status_due:
                self._status_due = True
                due = self._status_sent + STATUS_EVERY_S
                self._loop.call_soon_threadsafe(self._loop.call_at, due, self._send_status)

    def _send_status(self) -> None:
        self._status_due, self._status_sent = False, self._loop.time()
        status = self._status.current
        self._broadcast({"type": "status", "status": status})
        if self._job_owner and self._worker.inbox.job:
            self._job_owner.notify(encode(method="progress", params=status))

    def _broadcast(self, event: Json) -> None:
        if subscribers := [client for client in self._clients if client.subscribed]:
            line = encode(method="event", params=event)
            for client in subscribers:
                client.notify(line)


def _is_stop(line: bytes) -> bool:
    with suppress(Malformed):
        short = len(line) <= LONGEST_STOP_BYTES and b'"stop"' in line
        return short and parse(line)["method"] == "stop"
    return False
