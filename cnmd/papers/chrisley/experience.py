"""Training an empirical map on the robot's own moves and sensations, back through time.

A sequence starts from the state that its first sensation evokes, and T carries that on. Each
state must predict the sensation met there, and must lie nearer the state which that sensation
evokes than those which others do. The second error is Chrisley's moving target.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cnmd.papers.chrisley.coding import usual_code
from cnmd.papers.chrisley.empirical import RANGE_UNITS, STATE_UNITS, EmpiricalMap, move_units
from cnmd.papers.chrisley.quickprop import Adam
from cnmd.sonar import Sonar
from cnmd.space import Array, Arrays, Vector, between, compose, wrap

BATCH = 96
TICKS = 3
LONG_STRIDE, STRIDE = 20, 8
"""The most moves that are run together as one. Long strides keep the code from folding a room
onto itself where its two ends look alike; short ones, with less wheel error, then sharpen it."""
RATE = 0.004
STEEPEST = 30.0  # slopes are cut to this length, as a recurrent network's can explode
GROWTH_UPDATES, FIRST_SCANS = 900, 8
"""The nth scan is let in with 900 / n updates. Given all at once, the code folds just the same."""
DEAFENED = 0.15
"""The share of beams hidden from the input layer, so that it leans on none."""
SENSORY_WEIGHT = 0.3
"""Of one beam's error, against the moving target's."""


class Batch(NamedTuple):
    """Sequences, indexed `[tick, sequence]`."""

    heard: Array
    wanted: Array
    moves: Array


def ring_turns(sonar: Sonar) -> tuple[Vector, Array]:
    """Each turn that takes the sonars onto one another, and the order in which they then read."""
    turns, orders = [], []
    for turn in wrap(sonar.bearings - sonar.bearings[0]):
        gaps = compose(np.array([0, 0, turn]), sonar.mounts)[:, None] - sonar.mounts
        apart = np.hypot(gaps[..., 0], gaps[..., 1]) + np.abs(wrap(gaps[..., 2]))
        if apart.min(axis=1).max() < 0.02:
            turns.append(turn)
            orders.append(apart.argmin(axis=1))
    return np.array(turns), np.array(orders)


class Experience:
    """What was sensed, and the step before each sensation: `nan` where a new walk begins."""

    def __init__(self, model: EmpiricalMap, rng: np.random.Generator, stored: Arrays | None = None):
        self._model, self._rng = model, rng
        self.steps: Vector = stored["steps"] if stored else np.empty((0, 3))
        self.sensations: Vector = (
            stored["sensations"] if stored else np.empty((0, len(model.sonar)))
        )
        self._known = int(stored["known"]) if stored else 0
        self._coded = self._code(self.sensations)
        self._turns, self._orders = ring_turns(model.sonar)
        self._adam = Adam(model.weights)

    def arrays(self) -> Arrays:
        return {"steps": self.steps, "sensations": self.sensations, "known": np.array(self._known)}

    def add(self, step: Vector | None, sensation: Vector) -> None:
        self.steps = np.vstack([self.steps, np.full(3, np.nan) if step is None else step])
        self.sensations = np.vstack([self.sensations, sensation])
        self._coded = np.concatenate([self._coded, self._code(sensation[None])])

    def _code(self, sensations: Vector) -> Array:
        return self._model.readout.coding.encode(sensations).astype(np.float32)

    def familiar_states(self, count: int) -> Vector:
        """Codes of places that the robot has been, facing any way: where a descent can start."""
        scans = self._rng.integers(len(self.sensations), size=count)
        orders = self._orders[self._rng.integers(len(self._orders), size=count)]
        return self._model.evoked(self.sensations[scans[:, None], orders])

    def grow(self, heartbeat: Callable[[], None] = lambda: None) -> None:
        """Let in the scans that are new, one by one. Online, this follows each of them."""
        while self._known < len(self.steps):
            self._known += 1
            for _ in range(round(GROWTH_UPDATES / self._known) * (self._known >= FIRST_SCANS)):
                heartbeat()
                self._learn(LONG_STRIDE, RATE)

    def sharpen(self, updates: int, heartbeat: Callable[[], None] = lambda: None) -> None:
        """Many passes over everything, gentler towards the end."""
        self.grow(heartbeat)
        readout = self._model.readout
        readout.usual = usual_code(readout.coding, self.sensations)
        for update in range(updates):
            heartbeat()
            self._learn(STRIDE, RATE * min(1.0, 2 * (1 - update / updates)))

    def _learn(self, stride: int, rate: float) -> None:
        batch = self._batch(self._coded, self.steps[: self._known], stride)
        slope = error_and_slope(self._model, batch)[1]
        self._adam.update(slope / max(1.0, float(np.linalg.norm(slope)) / STEEPEST), rate)

    def _batch(self, coded: Array, steps: Vector, stride: int) -> Batch:
        rng = self._rng
        scans = [rng.integers(len(steps), size=BATCH)]
        turns = rng.integers(len(self._turns), size=(TICKS, BATCH))
        facing = np.zeros((TICKS, BATCH, 3))
        facing[..., 2] = self._turns[turns]
        moves = []
        for tick in range(1, TICKS):
            ends, step = self._stride(scans[-1], steps, stride)
            scans.append(ends)
            moves.append(move_units(between(facing[tick - 1], compose(step, facing[tick]))))
        wanted = coded[np.array(scans)[..., None], self._orders[turns]]
        heard = wanted * (rng.random((*wanted.shape[:3], 1), np.float32) > DEAFENED)
        return Batch(heard / np.float32(1 - DEAFENED), wanted, np.array(moves, np.float32))

    def _stride(self, scans: Array, steps: Vector, stride: int) -> tuple[Array, Vector]:
        """Go a few scans forward or back along the same walk: where that ends, and the step."""
        counts = self._rng.integers(-stride, stride + 1, size=len(scans))
        ahead = np.where(counts > 0, 1, -1)[:, None]
        passed = scans[:, None] + ahead * np.arange(stride) + (ahead > 0)
        parts = steps[np.minimum(passed, len(steps) - 1) % len(steps)]
        broken = np.isnan(parts[..., 0]) | (passed >= len(steps))
        taken = (np.arange(stride) < np.abs(counts)[:, None]) & (broken.cumsum(axis=1) == 0)
        parts = np.where(taken[..., None], parts, 0)
        shifts, turns = parts[..., 0] + 1j * parts[..., 1], parts[..., 2] * ahead
        headings = turns.cumsum(axis=1) - turns * (ahead > 0)
        shift = (ahead * shifts * np.exp(1j * headings)).sum(axis=1)
        step = np.stack([shift.real, shift.imag, turns.sum(axis=1)], axis=1)
        return scans + ahead[:, 0] * taken.sum(axis=1), step


def error_and_slope(model: EmpiricalMap, batch: Batch) -> tuple[float, Array]:
    """Both errors, a sequence's mean, and the slope by all the model's weights."""
    ticks, count = batch.heard.shape[:2]
    sensing = model.sensing.forward(batch.heard.reshape(ticks * count, -1))
    evoked = sensing[-1].reshape(ticks, count, STATE_UNITS)
    states, traces = [evoked[0]], []
    for moves in batch.moves:
        state, trace = model.topology.forward(states[-1], moves)
        states.append(state)
        traces.append(trace)

    describing = model.describing.forward(np.concatenate(states))
    wanted = batch.wanted.reshape(-1, RANGE_UNITS)
    sensory, by_outputs = _cross_entropy(describing[-1].reshape(wanted.shape), wanted)
    by_outputs = SENSORY_WEIGHT * by_outputs.reshape(ticks * count, -1)
    by_describing, by_states = model.describing.backward(describing, by_outputs)
    by_states = by_states.reshape(evoked.shape)

    error, by_evoked, by_topology = SENSORY_WEIGHT * sensory, np.zeros_like(evoked), []
    for tick in reversed(range(1, ticks)):
        state, targets = states[tick], evoked[tick]
        nearness = state @ targets.T - (targets * targets).sum(axis=1) / 2
        confusion, pull = _cross_entropy(nearness, np.eye(count, dtype=nearness.dtype))
        error += confusion
        by_evoked[tick] = pull.T @ state - pull.sum(axis=0)[:, None] * targets
        by_states[tick] += pull @ targets
        by_weights, by_before, _ = model.topology.backward(traces[tick - 1], by_states[tick])
        by_topology.append(by_weights)
        by_states[tick - 1] += by_before
    by_evoked[0] = by_states[0]
    by_sensing = model.sensing.backward(sensing, by_evoked.reshape(ticks * count, -1))[0]
    slope = np.concatenate([by_sensing, np.sum(by_topology, axis=0), by_describing])
    return error / count, slope / count


def _cross_entropy(outputs: Array, wanted: Array) -> tuple[float, Array]:
    """Of a softmax over each row, with its slope. A row that wants nothing counts for nothing."""
    # NumPy reduces along short rows slowly, so the units go first.
    outputs, wanted = outputs.T.copy(), wanted.T.copy()
    outputs -= outputs.max(axis=0)
    powers, mass = np.exp(np.maximum(outputs, -40)), wanted.sum(axis=0)  # no denormal floats
    totals = powers.sum(axis=0)
    error = np.vdot(mass, np.log(totals)) - np.vdot(wanted, outputs)
    return float(error), (powers * (mass / totals) - wanted).T
