import numpy as np
import pytest

from laksa_hls.dialects.arith import constant_array
from laksa_hls.dialects.printing import print_module
from laksa_hls.errors import InputError
from laksa_hls.frontend.parser import parse_text

_RESOURCES = """
{-#
  dialect_resources: { builtin: { weights: "0x020000000100FEFF", "odd name": "0x0100000007" } },
  external_resources: { mlir_reproducer: { verify_each: true } }
#-}
"""


def parse_constant(literal: str):
    return parse_text(f"%0 = arith.constant {literal}\n{_RESOURCES}")


@pytest.mark.parametrize(
    ("literal", "expected"),
    [
        ("true", -1),
        ("255 : i8", -1),
        ("0x8000000000000000 : i64", -(2**63)),
        ("-5 : index", -5),
        ("dense<7> : tensor<i8>", 7),
        ("dense<-3> : tensor<2x2xi5>", [[-3, -3], [-3, -3]]),
        ("dense<[[1, 255], [-128, 0]]> : tensor<2x2xi8>", [[1, -1], [-128, 0]]),
        ("dense<[0x10, // sixteen\n 2]> : tensor<2xindex>", [16, 2]),
        ("dense<[18446744073709551615, 1]> : tensor<2xui64>", [-1, 1]),
        ("dense<[true, false]> : tensor<2xi1>", [-1, 0]),
        ('dense<"0x0100FEFF"> : tensor<2xi16>', [1, -2]),
        ('dense<"0xFEFF"> : tensor<3xi16>', [-2, -2, -2]),
        ('dense<"0x010000FFFF0F"> : tensor<2xi20>', [1, -1]),
        ('dense<"0x0701"> : tensor<2xi3>', [-1, 1]),
        ('dense<"0x0501"> : tensor<9xi1>', [-1, 0, -1, 0, 0, 0, 0, 0, -1]),
        ("dense_resource<weights> : tensor<2xi16>", [1, -2]),
        ('dense_resource<"odd name"> : tensor<1xi8>', [7]),
    ],
)
def test_values_are_read_and_printed(literal, expected):
    module = parse_constant(literal)
    for one in (module, parse_text(print_module(module))):
        assert constant_array(one.ops.first).tolist() == expected


@pytest.mark.parametrize("width", [1, 7, 8, 24, 64])
def test_long_lists_survive_printing(width):
    values = np.random.default_rng(width).integers(-(2 ** (width - 1)), 2 ** (width - 1), 300)
    module = parse_constant(f"dense<{values.tolist()}> : tensor<300xi{width}>")
    assert np.array_equal(constant_array(parse_text(print_module(module)).ops.first), values)


def test_a_huge_splat_takes_no_room():
    module = parse_constant("dense<3> : tensor<100000x100000xi32>")
    assert constant_array(module.ops.first)[99999, 5] == 3
    assert "dense<3>" in print_module(module)


def test_a_float_in_hex_is_a_bit_pattern():
    module = parse_constant("dense<[1.5, 0xFF800000]> : tensor<2xf32>")
    assert module.ops.first.value.get_values() == (1.5, -np.inf)


@pytest.mark.parametrize(
    ("literal", "message"),
    [
        ("dense<[1, 2, 3]> : tensor<2xi8>", "shape"),
        ("dense<[1, 256]> : tensor<2xi8>", "out of range"),
        ("dense<1> : tensor<2xi128>", "1 to 64 bits"),
        ('dense<"0x010203"> : tensor<2xi16>', "takes 4 bytes, but 3 are given"),
        ('dense<"0x1"> : tensor<1xi8>', "even number of hex digits"),
        ("dense_resource<__elided__> : tensor<2xi8>", "no data for the resource"),
        ("dense_resource<weights> : tensor<3xi8>", "takes 3 bytes, but 4 are given"),
    ],
)
def test_bad_constants(literal, message):
    with pytest.raises(InputError, match=f"<text>:1:.*{message}"):
        parse_constant(literal)
