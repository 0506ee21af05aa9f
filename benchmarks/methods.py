"""With one method changed at a time: learn a furnished room, then run errands after restarts."""

import argparse
import time
from collections import Counter

import numpy as np

from benchmarks.judge import arrival
from cnmd.methods import CHOICES
from cnmd.mock import room
from cnmd.papers.experiments.bench import ROUND
from cnmd.papers.experiments.study import Study
from cnmd.robot.profile import Profile, load_profile

ONE_KEY = [f"{key}={choice}" for key, choices in CHOICES.items() for choice in choices[1:]]
COLUMNS = (
    "methods|arrived|false arrivals|collisions|median cm|median degrees|scans an errand|"
    "scans to learn|CPU s to learn|failures"
)


def measure(setting: str, seeds: range, errands: int, profile: Profile) -> str:
    written = dict(pair.split("=") for pair in setting.split(",") if pair != "defaults")
    outcomes, learning, false, collisions = [], [], 0, 0
    for seed in seeds:
        study, began = Study(room(seed), seed, profile, **written), time.process_time()
        learning.append((study.explore(), time.process_time() - began))
        for _ in range(errands):
            goal, outcome = study.errand(**written)
            outcomes.append(outcome)
            if outcome.fault is None and not outcome.arrived:
                false += not arrival(study.world, goal).senses_same
        collisions += study.world.collisions
    arrived = [(100 * o.metres, o.degrees, o.scans) for o in outcomes if o.arrived]
    faults = Counter(o.fault or "elsewhere" for o in outcomes if not o.arrived)
    cells = [setting, f"{len(arrived)}/{len(outcomes)}", false, collisions]
    cells += np.median(arrived or [(np.nan,) * 3], axis=0).round(1).tolist()
    cells += [f"{mean:.0f}" for mean in np.mean(learning, axis=0)]
    cells.append(", ".join(f"{count} {kind}" for kind, count in faults.items()))
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", help="such as planning=trail,inverse=direct")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--rooms", type=int, default=5)
    parser.add_argument("--errands", type=int, default=10, help="in each room")
    parser.add_argument("--profile", help="by default, a round robot with the Hero's sonar")
    options = parser.parse_args()
    profile = load_profile(options.profile) if options.profile else ROUND
    seeds = range(options.first_seed, options.first_seed + options.rooms)
    print(f"| {COLUMNS.replace('|', ' | ')} |\n{'|---' * (COLUMNS.count('|') + 1)}|")
    for setting in options.settings or ["defaults", *ONE_KEY]:
        print(measure(setting, seeds, options.errands, profile), flush=True)


if __name__ == "__main__":
    main()
