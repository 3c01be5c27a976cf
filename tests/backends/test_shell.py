"""The ports of kernels with parameters, packets, run-time sizes and video, with no simulator."""

import re
import runpy
from functools import cache

import numpy as np
import pytest

import laksa_hls
from laksa_hls.backends.shell.layout import register_offsets
from laksa_hls.dialects.region_ports import declared_ports
from laksa_hls.driver.evaluation import call
from laksa_hls.driver.program import import_program
from laksa_hls.errors import InputError
from laksa_hls.frontend.sources import load
from laksa_hls.ports import Port
from tests.compiling import kernel_path
from tests.streams import BORDERED, odd_ones, offset_sum, scaled

SOURCES = {"packets": odd_ones(4, 4, 10), "sizes": offset_sum(4, 6), "parameters": scaled(2, 4)}
IMAGES = [np.arange(6).reshape(2, 3), np.full((1, 1), 200)]
DATA = {
    "packets": {"in0": np.arange(5), "in0_sizes": [[2], [0], [3]]},
    "sizes": {
        **dict.fromkeys(["in0", "in1", "out0"], np.arange(7)),
        **{f"{key}_sizes": [[2, 3], [1, 1]] for key in ("in0", "in1", "out0")},
        "param_offset": [1, -1],
    },
}


@cache
def design(name, **options):
    return laksa_hls.compile(SOURCES[name], **options)


def test_the_report_lists_streams_apart_from_parameters():
    report = design("sizes", framing="video").report
    assert [(port.name, port.video, port.fault) for port in report.ports] == [
        ("a", True, "a_fault"),
        ("b", True, "b_fault"),
        ("sums", True, None),
    ]
    assert [port.name for port in report.parameters] == ["a_size0", "a_size1", "offset"]
    assert report.registers == {
        "laksa_hold": 0x08,
        "laksa_status": 0x0C,
        "offset": 0x20,
        "a_size0": 0x10,
        "a_size1": 0x18,
        "b_size0": 0x10,
        "b_size1": 0x18,
    }


def test_packets_alone_bring_no_bus(tmp_path):
    top = (design("packets").write(tmp_path) / "rtl/odd_ones.sv").read_text()
    assert "a_fault" in top
    assert "s_axi" not in top
    assert design("packets").report.registers is None


def test_registers_lie_where_vitis_puts_them():
    kinds = {
        "a": ((), "i8"),
        "b": ((), "i33"),
        "c": ((5,), "i12"),
        "d": ((3,), "i1"),
        "e": ((), "f32"),
    }
    ports = [
        Port(name=name, direction="in", shape=shape, type=type, parameter=True)
        for name, (shape, type) in kinds.items()
    ]
    offsets = {"a": 0x10, "b": 0x18, "c": 0x30, "d": 0x40, "e": 0x44}
    assert register_offsets(ports) == {"laksa_hold": 0x08, **offsets}


def test_the_driver_packs_checks_and_holds(tmp_path):
    class Registers(dict):
        log, read = [], dict.__getitem__

        def write(self, offset, word):
            self[offset] = word
            self.log.append((offset, word))

    folder = design("parameters").write(tmp_path)
    kernel = runpy.run_path(str(folder / "host/scaled_driver.py"))["Kernel"](Registers())
    kernel.set(gains=[1, -1, 2047, -2048], bias=-(1 << 39))
    words = [(0x10, 0xFFFF_0001), (0x14, 0xF800_07FF), (0x18, 0), (0x1C, 0xFFFF_FF80)]
    assert Registers.log == [(0x08, 1), *words, (0x08, 0)]
    assert kernel.get("gains").tolist() == [1, -1, 2047, -2048]
    for values, message in [
        ({"gains": [0, 0, 0, 2048]}, "2048 is not an integer from -2048 to 2047"),
        ({"bias": 0.5}, "0.5 is not an integer"),
        ({"gains": [0]}, "expected the shape"),
        ({"gain": 0}, "there is no parameter gain, only gains, bias"),
    ]:
        with pytest.raises(ValueError, match=message):
            kernel.set(**values)
    assert len(Registers.log) == 6
    assert "#define SCALED_BIAS 0x18u" in (folder / "host/scaled_registers.h").read_text()


def test_a_run_takes_parameters_among_its_inputs():
    x, y = np.arange(24).reshape(3, 2, 4), np.ones((3, 2, 4), int)
    gains, biases = np.array([1, -2, 3, -4]), np.array([5, 6, -7])
    expected = x * gains + y + biases[:, None, None]
    np.testing.assert_array_equal(design("parameters").run(x, gains, y, biases), expected)
    np.testing.assert_array_equal(design("parameters").run(x[0], gains, y[0], 5), expected[0])


def test_frames_of_changing_size_come_and_go_as_lists():
    packets = design("packets").run([[1, 2, 3], [], [2], range(10)])
    assert [packet.tolist() for packet in packets] == [[1, 3], [], [], [1, 3, 5, 7, 9]]
    assert design("packets").run(b"\x01\x02\x05").tolist() == [1, 5]
    sums = design("sizes").run(IMAGES, [1, -1], IMAGES)
    assert [frame.tolist() for frame in sums] == [[[1, 3, 5], [7, 9, 11]], [[143]]]


