"""Gives a model's inputs and outputs their ports, and leaves the scaling round them to the host."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from laksa_hls.dialects.ranges import Range
from laksa_hls.errors import InputError
from laksa_hls.fixed_point import Fixed
from laksa_hls.frontend.onnx.arithmetic import normalization
from laksa_hls.frontend.onnx.integers import bounded, centred, is_whole, linear, summed
from laksa_hls.frontend.onnx.layer import MISFITS, Layer, Operand
from laksa_hls.frontend.onnx.layout import arranged, channels_last, is_in_order, own_order
from laksa_hls.frontend.onnx.model import Model, Node
from laksa_hls.frontend.onnx.operators import SPATIAL, VIEWS
from laksa_hls.frontend.onnx.quantization import QUANTIZERS, integer_range, quantizer_of
from laksa_hls.frontend.onnx.values import (
    FLOAT,
    Value,
    compact,
    row_major,
    scaled,
    value_of,
    varies,
)
from laksa_hls.frontend.refusals import require
from laksa_hls.frontend.tracing.dtypes import Shape, dtype_of, f32, narrowest
from laksa_hls.frontend.tracing.points import raw
from laksa_hls.frontend.tracing.tensor import as_tensor, exact_range
from laksa_hls.frontend.tracing.trace import Trace
from laksa_hls.ports import Factors
from laksa_hls.quantizers import Array, Boundary, Quantizer

_SCALINGS = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}
_RESHAPING = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Gemm", "MatMul")


class Entry(NamedTuple):
    """The way from a float input to its first quantizer, of which the host does all but views."""

    boundary: Boundary
    absorbed: Mapping[Node, Callable[[Value], Value]]
    """What is left of each node that the host stands in for."""


def input_order(model: Model, name: str, rank: int) -> Shape:
    """The order in which the first convolution or pooling wants the input's axes."""
    pending, seen = [(name, tuple(range(rank)))], set[Node]()
    while pending:
        tensor, axes = pending.pop(0)
        for node in model.readers[tensor]:
            if node.kind in SPATIAL:
                return tuple(axes[axis] for axis in channels_last(rank))
            perm = node.attributes.get(
                "perm", range(rank)[:: -1 if node.kind == "Transpose" else 1]
            )
            if node not in seen and node.kind not in _RESHAPING and sorted(perm) == [*range(rank)]:
                seen.add(node)
                pending += [(result, tuple(axes[axis] for axis in perm)) for result in node.outputs]
    return tuple(range(rank))


def find_entry(
    model: Model, constants: Mapping[str, Operand], name: str, shape: Shape, order: Shape
) -> Entry | None:
    """None if more than views and scalings come first, or if a port cannot describe those."""
    scalings: list[tuple[np.ufunc, Array]] = []
    absorbed: dict[Node, Callable[[Value], Value]] = {}
    # This follows the views, until one takes a shape that is not folded yet.
    seen: Value | None = value_of(as_tensor(np.zeros(shape, bool)))

    def at_port(constant: ArrayLike) -> Array:
        require(np.ndim(constant) <= (seen.ndim if seen else 1), "it broadcasts the input")
        own = seen.streamed(constant) if seen else np.asarray(constant).reshape(())
        require(not varies(own, order[:-1]), "it changes along an axis that is not the last")
        return own

    while len(model.readers[name]) == 1 and name not in model.outputs:
        (node,) = model.readers[name]
        known = {**constants, name: seen} if seen else constants
        layer, position = Layer(node, known, model.opset), node.inputs.index(name)
        name = node.outputs[0]
        if position and node.kind not in ("Add", "Mul"):
            break
        if node.kind in VIEWS:
            try:
                seen = VIEWS[node.kind](layer)
            except (InputError, *MISFITS):
                seen = None
            continue
        try:
            if node.kind in QUANTIZERS:
                quantizer, dtype = quantizer_of(layer, seen.shape if seen else ())
                layer.require_all_heeded()
                scale, before, after = map(
                    at_port, (quantizer.scale, quantizer.before, quantizer.after)
                )
                hosts = replace(quantizer, scale=scale, before=before, after=after)
                absorbed[node] = partial(_decoded, quantizer=quantizer, dtype=dtype)
                return Entry(Boundary(FLOAT, hosts, tuple(scalings)), absorbed)
            if node.kind == "BatchNormalization":
                gain, bias = normalization(layer, layer.value().ndim)
                steps: list[tuple[np.ufunc, Array]] = [(np.multiply, gain), (np.add, bias)]
            else:
                require(node.kind in _SCALINGS, "it is no scaling")
                steps = [(_SCALINGS[node.kind], layer.constant(1 - position))]
            layer.require_all_heeded()
            require(steps[0][0] in (np.add, np.subtract) or steps[0][1].all(), "a factor is zero")
            scalings += [(function, at_port(constant)) for function, constant in steps]
        except (InputError, *MISFITS):
            break  # The kernel computes the node, or it is refused in its turn.
        absorbed[node] = lambda x: x
    return None


