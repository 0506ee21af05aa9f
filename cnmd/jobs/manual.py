"""Jobs that a person steers."""

import math

import numpy as np

from cnmd.faults import Fault
from cnmd.jobs.job import Job, Json, Steps, pose_json, ranges_json
from cnmd.jobs.navigator import Navigator
from cnmd.space import LONGEST_MOVE_M, Move

RESCANS = 3  # a ghost echo is gone by then
SHORTEST_M = 0.02


def sense(nav: Navigator) -> Job:
    yield from ()
    assert nav.sensation is not None
    return {"ranges": ranges_json(nav.sensation), "pose": nav.pose_json()}


def warm_guard(nav: Navigator) -> Steps[None]:
    while not nav.guard.ready:
        yield Move()


def move(nav: Navigator, wanted: Move) -> Job:
    """Turn, then drive, in pieces that each have a scan of their own."""
    yield from warm_guard(nav)
    pieces = math.ceil(abs(wanted.turn) / (math.pi - 0.01))
    for _ in range(pieces):
        yield from _piece(nav, Move(wanted.turn / pieces), "It has not turned all the way")
    done, rest = 0.0, wanted.forward
    while any(nav.profile.rounded(Move(0.0, rest))):
        piece = Move(0.0, rest / math.ceil(abs(rest) / LONGEST_MOVE_M - 1e-9))
        report = f"It drove {abs(done):.2f} of {abs(wanted.forward):.2f} m"
        done += (yield from _piece(nav, piece, report)).forward
        rest = wanted.forward - done
        nav.progress = {"fraction": done / wanted.forward}
    return {"pose": nav.pose_json()}


def _piece(nav: Navigator, piece: Move, report: str) -> Steps[Move]:
    piece = nav.profile.rounded(piece)
    for _ in range(RESCANS + 1):
        reach = float(nav.reach(np.array([piece.turn]), piece.forward < 0, solids=False)[0])
        if reach >= min(abs(piece.forward), SHORTEST_M):
            forward = math.copysign(min(abs(piece.forward), reach), piece.forward)
            allowed = nav.profile.rounded(Move(piece.turn, forward))
            if any(allowed) or not any(piece):
                yield allowed
                if not nav.last_certain:
                    raise Fault("move_unknown", f"{report}, and lost the reply to the next piece.")
                if nav.last_step.any() or not any(allowed):  # else the scan had gone stale
                    return allowed
        yield Move()
    free = nav.guard.reach(np.array([piece.turn]), piece.forward < 0)[0] >= SHORTEST_M
    if free and len(nav.fence):
        raise Fault("keep_out", f"{report}: a keep-out zone is, or may be, in the way.")
    raise Fault("blocked", f"{report}: something is too near, or the sonar cannot see that way.")


def predict(nav: Navigator, moves: list[Move]) -> Json:
    """D(T(...T(state, move)..., move)) after each move, without making any."""
    codes = nav.parts.codes
    belief = (codes or nav).belief
    if not belief.oriented:
        raise Fault("not_oriented", "The robot does not know where it is. Run `cnmctl orient`.")
    topology = (codes.model if codes else nav.map).topology
    description = codes.model if codes else nav.map.description
    states = [belief.hypotheses[0].pose]
    for wanted in moves:
        states.append(topology.move(states[-1], wanted.step))
    return {
        "sensations": [ranges_json(description.predict(state)) for state in states[1:]],
        "poses": [None if codes else pose_json(state) for state in states[1:]],
    }
