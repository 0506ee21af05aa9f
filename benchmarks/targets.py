"""Figures beside their targets, as rows of a Markdown table."""

import time
from typing import NamedTuple


class Target(NamedTuple):
    name: str
    figure: float
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self):
        """Written so that nan misses."""
        return (self.at_most is None or self.figure <= self.at_most) and (
            self.at_least is None or self.figure >= self.at_least
        )

    def row(self):
        bounds = {"at most": self.at_most, "at least": self.at_least}
        target = ", ".join(
            f"{words} {bound:g}" for words, bound in bounds.items() if bound is not None
        )
        verdict = ("met" if self.met else "**missed**") if target else ""
        figure = f"{self.figure:,.0f}" if self.figure >= 100 else f"{self.figure:.3g}"
        return f"| {self.name} | {f'{figure} {self.unit}'.strip()} | {target} | {verdict} |"


def print_targets(targets):
    print("| measure | figure | target | |\n|---|---|---|---|", flush=True)
    for target in targets:
        print(target.row(), flush=True)


def seconds_of(work):
    begun = time.perf_counter()
    work()
    return time.perf_counter() - begun
