"""ROS map_server pairs: a YAML file and the image that it names."""

import base64
import io
import zlib
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import yaml
from numpy.typing import NDArray
from PIL import Image
from pydantic import ConfigDict, Field, ValidationError

from cnmd.faults import BadInput
from cnmd.files.disk import reading, write_durably
from cnmd.files.document import Document, Tree, read_text
from cnmd.plan import FREE, OCCUPIED, UNKNOWN, FloorPlan
from cnmd.space import Array

MAX_CELLS = 25_000_000
"""250 m square at 5 cm."""

_GREYS = {FREE: 254, OCCUPIED: 0, UNKNOWN: 205}
_Fraction = Annotated[float, Field(ge=0, le=1)]


class _Frame(Document):
    resolution: Annotated[float, Field(ge=0.001, le=1)]
    origin: Annotated[
        list[Annotated[float, Field(ge=-1e7, le=1e7)]], Field(min_length=3, max_length=3)
    ]


class _Header(_Frame):
    # As in map_server, which lets other tools add keys of their own.
    model_config = ConfigDict(extra="ignore")

    image: str
    negate: bool
    occupied_thresh: _Fraction
    free_thresh: _Fraction
    mode: Literal["trinary", "scale", "raw"] = "trinary"


class _Packed(_Frame):
    height: Annotated[int, Field(gt=0)]
    width: Annotated[int, Field(gt=0)]
    cells: str


def read_plan(path: Path | str) -> FloorPlan:
    tree = Tree(read_text(path), str(path))
    header = tree.validate(_Header)
    if header.free_thresh > header.occupied_thresh:
        raise tree.refuse(("free_thresh",), "is above occupied_thresh. The usual is 0.196.")
    image_path = Path(path).parent / header.image
    try:
        with reading(image_path), Image.open(image_path) as image:
            if image.width * image.height > MAX_CELLS:
                raise ValueError(f"past the limit of {MAX_CELLS:,} cells")
            cells = _cells(image, header)
    except (ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise tree.refuse(
            ("image",), f"{image_path}: {error}. Use a whole PGM or PNG, cropped to the floor."
        ) from error
    return FloorPlan(np.ascontiguousarray(cells[::-1]), header.resolution, np.array(header.origin))


def _cells(image: Image.Image, header: _Header) -> NDArray[np.int8]:
    grey: Array
    if image.mode.startswith("I"):  # Sixteen bits, which Pillow would clip, not scale.
        grey, opaque = np.asarray(image, np.float32) / 257, np.True_
    else:
        pixels = np.asarray(image.convert("RGBA"))
        grey, opaque = pixels[..., :3].mean(axis=2, dtype=np.float32), pixels[..., 3] == 255
    if header.mode == "raw":
        occupancy, known = grey / 100, grey <= 100
    else:
        occupancy = grey / 255 if header.negate else (255 - grey) / 255
        known = np.broadcast_to(opaque, grey.shape)
        # map_saver writes unknown as 205, which its own free_thresh of 0.25 reads back as free.
        if not header.negate and np.isin(grey, [*_GREYS.values(), 255]).all():
            known = known & (grey != _GREYS[UNKNOWN])
    cells = np.full(grey.shape, UNKNOWN, np.int8)
    cells[known & (occupancy < header.free_thresh)] = FREE
    cells[known & (occupancy > header.occupied_thresh)] = OCCUPIED
    return cells


def write_plan(path: Path | str, plan: FloorPlan) -> None:
    """Write `path` and, beside it, a PGM of the same name."""
    path = Path(path)
    if path.suffix.lower() == ".pgm" or path.is_dir():
        raise BadInput(f"{path}: name the YAML file, such as map.yaml. The image goes beside it.")
    grey = np.full(plan.cells.shape, _GREYS[UNKNOWN], np.uint8)
    for cell, shade in _GREYS.items():
        grey[plan.cells == cell] = shade
    image = io.BytesIO()
    Image.fromarray(grey[::-1]).save(image, "PPM")
    header = {
        "image": path.with_suffix(".pgm").name,
        "mode": "trinary",
        "resolution": float(plan.resolution),
        "origin": [float(value) for value in plan.origin],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
    }
    text = yaml.safe_dump(header, sort_keys=False, default_flow_style=None, allow_unicode=True)
    write_durably(path.with_suffix(".pgm"), image.getvalue())
    write_durably(path, text.encode())


def pack_plan(plan: FloorPlan) -> dict[str, Any]:
    """The plan as JSON, for the socket."""
    rows, columns = plan.cells.shape
    return {
        "resolution": float(plan.resolution),
        "origin": [float(value) for value in plan.origin],
        "height": rows,
        "width": columns,
        "cells": base64.b64encode(zlib.compress(plan.cells.astype(np.int8).tobytes())).decode(),
    }


def unpack_plan(content: object) -> FloorPlan:
    refusal = BadInput(
        "Not a floor plan. Give resolution, origin, width, height and cells (base64 of zlib of "
        f"one byte a cell: 0, 100 or -1), with at most {MAX_CELLS:,} cells."
    )
    try:
        packed = _Packed.model_validate(content)
        data = zlib.decompressobj().decompress(base64.b64decode(packed.cells), MAX_CELLS)
        cells = np.frombuffer(data, np.int8).reshape(packed.height, packed.width)
    except (ValidationError, ValueError, zlib.error) as error:
        raise refusal from error
    if not ((cells == FREE) | (cells == OCCUPIED) | (cells == UNKNOWN)).all():
        raise refusal
    return FloorPlan(cells.copy(), packed.resolution, np.array(packed.origin))
