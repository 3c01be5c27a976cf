"""Float models, and floats beside integers. Shapes and options are in `cases`."""

import numpy as np
import pytest

import laksa_hls
from tests.frontend.tflite.building import Builder, run_litert
from tests.frontend.tflite.cases import conv, dense, window
from tests.frontend.tflite.running import assert_equals_litert, random_inputs, run_reference, saved


@pytest.mark.parametrize(
    "kind", ["RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "LEAKY_RELU", "HARD_SWISH"]
)
def test_activation(kind, tmp_path):
    b = Builder(dtype="float32")
    options = {"table": "LeakyRelu", "alpha": 0.3} if kind == "LEAKY_RELU" else {}
    b.op(kind, [b.input([4001])], **options)
    assert_equals_litert(b, tmp_path, [np.linspace(-10, 10, 4001, dtype=np.float32)[None]])


@pytest.mark.parametrize("kind", ["LOGISTIC", "TANH"])
def test_curve(kind, tmp_path):
    b, sizes = Builder(dtype="float32"), np.geomspace(1e-9, 200, 5000, dtype=np.float32)
    b.op(kind, [b.input([2, 5000])])
    contents, x = b.finish(), np.stack([sizes, -sizes])[None]
    (got,), (wanted,) = run_reference(saved(contents, tmp_path), [x]), run_litert(contents, [x])
    # Below -9, LiteRT takes the exponential for the logistic function.
    is_near = (x >= -9) | (kind == "TANH")
    np.testing.assert_allclose(got[is_near], wanted[is_near], rtol=1e-6)
    np.testing.assert_allclose(got, wanted, rtol=1.3e-4, atol=1e-37)


@pytest.mark.parametrize("stored", ["float16", "int8", "uint8"])
def test_weights_behind_dequantize(stored, tmp_path):
    b = Builder(dtype="float32")
    scales = b.random.uniform(0.01, 0.03, 3 if stored == "int8" else 1)
    weights = b.op("DEQUANTIZE", [b.noise((3, 2, 2, 4), scales, dtype=stored)])
    bias = b.op("DEQUANTIZE", [b.noise([3], dtype="float16")])
    for index, shape in ((weights, [3, 2, 2, 4]), (bias, [3])):
        b.graph.tensors[index].shape = shape
    b.op("CONV_2D", [b.input((1, 5, 3, 4)), weights, bias], None, "Conv2D", **window())
    assert_equals_litert(b, tmp_path)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
def test_floats_between_integers(dtype, tmp_path):
    """Halving makes a tie of every other value, and the last factor saturates."""
    b, every = Builder(dtype=dtype), np.arange(1 << 16).astype(dtype)
    x = b.input(every.shape)
    reals = b.op("DEQUANTIZE", [x], b.tensor(dtype="float32"))
    for factor in (0.5, 0.37, 1000):
        inputs = [reals, b.constant(factor, dtype="float32")]
        scaled = b.op("MUL", inputs, b.tensor(dtype="float32"), "Mul")
        b.graph.outputs.append(b.op("QUANTIZE", [scaled], b.like(x)))
    b.graph.outputs.append(reals)
    assert_equals_litert(b, tmp_path, [every[None]])


def test_an_input_that_is_also_read_as_floats_stays_so(tmp_path):
    b = Builder(dtype="float32")
    x = b.input([50])
    coarse = b.op("DEQUANTIZE", [b.op("QUANTIZE", [x], b.tensor(dtype="int8"))])
    b.op("SUB", [x, coarse], None, "Sub")
    assert_equals_litert(b, tmp_path)


@pytest.mark.long
def test_predict_takes_floats_and_gives_scores_and_labels(tmp_path):
    b = Builder(dtype="float32")
    scores = dense(b, conv(b, b.input((1, 4, 4, 4)), strides=(2, 2)))
    label = b.op(
        "ARG_MAX", [scores, b.constant(1)], b.tensor(dtype="int64"), "ArgMax", outputType="INT64"
    )
    contents, (inputs,) = b.finish(scores, label), random_inputs(b)
    design = laksa_hls.compile(saved(contents, tmp_path), interval=5000)
    assert [port.type for port in design.report.ports] == ["f32", "f32", "ui3"]
    for got, wanted in zip(design.predict(inputs), run_litert(contents, [inputs]), strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)
