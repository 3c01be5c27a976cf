"""Graphs with both linalg and written loops, with what NumPy says that each must give."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tests.lowering.graph_text import process, region


class Case(NamedTuple):
    text: str
    model: Callable
    """From the inputs of all frames, as int64, to their results. Only the low bits count."""
    interval: int
    """At most."""
    planned: bool = True


CASES: dict[str, Case] = {}

WEIGHTS = np.random.default_rng(0).integers(-9, 9, (8, 8))
TAPS = np.random.default_rng(1).integers(-9, 9, (3, 3))


def dense(array):
    return f"dense<{array.tolist()}> : tensor<{'x'.join(map(str, array.shape))}xi16>"


def loops(extents, body):
    heads = (
        f"affine.for %{index} = 0 to {n} {{\n" for index, n in zip("ij", extents, strict=False)
    )
    return "".join(heads) + body + "\n}" * len(extents) + "\n"


T8, M8 = "tensor<8x8xi16>", "memref<8x8xi16>"
ZEROS = f"%zeros = arith.constant dense<0> : {T8}\n"
TABLE = f'memref.global "private" constant @weights : {M8} = dense<{WEIGHTS.tolist()}>\n'
PROJECT = f"""dfg.operator @project inputs(%a: {T8}) outputs(%b: {T8}) {{
  %w = arith.constant {dense(WEIGHTS)}
  {ZEROS}
  %product = linalg.matmul ins(%a, %w : {T8}, {T8}) outs(%zeros : {T8}) -> {T8}
  dfg.output %product : {T8}
}}
"""
FILL = f"%x = memref.alloc() : {M8}\n" + loops(
    (8, 8), f"%v = dfg.pull %a\naffine.store %v, %x[%i, %j] : {M8}"
)
MULTIPLY = f"""%w = memref.get_global @weights : {M8}
%y = memref.alloc() : {M8}
%zero = arith.constant 0 : i16
linalg.fill ins(%zero : i16) outs(%y : {M8})
linalg.matmul ins(%x, %w : {M8}, {M8}) outs(%y : {M8})
"""
DRAIN = loops((8, 8), f"%v = affine.load %y[%i, %j] : {M8}\ndfg.push %v to %b")


def product(x):
    return x.reshape(-1, 8, 8) @ WEIGHTS


CASES["operator"] = Case(PROJECT, lambda a: [product(a)], 16)
CASES["memref_tokens"] = Case(
    TABLE
    + process(
        "project",
        "a: 8x8xi16",
        "b: 8x8xi16",
        f"%x = dfg.pull_as_memref %a\n{MULTIPLY}dfg.push_memref %y to %b",
    ),
    lambda a: [product(a)],
    16,
)
CASES["between_loops"] = Case(
    TABLE + process("project", "a: i16", "b: i16", FILL + MULTIPLY + DRAIN),
    lambda a: [product(a)],
    64,
)
CASES["drained_by_columns"] = Case(
    TABLE
    + process("project", "a: i16", "b: i16", FILL + MULTIPLY + DRAIN.replace("%i, %j", "%j, %i")),
    lambda a: [product(a).transpose(0, 2, 1)],
    135,
)
CASES["input_used_again"] = Case(
    TABLE
    + process(
        "project",
        "a: i16",
        "b: i16",
        FILL
        + MULTIPLY
        + loops(
            (8, 8),
            f"""%p = affine.load %y[%i, %j] : {M8}
            %q = affine.load %x[%i, %j] : {M8}
            %v = arith.subi %p, %q : i16
            dfg.push %v to %b""",
        ),
    ),
    lambda a: [product(a) - a.reshape(-1, 8, 8)],
    64,
)
# The two sums must not fuse, since the second waits for loops that wait for the first.
CASES["loops_between_sums"] = Case(
    process(
        "mirror",
        "a: 8x8xi16",
        "b: 8x8xi16",
        f"""%x = dfg.pull_as_memref %a
        %twice = memref.alloc() : {M8}
        %turned = memref.alloc() : {M8}
        %y = memref.alloc() : {M8}
        linalg.add ins(%x, %x : {M8}, {M8}) outs(%twice : {M8})\n"""
        + loops(
            (8, 8),
            f"%v = affine.load %twice[%j, %i] : {M8}\naffine.store %v, %turned[%i, %j] : {M8}",
        )
        + f"""linalg.add ins(%twice, %turned : {M8}, {M8}) outs(%y : {M8})
        dfg.push_memref %y to %b""",
    ),
    lambda a: [2 * a.reshape(-1, 8, 8) + 2 * a.reshape(-1, 8, 8).transpose(0, 2, 1)],
    200,
)
CASES["state_behind"] = Case(
    TABLE
    + process(
        "project",
        "a: i16",
        "b: i16",
        FILL
        + MULTIPLY
        + loops(
            (8, 8),
            f"""%p = affine.load %y[%i, %j] : {M8}
            %q = affine.load %total[] : memref<i16>
            %v = arith.addi %p, %q : i16
            affine.store %v, %total[] : memref<i16>
            dfg.push %v to %b""",
        ),
        before="""%total = memref.alloc() : memref<i16>
        %five = arith.constant 5 : i16
        affine.store %five, %total[] : memref<i16>""",
    ),
    lambda a: [5 + np.cumsum(product(a))],
    64,
)
CASES["accumulates_into_state"] = Case(
    TABLE
    + process(
        "project",
        "a: i16",
        "b: i16",
        FILL
        + f"""%w = memref.get_global @weights : {M8}
        linalg.matmul ins(%x, %w : {M8}, {M8}) outs(%y : {M8})\n"""
        + DRAIN,
        before=f"%y = memref.alloc() : {M8}",
    ),
    lambda a: [np.cumsum(product(a), axis=0)],
    2000,
    planned=False,
)
CASES["tensors_in_a_loop"] = Case(
    process(
        "twice",
        "a: 4xi16",
        "b: 4xi16",
        """%x = dfg.pull_as_tensor %a
        %last = affine.for %i = 0 to 2 iter_args(%sum = %x) -> tensor<4xi16> {
          %next = linalg.add ins(%sum, %x : tensor<4xi16>, tensor<4xi16>)
            outs(%sum : tensor<4xi16>) -> tensor<4xi16>
          affine.yield %next : tensor<4xi16>
        }
        dfg.push_tensor %last to %b""",
    ),
    lambda a: [3 * a],
    12,
    planned=False,
)
CASES["overlapping_operands"] = Case(
    process(
        "mirror",
        "a: 4xi16",
        "b: 4xi16",
        """%x = dfg.pull_as_memref %a
        linalg.generic {iterator_types = ["parallel"],
            indexing_maps = [affine_map<(d) -> (3 - d)>, affine_map<(d) -> (d)>]}
            ins(%x : memref<4xi16>) outs(%x : memref<4xi16>) {
        ^bb0(%far: i16, %near: i16):
          linalg.yield %far : i16
        }
        dfg.push_memref %x to %b""",
    ),
    lambda a: [a[..., [3, 2, 2, 3]]],
    8,
    planned=False,
)
CASES["header_and_elements"] = Case(
    process(
        "scaled",
        "a: 8x8xi16, gain: i16",
        "b: i16",
        f"""%low = dfg.pull %gain
        %high = dfg.pull %gain
        %both = arith.addi %low, %high : i16
        %x = dfg.pull_as_tensor %a
        %w = arith.constant {dense(WEIGHTS)}
        %start = tensor.splat %both : {T8}
        %y = linalg.matmul ins(%x, %w : {T8}, {T8}) outs(%start : {T8}) -> {T8}\n"""
        + loops((8, 8), f"%v = tensor.extract %y[%i, %j] : {T8}\ndfg.push %v to %b"),
    ),
    lambda a, gain: [product(a) + gain.sum(axis=1).reshape(-1, 1, 1)],
    64,
)
T10 = "tensor<10x10xi16>"
BLUR = f"""dfg.operator @blur inputs(%a: {T8}) outputs(%b: {T8}) {{
  %zero = arith.constant 0 : i16
  %padded = tensor.pad %a low[1, 1] high[1, 1] {{
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : i16
  }} : {T8} to {T10}
  %taps = arith.constant {dense(TAPS)}
  {ZEROS}
  %blurred = linalg.conv_2d ins(%padded, %taps : {T10}, tensor<3x3xi16>) outs(%zeros : {T8}) -> {T8}
  dfg.output %blurred : {T8}
}}
"""


def blurred(x):
    padded = np.pad(x.reshape(-1, 8, 8), [(0, 0), (1, 1), (1, 1)])
    return (sliding_window_view(padded, (3, 3), (1, 2)) * TAPS).sum(axis=(3, 4))


FORK = f"""dfg.operator @fork inputs(%a: {T8}) outputs(%l: {T8}, %r: {T8}) {{
  dfg.output %a, %a : {T8}, {T8}
}}
dfg.operator @join inputs(%l: {T8}, %r: {T8}) outputs(%b: {T8}) {{
  %sum = arith.addi %l, %r : {T8}
  dfg.output %sum : {T8}
}}
"""
CASES["operators_side_by_side"] = Case(
    PROJECT
    + BLUR
    + FORK
    + region(
        "top",
        "x: 8x8xi16",
        "y: 8x8xi16",
        "l: 8x8xi16, r: 8x8xi16, p: 8x8xi16, q: 8x8xi16",
        "fork: x -> l, r",
        "project: l -> p",
        "blur: r -> q",
        "join: p, q -> y",
    ),
    lambda x: [product(x) + blurred(x)],
    21,
)
LAST_OF_THREE = process(
    "last_of_three",
    "a: 8x8xi16",
    "b: 8x8xi16",
    """%first = dfg.pull_as_tensor %a
    %second = dfg.pull_as_tensor %a
    %third = dfg.pull_as_tensor %a
    dfg.push_tensor %third to %b""",
)
CASES["two_rates"] = Case(
    PROJECT
    + BLUR
    + LAST_OF_THREE
    + region(
        "top",
        "x: 8x8xi16",
        "y: 8x8xi16",
        "p: 8x8xi16, q: 8x8xi16",
        "project: x -> p",
        "last_of_three: p -> q",
        "blur: q -> y",
    ),
    lambda x: [blurred(product(x)[2::3])],
    48,
)
CASES["only_a_pad"] = Case(
    BLUR.split("%taps")[0].replace(f"%b: {T8}", f"%b: {T10}")
    + f"dfg.output %padded : {T10}\n}}\n"
    + process(
        "sink",
        "a: 10x10xi16",
        "b: i16",
        loops((10, 10), "%v = dfg.pull %a[%i, %j]\ndfg.push %v to %b"),
    )
    + process(
        "source",
        "a: i16",
        "b: 8x8xi16",
        loops((8, 8), "%v = dfg.pull %a\ndfg.push %v to %b[%i, %j]"),
    )
    + region(
        "top",
        "x: i16",
        "y: i16",
        "p: 8x8xi16, q: 10x10xi16",
        "source: x -> p",
        "blur: p -> q",
        "sink: q -> y",
    ),
    lambda x: [np.pad(x.reshape(-1, 8, 8), [(0, 0), (1, 1), (1, 1)])],
    100,
)
CASES["a_block_in_each_trip"] = Case(
    TABLE
    + process(
        "project",
        "a: 8x8xi16",
        "b: 8x8xi16",
        f"""affine.for %block = 0 to 3 {{
        %x = dfg.pull_as_memref %a\n{MULTIPLY}dfg.push_memref %y to %b
        }}""",
    ),
    lambda a: [product(a)],
    48,
)
