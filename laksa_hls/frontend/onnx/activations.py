"""Elementwise operators on one operand."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from laksa_hls.frontend.onnx.arithmetic import product, total, with_constant
from laksa_hls.frontend.onnx.integers import (
    FACTOR_BITS,
    ROOM,
    bits_of,
    centred,
    linear,
    narrowed,
    whole,
)
from laksa_hls.frontend.onnx.layer import Layer
from laksa_hls.frontend.onnx.reader import element_type
from laksa_hls.frontend.onnx.values import FLOAT, Step, Value, clipped, scaled, stepped
from laksa_hls.frontend.refusals import require
from laksa_hls.frontend.tracing.elementwise import where
from laksa_hls.frontend.tracing.tensor import Tensor
from laksa_hls.frontend.tracing.transcendental import erf, error_function
from laksa_hls.quantizers import Array

_EXPONENTS = -88, 88
"""Beyond these, an `f32` has no normal exponential."""
_MOST_EXPONENT = 4
_TAIL = 12
"""From minus this down, an exponential is as good as zero."""
_FINEST_BESIDE_TABLE = -20
"""As a power of two. In a sum with a table's entries, a finer step would blur its own factor."""


def _sigmoid(x: Any) -> Any:
    return 1 / (1 + _exponential(-x))


def _exponential(x: Any) -> Any:
    """A table's entries stay finite."""
    return np.exp(x if isinstance(x, Tensor) else np.clip(x, *_EXPONENTS))


def _erf(x: Any) -> Any:
    return erf(x) if isinstance(x, Tensor) else error_function(x)


def _magnitude(x: Value) -> Value:
    x = centred(x)
    return x.holding(abs(x.tensor), x.scale)


def _hard_swish(x: Value) -> Value:
    gate = narrowed(centred(clipped(scaled(x, 1 / 6, 0.5), 0.0, 1.0)), FACTOR_BITS + 1)
    return narrowed(product(x, gate), ROOM - FACTOR_BITS)


def _leaky(x: Value, slopes: Array) -> Value:
    x = centred(x)
    return total(clipped(x, low=0.0), scaled(clipped(x, high=0.0), slopes))


def _above(x: Value, threshold: float) -> Value:
    x = centred(x)
    edge = whole(np.floor(np.clip(threshold / x.scale, -(2.0**ROOM), 2.0**ROOM)))
    return x.holding(where(x.tensor > edge, x.tensor, 0), x.scale)


def _elu(x: Value, alpha: float) -> Value:
    tail = Step(lambda y: alpha * (_exponential(np.minimum(y, 0)) - 1), reach=_TAIL)
    rising = centred(clipped(x, low=0.0))
    excess = max(0, _FINEST_BESIDE_TABLE - int(np.frexp(rising.scale.max())[1]))
    rising = narrowed(rising, max(1, bits_of(rising.tensor) - excess))
    return total(rising, stepped(clipped(x, high=0.0), tail))


STEPS = {
    "Abs": Step(np.abs, rises=False, on_integers=_magnitude),
    "Exp": Step(_exponential),
    "Sigmoid": Step(_sigmoid, reach=12),
    "Tanh": Step(np.tanh, reach=6),
    "Erf": Step(_erf, reach=4),
    "HardSwish": Step(
        lambda x: x * np.clip(x * (1 / 6) + 0.5, 0, 1), rises=False, on_integers=_hard_swish
    ),
}
ON_FLOATS: dict[str, Callable[[Any], Any]] = {
    "Log": np.log,
    "Sqrt": np.sqrt,
    "Reciprocal": lambda x: 1 / x,
    "Sin": np.sin,
    "Cos": np.cos,
}
"""These have no table: it would need a domain, or a period."""


def on_floats(layer: Layer) -> Value:
    x = layer.real()
    require(x.is_float, "it is supported only on floats")
    return stepped(x, Step(ON_FLOATS[layer.kind]))


def gelu(layer: Layer) -> Value:
    def exact(x: Any) -> Any:
        return x * (0.5 + 0.5 * _erf(x * 0.5**0.5))

    def by_tanh(x: Any) -> Any:
        return x * (0.5 + 0.5 * np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x)))

    function = exact if layer.choice("approximate", "none", "tanh") == "none" else by_tanh
    return stepped(layer.real(), Step(function, rises=False))


def plain(layer: Layer) -> Value:
    x, step = layer.real(), STEPS[layer.kind]
    if layer.kind == "Exp" and (type := layer.result_type) and not x.is_float:
        ends = np.log([type.step / 4, (type.high + 1) * type.step])
        x, step = (
            clipped(linear(x) if x.steps else x, *ends),
            step._replace(reach=np.abs(ends).max()),
        )
    return stepped(x, step)


def power(layer: Layer) -> Value:
    x, streamed = with_constant(layer.real(), layer.constant(1))
    exponents = np.unique(streamed).tolist()
    if len(exponents) == 1 and exponents[0] in range(1, _MOST_EXPONENT + 1):
        return reduce(product, [x] * int(exponents[0]))
    require(x.is_float, f"on integers it needs one whole exponent from 1 to {_MOST_EXPONENT}")
    return x.holding(x.tensor ** streamed.astype(FLOAT))


def negate(layer: Layer) -> Value:
    return scaled(layer.real(), -1.0)


def relu(layer: Layer) -> Value:
    return clipped(layer.value(), low=0.0)


def clip(layer: Layer) -> Value:
    low = layer.constant(1, layer.attribute("min", -np.inf))
    return clipped(layer.value(), low, layer.constant(2, layer.attribute("max", np.inf)))


def hard_sigmoid(layer: Layer) -> Value:
    line = scaled(layer.real(), layer.attribute("alpha", 0.2), layer.attribute("beta", 0.5))
    return clipped(line, 0.0, 1.0)


def leaky_relu(layer: Layer) -> Value:
    """Also `PRelu`."""
    slope = layer.constant(1) if layer.kind == "PRelu" else layer.attribute("alpha", 0.01)
    x, slopes = with_constant(layer.real(), np.asarray(slope))
    step = Step(lambda y, a: np.where(y < 0, y * a, y), (slopes,), bool((slopes >= 0).all()))
    return stepped(x, step._replace(on_integers=_leaky))


def thresholded_relu(layer: Layer) -> Value:
    alpha = layer.attribute("alpha", 1.0)
    step = Step(lambda x: np.where(x > alpha, x, 0.0), rises=alpha >= 0)
    return stepped(layer.real(), step._replace(on_integers=lambda x: _above(x, alpha)))


def elu(layer: Layer) -> Value:
    """Also `Selu`."""
    is_selu = layer.kind == "Selu"
    alpha = layer.attribute("alpha", 1.6732631921768188 if is_selu else 1.0)
    step = Step(lambda x: np.where(x < 0, alpha * (_exponential(x) - 1), x), rises=alpha >= 0)
    step = step._replace(on_integers=lambda x: _elu(x, alpha))
    gain = layer.attribute("gamma", 1.0507010221481323) if is_selu else 1.0
    return scaled(stepped(layer.real(), step), gain)


def cast(layer: Layer) -> Value:
    x, to = layer.value(), element_type(layer.attribute("to"))
    layer.attribute("saturate", 1)  # These two concern only 8-bit floats.
    layer.attribute("round_mode", "")
    widens = x.dtype.kind in "iu" and to.kind in "iu" and np.can_cast(x.dtype, to)
    require(to in (FLOAT, x.dtype) or widens, f"a cast from {x.dtype} to {to} is not supported")
    return replace(x, dtype=to)
