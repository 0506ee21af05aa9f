"""Where each frame sits on the robot, by the bag's transforms."""

import math
from array import array
from collections import defaultdict, deque
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from cnmd.files.bags.storage import TRANSFORMS, Bag
from cnmd.space import Vector

RIGID_M, RIGID_RAD = 0.03, math.radians(4)
"""A link that moves no more than this is fixed: a body rocks, and a joint has play."""


class Unplaced(Exception):
    """Says why a frame has no one place on the robot."""


class Unlinked(Unplaced):
    """The transforms say nothing of it."""


class Placement(NamedTuple):
    position: Vector
    rotation: Rotation

    def then(self, inner: "Placement") -> "Placement":
        position = self.position + self.rotation.apply(inner.position)
        return Placement(position, self.rotation * inner.rotation)

    def inverse(self) -> "Placement":
        back = self.rotation.inv()
        return Placement(-back.apply(self.position), back)

    def near(self, others: "Placement") -> Any:
        apart = np.linalg.norm(others.position - self.position, axis=-1)
        return (apart <= RIGID_M) & (
            (self.rotation.inv() * others.rotation).magnitude() <= RIGID_RAD
        )


HERE = Placement(np.zeros(3), Rotation.identity())


def frame_name(text: str) -> str:
    """tf2 drops the leading slash that tf wrote."""
    return text.strip().lstrip("/")


def pose_values(at: Any, turn: Any) -> tuple[float, ...] | None:
    """None for what tf would ignore: NaN, or a quaternion that was never filled in."""
    values = at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w
    return (
        values
        if all(abs(each) < 1e9 for each in values) and math.hypot(*values[3:]) > 0.5
        else None
    )


class Frames:
    def __init__(self, bag: Bag) -> None:
        samples: dict[tuple[str, str], array[float]] = defaultdict(lambda: array("d"))
        for topic in bag.topics(*TRANSFORMS):
            for _, message in bag.messages(topic, *TRANSFORMS):
                for link in message.transforms:
                    ends = frame_name(link.header.frame_id), frame_name(link.child_frame_id)
                    values = pose_values(link.transform.translation, link.transform.rotation)
                    if values and all(ends) and ends[0] != ends[1]:
                        if topic.endswith("tf_static"):  # The latest holds for all time.
                            samples.pop(ends, None)
                        samples[ends].extend(values)
        self._links: dict[str, list[tuple[str, Placement | None]]] = defaultdict(list)
        """Each frame's neighbours, up the tree and down; None where the link moves."""
        self._parents: dict[str, str] = {}
        for (parent, child), values_seen in samples.items():
            fixed = _fixed(np.array(values_seen).reshape(-1, 7))
            self._links[parent].append((child, fixed))
            self._links[child].append((parent, fixed and fixed.inverse()))
            self._parents[child] = parent

    def __contains__(self, frame: str) -> bool:
        return frame in self._links

    def children(self, frame: str) -> list[str]:
        return [child for child, parent in self._parents.items() if parent == frame]

    def is_below(self, frame: str, ancestor: str) -> bool:
        for _ in self._parents:
            frame = self._parents.get(frame, "")
            if frame == ancestor:
                return True
        return False

    def place(self, frame: str, base: str) -> Placement:
        """The pose of `frame` in `base`."""
        if not frame:
            raise Unlinked("its messages name no frame")
        found = self._reach(base, fixed_only=True)
        if frame not in found:
            if frame in self._reach(base, fixed_only=False):
                raise Unplaced(f"its frame {frame[:60]!r} moves in {base[:60]!r}")
            raise Unlinked(f"no transform joins its frame {frame[:60]!r} to {base[:60]!r}")
        # A frame with two parents is reached two ways, which must come to the same.
        step = frame
        while step != base:
            here, before = found[step]
            for other, link in self._links[step]:
                if link and other in found and not found[other][0].near(here.then(link)):
                    raise Unplaced(f"the transforms put the frame {step[:60]!r} in two places")
            step = before
        return found[frame][0]

    def _reach(self, base: str, fixed_only: bool) -> dict[str, tuple[Placement, str]]:
        """The place of each frame that links lead to, and the frame before it on the way."""
        found, queue = {base: (HERE, base)}, deque([base])
        while queue:
            frame = queue.popleft()
            for other, link in self._links.get(frame, ()):
                if other not in found and (link or not fixed_only):
                    found[other] = found[frame][0].then(link or HERE), frame
                    queue.append(other)
        return found


def _fixed(samples: Vector) -> Placement | None:
    seen = Placement(samples[:, :3], Rotation.from_quat(samples[:, 3:]))
    usual = Placement(np.median(seen.position, axis=0), seen.rotation.mean())
    return usual if usual.near(seen).mean() > 0.98 else None
