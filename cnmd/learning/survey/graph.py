"""A pose graph whose loop closures can be outvoted.

Its cost, in nats, is the strain on the chain of steps plus that on each closure. A closure's share
levels off at its worth (the Geman-McClure loss), so one that does not fit stops pulling, yet is
kept, and pulls again if later evidence takes its side. Node 0 is fixed.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from cnmd.learning.survey.scans import Table
from cnmd.learning.survey.squares import FIXED, Squares, cauchy
from cnmd.space import Array, Vector, between

_SLIP_WIDTH = 1.7
_STRETCH_WIDTH = 2.0
_WIDTHS = np.array([_STRETCH_WIDTH, _STRETCH_WIDTH, _SLIP_WIDTH])
"""Of the chain's Cauchy loss, in standard deviations."""
_FITS = 12.0
"""A closure holds while its chi-square is less."""


class Graph:
    def __init__(self, heartbeat: Callable[[], None]) -> None:
        self._heartbeat = heartbeat
        self.steps, self.noises = np.zeros((0, 3)), np.zeros((0, 3))
        """The chain, from each node to the next."""
        self.ends = Table(2, dtype=int)
        self._steps, self._roots, self.worths = Table(3), Table(3, 3), Table()
        self._variances = Table(2)

    def __len__(self) -> int:
        return len(self.worths.rows)

    def close(self, old: int, new: int, step: Vector, information: Vector, worth: float) -> None:
        """Propose that `step` leads from node `old` to node `new`."""
        covariance = np.linalg.inv(information)
        self.ends.append(np.array([old, new]))
        self._steps.append(step)
        self._roots.append(np.linalg.cholesky(information).T)
        self._variances.append(np.array([covariance[0, 0] + covariance[1, 1], covariance[2, 2]]))
        self.worths.append(worth)

    def holding(self, nodes: Vector, fits=_FITS) -> Array:
        return (self._closure_errors(nodes)[0] ** 2).sum(axis=1) < fits

    def cost(self, nodes: Vector) -> float:
        strains = (_errors(nodes[:-1], nodes[1:], self.steps)[0] / self.noises) ** 2
        chain = _STRETCH_WIDTH**2 * (np.sqrt(1 + strains[:, :2] / _STRETCH_WIDTH**2) - 1).sum()
        chain += _SLIP_WIDTH**2 / 2 * np.log1p(strains[:, 2] / _SLIP_WIDTH**2).sum()
        strains, worths = (self._closure_errors(nodes)[0] ** 2).sum(axis=1) / 2, self.worths.rows
        return float(chain + (worths * strains / (worths + strains)).sum())

    def relax(self, nodes: Vector, heeded: Array, forced: int | None) -> Vector:
        """The minimum that is reached by first obeying one closure at any cost."""
        nodes = nodes.copy()
        columns = np.r_[[FIXED] * 3, : 3 * len(nodes) - 3].reshape(-1, 3)
        chain_columns = np.hstack([columns[:-1], columns[1:]]).repeat(3, axis=0)
        closure_columns = columns[self.ends.rows].reshape(-1, 6).repeat(3, axis=0)
        for forcing in (True, False):
            for turn in range(8 if forcing else 5):
                self._heartbeat()
                squares = Squares(3 * len(nodes) - 3)
                errors, slopes = _errors(nodes[:-1], nodes[1:], self.steps)
                weights = (
                    cauchy(errors / self.noises * (turn > 0 or not forcing), _WIDTHS)
                    ** [0.5, 0.5, 1]
                    / self.noises
                )
                squares.add(chain_columns, slopes.reshape(-1, 6), errors.ravel(), weights.ravel())
                errors, slopes = self._closure_errors(nodes)
                weights = self.worths.rows / (self.worths.rows + (errors**2).sum(axis=1) / 2)
                if forcing:
                    weights *= heeded
                    if forced is not None:
                        weights[forced] = 3
                squares.add(
                    closure_columns, slopes.reshape(-1, 6), errors.ravel(), weights.repeat(3)
                )
                change = squares.solve()[columns]
                nodes += change
                if np.abs(change).max() < 0.03 or (forcing and forced is None):
                    break
        return nodes

    def spreads(self, nodes: Vector, origin: int, closures: Array) -> tuple[Vector, Vector]:
        """How unsure each node's place and heading are, from `origin`, along the surest path."""
        starts = np.r_[: len(nodes) - 1, self.ends.rows[closures, 0]]
        ends = np.r_[1 : len(nodes), self.ends.rows[closures, 1]]
        shifts = np.r_[(self.noises[:, :2] ** 2).sum(axis=1), self._variances.rows[closures, 0]]
        turns = np.r_[self.noises[:, 2] ** 2, self._variances.rows[closures, 1]]
        arms = ((nodes[ends, :2] - nodes[origin, :2]) ** 2).sum(axis=1)
        # Parallel edges must stay apart, not be summed, so the matrix is built row by row.
        order = np.argsort(starts, kind="stable")
        layout = (
            ends[order].astype("i4"),
            np.searchsorted(starts[order], np.arange(len(nodes) + 1)).astype("i4"),
        )
        place, heading = (
            np.sqrt(
                dijkstra(
                    sparse.csr_array((edges[order], *layout), shape=(len(nodes),) * 2),
                    False,
                    origin,
                )
            )
            for edges in (shifts + turns * arms, turns)
        )
        return place, heading

    def _closure_errors(self, nodes: Vector) -> tuple[Vector, Vector]:
        old, new = self.ends.rows.T
        errors, slopes = _errors(nodes[old], nodes[new], self._steps.rows)
        return (self._roots.rows @ errors[:, :, None])[:, :, 0], self._roots.rows @ slopes


def _errors(starts: Vector, ends: Vector, steps: Vector) -> tuple[Vector, Vector]:
    """How far each end is from where its step leads, in that place's frame; and the slopes."""
    errors = between(steps, between(starts, ends))
    cos, sin = np.cos(starts[:, 2] + steps[:, 2]), np.sin(starts[:, 2] + steps[:, 2])
    dx, dy = (ends - starts)[:, :2].T
    zero, one = np.zeros_like(cos), np.ones_like(cos)
    slopes = [
        [-cos, -sin, cos * dy - sin * dx, cos, sin, zero],
        [sin, -cos, -cos * dx - sin * dy, -sin, cos, zero],
        [zero, zero, -one, zero, zero, one],
    ]
    return errors, np.array(slopes).transpose(2, 0, 1)
