"""Fixed-point tensors compute what NumPy's doubles do, as long as those are exact."""

import re

import numpy as np
import pytest

import laksa_hls
from laksa_hls import InputError, VerificationError, ops
from laksa_hls.driver.program import import_program
from laksa_hls.frontend.functions import function_ports
from laksa_hls.frontend.sources import load_source
from laksa_hls.ops import fixed, i8, ufixed
from laksa_hls.reference.batches import evaluate_function
from tests.frontend.tracing.kernels import kernel_of

TYPES = {"x": fixed(8, 3)[4, 6], "y": ufixed(6, -1)[4, 6], "n": i8[4, 6]}
RANDOM = np.random.default_rng(0)
SCOPE = {name: getattr(ops, name) for name in ("fixed", "ufixed", "f32", "i8")} | {
    "np": np,
    "ops": ops,
    "W": fixed(20, 2, "RND")(RANDOM.normal(size=(6, 3))),
    "K": fixed(6, 1, "RND", "SAT")(RANDOM.normal(size=(3, 3, 1, 2))),
}
AS_IN_NUMPY = """
x + y; x - n; n * y; x * y; -x; abs(x); x ** 3; x * 0.375 + 1.5; 3 - y; x / 8; x / -0.25; x * 1024
x @ W; n @ W; x @ W[:, ::-1] + W[0]; x @ y.T; x @ (2 * W); np.einsum('ij,ij->i', x, y); x * 0
x.sum(0); (x * y).sum(); (x * 2).sum(1); x.mean(0); x.prod(0); x.max(1); y.min(); x.argmax(1)
x > y; x == n; x >= 0.1; 0.3 < y; y != 0.1; x < np.inf; x > -1e30; x <= 0.25; x.any(0); (x > 0) * y
np.where(x > 0, x, y); np.where(x, 0.5, y); np.maximum(x, 0); x.clip(-1.5, 0.75); np.minimum(n, y)
np.pad(x, 1); np.pad(x, 1, constant_values=2**-7); np.pad(y, 1, 'edge'); np.concatenate([x, y, n])
x.T[::-1, 1:3]; x.reshape(3, 8)[[2, 0]]; np.stack([x, y]); np.roll(x, 1); np.tile(y, 2); np.diff(x)
np.sort(x); np.sort(x, 0); np.median(x, 0); np.median(x[:3], 0); np.sign(x); np.outer(x[0], y[1])
np.floor(x); np.ceil(x); np.rint(x); np.trunc(x); np.ceil(y); np.rint(3 * y); np.square(y)
np.convolve(x[0], W[:3, 0]); np.full_like(x, 0.75) + x; np.zeros_like(y) + n; np.count_nonzero(x)
x.astype(np.int8); (x * 3).astype(np.float32); x.astype(bool)
z = x.copy()\\nz[1] = y[0]\\nz[2, ::2] = 0.5\\nz[1:]; z = np.zeros_like(x)\\nz[:] = n\\nz += y\\nz
z = x.copy()\\nz[z < 0] *= 0.125\\nz; z = x + 9\\nz[:3, :5] = y[1:, 1:] + 1\\nz
z = +n\\nz[0] = x[0]\\nz
"""
WINDOWS = "np.lib.stride_tricks.sliding_window_view"
IN_OTHER_WORDS = {
    "x << 3": "x * 8",
    "x >> 9": "x / 512",
    "x * y.astype(f32)": "x * y",
    "ops.take(W[:, 0], n % 6)": "W[n % 6, 0]",
    "ops.stencil(x, K[..., 0, 0])": f"np.einsum('ijkl,kl', {WINDOWS}(x, (3, 3)), K[..., 0, 0])",
    "ops.conv2d(x[..., None], K, [0.5, 3], padding='same', fill=0.25)": (
        f"np.einsum('ijkl,klm', {WINDOWS}(np.pad(x, 1, constant_values=0.25), (3, 3)), K[:, :, 0])"
        " + [0.5, 3]"
    ),
    "ops.conv2d(n[..., None], K, W[0, :2])": (
        f"np.einsum('ijkl,klm', {WINDOWS}(n, (3, 3)), K[:, :, 0]) + W[0, :2]"
    ),
    "ops.max_pool2d(x[..., None], 3, strides=1, padding='same')[..., 0]": (
        f"{WINDOWS}(np.pad(x, 1, constant_values=-9), (3, 3)).max((2, 3))"
    ),
    "ops.average_pool2d(y[..., None], 2)[..., 0]": (
        "np.floor(y.reshape(2, 2, 3, 2).mean((1, 3)) * 128 + 0.5) / 128"
    ),
    "(x * y).astype(fixed(5, 1))": "(np.floor(x * y * 16) + 16) % 32 / 16 - 1",
    "ufixed(4, 2, 'AP_RND_CONV', 'sat')(x)": "np.rint(x * 4).clip(0, 15) / 4",
    "n.astype(fixed(8, 6, overflow='SAT_SYM'))": "n.clip(-31.75, 31.75)",
    "(x.astype(f32) * n).astype(fixed(6, 4, 'RND'))": "(x * n * 4 + 32.5) // 1 % 64 / 4 - 8",
    "(x.astype(f32) * 2.0**40 + 0.5).astype(fixed(6, 4))": "(x == 0) * 0.5",
    "(x.astype(f32) * 1e-9).astype(fixed(6, 4, 'TRN', 'SAT'))": "(x < 0) * -0.25",
}