def test_a_call_needs_no_hardware():
    program = import_program(load(SOURCES["sizes"], None, laksa_hls.Config()).module)
    sums = call(program, declared_ports(program), [IMAGES[0], 1, IMAGES[0]])
    np.testing.assert_array_equal(sums, 2 * IMAGES[0] + 1)


@pytest.mark.parametrize(
    ("name", "arrays", "message"),
    [
        ("packets", [np.zeros(11, int)], "a has the shape [11], not [0 to 10]"),
        ("packets", [[[1], [300]]], "frame 1 of a holds 300, which does not fit i8"),
        ("sizes", [IMAGES, 0, IMAGES[::-1]], "axis 0 of b must be as long as axis 0 of a"),
        ("sizes", [IMAGES, 0, IMAGES[0]], "b must be a list with an array for each frame"),
        ("sizes", [IMAGES, [0], IMAGES], "differ in their number of frames"),
        ("sizes", [IMAGES[0][:0], 0, IMAGES[0]], "shape [0, 3], not [1 to 4, 1 to 6]"),
        ("sizes", [IMAGES, IMAGES], "an array for each of a, offset, b, but there are 2"),
    ],
)
def test_wrong_arguments(name, arrays, message):
    with pytest.raises(InputError, match=re.escape(message)):
        design(name).run(*arrays)


def test_data_files_hold_flat_frames():
    vectors = design("packets")._compilation.vectors(DATA["packets"])
    assert [frame.tolist() for frame in vectors.inputs[0]] == [[0, 1], [], [2, 3, 4]]
    assert [frame.tolist() for frame in vectors.outputs[0]] == [[1], [], [3]]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("packets", {"in0_sizes": None}, "the array 'in0_sizes' (port a) is missing"),
        ("packets", {"in0_sizes": [[2], [2]]}, "adds up to 4 elements, but 'in0' has 5"),
        ("packets", {"in0_sizes": [[6], [-1]]}, "frame 1 of 'in0' (port a) has the shape [-1]"),
        ("packets", {"in0_sizes": [[2.0], [3.0]]}, "holds float64, and not integers"),
        ("packets", {"in0_sizes": [[1, 5]]}, "has the shape [1, 2], not [frames, 1]"),
        ("packets", {"in0": np.zeros((1, 5), int)}, "is not flat"),
        ("packets", {"out0_sizes": [[1]]}, "the array 'out0' is missing"),
        ("sizes", {"param_offset": None}, "the array 'param_offset' is missing"),
        ("sizes", {"param_offset": [1]}, "'param_offset' has 1"),
        ("sizes", {"param_offset": [1, 300]}, "holds 300, which does not fit i8"),
        ("sizes", {"param_a_size0": [2, 1]}, "no port matches the array 'param_a_size0'"),
        ("sizes", {"in1_sizes": [[3, 2], [1, 1]]}, "in frame 0 they have 3 and 2 elements"),
        ("sizes", {"out0_sizes": [[3, 2], [1, 1]]}, "but the inputs make it [2, 3]"),
    ],
)
def test_wrong_data(name, change, message):
    data = {key: array for key, array in (DATA[name] | change).items() if array is not None}
    with pytest.raises(InputError, match=re.escape(message)):
        design(name)._compilation.vectors(data)


def test_random_frames_reach_the_edges():
    packets = design("packets")._compilation.vectors()
    assert {len(frame) for frame in packets.inputs[0]} >= {0, 1, 3, 4, 5, 10}
    assert max(damage.lines[0] for damage in packets.faulty.damage.values()) > 10
    shapes = [frame.shape for frame in design("sizes")._compilation.vectors().inputs[0]]
    assert (1, 1) in shapes
    assert tuple(np.max(shapes, axis=0)) == (4, 6)
    gains = design("parameters")._compilation.vectors().parameters["gains"]
    assert (gains[0] != gains[1]).any()
    assert (gains[-3:] == gains[-1]).all()


def test_the_reference_draws_what_a_graph_pulls():
    vectors = laksa_hls.compile(kernel_path("merge"))._compilation.vectors()
    for left, right, merged in zip(*vectors.inputs, *vectors.outputs, strict=True):
        assert sorted([*left.flat, *right.flat]) == sorted(merged.flat)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (SOURCES["parameters"], {"interface": "m_axi"}, "gains is a parameter, but `m_axi`"),
        (SOURCES["packets"], {"interface": "m_axi"}, "a is a packet, but `m_axi`"),
        (BORDERED, {"interface": "m_axi", "framing": "video"}, "only streams are framed as video"),
        (scaled(1, 2048), {}, "the parameters take 32,832 bits; the limit is 32,768"),
        (
            BORDERED.replace("%x: tensor<4x8xi8>", "%x: tensor<4x8xi8> {laksa.parameter = true}"),
            {},
            "every input of this kernel is a parameter",
        ),
        (
            SOURCES["sizes"].replace('parameter = "a_size1"', 'parameter = "width"'),
            {},
            "takes a size from width, which is no integer parameter",
        ),
        (odd_ones(3, 3, 9), {}, "power of two"),
    ],
    ids=range(7),
)
def test_refusals(source, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        laksa_hls.compile(source, **options)
