"""The one thread that owns the robot and the belief."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

import structlog

from cnmd.client import Json
from cnmd.daemon import compiling
from cnmd.daemon.line import RETRY_S, Line
from cnmd.daemon.setup import Setup
from cnmd.daemon.status import StatusPublisher
from cnmd.daemon.systemd import Notifier
from cnmd.daemon.tasks import Inbox, Task
from cnmd.faults import BadInput, Fault, Stopped
from cnmd.robot.link import Link

if TYPE_CHECKING:
    from cnmd.daemon.handlers.dispatch import Handlers

log = structlog.get_logger()


class Worker:
    """Other threads may use `inbox`, `stop`, `abandon` and `close`."""

    def __init__(self, setup: Setup, status: StatusPublisher, notifier: Notifier) -> None:
        self.inbox = Inbox(status)
        self._setup = setup
        self._status = status
        self._notifier = notifier
        self._resources = ExitStack()
        self._line: Line | None = None
        self._handlers: Handlers | None = None
        self._running: Task | None = None
        self._closing = False
        self._start_failure: Exception | None = None

    def stop(self, reason: str) -> Task | None:
        job = self.inbox.stop_job(reason)
        if self._line:
            self._line.interrupt()
        self.inbox.wake.set()
        return job

    def abandon(self, task: Task) -> None:
        if task is self.inbox.job:
            self.stop("Stopped, because the client that asked for it has gone.")

    def close(self) -> None:
        self._closing = True
        self.stop("Stopped, because the daemon is shutting down.")

    def run(self) -> None:
        """Until `close`. Raises only if the daemon cannot start."""
        threading.Thread(target=self._start_up, name="start-up", daemon=True).start()
        tick_s = min(RETRY_S, self._notifier.feed_every_s or RETRY_S)
        try:
            while not self._closing:
                self.inbox.wake.clear()
                self._turn()
                self.inbox.wake.wait(tick_s)
        finally:
            if self._line:
                self._line.halt()
                self._line.link.close()
            if self._handlers:
                self._handlers.memory.flush()
            self._resources.close()

    def _start_up(self) -> None:
        """On a thread of its own: however long the first compilation takes, the worker still
        halts the robot, keeps the line up and feeds the watchdog."""
        try:
            # A real robot may be moving, and is halted first. The mock has kernels of its own.
            if not self._setup.config.is_mock:
                self._open_line()
            compiling.compile_ahead(self._setup.config)
            if not self._line:
                self._open_line()

            # This brings in SciPy and Numba.
            from cnmd.daemon.handlers.dispatch import Handlers

            handlers = Handlers(self._setup, self._status, self._heartbeat)
            compiling.load_kernels()
            self._handlers = handlers
            self._status.update(ready=True)
            log.info("ready", map=self._status.current["map_name"])
        except Exception as error:
            self._start_failure = error
        self.inbox.wake.set()

    def _open_line(self) -> None:
        port = self._setup.open_port(self._resources)
        link = Link(port, self._setup.profile, self._on_line_beat)
        self._line = Line(link, self._status, self._on_line_lost)
        self.inbox.wake.set()

    def _turn(self) -> None:
        self._notifier.feed()
        if self._start_failure:
            raise self._start_failure
        if self._line and not (self._handlers and self.inbox.job):
            self._line.tend()
        if self._line and self._handlers:
            self._answer_queries()
            if job := self.inbox.start_job():
                self.inbox.finish_job(job, self._work(job, self._line, self._handlers))
            else:
                self._handlers.tend()

    def _work(self, job: Task, line: Line, handlers: "Handlers") -> Json | Fault:
        """However the job ends, what it learned is saved."""
        log.info("job started", job=job.name)
        outcome = _attempt(lambda: self._steer(job, line, handlers))
        saved = _attempt(handlers.conclude)
        if isinstance(saved, Fault) and not isinstance(outcome, Fault):
            outcome = saved
        if isinstance(outcome, Stopped | BadInput):
            log.info("job ended", job=job.name, message=job.stop or str(outcome))
            return Stopped(job.stop) if job.stop else outcome
        if isinstance(outcome, Fault):
            fields = {"kind": outcome.kind, "message": str(outcome), "line": line.last_lines()}
            log.error("job failed", job=job.name, **fields)
            self._status.report(outcome)
            return outcome
        log.info("job done", job=job.name)
        if outcome.get("arrived"):
            with suppress(Fault), line.watched():
                line.link.speak("I have arrived")
        return outcome

    def _steer(self, job: Task, line: Line, handlers: "Handlers") -> Json:
        steps = handlers.prepare(job.method, job.params)
        self._running = job
        try:
            line.ready()
            with line.watched():
                return handlers.run(job.name, steps, line.link, self._answer_queries)
        except BaseException:
            line.halt()  # Before anything is logged or saved.
            raise
        finally:
            self._running = None

    def _answer_queries(self) -> None:
        while (handlers := self._handlers) and (query := self.inbox.next_query()):
            outcome = _attempt(lambda: handlers.answer(query.method, query.params))
            query.outcome.set_result(outcome)
            self._heartbeat()

    def _heartbeat(self) -> None:
        self._notifier.feed()
        if self._running and self._running.stop:
            raise Stopped(self._running.stop)

    def _on_line_beat(self) -> None:
        self._heartbeat()
        if self._line and not self._line.link.connected and not self._running:
            # A silent robot takes seconds to give up on, each time.
            self._answer_queries()

    def _on_line_lost(self) -> None:
        if self._handlers:
            self._handlers.forget()  # Off the line, the robot can be moved unseen.


def _attempt(work: Callable[[], Json]) -> Json | Fault:
    try:
        return work()
    except Fault as fault:
        return fault
    except Exception as error:
        log.exception("unexpected error")
        return Fault("internal", f"{error!r}. This is a bug in cnmd; its log has the traceback.")
