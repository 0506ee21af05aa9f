"""The samples that a map is learned from, oldest first."""

from dataclasses import dataclass

import numpy as np

from cnmd.space import Array, Arrays, Vector


@dataclass(frozen=True, eq=False)
class Samples:
    poses: Vector
    sensations: Vector
    sensed: Array
    """False for a sample that was worked out from an imported plan."""

    @classmethod
    def of(cls, poses: Vector, sensations: Vector, sensed: bool = True) -> "Samples":
        poses, sensations = (np.array(a, np.float64, order="C") for a in (poses, sensations))
        return cls(poses, sensations, np.full(len(poses), sensed))

    @classmethod
    def stored(cls, arrays: Arrays) -> "Samples":
        samples = cls.of(arrays["poses"], arrays["sensations"])
        samples.sensed[:] = arrays["sensed"]
        return samples

    def arrays(self) -> Arrays:
        return {
            "poses": self.poses.copy(),
            "sensations": self.sensations.astype(np.float16),  # a millimetre at 3 m
            "sensed": self.sensed,
        }

    def __len__(self) -> int:
        return len(self.poses)

    def __getitem__(self, which: Array) -> "Samples":
        return Samples(self.poses[which], self.sensations[which], self.sensed[which])

    def __add__(self, later: "Samples") -> "Samples":
        return Samples(
            np.concatenate([self.poses, later.poses]),
            np.concatenate([self.sensations, later.sensations]),
            np.concatenate([self.sensed, later.sensed]),
        )

    def distances(self, point: Vector) -> Vector:
        return np.asarray(np.hypot(*(self.poses[:, :2] - point[:2]).T))
