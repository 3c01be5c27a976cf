"""Frames to test with: read from an `.npz` file, or made up."""

import math
import os
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, NDArray

from laksa_hls.backends.testbench import Vectors, frames_in, port_values
from laksa_hls.errors import InputError, Location
from laksa_hls.files import opened
from laksa_hls.limits import MAX_DATA_BYTES, MAX_ELEMENTS, MAX_FRAMES, past_limit
from laksa_hls.ports import Port
from laksa_hls.quantizers import Boundary
from laksa_hls.simulation.model_data import ModelPort, compare_results, model_ports

_EXTREME_SHARE = 0.25
_FLOAT = np.finfo(np.float32)
_TINY_FLOATS = (0, _FLOAT.smallest_subnormal, _FLOAT.tiny - _FLOAT.smallest_subnormal, _FLOAT.tiny)
_EDGE_FLOATS = (*_TINY_FLOATS, 1, 1 + _FLOAT.eps, _FLOAT.max, np.inf, np.nan)

Data = os.PathLike[str] | str | Mapping[str, ArrayLike]
"""An `.npz` file, or the arrays that one would hold."""


def load_vectors(
    data: Data,
    ports: Sequence[Port],
    *,
    signless: bool = True,
    boundaries: Sequence[Boundary] = (),
    reference: Callable[[Sequence[NDArray[Any]]], Sequence[NDArray[Any]]] | None = None,
) -> Vectors:
    """Reads `in0`, `in1`, ... and, if there is any of them, `out0`, `out1`, ....

    With `signless`, as in MLIR, a port such as `i8` also takes unsigned numbers. A model's floats
    are not exact, so they are compared with the `reference`, whose results take their place.
    """
    arrays, where = _arrays_of(data)
    inputs, outputs = _by_key(ports, "in"), _by_key(ports, "out")
    hint = f"this kernel needs {', '.join(inputs)}, and takes {', '.join(outputs)} as its results"
    if unknown := sorted(arrays.keys() - inputs.keys() - outputs.keys()):
        raise InputError(f"no port matches the array '{unknown[0]}'", where, hint=hint)
    if outputs.keys().isdisjoint(arrays):
        outputs = {}

    models = dict(zip(inputs | outputs, model_ports(ports, boundaries), strict=False))
    values, reals, is_rounded = {}, {}, False
    for key, port in (inputs | outputs).items():
        if key not in arrays:
            raise InputError(f"the array '{key}' is missing (port {port.name})", where, hint=hint)
        array, model, name = arrays[key], models[key], f"'{key}' (port {port.name})"
        if reference and (frames := model.own_frames(array, name, where)) is not None:
            if key in outputs and frames.dtype.kind == "f":
                values[key] = reals[key] = frames
                continue
            is_rounded |= model.changes(frames)
            array = model.elements(frames)
        _check_array(array, port, signless, name, where)
        values[key] = port_values(port, array)
    if len({len(array) for array in values.values()}) > 1:
        counts = ", ".join(f"'{key}' has {len(array)}" for key, array in values.items())
        raise InputError(f"the arrays differ in their number of frames: {counts}", where)
    if reference and reals:
        results = dict(zip(outputs, reference([values[key] for key in inputs]), strict=True))
        for key, expected in reals.items():
            values[key] = port_values(outputs[key], results[key])
            boundary = models[key].boundary
            is_due = not (is_rounded or (boundary and boundary.is_imposed))
            compare_results(models[key], values[key], expected, where, is_due=is_due)
    return Vectors(tuple(values[key] for key in inputs), tuple(values[key] for key in outputs))


def model_inputs(data: Data, inputs: Sequence[ModelPort]) -> list[NDArray[Any]]:
    """`in0`, `in1`, ... as the model takes them, behind a frame axis."""
    (arrays, where), frames = _arrays_of(data), []
    for number, model in enumerate(inputs):
        key, shape = f"in{number}", model.shape
        if key not in arrays:
            raise InputError(f"the array '{key}' is missing (port {model.port.name})", where)
        if not arrays[key].size or arrays[key].shape[1:] not in (shape, shape[shape[:1] == (1,) :]):
            wanted = ", ".join(["frames", *map(str, shape)])
            raise InputError(
                f"'{key}' has the shape {list(arrays[key].shape)}, not [{wanted}]", where
            )
        frames.append(arrays[key].reshape(-1, *shape))
    return given_frames(frames, [model.port for model in inputs], [x.shape for x in inputs])[0]


