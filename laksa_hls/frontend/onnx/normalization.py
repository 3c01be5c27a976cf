"""Normalization by a frame's own mean and variance."""

from typing import Any

import numpy as np

from laksa_hls.frontend.onnx.arithmetic import product, total
from laksa_hls.frontend.onnx.layer import Layer, Operand
from laksa_hls.frontend.onnx.layout import arranged, own_order, restored
from laksa_hls.frontend.onnx.values import FLOAT, value_of
from laksa_hls.frontend.refusals import require


def layer_normalization(layer: Layer) -> list[Operand]:
    x = layer.real()
    require(x.is_float, "it is supported only on floats")
    layer.choice("stash_type", 1)
    order = own_order(x)
    axes = tuple(map(order.index, range(layer.axis(x.ndim, -1), x.ndim)))
    epsilon = layer.attribute("epsilon", float(FLOAT.type(1e-5)))
    x = arranged(x, order)
    mean = x.tensor.mean(axes, keepdims=True)
    centred: Any = x.tensor - mean
    gain = 1 / np.sqrt((centred * centred).mean(axes, keepdims=True) + epsilon)
    y = product(restored(x.holding(centred * gain), order), layer.operand(1))
    statistics = (restored(value_of(tensor), order) for tensor in (mean, gain))
    return [total(y, layer.operand(2)) if layer.has(2) else y, *statistics]
