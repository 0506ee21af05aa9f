"""Matching a route as a sequence, so that its neighbours tell look-alike stretches apart."""

import numpy as np

from cnmd.faults import Fault
from cnmd.orienting.narrowing import Narrowing
from cnmd.orienting.tracking import TEMPER, Fix, locate
from cnmd.planning.goals import LEAST_FIT, Place, search
from cnmd.predictive.geometry import Geometry
from cnmd.predictive.map import PredictiveMap
from cnmd.route import Route
from cnmd.space import LONGEST_MOVE_M, Vector, between, wrap

# In units of fit, as in `Place`.
STRIDE = 0.25  # the price of a stride that no single move makes
LEAP = 0.6  # the most that any jump costs: a typed route may name places far apart
SIDESTEP = 0.15  # the price of arriving sideways, which wheels do not
KEPT = 25


def nowhere(route: Route, index: int) -> Fault:
    which = f"Sensation {index + 1}" if len(route.sensations) > 1 else "The sensation"
    return Fault(
        "no_match",
        f"{which} matches no place of the map. If it is on this floor, `cnmctl learn` may "
        "not have been there; otherwise choose its map with `cnmctl map use`.",
    )


def match(chart: PredictiveMap, route: Route) -> Vector:
    """The pose of each sensation."""
    poses = None if route.steps is None else _by_steps(chart, route.steps, route.sensations)
    return _by_neighbours(chart, route) if poses is None else poses


def _by_steps(chart: PredictiveMap, steps: Vector, sensations: Vector) -> Vector | None:
    """Orient along the route, then smooth: back from its end, and forth from its start."""
    wheels = Geometry(variable=True)  # the wheels of the day on which it was recorded
    belief = Narrowing(chart, wheels)
    for step, sensation in zip(steps, sensations, strict=True):
        belief.update(step, sensation)
    if not belief.oriented:
        return None
    end = belief.hypotheses[0]
    back = [Fix(end.pose, end.covariance, 0.0, 0.0)]
    for step, sensation in zip(steps[:0:-1], sensations[-2::-1], strict=True):
        later = back[-1]
        undone = between(wheels.move(np.zeros(3), step), np.zeros(3))
        pose, prior = Geometry(variable=False).predict(later.pose, later.covariance, undone)
        back.append(locate(chart.description, pose, prior, sensation))
    fits = np.array([fix.evidence for fix in back[1:]]) / TEMPER / chart.usual_score
    if np.mean(fits < LEAST_FIT) > 0.15:
        return None
    return np.array([fix.pose for fix in reversed(back)])


def _by_neighbours(chart: PredictiveMap, route: Route) -> Vector:
    """Viterbi, over the places that have each sensation. One that none has is passed over."""
    stages: list[tuple[int, Vector, Vector]] = []
    totals, last = np.zeros(1), None
    for index, sensation in enumerate(route.sensations):
        places: list[Place] = search(chart, None, sensation)[:KEPT]
        if last is not None:
            places += search(chart, None, sensation, last[np.argsort(-totals)[:4]])
        chart.heartbeat()
        if not places:
            if (
                index + 1 == len(route.sensations)
                or index + 1 - len(stages) > len(route.sensations) / 8
            ):
                raise nowhere(route, index)
            continue
        poses = np.array([place.pose for place in places])
        through = totals - (np.zeros((len(poses), 1)) if last is None else _price(last, poses))
        totals = through.max(axis=1) + [place.fit for place in places]
        stages.append((index, poses, through.argmax(axis=1)))
        last = poses
    matched, choice = np.full((len(route.sensations), 3), np.nan), int(totals.argmax())
    for index, poses, before in reversed(stages):
        matched[index], choice = poses[choice], int(before[choice])
    return matched


def _price(before: Vector, after: Vector) -> Vector:
    stride = (after[:, None, :2] - before[:, :2]) @ [1, 1j]
    aside = np.abs((stride * np.exp(-1j * after[:, None, 2])).imag)
    turned = np.abs(wrap(after[:, None, 2] - before[:, 2]))
    price = STRIDE * np.maximum(np.abs(stride) / LONGEST_MOVE_M - 1.2, 0) + 0.02 * turned
    return np.asarray(np.minimum(price + SIDESTEP * np.minimum(aside / 0.2, 2), LEAP))