def _decoded(codes: Value, quantizer: Quantizer, dtype: np.dtype[Any] = FLOAT) -> Value:
    gain, bias = codes.streamed(quantizer.gain), codes.streamed(quantizer.bias)
    return replace(codes.holding(codes.tensor, gain, bias), dtype=dtype)


def add_input(
    trace: Trace,
    name: str,
    boundary: Boundary,
    shape: Shape,
    order: Shape,
    fixed: Fixed | None = None,
) -> Value:
    """Behind the model's own quantizer, the value is its codes."""
    if is_in_order(row_major(shape).transpose(order)):
        order = tuple(range(len(shape)))
    streamed = tuple(shape[axis] for axis in order)
    places = row_major(streamed).transpose(np.argsort(order).tolist())
    if (quantizer := boundary.quantizer) is None:
        dtype = f32 if boundary.dtype == FLOAT else narrowest(Range(*integer_range(boundary.dtype)))
        tensor = trace.input(name, dtype[streamed], layout=_layout(order))
        return replace(value_of(tensor), places=places, dtype=boundary.dtype)

    # What a code stands for, from the quantizer back to the input
    if quantizer.rounding == "SIGN":
        gain, bias = np.array(2.0), -1.0 - np.asarray(quantizer.before)
    else:
        gain, bias = np.array(1.0), -np.add(quantizer.before, quantizer.after)
    gain, bias = gain * quantizer.scale, bias * quantizer.scale
    for function, constant in reversed(boundary.scalings):
        if function in (np.add, np.subtract):
            bias = bias - function(0.0, constant.astype(np.float64))
        else:
            gain, bias = (
                part / function(1.0, constant.astype(np.float64)) for part in (gain, bias)
            )
    scale, offset = (
        compact(np.broadcast_to(part, shape).transpose(order)) for part in (gain, bias)
    )
    kind = dtype_of(fixed) if fixed else narrowest(Range(quantizer.low, quantizer.high))
    tensor = raw(trace.input(name, kind[streamed], *_quantization(scale, offset), _layout(order)))
    # The port's type may hold more than the quantizer gives.
    tensor = bounded(tensor, np.array(quantizer.low), np.array(quantizer.high))
    codes = replace(value_of(tensor), places=places)
    return _decoded(codes, quantizer) if boundary.is_imposed else codes


def add_output(trace: Trace, name: str, x: Value) -> None:
    order = tuple(range(x.ndim)) if is_in_order(x.places) else own_order(x)
    with trace.node(name, f"output {name}"):
        x = linear(arranged(linear(x), order), range(x.ndim - 1))
        if x.dtype != FLOAT:
            x = centred(x)
            x = x.holding(x.tensor * np.rint(x.scale).astype(int)) if (x.scale != 1).any() else x
        elif not x.scale.all():
            x = summed(x)
        # With one zero point for all channels, the integers compare as the results do.
        common = x.offset.flat[0]
        if x.offset.ndim and not x.scale.ndim and is_whole((x.offset - common) / x.scale):
            common *= not is_whole(common / x.scale)
            x = scaled(centred(scaled(x, bias=-common)), bias=common)
    if x.is_float:
        trace.output(name, x.tensor, layout=_layout(order))
        return
    dtype = narrowest(exact_range(x.tensor, "an output"))
    scale, zero_point = _quantization(x.scale, x.offset) if x.dtype == FLOAT else (None, None)
    trace.output(name, x.tensor.astype(dtype), scale, zero_point, _layout(order))


def _layout(order: Shape) -> Shape | None:
    return None if order == tuple(sorted(order)) else order


def _quantization(scale: Array, offset: Array) -> tuple[Factors, Factors]:
    zero_point = compact(-offset / scale)
    if (np.abs(zero_point - np.rint(zero_point)) < 1e-6).all():
        zero_point = compact(np.rint(zero_point)).astype(np.int64)
    first, second = (tuple(c.ravel().tolist()) if c.ndim else c.item() for c in (scale, zero_point))
    return first, second
