"""Correlative matching of one stretch of scans against others, over shifts and turns."""

import math
from typing import NamedTuple

import numpy as np

from cnmd.kernel import kernel
from cnmd.learning.survey.scans import Scans
from cnmd.space import Array, Vector, between, compose

_FACINGS = 8
"""The two sides of a wall are different things, so surfaces are kept by the way that they face."""
_FINEST_CELL_M, _COARSEST_CELL_M = 0.1, 0.25
_SHIFTS = 30
"""Cells either way; a wider search takes coarser cells."""
_SPACING_M = 0.25
"""One sample for so much surface, however often it echoed."""
_CLASH = 1.0
"""The cost of a surface where the other side saw free space; a coincidence earns 1."""
_TEMPERATURE = 3.0
"""Neighbouring samples err together: so many make one nat of evidence."""


class Match(NamedTuple):
    pose: Vector
    """Where the stretch's centre belongs."""
    information: Vector
    """Of that pose, in its own frame. Along a plain corridor there is none."""
    score: float
    agreement: float
    """The score, as a share of the samples that overlap anything."""


def meeting(new: "Stretch", old: "Stretch", pose: Vector) -> tuple[Array, Array]:
    """The scans, once an echo, of each stretch's surfaces that meet the other's, `new` at `pose`."""
    ours = compose(between(old.centre, pose), new.surfaces)
    cells = [np.round(s[:, :2] / _SPACING_M) @ [1e4, 1] for s in (ours, old.surfaces)]
    return new.scans[np.isin(*cells)], old.scans[np.isin(*cells[::-1])]


class Stretch:
    """Some scans' surfaces and free space, in the frame of `centre`."""

    def __init__(self, scans: Scans, which: Array, poses: Vector, centre: Vector) -> None:
        self.centre = centre
        contacts = scans.contacts.rows[which]
        rows, sonars = np.nonzero(np.isfinite(contacts[:, :, 0]))
        robots = between(centre, poses[which, :3])[rows]
        self.surfaces = compose(robots, contacts[rows, sonars])
        self.scans = which[rows]
        self._sonars = compose(robots, scans.mounts.rows[which[rows], sonars])

    def raster(self, cell: float, half: int) -> Array:
        """What a sample earns in each cell: a layer for each facing, then one for free space."""
        size = 2 * half + 1
        layers, free = np.zeros((_FACINGS + 1, size, size), "f4"), np.zeros((size, size), "f4")
        _draw(
            np.ascontiguousarray(self._sonars[:, :2] / cell + half),
            np.ascontiguousarray(self.surfaces[:, :2] / cell + half),
            _facings(self.surfaces[:, 2]),
            layers,
            free,
        )
        solid = layers[-1].copy()
        free = np.minimum(free / 2, 1) * (solid < 0.05)
        layers[:-1] -= _CLASH * free
        layers[-1] = 0.1 * free - 1.0 * solid**2
        return layers

    def samples(self) -> tuple[Vector, Vector]:
        """Evenly spread points: on the surfaces, with their headings, and in free space."""
        cells = np.column_stack([self.surfaces[:, :2] / _SPACING_M, self.surfaces[:, 2] / 1.6])
        _, first = np.unique(np.round(cells) @ [1e6, 1e3, 1], return_index=True)
        half = int(np.abs(self.surfaces[:, :2]).max() / 0.15)
        free = self.raster(0.15, half)[-1, ::2, ::2] >= 0.99 * 0.1
        return self.surfaces[first], (2 * np.argwhere(free) - half) * 0.15


