"""Echoes from where the map has open floor: a shut door, a person, a moved chair.

One such thing fills a run of beams, and looks just like a wall somewhere else. While the pose is
sharp, those beams are better left out than believed.
"""

from typing import NamedTuple

import numpy as np

from cnmd.predictive.map import PredictiveMap
from cnmd.space import Array, Vector, compose

OPEN_M = 0.12  # an echo this far from every solid, beyond the pose's own doubt, is of none
MOST_SHARE = 0.4  # with more such beams, it is the pose that is wrong
ARC = np.array([-0.3, 0.0, 0.3])  # of the cone
SAME_THING_RAD, SAME_THING_M = 0.6, 0.35  # a door's ends are beside its frame, and not in the open


class Intruders(NamedTuple):
    beams: Array
    points: Vector
    too_many: bool
    """If so, none is named."""


def find(chart: PredictiveMap, pose: Vector, covariance: Vector, sensation: Vector) -> Intruders:
    heard = np.flatnonzero(np.isfinite(sensation))
    x, y, axes = compose(pose, chart.sonar.mounts[heard]).T
    ranges = sensation[heard, None]
    arcs = ranges * np.exp(1j * (axes[:, None] + ARC * chart.field.cone))
    points = np.stack([x[:, None] + arcs.real, y[:, None] + arcs.imag], axis=-1)
    doubt = np.sqrt(covariance[0, 0] + covariance[1, 1] + covariance[2, 2] * ranges**2)
    cells = chart.floor.cells(points)
    known = chart.floor.covered[cells]
    strange = (known & (chart.floor.clearance[cells] > OPEN_M + doubt)).all(axis=1)
    beams = np.zeros(len(sensation), bool)
    if too_many := bool(strange.sum() > MOST_SHARE * len(sensation)):
        strange[:] = False
    beside = np.cos(axes[:, None] - axes[strange]) > np.cos(SAME_THING_RAD)
    beside &= np.abs(ranges - ranges[strange].T) < SAME_THING_M
    beams[heard] = strange | (beside.sum(axis=1) > 1)
    return Intruders(beams, points[strange].reshape(-1, 2), too_many)
