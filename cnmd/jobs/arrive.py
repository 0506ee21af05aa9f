"""Going to one sensation, and checking by sensing that it is there."""

import math

import numpy as np

from cnmd.faults import Fault
from cnmd.jobs.job import Steps
from cnmd.jobs.navigator import STILL, Navigator
from cnmd.jobs.travel import OBSTACLES, Journey
from cnmd.planning import homing, ways, zones
from cnmd.planning.goals import MIDDLING_FIT, Place, handiest, is_partial
from cnmd.planning.homing import CHECK_SCANS, EXACT, Comparison
from cnmd.planning.sighting import sight
from cnmd.space import Move, Vector, compose, wrap

APPROACH_M = 0.3
DOCKED_M, DOCKED_RAD = 0.025, math.radians(1.5)
DOCKING_MOVES = 7
HOMING_ROUNDS = 3
DOUBTFUL_SCANS = 6  # when the first few disagree; a passer-by has time to leave
ASTRAY = 0.25  # with more of the bearings differing, the ranges are too far off to pull
HOPELESS = 0.6  # with more of the bearings differing, no small correction will help

MOST_PLACES = 6
RIVAL_FIT = 0.45  # places that fit this much worse than the best are not tried
PASSED_FIT = 0.3  # nor these, once a place has passed
TWIN_FIT = 0.15  # nor these, if a place has passed well or the best is out of reach
FIT_WORTH = 0.35  # a whole unit of fit is worth this share of the bearings
# A place that the map lacks seldom fits a look-alike well, so a good fit excuses a few bearings.
FITS, EXCUSED = (0.5, 1.1), (0.0, 0.07)
CHANGED = 0.42  # the share that moved furniture may account for, where the place is beyond doubt


def dock(nav: Navigator, journey: Journey, pose: Vector, face: bool = True) -> Steps[bool]:
    """Get onto `pose` as exactly as the map allows, and return whether that worked."""
    if zone := zones.containing(nav.zones, pose):
        raise Fault("keep_out", f"The goal is inside the keep-out zone {zone!r}.")
    yield from journey.go(pose, APPROACH_M)
    for attempt in range(DOCKING_MOVES):
        if not nav.oriented or math.dist(nav.pose[:2], pose[:2]) > 2 * APPROACH_M:
            yield from journey.go(pose, APPROACH_M)
        gap, turn = math.dist(nav.pose[:2], pose[:2]), wrap(pose[2] - nav.pose[2])
        # Each correction brings errors of its own, so the standard eases.
        off = gap > DOCKED_M * (1 + attempt / 3) and attempt < DOCKING_MOVES - 2
        if off and (move := _nearer(nav, journey, pose)):
            yield move
        elif gap > 3 * DOCKED_M and attempt < 3:
            yield journey.pause()  # perhaps a ghost or a passer-by is in the way
        elif face and abs(turn) > DOCKED_RAD:
            facing = np.r_[nav.pose[:2], pose[2]]
            yield Move(float(nav.parts.inverse.step(nav.pose, facing)[2].clip(-math.pi, math.pi)))
        else:
            break
    turned = not face or abs(wrap(pose[2] - nav.pose[2])) < 5 * DOCKED_RAD
    return nav.oriented and turned and math.dist(nav.pose[:2], pose[:2]) < 5 * DOCKED_M


def _nearer(nav: Navigator, journey: Journey, pose: Vector) -> Move | None:
    """The safe move that ends nearest to `pose`. Beside a wall, that is not straight at it."""
    direct = journey.toward(pose, may_reverse=True)
    if not direct.forward:
        return direct
    gap, swerves = abs(direct.forward), np.radians([0, *range(-60, 61, 10)])
    turns = (direct.turn + swerves).clip(-math.pi, math.pi)
    room = nav.reach(turns, direct.forward < 0)
    runs = np.minimum(room, gap * np.cos(swerves)).clip(0)
    left = np.abs(gap - runs * np.exp(1j * swerves)) + 0.005 * (swerves != 0)
    best = int(left.argmin())
    if left[best] > gap - DOCKED_M / 2:
        return None
    return Move(float(turns[best]), math.copysign(runs[best], direct.forward))


