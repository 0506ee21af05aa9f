"""The papers' experiments, and those that they left open, run on the daemon's own code."""

from importlib import import_module
from pathlib import Path

from cnmd.faults import BadInput
from cnmd.papers.experiments.report import Report, Table

EXPERIMENTS = {
    "chrisley": "His simulation: convergence, and figures 3 and 4",
    "chaining": "Chaining constraints (his figure 5) on the look-alike of figure 4",
    "labyrinth": "Forssén's three forms of the state map, and figures 3 and 4",
    "pursuit": "His figure 5: policies learned from two rewards, against a random walk",
    "topologies": "Fixed, variable and empirical T under wear and carpet, and the three laws",
    "resolution": "The size and error of a map that puts units where echoes are, and a uniform one",
    "inverses": "The six inverse models",
    "routes": "State routes against sensory routes after tread wear",
    "recoveries": "The three ways to recover from a miss on a route",
    "continuous": "Narrowing and the three policies on a continuous, noisy floor",
}
"""Each is the module of that name, with a function `experiment(seed) -> Report`."""


def run(name: str, seed: int = 1000, out: Path | None = None) -> Table:
    """Run an experiment, and draw its figure in `out` if that is given."""
    if name not in EXPERIMENTS:
        raise BadInput(f"There is no experiment {name!r}. Use one of {', '.join(EXPERIMENTS)}.")
    if seed < 0:
        raise BadInput(f"The seed is {seed}. Use a whole number from 0 up.")
    if out is not None:
        _check_drawable(out)
    report: Report = import_module(f"{__name__}.{name}").experiment(seed)
    if out is not None:
        report.save_figure(out)
    return report.table


def _check_drawable(out: Path) -> None:
    if out.suffix.lower() not in {".png", ".svg", ".pdf"}:
        raise BadInput(f"{out}: a figure's name must end in .png, .svg or .pdf.")
    if not out.parent.is_dir():
        raise BadInput(f"{out}: there is no folder {out.parent}. Make it, or name another.")
    import_module("matplotlib")  # a missing extra should be reported before the work, not after
