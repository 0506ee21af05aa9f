"""Moving until the robot knows where it is."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from cnmd.faults import Fault
from cnmd.jobs.empirical import Errand
from cnmd.jobs.job import Job, Steps
from cnmd.jobs.manual import warm_guard
from cnmd.jobs.navigator import Navigator
from cnmd.jobs.pursue import pursue
from cnmd.planning import steering, ways
from cnmd.planning.informative import telling_place
from cnmd.space import Move, Vector, between, compose

MOST_SCANS = 200
PLAUSIBLE_FIT = 0.45  # below this no hypothesis is worth steering by
CLOSE_RIVAL = 12.0  # nats
FRUITLESS_SCANS = 25  # with nowhere left that tells the hypotheses apart
CRAMPED_SCANS = 12

Policy = Callable[[Navigator], Iterator[Move]]


def orient(nav: Navigator) -> Job:
    if nav.parts.codes:
        return (yield from Errand(nav).orient())
    require_map(nav)
    nav.belief.forget()
    yield Move()
    yield from settle(nav)
    return {"pose": nav.pose_json(), "steps": nav.scans}


def require_map(nav: Navigator) -> None:
    if not nav.mapped:
        raise Fault("no_map", "There is no map yet. Run `cnmctl learn`, or `cnmctl map import`.")


def settle(nav: Navigator) -> Steps[None]:
    """Return as soon as the robot is oriented."""
    yield from warm_guard(nav)
    policy, still = POLICIES[nav.methods.policy](nav), 0
    for _ in range(MOST_SCANS):
        if nav.oriented:
            return
        yield next(policy)
        still = 0 if nav.last_step[:2].any() else still + 1
        if still > CRAMPED_SCANS * (1 if nav.methods.policy == "informative" else 3):
            raise Fault(
                "cramped",
                "The robot has no safe move by which to find out where it is. Clear the floor "
                "around it, or carry it away from walls and keep-out zones.",
            )
    if not nav.oriented:
        raise _ambiguous(nav) if nav.belief.fit > PLAUSIBLE_FIT else _lost()


def _ambiguous(nav: Navigator) -> Fault:
    places = "; ".join(
        f"({h.pose[0]:.1f}, {h.pose[1]:.1f}) facing {math.degrees(h.pose[2]):.0f} degrees"
        for h in nav.belief.hypotheses[:4]
    )
    return Fault(
        "ambiguous",
        f"The robot cannot tell these places apart: {places}. Stand something on the floor that "
        "breaks the symmetry, and learn it again.",
    )


def _lost() -> Fault:
    return Fault(
        "lost",
        f"Nothing in {MOST_SCANS} scans matched the map. Carry the robot to a part of the floor "
        "that it knows, or choose another map with `cnmctl map use NAME`.",
    )


def random_walk(nav: Navigator) -> Iterator[Move]:
    while True:
        runs = nav.reach(steering.TURNS)
        roomy = np.flatnonzero(runs >= max(0.6 * runs.max(), steering.SHORTEST_M))
        if len(roomy):
            choice = nav.rng.choice(roomy)
            yield Move(float(steering.TURNS[choice]), float(runs[choice]))
        else:
            yield steering.widest(nav.reach)


def informative(nav: Navigator) -> Iterator[Move]:
    """Steer, as if the best hypothesis were right, to where its rivals would be found out."""
    track: list[Vector] = []
    flood, leader, fruitless = None, None, 0
    while True:
        track.append(nav.odometry)
        live = nav.belief.hypotheses
        if not live or nav.belief.fit < PLAUSIBLE_FIT:
            flood = None
        elif (
            flood is None
            or leader not in live[:3]
            or math.dist(leader.pose[:2], flood.source) < 0.3
        ):
            leader = live[0]
            visited = compose(leader.pose, between(nav.odometry, np.array(track)))
            flood, telling = _look_for(nav, visited)
            fruitless = 0 if telling else fruitless
        fruitless += 1
        if flood and not telling and fruitless > FRUITLESS_SCANS and len(live) > 1:
            raise _ambiguous(nav)
        move = steering.steer(leader.pose, flood, nav.reach, nav.body) if flood and leader else None
        if move is None or abs(move.forward) < 0.08:
            if flood and leader:  # as good as visited, since it cannot be reached
                aim = between(leader.pose, np.r_[flood.source, 0])
                track.append(compose(nav.odometry, aim))
            flood, move = None, _wander(nav, track)
        elif not telling:
            flood = None
        yield move


def _look_for(nav: Navigator, visited: Vector) -> tuple[ways.Flood | None, bool]:
    """The way to a telling place; failing that, to one that the map knows well."""
    chart, live = nav.map, nav.belief.hypotheses
    price = ways.known_prices(chart.floor, nav.body.radius, np.empty((0, 2)), nav.fence, nav.pose)
    rivals = [h for h in live if h.weight > live[0].weight - CLOSE_RIVAL]
    target = telling_place(chart, rivals, price, visited) if len(rivals) > 1 else None
    telling = target is not None
    if target is None:
        ahead = compose(nav.pose, np.array([0.8, 0, 0]))
        known = chart.samples.poses[np.argsort(chart.samples.distances(ahead))[:60], :2]
        gaps = np.linalg.norm(known[:, None] - visited[:, :2], axis=2).min(axis=1)
        fresh = known[(gaps > 0.5) & (price[chart.floor.cells(known)] < 2)]
        if not len(fresh):
            fresh = known[np.hypot(*(known - nav.pose[:2]).T) > 0.5]
        if not len(fresh):
            return None, False
        target = fresh[0]
    flood = ways.toward(chart.floor, price, target, nav.pose)
    return flood, telling


def _wander(nav: Navigator, track: list[Vector]) -> Move:
    """A long safe move, away from where the robot has been."""
    runs = nav.reach(steering.TURNS)
    if runs.max() < 0.1:
        return steering.widest(nav.reach)
    been = between(nav.odometry, np.array(track))[:, :2] @ [1, 1j]
    familiar = np.exp(-(np.abs(np.exp(1j * steering.TURNS)[:, None] - been) ** 2) / 0.5).sum(axis=1)
    worth = np.where(
        runs >= 0.1, runs - 0.15 * np.sqrt(familiar) - 0.03 * np.abs(steering.TURNS), -99
    )
    return Move(float(steering.TURNS[worth.argmax()]), float(runs[worth.argmax()]))


POLICIES: dict[str, Policy] = {"informative": informative, "pursuit": pursue, "random": random_walk}
