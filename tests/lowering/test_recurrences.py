"""Algebra shortens the recurrences of written loops, and changes no result."""

import zlib

import numpy as np
import pytest

from laksa_hls.driver.program import expected_outputs, import_program
from laksa_hls.frontend.parser import parse_text
from tests.compiling import (
    assert_computes_reference,
    assert_dataflow_builds_again,
    compile_kernel,
    compile_text,
    kernel_path,
)

CRC = kernel_path("crc32").read_text()
TABLE = [zlib.crc32(bytes([byte ^ 0xFF])) ^ 0xFF000000 for byte in range(256)]
BY_TABLE = """
    %table = memref.get_global @table : memref<256xi32>
    %low = arith.trunci %mixed : i32 to i8
    %at = arith.index_castui %low : i8 to index
    %entry = memref.load %table[%at] : memref<256xi32>
    %eight = arith.constant 8 : i32
    %rest = arith.shrui %mixed, %eight : i32
    %next = arith.xori %entry, %rest : i32
"""
BY_MASK = """%mask = arith.subi %zero, %lowest : i32
      %feedback = arith.andi %mask, %polynomial : i32"""
BY_BRANCH = """%feedback = scf.if %is_odd -> i32 { scf.yield %polynomial : i32 }
      else { scf.yield %zero : i32 }"""
SELECT = "%feedback = arith.select %is_odd, %polynomial, %zero : i32"
BIT_LOOP = CRC[CRC.index("    %next = affine.for") : CRC.index("    affine.yield %next")]


def with_table(entries):
    table = f'memref.global "private" constant @table : memref<256xi32> = dense<{entries}>\n'
    return table + CRC.replace(BIT_LOOP, BY_TABLE)


CRCS = {
    "select": CRC,
    "unrolled": CRC.replace(BIT_LOOP, BIT_LOOP.rstrip() + " {laksa.unroll}\n"),
    "mask": CRC.replace(SELECT, BY_MASK),
    "branch": CRC.replace(SELECT, BY_BRANCH),
    "table": with_table(TABLE),
    "four_bytes": CRC.replace("  }\n  %checksum", "  } {laksa.unroll = 4}\n  %checksum"),
}


def scheduled_results(compilation, *inputs):
    program = import_program(parse_text(compilation.files["ir/3_scheduled.mlir"]))
    return expected_outputs(program, compilation.report.ports, inputs)


@pytest.mark.parametrize("name", CRCS)
def test_a_crc_takes_a_trip_a_cycle(name):
    compilation = compile_text(CRCS[name])
    assert compilation.report.interval == (64 if name == "four_bytes" else 256)
    packets = np.random.default_rng(0).integers(-128, 128, (3, 256), np.int8)
    (sums,) = scheduled_results(compilation, packets)
    assert sums.ravel().astype(np.uint32).tolist() == [zlib.crc32(one) for one in packets]
    assert_dataflow_builds_again(compilation)


def test_a_table_that_is_not_linear_stays_a_table():
    compilation = compile_text(with_table([*TABLE[:-1], 1]))
    assert compilation.report.interval > 256
    assert_computes_reference(compilation)


def test_a_biquad_takes_one_cycle_to_multiply_and_one_for_the_rest():
    compilation = compile_kernel("biquad")
    assert compilation.report.interval == 2 * 256
    samples = np.random.default_rng(0).integers(-(2**15), 2**15, (2, 256), np.int16)
    taps = [9000, -18000, 9000, -26000, 12000]
    (actual,) = scheduled_results(compilation, samples, *np.int16([taps] * 2).T)
    x, y = [0, 0, *samples.ravel().tolist()], [0, 0]
    for at in range(2, len(x)):
        total = np.dot(taps, [x[at], x[at - 1], x[at - 2], -y[-1], -y[-2]])
        y.append(int(np.clip(total >> 14, -32768, 32767)))
    assert {-32768, 32767} <= {*y}
    assert actual.ravel().tolist() == y[2:]


def test_a_stencil_takes_the_neighbour_that_it_has_just_stored_last():
    text = kernel_path("seidel").read_text()
    text = text.replace("%north, %south", "%west, %south").replace("%1, %west", "%1, %north")
    assert compile_text(text).report.interval == compile_kernel("seidel").report.interval


@pytest.mark.parametrize(
    "steps", ["addi subi subi addi subi", "xori " * 12, "maxsi maxsi maxsi maxsi"]
)
def test_the_carried_value_joins_a_chain_last(steps):
    lines = [
        f"%x{at} = affine.load %x[%i, {at}] : memref<8x12xi32>\n"
        f"%v{at + 1} = arith.{name} %v{at}, %x{at} : i32"
        for at, name in enumerate(steps.split())
    ]
    compilation = compile_text(
        f"""func.func @chain(%x: memref<8x12xi32>, %start: i32) -> i32 {{
          %last = affine.for %i = 0 to 8 iter_args(%v0 = %start) -> i32 {{
            {" ".join(lines)}
            affine.yield %v{len(lines)} : i32
          }} {{laksa.ii = 1}}
          return %last : i32
        }}"""
    )
    assert_computes_reference(compilation)
