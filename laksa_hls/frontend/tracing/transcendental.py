"""Functions whose results are `f32` approximations."""

from collections.abc import Callable
from math import erf as erf_of_number

import numpy as np
from xdsl.dialects import math
from xdsl.ir import Operation

from laksa_hls.frontend.tracing.calls import implements
from laksa_hls.frontend.tracing.departures import depart
from laksa_hls.frontend.tracing.dtypes import f32
from laksa_hls.frontend.tracing.elementwise import applying, astype, elementwise
from laksa_hls.frontend.tracing.tensor import Operand, Tensor

error_function = np.vectorize(erf_of_number, [np.float64])
"""Of arrays. NumPy has none."""


def _function(function: object, kind: type[Operation]) -> Callable[[Operand], Tensor]:
    @implements(function)
    def approximate(x: Operand) -> Tensor:
        depart("NumPy's last bit of this function may differ")
        return elementwise(applying(kind), [astype(x, f32)], None)

    return approximate


exp = _function(np.exp, math.ExpOp)
_function(np.exp2, math.Exp2Op)
_function(np.log, math.LogOp)
_function(np.log2, math.Log2Op)
_function(np.sin, math.SinOp)
_function(np.cos, math.CosOp)
_function(np.tanh, math.TanhOp)
_erf = _function(error_function, math.ErfOp)


def erf(x: Operand) -> Tensor:
    """The error function, as an `f32`."""
    return _erf(x)


def sigmoid(x: Operand) -> Tensor:
    """`1 / (1 + exp(-x))`, as an `f32`."""
    return 1 / (1 + exp(-astype(x, f32)))
