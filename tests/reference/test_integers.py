"""Checks the array arithmetic against Python's integers, one pair of operands at a time."""

import itertools
import math
import operator
import random
from fractions import Fraction

import numpy as np
import pytest
from xdsl.dialects.builtin import IntegerType, Signedness, TensorType

from laksa_hls.frontend.parser import parse_text
from laksa_hls.reference.integers import evaluate_op, from_numpy, to_numpy


def dividing(rounding):
    return lambda a, b, width: rounding(Fraction(a, b)) if b else 0


def remainder(a, b, width):
    return a - b * dividing(math.trunc)(a, b, width)


def plain(function):
    return lambda a, b, width: function(a, b)


def full_product(a, b, width):
    return a * b, a * b >> width


_ON_SIGNED = {
    "arith.addi": plain(operator.add),
    "arith.subi": plain(operator.sub),
    "arith.muli": plain(operator.mul),
    "arith.andi": plain(operator.and_),
    "arith.ori": plain(operator.or_),
    "arith.xori": plain(operator.xor),
    "arith.divsi": dividing(math.trunc),
    "arith.floordivsi": dividing(math.floor),
    "arith.ceildivsi": dividing(math.ceil),
    "arith.remsi": remainder,
    "arith.minsi": plain(min),
    "arith.maxsi": plain(max),
    "arith.shrsi": lambda a, b, width: a >> min(b % 2**width, width),
    "arith.mulsi_extended": full_product,
    "math.absi": lambda a, b, width: abs(a),
    **{f"arith.cmpi {name},": plain(getattr(operator, name)) for name in ("eq", "ne")},
    **{f"arith.cmpi s{name},": plain(getattr(operator, name)) for name in ("lt", "le", "gt", "ge")},
}
_ON_UNSIGNED = {
    "arith.divui": dividing(math.floor),
    "arith.ceildivui": dividing(math.ceil),
    "arith.remui": remainder,
    "arith.minui": plain(min),
    "arith.maxui": plain(max),
    "arith.shli": lambda a, b, width: a << min(b, width),
    "arith.shrui": lambda a, b, width: a >> min(b, width),
    "arith.mului_extended": full_product,
    "arith.addui_extended": lambda a, b, width: (a + b, a + b >> width),
    "math.ctlz": lambda a, b, width: width - a.bit_length(),
    **{f"arith.cmpi u{name},": plain(getattr(operator, name)) for name in ("lt", "le", "gt", "ge")},
}


def signed(number: int, width: int) -> int:
    return (number + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)


def parse_op(line: str, type: str):
    module = parse_text(f"func.func @f(%a: {type}, %b: {type}) {{\n{line}\nreturn\n}}")
    return module.ops.first.body.block.first_op


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [*_ON_SIGNED, *_ON_UNSIGNED])
def test_operation_at_every_width(name):
    model = (_ON_SIGNED | _ON_UNSIGNED)[name]
    for width in range(1, 65):
        operands = "%a" if name.startswith("math") else "%a, %b"
        carry = ", i1" if name == "arith.addui_extended" else ""
        op = parse_op(f"{name} {operands} : i{width}{carry}", f"i{width}")
        edges = [0, 1, 3, -1, -2, width - 1, width, 2 ** (width - 1), 2 ** (width - 1) - 1]
        numbers = {signed(n, width) for n in [*edges, random.Random(width).getrandbits(width)]}
        pairs = list(itertools.product(numbers, repeat=2))

        expected = []
        for pair in pairs:
            exact = model(*(n % 2**width if name in _ON_UNSIGNED else n for n in pair), width)
            parts = zip(exact if isinstance(exact, tuple) else [exact], op.results, strict=True)
            expected.append([signed(part, result.type.bitwidth) for part, result in parts])
        columns = np.array(pairs, np.int64).T[: len(op.operands)]
        assert np.transpose(evaluate_op(op, list(columns))).tolist() == expected, width
        if width in (1, 64):
            scalars = [np.array(evaluate_op(op, list(pair))).tolist() for pair in columns.T]
            assert scalars == expected, width


@pytest.mark.parametrize(
    ("cast", "source", "target", "given", "expected"),
    [
        ("extsi", "i1", "i8", -1, -1),
        ("extui", "i1", "i8", -1, 1),
        ("extui", "i63", "i64", -1, 2**63 - 1),
        ("trunci", "i64", "i3", 12, -4),
        ("index_cast", "i8", "index", -2, -2),
        ("index_castui", "i8", "index", -2, 254),
        ("index_castui", "index", "i8", 511, -1),
    ],
)
def test_casts(cast, source, target, given, expected):
    op = parse_op(f"arith.{cast} %a : {source} to {target}", source)
    assert evaluate_op(op, [np.array(given)]) == [expected]


@pytest.mark.parametrize(
    ("element", "dtype", "expected"),
    [
        (IntegerType(1), np.uint8, 1),
        (IntegerType(9), np.int16, -1),
        (IntegerType(33), np.int64, -1),
        (IntegerType(12, Signedness.UNSIGNED), np.uint16, 4095),
        (IntegerType(64, Signedness.UNSIGNED), np.uint64, 2**64 - 1),
    ],
)
def test_arrays_take_the_smallest_dtype(element, dtype, expected):
    type = TensorType(element, [1])
    array = to_numpy(from_numpy(np.array([2**64 - 1], np.uint64), type), type)
    assert (array.dtype, array.tolist()) == (dtype, [expected])
