from pathlib import Path

import pytest

from laksa_hls.dialects.printing import print_module
from laksa_hls.frontend.parser import parse_text
from tests.frontend.named_op_cases import CASES
from tests.frontend.running import results_of

_KERNELS = sorted((Path(__file__).parents[2] / "examples/kernels").glob("*/*.mlir"))

# These are spelled as they are printed.
_LINES = [
    "%v = affine.load %m[%n, symbol(%k)] : memref<8x8xi32>",
    "affine.store %x, %m[symbol(%k), %n] {note} : memref<8x8xi32>",
    "%v = affine.max affine_map<(d0)[s0] -> (d0, s0)>(%n)[%k]",
    "%v = affine.apply affine_map<()[s0] -> (s0)>()[%k]",
    "%v = affine.if affine_set<(d0) : (d0 >= 0)>(%n) -> i32 {\n"
    "      affine.yield %x : i32\n    } else {\n      affine.yield %x : i32\n    }",
    "%v = memref.cast %m : memref<8x8xi32> to memref<?x8xi32>",
    "memref.copy %m, %m : memref<8x8xi32> to memref<8x8xi32>",
    "%v = memref.get_global @table : memref<2xi32>",
    "%v = memref.subview %m[1, 0] [1, 8] [1, 1] : memref<8x8xi32> to "
    "memref<8xi32, strided<[1], offset: 8>>",
    "linalg.fill ins(%x : i32) outs(%m : memref<8x8xi32>)",
    "%v = arith.index_castui %x : i32 to index",
    "%v = tensor.empty(%n) {note} : tensor<?xi8>",
]


def assert_round_trip(text: str) -> str:
    module = parse_text(text)
    printed = print_module(module)
    assert parse_text(printed).is_structurally_equivalent(module)
    return printed


@pytest.mark.parametrize("path", _KERNELS, ids=lambda path: path.stem)
def test_examples(path):
    printed = assert_round_trip(path.read_text())
    assert print_module(parse_text(printed)) == printed


@pytest.mark.parametrize("name", CASES)
def test_operations_on_tensors(name):
    printed = print_module(parse_text(CASES[name]))
    assert print_module(parse_text(printed)) == printed
    assert results_of(printed) == results_of(CASES[name])


@pytest.mark.parametrize("line", _LINES)
def test_operations_of_loop_programs(line):
    table = 'memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]>'
    printed = assert_round_trip(
        f"{table}\nfunc.func @f(%m: memref<8x8xi32>, %n: index, %k: index, %x: i32) {{\n"
        f"{line}\nreturn\n}}"
    )
    assert table in printed
    assert line in printed


def test_names_that_differ_only_in_a_suffix_stay_apart():
    assert_round_trip(
        """func.func @f(%x_1: i8) -> i8 {
             %x = arith.addi %x_1, %x_1 : i8
             %x_7 = arith.subi %x, %x_1 : i8
             return %x_7 : i8
           }"""
    )
