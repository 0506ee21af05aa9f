"""Correlative matching of one submap against others, over shifts and turns."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cnmd.kernel import kernel
from cnmd.slam.scans import Scans
from cnmd.space import Array, Vector, between, compose

_FACINGS = 8
"""The two sides of a wall are different things, so surfaces are kept by the way that they face."""
_FINEST_CELL_M, _COARSEST_CELL_M = 0.1, 0.25
_SHIFTS = 30
"""Cells either way; a wider search takes coarser cells."""
_SPACING_M, _FREE_CELL_M = 0.25, 0.15
"""There is one sample for so much surface, however often it echoed, and for every other cell."""
_HITS_A_PASS = 2.0
"""An echo from where pulses often pass was a passer-by. Kept, those would match anything."""
_FREE_GAIN = 0.1
"""Free space on free space. A surface on a surface earns 1, and either on the other loses 1."""
_TEMPERATURE, _TEMPERATURE_SHARE = 3.0, 0.04
"""Neighbouring samples err together: so many, and a share of the score, make one nat."""
_LEAST_SCORE, _SCORE_A_NAT = 10.0, 6.0
_EDGE_COST = 2.0
"""In nats, of a shift to the edge of the search, so that the nearest of like places wins."""
_SHARP_M, _VAGUEST_M = 1.0, 100.0
"""A peak much wider than the first is a plain corridor, and its middle means nothing."""
_CHANCE_AGREEMENT = 0.65
"""The score, as a share of the samples that meet anything, that wrong places often reach."""


class Submap:
    """Some scans' surfaces and free space, in the frame of `centre`."""

    def __init__(self, scans: Scans, which: Array, poses: Vector, centre: Vector) -> None:
        self.centre = centre.copy()
        contacts = scans.contacts.rows[which]
        rows, beams = np.nonzero(np.isfinite(contacts[:, :, 0]))
        robots = between(centre, poses[which])[rows]
        self.scans = which[rows]
        self.surfaces = compose(robots, contacts[rows, beams])
        self._sonars = compose(robots, scans.mounts.rows[self.scans, beams])
        self.radius = float(np.hypot(*self.surfaces[:, :2].T).max(initial=0))

    def raster(self, cell: float, half: int) -> tuple[Array, Array]:
        """What a sample earns in each cell, and which surfaces last.

        There is a layer for each facing, then one for free space.
        """
        size = 2 * half + 1
        sonars, surfaces = (
            np.ascontiguousarray(each[:, :2] / cell + half)
            for each in (self._sonars, self.surfaces)
        )
        hits, passes = np.zeros((2, size, size), "f4")
        _trace(sonars, surfaces, hits, passes)
        rows, columns = np.clip(np.round(surfaces), 0, size - 1).astype(int).T
        lasting = hits[rows, columns] >= _HITS_A_PASS * passes[rows, columns]
        layers = np.zeros((_FACINGS + 1, size, size), "f4")
        _draw(surfaces[lasting], _facings(self.surfaces[lasting, 2]), layers)
        # Lasting echoes outrank passes, as a pulse that glances off a wall seems to go through it.
        free = np.minimum(passes, 1) * (layers[-1] < 0.05)
        layers[:-1] -= free
        layers[-1] = _FREE_GAIN * free - layers[-1] ** 2
        return layers, lasting

    @cached_property
    def samples(self) -> tuple[Vector, Vector]:
        """Evenly spread points: on the surfaces, with their headings, and in free space."""
        half = int(self.radius / _FREE_CELL_M) + 2
        layers, lasting = self.raster(_FREE_CELL_M, half)
        free = np.argwhere(layers[-1, ::2, ::2] >= 0.99 * _FREE_GAIN)
        surfaces = self.surfaces[lasting]
        cells = np.round(surfaces / [_SPACING_M, _SPACING_M, math.pi / 2])
        _, first = np.unique(cells @ [1e6, 1e3, 1], return_index=True)
        return surfaces[first], (2 * free - half).astype(float) * _FREE_CELL_M


class Match(NamedTuple):
    pose: Vector
    """Where the new submap's centre belongs."""
    covariance: Vector
    """Of that pose, in its own frame. Along a plain corridor it is vast."""
    worth: float
    """The evidence that the two are one place, in nats."""
    new_scans: Array
    old_scans: Array
    """The scan of each echo that meets one of the other submap."""

    def carried(self, step: Vector) -> tuple[Vector, Vector]:
        """The pose and covariance of what lies `step` from the centre."""
        lever = np.array([[1, 0, -step[1]], [0, 1, step[0]], [0, 0, 1]])
        return compose(self.pose, step), _turned(lever @ self.covariance @ lever.T, step[2])


