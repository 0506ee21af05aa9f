"""Compiles or loads every kernel, so that no step of a job has to."""

from collections.abc import Callable

import numpy as np

from cnmd.jobs import replay
from cnmd.orienting.narrowing import Narrowing
from cnmd.planning import ways
from cnmd.predictive.map import PredictiveMap
from cnmd.sonar import Sonar


def warm_up(heartbeat: Callable[[], None]) -> None:
    """Learn, orient and plan in an imagined corridor."""
    bearings = np.arange(8) * np.pi / 4
    sonar = Sonar(np.c_[np.zeros((8, 2)), bearings], 0.4, 0.1, 2.0)
    sensation = np.array([np.inf, 1.0, 0.8, 1.0, np.inf, 1.0, 0.8, 1.0])
    step = np.array([0.2, 0.0, 0.0])
    chart = PredictiveMap(sonar, heartbeat=heartbeat)
    # To and fro, and for long enough that the survey looks for a loop.
    steps = np.tile([step] * 5 + [-step] * 5, (4, 1))
    replay.learn_steps(chart, steps, np.tile(sensation, (len(steps), 1)))
    belief = Narrowing(chart)
    belief.update(step, sensation)
    belief.place(np.zeros(3), replay.GIVEN_START)
    belief.update(step, sensation)
    nothing = np.empty((0, 2))
    price = ways.known_prices(chart.floor, 0.2, nothing, nothing, np.zeros(3))
    ways.Flood(chart.floor, price, step).path(np.zeros(3))
