"""The navigator on the mock's world, with no serial line between them."""

from cnmd.experiments.bench import HERO, ROUND, Bench

__all__ = ["HERO", "ROUND", "Bench"]
