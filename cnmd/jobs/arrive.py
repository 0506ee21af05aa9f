"""Going to one sensation, and checking by sensing that it is there."""

import math

import numpy as np

from cnmd.faults import Fault
from cnmd.jobs.job import Steps
from cnmd.jobs.navigator import Navigator
from cnmd.jobs.travel import Journey
from cnmd.planning import homing, ways
from cnmd.planning.goals import Place, is_partial
from cnmd.planning.homing import ACCEPTABLE, CERTAIN, CHECK_SCANS
from cnmd.space import Move, Vector, compose, wrap

APPROACH_M = 0.3
DOCKED_M, DOCKED_RAD = 0.025, math.radians(1.5)
DOCKING_MOVES = 7
HOMING_ROUNDS = 3
MOST_PLACES = 5
RIVAL_FIT = 0.3  # places that fit this much worse than the best are not tried


def dock(nav: Navigator, journey: Journey, pose: Vector, face: bool = True) -> Steps[bool]:
    """Get onto `pose` as exactly as the map allows, and return whether that worked."""
    yield from journey.go(pose, APPROACH_M)
    for attempt in range(DOCKING_MOVES):
        if not nav.oriented:
            yield from journey.go(pose, APPROACH_M)
        gap, turn = math.dist(nav.pose[:2], pose[:2]), wrap(pose[2] - nav.pose[2])
        move = journey.toward(pose, may_reverse=True)
        room = nav.reach(np.array([move.turn]), move.forward < 0)[0]
        # Each correction brings errors of its own, so the standard eases.
        if gap > DOCKED_M * (1 + attempt / 3) and attempt < DOCKING_MOVES - 2 and room > 0.015:
            yield move._replace(forward=math.copysign(min(abs(move.forward), room), move.forward))
        elif face and abs(turn) > DOCKED_RAD:
            yield Move(
                float(wrap(nav.parts.inverse.step(nav.pose, np.r_[nav.pose[:2], pose[2]])[2]))
            )
        elif gap > 3 * DOCKED_M and attempt < 2:
            yield Move()  # perhaps a ghost is in the way
        else:
            break
    facing = not face or abs(wrap(pose[2] - nav.pose[2])) < 5 * DOCKED_RAD
    return nav.oriented and facing and math.dist(nav.pose[:2], pose[:2]) < 5 * DOCKED_M


def visit(nav: Navigator, journey: Journey, goal: Vector, pose: Vector) -> Steps[homing.Comparison]:
    """Dock at `pose`, then steer on the sensation itself for as long as that helps."""
    for rounds_left in range(HOMING_ROUNDS - 1, -1, -1):
        docked = yield from dock(nav, journey, pose)
        scans = [nav.sensation]
        while len(scans) < CHECK_SCANS:
            yield Move()
            scans.append(nav.sensation)
        comparison = homing.compare(goal, np.array(scans), nav.sonar)
        near = np.hypot(*comparison.offset) < DOCKED_M * (1 if comparison.differing else 1.5)
        if not nav.oriented or not (docked or comparison.differing <= CERTAIN):
            comparison = comparison._replace(differing=max(comparison.differing, 0.5))
        if (near and docked) or not rounds_left or comparison.differing > 0.6 + is_partial(goal):
            break
        if docked:
            pose = np.r_[compose(nav.pose, np.r_[comparison.offset, 0])[:2], pose[2]]
    return comparison


def arrive(nav: Navigator, journey: Journey, goal: Vector, places: list[Place]) -> Steps[float]:
    """Try `places` until one senses like `goal`, and return the mismatch there."""
    partial = is_partial(goal)
    places = [place for place in places if place.fit > places[0].fit - RIVAL_FIT]
    if partial:  # any place that fits will do, so near ones come first
        costs = ways.Flood(nav.map.floor, journey.prices(), nav.pose)
        places.sort(key=lambda place: float(costs.at(place.pose)) - 40 * place.fit)
    tried: list[tuple[homing.Comparison, Vector]] = []
    obstacle: Fault | None = None
    for place in places[: MOST_PLACES * (1 + partial)]:
        try:
            if place.trail is not None:
                yield from journey.follow(place.trail)
            comparison = yield from visit(nav, journey, goal, place.pose)
        except Fault as fault:
            if fault.kind not in ("no_way", "blocked"):
                raise
            obstacle = obstacle or fault
            if not partial and place is places[0] and not _has_twin(places):
                raise
            continue
        if comparison.differing <= (0 if partial else CERTAIN):
            return comparison.mismatch
        tried.append((comparison, place.pose))

    # None is beyond doubt. The likeliest place will do if no other sensed more like the goal.
    if tried and not partial and not obstacle:
        first, pose = tried[0]
        if first.differing <= min(ACCEPTABLE, min(other.differing for other, _ in tried) + 0.05):
            comparison = (yield from visit(nav, journey, goal, pose)) if len(tried) > 1 else first
            if comparison.differing <= ACCEPTABLE:
                return comparison.mismatch
    if obstacle:
        raise obstacle
    closest = min(comparison.differing for comparison, _ in tried)
    raise Fault(
        "not_found",
        f"The robot went to {len(tried)} likely place(s), and even at the best {closest:.0%} of "
        "the bearings differed from the goal. The place may have changed: sense it again.",
    )


def _has_twin(places: list[Place]) -> bool:
    return any(place.fit > places[0].fit - 0.05 for place in places[1:])
