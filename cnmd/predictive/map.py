"""The predictive map: T, D, the samples that they were learned from, and the floor they imply."""

import uuid
from collections.abc import Callable
from typing import Protocol

import numpy as np

from cnmd.faults import BadInput
from cnmd.plan import FloorPlan
from cnmd.predictive.audibility import Audibility
from cnmd.predictive.cone import best_cone
from cnmd.predictive.echo_field import EchoField
from cnmd.predictive.floor import Floor
from cnmd.predictive.geometry import Geometry
from cnmd.predictive.panorama import Panorama
from cnmd.predictive.protocols import PoseDescription
from cnmd.predictive.samples import Samples
from cnmd.sonar import Sonar
from cnmd.space import Arrays, Vector, wrap

FRESH_SHARE = 0.65  # fresh scans score at least this share of what the samples themselves do
RESHAPED_M2 = 3.0  # the panorama is worked out again once the floor has changed by this much


class Learner(Protocol):
    """A part that learns from the map's samples and is stored with them."""

    def fit(self, samples: Samples, heartbeat: Callable[[], None]) -> None: ...

    def arrays(self) -> Arrays: ...


def section(arrays: Arrays | None, name: str) -> Arrays | None:
    """The arrays that one part of a map stored."""
    prefix = f"{name}."
    found = {
        key.removeprefix(prefix): a for key, a in (arrays or {}).items() if key.startswith(prefix)
    }
    return found or None


class PredictiveMap:
    def __init__(
        self,
        sonar: Sonar,
        variable: bool = True,
        stored: Arrays | None = None,
        heartbeat: Callable[[], None] = lambda: None,
    ) -> None:
        if stored:
            _check_sonar(sonar, stored["mounts"])
        self.sonar, self.heartbeat = sonar, heartbeat
        self._stored = dict(stored or {})
        self.id = str(stored["id"]) if stored else uuid.uuid4().hex
        """Names the frame: every version of a map in which coordinates mean the same has it."""
        self.revision = 0
        self.topology = Geometry(variable, section(stored, "topology"))
        self.field = EchoField(sonar, section(stored, "field"))
        """Says where solids stand, whichever D is in force."""
        self.audibility = Audibility(section(stored, "audibility"))
        self.other_description: PoseDescription | None = None
        self.learners: dict[str, Learner] = {}
        samples, plan = section(stored, "samples"), section(stored, "plan")
        none = Samples.of(np.empty((0, 3)), np.empty((0, len(sonar))))
        self.samples = Samples.stored(samples) if samples else none
        self.imported = plan and FloorPlan(plan["cells"], float(plan["resolution"]), plan["origin"])
        self.zones: dict[str, Vector] = section(stored, "zones") or {}
        """In force for the jobs. They are stored on their own, but for map files of format 1."""
        self.fitted = bool(stored["fitted"]) if stored else True
        """False while the samples' poses have moved since D last learned them all."""
        self.usual_score = float(stored["usual_score"]) if stored else 1.0
        self._floor: Floor | None = None
        self._panorama: tuple[Panorama, float] | None = None

    def arrays(self) -> Arrays:
        parts = {"topology": self.topology.arrays(), "field": self.field.arrays()}
        parts |= {"samples": self.samples.arrays(), "zones": {}}
        parts["audibility"] = self.audibility.arrays()
        parts |= {name: learner.arrays() for name, learner in self.learners.items()}
        if self.imported:
            parts["plan"] = {key: np.asarray(value) for key, value in vars(self.imported).items()}
        # What methods not now in force have learned is carried along untouched.
        arrays = {key: a for key, a in self._stored.items() if key.split(".")[0] not in parts}
        arrays |= {f"{name}.{key}": a for name, part in parts.items() for key, a in part.items()}
        scalars = {"id": self.id, "fitted": self.fitted, "usual_score": self.usual_score}
        arrays |= {key: np.array(value) for key, value in scalars.items()}
        return arrays | {"mounts": self.sonar.mounts}

    @property
    def description(self) -> PoseDescription:
        return self.other_description or self.field

    @property
    def floor(self) -> Floor:
        if self._floor is None:
            samples = self.samples
            self._floor = Floor(self.sonar, samples.poses, samples.sensations, self.field.solid())
        return self._floor

    @property
    def panorama(self) -> Panorama:
        if self._panorama is None or abs(self._panorama[1] - self.floor.area) > RESHAPED_M2:
            parts = self.description, self.floor, self.sonar, self.field.background
            self._panorama = Panorama(*parts, self.heartbeat), self.floor.area
        return self._panorama[0]

    def changed(self, reshaped: bool = True) -> None:
        """Drop what was derived from the field."""
        self.revision += 1
        self._floor = None
        if reshaped:
            self._panorama = None

    def refresh(self, reshaped: bool = False) -> None:
        """Learn the echo field from all the samples. If this is stopped, the old one stands."""
        field, samples = EchoField(self.sonar, cone=self.field.cone), self.samples
        field.fit(samples.poses, samples.sensations, self.heartbeat)
        self.field = field
        self.changed(reshaped)

    def measure_cone(self) -> None:
        self.field.cone = best_cone(self.sonar, self.samples[self.samples.sensed], self.heartbeat)

    def fit(self) -> None:
        """Learn everything from all the samples."""
        self.measure_cone()
        self.refresh(reshaped=True)
        samples = self.samples
        for learner in self.learners.values():
            learner.fit(samples, self.heartbeat)
        self.fitted = True
        if len(samples):
            some = samples[np.arange(0, len(samples), len(samples) // 100 + 1)]
            pairs = zip(some.poses, some.sensations, strict=True)
            scores = [self.description.match(*pair).score for pair in pairs]
            self.usual_score = max(1.0, FRESH_SHARE * float(np.median(scores)))


def _check_sonar(sonar: Sonar, mounts: Vector) -> None:
    same = mounts.shape == sonar.mounts.shape and np.abs(wrap(mounts - sonar.mounts)).max() < 0.01
    if not same:
        raise BadInput(
            f"The map was learned with {len(mounts)} sonars that are not the profile's "
            f"{len(sonar)}, or not in their places. Use the profile that it was learned with, "
            "or learn another map."
        )
