"""A labyrinth like Forssén's (2001, section 3). His is not in the text; this one is our own."""

from collections.abc import Callable
from itertools import product

import numpy as np

from cnmd.papers.experiments.report import Axes
from cnmd.papers.forssen.channels import Transitions, narrowing
from cnmd.papers.forssen.pursuit import ACTIONS, FORWARD, LEFT, PERCEPTS, percept_of
from cnmd.space import Vector

DRAWING = """\
+-+-+-+-+-+-+-+
|     |       |
+ +-+ + +-+-+ +
| |     |   | |
+ + +-+-+ + + +
|   |     |   |
+-+ + +-+ +-+ +
|   | |     | |
+ +-+ + + +-+ +
| |   | |     |
+ + +-+ +-+ +-+
| |       |   |
+ +-+-+ + +-+ +
|       |     |
+-+-+-+-+-+-+-+""".splitlines()
SIDE, HEADINGS = 7, 4
STATES = SIDE * SIDE * HEADINGS
RUNS = 50
_AHEAD = ((0, 1), (-1, 0), (0, -1), (1, 0))  # rows and columns, facing east, north, west, south

Form = Callable[[Vector, Vector, Vector], Vector]
Percepts = Callable[[int], Vector]


def walls(state: int) -> tuple[bool, bool, bool]:
    """To the left, ahead and to the right."""
    (row, column), heading = divmod(state // HEADINGS, SIDE), state % HEADINGS
    ways = [_AHEAD[(heading + turn) % HEADINGS] for turn in (1, 0, -1)]
    left, ahead, right = (DRAWING[2 * row + 1 + r][2 * column + 1 + c] != " " for r, c in ways)
    return left, ahead, right


def after(state: int, action: int) -> int:
    cell, heading = divmod(state, HEADINGS)
    if action != FORWARD:
        heading = (heading + (1 if action == LEFT else -1)) % HEADINGS
    elif not walls(state)[1]:
        cell += _AHEAD[heading][0] * SIDE + _AHEAD[heading][1]
    return cell * HEADINGS + heading


def semi_local(state: int) -> Vector:
    """p1 of equation 1: the three bits, and their complements."""
    bits = np.array(walls(state), float)
    return np.append(bits, 1 - bits)


def local(state: int) -> Vector:
    """p2 of equation 1: one channel for each pattern of the bits."""
    return _one_of(percept_of(*walls(state)), PERCEPTS)


def transitions(percepts: Percepts) -> Transitions:
    """Every action from every state: 588 examples."""
    rows = [
        (_one_of(s, STATES), _one_of(a, len(ACTIONS)), percepts(end), _one_of(end, STATES))
        for s, a in product(range(STATES), ACTIONS)
        for end in [after(s, a)]
    ]
    return Transitions(*(np.array(column) for column in zip(*rows, strict=True)))


class Agent:
    """Walks the labyrinth, and narrows its state with one form of the map."""

    def __init__(self, form: Form, percepts: Percepts, rng: np.random.Generator) -> None:
        self._form, self._percepts, self._rng = form, percepts, rng
        self.reset()

    def reset(self) -> tuple[int, float]:
        self.truth, self.state = int(self._rng.integers(STATES)), np.full(STATES, 1 / STATES)
        return percept_of(*walls(self.truth)), narrowing(self.state)

    def act(self, action: int) -> tuple[int, float]:
        self.truth = after(self.truth, action)
        sensed = self._percepts(self.truth)
        self.state = self._form(self.state, _one_of(action, len(ACTIONS)), sensed)
        return percept_of(*walls(self.truth)), narrowing(self.state)


def draw(axes: Axes, state: Vector, truth: int) -> None:
    """Each channel as an arrow, as dark as it is active, and a ring round the agent."""
    for row, line in enumerate(DRAWING):
        for column, mark in enumerate(line):
            across, down = mark == "-", mark == "|"
            if across or down:
                axes.plot([column - across, column + across], [down - row, -down - row], "k")
    for channel in np.flatnonzero(state > 0.02 * state.max()).tolist():
        (row, column), heading = divmod(channel // HEADINGS, SIDE), channel % HEADINGS
        x, y = 2 * column + 1 + _AHEAD[heading][1] / 2, -2 * row - 1 - _AHEAD[heading][0] / 2
        axes.plot(x, y, ">^<v"[heading], color="C0", ms=4, alpha=state[channel] / state.max())
    row, column = divmod(truth // HEADINGS, SIDE)
    axes.plot(2 * column + 1, -2 * row - 1, "o", color="C3", mfc="none", ms=19)
    axes.set_aspect("equal")
    axes.axis("off")


def _one_of(index: int, count: int) -> Vector:
    return np.array(np.arange(count) == index, np.float64)
