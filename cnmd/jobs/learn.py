"""Exploring until the reachable floor is known."""

import math
import time
from collections.abc import Callable
from contextlib import closing

import numpy as np

from cnmd.faults import Fault
from cnmd.jobs.gather import gather
from cnmd.jobs.job import Job, Steps
from cnmd.jobs.navigator import SURVEYED, Navigator
from cnmd.jobs.orient import settle
from cnmd.jobs.scout import Scout
from cnmd.jobs.travel import Journey
from cnmd.jobs.trial import check_profile
from cnmd.planning import revisits
from cnmd.planning.frontiers import Frontiers, is_frontier
from cnmd.robot.protocol import Motion
from cnmd.space import Vector

DOOR_SLACK_M = 0.17  # a gap that looks this much too narrow may be a door seen from afar
MOST_ROUNDS = 6  # of forgetting what blocked the way, and trying again
ROOM_M2 = 4.0  # a round must find a room to earn another
LAST_LOOK_SCANS = 20  # in each, for doors that no pulse has yet passed squarely
PROOFS, PROOF_M, PROOF_SCANS, PROOF_FIT = 5, 5.0, 16, 0.75
LEFT_M2, LEFT_SHARE = 15.0, 0.05  # with more in sight and unvisited, the floor is not known
MOST_IDLE = 60  # targets in a row that show nothing new
TRIED_M = 2.5  # failing farther from a target than this says nothing about it
WITHIN_M = 0.3  # of a target; a scan from there serves as well
MOST_SCANS = 40_000


def learn(
    nav: Navigator,
    steps: int | None = None,
    area: float | None = None,
    seconds: float | None = None,
) -> Job:
    deadline = time.monotonic() + (seconds or math.inf)
    most, complete = min(steps or MOST_SCANS, MOST_SCANS), False
    start, early = nav.pose if nav.belief.proven else None, [nav.latest]
    frontiers = Frontiers(nav.body.radius)
    work, nav.exploring = _mapping(nav, start, early, frontiers), True
    with closing(work):
        while nav.scans < most and time.monotonic() < deadline:
            if area and nav.mapper and nav.map.floor.area >= area:
                break
            if (plan := next(work, None)) is None:
                left = frontiers.remaining
                complete = bool(nav.zones) or left < max(LEFT_M2, LEFT_SHARE * nav.map.floor.area)
                break
            yield plan
            if not nav.wheels_trusted:
                early.append(nav.latest)
    if not nav.mapped:  # cut short while the wheels were on trial
        nav.begin_mapping(None, early)
    nav.progress["stage"] = "training"
    _refine(nav)
    nav.prepare()
    known = round(nav.map.floor.area, 1)
    return {"steps": nav.scans, "complete": complete, "area": known, "pose": nav.pose_json()}


def _refine(nav: Navigator) -> None:
    if nav.mapper:
        nav.belief.place(nav.mapper.refine(), SURVEYED)
        if nav.parts.codes:
            nav.parts.codes.recall()
        nav.unsaved += 1


def _mapping(
    nav: Navigator, start: Vector | None, early: list[tuple[Motion, Vector]], frontiers: Frontiers
) -> Steps[None]:
    """Explore, and whenever the robot is unsure of its place, orient before mapping on."""
    yield from check_profile(nav)
    if start is not None or not nav.mapped:
        nav.begin_mapping(start, early)
    with closing(_explore(nav, frontiers)) as work:
        while True:
            if not nav.mapper:
                yield from _make_sure(nav)
                nav.begin_mapping(nav.pose, [nav.latest])
            if (plan := next(work, None)) is None:
                return
            yield plan


def _make_sure(nav: Navigator) -> Steps[None]:
    """Orient, then try that on a drive through the map. Floor that is not yet learned can look
    like floor that is, and mapping on from the wrong place would fold the map."""
    for _ in range(PROOFS):
        yield from settle(nav)
        distances = nav.map.samples.distances(nav.pose)
        fits: list[float] = []
        target = nav.map.samples.poses[np.abs(distances - PROOF_M).argmin()]

        def doubted(fits: list[float] = fits) -> bool:
            fits.append(nav.belief.fit if nav.oriented else 0.0)
            return not nav.oriented or len(fits) > PROOF_SCANS

        journey = Journey(nav)
        yield from journey.attempt(target, WITHIN_M, doubted)
        if nav.oriented and not journey.was_lost and np.mean(fits) > PROOF_FIT:
            return
        nav.belief.forget()
    raise Fault(
        "lost",
        "The robot cannot be sure where it is on the map, so it has added nothing. Carry it to "
        "a room that it has learned, and run `cnmctl learn` again.",
    )


def _explore(nav: Navigator, frontiers: Frontiers) -> Steps[None]:
    journey, loops = Scout(nav), revisits.Loops()
    journey.slack = DOOR_SLACK_M
    yield from _cover(nav, journey, frontiers, loops)
    for _ in range(MOST_ROUNDS):
        yield from journey.retreat()
        # With the poses settled the walls are sharper, and blocks may have been people.
        _refine(nav)
        journey.unblock()
        scans, known = nav.scans, nav.map.floor.area
        yield from _cover(nav, journey, frontiers, loops, LAST_LOOK_SCANS)
        if nav.scans == scans or (nav.map.floor.area - known < ROOM_M2 and not journey.boxed_in()):
            break
    else:
        if journey.boxed_in():
            raise Fault("cramped", "The robot has no safe way on. Pull it clear, and learn again.")
    journey.slack = 0.0
    yield from gather(nav, lambda place: journey.attempt(place, WITHIN_M))
    for place in revisits.poorly_predicted(nav.map, nav.pose):
        yield from journey.attempt(place, WITHIN_M)


def _cover(
    nav: Navigator, journey: Journey, frontiers: Frontiers, loops: revisits.Loops, spare: int = 0
) -> Steps[None]:
    """Visit the frontiers, and spend about `spare` scans on those that promise little."""
    known, idle = 0.0, 0
    while idle < MOST_IDLE:
        yield from journey.settle()
        if (older := loops.to_close(nav.map.samples)) is not None:
            yield from journey.attempt(older, WITHIN_M)
        view = nav.map.floor, journey.prices(), nav.map.samples.poses
        target = frontiers.next(*view)
        # Closing a loop shrinks the floor, and is progress too.
        idle = 0 if abs(nav.map.floor.area - known) > 0.5 else idle + 1
        known = known if idle else nav.map.floor.area
        nav.progress = {
            "fraction": round(1 - frontiers.remaining / max(known, 1.0), 3),
            "area": round(known, 1),
            "remaining": round(frontiers.remaining, 1),
            "error": round(nav.mapper.error, 3) if nav.mapper else None,
        }
        if last := target is None and spare > 0:
            target = frontiers.next(*view, last=True)
        if target is None:
            return
        scans, covered = nav.scans, _covered(nav, target)
        yield from journey.attempt(target, WITHIN_M, covered)
        spare -= last * (nav.scans - scans)
        if nav.scans == scans or (not covered() and math.dist(nav.pose[:2], target) < TRIED_M):
            frontiers.give_up(target)


def _covered(nav: Navigator, target: Vector) -> Callable[[], bool]:
    def covered() -> bool:
        floor = nav.map.floor
        shut = floor.clearance[floor.cells(target)] < nav.body.radius
        return bool(shut or not is_frontier(floor, target))

    return covered
