"""Masks, views and updates in place mean what they do in NumPy."""

import numpy as np
import pytest

from laksa_hls import InputError, ops
from laksa_hls.errors import LaksaWarning
from laksa_hls.ops import i8, i64, u8, u64
from tests.compiling import assert_computes_reference
from tests.frontend.tracing.kernels import (
    assert_matches,
    compile_kernel,
    kernel_of,
    port_types,
    run,
)

pytestmark = pytest.mark.filterwarnings("error")


def rows(x):
    doubled = x * 2
    for row in doubled:
        row += 1
    return doubled


def alias(x):
    y = x + 1
    other, before = y, y.copy()
    other *= 3
    return y, before


def border(x):
    y = np.zeros_like(x)
    y[1:-1, 1:-1] = x[:-2, 1:-1] + x[2:, 1:-1]
    y[0] = x[-1]
    return y


def running_sum(x):
    for i in range(1, len(x)):
        x[i] += x[i - 1]
    return x


def interleave(x):
    y = np.empty_like(x, shape=(4, 12))
    y[:, ::2], y[:, 1::2] = x, -x
    return y


def through_masks(x):
    x[x < 0] = 0
    large = x > 99
    x[large] = x[large] // 2
    x[large] -= 1
    return x


def stale_view(x):
    y = x.copy()
    diagonal = y.T.ravel()[::5], y.ravel()[::7]
    y -= 1
    return diagonal


def masks(x):
    seen = np.zeros_like(x > 0) | (x > 99)
    seen += x < -99
    made = np.ones_like(seen), np.full_like(seen, 7), np.pad(seen, 1)[1:-1, :-2], seen * seen
    return np.where(~seen, x, 0), *(np.where(~(mask & (x > 0)), x, 1) for mask in made)


def narrow_target(x):
    y = x.astype(np.uint8)
    y += 200
    y[0] = x[1] * 3
    return y


KERNELS = [rows, alias, border, running_sum, interleave, through_masks, stale_view, masks]


@pytest.mark.parametrize("function", [*KERNELS, narrow_target])
def test_the_trace_matches_numpy(function):
    assert_matches(function, i8[4, 6])


@pytest.mark.sweep(every=2)
@pytest.mark.parametrize("function", KERNELS)
def test_hardware_computes_the_same(function):
    assert_computes_reference(compile_kernel(kernel_of(function, i8[4, 6]), interval=48))


def test_a_mask_stays_a_mask():
    def made(x):
        mask = x > 0
        return np.zeros_like(mask), np.full_like(mask, 2), np.pad(mask, 1), ops.pad(mask, 1, "edge")

    assert port_types(made, u8[4]) == ["i1"] * 4


def test_a_fill_takes_the_type_of_its_model():
    assert_matches(lambda x: (np.full_like(x, 2.7) + x, np.full_like(x, -2.7) * x), u8[4])


def test_signed_and_unsigned_words_compare():
    assert_matches(lambda a, b: (a < b, a >= b, b < a, a == b, b != a), i64[64], u64[64])


@pytest.mark.parametrize(
    "identity",
    [
        lambda x: ops.clip(x),
        lambda x: ops.stencil(x, [[1]]),
        lambda x: ops.stencil(x, lambda w: w[0, 0], (1, 1)),
        lambda x: ops.sum_pool2d(x, 1),
        lambda x: ops.max_pool2d(x, 1),
        lambda x: ops.average_pool2d(x, 1),
        lambda x: ops.conv2d(x, [[[[1]]]]),
        lambda x: ops.pad(x, 0),
        lambda x: x.astype(u8),
    ],
)
def test_what_computes_nothing_still_gives_a_copy(identity):
    def kernel(x: u8[1, 2, 1]):
        y = identity(x)
        y += 1
        return x, y

    x, y = run(kernel, np.array([5, 7]).reshape(1, 1, 2, 1))
    assert (x.ravel().tolist(), y.ravel().tolist()) == ([5, 7], [6, 8])


def test_an_update_that_numpy_refuses_rebinds_unless_the_old_tensor_is_read():
    def halve(x: u8[2]):
        x /= 2
        return x

    def ambiguous(x: u8[2]):
        y = x
        y /= 2
        return x

    with pytest.warns(LaksaWarning, match="the variable gets a new tensor"):
        assert run(halve, np.array([[3, 4]]))[0].tolist() == [[1.5, 2]]
    with pytest.warns(LaksaWarning), pytest.raises(InputError, match="NumPy refuses to update"):
        run(ambiguous, np.array([[3, 4]]))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: np.divide(x, 2, out=x), "NumPy refuses to update"),
    ],
)
def test_a_refusal_names_the_line_at_fault(function, message):
    with pytest.raises(InputError, match=message) as caught:
        port_types(function, i8[4])
    assert caught.value.location.line == function.__code__.co_firstlineno


def test_an_update_whose_reach_depends_on_numpys_layout_is_refused():
    def kernel(x: u8[2, 3]):
        y = x.T + 1
        y.reshape(-1)[0] = 0
        return y

    with pytest.raises(InputError, match="depends on how NumPy lays out"):
        run(kernel, np.zeros((1, 2, 3), int))


@pytest.mark.parametrize(
    ("function", "message", "result"),
    [
        (lambda x: (x > 9) + (x > 99), "counts two masks", 2),
        (lambda x: x.astype(np.uint8) + 100, "may overflow NumPy's uint8", 300),
    ],
)
def test_an_exact_result_that_numpy_would_not_give_has_a_warning(function, message, result):
    with pytest.warns(LaksaWarning, match=message) as caught:
        assert run(kernel_of(function, u8[()]), np.array([200]))[0] == result
    assert (caught[0].filename, caught[0].lineno) == (__file__, function.__code__.co_firstlineno)
