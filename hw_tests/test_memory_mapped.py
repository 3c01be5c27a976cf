"""Kernels with `--interface m_axi`, as C++, as RTL through their driver, and from the host."""

import json
import runpy
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import laksa_hls
from laksa_hls.driver.synthesis import synthesise
from laksa_hls.errors import InputError, ToolError, VerificationError
from laksa_hls.simulation import run_cpp, run_rtl
from laksa_hls.tools import find_tool
from tests.compiling import compile_kernel, compile_text, kernel_path
from tests.fuzzing.simulators import lint
from tests.lowering.loop_cases import CASES as LOOPS
from tests.manual import blocks

# Beats of 3, 6 and 1 bytes, in frames that are no multiple of any bus, under awkward names.
ODD = """
func.func @take(%frames: tensor<37x3xi8>, %control: tensor<37x3xi16>, %interrupt: tensor<37xi5>)
    -> (tensor<37x3xi16> {laksa.name = "class"}, tensor<37xi5> {laksa.name = "gmem0"}) {
  %wide = arith.extsi %frames : tensor<37x3xi8> to tensor<37x3xi16>
  %frame = arith.addi %wide, %control : tensor<37x3xi16>
  %streaming = arith.muli %interrupt, %interrupt : tensor<37xi5>
  return %frame, %streaming : tensor<37x3xi16>, tensor<37xi5>
}
"""
SQUARE = """
func.func @square(%x: tensor<21x3xi8>) -> tensor<21x3xi8> {
  %y = arith.muli %x, %x : tensor<21x3xi8>
  return %y : tensor<21x3xi8>
}
"""
SUM = """
func.func @sum(%x: tensor<40xf32>) -> tensor<f32> {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %y = linalg.reduce { arith.addf } ins(%x : tensor<40xf32>) outs(%zero : tensor<f32>)
      dimensions = [0]
  return %y : tensor<f32>
}
"""


def mapped(text, **options):
    return compile_text(text, interface="m_axi", **options)


def built(compilation, folder):
    compilation.write(folder, compilation.vectors())
    return compilation.report


def verify(compilation, folder):
    report = built(compilation, folder)
    lint(folder, report)
    run_cpp(folder, report)
    run_rtl(folder, report)
    return report


def share_of_streaming_rate(folder, report):
    command = [sys.executable, folder / "tb/simulate.py", "full_rate", "--frames=16"]
    cycles = json.loads(subprocess.run(command, capture_output=True).stdout)["cycles"]
    return (report.latency + 15 * report.interval) / cycles


def edit(path, old, new):
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


def test_odd_sizes_and_awkward_names(tmp_path):
    report = verify(mapped(ODD), tmp_path)
    assert [port.data_bits for port in report.ports] == [24, 48, 8, 48, 8]
    buses = [(buffer.bus_bits, buffer.alignment) for buffer in report.buffers[:3]]
    assert buses == [(32, 1), (64, 2), (32, 1)]
    assert 0.9 <= share_of_streaming_rate(tmp_path, report) < 1


@pytest.mark.long
def test_a_border_that_runs_ahead_waits_for_the_next_start(tmp_path):
    report = verify(compile_kernel("pad_rows", interface="m_axi"), tmp_path)
    assert 0.9 <= share_of_streaming_rate(tmp_path, report) < 1


def test_state_lasts_from_start_to_start(tmp_path):
    verify(mapped(LOOPS["state_in_a_global"].text), tmp_path)


@pytest.mark.long
def test_reordered_floats_have_their_tolerance(tmp_path):
    assert verify(mapped(SUM, reassociate=True, interval=40), tmp_path).tolerance > 0


