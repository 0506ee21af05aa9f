"""The session on the mock's world, with no serial line between them."""

from cnmd.papers.experiments.bench import HERO, ROUND, Bench

__all__ = ["HERO", "ROUND", "Bench"]
