"""The record of the pose that was last sure, which says how far to trust it against the map.

A rearranged room fits the map poorly, and may look just like some other place. A pose that a long
drive has borne out is right all the same. One that has only just been found may be that mistake.
"""

import math

from cnmd.space import Vector

GOOD, BAD = 0.6, 0.45  # shares of the usual evidence
FIRST_PROOF, PROVEN, MOST_PROOF = 2.0, 10.0, 40.0  # in fresh scans
SPAN_M, SPAN_SHARE = 5.5, 0.35  # out of a room, or across this much of a smaller floor
FLAWLESS, FLAWLESS_SCANS = 0.9, 16.0  # a run of such scans will do instead
DISPROOF = 2.0  # a scan that fits badly undoes this many that fitted well
PROBATION, MOST_MISTAKES = 6.0, 4  # fresh scans that a successor must lead for, by each mistake


class Standing:
    def __init__(self, surveyed: bool = False) -> None:
        self._proof = self._peak = MOST_PROOF / 2 if surveyed else FIRST_PROOF
        self._mistakes = 0
        self._origin: Vector | None = None
        self._spanned, self._flawless = surveyed, 0.0

    @property
    def spent(self) -> bool:
        return self._proof <= 0

    @property
    def proven(self) -> bool:
        return self._spanned and self._peak >= PROVEN and not self.spent

    def learn(self, share: float, novelty: float) -> None:
        change = novelty * ((share > GOOD) - DISPROOF * (share < BAD))
        self._proof = min(max(self._proof + change, 0.0), MOST_PROOF)
        self._peak = max(self._peak, self._proof)
        if self.spent:
            self._origin, self._spanned = None, False
        self._flawless = self._flawless + novelty * (share > FLAWLESS) if share > GOOD else 0.0
        self._spanned |= self._flawless >= FLAWLESS_SCANS
        if self._proof == MOST_PROOF:
            self._mistakes = 0

    def reach(self, pose: Vector, extent: float) -> None:
        """Going round one room proves little, since another may be of its size."""
        self._origin = pose if self._origin is None else self._origin
        self._spanned |= math.dist(pose[:2], self._origin[:2]) > min(SPAN_M, SPAN_SHARE * extent)

    def probation(self, carried: bool) -> float:
        """For how long another pose must lead, before it succeeds this one."""
        return PROBATION * self._mistakes_with(carried)

    def succeed(self, carried: bool) -> None:
        self._mistakes = self._mistakes_with(carried)
        self._proof = self._peak = FIRST_PROOF
        self._origin, self._spanned, self._flawless = None, False, 0.0

    def _mistakes_with(self, carried: bool) -> int:
        return min(self._mistakes + (not (carried and self._peak >= PROVEN)), MOST_MISTAKES)
