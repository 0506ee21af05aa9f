"""How this robot's sonar and wheels err. Each seed draws its own, so nothing fits just one.

Echo strengths are in dB against a hard wall that is met squarely at the same range.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from cnmd.sonar import Sonar
from cnmd.space import Vector

RangerName = Literal["polaroid", "hc-sr04"]
Material = Literal["hard", "rough", "soft"]

ASSUMED_AIR_C = 20.0
"""The temperature at which a ranger's sum from time to distance is right."""
AIR_SWING_S = 7200.0
RINGING_M = 0.1
"""A Polaroid disc listens with the foil that sent the pulse, so it hears nothing nearer."""


class Surface(NamedTuple):
    specular_db: float = 0.0
    scatter_db: float = -math.inf
    """Of each scatterer, at 1 m."""


SHELVES, UPHOLSTERY = Surface(-8, -24), Surface(-16, -32)


@dataclass(frozen=True)
class Ranger:
    ka: float
    """The transducer's radius times the wave number, which sets the width of its beam."""
    wavelength: float
    threshold_db: float
    """The weakest echo that trips it, at 1 m."""
    absorption_db: float | None = None
    """Lost for each metre of range. None if the gain rises with time to make up for all losses."""
    bandwidth: float = 0.15
    """Either side of its frequency, as a share."""

    @classmethod
    def drawn(cls, name: RangerName, rng: np.random.Generator) -> "Ranger":
        if name == "polaroid":
            ka, threshold = rng.uniform(15.5, 18.5), rng.uniform(-47, -41)
            return replace(POLAROID, ka=ka, threshold_db=threshold)
        # The data sheet gives 4 m for a wall; one on a bench reached farther.
        absorption, reach = rng.uniform(2.3, 2.9), rng.uniform(3.8, 5.2)
        threshold = -20 * math.log10(reach) - absorption * (reach - 1)
        return cls(rng.uniform(4.0, 5.5), 0.0086, threshold, absorption)

    @cached_property
    def pattern_db(self) -> Vector:
        """The one-way gain of a piston, for each quarter degree from its axis to its side.

        It is a mean over the pulse's band, which fills the nulls.
        """
        sines = np.sin(np.radians(np.arange(0, 90.1, 0.25))).clip(1e-9)
        u = self.ka * np.outer(sines, 1 + self.bandwidth * np.linspace(-1, 1, 15))
        return np.asarray(5 * np.log10(np.mean((2 * special.j1(u) / u) ** 4, axis=1)))


POLAROID = Ranger(17, 0.0069, -44)
"""The textbook disc, about which each seed draws its own."""


def likely_ranger(sonar: Sonar) -> RangerName:
    return "polaroid" if sonar.min_range >= RINGING_M else "hc-sr04"


@dataclass(frozen=True)
class Physics:
    """The defaults are those of a faultless robot among hard walls."""

    ranger: Ranger = POLAROID
    rough: Surface = SHELVES
    soft: Surface = UPHOLSTERY
    rough_share: float = 0.0
    """Of the walls. The rest are hard and smooth."""
    bounce_db: float = -2.0
    """For each bounce after the first."""
    late_m: float = 0.0
    """How late an echo trips the ranger if it only just passes the threshold."""
    air_c: float = ASSUMED_AIR_C
    air_swing_c: float = 0.0
    crosstalk: float = 0.0
    ghosts: float = 0.0
    lost_echoes: float = 0.0
    range_noise_m: float = 0.0
    range_noise_share: float = 0.0
    range_step_m: float = 0.0127
    drive_scale: float = 1.0
    turn_scale: float = 1.0
    drift: float = 0.0
    """Radians to the left for each metre driven."""
    wheel_noise: float = 0.0
    drift_noise: float = 0.0

    @classmethod
    def drawn(cls, ranger: RangerName, rng: np.random.Generator) -> "Physics":
        return cls(
            rough=Surface(rng.uniform(-10, -6), rng.uniform(-27, -21)),
            soft=Surface(rng.uniform(-19, -13), rng.uniform(-35, -29)),
            rough_share=rng.uniform(0.0, 0.3),
            bounce_db=rng.uniform(-3, -1),
            late_m=rng.uniform(0.03, 0.05),
            air_c=rng.uniform(15, 30),
            air_swing_c=rng.uniform(-2, 2),
            crosstalk=rng.uniform(0.002, 0.02),
            ghosts=0.01,
            lost_echoes=0.02,
            range_noise_m=0.005,
            range_noise_share=0.01,
            drive_scale=rng.uniform(0.97, 1.03),
            turn_scale=rng.uniform(0.97, 1.03),
            drift=math.radians(rng.uniform(-1, 1)),
            wheel_noise=0.02,
            drift_noise=math.radians(1),
            ranger=Ranger.drawn(ranger, rng),
        )

    def surface(self, material: Material) -> Surface:
        return {"hard": Surface(), "rough": self.rough, "soft": self.soft}[material]

    def range_scale(self, seconds: float) -> float:
        """Sound is faster in warm air, so there ranges read short."""
        air = self.air_c + self.air_swing_c * math.sin(math.tau * seconds / AIR_SWING_S)
        return math.sqrt((273.15 + ASSUMED_AIR_C) / (273.15 + air))

    def measured(self, echoes: Vector, sonar: Sonar, rng: np.random.Generator) -> Vector:
        """What the electronics make of the true echoes, given in the order of firing."""
        count = len(echoes)
        overheard = rng.random(count) < self.crosstalk
        echoes = np.where(overheard, np.minimum(echoes, np.roll(echoes, 1)), echoes)
        spread = self.range_noise_m + self.range_noise_share * np.minimum(echoes, sonar.max_range)
        ranges = echoes + spread * rng.standard_normal(count)
        luck = rng.random(count)
        ghosts = rng.uniform(sonar.min_range, sonar.max_range, count)
        ranges = np.where(luck < self.ghosts, ghosts, ranges)
        ranges = np.round(ranges / self.range_step_m) * self.range_step_m
        ranges[(luck > 1 - self.lost_echoes) | (ranges >= sonar.max_range)] = math.inf
        return np.maximum(ranges, sonar.min_range)
