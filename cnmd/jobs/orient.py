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
from cnmd.orienting.belief import Hypothesis
from cnmd.planning import steering, ways
from cnmd.planning.informative import VISITED_M, familiar_place, telling_place
from cnmd.space import Move, Vector, between, compose

MOST_SCANS = 200
PLAUSIBLE_FIT = 0.45  # below this no hypothesis is worth steering by
CLOSE_RIVAL = 12.0  # nats
FRUITLESS_LEGS = 30  # places visited that did not tell the hypotheses apart
CRAMPED_SCANS = 12
LEG_SCANS = 12  # towards one telling place, before the choice is made again
USEFUL_M = 0.08  # a shorter move shows nothing new
STALE_M, TURN_M = 0.15, 0.03  # the length of run that is worth one past visit, or a radian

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
    visited: list[Vector] = []  # by odometry, which holds under every hypothesis
    fruitless = 0
    while True:
        visited.append(nav.odometry)
        live, flood, telling = nav.belief.hypotheses, None, False
        if live and nav.belief.fit > PLAUSIBLE_FIT:
            rivals = [h for h in live if h.weight > live[0].weight - CLOSE_RIVAL]
            flood, telling = _look_for(nav, rivals, visited)
            fruitless += len(rivals) > 1
        if fruitless > FRUITLESS_LEGS:
            raise _ambiguous(nav)
        if flood is None:
            yield _wander(nav, visited)
        else:
            yield from _follow(nav, live[0], flood, visited, LEG_SCANS if telling else 1)


def _look_for(
    nav: Navigator, rivals: list[Hypothesis], visited: list[Vector]
) -> tuple[ways.Flood | None, bool]:
    """The way to a telling place, and True; failing that, to one that the map knows well."""
    chart = nav.map
    been = compose(nav.pose, between(nav.odometry, np.array(visited)))
    price = ways.known_prices(chart.floor, nav.body.radius, np.empty((0, 2)), nav.fence, nav.pose)
    telling = telling_place(chart, rivals, price, been)
    target = familiar_place(chart, nav.pose, price, been) if telling is None else telling
    flood = None if target is None else ways.toward(chart.floor, price, target, nav.pose)
    return flood, flood is not None and telling is not None


def _follow(
    nav: Navigator, leader: Hypothesis, flood: ways.Flood, visited: list[Vector], scans: int
) -> Iterator[Move]:
    """Go down a flood for as long as the hypothesis behind it stays among the best."""
    for _ in range(scans):
        move = steering.steer(leader.pose, flood, nav.reach, nav.body)
        if move is None or abs(move.forward) < USEFUL_M:
            # It cannot be reached, which is as good as visited.
            visited.append(compose(nav.odometry, between(leader.pose, np.r_[flood.source, 0])))
            yield _wander(nav, visited)
            return
        yield move
        visited.append(nav.odometry)
        live = nav.belief.hypotheses
        believed = leader in live and leader.weight > live[0].weight - CLOSE_RIVAL / 2
        if not believed or math.dist(leader.pose[:2], flood.source) < VISITED_M:
            return


def _wander(nav: Navigator, visited: list[Vector]) -> Move:
    """A long safe move, away from where the robot has been."""
    turns, runs = steering.TURNS, nav.reach(steering.TURNS)
    if runs.max() < USEFUL_M:
        return steering.widest(nav.reach)
    been = between(nav.odometry, np.array(visited))[:, :2] @ [1, 1j]
    ahead = np.exp(1j * turns)[:, None]  # a metre off, in each direction
    staleness = np.sqrt(np.exp(-2 * np.abs(ahead - been) ** 2).sum(axis=1))
    worth = np.where(runs < USEFUL_M, -np.inf, runs - STALE_M * staleness - TURN_M * np.abs(turns))
    return Move(float(turns[worth.argmax()]), float(runs[worth.argmax()]))


POLICIES: dict[str, Policy] = {"informative": informative, "pursuit": pursue, "random": random_walk}