def test_the_python_interface_runs_and_verifies(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    design = laksa_hls.compile(SQUARE, interface="m_axi")
    frames = np.arange(5 * 63).astype(np.int8).reshape(5, 21, 3)
    for engine in ("cpp", "rtl"):
        np.testing.assert_array_equal(design.run(frames, engine=engine), frames * frames)
    measured = design.verify(stall=0)
    assert measured.interval == design.report.interval
    assert 0 < measured.latency - design.report.latency <= 32


@pytest.mark.sweep(every=6)
@pytest.mark.parametrize(
    ("module", "old", "new", "message"),
    [
        ("writer", "sent_keep[lane/UNIT_BYTES]", "1'b1", "bytes outside the buffer changed"),
        ("writer", " && bursts_q == '0", "", "done before its last write response"),
        ("writer", " || (awvalid_o && !awready_i)", "", "an address changed"),
        ("reader", "(more_blocks ? 4'd15 : reach_q[IN_WORD +: 4]) -", "4'd15 |", "4 KB|outside"),
    ],
)
def test_the_bench_catches_a_broken_shell(module, old, new, message, tmp_path):
    report = built(mapped(SQUARE), tmp_path)
    edit(tmp_path / f"rtl/laksa_axi_{module}.sv", old, new)
    with pytest.raises(VerificationError, match=message):
        run_rtl(tmp_path, report, stall=90)


def test_the_cpp_bench_has_guards_and_agrees_with_amds_integers(amd_include, tmp_path):
    report = built(mapped(ODD), tmp_path)
    run_cpp(tmp_path, report, amd_include)
    edit(tmp_path / "hls/take.cpp", "  #pragma HLS dataflow", "class_r[frames * 111] = 0;")
    with pytest.raises(VerificationError, match="port class_r, frame 0: bytes past the buffer"):
        run_cpp(tmp_path, report)


def test_the_header_is_c_and_agrees_with_the_report(tmp_path):
    report = built(mapped(ODD), tmp_path)
    assert list(report.registers.values()) == [0, 4, 8, 12, 0x10, 0x1C, 0x28, 0x34, 0x40, 0x4C]
    claims = [f"TAKE_{name.upper()} == {offset}" for name, offset in report.registers.items()]
    claims += ["TAKE_FRAME_BYTES_CONTROL == 222", "TAKE_ALIGNMENT_CONTROL == 2"]
    source = f'#include "take_registers.h"\nchar holds[{" && ".join(claims)} ? 1 : -1];\n'
    command = [find_tool("g++", "c++"), "-xc", "-std=c89", "-pedantic", "-Werror", "-fsyntax-only"]
    subprocess.run([*command, "-"], input=source, text=True, cwd=tmp_path / "host", check=True)


@pytest.mark.parametrize(("asked", "widest"), [(8, 32), (56, 32), (128, 128), (4096, 512)])
def test_a_bus_is_legal_and_within_the_port_bits(asked, widest):
    report = mapped(SQUARE.replace("21x3", "8x15x7"), port_bits=asked).report
    assert [buffer.bus_bits for buffer in report.buffers] == [widest] * 2


def test_the_shell_counts_against_the_budget():
    streaming, whole = (
        compile_kernel("iir", interface=interface).report for interface in ("axis", "m_axi")
    )
    assert (whole.latency, whole.interval) == (streaming.latency, streaming.interval)
    assert whole.resources.lut > streaming.resources.lut + 400
    with pytest.raises(InputError, match="does not fit"):
        compile_kernel("iir", interface="m_axi", lut=streaming.resources.lut + 100)


@pytest.mark.long
def test_yosys_reads_the_shell_and_counts_about_the_estimate(tmp_path):
    report = built(mapped(SQUARE.replace("muli", "addi")), tmp_path)
    try:
        cells = synthesise(tmp_path, report).resources
    except ToolError as error:
        pytest.skip(error.message)
    assert (cells.dsp, cells.bram18) == (0, 0)
    assert 0.8 * cells.lut <= report.resources.lut <= 1.2 * cells.lut


class DeviceArray(np.ndarray):
    """A buffer of `pynq.allocate` whose address is its own."""

    device_address = property(lambda self: self.ctypes.data)
    flush = invalidate = freebuffer = lambda self: None


@pytest.fixture
def board(tmp_path, monkeypatch):
    """Runs host code beside a kernel that is always in the `status` that the test sets."""

    def load(compilation):
        built(compilation, tmp_path)
        ip = SimpleNamespace(status=4, written={})
        ip.read, ip.write = lambda _: ip.status, ip.written.__setitem__
        top = compilation.report.top
        pynq = SimpleNamespace(allocate=lambda shape, dtype: DeviceArray(shape, dtype))
        pynq.Overlay = lambda _: SimpleNamespace(**{f"{top}_0": ip})
        monkeypatch.setitem(sys.modules, "pynq", pynq)
        driver = SimpleNamespace(**runpy.run_path(tmp_path / f"host/{top}_driver.py"))
        monkeypatch.setitem(sys.modules, f"{top}_driver", driver)
        return driver.Kernel(ip), ip

    return load


def test_the_driver_refuses_what_the_kernel_would_get_wrong(board):
    kernel, ip = board(mapped(SQUARE.replace("21x3", "8")))
    x, y = kernel.allocate(3)
    shifted = DeviceArray(25, np.int8)[1:].reshape(3, 8)
    for buffers, message in [
        ((x,), "expected 2 buffers"),
        ((x, y[:2]), r"out0: expected int8 of shape \(3, 8\)"),
        ((x.view(np.uint8), y), "x: expected int8"),
        ((np.array(x), y), "from pynq.allocate"),
        ((x[::-1], y), "contiguous"),
        ((x, shifted), "out0: the address must be a multiple of 8"),
        ((x[1:], x[:2]), "must not overlap"),
    ]:
        with pytest.raises(ValueError, match=message):
            kernel.start(*buffers)
    with pytest.raises(ValueError, match="shape"):
        kernel.start(x, y, frames=4)
    ip.status = 1
    with pytest.raises(RuntimeError, match="still running"):
        kernel.start(x, y)
    with pytest.raises(TimeoutError):
        kernel.wait(timeout=0)
    assert ip.written == {}


def test_the_manuals_host_code_starts_the_kernel(board):
    _, ip = board(mapped(kernel_path("sobel").read_text()))
    names = {}
    exec(blocks("memory-mapped.md", "python")[0], names)
    address = ip.written[0x14] << 32 | ip.written[0x10]
    assert (address, ip.written[0x28], ip.written[0]) == (names["images"].device_address, 16, 1)
