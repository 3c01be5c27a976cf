"""Softmax. On integers, exponentials and the reciprocal of their sum come from tables."""

import math

import numpy as np

from laksa_hls.frontend.onnx.integers import bits_of, linear, summed, whole
from laksa_hls.frontend.onnx.layer import Layer
from laksa_hls.frontend.onnx.layout import arranged, own_order, restored
from laksa_hls.frontend.onnx.values import Value
from laksa_hls.frontend.tracing.dtypes import Shape, unsigned
from laksa_hls.frontend.tracing.indexing import take
from laksa_hls.frontend.tracing.tensor import Tensor, as_tensor, exact_range

_BITS, _FINE_BITS = 15, 26
"""The fraction bits of a result. A quantizer behind it needs more, or it would round otherwise."""
_ONE_TABLE_BITS = 8
_RECIPROCAL_BITS = 11
_FEW_CLASSES = 5


def softmax(layer: Layer) -> Value:
    x = layer.real()
    order = own_order(x)
    if layer.attribute("opset", layer.opset) < 13:  # ONNX Runtime's QLinearSoftmax says which.
        axes = tuple(map(order.index, range(layer.axis(x.ndim, 1), x.ndim)))
    else:
        axes = (order.index(layer.axis(x.ndim, -1)),)
    x = linear(arranged(x, order), range(x.ndim))
    if x.is_float:
        powers = np.exp(x.tensor - x.tensor.max(axes, keepdims=True))
        return restored(x.holding(powers / powers.sum(axes, keepdims=True)), order)
    x, count = summed(x), math.prod(x.shape[axis] for axis in axes)
    bits = _FINE_BITS if layer.is_quantized_later else _BITS + max(0, count.bit_length() - 4)
    bits = min(bits, _FINE_BITS)
    return restored(x.holding(_shares(x.tensor, x.scale.item(), axes, bits), 2.0**-bits), order)


def _shares(x: Tensor, step: float, axes: Shape, bits: int) -> Tensor:
    distances = (x.max(axes, keepdims=True) - x).astype(unsigned(bits_of(x)))
    is_few = bits == _BITS and math.prod(x.shape[axis] for axis in axes) <= _FEW_CLASSES
    powers = _powers(distances, step, bits, (1 << bits) - is_few)
    total = powers.sum(axes, keepdims=True)
    if is_few:
        # One table has every sum. The greatest element alone gives a little less than 1.
        dropped, one = bits - _RECIPROCAL_BITS + 1, (1 << bits) - 1
        sums = one + (np.arange((_FEW_CLASSES - 1) << bits - dropped) + 0.5) * 2**dropped
        index_bits = (max(1, x.size // total.size - 1) * one >> dropped).bit_length()
        entry = ((total + -one) >> dropped).astype(unsigned(index_bits))
        table = whole(2.0 ** (2 * bits) / sums[: 1 << index_bits])
        return powers * take(as_tensor(table, "reciprocal"), entry) >> bits
    # The greatest element gives 1, so the sum is brought to between 1 and 2 by halving alone.
    most = exact_range(total, "a softmax").high.bit_length() - bits - 1
    halvings = sum((total >= 2 << bits + n for n in range(most)), as_tensor(0))
    normal = (total >> halvings).astype(unsigned(bits + 1))
    entries = 1 << _RECIPROCAL_BITS
    table = whole((1 << bits) / (1 + (np.arange(entries) + 0.5) / entries))
    entry = (normal >> bits - _RECIPROCAL_BITS).astype(unsigned(_RECIPROCAL_BITS))
    reciprocal = take(as_tensor(table, "reciprocal"), entry)
    if bits == _FINE_BITS:  # A step of Newton's method squares the error.
        reciprocal = (reciprocal * ((2 << bits) - (reciprocal * normal >> bits))) >> bits
        reciprocal = reciprocal.astype(unsigned(bits + 1))
    return (powers >> halvings) * reciprocal >> bits


def _powers(distances: Tensor, step: float, bits: int, one: int) -> Tensor:
    """`one * exp(-step * distances)`, where `one` has about `bits` fraction bits."""
    # From this distance on, nothing is left.
    width = min(bits_of(distances), math.ceil((bits + 1) * math.log(2) / step).bit_length())
    dropped = max(0, width - (21 if bits == _FINE_BITS else 16))
    distances = distances >> dropped if dropped else distances
    width, step = width - dropped, step * 2**dropped
    distances = distances.clip(max=(1 << width) - 1)

    def look_up(index: Tensor, index_bits: int, unit: float, first: int = one) -> Tensor:
        table = whole(first * np.exp(-unit * np.arange(1 << index_bits)))
        return take(as_tensor(table, "exponential"), index.astype(unsigned(index_bits)))

    if width <= _ONE_TABLE_BITS:
        return look_up(distances, width, step)
    low = width // 2
    coarse = look_up(distances >> low, width - low, step * 2**low)
    return coarse * look_up(distances, low, step, 1 << bits) >> bits
