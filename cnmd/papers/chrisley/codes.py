"""An empirical map at work: what it learns from, and where it believes the robot to be."""

from collections.abc import Callable

import numpy as np

from cnmd.papers.chrisley.descent import descend
from cnmd.papers.chrisley.empirical import EmpiricalMap
from cnmd.papers.chrisley.experience import Experience
from cnmd.papers.chrisley.inverses import Transition
from cnmd.papers.chrisley.rivals import Means, Rivals
from cnmd.predictive.map import FRESH_SHARE
from cnmd.predictive.samples import Samples
from cnmd.sonar import Sonar
from cnmd.space import Arrays, Vector

UPDATES_A_SCAN, MOST_UPDATES = 9, 15_000
SPANS = (1, 3, 8)
GUESSES, RECALLED = 200, 8
SLACK = 0.25  # how far T errs in each unit of the code, in one move


class Codes:
    def __init__(
        self,
        sonar: Sonar,
        window: int,
        online: bool,
        rng: np.random.Generator,
        stored: Arrays | None,
    ) -> None:
        fresh = EmpiricalMap.untrained(sonar, rng)
        self.model = EmpiricalMap.from_arrays(sonar, stored) if stored else fresh
        self.experience = Experience(self.model, rng, stored)
        self.belief = Rivals(self.means, window)
        self._online = online
        self._usual = float(stored["usual_score"]) if stored else 1.0
        self.trained = int(stored["trained"]) if stored else 0
        """How many of the scans the last training covered."""

    def arrays(self) -> Arrays:
        counts = {"usual_score": np.array(self._usual), "trained": np.array(self.trained)}
        return self.model.arrays() | self.experience.arrays() | counts

    def means(self) -> Means:
        return Means(self.model.topology, self.model, self._usual, self._guesses, SLACK)

    def teach(self, step: Vector | None, sensation: Vector, heartbeat: Callable[[], None]) -> None:
        """`step` is None where the way from the last sample is not known."""
        self.belief.forget()  # its code is about to change
        self.experience.add(step, sensation)
        if self._online:
            self.experience.grow(heartbeat)

    def fit(self, samples: Samples, heartbeat: Callable[[], None]) -> None:
        """Learns from its own experience. The map's samples have poses, and are not looked at."""
        sensations = self.experience.sensations
        if new := len(sensations) - self.trained:
            self.experience.sharpen(min(new * UPDATES_A_SCAN, MOST_UPDATES), heartbeat)
            some = sensations[:: len(sensations) // 60 + 1]
            scores = [self.model.match(self.state_of(sensed), sensed).score for sensed in some]
            self._usual = max(1.0, FRESH_SHARE * float(np.median(scores)))
            self.trained = len(sensations)
            self.belief.forget()

    def recall(self) -> None:
        """Orient by the last samples. For when the robot still stands where they end."""
        self.belief.forget()
        steps, sensations = self.experience.steps, self.experience.sensations
        for step, sensation in zip(steps[-RECALLED:], sensations[-RECALLED:], strict=True):
            if np.isnan(step[0]):
                self.belief.forget()
            self.belief.update(np.nan_to_num(step), sensation)

    def transitions(self, scans: slice) -> list[Transition]:
        """Over several moves too, since with no floor plan the inverse must aim far ahead."""
        sensations = self.experience.sensations[scans]
        states = self.model.evoked(sensations)
        return [
            move
            for span in SPANS
            for move in map(Transition, states, states[span:], sensations[span:])
        ]

    def state_of(self, sensation: Vector) -> Vector:
        """The state that one sensation suggests by itself."""
        evoked = self.model.evoked(sensation[None])[0]
        return descend(self.model.topology, self.model, evoked, sensation, (0.0,)).state

    def _guesses(self, sensation: Vector) -> Vector:
        evoked = self.model.evoked(sensation[None])
        return np.concatenate([evoked, self.experience.familiar_states(GUESSES)])
