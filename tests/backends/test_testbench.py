import numpy as np

from laksa_hls.backends import testbench
from laksa_hls.backends.vectors import Vectors, frames_in
from laksa_hls.ports import Port
from laksa_hls.report import Report

REPORT = Report.model_construct(
    top="halve",
    rtl=["rtl/halve.sv"],
    ports=[
        Port(name="x", direction="in", shape=(16,), type="i5", lanes=4),
        Port(name="y", direction="out", shape=(2,), type="i12"),
        Port(name="odd", direction="out", shape=(), type="i1"),
    ],
    latency=5,
    interval=4,
)
VECTORS = Vectors([np.arange(-8, 8).reshape(1, 16)], [np.array([[-2, 258]]), [-1]])


def test_vectors_hold_the_bytes_of_tdata():
    files = testbench.testbench_files(REPORT, VECTORS, [])
    assert files["tb/vectors/out0.bin"] == b"\xfe\xff\x02\x01"
    assert files["tb/vectors/out1.bin"] == b"\x01"
    sent = files["tb/vectors/in0.bin"]
    assert [byte & 31 for byte in sent] == [value & 31 for value in range(-8, 8)]
    assert len({byte >> 5 for byte in sent}) > 2, "the spare bits carry noise"


def test_the_same_build_gives_the_same_bytes():
    first, second = (testbench.testbench_files(REPORT, VECTORS, []) for _ in range(2))
    assert first == second


def test_packed_vectors_give_an_element_just_its_bits():
    port = Port(name="y", direction="out", shape=(6,), type="i3", lanes=3, packed=True)
    ports = [port.model_copy(update={"name": "x", "direction": "in"}), port]
    frames = np.array([[1, -1, -4, 2, 0, 3]] * 4)
    report = REPORT.model_copy(update={"ports": ports})
    files = testbench.testbench_files(report, Vectors([frames], [frames]), [])
    beats = [0b100_111_001, 0b011_000_010] * 4
    assert np.frombuffer(files["tb/vectors/out0.bin"], "<u2").tolist() == beats
    sent = np.frombuffer(files["tb/vectors/in0.bin"], "<u2")
    assert (sent % 512).tolist() == beats
    assert len(set(sent // 512)) > 2, "the spare bits carry noise"
    np.testing.assert_array_equal(frames_in(port, sent.tobytes()), frames)
