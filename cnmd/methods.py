"""The methods in force, by config key."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_type_hints

from cnmd.faults import BadInput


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


CHOICES: dict[str, tuple[str, ...]] = {
    key: get_args(choices) for key, choices in get_type_hints(Methods).items()
}
"""Each key's choices, the default first."""

_NEED_COORDINATES = {
    ("description", "echo-field"): "lays its grids over the floor",
    ("orienting", "narrowing"): "keeps a channel for each place and heading",
    ("policy", "informative"): "compares the places that narrowing has left",
    ("policy", "pursuit"): "is rewarded for narrowing over places and headings",
    ("inverse", "a-priori"): "subtracts one pose from another",
    ("planning", "search"): "searches the floor for a way",
}


def resolve(written: Mapping[str, str]) -> Methods:
    """The methods that follow from those written: each unset key takes its first usable choice."""
    for key, choice in written.items():
        if key not in CHOICES:
            raise BadInput(f"methods.{key} is not a key. The keys are {', '.join(CHOICES)}.")
        if choice not in CHOICES[key]:
            raise BadInput(f"methods.{key} is {choice!r}. Use one of {', '.join(CHOICES[key])}.")

    barred = _NEED_COORDINATES if written.get("topology") == "empirical" else {}
    chosen: dict[str, Any] = {}
    for key, choices in CHOICES.items():
        usable = [choice for choice in choices if (key, choice) not in barred]
        chosen[key] = choice = written.get(key, usable[0])
        if choice not in usable:
            raise BadInput(
                f"methods.{key}: {choice} is at odds with methods.topology: empirical. "
                f"It {barred[key, choice]}, and an empirical topology has no coordinates. "
                f"Remove the {key} line, or set it to {' or '.join(usable)}."
            )
    return Methods(**chosen)
