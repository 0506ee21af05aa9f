"""Chrisley 1990, section 4: how near does one move from each inverse model come to its target?"""

import math

import numpy as np

from cnmd.jobs.orient import orient
from cnmd.jobs.travel import Trip
from cnmd.methods import CHOICES
from cnmd.mock import room
from cnmd.papers.experiments.bench import ROUND
from cnmd.papers.experiments.report import Report, Row, Table, bars
from cnmd.papers.experiments.study import WEAR, Study
from cnmd.space import Move, between, compose

TRIALS, ERRANDS = 200, 10
CASES = {name: {"inverse": name} for name in CHOICES["inverse"]}
CASES["a-priori, fixed T"] = {"topology": "fixed"}


def experiment(seed: int) -> Report:
    rows: list[Row] = []
    for name, written in CASES.items():
        study = Study(room(seed), seed, ROUND, **written)
        study.world.wear = WEAR
        study.explore()
        at_first, arrived = _misses(study, seed), 0
        for _ in range(ERRANDS):
            arrived += study.errand(**written)[1].arrived
            study.stored = study.session.arrays()
        study.run(orient(study.session))
        rows.append([name, *at_first, f"{arrived}/{ERRANDS}", *_misses(study, seed)])
    table = Table(
        f"The median miss of one move to a nearby state, on treads worn {WEAR:.0%}",
        ["inverse", "cm at first", "degrees at first", "errands", "cm later", "degrees later"],
        rows,
        [
            "At first is after one `learn` of a room. The wheels' own noise is included.",
            "T goes on learning over the errands, and the learned inverse models do not.",
        ],
    )
    return Report(table, [bars(table, "cm at first"), bars(table, "cm later")])


def _misses(study: Study, seed: int) -> list[float]:
    world, rng, misses = study.world, np.random.default_rng(seed), []
    starts = np.array([world.random_pose(rng, margin=0.55) for _ in range(TRIALS)])
    for start, state in zip(starts, study.in_map(starts), strict=True):
        wanted = Move(rng.uniform(-2.5, 2.5), rng.uniform(0.1, 0.5)).step
        world.carry(start)
        world.move(Trip(study.session).toward(compose(state, wanted), state))
        x, y, turn = between(compose(start, wanted), world.pose)
        misses.append((100 * math.hypot(x, y), abs(math.degrees(turn))))
    return [round(float(median), 1) for median in np.median(misses, axis=0)]
