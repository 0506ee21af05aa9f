"""How this robot's sonar and wheels err. Each seed draws its own, so nothing fits just one."""

import math
from dataclasses import dataclass

import numpy as np

from cnmd.sonar import Sonar
from cnmd.space import Vector


@dataclass(frozen=True)
class Physics:
    cone: float
    """The true width of a beam, whatever the profile says."""
    smooth_share: float
    smooth_limit: float
    """How far from its normal a smooth surface still echoes."""
    drive_scale: float
    turn_scale: float
    drift: float
    """Radians to the left for each metre driven."""
    rough_limit: float = math.radians(65)
    ghosts: float = 0.01
    lost_echoes: float = 0.02
    range_noise_m: float = 0.005
    range_noise_share: float = 0.01
    range_step_m: float = 0.0127
    wheel_noise: float = 0.02
    drift_noise: float = math.radians(1)
    sharp_corners: bool = False
    """Every face lies along the raster, so that a smooth corner is silent from its diagonal."""

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "Physics":
        return cls(
            cone=math.radians(rng.uniform(15, 30)),
            smooth_share=rng.uniform(0.4, 0.7),
            smooth_limit=math.radians(rng.uniform(15, 45)),
            drive_scale=rng.uniform(0.97, 1.03),
            turn_scale=rng.uniform(0.97, 1.03),
            drift=math.radians(rng.uniform(-1, 1)),
        )

    def measured(self, echoes: Vector, sonar: Sonar, rng: np.random.Generator) -> Vector:
        """What the electronics make of the true echoes."""
        count = len(echoes)
        spread = self.range_noise_m + self.range_noise_share * np.minimum(echoes, sonar.max_range)
        ranges = echoes + spread * rng.standard_normal(count)
        luck = rng.random(count)
        ghosts = rng.uniform(sonar.min_range, sonar.max_range, count)
        ranges = np.where(luck < self.ghosts, ghosts, ranges)
        ranges = np.round(ranges / self.range_step_m) * self.range_step_m
        ranges[(luck > 1 - self.lost_echoes) | (ranges >= sonar.max_range)] = math.inf
        return np.maximum(ranges, sonar.min_range)
