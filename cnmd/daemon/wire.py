"""A floor plan as it crosses the socket."""

import base64
import zlib
from typing import Any

import numpy as np

from cnmd.faults import BadInput
from cnmd.plan import FREE, OCCUPIED, UNKNOWN, FloorPlan


def plan_to_json(plan: FloorPlan) -> dict[str, Any]:
    height, width = plan.cells.shape
    return {
        "width": width,
        "height": height,
        "resolution": float(plan.resolution),
        "origin": plan.origin.tolist(),
        "cells": base64.b64encode(zlib.compress(plan.cells.tobytes())).decode(),
    }


def plan_from_json(packed: dict[str, Any]) -> FloorPlan:
    shape = packed["height"], packed["width"]
    try:
        # Inflating stops just past the stated size, whatever the stream holds.
        data = zlib.decompressobj().decompress(
            base64.b64decode(packed["cells"], validate=True), shape[0] * shape[1] + 1
        )
        cells = np.frombuffer(data, np.int8).reshape(shape).copy()
    except (ValueError, zlib.error) as error:
        raise BadInput(
            f"plan.cells: {error}. Send width x height bytes, compressed by zlib, in base64."
        ) from error
    if not ((cells == FREE) | (cells == OCCUPIED) | (cells == UNKNOWN)).all():
        raise BadInput(f"plan.cells: each must be {FREE}, {OCCUPIED} or {UNKNOWN}.")
    return FloorPlan(cells, packed["resolution"], np.array(packed["origin"], float))
