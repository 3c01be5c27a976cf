"""Evaluates a generated Python kernel on Python's integers, with nothing of the compiler's."""

import math
import re
from types import SimpleNamespace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def _each(function):
    return lambda *arrays: np.frompyfunc(function, len(arrays), 1)(*arrays)


def _astype(x, span):
    return (x - span.start) % (span.stop - span.start) + span.start


def _windows(x, window, strides, padding, dilation=1, fill=0):
    """Of shape (rows, columns, channels, window rows, window columns)."""
    spans = [(taps - 1) * dilation + 1 for taps in window]
    if padding == "same":
        short = [
            max(span - 1 - (size - 1) % strides, 0)
            for span, size in zip(spans, x.shape[:2], strict=True)
        ]
        x = np.pad(x, [*((n // 2, n - n // 2) for n in short), (0, 0)], constant_values=fill)
    return sliding_window_view(exact(x), spans, (0, 1))[
        ::strides, ::strides, :, ::dilation, ::dilation
    ]


def _conv2d(x, weights, **options):
    return np.tensordot(_windows(x, weights.shape[:2], **options), weights, ((3, 4, 2), (0, 1, 2)))


def _requantize(x, multiplier, shift, zero_point):
    return np.clip((2 * x * multiplier + 2**shift) // 2 ** (shift + 1) + zero_point, -128, 127)


def exact(array):
    return np.asarray(_each(int)(array), object)


_NUMPY = SimpleNamespace(
    **vars(np)
    | {
        "array": lambda numbers: np.array(numbers, object),
        "astype": _astype,
        "round": _each(round),
        **{name: _each(getattr(math, name)) for name in ("floor", "ceil", "trunc")},
        "floor_divide": _each(lambda a, b: a // b if b else 0),
        "remainder": _each(lambda a, b: a % b if b else 0),
    }
)
_OPS = SimpleNamespace(
    signed=lambda bits: range(-(2 ** (bits - 1)), 2 ** (bits - 1)),
    unsigned=lambda bits: range(2**bits),
    take=lambda table, x: table[np.clip(x, -len(table), len(table) - 1).astype(int)],
    sliding_window_view=sliding_window_view,
    conv2d=_conv2d,
    max_pool2d=lambda x, window, **more: _windows(x, window, **more, fill=-(2**70)).max((3, 4)),
    sum_pool2d=lambda x, window, **more: _windows(x, window, **more).sum((3, 4)),
    requantize=_requantize,
)


def evaluate(expression, variables):
    return exact(eval(expression, {"np": _NUMPY, "ops": _OPS}, variables))


def exact_results(source, inputs):
    """For one frame."""
    variables = dict(zip(re.findall(r"(x\d+): ops", source), map(exact, inputs), strict=True))
    for name, expression in re.findall(r"^    (\w+) = (.*)", source, re.MULTILINE):
        variables[name] = evaluate(expression, variables)
    return [variables[name] for name in source.rpartition("return ")[2].strip().split(", ")]