def match(samples: tuple[Vector, Vector], old: Stretch, reach: float, turn: float) -> Match:
    """Search `reach` metres and `turn` radians either way of `old.centre` for the samples' place."""
    surfaces, free = samples
    cell = min(max(reach / _SHIFTS, _FINEST_CELL_M), _COARSEST_CELL_M)
    points = np.concatenate([surfaces[:, :2], free[:: round(cell / _FINEST_CELL_M)]])
    radii = np.hypot(*points.T)
    shifts, pitch = int(reach / cell), cell / max(2.0, radii.mean() * 1.2)
    half = int(radii.max() / cell) + shifts + 2
    layers = old.raster(cell, half)
    turns = np.arange(-int(turn / pitch) - 1, int(turn / pitch) + 2) * pitch
    places = np.exp(1j * turns[:, None]) * (points @ [1, 1j]) / cell
    cells = np.full((*places.shape, 3), _FACINGS)
    cells[:, : len(surfaces), 0] = np.round(_facings(surfaces[:, 2] + turns[:, None])) % _FACINGS
    cells[:, :, 1], cells[:, :, 2] = np.round([places.real, places.imag]) + half - shifts
    scores = np.zeros((len(turns), 2 * shifts + 1, 2 * shifts + 1), "f4")
    _correlate(layers, cells, scores)

    best = np.unravel_index(scores.argmax(), scores.shape)
    layer, x, y = cells[best[0]].T
    earned = layers[layer, x + best[1], y + best[2]]
    score, temperature = float(scores[best]), _TEMPERATURE + 0.04 * float(scores[best])
    likely = np.argwhere(scores > score - 6 * temperature)
    weights = np.exp((scores[tuple(likely.T)] - score) / temperature)
    offsets = (likely - best)[:, [1, 2, 0]] * [cell, cell, pitch]
    close = weights * (np.abs(offsets / [cell, cell, pitch]).max(axis=1) < 2.5)
    offset = close @ offsets / close.sum()
    step = offset + [(best[1] - shifts) * cell, (best[2] - shifts) * cell, turns[best[0]]]
    covariance = (offsets - offset).T * weights @ (offsets - offset) / weights.sum()
    covariance += np.diag([cell / 3, cell / 3, pitch / 3]) ** 2
    # What the bounds of the search alone would give is no evidence.
    bounds = np.array([reach, reach, turn]) * 0.4
    values, vectors = np.linalg.eigh(np.linalg.inv(covariance / np.outer(bounds, bounds)))
    information = (vectors * np.maximum(values - 1, 1e-6)) @ vectors.T / np.outer(bounds, bounds)
    cos, sin = math.cos(step[2]), math.sin(step[2])
    frame = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    return Match(
        compose(old.centre, step),
        frame @ information @ frame.T,
        score,
        score / (float(np.abs(earned).sum()) + 1e-9),
    )


def _facings(headings: Vector) -> Vector:
    return headings * (_FACINGS / math.tau) % _FACINGS


@kernel
def _draw(sonars: Vector, surfaces: Vector, facings: Vector, layers: Array, free: Array) -> None:
    size = len(free)
    for i in range(len(surfaces)):
        x, y = surfaces[i, 0], surfaces[i, 1]
        dx, dy = sonars[i, 0] - x, sonars[i, 1] - y
        length = math.sqrt(dx * dx + dy * dy)
        for k in range(2, int(length) + 1):
            row, column = int(x + dx * k / length + 0.5), int(y + dy * k / length + 0.5)
            if 0 < row < size - 1 and 0 < column < size - 1:
                free[row, column] += 0.5
                free[row - 1, column] += 0.5
                free[row + 1, column] += 0.5
                free[row, column - 1] += 0.5
                free[row, column + 1] += 0.5
        for row in range(max(0, int(x) - 2), min(size, int(x) + 4)):
            for column in range(max(0, int(y) - 2), min(size, int(y) + 4)):
                near = math.exp(-((row - x) * (row - x) + (column - y) * (column - y)) / 2.5)
                layers[_FACINGS, row, column] = max(layers[_FACINGS, row, column], near)
                for facing in range(int(facings[i]) - 1, int(facings[i]) + 3):
                    gain = near * min(1.0, 2 - abs(facing - facings[i]))
                    layer = facing % _FACINGS
                    layers[layer, row, column] = max(layers[layer, row, column], gain)


@kernel
def _correlate(layers: Array, cells: Array, scores: Array) -> None:
    size = scores.shape[1]
    for turn in range(len(cells)):
        for i in range(cells.shape[1]):
            layer, x, y = cells[turn, i, 0], cells[turn, i, 1], cells[turn, i, 2]
            for row in range(size):
                source, target = layers[layer, x + row, y : y + size], scores[turn, row]
                for column in range(size):
                    target[column] += source[column]