def evaluated(text, *values):
    *statements, last = text.split("\\n")
    exec("\n".join(statements), scope := SCOPE | dict(zip(TYPES, values, strict=True)))
    return eval(last, scope)


def traced(text):
    return import_program(load_source(kernel_of(lambda *x: evaluated(text, *x), *TYPES.values())))


@pytest.mark.parametrize(
    ("text", "equivalent"),
    [*((text, text) for text in re.split(r"; |\n", AS_IN_NUMPY.strip())), *IN_OTHER_WORDS.items()],
)
def test_arithmetic_is_exact(text, equivalent):
    random, ends = np.random.default_rng(1), [(-128, 127), (0, 63), (-128, 127)]
    codes = [random.integers(low - 20, high + 20, (9, 4, 6)).clip(low, high) for low, high in ends]
    codes[0][0] //= 40
    function = traced(text)
    (results,) = evaluate_function(function, codes)
    frames = zip(codes[0] / 32, codes[1] / 128, codes[2], strict=True)
    wanted = [evaluated(equivalent, *frame) for frame in frames]
    np.testing.assert_array_equal(results * (function_ports(function)[-1].scale or 1), wanted)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("x * 0.1", "0.1 meets a fixed-point tensor"),
        ("x + (1 + 1e-9)", "not exact in 16 bits"),
        ("x @ (W / 3)", "this array of floats"),
        ("x / 3", "power of two"),
        ("x / y", "power of two"),
        ("x.mean(1)", "power of two"),
        *(
            (text, r"takes integers, not fixed\(8, 3\)")
            for text in ("x // 2", "x % 2", "x & 1", "~x")
        ),
        ("ops.take([1, 2], x)", "an index takes integers"),
        ("ops.requantize(x, 0.5)", "takes integers"),
        ("ops.requantize(n, 0.5, dtype=fixed(8, 3))", "not an integer type"),
        ("x << abs(n)", "one constant"),
        ("n << ufixed(3, 2)(1)", "takes integers"),
        ("x ** ufixed(3, 2)(1)", "an exponent"),
        ("x[0] = y[0].astype(f32)\\nx", "cannot store floats"),
        ("(x**10).astype(fixed(8, 3))", "more than 64 bits"),
        ("x.astype(fixed(8, 3, 'nearest'))", "none of the rounding modes TRN, "),
        ("x.astype(ufixed(8, 3, 'TRN', 'WRAP_SM'))", "only a signed type"),
        ("x.astype(fixed(65, 3))", "1 to 64 bits"),
        ("x * fixed(8, 3)(np.nan)", "only real numbers"),
    ],
)
def test_refusals(text, complaint):
    with pytest.raises(InputError, match=complaint):
        traced(text)


def test_a_declared_result_is_never_rounded():
    def wider(x: fixed(8, 3)[4]) -> fixed(12, 5, "RND", "SAT")[4]:
        return x + x

    def coarser(x: fixed(8, 3)[4]) -> fixed(8, 4)[4]:
        return x

    design = laksa_hls.compile(wider)
    assert design.report.ports[1].fixed == "fixed(12,5,RND,SAT)"
    assert design.predict([-4, 0.5, 1, 3.75]).tolist() == [-8, 1, 2, 7.5]
    with pytest.raises(InputError, match=r"may not hold its fixed\(8, 3\) exactly"):
        laksa_hls.compile(coarser)


@pytest.fixture(scope="module")
def design():
    def square(x: fixed(16, 2)[2]):
        y = (x * x).astype(ufixed(30, 3, "RND_CONV", "SAT"))
        return y  # noqa: RET504

    return laksa_hls.compile(square)


def test_predict_takes_numbers_and_run_their_bits(design):
    assert [port.scale for port in design.report.ports] == [2**-14, 2**-27]
    assert design.run([2**14, -3]).tolist() == [2**27, 4]
    assert design.predict([1, -2.5 / 2**14]).tolist() == [1, 4 / 2**27]
    assert design.predict([2 - 2**-13, 0])[0] == (2 - 2**-13) ** 2
    with pytest.warns(UserWarning, match="1 numbers of x wrap around"):
        assert design.predict([3, 0]).tolist() == [1, 0]


def test_given_results_must_be_exact(design):
    with pytest.raises(VerificationError, match="1 of 2 results of y"):
        design.verify(data={"in0": [[1.5, 0.5]], "out0": [[2.25, 0.25 + 2**-27]]})


@pytest.mark.parametrize("level", ["1_imported", "2_dataflow"])
def test_the_cpp_and_the_ir_keep_the_types(design, level, tmp_path):
    again = laksa_hls.compile(design.write(tmp_path / "first") / f"ir/{level}.mlir")
    assert again.report.ports == design.report.ports
    assert again.predict([1, -2.5 / 2**14]).tolist() == [1, 4 / 2**27]
    hls = again.write(tmp_path / "second") / "hls"
    assert "using square_x_t = ap_fixed<16, 2>;" in (hls / "square.h").read_text()
    assert "const ap_ufixed<30, 3, AP_RND_CONV, AP_SAT> y" in (hls / "square.cpp").read_text()


def test_a_port_may_have_nothing_but_a_sign():
    def sign(x: fixed(1, 2)[2], y: fixed(4, 3)[2]):
        return (x + y).astype(fixed(1, 1, "TRN", "SAT"))

    assert laksa_hls.compile(sign).predict([-2.0, 0.0], [1.5, 1.5]).tolist() == [-1, 0]
