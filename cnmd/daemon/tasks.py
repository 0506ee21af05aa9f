"""The requests that wait for the worker: at most one job, and any number of queries."""

import threading
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field

from cnmd.client import Json
from cnmd.daemon.requests import METHODS, When
from cnmd.daemon.status import StatusPublisher
from cnmd.faults import Fault, Stopped


@dataclass(eq=False)
class Task:
    method: str
    params: Json
    outcome: Future[Json | Fault] = field(default_factory=Future)
    started: bool = False
    stop: str | None = None
    """Why the job is to end, once it is."""

    @property
    def name(self) -> str:
        return METHODS[self.method].job or self.method


class Inbox:
    """The socket's thread puts in, and the worker's takes out."""

    def __init__(self, status: StatusPublisher) -> None:
        self.job: Task | None = None
        self.wake = threading.Event()
        self._status = status
        self._queries: deque[Task] = deque()
        self._lock = threading.RLock()

    def put(self, method: str, params: Json) -> Task:
        task, when = Task(method, params), METHODS[method].when
        with self._lock:
            if self.job and when is not When.BETWEEN_STEPS:
                raise Fault(
                    "busy",
                    f"The robot is busy with `{self.job.name}`. Wait, or run `cnmctl stop`.",
                )
            if when is When.JOB:
                self.job = task
                self._status.set_job(task.name)
            else:
                self._queries.append(task)
        self.wake.set()
        return task

    def next_query(self) -> Task | None:
        with self._lock:
            return self._queries.popleft() if self._queries else None

    def start_job(self) -> Task | None:
        """The waiting job, once the queries that came before it are done."""
        with self._lock:
            if self.job is None or self._queries:
                return None
            self.job.started = True
            return self.job

    def stop_job(self, reason: str) -> Task | None:
        """Mark the job, for its next heartbeat. One that has not started ends here."""
        with self._lock:
            if job := self.job:
                job.stop = job.stop or reason
                if not job.started:
                    self.finish_job(job, Stopped(reason))
            return job

    def finish_job(self, job: Task, outcome: Json | Fault) -> None:
        # In this order, so that a client with its answer finds the daemon free.
        with self._lock:
            self.job = None
            self._status.set_job(None)
        self._status.job_ended(job.name, outcome)
        job.outcome.set_result(outcome)
