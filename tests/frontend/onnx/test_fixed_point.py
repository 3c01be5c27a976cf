"""Float models in the user's fixed-point types, and wide activations without floats."""

import shlex
import subprocess
import sys

import numpy as np
import pytest

import laksa_hls
from laksa_hls.config import load_options
from laksa_hls.errors import InputError
from tests.frontend.onnx.building import Builder, run_framework, saved
from tests.frontend.onnx.running import Imported, agreement
from tests.manual import blocks

FINE = {"weight_type": "fixed(18,3)", "activation_type": "fixed(22,8)"}
ACTIVATIONS = {
    "HardSwish": lambda b, x: b.HardSwish(x),
    "Abs": lambda b, x: b.Abs(x),
    "LeakyRelu": lambda b, x: b.LeakyRelu(x, alpha=0.13),
    "PRelu": lambda b, x: b.PRelu(x, b.normal(4, 1, 1)),
    "ThresholdedRelu": lambda b, x: b.ThresholdedRelu(x, alpha=0.7),
    "Elu": lambda b, x: b.Elu(x, alpha=0.8),
    "Selu": lambda b, x: b.Selu(x),
    "scaled Tanh": lambda b, x: b.Mul(b.Tanh(x), b.normal(4, 1, 1)),
    "chain": lambda b, x: b.Clip(b.norm(b.HardSwish(b.LeakyRelu(x)), 4), -1, 2),
}
OTHERS = {
    "Relu": lambda b, x: b.MaxPool(b.Relu(x), kernel_shape=[2, 2]),
    "Exp": lambda b, x: b.Exp(b.Mul(x, 0.6)),
    "quotient": lambda b, x: b.Div(x, b.Add(b.Abs(x), 0.7)),
    "reciprocal": lambda b, x: b.Div(b.normal(4, 1, 1), b.Add(b.Mul(x, x), 1)),
    "residual": lambda b, x: b.Relu(b.Add(x, b.Conv(x, b.normal(4, 4, 3, 3) / 6, pads=[1] * 4))),
    "gate": lambda b, x: b.Mul(x, b.Sigmoid(b.GlobalAveragePool(x))),
    "average": lambda b, x: b.AveragePool(x, kernel_shape=[3, 3], pads=[1] * 4),
    "joined": lambda b, x: b.Concat(b.Sigmoid(x), x, axis=2),
    "transposed": lambda b, x: b.ConvTranspose(x, b.normal(4, 4, 2, 2) / 2, strides=[2, 2]),
    "resized": lambda b, x: b.Resize(x, "", [1.0, 1.0, 1.5, 2.0], mode="linear"),
    "attention": lambda b, x: b.MatMul(b.Softmax(b.MatMul(x, x)), x),
    "weights first": lambda b, x: b.MatMul(b.normal(3, 4), x),
}


@pytest.mark.sweep(every=2)
@pytest.mark.parametrize("name", ACTIVATIONS | OTHERS)
def test_fine_types_give_the_float_models_results(name, tmp_path):
    b = Builder()
    x = b.Conv(b.input(1, 2, 6, 6), b.normal(4, 2, 3, 3) / 4, b.normal(4))
    x = b.BatchNormalization(x, [0.9, -1.3, 0.02, 1.7], *b.normal(2, 4) / 3, [1.0, 0.6, 2, 3])
    model = b.finish(b.Conv((ACTIVATIONS | OTHERS)[name](b, x), b.normal(3, 4, 1, 1) / 2))
    imported, frames = Imported(saved(model, tmp_path), **FINE), b.frames(4)
    assert not imported.has_floats
    (results,), (wanted,) = imported.predict(frames), run_framework(model, frames)
    assert np.abs(results - wanted).max() < 0.002 * np.abs(wanted).max()


@pytest.mark.sweep(every=3)
@pytest.mark.parametrize("is_quantized", [False, True])
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation_of_a_wide_sum_needs_no_float(name, is_quantized, tmp_path):
    b = Builder()
    x = b.Conv(b.quant(b.input(1, 3, 6, 6), 0.02, 9), b.weights(4, 3, 3, 3, bits=8), b.normal(4))
    y = ACTIVATIONS[name](b, x)
    model = b.finish(b.quant(y, 0.05, 8) if is_quantized else b.GlobalAveragePool(y))
    imported, frames = Imported(saved(model, tmp_path)), b.frames(40)
    assert not imported.has_floats
    assert agreement(imported.predict(frames)[0], run_framework(model, frames)[0]).mean() > 0.999


def rounded(x, fraction):
    return np.rint(np.asarray(x, float) * 2**fraction) / 2**fraction


@pytest.fixture(scope="module")
def perceptron(tmp_path_factory):
    b = Builder()
    first, bias, second = (b.normal(*shape).astype("f") for shape in [(6, 5), (5,), (5, 3)])
    x = b.Relu(b.Gemm(b.input(1, 6), first, bias, name="/hidden/Gemm"))
    model = b.finish(b.MatMul(x, second, name="/head/MatMul"))
    return saved(model, tmp_path_factory.mktemp("onnx")), b.frames(50)[0], first, bias, second


TYPES = {
    "input_type": "fixed(8,3,TRN,SAT)",
    "weight_type": "fixed(6,3)",
    "activation_type": "fixed(10,6)",
    "layers": {"hidden": {"weight_type": "fixed(8,3)", "activation_type": "ufixed(6,2,TRN,WRAP)"}},
}