def _arrays_of(data: Data) -> tuple[dict[str, NDArray[Any]], Location | None]:
    if isinstance(data, Mapping):
        return {str(key): _as_array(key, data[key]) for key in data}, None
    if not isinstance(data, str | os.PathLike):
        kind = type(data).__name__
        raise InputError(f"expected the path of an .npz file or a mapping of arrays, not {kind}")
    where = Location(os.fspath(data))
    return _read_arrays(Path(data), where), where


def given_inputs(
    arrays: Sequence[ArrayLike], ports: Sequence[Port], *, signless: bool
) -> tuple[list[NDArray[Any]], bool]:
    """The inputs with a leading frame axis, and whether they came with one."""
    inputs = list(_by_key(ports, "in").values())
    frames, framed = given_frames(arrays, inputs, [port.shape for port in inputs])
    for port, array in zip(inputs, frames, strict=True):
        _check_values(array, port, signless, port.name)
    return list(map(port_values, inputs, frames)), framed


def given_frames(
    arrays: Sequence[ArrayLike], inputs: Sequence[Port], shapes: Sequence[tuple[int, ...]]
) -> tuple[list[NDArray[Any]], bool]:
    """As `given_inputs`, for any numbers in frames of these `shapes`."""
    if len(arrays) != len(inputs):
        names = ", ".join(port.name for port in inputs)
        raise InputError(f"expected an array for each of {names}, but there are {len(arrays)}")
    given = [_as_array(port.name, array) for port, array in zip(inputs, arrays, strict=True)]
    framed = given[0].ndim > len(shapes[0])
    values = []
    for port, shape, array in zip(inputs, shapes, given, strict=True):
        if array.shape[framed:] != shape or not array.size:
            wanted = ", ".join(["frames"] * framed + [*map(str, shape)])
            raise InputError(f"{port.name} has the shape {list(array.shape)}, not [{wanted}]")
        values.append(array.reshape(-1, *shape))
    if len({len(array) for array in values}) > 1:
        counts = ", ".join(str(len(array)) for array in values)
        raise InputError(f"the arrays differ in their number of frames: {counts}")
    return values, framed


def _as_array(name: str, given: ArrayLike) -> NDArray[Any]:
    try:
        return np.asarray(given)
    except ValueError:
        raise InputError(f"the rows of '{name}' differ in length") from None


def _is_only_bits(port: Port, signless: bool) -> bool:
    return signless and port.type[0] == "i" and port.scale is None


def _check_values(
    array: NDArray[Any], port: Port, signless: bool, name: str, where: Location | None = None
) -> None:
    if array.dtype.kind not in ("biuf" if port.is_float else "biu"):
        hint = f"quantize it: round(x / {port.scale}) + {port.zero_point}" if port.scale else None
        message = f"{name} holds {array.dtype.name}, but the port is {port.type}"
        raise InputError(message, where, hint=hint)
    if port.is_float:
        return
    half, either = 1 << port.bits - 1, _is_only_bits(port, signless)
    low, stop = -half * (either or port.signed), half if port.signed and not either else 2 * half
    for value in (int(array.min()), int(array.max())):
        if not low <= value < stop:
            hint = f"the port's values are from {low} to {stop - 1}"
            message = f"{name} holds {value}, which does not fit {port.type}"
            raise InputError(message, where, hint=hint)


def recorded_outputs(folder: Path, ports: Sequence[Port]) -> list[NDArray[Any]]:
    """What a testbench has written when told to record."""
    arrays = []
    for key, port in _by_key(ports, "out").items():
        data = bytes.fromhex((folder / f"tb/vectors/{key}.bin.hex").read_text(encoding="ascii"))
        arrays.append(frames_in(port, data))
    return arrays


