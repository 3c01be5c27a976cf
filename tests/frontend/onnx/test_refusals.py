import subprocess
import sys

import numpy as np
import pytest

import laksa_hls
from laksa_hls.errors import InputError
from laksa_hls.exploration.settings import with_settings
from laksa_hls.frontend.sources import load
from tests.frontend.onnx.building import Builder, saved
from tests.frontend.onnx.cases import built


def refusal(model, folder):
    with pytest.raises(InputError) as caught:
        load(saved(model, folder))
    return caught.value


def test_one_message_names_every_node(tmp_path):
    b = Builder()
    x = b.Relu(b.Atan(b.input(1, 2, 4, 4), name="first"), name="second", slope=2)
    x = b.Resize(x, "", [1.0, 1, 2, 2], mode="cubic", name="third")
    x = b.Odd(b.quant(x, 0.5, 4, rounding="DITHER"), domain="custom", name="fifth")
    y = b.Sinh(b.input("batch", "tokens", 4), name="sixth")
    b.Cosh(y, name="unused")
    error = refusal(b.finish(x, y), tmp_path)
    assert error.message == "7 parts of the model cannot be compiled"
    assert [note.message for note in error.notes] == [
        "input 'x1': only the batch size may be symbolic, unlike `tokens` on axis 1",
        "Atan first: this operator is not supported",
        "Relu second: the attribute `slope` is not supported",
        "Resize third: its attribute `mode` is cubic, which is not supported",
        "Quant n3: the rounding mode DITHER is not supported",
        "custom.Odd fifth: this operator is not supported",
        "Sinh sixth: this operator is not supported",
    ]


FAULTS = {
    "must be constant": lambda b, x: b.Conv(x, b.input(1, 2, 1, 1)),
    "do not suit 2 channels": lambda b, x: b.Conv(x, b.normal(4, 3, 1, 1)),
    "does not fit axis": lambda b, x: b.MaxPool(x, kernel_shape=[5, 5]),
    "lacks `kernel_shape`": lambda b, x: b.MaxPool(x),
    "do not fit: cannot reshape": lambda b, x: b.Reshape(x, [5, 5]),
    "scale that is zero": lambda b, x: b.quant(x, 0, 4),
    "one whole bit width": lambda b, x: b.quant(x, 1, 2.5),
    "nothing has given a value": lambda b, x: b.Add(x, "absent"),
    "does not depend on any input": lambda b, x: b.Shape(x),
    "RandomNormal n0: this operator": lambda b, x: b.Add(x, b.RandomNormal(shape=[4])),
    "from float32 to int32": lambda b, x: b.Cast(x, to=6),
    "too large": lambda b, x: b.Expand(x, [1 << 22, 1, 1, 1]),
    "ahead of a node that it reads": lambda b, x: b.Add(x, "t0_0"),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_faulty_node(words, tmp_path):
    b = Builder()
    assert words in str(refusal(b.finish(FAULTS[words](b, b.input(1, 2, 4, 4))), tmp_path))


def test_an_early_opset(tmp_path):
    b = Builder(opset=6)
    assert "opset 6" in refusal(b.finish(b.Relu(b.input(4))), tmp_path).message


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_damaged_file_is_refused_or_read(tmp_path):
    contents, random = built("binary", Builder()).SerializeToString(), np.random.default_rng(0)
    path, refused = tmp_path / "damaged.onnx", 0
    for _ in range(60):
        damaged = bytearray(contents)
        damaged[random.integers(900)] = random.integers(256)
        path.write_bytes(damaged)
        try:
            load(path)
        except InputError:
            refused += 1
    assert refused > 20


@pytest.mark.parametrize("text", ["fixed(16)", "f32x", "u0", "ufixed(40,2)"])
def test_a_bad_input_type(text):
    with pytest.raises(InputError, match="error: input_type: "):
        laksa_hls.compile("absent.onnx", input_type=text)


def test_without_the_package_the_extra_is_named(tmp_path):
    program = "import sys; sys.modules['onnx'] = None; from laksa_hls.cli.main import main; main()"
    command = [sys.executable, "-c", program, "build", "model.onnx"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 3
    assert "pip install '.[onnx]'" in done.stderr


def test_an_exploration_cannot_vary_the_input_type():
    with pytest.raises(InputError, match="cannot vary"):
        with_settings(laksa_hls.Config(), {"input_type": "u8"})


@pytest.mark.parametrize(
    ("attribute", "words"),
    [
        ("scale = [1.0, 2.0]", "suit the last axis"),
        ("layout = [1, 1]", "each axis once"),
        ('zero_point = "0"', "numbers or lists"),
    ],
)
def test_a_port_attribute_that_does_not_suit(attribute, words):
    kind = "tensor<2x3xi8>"
    text = f"func.func @f(%x: {kind} {{laksa.{attribute}}}) -> {kind} {{ return %x : {kind} }}"
    with pytest.raises(InputError, match=words):
        laksa_hls.compile(text)
