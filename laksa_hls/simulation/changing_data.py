"""Reads the frames of a port whose size changes out of a data file's flat array."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from laksa_hls.errors import InputError, Location
from laksa_hls.ports import Port
from laksa_hls.reference.frames import ragged
from laksa_hls.simulation.arguments import check_shape


def frame_shapes(
    arrays: Mapping[str, NDArray[Any]],
    key: str,
    port: Port,
    ports: Sequence[Port],
    where: Location | None,
) -> list[tuple[int, ...]]:
    """From the array `KEY_sizes`, or from the frame axis if all frames are alike."""
    array, name, rank = arrays[key], f"'{key}_sizes' (port {port.name})", len(port.shape)
    if (sizes := arrays.get(f"{key}_sizes")) is None:
        if array.ndim <= (1 if port.packet else rank):
            hint = f"it has a row for each frame with its shape, and '{key}' all their elements"
            raise InputError(f"the array {name} is missing", where, hint=hint)
        shape = (int(np.prod(array.shape[1:])),) if port.packet else array.shape[1:]
        shapes = [shape] * len(array)
    elif sizes.dtype.kind not in "iu":
        raise InputError(f"{name} holds {sizes.dtype.name}, and not integers", where)
    elif sizes.shape[1:] != (rank,) and (rank, sizes.ndim) != (1, 1):
        raise InputError(f"{name} has the shape {list(sizes.shape)}, not [frames, {rank}]", where)
    elif array.ndim != 1:
        message = f"'{key}' (port {port.name}) has the shape {list(array.shape)}, and is not flat"
        raise InputError(message, where, hint="join the frames' elements in one axis")
    else:
        shapes = list(map(tuple, sizes.reshape(-1, rank).tolist()))
    if not shapes:
        raise InputError(f"'{key}' (port {port.name}) has no frames", where)
    for number, shape in enumerate(shapes):
        check_shape(port, ports, shape, f"frame {number} of '{key}' (port {port.name})", where)
    if (total := int(np.prod(shapes, axis=1).sum())) != array.size:
        raise InputError(f"{name} adds up to {total} elements, but '{key}' has {array.size}", where)
    return shapes


def split_frames(elements: NDArray[Any], shapes: Sequence[tuple[int, ...]]) -> NDArray[Any]:
    parts = np.split(elements.reshape(-1), np.cumsum(np.prod(shapes, axis=1))[:-1])
    return ragged([part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)])
