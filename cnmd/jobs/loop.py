"""Sense, orient, plan, act."""

from collections.abc import Callable

from cnmd.faults import Fault
from cnmd.jobs.job import Job, Json, Wait
from cnmd.jobs.navigator import Navigator
from cnmd.jobs.wheels import watched
from cnmd.robot.protocol import Motion, Robot


def run(
    job: Job, navigator: Navigator, robot: Robot, on_step: Callable[[], None] = lambda: None
) -> Json:
    """Run a job to its end, and return its result."""
    navigator.begin_job()
    job = watched(job, navigator)
    try:
        while True:
            scan = robot.scan()
            navigator.orient(scan)
            on_step()
            try:
                plan = next(job)
            except StopIteration as end:
                result: Json = end.value
                return result
            if scan.battery_low:
                raise Fault("battery_low", "The battery is low, so the job has ended. Charge it.")
            if isinstance(plan, Wait):
                robot.wait(plan.seconds)
            elif any(move := navigator.allow(plan)):
                # Should the move fail half way, this is what the next scan has to settle.
                navigator.motion = Motion(move.step, certain=False)
                navigator.motion = robot.move(move)
    finally:
        job.close()
        navigator.end_job()
