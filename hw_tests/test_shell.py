"""Parameters, packets, run-time sizes and video framing, in C++ and RTL."""

import numpy as np
import pytest

import laksa_hls
from laksa_hls.errors import VerificationError
from laksa_hls.simulation import run_cpp, run_rtl
from tests.compiling import long_if
from tests.streams import BORDERED, counted_sum, floored, odd_ones, offset_sum, scaled

CASES = {
    "wide packets": (odd_ones(8, 8, 101), {}),
    "sized video": (offset_sum(20, 30), {"framing": "video"}),
    "parameters and video": (scaled(), {"framing": "video", "port_bits": 128}),
    "parameters": (scaled(), {"cpp": "flat"}),
    "packed video": (scaled(), {"framing": "video", "pack_ports": True}),
    "running ahead": (BORDERED, {"port_bits": 8}),
    "sizes": (offset_sum(20, 30), {"cpp": "flat"}),
    "sized rows": (floored((9, 4), 0), {"framing": "video"}),
    "sized columns of pixels": (floored((3, 9, 2), 1), {"framing": "video"}),
    "sized rows of a batch of one": (floored((1, 9, 4), 1), {"framing": "video"}),
    "a sized second input": (floored((3, 9, 2), 1), {}),
    "a packet and a parameter": (counted_sum(has_marks=True), {}),
    "counted pulls and a parameter": (counted_sum(has_marks=False), {}),
    "bytes": (odd_ones(1, 1, 9), {"cpp": "flat"}),
    "unpacked": (odd_ones(4, 1, 41, bits=12), {}),
    "one beat at most": (odd_ones(2, 2, 2, bits=32), {}),
    "sixteen lanes": (odd_ones(16, 16, 70, bits=5), {"port_bits": 128}),
}


def compiled(name):
    source, options = CASES[name]
    return laksa_hls.compile(source, **options)


@pytest.mark.parametrize("name", [long_if(at > 1, name) for at, name in enumerate(CASES)])
def test_random_and_damaged_frames(name, verify):
    verify(compiled(name)._compilation)


@pytest.mark.long
@pytest.mark.parametrize("engine", ["cpp", "rtl"])
def test_a_run_gives_frames_of_their_own_sizes(engine):
    packets = [np.arange(count) % 100 for count in (0, 1, 2, 16, 17, 101)]
    for actual, packet in zip(
        compiled("wide packets").run(packets, engine=engine), packets, strict=True
    ):
        np.testing.assert_array_equal(actual, packet[packet % 2 == 1])
    images = [np.arange(rows * columns).reshape(rows, -1) for rows, columns in ((1, 1), (3, 30))]
    sums = compiled("sized video").run(images, [5, -1], images, engine=engine)
    for actual, image, offset in zip(sums, images, [5, -1], strict=True):
        np.testing.assert_array_equal(actual, (2 * image + offset) % 256)


PLANTED = {
    "a torn frame": ("sizes", "rtl/offset_sum.sv", "laksa_between && !laksa_hold", "1'b1"),
    "a lost byte strobe": ("parameters", "rtl/laksa_axi_lite.sv", "? wstrb_i :", "? 4'hf :"),
    "no read back": ("parameters", "rtl/laksa_axi_lite.sv", "rdata_o <= word_i |", "rdata_o <="),
    "no status": ("sized video", "rtl/laksa_axi_lite.sv", "32'(faults_i)", "'0"),
    "no flag": (
        "bytes",
        "rtl/laksa_packet_in.sv",
        "fault_o <= cuts",
        "fault_o <= 0; if (0) fault_o <= cuts",
    ),
    "no cut": ("unpacked", "rtl/laksa_packet_in.sv", "(drops_q || at_bound)", "drops_q"),
    "a short line": ("sized video", "rtl/laksa_frame_in.sv", "(taken && last_i))", "1'b0)"),
    "a long line": ("sized video", "rtl/laksa_frame_in.sv", "(first || is_long_q)", "first"),
    "strays": ("sized video", "rtl/laksa_frame_in.sv", "(first || is_long_q)", "is_long_q"),
    "an early start": ("sized video", "rtl/laksa_frame_in.sv", "user_i && !first", "1'b0"),
    "no TUSER": ("sized video", "rtl/laksa_frame_out.sv", "<= ends_frame_i", "<= 1'b0"),
    "a full TKEEP": ("wide packets", "rtl/laksa_packet_out.sv", "last_o ? held_q : '1", "'1"),
    "no cut in C++": ("unpacked", "hls/laksa_ports.h", "while (!is_last)", "while (false)"),
    "no repair in C++": ("sized video", "hls/laksa_ports.h", "is_long && !fills", "false"),
}


@pytest.mark.long
@pytest.mark.parametrize("fault", PLANTED)
def test_the_testbench_finds(fault, tmp_path):
    name, file, old, new = PLANTED[fault]
    design = compiled(name)
    text = (design.write(tmp_path) / file).read_text()
    assert text.count(old) == 1
    (tmp_path / file).write_text(text.replace(old, new))
    with pytest.raises(VerificationError) as caught:
        (run_cpp if file.startswith("hls") else run_rtl)(tmp_path, design.report)
    assert not any(words in str(caught.value) for words in ("rejects", "does not compile"))


@pytest.mark.long
def test_registers_start_at_their_bounds_clamp_and_hold(tmp_path):
    design = compiled("sizes")
    design.write(tmp_path)
    bench = tmp_path / "tb/software.py"
    bench.write_text(
        bench.read_text().replace(
            "        values = self._kernel.values(frame)\n",
            """        values = self._kernel.values(frame)
        if frame == 0:
            read, write = (bridge(getattr(self._driver.registers, f)) for f in ("read", "write"))
            seen = [await read(offset) for offset in (0x10, 0x18, 0x20)]
            for value in (0, 21, 32, 1 << 31, 7):
                await write(0x10, value)
                seen.append(await read(0x10))
            if seen != [20, 30, 0, 1, 20, 20, 20, 7]:
                return f"read {seen}"
""",
        )
        + """
    async def prepare(self, frame, prepare=prepare):
        mistake = await prepare(self, frame)
        for offset, value in ((0x08, 1), (0x10, 1), (0x20, 99)) * (frame == 0):
            await bridge(self._driver.registers.write)(offset, value)
        return mistake
"""
    )
    run_rtl(tmp_path, design.report)
