"""Sums of integer products, as products of matrices."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from laksa_hls.dialects.builtin import Integers

_EXACT_IN_DOUBLES = 1 << 53
_PRODUCTS_A_CALL = 1 << 18
"""For more, BLAS starts threads, which at this size burn far more time than they save."""


def sum_of_products(a: Integers, b: Integers) -> Integers:
    """The low 64 bits of `(a * b).sum(axis=0)`, for arrays of one rank and one length."""
    shape = np.broadcast_shapes(a.shape, b.shape)
    axes = range(1, len(shape))
    rows = [axis for axis in axes if b.shape[axis] == 1]
    columns = [axis for axis in axes if a.shape[axis] == 1 and axis not in rows]
    shared = [axis for axis in axes if axis not in rows + columns]
    # NumPy is many times faster on doubles, in which no sum that is this small is rounded.
    dtype = np.float64 if len(a) * _magnitude(a) * _magnitude(b) <= _EXACT_IN_DOUBLES else np.int64

    def matrices(array: Integers) -> NDArray[Any]:
        moved = array.transpose(*shared, 0, *rows, *columns).astype(dtype, order="C")
        return moved.reshape(math.prod(shape[axis] for axis in shared), len(array), -1)

    order = shared + rows + columns
    sums = _product(matrices(a).mT, matrices(b))
    return sums.reshape([shape[axis] for axis in order]).transpose(np.argsort(order).tolist())


def _product(a: NDArray[Any], b: NDArray[Any]) -> Integers:
    if a.shape[1] < b.shape[2]:
        return _product(b.mT, a.mT).mT
    product = np.empty((*a.shape[:2], b.shape[2]), np.int64)
    rows = max(1, _PRODUCTS_A_CALL // b[0].size)
    for start in range(0, a.shape[1], rows):
        product[:, start : start + rows] = a[:, start : start + rows] @ b
    return product


def _magnitude(values: Integers) -> int:
    return max(int(values.max()), -int(values.min()))
