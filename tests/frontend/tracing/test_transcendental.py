"""Functions on floats, as a kernel writes them, against NumPy's doubles."""

import math

import numpy as np
import pytest

import laksa_hls
from laksa_hls import ops

X = np.float32(np.linspace(0.05, 6, 16))
CASES = {
    **{name: (getattr(np, name),) * 2 for name in ("exp", "exp2", "log", "log2", "sin", "cos")},
    "tanh": (np.tanh, np.tanh),
    "erf": (ops.erf, np.vectorize(math.erf)),
    "sigmoid": (ops.sigmoid, lambda x: 1 / (1 + np.exp(-x))),
    "root": (lambda x: x**-0.75,) * 2,
    "power": (lambda x: x**x,) * 2,
}


@pytest.mark.parametrize("name", CASES)
def test_function(name):
    traced, exact = CASES[name]

    def kernel(x: ops.f32[16]):
        return traced(x)

    actual = laksa_hls.compile(kernel, interval=16).predict(X[None])
    np.testing.assert_allclose(actual[0], exact(X.astype(float)), rtol=2.4e-7)
