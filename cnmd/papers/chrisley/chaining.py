"""Chaining constraints (Chrisley 1990, section 3.3): recent states descend together.

With states x, steps m and sensations s, the window minimises

    |x[0] - prior|^2 / 2  +  sum |x[i] - T(x[i-1], m[i])|^2 / 2  -  sum score(x[i], s[i])

where each square is weighted by how far its term can be trusted. A window of one state is plain
descent from the state that T predicts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cnmd.papers.chrisley.descent import SETTLED, shifted
from cnmd.predictive.protocols import Description, Match, Topology
from cnmd.space import Vector

WINDOW = 4
"""States. Older ones hardly move, and are folded into the prior."""
_ITERATIONS = 6
_HALVINGS = 3


def wheel_noise(step: Vector) -> Vector:
    """The covariance of a step's error: a floor for rounding, then shares of drive and turn."""
    length, turn = math.hypot(step[0], step[1]), abs(step[2])
    shift = 0.01 + 0.05 * length
    return np.diag([shift**2, shift**2, (0.01 + 0.04 * turn + 0.04 * length) ** 2])


def _inverse(matrix: Vector) -> Vector:
    return np.asarray(np.linalg.inv(matrix), np.float64)


@dataclass
class _Link:
    state: Vector
    sensation: Vector
    step: Vector
    weight: Vector
    """The inverse covariance of the tie to the state before, or for the first, to the prior."""
    match: Match


class Chain:
    """One line of belief about where the robot has lately been."""

    def __init__(
        self,
        topology: Topology,
        description: Description,
        guess: Vector,
        covariance: Vector,
        window: int = WINDOW,
        slack: float = 0.0,
    ) -> None:
        """`slack` is how far T itself errs in each unit of the state: nothing, for geometry."""
        self._topology, self.description, self._window = topology, description, window
        self._slack = (slack**2 + 1e-10) * np.eye(len(guess))
        self._prior = guess
        self._links: list[_Link] = []
        self._forgotten = 0.0
        self.state, self.covariance = guess, covariance
        self.expected = guess, covariance
        """The last state and its covariance, as T gave them before the sensation had its say."""
        self.score = 0.0
        """Log-likelihood of all that was sensed along this chain, less the strain on its ties."""

    @property
    def states(self) -> Vector:
        return np.array([link.state for link in self._links])

    @property
    def fit(self) -> float:
        """The score of the last sensation alone."""
        return self._links[-1].match.score

    def advance(
        self,
        step: Vector,
        sensation: Vector,
        noise: Vector | None = None,
        blurs: Sequence[float] = (0.0,),
    ) -> None:
        """Take in a step, whose error has covariance `noise`, and what was sensed after it."""
        by_state, by_step = self._topology.jacobians(self.state, step)
        spread = by_step @ (wheel_noise(step) if noise is None else noise) @ by_step.T + self._slack
        expected = self._topology.move(self.state, step)
        match = self.description.match(expected, sensation, blurs[0])
        self.expected = expected, spread + by_state @ self.covariance @ by_state.T
        if not self._links:
            self._prior, spread = self.expected
        self._links.append(_Link(expected, sensation, step, _inverse(spread), match))
        if len(self._links) > self._window:
            self._forget()
        for blur in blurs:
            if len(blurs) > 1:
                for link in self._links:
                    link.match = self.description.match(link.state, link.sensation, blur)
            self._descend(blur)

    def _forget(self) -> None:
        """Fold the oldest link into the prior of the next, as a Kalman filter would."""
        old, first = self._links.pop(0), self._links[0]
        strain = self._topology.difference(old.state, self._prior)
        covariance = _inverse(old.weight + old.match.curvature)
        slope = old.match.gradient - old.weight @ strain
        alone = shifted(self._topology, old.state, covariance @ slope)
        self._forgotten += old.match.score - float(strain @ old.weight @ strain) / 2
        by_state = self._topology.jacobians(alone, first.step)[0]
        self._prior = self._topology.move(alone, first.step)
        first.weight = _inverse(_inverse(first.weight) + by_state @ covariance @ by_state.T)

    def _descend(self, blur: float) -> None:
        here = self._whole_match(self._links)
        for _ in range(_ITERATIONS):
            change = np.linalg.solve(here.curvature, here.gradient)
            if change @ here.gradient < 2 * SETTLED:
                break
            for halvings in range(_HALVINGS):
                links = self._moved(change / 2**halvings, blur)
                there = self._whole_match(links)
                if there.score > here.score:
                    self._links, here = links, there
                    break
            else:
                break
        size = len(self.state)
        self.state = self._links[-1].state
        self.covariance = _inverse(here.curvature)[-size:, -size:]
        self.score = self._forgotten + here.score

    def _moved(self, change: Vector, blur: float) -> list[_Link]:
        links = []
        for link, part in zip(self._links, change.reshape(len(self._links), -1), strict=True):
            state = shifted(self._topology, link.state, part)
            match = self.description.match(state, link.sensation, blur)
            links.append(_Link(state, link.sensation, link.step, link.weight, match))
        return links

    def _whole_match(self, links: list[_Link]) -> Match:
        """The window's score, with its derivatives by all its states, end to end."""
        size = len(self.state)
        score, gradient = 0.0, np.zeros(size * len(links))
        curvature = np.zeros((len(gradient), len(gradient)))
        for index, link in enumerate(links):
            own = slice(index * size, (index + 1) * size)
            before = links[index - 1].state
            expected = self._topology.move(before, link.step) if index else self._prior
            strain = self._topology.difference(link.state, expected)
            pull = link.weight @ strain
            score += link.match.score - float(strain @ pull) / 2
            gradient[own] += link.match.gradient - pull
            curvature[own, own] += link.match.curvature + link.weight
            if index:
                last = slice(own.start - size, own.start)
                by_state = self._topology.jacobians(before, link.step)[0]
                coupling = link.weight @ by_state
                gradient[last] += pull @ by_state
                curvature[last, last] += by_state.T @ coupling
                curvature[own, last] -= coupling
                curvature[last, own] -= coupling.T
        return Match(score, gradient, curvature)
