"""Makes kernels of plain functions, and runs them on the reference."""

import inspect

import numpy as np

from laksa_hls.backends.vectors import port_values
from laksa_hls.config import Options
from laksa_hls.driver.compilation import compile_module
from laksa_hls.driver.program import expected_outputs, import_program
from laksa_hls.frontend.functions import function_ports
from laksa_hls.frontend.tracing.functions import trace_function
from laksa_hls.ops import boolean, f32


def kernel_of(function, *types):
    def kernel(*tensors):
        return function(*tensors)

    kernel.__signature__ = inspect.Signature(
        inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY, annotation=type)
        for name, type in zip("abcdef", types, strict=False)
    )
    return kernel


def compile_kernel(kernel, **options):
    return compile_module(trace_function(kernel), Options(**options))


def traced(kernel):
    module = trace_function(kernel)
    module.verify()
    return import_program(module)


def port_types(function, *types):
    ports = function_ports(traced(kernel_of(function, *types)))
    return [port.type for port in ports if port.direction == "out"]


def run(kernel, *frames):
    """The results, each with a frame axis, as the inputs have."""
    program = traced(kernel)
    ports = function_ports(program)
    outputs = expected_outputs(program, ports, frames)
    return list(map(port_values, ports[len(frames) :], outputs))


def random_frames(rng, type, count=4):
    """A third of the elements are extreme or special."""
    dtype, shape = type.dtype, (count, *type.shape)
    if dtype == f32:
        values = (rng.normal(size=shape) * 8).astype(np.float32)
        special = np.array([0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -3.0], np.float32)
    else:
        storage = np.uint64 if dtype.max >= 2**63 else np.int64
        values = rng.integers(dtype.min, dtype.max, shape, storage, endpoint=True)
        special = np.array([dtype.min, dtype.max, 0, min(1, dtype.max)], storage)
    values = np.where(rng.random(shape) < 1 / 3, rng.choice(special, shape), values)
    return values.astype(bool) if dtype == boolean else values


def assert_matches(function, *types, expected=None):
    """Compares with `expected`, or else with `function` itself on NumPy's int64 or float32."""
    rng = np.random.default_rng(1)
    frames = [random_frames(rng, type) for type in types]
    actual = run(kernel_of(function, *types), *frames)
    for number, arrays in enumerate(zip(*frames, strict=True)):
        with np.errstate(all="ignore"):
            wanted = (expected or function)(*arrays)
        wanted = wanted if isinstance(wanted, tuple) else (wanted,)
        for got, want in zip(actual, map(np.asarray, wanted), strict=True):
            assert got[number].shape == want.shape
            assert (got.dtype.kind == "f") == (want.dtype.kind == "f")
            if want.dtype.kind == "f":
                want = want.astype(np.float32)
                assert ((np.signbit(got[number]) == np.signbit(want)) | np.isnan(want)).all()
            np.testing.assert_array_equal(got[number], want)
