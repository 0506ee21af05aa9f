"""What Forssén (2001, section 9) left open: a continuous floor, with noisy percepts and actions."""

import math

import numpy as np

from cnmd.jobs.orient import orient
from cnmd.methods import CHOICES
from cnmd.mock import office
from cnmd.papers.experiments.report import Axes, Report, Row, Table, bars
from cnmd.papers.experiments.study import Study
from cnmd.papers.forssen.practice import Practice
from cnmd.papers.forssen.pursuit import RESET_STEPS, Pursuit
from cnmd.space import Vector, between, compose

STARTS, RUNS = 40, 50
WRONG_M = 0.5


def experiment(seed: int) -> Report:
    study = Study(office(seed), seed)
    world = study.world
    study.explore()
    samples = study.session.map.samples
    truths = study.track[-len(samples) :]
    starts = [world.random_pose(study.rng) for _ in range(STARTS)]
    rows: list[Row] = []
    curves: dict[str, Vector] = {}
    for name in CHOICES["policy"]:
        study.rewire(policy=name)
        scans, metres, wrong = [], [], 0
        for start in starts:
            study.set_down(start)
            travelled = world.travelled
            if "error" not in study.run(orient(study.session)):
                scans.append(study.session.scans)
                metres.append(world.travelled - travelled)
                # By the nearest sample, so that a bend in the map is not held against orienting.
                near = samples.distances(study.session.pose).argmin()
                believed = compose(truths[near], between(samples.poses[near], study.session.pose))
                wrong += math.dist(believed[:2], world.pose[:2]) > WRONG_M
        means = (round(float(np.mean(values)), 1) for values in (scans, metres))
        rows.append([name, f"{len(scans)}/{STARTS}", wrong, float(np.median(scans)), *means])
        if learner := study.session.parts.pursuit:
            practice = Practice(study.session.map.floor, study.profile.body.radius, study.rng)
            for label, policy in (("pursuit", learner.policy), ("random walk", Pursuit())):
                runs = [policy.run(practice, RESET_STEPS, study.rng)[1] for _ in range(RUNS)]
                curves[label] = np.mean(runs, axis=0)

    def three_bits(axes: Axes) -> None:
        for label, curve in curves.items():
            axes.semilogy(curve, label=label)
        axes.set(title="With only three noisy bits a percept", xlabel="step", ylabel="n")
        axes.legend()

    reached = ", ".join(f"{curve[10]:.1f} by {label}" for label, curve in curves.items())
    table = Table(
        "Orienting from nothing in an office, by narrowing on all 24 ranges",
        ["policy", "oriented", "wrongly", "median scans", "mean scans", "mean metres"],
        rows,
        [f"In practice, on three noisy bits a percept, n(10) is {reached}."],
    )
    return Report(table, [bars(table, "mean scans"), three_bits])