def by_hand(frames, first, bias, second):
    """The hidden layer ahead of its type and in it, and the results."""
    x = (np.floor(frames.astype(float) * 32) / 32).clip(-4, 4 - 1 / 32)
    sums = np.maximum(x @ rounded(first, 5) + rounded(bias, 10), 0)
    hidden = np.floor(sums * 16) % 64 / 16
    return sums, hidden, rounded(hidden @ rounded(second, 3), 4)


def test_each_layer_has_its_own_types(perceptron, tmp_path):
    path, frames, *_ = perceptron
    design = laksa_hls.compile(path, interval=30, **TYPES)
    np.testing.assert_array_equal(design.predict(frames), by_hand(*perceptron[1:])[-1])
    text = (design.write(tmp_path) / "hls/model.cpp").read_text()
    assert "const ap_ufixed<6, 2> " in text
    assert "const ap_fixed<10, 6, AP_RND_CONV, AP_SAT> " in text
    assert {"hidden", "head"} <= {process.layer for process in design.report.processes}
    assert design.report.latency_ns == 4 * design.report.latency


def test_ranges_errors_and_overflows(perceptron):
    path, frames, first, bias, _ = perceptron
    rows = laksa_hls.layer_ranges(path, {"in0": frames[:, 0]}, **TYPES)
    names = "x0 input, hidden weights, hidden activations, head weights, head activations"
    assert ", ".join(f"{row.layer} {row.part}" for row in rows) == names
    own, (sums, hidden, _) = np.maximum(frames @ first + bias, 0), by_hand(*perceptron[1:])
    row, errors = rows[2], np.abs(hidden - own)
    wanted = 0, own.max(), errors.max(), np.sqrt(np.mean(errors**2))
    np.testing.assert_allclose((row.low, row.high, row.max_error, row.rms_error), wanted, 1e-5)
    assert (row.overflows, row.count) == ((sums >= 4).sum(), 250)
    assert row.overflows
    assert row.suggested == f"ufixed(6,{int(np.log2(own.max())) + 1})"
    assert rows[1].max_error == np.abs(rounded(first, 5) - first).max()
    plain = laksa_hls.layer_ranges(path, {"in0": frames})
    assert [(row.type, row.max_error, row.high) for row in plain] == [
        (None, 0, r.high) for r in rows
    ]


def test_a_weight_type_leaves_quantized_weights_alone(tmp_path):
    b = Builder()
    x = b.Conv(b.quant(b.input(1, 3, 4, 4), 0.1, 6), b.weights(4, 3, 1, 1))
    weights = b.normal(2, 4, 1, 1).astype("f")
    model = b.finish(b.quant(b.Conv(b.quant(x, 0.07, 6), weights), 0.11, 8))
    assert Imported(saved(model, tmp_path)).has_floats
    imported = Imported(saved(model, tmp_path), weight_type="fixed(5,3)", activation_type="i2")
    assert not imported.has_floats
    (tensor,) = (one for one in model.graph.initializer if one.raw_data == weights.tobytes())
    tensor.raw_data, frames = rounded(weights, 2).astype("f").tobytes(), b.frames(9)
    assert agreement(imported.predict(frames)[0], run_framework(model, frames)[0]).mean() > 0.98


def test_mistakes_are_named(perceptron):
    path = perceptron[0]
    with pytest.raises(InputError, match=r"no layer `hiden`\n.*hidden, head; did you mean"):
        laksa_hls.compile(path, layers={"hiden": {"weight_type": "i8"}})
    with pytest.raises(InputError, match=r"layers.head.weight_type: `bipolar` is no type"):
        laksa_hls.compile(path, layers={"head": {"weight_type": "bipolar"}})
    with pytest.warns(UserWarning, match=r"weights of `head` overflow .* fixed\(8,[23]\) holds"):
        Imported(path, "i8", layers={"head": {"weight_type": "fixed(8,0)"}})
    with pytest.raises(InputError, match=r"not NAME\.weight-type=TYPE"):
        load_options(None, {"layer": ["head=i8"]}, as_flags=True)


def test_a_flag_wins_over_only_its_own_key_of_a_file(tmp_path):
    (file := tmp_path / "f.toml").write_text(
        '[layers.a]\nweight-type = "i4"\nactivation-type = "i5"'
    )
    layers = load_options(file, {"layer": ["a.weight-type=fixed(8, 1)"]}, as_flags=True).layers
    assert (layers["a"].weight_type, layers["a"].activation_type) == ("fixed(8, 1)", "i5")


@pytest.mark.parametrize("number", [pytest.param(1, marks=pytest.mark.long), 2])
def test_the_manuals_examples(number, perceptron, monkeypatch, capsys):
    monkeypatch.chdir(perceptron[0].parent)
    np.savez("test.npz", in0=perceptron[1])
    words = shlex.split(blocks("onnx.md", "sh")[number].replace("\\\n", ""))[1:]
    done = subprocess.run(
        [sys.executable, "-m", "laksa_hls", *words], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert ("RTL: every result matches" if number == 1 else "hidden weights  ") in done.stdout
    exec(blocks("onnx.md", "python")[2], {"laksa_hls": laksa_hls})
    assert "head activations" in capsys.readouterr().out
