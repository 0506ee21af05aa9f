"""The methods in force, by config key."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Methods:
    topology: Literal["variable", "fixed", "empirical"] = "variable"
    description: Literal["echo-field", "network"] = "echo-field"
    learning: Literal["online", "epochal"] = "online"
    orienting: Literal["narrowing", "chaining", "descent"] = "narrowing"
    policy: Literal["informative", "pursuit", "random"] = "informative"
    inverse: Literal[
        "a-priori", "search", "descent", "direct", "forward-sensory", "forward-orienting"
    ] = "a-priori"
    planning: Literal["search", "nearest", "trail"] = "search"
    recovery: Literal["retry", "next", "ignore"] = "retry"
