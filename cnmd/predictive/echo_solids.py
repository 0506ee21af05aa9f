"""Which units of the echo field stand for something solid, and which only for an arc's ends."""

import math

from cnmd.kernel import kernel
from cnmd.predictive.echo_units import (
    ALL_HITS,
    CLAIMS,
    DIRECTIONS,
    DX,
    DY,
    HITS,
    ID,
    RANGE,
    SECTOR,
    SOLID,
    TRIALS,
)
from cnmd.space import Array

_WELL_HEARD = 1.05  # more claims than one ghost makes
_UNDERFOOT_M = 0.24  # well inside any robot
_OVERHANG_M = 0.25  # half the length of an arc at a metre
_SOLID_CLAIMS = 0.7  # one near echo is enough, until a pulse passes
_DOUBTED = 0.3  # what is left of a doubted unit's hits and claims
_CLAIMS_A_PASS = 0.3  # echoes get lost, so it takes three passes to undo one


@kernel
def settle(units: Array, seen: Array, clear: float, x: float, y: float) -> None:
    """Decide anew which of the units in view are solid. Those within `clear` are doubted.

    (x, y) is the nearest echo: units beside it, yet nearer, are the overhang of its arcs.
    """
    for i in range(seen.shape[1]):
        unit = units[int(seen[ID, i])]
        if seen[RANGE, i] < clear:
            support = 0.0
            for d in range(DIRECTIONS):
                support += unit[CLAIMS + d]
            # A sharp corner is silent from its diagonal, so a well-heard unit keeps other sides.
            doubtful = support < _WELL_HEARD or seen[RANGE, i] < _UNDERFOOT_M
            doubtful |= math.hypot(seen[DX, i] - x, seen[DY, i] - y) < _OVERHANG_M
            for d in range(DIRECTIONS):
                apart = abs((d - seen[SECTOR, i] + 1.5 * DIRECTIONS) % DIRECTIONS - DIRECTIONS / 2)
                if doubtful or apart < 1:
                    unit[ALL_HITS] -= (1 - _DOUBTED) * unit[HITS + d]
                    unit[HITS + d] *= _DOUBTED
                    unit[CLAIMS + d] *= _DOUBTED
        # A smooth wall lets slanting pulses by, so only passes in the same direction refute.
        claims = 0.0
        for d in range(DIRECTIONS):
            passes = unit[TRIALS + d] - unit[HITS + d]
            claims += max(0.0, unit[CLAIMS + d] - _CLAIMS_A_PASS * passes)
        unit[SOLID] = claims >= _SOLID_CLAIMS
