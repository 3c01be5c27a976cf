"""The TOSA operations that are supported, and how each is traced."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects import math
from xdsl.ir import Dialect

from laksa_hls.dialects.syntax import named_subclass
from laksa_hls.frontend.tosa import arithmetic, movement, windows
from laksa_hls.frontend.tosa.layer import Layer
from laksa_hls.frontend.tosa.syntax import TosaOp
from laksa_hls.frontend.tracing.tensor import Tensor
from laksa_hls.frontend.tracing.transcendental import sigmoid

Translation = Callable[[Layer], Tensor]


def _applying(function: Callable[..., Any], count: int) -> Translation:
    return lambda layer: function(*layer.tensors(count))


def _reducing(function: Callable[..., Any], keepdims: bool = True) -> Translation:
    return lambda layer: function(layer.tensor(), layer.axis(), keepdims=keepdims)


_UNARY: dict[str, Callable[..., Any]] = {
    "identity": lambda x: x,
    "abs": np.absolute,
    "bitwise_not": np.invert,
    "logical_not": np.logical_not,
    "floor": np.floor,
    "ceil": np.ceil,
    "sigmoid": sigmoid,
    "reciprocal": lambda x: 1 / x,
    **{
        op.name.removeprefix("math."): partial(arithmetic.on_floats, op)
        for op in (
            *(math.ExpOp, math.LogOp, math.TanhOp, math.ErfOp),
            *(math.RsqrtOp, math.SinOp, math.CosOp),
        )
    },
}
_BINARY: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "equal": np.equal,
    "greater": np.greater,
    "greater_equal": np.greater_equal,
    "bitwise_and": np.bitwise_and,
    "bitwise_or": np.bitwise_or,
    "bitwise_xor": np.bitwise_xor,
    "logical_and": np.logical_and,
    "logical_or": np.logical_or,
    "logical_xor": np.logical_xor,
}
_TRANSLATIONS: dict[str, Translation] = {
    **{name: _applying(function, 1) for name, function in _UNARY.items()},
    **{name: _applying(function, 2) for name, function in _BINARY.items()},
    **dict.fromkeys(("div", "int_div", "intdiv"), arithmetic.divide),
    "mul": arithmetic.multiply,
    "negate": arithmetic.negate,
    "clamp": arithmetic.clamp,
    "cast": arithmetic.cast,
    "rescale": arithmetic.rescale,
    "table": arithmetic.table,
    "select": arithmetic.select,
    "clz": arithmetic.leading_zeros,
    "logical_left_shift": arithmetic.shift_left,
    "logical_right_shift": arithmetic.shift_right_logical,
    "arithmetic_right_shift": arithmetic.shift_right_arithmetic,
    "pow": arithmetic.power,
    "argmax": _reducing(np.argmax, keepdims=False),
    "reduce_sum": _reducing(np.sum),
    "reduce_max": _reducing(np.max),
    "reduce_min": _reducing(np.min),
    "reduce_any": _reducing(np.any),
    "reduce_all": _reducing(np.all),
    **dict.fromkeys(("reduce_prod", "reduce_product"), _reducing(np.prod)),
    "conv2d": windows.convolution,
    "depthwise_conv2d": windows.depthwise_convolution,
    "transpose_conv2d": windows.transposed_convolution,
    "fully_connected": windows.fully_connected,
    "matmul": windows.matmul,
    "max_pool2d": windows.max_pool,
    "avg_pool2d": windows.average_pool,
    "reshape": movement.reshape,
    "transpose": movement.transpose,
    "reverse": movement.reverse,
    "tile": movement.tile,
    "concat": movement.concat,
    "pad": movement.pad,
    "slice": movement.cut,
    "gather": movement.gather,
    "resize": movement.resize,
}

OPERATORS = {f"tosa.{name}": translation for name, translation in _TRANSLATIONS.items()}
CONSTANTS = ("tosa.const", "tosa.const_shape")
TOSA = Dialect("tosa", [named_subclass(TosaOp, name) for name in (*CONSTANTS, *OPERATORS)])