def check_frames(ports: Sequence[Port], frames: int) -> None:
    """Whether a test can hold so many."""
    if frames < 1:
        raise InputError(f"the number of frames must be at least 1, not {frames}")
    most = min(MAX_FRAMES, MAX_ELEMENTS // max(port.elements for port in ports))
    if frames > most:
        raise past_limit(frames, most, "a test of this kernel cannot have {} frames")


def random_inputs(
    ports: Sequence[Port], frames: int, seed: int, *, edge_floats: bool = True
) -> tuple[NDArray[Any], ...]:
    """An array for each input port, in its NumPy type.

    Frames take turns: uniform values with some extreme ones, only extreme values, and small
    values, which get past the saturation that larger ones run into. Floats take turns too: ordinary
    values, ordinary ones among zeros and subnormals, and any bits among infinities, NaN and
    extremes. Without `edge_floats`, all of them are ordinary.
    """
    check_frames(ports, frames)
    generator = np.random.default_rng(seed % 2**64)

    def draw(port: Port, frame: int) -> NDArray[Any]:
        if port.is_float:
            return _random_floats(port.elements, frame if edge_floats else 0, generator)
        return _random_integers(port, frame, generator)

    return tuple(
        np.stack([draw(port, frame) for frame in range(frames)]).reshape(frames, *port.shape)
        for port in ports
        if port.direction == "in"
    )


def _random_floats(count: int, frame: int, generator: np.random.Generator) -> NDArray[Any]:
    # Off centre, so that a long sum does not cancel to less than its rounding errors.
    values = generator.normal(0.5, 1, count).astype(np.float32)
    if frame % 3 == 0:
        return values
    if frame % 3 == 2:
        values = generator.integers(0, 2**32, count, np.uint32).view(np.float32)
    edges = np.array(_TINY_FLOATS if frame % 3 == 1 else _EDGE_FLOATS, np.float32)
    chosen = generator.choice(np.concatenate([edges, -edges]), count)
    return np.where(generator.random(count) < _EXTREME_SHARE * (frame % 3), chosen, values)


def _random_integers(port: Port, frame: int, generator: np.random.Generator) -> NDArray[Any]:
    sign = 1 << (port.bits - 1)
    corners = np.array([0, 1, sign - 1, sign, sign + 1, 2 * sign - 1], np.uint64)
    extreme = generator.choice(port_values(port, corners), port.elements)
    uniform = port_values(port, generator.integers(0, 2**64, port.elements, np.uint64))
    mixed = np.where(generator.random(port.elements) < _EXTREME_SHARE, extreme, uniform)
    small = generator.integers(-8 if port.signed else 0, 9, port.elements)
    return port_values(port, (mixed, extreme, small)[frame % 3])


def _by_key(ports: Sequence[Port], direction: str) -> dict[str, Port]:
    chosen = [port for port in ports if port.direction == direction]
    return {f"{direction}{position}": port for position, port in enumerate(chosen)}


def _read_arrays(path: Path, where: Location) -> dict[str, NDArray[Any]]:
    with opened(path) as file:
        if not (path.is_file() and zipfile.is_zipfile(file)):
            raise InputError("not an .npz file", where, hint="write one with numpy.savez")
        try:
            with zipfile.ZipFile(file) as archive:
                members = archive.infolist()
                if (size := sum(member.file_size for member in members)) > MAX_DATA_BYTES:
                    raise past_limit(size, MAX_DATA_BYTES, "the arrays take {} bytes", where)
                return {
                    member.filename.removesuffix(".npy"): _read_array(archive, member)
                    for member in members
                }
        except (InputError, MemoryError):
            raise
        # Each decompressor has its own errors, and NumPy's header parser passes on Python's.
        except Exception as error:
            raise InputError(f"cannot read the data: {error}", where) from error


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    """NumPy would allocate whatever a header claims, before it reads any data."""
    with archive.open(member.filename) as stream:
        is_first_format = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_format else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        if dtype.kind not in "biuf":
            raise ValueError(f"'{member.filename}' holds {dtype.name}, and not plain numbers")
        if math.prod(shape) * dtype.itemsize != member.file_size - stream.tell():
            raise ValueError(f"'{member.filename}' has not the size of its shape, {list(shape)}")
        stream.seek(0)
        return npy.read_array(stream)


def _check_array(
    array: NDArray[Any], port: Port, signless: bool, name: str, where: Location | None
) -> None:
    if port.is_float and array.dtype.kind != "f":
        raise InputError(f"{name} holds {array.dtype.name}, but the port is {port.type}", where)
    if array.ndim == 0 or array.shape[1:] != port.shape:
        wanted = ", ".join(["frames", *map(str, port.shape)])
        raise InputError(
            f"{name} has the shape {list(array.shape)}, not [{wanted}]",
            where,
            hint="add a leading frame axis" if array.shape == port.shape else None,
        )
    if len(array) == 0:
        raise InputError(f"{name} has no frames", where)
    has_spare_bits = port.direction == "in" and 8 * array.itemsize == port.native_bits
    if not (has_spare_bits and array.dtype.kind in "iu" and _is_only_bits(port, signless)):
        _check_values(array, port, signless, name, where)
    if port.is_float:
        _check_exact(array, name, where)


def _check_exact(array: NDArray[Any], name: str, where: Location | None) -> None:
    with np.errstate(all="ignore"):
        rounded = array[(array.astype(np.float32) != array) & ~np.isnan(array)]
    if rounded.size:
        raise InputError(
            f"{name} holds {rounded[0]}, which is not exactly an f32",
            where,
            hint="convert the array with astype(numpy.float32)",
        )