def visit(nav: Navigator, journey: Journey, goal: Vector, pose: Vector) -> Steps[Comparison]:
    """Dock at `pose`, then steer on the sensation itself for as long as that helps."""
    partial = is_partial(goal)
    enough = 0.0 if partial else EXACT
    for rounds_left in range(HOMING_ROUNDS - 1, -1, -1):
        docked = yield from dock(nav, journey, pose)
        scans = [nav.sensation]
        while len(scans) < CHECK_SCANS:
            yield Move()
            scans.append(nav.sensation)
        comparison = homing.compare(goal, np.array(scans), nav.sonar)
        step = np.r_[comparison.offset, comparison.turn]
        if not partial and ASTRAY < comparison.differing <= HOPELESS:
            step = sight(
                goal, [(STILL.step, np.median(np.array(scans), axis=0))], STILL.step, nav.sonar
            )
        settled = math.hypot(*step[:2]) < 1.2 * DOCKED_M and abs(step[2]) < 1.5 * DOCKED_RAD
        hopeless = not partial and comparison.differing > HOPELESS
        final = not rounds_left or (docked and (settled or hopeless))
        while final and comparison.differing > enough and len(scans) < DOUBTFUL_SCANS:
            yield journey.pause()
            scans.append(nav.sensation)
            comparison = homing.compare(goal, np.array(scans), nav.sonar)

        if nav.oriented and math.dist(nav.pose[:2], pose[:2]) < APPROACH_M:
            if final and (docked or comparison.differing <= enough):
                return comparison
            if docked:
                pose = compose(nav.pose, step)
    raise out_of_reach(nav, pose)


def out_of_reach(nav: Navigator, pose: Vector) -> Fault:
    if not nav.oriented:
        return Fault("lost", "The robot lost its place at the goal. Try again.")
    gap = math.dist(nav.pose[:2], pose[:2])
    turn = abs(math.degrees(wrap(pose[2] - nav.pose[2])))
    return Fault(
        "blocked",
        f"The robot stopped {gap:.2f} m and {turn:.0f} degrees from the goal, since something, or "
        "a keep-out zone, is too near it. Clear it, or choose a goal with more room.",
    )


def arrive(
    nav: Navigator, journey: Journey, goal: Vector, places: list[Place], known: bool = False
) -> Steps[float]:
    """Try `places` until one senses like `goal`, and return the mismatch there.

    The first is `known` if more than its sensation vouches for it, such as the route to it.
    """
    partial, top = is_partial(goal), max(place.fit for place in places)
    places = [place for place in places if place.fit > top - RIVAL_FIT]
    known |= len(places) == 1 and top > 1
    if partial:
        places = handiest(places, ways.Flood(nav.map.floor, journey.prices(), nav.pose))

    def passes(comparison: Comparison, place: Place) -> bool:
        excused = comparison.chance + float(np.interp(place.fit, FITS, EXCUSED))
        excused += comparison.bystander * (place.fit == top > MIDDLING_FIT)
        return not partial and comparison.differing <= (CHANGED if known else min(excused, CHANGED))

    tried: list[tuple[Comparison, Place]] = []
    obstacle: Fault | None = None
    standing = None
    for place in places[: MOST_PLACES * (1 + partial)]:
        answered = any(passes(*each) for each in tried)
        exact = any(comparison.differing <= EXACT for comparison, _ in tried)
        only_twins = exact or (obstacle and top > MIDDLING_FIT)
        window = TWIN_FIT if only_twins else PASSED_FIT if answered else RIVAL_FIT
        if not partial and place.fit < top - window:
            break
        standing = None
        try:
            if place.trail is not None:
                yield from journey.follow(place.trail)
            comparison = yield from visit(nav, journey, goal, place.pose)
        except Fault as fault:
            if fault.kind not in OBSTACLES:
                raise
            if not answered:
                obstacle = obstacle or fault
            continue
        twinned = any(other.fit > place.fit - TWIN_FIT for other in places if other is not place)
        if comparison.differing <= (0 if partial else EXACT / 2 if twinned else EXACT):
            return comparison.mismatch
        tried.append((comparison, place))
        standing = place

    # None is beyond doubt. The likeliest will do, unless the goal may be the place out of reach.
    if obstacle and top < MIDDLING_FIT:
        raise Fault(
            obstacle.kind, f"The goal fits the map poorly, and may be elsewhere. {obstacle}"
        )
    if obstacle:
        raise obstacle
    if passed := [each for each in tried if passes(*each)]:
        comparison, place = min(passed, key=lambda e: e[0].differing - FIT_WORTH * e[1].fit)
        if place is not standing:
            chance = max(comparison.chance, comparison.differing + EXACT / 2)
            comparison = yield from visit(nav, journey, goal, place.pose)
            comparison = comparison._replace(chance=chance)
        if passes(comparison, place):
            return comparison.mismatch
    closest = min(comparison.differing for comparison, _ in tried)
    raise Fault(
        "not_found",
        f"The robot went to {len(tried)} likely place(s), and even at the best {closest:.0%} of "
        "the bearings differed from the goal. The place may have changed: sense it again.",
    )
