import itertools

import numpy as np
import pytest

from laksa_hls.frontend import lines
from laksa_hls.frontend.tflite import arithmetic, softmax
from laksa_hls.frontend.tflite.fixed_point import high_product
from tests.frontend.tflite.building import Builder
from tests.frontend.tflite.cases import CASES, LACKING, TYPES, weighted, window
from tests.frontend.tflite.running import assert_equals_litert, random_inputs, run_reference, saved

BYTES = ["int8", "uint8"]
UNARY = ["RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "LOGISTIC", "TANH", "HARD_SWISH"]


def every(dtype):
    return np.arange(256).astype(dtype)


def random_scale(b, least=0.002, most=0.5):
    return np.exp(b.random.uniform(np.log(least), np.log(most)))


@pytest.mark.sweep(every=5)
@pytest.mark.parametrize(
    "name, dtype",
    [(name, dtype) for name in CASES for dtype in TYPES if dtype not in LACKING[name]],
)
def test_case(name, dtype, tmp_path):
    for seed in range(3 if dtype == "int8" else 1):
        CASES[name](builder := Builder([seed, *name.encode()], dtype))
        assert_equals_litert(builder, tmp_path)


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("kind", [*UNARY, "LEAKY_RELU", "QUANTIZE"])
def test_function_of_every_value(kind, dtype, tmp_path):
    b, low = Builder(dtype=dtype), np.iinfo(dtype).min
    for trial in range(20):
        scale = random_scale(b)
        x = b.input([256], scale, low + b.random.integers(256))
        ratio = (1, 2, 0.5)[trial] if trial < 3 else random_scale(b, 0.1, 4)
        fixed = {"LOGISTIC": (1 / 256, low), "TANH": (1 / 128, low + 128)}
        other = BYTES[trial % 2] if kind == "QUANTIZE" else dtype
        result = b.tensor((), *fixed.get(kind, [scale * ratio]), dtype=other)
        leaky = {"table": "LeakyRelu", "alpha": b.random.uniform(-0.2, 0.5) if trial else -0.25}
        b.graph.outputs.append(b.op(kind, [x], result, **(leaky if kind == "LEAKY_RELU" else {})))
    assert_equals_litert(b, tmp_path, [every(dtype)[None]] * 20)


@pytest.mark.parametrize("scales", [(1, 1, 2), (0.5, 1, 4), (0.3, 0.1, 0.6), (1, 1e-4, 1), None])
@pytest.mark.parametrize("kind", ["ADD", "SUB", "MUL"])
def test_every_pair(kind, scales, tmp_path):
    b = Builder(list(kind.encode()))
    first, second, result = scales or [None] * 3
    inputs = [b.input([256, 256], first), b.input([256, 256], second)]
    b.op(kind, inputs, b.tensor((), result), kind.title())
    assert_equals_litert(b, tmp_path, [grid[None] for grid in np.meshgrid(*[every("int8")] * 2)])


SCALING = "QUANTIZE RELU LEAKY_RELU MEAN MUL ADD CONV_2D TRANSPOSE_CONV FULLY_CONNECTED"


@pytest.mark.parametrize(
    "kind, dtype", [*itertools.product(SCALING.split(), BYTES), ("BATCH_MATMUL", "int8")]
)
def test_scales_next_to_a_tie(kind, dtype, tmp_path):
    """Only these tell a multiplier that was worked out in float32 from one in double precision."""
    b, middle = Builder(dtype=dtype), np.iinfo(dtype).min + 128
    for _ in range(16):
        scale, other = np.float32(b.random.uniform(0.1, 0.9, 2))
        x, real = b.input((1, 256, 1, 1), scale, middle), float(scale) * float(other)
        one = b.constant([[[[middle + 1]]]], other, middle, dtype=dtype)
        bias = b.constant([0], real)
        inputs, options, real = {
            "LEAKY_RELU": ([x], {"table": "LeakyRelu", "alpha": other}, real),
            "MEAN": ([x, b.constant([3])], {"table": "Reducer"}, scale),
            "MUL": ([x, one], {"table": "Mul"}, real),
            "ADD": ([x, b.constant(middle, other, middle, dtype=dtype)], {"table": "Add"}, scale),
            "CONV_2D": ([x, one, bias], {"table": "Conv2D", **window()}, real),
            "TRANSPOSE_CONV": (
                [b.constant([1, 256, 1, 1]), one, x],
                {"table": "TransposeConv", **window()},
                real,
            ),
            "BATCH_MATMUL": ([x, one], {"table": "BatchMatMul"}, real),
            "FULLY_CONNECTED": (
                [x, b.constant([[middle + 1]], other, middle, dtype=dtype)],
                {},
                real,
            ),
        }.get(kind, ([x], {}, scale))
        result = b.tensor((), float(real) * 101 / (b.random.integers(51, 100) + 0.5), middle)
        b.graph.outputs.append(b.op(kind, inputs, result, **options))
    assert_equals_litert(b, tmp_path, [every(dtype).reshape(1, 1, 256, 1, 1)] * 16)


@pytest.mark.parametrize("kind", ["RELU6", "CONCATENATION", "HARD_SWISH"])
def test_ties_that_litert_settles_in_float32(kind, tmp_path):
    b = Builder(dtype="uint8")
    for _ in range(30):
        scale, tie = (
            float(np.float32(b.random.uniform(0.04, 0.1))),
            b.random.integers(51, 100) + 0.5,
        )
        result_scale = {
            "RELU6": 6 / tie,
            "CONCATENATION": scale * 101 / tie,
            "HARD_SWISH": scale * 2**14 / (b.random.integers(1 << 14, 1 << 15) + 0.5),
        }[kind]
        x = b.input([256], scale, 70)
        b.graph.outputs.append(b.op(kind, [x], b.tensor((), result_scale, 30)))
    assert_equals_litert(b, tmp_path, [every("uint8")[None]] * 30)


def layer_on_every_sum(b, kind, scales, bias=0, result_scale=1):
    """The sums are all numbers from -16384 to 16383, and a few more."""
    count, shape = len(scales), (1, 1, 2) if kind == "CONV_2D" else (2,)
    x = b.input((256 * 256, *shape), 0.7, 3)
    weights = b.constant(np.broadcast_to([127, 1], (count, *shape)), scales, 0, dtype="int8")
    inputs = [x, weights, b.constant(np.broadcast_to(bias, count), np.float32(scales) * 0.7)]
    options = {"table": "Conv2D", **window()} if kind == "CONV_2D" else {"table": "FullyConnected"}
    b.op(kind, inputs, b.tensor((), 0.7 * result_scale, 5), **options)
    return [np.stack(np.meshgrid(*[every("int8")] * 2), -1).reshape(1, -1, *shape)]


@pytest.mark.parametrize("kind", ["CONV_2D", "FULLY_CONNECTED"])
@pytest.mark.parametrize(
    "scales, bias, result_scale",
    [
        ([0.0071], 40, 1),
        ([1 / 64], 0, 1),
        ([1.0], 0, 98),
        ([3.7], 0, 1),
        ([0.0071, 0.25, 1.5], [9, -700, 3], 1),
        ([0.0071, 1e-8, 1e-13], [9, -(1 << 30), 1 << 30], 1),
        ([3e-8], (1 << 31) - 99, 1),
    ],
    ids=["plain", "halves", "near_halves", "growing", "channels", "dead_channels", "wrapping"],
)
def test_rounding_of_every_sum(kind, scales, bias, result_scale, tmp_path):
    inputs = layer_on_every_sum(b := Builder(), kind, scales, bias, result_scale)
    assert_equals_litert(b, tmp_path, inputs)


def test_a_convolution_wraps_when_it_scales_up(tmp_path):
    inputs = layer_on_every_sum(b := Builder(), "CONV_2D", [3e5, 0.5])
    assert_equals_litert(b, tmp_path, inputs)


@pytest.mark.parametrize(
    "name", ["binary_sub_plain", "binary_mul_plain", "dense_per_tensor", "dense_per_channel"]
)
def test_results_hold_where_no_line_fits(name, tmp_path, monkeypatch):
    for module in (lines, arithmetic):
        monkeypatch.setattr(module, "fit_line", lambda *_: None)
    CASES[name](b := Builder())
    assert_equals_litert(b, tmp_path)


def test_a_convolution_needs_no_bias(tmp_path):
    """LiteRT's does, so the comparison is with zeros."""
    results = []
    for bias in ([], [-1], None):
        b = Builder()
        inputs = weighted(b, b.input((1, 2, 2, 3), 0.05, 9), (2, 1, 1, 3), bias=False)
        b.op(
            "CONV_2D",
            inputs + ([b.constant([0, 0])] if bias is None else bias),
            None,
            "Conv2D",
            **window(),
        )
        frames = [every("int8")[:240].reshape(-1, 1, 2, 2, 3)]
        results += run_reference(saved(b.finish(), tmp_path), frames)
    assert_equals_litert(b, tmp_path, frames)
    np.testing.assert_array_equal(results[:2], [results[2]] * 2)


def test_a_flat_row_too_long_for_litert_gives_zero_everywhere(tmp_path):
    CASES["softmax_plain"](b := Builder(), shape=(1, 5000))
    (result,) = run_reference(saved(b.finish(), tmp_path), [np.zeros((1, 1, 5000), np.int8)])
    assert set(result.flat) == {-128}


def test_the_errors_of_the_reciprocal_fit_their_bits():
    half, one = np.append(np.arange(1 << 30, 1 << 31, 4099), (1 << 31) - 1), 1 << 29
    estimate = high_product(half, -1010580540) + 1515870810
    for bits in softmax._ERROR_BITS:
        error = one - high_product(half, estimate)
        assert np.abs(error).max() < 0.95 * 2 ** (bits - 1)
        estimate += high_product(estimate, error) << 2


@pytest.mark.parametrize(
    "name", ["anomaly_detection", "keyword_spotting", "resnet8", "visual_wake_words"]
)
def test_network(name, models):
    data = np.load(models / f"{name}.npz")
    (result,) = run_reference(models / f"{name}.tflite", [data["in0"]])
    np.testing.assert_array_equal(result, data["out0"])


def test_a_step_that_runs_past_the_image_stays_on_its_edge(tmp_path):
    """LiteRT reads the next row there."""
    CASES["bilinear_3x4_plain"](b := Builder(), size=(1, 300), shape=(1, 1, 7, 2))
    (image,) = random_inputs(b)
    (result,) = run_reference(saved(b.finish(), tmp_path), [image])
    np.testing.assert_array_equal(result[..., -1, :], image[..., -1, :])
