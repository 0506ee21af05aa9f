"""Errands: to a sensation, along a route, or to a pose."""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from cnmd.faults import Fault
from cnmd.jobs import replay
from cnmd.jobs.arrive import arrive
from cnmd.jobs.dock import dock, out_of_reach
from cnmd.jobs.empirical import Errand
from cnmd.jobs.job import Job, Json, Steps, pose_json
from cnmd.jobs.navigator import Navigator
from cnmd.jobs.orient import require_map
from cnmd.jobs.repeat import Repeat
from cnmd.jobs.travel import OBSTACLES, Journey
from cnmd.jobs.wiring import wire
from cnmd.planning import goals, retrace, ways
from cnmd.planning.itinerary import Itinerary
from cnmd.predictive import panorama
from cnmd.route import Route
from cnmd.space import Array

POSE_ATTEMPTS = 2
ON_ROUTE_FIT = 0.55
SHOWN_PLACES = 10


def goto_sensation(
    nav: Navigator, route: Route, reverse: bool = False, laps: int = 1, resume: bool = False
) -> Job:
    if nav.parts.codes:
        return (yield from Errand(nav).goto(route, reverse, laps, resume))
    with _some_map(nav, route, reverse, resume) as itinerary:
        order = itinerary.order(reverse)
        if nav.methods.planning == "search":  # refuse before moving
            for index in order[itinerary.stops[order] | (order == order[-1])]:
                itinerary.places(int(index), None)
        yield from Journey(nav).settle()
        start = itinerary.nearest(order, nav.pose) if resume else 0
        result: Json = {}
        for lap in itertools.count() if laps == 0 else range(laps):
            with _learning_from(nav):
                result = yield from _lap(nav, itinerary, order[start:], lap)
            start = 0
        return {"arrived": True, "pose": nav.pose_json()} | result


def goto_pose(nav: Navigator, x: float, y: float, heading: float | None = None) -> Job:
    nav.require_coordinates("Going to a pose")
    require_map(nav)
    journey, pose = Journey(nav), np.array([x, y, heading or 0.0])
    with _learning_from(nav):
        for _ in range(POSE_ATTEMPTS):
            if (yield from dock(nav, journey, pose, face=heading is not None)):
                return {"arrived": True, "pose": nav.pose_json()}
        raise out_of_reach(nav, pose if heading is not None else np.r_[x, y, nav.pose[2]])


def preview(nav: Navigator, route: Route) -> Json:
    """The places that have the route's last sensation, and the way that would be taken."""
    nav.require_coordinates("A dry run")
    require_map(nav)
    itinerary, floor = _itinerary(nav, route), nav.map.floor
    here = nav.pose if nav.oriented else None
    price = None if here is None else Journey(nav).prices()
    path, reachable = [] if here is None else [here[:2]], True
    order = itinerary.order()
    for index in order:
        point = itinerary.poses[index]
        if itinerary.stops[index] or index == order[-1]:
            places = itinerary.places(int(index), here)
            if goals.is_partial(route.sensations[index]) and price is not None:
                places = goals.handiest(places, ways.Flood(floor, price, path[-1]))
            point = places[0].pose
        if price is None or (len(path) > 1 and not itinerary.stops[index]):
            path.append(point[:2])
        elif flood := ways.toward(floor, price, point, path[-1]):
            path.extend(flood.path(path[-1])[1:])
        else:
            reachable = False
        nav.heartbeat()
    return {
        "places": [pose_json(p.pose) | {"fit": round(p.fit, 2)} for p in places[:SHOWN_PLACES]],
        "path": np.round(path, 2).tolist() if reachable else [],
        "length": round(ways.length(np.array(path)), 2) if reachable and nav.oriented else None,
        "reachable": reachable if nav.oriented else None,
    }


def _itinerary(nav: Navigator, route: Route) -> Itinerary:
    return Itinerary(nav.map, route, nav.parts.planner, nav.parts.plan)


@contextmanager
def _some_map(nav: Navigator, route: Route, reverse: bool, resume: bool) -> Iterator[Itinerary]:
    """With no map, a recorded route is its own, for as long as the errand lasts."""
    steps, recorded = route.steps, len(route.sensations) > 1 and route.states is None
    if not nav.mapped and steps is None and recorded:
        steps = retrace.steps_between(nav.sonar, route.sensations, nav.heartbeat)
    if nav.mapped or steps is None or not recorded:
        require_map(nav)
        yield _itinerary(nav, route)
        return
    borrowed = wire(nav.profile, nav.methods, None, nav.heartbeat)
    chart = borrowed.map
    replay.learn_steps(chart, steps, route.sensations)
    poses = chart.samples.poses
    assert nav.sensation is not None
    start = poses[[-1 if reverse else 0]]
    places = goals.search(chart, None, nav.sensation, poses if resume else start)
    places = [place for place in places if place.fit > ON_ROUTE_FIT]
    if not places:
        raise Fault(
            "no_map",
            "There is no map, and the robot is not at this route's start. Carry it there, "
            "or run `cnmctl learn`.",
        )
    # Along a bare corridor the sensation says little, and the start is the best guess.
    pull = 0.0 if resume else 0.5
    here = max(places, key=lambda p: p.fit - pull * math.dist(p.pose[:2], start[0, :2]))
    with nav.borrowing(borrowed):
        nav.belief.place(here.pose, panorama.COVARIANCE / 4)
        itinerary = _itinerary(nav, replace(route, states=poses, map_id=chart.id))
        itinerary.known[:] = False  # one pass is too thin a map to vouch for a place
        yield itinerary


def _lap(nav: Navigator, itinerary: Itinerary, order: Array, lap: int) -> Steps[Json]:
    repeat, poses, mismatch, skipped = Repeat(nav), itinerary.poses, 0.0, 0
    for count, index in enumerate(order):
        nav.progress = {"fraction": count / len(order)} | ({"lap": lap + 1} if lap else {})
        if itinerary.stops[index] or index == order[-1]:
            yield from repeat.journey.settle()
            goal, places = itinerary.route.sensations[index], itinerary.places(index, nav.pose)
            mismatch = yield from arrive(nav, repeat.journey, goal, places, itinerary.known[index])
            repeat = Repeat(nav)
        else:
            skipped += not (yield from repeat.pass_by(poses[index], poses[order[count + 1]]))
    return {"mismatch": round(mismatch, 4), "skipped": skipped}


@contextmanager
def _learning_from(nav: Navigator) -> Iterator[None]:
    """An errand that fails has often met what has changed, so the map learns from that too."""
    try:
        yield
    except Fault as fault:
        if fault.kind in (*OBSTACLES, "not_found", "ambiguous"):
            _consolidate(nav)
        raise
    _consolidate(nav)


def _consolidate(nav: Navigator) -> None:
    if nav.lifelong:
        nav.lifelong.consolidate()
        nav.unsaved += 1  # T has learned, if nothing else
