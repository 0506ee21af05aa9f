"""Closing loops: recognises places seen before, and bends the path to fit if that is worth it."""

import math
from collections.abc import Callable

import numpy as np

from cnmd.learning.survey.calibration import Calibration
from cnmd.learning.survey.graph import Graph
from cnmd.learning.survey.matching import Stretch, match, meeting
from cnmd.learning.survey.scans import Scans
from cnmd.space import Array, Vector, between, compose, wrap

STRIDE = 4
"""Scans from one node of the graph to the next."""
_STRETCH = 28
_DRIFT_SHARE = np.array([0.7, 0.7, 0.5])
"""How much of the wheels' noise is left after reckoning."""
_NEAR_M = 0.8
_FARTHEST_M, _WIDEST_RAD = 10.0, 0.9
_SIGHT_M = 4.0
_MOST_SCANS = 600
_CHANCE_AGREEMENT = 0.65
_MOST_WORTH = 9.0
_LEAST_NOISE = np.array([0.03, 0.03, 0.015])


class Loops:
    def __init__(
        self, scans: Scans, calibration: Calibration, heartbeat: Callable[[], None]
    ) -> None:
        self._scans, self._calibration = scans, calibration
        self.graph = Graph(heartbeat)
        self._spreads = np.zeros(1)
        self._leaps: list[int] = []
        self.log = []

    def trusted(self, scans: Array) -> Array:
        """Which scans lie so surely, from the newest, that their echoes may be tied to its own."""
        return self._spreads[np.minimum(self._node(scans), len(self._spreads) - 1)] < _NEAR_M

    def close(self, poses: Vector, reckoned: Vector) -> bool:
        """Match the latest scans against older ones. True if that has moved `poses`."""
        count = len(poses)
        if (count - self._scans.first) % STRIDE or count - self._scans.first <= STRIDE:
            return False
        self._lay_chain(reckoned)
        nodes = poses[self._scans.first :: STRIDE, :3]
        stretch = np.arange(max(self._scans.first, count - _STRETCH), count)
        node = int(self._node(stretch[len(stretch) // 2]))
        holding = self.graph.holding(nodes)
        self._spreads, _ = self.graph.spreads(nodes, len(nodes) - 1, holding)
        if (count - self._scans.first) % (1 * STRIDE):
            return False
        before = len(self.graph)
        self._propose(poses, reckoned, stretch, node, np.arange(stretch[0] - STRIDE), holding)
        moved = False
        for closure in range(before, len(self.graph)):
            moved |= self._try(poses, closure)
        if moved:
            self._spreads, _ = self.graph.spreads(nodes, len(nodes) - 1, self.graph.holding(nodes))
        return moved

    def _propose(self, poses, reckoned, stretch, node, old, holding) -> None:
        nodes = poses[self._scans.first :: STRIDE, :3]
        centre = self._scans.first + STRIDE * node
        spreads, twists = (s[self._node(old)] for s in self.graph.spreads(nodes, node, holding))
        distances = np.hypot(*(poses[old, :2] - poses[centre, :2]).T)
        reaches = np.minimum(0.8 + 3 * spreads, _FARTHEST_M)
        samples, least = None, 0.0
        for wide in (False, True):
            eligible = spreads >= least
            close = np.flatnonzero(eligible & (distances < reaches + _SIGHT_M / 2))
            if len(close) < STRIDE:
                break
            if samples is None:
                new = Stretch(self._scans, stretch, reckoned, reckoned[centre, :3])
                if len(new.scans) < 20:
                    break
                samples = new.samples()
            surest = close[np.argmin(spreads[close])]
            reach = max(float(np.median(reaches[close])), 3.0) if wide else float(reaches[surest])
            turn = min((0.6 if wide else 0.3) + 3 * twists[surest], _WIDEST_RAD)
            seen = old[eligible & (distances < reach + np.hypot(*samples[0][:, :2].T).max() + 2)]
            seen = seen[:: len(seen) // _MOST_SCANS + 1]
            target = Stretch(self._scans, seen, poses, poses[centre, :3])
            found = match(samples, target, reach, turn)
            worth = (
                found.score * (found.agreement - _CHANCE_AGREEMENT) / (1 - _CHANCE_AGREEMENT) / 6
            )
            ours, theirs = meeting(new, target, found.pose)
            least = spreads[surest] + 0.05
            if found.score < 10 or worth < 1 or not len(ours):
                continue
            least = 2 * spreads[surest] + 0.15
            end = min(int(self._node(int(np.median(ours)) + STRIDE // 2)), len(nodes) - 1)
            anchor = int(np.convolve(np.bincount(self._node(theirs)), [1, 2, 1])[1:-1].argmax())
            onward = between(reckoned[centre, :3], reckoned[self._scans.first + STRIDE * end, :3])
            cos, sin = math.cos(onward[2]), math.sin(onward[2])
            carry = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ np.array(
                [[1, 0, -onward[1]], [0, 1, onward[0]], [0, 0, 1]]
            )
            information = np.linalg.inv(
                carry @ np.linalg.inv(found.information) @ carry.T + np.diag(_LEAST_NOISE**2)
            )
            worth = min(worth, _MOST_WORTH, (end - anchor) * 0.4)
            if worth > 0:
                self.graph.close(
                    anchor,
                    end,
                    between(nodes[anchor], compose(found.pose, onward)),
                    information,
                    worth,
                )

    def _try(self, poses: Vector, closure: int) -> bool:
        nodes = poses[self._scans.first :: STRIDE, :3]
        holding = self.graph.holding(nodes)
        if self.graph.holding(nodes, 4)[closure]:
            return False
        index, end = np.arange(len(holding)), self.graph.ends.rows[closure, 1]
        best = self.graph.relax(nodes, holding, None)
        lowest, leapt = self.graph.cost(best), False
        if not self.graph.holding(best)[closure]:
            present, standing = lowest, best
            for since in [len(holding), *self._leaps[-1:]]:
                trial = self.graph.relax(standing, holding & (index < since), closure)
                leap = math.dist(
                    *(
                        between(n[self.graph.ends.rows[closure, 0]], n[end])[:2]
                        for n in (trial, standing)
                    )
                )
                cost = self.graph.cost(trial) + 3 * math.log1p(leap / 0.5)
                if cost < lowest and self.graph.holding(trial)[closure]:
                    best, lowest, leapt = trial, cost, leap
            if best is standing:
                return False
            self.log.append(
                (
                    len(poses),
                    round(leapt, 1),
                    round(present - lowest, 1),
                    int((holding & ~self.graph.holding(best)).sum()),
                )
            )
            if leapt > 0.5:
                self._leaps.append(int(np.argmax(self.graph.holding(best) & ~holding)))
        self._carry(poses, best)
        return True

    def _carry(self, poses: Vector, nodes: Vector) -> None:
        """Move the nodes to `nodes`, and every other scan with the two nodes about it."""
        old, scans = poses[self._scans.first :: STRIDE, :3], poses[self._scans.first :, :3]
        before, share = np.divmod(np.arange(len(scans)) / STRIDE, 1)
        early, late = (
            compose(nodes[node], between(old[node], scans))
            for node in (before.astype(int), np.minimum(before.astype(int) + 1, len(old) - 1))
        )
        change = late - early
        change[:, 2] = wrap(change[:, 2])
        scans[:] = early + share[:, None] * change

    def _lay_chain(self, reckoned: Vector) -> None:
        nodes = reckoned[self._scans.first :: STRIDE].copy()
        self.graph.steps = between(nodes[:-1, :3], nodes[1:, :3])
        moved = slice(self._scans.first + 1, self._scans.first + 1 + STRIDE * (len(nodes) - 1))
        noises = self._calibration.noise(self._scans.steps.rows[moved])[:, :3] * _DRIFT_SHARE
        variances = noises**2 + (self._scans.doubts.rows[moved, :3] / 4) ** 2
        self.graph.noises = np.sqrt(variances.reshape(-1, STRIDE, 3).sum(axis=1))
        self.graph.noises[:, :2] = self.graph.noises[:, :2].max(axis=1, keepdims=True)

    def _node(self, scans: Array) -> Array:
        return np.maximum(scans - self._scans.first, 0) // STRIDE
