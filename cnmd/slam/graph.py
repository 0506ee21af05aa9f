"""A pose graph whose loop closures can be outvoted.

Its cost, in nats, is the chi-square of the chain of steps plus that of each closure. A closure's
share levels off at its worth (the Geman-McClure loss), so one that does not fit stops pulling, yet
is kept, and pulls again if later evidence takes its side. Node 0 is fixed.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from cnmd.slam.least_squares import FIXED, LeastSquares, cauchy
from cnmd.slam.scans import Table
from cnmd.space import Array, Vector, between

_SHIFT_WIDTH, _TURN_WIDTH = 2.0, 1.7
"""Of the chain's losses, in standard deviations. A slip can turn a robot far, so that loss is
Cauchy's; it cannot carry it to the next room, so the other is the pseudo-Huber, and has no end."""
_KINK_COST, _KINK = 0.4, 10.0
"""Nats for each standard deviation of a turn, beyond about so many. Under Cauchy's loss alone, two
sharp kinks are cheap enough to carry a corridor's end to the next junction."""
_FITS, _HOLDS = 4.0, 12.0
"""Chi-squares: within the first a closure needs no solving, and beyond the second it has let go."""
_LEAP_M, _LEAP_COST = 0.5, 3.0
"""The farther one searches, the more fits by chance: nats for each e-fold of a leap's length."""
_VAGUE_M = 0.8
"""A closure this unsure of its place may not start a leap: plain corridors all look alike."""
_NODES_A_NUDGE, _NODES_A_TRIAL = 150, 500
"""A larger graph lets closures gather before it is solved, so that each costs about the same."""
_FORCED_WEIGHT = 3.0
"""Enough for a closure on trial to overcome a few that oppose it."""
_MOST_STEPS, _SETTLED = 8, 0.03
"""Gauss-Newton steps, and the metres below which tying the scans does the rest."""


class Closure(NamedTuple):
    """A proposal that `step` leads from node `old` to node `new`."""

    old: int
    new: int
    step: Vector
    covariance: Vector
    worth: float


