"""How well a recording's scans fit together, at the poses that its map gives them.

A map can memorise any scans, however they are placed. So each echo is checked against other
scans instead: those just before it, and those of other visits to the same place.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cnmd.files.agreement import compare, nearby_pairs, some
from cnmd.files.scans import Recording
from cnmd.space import Array, Vector, between

TOLERANCE_M = 0.1
NEAR_M = 1.0
"""Scans this near each other hear much the same surfaces."""
REVISIT_M = 15.0
"""Of driving, between two visits."""
FEWEST_ECHOES = 100
"""Fewer comparisons are no evidence against a recording."""
SIGMAS = 3.5
"""Many, since each echo is compared several times."""
LEAST_LIFT = 0.1
"""Right maps lift 0.24 to 0.63, the least with a third of the echoes bounced. Unrelated ranges
and poses lift nothing."""
AMPLE_SHARE = 0.5
"""In a plain corridor even shuffled scans agree, so a share this high needs no lift."""
LEAST_ON_REVISITS = 0.5
"""Of the lift of nearby scans. Right maps have as much on revisits."""
LONGEST_OPEN_M = 300.0
"""Of way that is part of no loop. By then its drift is past what the survey searches."""


class Share(NamedTuple):
    compared: int
    confirmed: float
    """The share of echoes that the other scan heard at the same place."""
    by_chance: float
    """The same, were the scans shuffled."""

    @property
    def lift(self) -> float:
        return (self.confirmed - self.by_chance) / max(1 - self.by_chance, 0.01)

    def below(self, lift: float) -> bool:
        if self.compared < FEWEST_ECHOES or self.confirmed >= AMPLE_SHARE:
            return False
        doubt = SIGMAS * math.sqrt(self.confirmed * (1 - self.confirmed) / self.compared)
        return self.lift + doubt / max(1 - self.by_chance, 0.01) < lift


class Fit(NamedTuple):
    nearby: Share
    revisits: Share
    open_m: float

    @property
    def share(self) -> float | None:
        """Of all the echoes that were compared, if enough were."""
        parts = self.nearby, self.revisits
        count = sum(part.compared for part in parts)
        confirmed = sum(part.compared * part.confirmed for part in parts)
        return confirmed / count if count >= FEWEST_ECHOES else None

    def flaw(self, trusted: bool) -> str | None:
        """What is wrong and its likely cause, if the fit is poor."""
        if self.nearby.below(LEAST_LIFT):
            return (
                f"scans a step apart agree on only {self.nearby.confirmed:.0%} of their echoes, "
                f"and shuffled ones would on {self.nearby.by_chance:.0%}. Check the units (metres "
                "and radians), the sonars' order and bearings, and that poses and ranges are "
                "in step."
            )
        remedy = "Record shorter loops, or give poses from another mapper with --trust-poses."
        if self.revisits.below(max(LEAST_LIFT, LEAST_ON_REVISITS * self.nearby.lift)):
            drifted = "The poses have drifted: leave out --trust-poses."
            return (
                f"visits to one place agree on only {self.revisits.confirmed:.0%} of their echoes, "
                f"against {self.nearby.confirmed:.0%} within a visit. "
                + (drifted if trusted else f"The wheels drifted too far for these sonars. {remedy}")
            )
        if self.open_m > LONGEST_OPEN_M and not trusted:
            return (
                f"{self.open_m:.0f} m of the way closes no loop, and the limit is "
                f"{LONGEST_OPEN_M:.0f}, so nothing holds the wheels' drift in check. {remedy}"
            )
        return None


def measure_fit(recording: Recording, poses: Vector) -> Fit:
    sonars = len(recording.sonar)
    lengths = np.hypot(*np.diff(poses[:, :2], axis=0).T)
    nearby = np.column_stack(nearby_pairs(poses, sonars, (1, 2, 3)))
    nearby = nearby[np.hypot(*(poses[nearby[:, 0]] - poses[nearby[:, 1]])[:, :2].T) < 2 * NEAR_M]
    revisits = _revisits(poses, np.r_[0, lengths.cumsum()])
    starts, ends = (np.bincount(scans, minlength=len(poses)) for scans in revisits.T)
    in_loop = (starts - ends).cumsum()[:-1] > 0
    shares = (_share(recording, poses, pairs) for pairs in (nearby, some(revisits, sonars)))
    return Fit(next(shares), next(shares), float(lengths[~in_loop].sum()))


def _revisits(poses: Vector, way: Vector) -> Array:
    """Pairs of scans at one place, the earlier first."""
    _, scans = np.unique(np.floor(way / (NEAR_M / 4)), return_index=True)
    places = poses[scans, :2]
    gaps, others = KDTree(places).query(places, k=32, distance_upper_bound=NEAR_M)
    found = np.isfinite(gaps)
    pairs = np.sort(np.c_[scans[np.nonzero(found)[0]], scans[others[found]]], axis=1)
    return np.unique(pairs[way[pairs[:, 1]] - way[pairs[:, 0]] > REVISIT_M], axis=0)


def _share(recording: Recording, poses: Vector, pairs: Array) -> Share:
    sonar, ranges = recording.sonar, recording.ranges
    first, second = pairs.T
    rest = ranges[second], between(poses[first], poses[second]), sonar.mounts, sonar.cone
    faced, confirmed = compare(ranges[first], *rest, TOLERANCE_M)
    shuffled = np.random.default_rng(0).integers(len(ranges), size=len(pairs))
    met, lucky = compare(ranges[shuffled], *rest, TOLERANCE_M)
    count = int(faced.sum())
    return Share(count, int(confirmed.sum()) / max(count, 1), int(lucky.sum()) / max(met.sum(), 1))
