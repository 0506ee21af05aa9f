"""A sonar that dies reads like open floor, and must not be taken for it."""

import numpy as np
import pytest

from benchmarks.bench import HERO, Bench
from cnmd.jobs import manual
from cnmd.mock import hall, room
from cnmd.space import Move, wrap

FRONT = np.flatnonzero(np.abs(wrap(HERO.ring.bearings)) < 0.9).tolist()
BEAMS = pytest.mark.parametrize("beams", [None, FRONT], ids=["all", "front"])
SCANS = pytest.mark.parametrize("scans", [0, 3], ids=["before", "during"])


def dying(bench, beams, scans):
    def step():
        if bench.session.scans == scans:
            bench.world.deafen(beams)

    if not scans:
        bench.world.deafen(beams)
    return step


def stopped_by_the_sonar(bench, result):
    assert result.get("error") == "sonar_silent", result
    assert "sonar" in result["message"]
    assert bench.world.collisions == 0


@BEAMS
@SCANS
def test_a_move_stops(beams, scans):
    bench = Bench(room(1, 30), 1, HERO)
    bench.carry(np.array([1.0, 2.0, 0.0]))
    step = dying(bench, beams, scans)
    stopped_by_the_sonar(bench, bench.run(manual.move(bench.session, Move(0, 20.0)), step))


@BEAMS
@pytest.mark.parametrize("scans", [0, 20], ids=["before", "during"])
def test_learning_stops(beams, scans):
    bench = Bench(room(2, 30), 2, HERO)
    stopped_by_the_sonar(bench, bench.learn(dying(bench, beams, scans)))
    assert not bench.session.map.complete


@pytest.fixture(scope="module")
def learned():
    bench = Bench(room(3, 30), 3, HERO)
    bench.learn()
    return bench.save_place(), bench.world.pose, bench.session.arrays()


@BEAMS
@SCANS
def test_an_errand_stops(learned, beams, scans):
    bench, (place, pose, stored) = Bench(room(3, 30), 3, HERO), learned
    bench.restart(stored)
    starts = [bench.world.random_pose(bench.rng) for _ in range(20)]
    bench.carry(max(starts, key=lambda start: np.hypot(*(start - pose)[:2])))
    stopped_by_the_sonar(bench, bench.goto(place, dying(bench, beams, scans)))


def test_started_in_silence_it_turns_and_stays():
    bench = Bench(hall(1, 900), 1, HERO)
    middle = bench.world.points(bench.world.reachable())
    bench.carry(np.r_[middle[bench.world.clearance(middle).argmax()], 0])
    stopped_by_the_sonar(bench, bench.run(manual.move(bench.session, Move(0, 2.0))))
    assert np.ptp(np.array(bench.track)[:, 2]) > 3
    assert bench.world.travelled < 0.01