class Graph:
    def __init__(self, heartbeat: Callable[[], None]) -> None:
        self._heartbeat = heartbeat
        self.steps, self.noises = np.zeros((0, 3)), np.zeros((0, 3))
        """The chain, from each node to the next."""
        self._ends = Table(2, dtype=int)
        self._steps, self._roots, self._variances = Table(3), Table(3, 3), Table(3)
        self._worths = Table()
        self._unsolved = 0
        self._leaps: list[int] = []
        """The first closure of each group that has moved the robot far."""

    def propose(self, closure: Closure, nodes: Vector) -> Vector | None:
        """Add a closure. Returns better nodes if it, with any that agree, is worth its cost."""
        self._ends.append(np.array([closure.old, closure.new]))
        self._steps.append(closure.step)
        self._roots.append(np.linalg.inv(np.linalg.cholesky(closure.covariance)))
        self._variances.append(closure.covariance.diagonal())
        self._worths.append(closure.worth)
        chi_squares = self._chi_squares(nodes)
        self._unsolved += 1
        due = _NODES_A_NUDGE if chi_squares[-1] < _HOLDS else _NODES_A_TRIAL
        if chi_squares[-1] < _FITS or self._unsolved * due < len(nodes):
            return None
        self._unsolved = 0
        holding = chi_squares < _HOLDS
        standing = self._relax(nodes, holding, force=False)
        if self._chi_squares(standing)[-1] < _HOLDS:
            return standing
        if np.trace(closure.covariance[:2, :2]) > _VAGUE_M**2:
            return None
        # Try it with every closure that holds, and also as if the last leap had been wrong.
        best, lowest, leapt = None, self._cost(standing), 0.0
        for since in [len(holding), *self._leaps[-1:]]:
            trial = self._relax(standing, holding & (np.arange(len(holding)) < since), force=True)
            before, after = (between(n[closure.old], n[closure.new]) for n in (standing, trial))
            leap = math.dist(before[:2], after[:2])
            cost = self._cost(trial) + _LEAP_COST * math.log1p(leap / _LEAP_M)
            if cost < lowest and self._chi_squares(trial)[-1] < _HOLDS:
                best, lowest, leapt = trial, cost, leap
        if best is not None and leapt > _LEAP_M:
            self._leaps.append(int(np.argmax((self._chi_squares(best) < _HOLDS) & ~holding)))
        return best

    def spreads(self, nodes: Vector, origin: int) -> tuple[Vector, Vector]:
        """How unsure each node's place and heading are, from `origin`, along the surest path."""
        holding = self._chi_squares(nodes) < _HOLDS
        starts = np.r_[: len(nodes) - 1, self._ends.rows[holding, 0]]
        order = np.argsort(starts, kind="stable")
        ends = np.r_[1 : len(nodes), self._ends.rows[holding, 1]][order]
        x, y, turns = np.vstack([self.noises**2, self._variances.rows[holding]])[order].T
        arms = ((nodes[ends, :2] - nodes[origin, :2]) ** 2).sum(axis=1)
        # Built row by row, since other constructors would add up parallel edges.
        rows = np.searchsorted(starts[order], np.arange(len(nodes) + 1))
        layout, shape = (ends.astype("i4"), rows.astype("i4")), (len(nodes), len(nodes))
        place, heading = (
            np.sqrt(
                dijkstra(sparse.csr_array((edges, *layout), shape), directed=False, indices=origin)
            )
            for edges in (x + y + turns * arms, turns)
        )
        return place, heading

    def _cost(self, nodes: Vector) -> float:
        chain = (_errors(nodes[:-1], nodes[1:], self.steps)[0] / self.noises) ** 2
        shifts = _SHIFT_WIDTH**2 * (np.sqrt(1 + chain[:, :2] / _SHIFT_WIDTH**2) - 1)
        turns = _TURN_WIDTH**2 / 2 * np.log1p(chain[:, 2] / _TURN_WIDTH**2)
        turns += _KINK_COST * (np.sqrt(_KINK**2 + chain[:, 2]) - _KINK)
        chi_squares, worths = self._chi_squares(nodes) / 2, self._worths.rows
        return float(
            shifts.sum() + turns.sum() + (worths * chi_squares / (worths + chi_squares)).sum()
        )

    def _relax(self, nodes: Vector, heeded: Array, force: bool) -> Vector:
        """Start from the `heeded` closures, forcing the newest if asked; then heed them all."""
        nodes = nodes + self._change(nodes, heeded, force, stiff=True)
        phases = [(heeded, True)] * force + [(np.ones_like(heeded), False)]
        for heeding, forcing in phases:
            for _ in range(_MOST_STEPS):
                change = self._change(nodes, heeding, forcing, stiff=False)
                nodes += change
                if np.abs(change).max() < _SETTLED:
                    break
        return nodes

    def _change(self, nodes: Vector, heeded: Array, force: bool, stiff: bool) -> Vector:
        """One reweighted step. A `stiff` chain forgets where it gave way before."""
        self._heartbeat()
        columns = np.r_[[FIXED] * 3, : 3 * len(nodes) - 3].reshape(-1, 3)
        squares = LeastSquares(3 * len(nodes) - 3)
        errors, slopes = _errors(nodes[:-1], nodes[1:], self.steps)
        weights = 1 / self.noises
        if not stiff:
            deviations = errors / self.noises
            weights[:, :2] *= np.sqrt(cauchy(deviations[:, :2], _SHIFT_WIDTH))
            kinks = _KINK_COST / np.hypot(_KINK, deviations[:, 2])
            weights[:, 2] *= np.sqrt(cauchy(deviations[:, 2], _TURN_WIDTH) ** 2 + kinks)
        ends = np.hstack([columns[:-1], columns[1:]]).repeat(3, axis=0)
        squares.add(ends, slopes.reshape(-1, 6), errors.ravel(), weights.ravel())

        errors, slopes = self._closure_errors(nodes)
        weights = heeded * self._worths.rows / (self._worths.rows + (errors**2).sum(axis=1) / 2)
        if force:
            weights[-1] = _FORCED_WEIGHT
        ends = columns[self._ends.rows].reshape(-1, 6).repeat(3, axis=0)
        squares.add(ends, slopes.reshape(-1, 6), errors.ravel(), weights.repeat(3))
        return np.asarray(squares.solve()[columns])

    def _chi_squares(self, nodes: Vector) -> Vector:
        return np.asarray((self._closure_errors(nodes)[0] ** 2).sum(axis=1))

    def _closure_errors(self, nodes: Vector) -> tuple[Vector, Vector]:
        old, new = self._ends.rows.T
        errors, slopes = _errors(nodes[old], nodes[new], self._steps.rows)
        return (self._roots.rows @ errors[:, :, None])[:, :, 0], self._roots.rows @ slopes


def _errors(starts: Vector, ends: Vector, steps: Vector) -> tuple[Vector, Vector]:
    """How far each end is from where its step leads, in that place's frame; and the slopes."""
    cos, sin = np.cos(starts[:, 2] + steps[:, 2]), np.sin(starts[:, 2] + steps[:, 2])
    dx, dy = (ends - starts)[:, :2].T
    zero, one = np.zeros_like(cos), np.ones_like(cos)
    slopes = [
        [-cos, -sin, cos * dy - sin * dx, cos, sin, zero],
        [sin, -cos, -cos * dx - sin * dy, -sin, cos, zero],
        [zero, zero, -one, zero, zero, one],
    ]
    return between(steps, between(starts, ends)), np.array(slopes).transpose(2, 0, 1)
