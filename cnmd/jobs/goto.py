"""Errands: to a sensation, along a route, or to a pose."""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from cnmd.faults import Fault
from cnmd.jobs import replay
from cnmd.jobs.arrive import arrive, dock
from cnmd.jobs.empirical import Errand
from cnmd.jobs.job import Job, Json, Steps, pose_json
from cnmd.jobs.navigator import Navigator
from cnmd.jobs.orient import require_map
from cnmd.jobs.travel import Journey
from cnmd.jobs.wiring import wire
from cnmd.planning import nearest, sequence, ways
from cnmd.planning.goals import Place, is_partial
from cnmd.route import Route
from cnmd.space import LONGEST_MOVE_M, Vector

PASSED_M = 0.12
LANDMARK_M = 0.9  # a sensation this far from both its neighbours is a stop, not a way point


def goto_sensation(
    nav: Navigator, route: Route, reverse: bool = False, laps: int = 1, resume: bool = False
) -> Job:
    if nav.parts.codes:
        return (yield from Errand(nav).goto(route, reverse, laps, resume))
    with _some_map(nav, route):
        poses = _poses(nav, route)
        if nav.methods.planning == "search":  # refuse before moving
            for index in np.flatnonzero(np.isnan(poses[:, 0]) & _stops(route, poses)):
                _places(nav, route, int(index))
        journey = Journey(nav)
        yield from journey.settle()
        order = np.arange(len(poses))[:: -1 if reverse else 1]
        gaps = np.nan_to_num(np.hypot(*(poses[order, :2] - nav.pose[:2]).T), nan=np.inf)
        start, mismatch = int(gaps.argmin()) if resume else 0, 0.0
        for lap in itertools.count() if laps == 0 else range(laps):
            mismatch = yield from _lap(nav, journey, route, poses, order[start:], lap)
            journey, start = Journey(nav), 0
            _consolidate(nav)
        return {"arrived": True, "pose": nav.pose_json(), "mismatch": round(mismatch, 4)}


def goto_pose(nav: Navigator, x: float, y: float, heading: float | None = None) -> Job:
    nav.require_coordinates("Going to a pose")
    require_map(nav)
    journey, pose = Journey(nav), np.array([x, y, heading or 0.0])
    if not (yield from dock(nav, journey, pose, face=heading is not None)):
        gap = math.dist(nav.pose[:2], pose[:2]) if nav.oriented else math.nan
        raise Fault("blocked", f"The robot could come no nearer than {gap:.2f} m to that pose.")
    _consolidate(nav)
    return {"arrived": True, "pose": nav.pose_json()}


def preview(nav: Navigator, route: Route) -> Json:
    """The places that have the route's last sensation, and the way that would be taken."""
    nav.require_coordinates("A dry run")
    require_map(nav)
    poses = _poses(nav, route)
    places = _places(nav, route, len(poses) - 1, poses[-1])[:10]
    poses[-1] = places[0].pose
    path = poses[~np.isnan(poses[:, 0]), :2]
    flood = None
    if nav.oriented:
        flood = ways.toward(nav.map.floor, Journey(nav).prices(), path[0], nav.pose)
        path = np.r_[flood.path(nav.pose), path[1:]] if flood else path[:0]
    return {
        "places": [pose_json(place.pose) | {"fit": round(place.fit, 2)} for place in places],
        "path": path.round(2).tolist(),
        "length": round(ways.length(path), 2) if flood else None,
        "reachable": flood is not None if nav.oriented else None,
    }


@contextmanager
def _some_map(nav: Navigator, route: Route) -> Iterator[None]:
    """With no map, a recorded route is its own, for as long as the errand lasts."""
    if nav.mapped or route.steps is None or len(route.steps) < 3:
        require_map(nav)
        yield
        return
    borrowed = wire(nav.profile, nav.methods, None, nav.heartbeat)
    replay.learn_steps(borrowed.map, route.steps, route.sensations)
    with nav.borrowing(borrowed):
        yield


def _poses(nav: Navigator, route: Route) -> Vector:
    """Where each sensation is; nan for one that is looked for when its turn comes."""
    if route.states is not None and len(route.states) > 1:
        if route.map_id != nav.map.id:
            raise Fault(
                "other_map",
                "This route of states was recorded on another map. Choose that map, or record "
                "the route as sensations, which outlive their map.",
            )
        return route.states.copy()
    if len(route.sensations) == 1 or any(map(is_partial, route.sensations)):
        return np.full((len(route.sensations), 3), np.nan)
    if nav.parts.plan:
        return nearest.along(nav.parts.plan, nav.map, route)
    return sequence.match(nav.map, route)


def _stops(route: Route, poses: Vector) -> Vector:
    """Which sensations are checked by sensing. The others are only passed."""
    if np.isnan(poses).all():
        return np.ones(len(poses), bool)
    apart = np.r_[True, np.hypot(*np.diff(poses[:, :2], axis=0).T) > LANDMARK_M, True]
    return apart[:-1] & apart[1:]


def _places(nav: Navigator, route: Route, index: int, known: Vector | None = None) -> list[Place]:
    if known is not None and not np.isnan(known[0]):
        return [Place(known, 1.0)]
    places = nav.parts.planner(nav.map, nav.pose if nav.oriented else None, route.sensations[index])
    if not places:
        raise sequence.nowhere(route, index)
    return places


def _lap(
    nav: Navigator, journey: Journey, route: Route, poses: Vector, order: Vector, lap: int
) -> Steps[float]:
    stops, mismatch, intended = _stops(route, poses), 0.0, None
    for count, index in enumerate(order):
        nav.progress = {"fraction": count / len(order)} | ({"lap": lap + 1} if lap else {})
        if stops[index] or index == order[-1]:
            yield from journey.settle()
            places = _places(nav, route, index, poses[index])
            mismatch = yield from arrive(nav, journey, route.sensations[index], places)
            intended = None
        elif not np.isnan(poses[index, 0]):
            intended = yield from _pass(nav, journey, poses[index], intended)
    return mismatch


def _pass(
    nav: Navigator, journey: Journey, pose: Vector, intended: Vector | None
) -> Steps[Vector | None]:
    """Pass one way point, recovering from misses as the method says. Return the state meant."""
    recovery = nav.methods.recovery
    yield from journey.settle()
    state = intended if recovery == "ignore" and intended is not None else nav.pose
    gap = math.dist(state[:2], pose[:2])
    if gap < PASSED_M / 2:
        return state
    move = journey.toward(pose, state)
    room = nav.reach(np.array([move.turn]), move.forward < 0)[0]
    if gap < LANDMARK_M and room >= min(gap, LONGEST_MOVE_M) - PASSED_M / 2:
        yield move._replace(forward=math.copysign(min(abs(move.forward), room), move.forward))
        if recovery != "retry":
            return nav.map.topology.move(state, nav.last_step)
    try:
        yield from journey.go(pose, PASSED_M)
    except Fault as fault:  # a later point may still be open
        if fault.kind not in ("no_way", "blocked"):
            raise
    return None


def _consolidate(nav: Navigator) -> None:
    if nav.lifelong:
        nav.lifelong.consolidate()
        nav.unsaved += 1  # T has learned, if nothing else
