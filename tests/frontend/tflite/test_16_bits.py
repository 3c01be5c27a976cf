"""16-bit activations, on every value or every sum. Shapes and options are in `cases`."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.frontend.tflite.building import Builder
from tests.frontend.tflite.cases import CASES, weighted, window
from tests.frontend.tflite.running import assert_equals_litert

EVERY = np.arange(1 << 16).astype(np.int16)


@pytest.mark.parametrize("kind", ["RELU", "RELU6", "LEAKY_RELU", "QUANTIZE"])
def test_rescaling_of_every_value(kind, tmp_path):
    b = Builder(dtype="int16")
    x = b.input(EVERY.shape, 0.0007)
    alphas = [0.25, -0.25, *b.random.uniform(-0.2, 0.5, 8)]
    for ratio, alpha in zip([1, 2, 0.5, *b.random.uniform(0.1, 4, 7)], alphas, strict=True):
        options = {"table": "LeakyRelu", "alpha": alpha} if kind == "LEAKY_RELU" else {}
        b.graph.outputs.append(b.op(kind, [x], b.tensor((), 0.0007 * ratio), **options))
    assert_equals_litert(b, tmp_path, [EVERY[None]])


@pytest.mark.parametrize("given, wanted", [("int16", "int8"), ("int8", "int16")])
def test_between_8_and_16_bits(given, wanted, tmp_path):
    b = Builder(dtype=given)
    x = b.input(EVERY.shape)
    scales = [b.quantization(x)[0] / b.step**2 / 256, None, None]
    b.dtype = wanted
    b.graph.outputs = [b.op("QUANTIZE", [x], b.tensor((), scale)) for scale in scales]
    assert_equals_litert(b, tmp_path, [EVERY.astype(given)[None]])


@pytest.mark.parametrize("kind", ["LOGISTIC", "TANH"])
def test_curve_of_every_value(kind, tmp_path):
    b = Builder(dtype="int16")
    scales = [2**-13, 2**-12, 1.0003 * 2**-12, 2**-11, 0.9997 * 2**-11, 1e-7, 1.7e-4, 4e-4, 0.3, 2]
    for scale in scales:
        b.graph.outputs.append(b.op(kind, [b.input(EVERY.shape, scale)], b.tensor((), 2**-15)))
    assert_equals_litert(b, tmp_path, [EVERY[None]] * len(scales))


@pytest.mark.sweep(every=4)
@pytest.mark.parametrize("length", [2, 3, 4, 33])
def test_softmax_of_every_distance(length, tmp_path):
    CASES["softmax_plain"](b := Builder(dtype="int16"), shape=(1 << 16, length), scale=0.042)
    rows = np.full((1, 1 << 16, length), 32767, np.int16)
    rows[..., 1:] = EVERY[:, None]
    assert_equals_litert(b, tmp_path, [rows])


@pytest.mark.parametrize(
    "powers, options",
    [
        ((-10, -12, -10), {"potScaleInt16": True}),
        ((-13, -10, -10), {"potScaleInt16": True, "fusedActivationFunction": "RELU6"}),
        ((-10, -12, -10), {"potScaleInt16": False}),
        ((-10, -12, -10), None),
        ((-10.3, -12, -9), {"potScaleInt16": True}),
    ],
    ids=["second_finer", "first_finer", "option_off", "no_options", "no_power"],
)
@pytest.mark.parametrize("kind", ["ADD", "SUB"])
def test_sums_with_powers_of_two(kind, powers, options, tmp_path):
    b = Builder(dtype="int16")
    inputs = [b.input([5000], 2.0**power) for power in powers[:2]]
    b.op(kind, inputs, b.tensor((), 2.0 ** powers[2]), options and kind.title(), **options or {})
    assert_equals_litert(b, tmp_path)


@pytest.mark.sweep(every=4)
@pytest.mark.parametrize("kind", ["ADD", "MUL", "MEAN", "BATCH_MATMUL"])
def test_many_random_values(kind, tmp_path):
    b = Builder(dtype="int16")
    for _ in range(6):
        x = b.input((100, 1, 1) if kind == "BATCH_MATMUL" else (5000, 3))
        other = b.constant([1]) if kind == "MEAN" else b.input((1, 100) if "BATCH" in kind else [3])
        table = {"MEAN": "Reducer", "BATCH_MATMUL": "BatchMatMul"}.get(kind, kind.title())
        result = b.tensor((), b.random.uniform(2e-4, 6e-4))
        b.graph.outputs.append(b.op(kind, [x, other], result, table))
    assert_equals_litert(b, tmp_path)


@pytest.mark.sweep(every=3)
@pytest.mark.parametrize("kind", ["CONV_2D", "FULLY_CONNECTED"])
@pytest.mark.parametrize(
    "scales, bias, result_scale",
    [
        ([0.0071], 40, 1),
        ([1 / 64], 0, 1),
        ([1.0], 0, 98),
        ([1.0, 3.0, 5.0, 7.0], [0, 1 << 20, 0, -(1 << 18)], 2 * 49 * 3),
        ([3.7], 0, 1),
        ([0.71, 1e-8, 1e-13, 1e-19], [9, -(1 << 40), 1 << 44, 7], 1),
    ],
    ids=["plain", "halves", "near_halves", "channels", "growing", "dead_channels"],
)
def test_rounding_of_every_sum(kind, scales, bias, result_scale, tmp_path):
    b, count = Builder(dtype="int16"), len(scales)
    shape = (1, 1, 2) if kind == "CONV_2D" else (2,)
    x = b.input((1 << 16, *shape), 0.7)
    weights = b.constant(np.broadcast_to([48, 1], (count, *shape)), scales, 0, dtype="int8")
    biases = b.constant(np.broadcast_to(bias, count), np.float32(scales) * 0.7, dtype="int64")
    options = {"table": "Conv2D", **window()} if kind == "CONV_2D" else {"table": "FullyConnected"}
    b.op(kind, [x, weights, biases], b.tensor((), 0.7 * result_scale), **options)
    frames = [np.stack([EVERY * gain, EVERY], -1).reshape(-1, *shape) for gain in (0, 1)]
    assert_equals_litert(b, tmp_path, [np.stack(frames)])


@pytest.mark.parametrize(
    "sums, option", [("int32", "INT32"), ("int64", "INT64"), ("int32", "FLOAT32")]
)
@pytest.mark.parametrize("kind", ["CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED"])
def test_the_type_of_the_sums(kind, sums, option, tmp_path):
    """The option FLOAT32 is none."""
    b = Builder(dtype="int16")
    shape = (3, 4) if kind == "FULLY_CONNECTED" else (3, 2, 2, 4)
    inputs = weighted(b, b.input((1, 9, 9, 4)), shape, bias_type=sums)
    options = {"table": "Conv2D", **window()} if kind == "CONV_2D" else {"table": "FullyConnected"}
    if kind == "TRANSPOSE_CONV":
        inputs = [b.constant([1, 9, 9, 3]), inputs[1], inputs[0], inputs[2]]
        options = {"table": "TransposeConv", **window()}
    b.op(kind, inputs, **options, quantizedBiasType=getattr(schema.TensorType, option))
    assert_equals_litert(b, tmp_path)


def test_a_matrix_product_with_8_bit_weights(tmp_path):
    b = Builder(dtype="int16")
    inputs = [b.input((2, 3, 5)), b.noise((5, 4), 0.003, 0, dtype="int8")]
    b.op("BATCH_MATMUL", inputs, None, "BatchMatMul")
    assert_equals_litert(b, tmp_path)


@pytest.mark.parametrize(
    "dtype, shape", [("int8", (300, 2)), ("uint8", (9, 7)), ("int8", (2, 4095))]
)
def test_a_softmax_from_8_bits_to_16_and_on_to_32(dtype, shape, tmp_path):
    """As the keyword models of TFLite Micro end."""
    b = Builder(dtype=dtype)
    result = b.tensor((), 1 / 65535, -32768, dtype="int16")
    shares = b.op("SOFTMAX", [b.input(shape)], result, "Softmax", beta=1.0)
    b.finish(shares, b.op("QUANTIZE", [shares], b.tensor((), 1 / 32767, dtype="int32")))
    assert_equals_litert(b, tmp_path)