def match(new: Submap, old: Submap, reach: float, turn: float) -> Match:
    """Search for the new submap, `reach` metres and `turn` radians either way of `old.centre`."""
    surfaces, free = new.samples
    cell = min(max(reach / _SHIFTS, _FINEST_CELL_M), _COARSEST_CELL_M)
    points = np.concatenate([surfaces[:, :2], free[:: round(cell / _FINEST_CELL_M)]]) @ [1, 1j]
    shifts, pitch = int(reach / cell), cell / max(2.0, 1.2 * np.abs(points).mean())
    half = int(np.abs(points).max() / cell) + shifts + 2
    layers, _ = old.raster(cell, half)
    turns = np.arange(-int(turn / pitch) - 1, int(turn / pitch) + 2) * pitch
    places = np.exp(1j * turns[:, None]) * points / cell
    cells = np.full((*places.shape, 3), _FACINGS)
    cells[:, : len(surfaces), 0] = np.round(_facings(surfaces[:, 2] + turns[:, None])) % _FACINGS
    cells[:, :, 1], cells[:, :, 2] = np.round([places.real, places.imag]) + half - shifts
    scores = np.zeros((len(turns), 2 * shifts + 1, 2 * shifts + 1), "f4")
    _correlate(layers, cells, scores)

    aside = np.linspace(-1, 1, 2 * shifts + 1, dtype="f4") ** 2
    tops = scores.max(axis=0)
    tops -= _EDGE_COST * _temperature(tops.max()) * (aside + aside[:, None])
    row, column = np.unravel_index(tops.argmax(), tops.shape)
    best = np.array([scores[:, row, column].argmax(), row, column])
    layer, x, y = cells[best[0]].T
    earned = layers[layer, x + best[1], y + best[2]]
    score = float(earned.sum())
    agreement = score / (float(np.abs(earned).sum()) + 1e-9)
    worth = score / _SCORE_A_NAT * (agreement - _CHANCE_AGREEMENT) / (1 - _CHANCE_AGREEMENT)
    if score < _LEAST_SCORE or worth <= 0:
        return Match(old.centre, np.eye(3), 0.0, new.scans[:0], old.scans[:0])
    peak, covariance = _peak(scores, best)
    units, order = np.array([cell, cell, pitch]), [1, 2, 0]
    step = (peak - np.array(scores.shape) // 2)[order] * units
    covariance = covariance[np.ix_(order, order)] * np.outer(units, units)
    variances, axes = np.linalg.eigh(covariance[:2, :2])
    covariance[:2, :2] += (axes * np.minimum(variances**3 / _SHARP_M**4, _VAGUEST_M**2)) @ axes.T
    ours, theirs = (
        np.round(each[:, :2] / _SPACING_M).astype(int) @ [512, 1]
        for each in (compose(step, new.surfaces), old.surfaces)
    )
    return Match(
        compose(old.centre, step),
        _turned(covariance, step[2]),
        worth,
        new.scans[np.isin(ours, theirs, kind="table")],
        old.scans[np.isin(theirs, ours, kind="table")],
    )


def _temperature(score: float) -> float:
    return _TEMPERATURE + _TEMPERATURE_SHARE * score


def _peak(scores: Array, best: Array) -> tuple[Vector, Vector]:
    """The centre of the best peak, and the covariance about it of all that score well; in cells."""
    score = scores[tuple(best)]
    temperature = _temperature(score)
    likely = np.argwhere(scores > score - 6 * temperature)
    weights = np.exp((scores[tuple(likely.T)] - score) / temperature)
    close = weights * (np.abs(likely - best).max(axis=1) <= 2)
    peak = close @ likely / close.sum()
    covariance = (likely - peak).T * weights @ (likely - peak) / weights.sum() + np.eye(3) / 9
    # What the bounds of the search alone would give is no evidence, and is taken out again.
    bounds = np.outer(scores.shape, scores.shape) / 25
    precisions, axes = np.linalg.eigh(np.linalg.inv(covariance / bounds))
    return peak, (axes / np.maximum(precisions - 1, 1e-4)) @ axes.T * bounds


def _turned(covariance: Vector, turn: float) -> Vector:
    cos, sin = math.cos(turn), math.sin(turn)
    frame = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    return np.asarray(frame @ covariance @ frame.T)


def _facings(headings: Vector) -> Vector:
    return headings * (_FACINGS / math.tau) % _FACINGS


@kernel
def _trace(sonars: Vector, surfaces: Vector, hits: Array, passes: Array) -> None:
    """Count the echoes within a cell of each cell, and about how many rays pass through it."""
    size = len(passes)
    for i in range(len(surfaces)):
        x, y = surfaces[i, 0], surfaces[i, 1]
        dx, dy = sonars[i, 0] - x, sonars[i, 1] - y
        length = math.sqrt(dx * dx + dy * dy)
        for k in range(2, int(length) + 1):
            row, column = int(x + dx * k / length + 0.5), int(y + dy * k / length + 0.5)
            if 0 < row < size - 1 and 0 < column < size - 1:
                passes[row, column] += 0.25
                passes[row - 1, column] += 0.25
                passes[row + 1, column] += 0.25
                passes[row, column - 1] += 0.25
                passes[row, column + 1] += 0.25
        for row in range(max(0, round(x) - 1), min(size, round(x) + 2)):
            for column in range(max(0, round(y) - 1), min(size, round(y) + 2)):
                hits[row, column] += 1


@kernel
def _draw(surfaces: Vector, facings: Vector, layers: Array) -> None:
    """Blur each surface by about a cell, into the layers of nearby facings and into the last."""
    size = layers.shape[1]
    bells = np.empty((2, 6))
    for i in range(len(surfaces)):
        top, left = max(0, int(surfaces[i, 0]) - 2), max(0, int(surfaces[i, 1]) - 2)
        rows = min(size, int(surfaces[i, 0]) + 4) - top
        columns = min(size, int(surfaces[i, 1]) + 4) - left
        if rows <= 0 or columns <= 0:
            continue
        for k in range(6):
            dx, dy = top + k - surfaces[i, 0], left + k - surfaces[i, 1]
            bells[0, k], bells[1, k] = math.exp(-dx * dx / 2.5), math.exp(-dy * dy / 2.5)
        for facing in range(int(facings[i]) - 1, int(facings[i]) + 4):
            layer, gain = facing % _FACINGS, min(1.0, 2 - abs(facing - facings[i]))
            if facing == int(facings[i]) + 3:
                layer, gain = _FACINGS, 1.0
            for row in range(rows):
                for column in range(columns):
                    cell = layer, top + row, left + column
                    layers[cell] = max(layers[cell], gain * bells[0, row] * bells[1, column])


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
