"""Every scalar operation, lowered and interpreted, against the reference."""

import random
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xdsl.ir.affine import AffineExpr

from laksa_hls.datapath.exact import Range
from laksa_hls.datapath.values import constant
from laksa_hls.dialects.arith import FLOAT_OPS, SCALAR_OPS
from laksa_hls.dialects.builtin import bit_width
from laksa_hls.dialects.lanes import Lanes
from laksa_hls.frontend.parser import parse_text
from laksa_hls.lowering.scalars import ScalarOp, lower_affine, lower_scalar
from laksa_hls.reference.integers import evaluate_op
from tests.datapath.circuits import ROWS, Circuit, examples, low_bits, samples

BINARY = [
    *("addi", "subi", "muli", "andi", "ori", "xori", "shli", "shrsi", "shrui"),
    *("minsi", "minui", "maxsi", "maxui", "mulsi_extended", "mului_extended"),
    *("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui"),
]
PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")

# `%a` and `%b` are of type T, `%w` is wider, `%i` is an index and `%c` an i1.
FORMS = [
    *(f"arith.{name} %a, %b : T" for name in BINARY),
    *(f"arith.cmpi {predicate}, %a, %b : T" for predicate in PREDICATES),
    "arith.addui_extended %a, %b : T, i1",
    "arith.select %c, %a, %b : T",
    "arith.extsi %a : T to W",
    "arith.extui %a : T to W",
    "arith.trunci %w : W to T",
    "arith.bitcast %a : T to T",
    "arith.index_cast %a : T to index",
    "arith.index_cast %i : index to T",
    "arith.index_castui %a : T to index",
    "arith.index_castui %i : index to T",
    "builtin.unrealized_conversion_cast %a : T to uT",
    "math.absi %a : T",
    "math.ctlz %a : T",
    'fixed.convert %w "fixed(WIDER,3)" to "ufixed(BITS,1,RND,SAT)" : W to T',
    'fixed.convert %a "ufixed(BITS,2)" to "fixed(WIDER,1,RND_INF,WRAP_SM)" : T to W',
]


def parse_op(form, bits, wider):
    text = f"func.func @f(%a: T, %b: T, %w: W, %i: index, %c: i1) {{\n{form}\nfunc.return\n}}"
    words = {"T": f"i{bits}", "uT": f"ui{bits}", "W": f"i{wider}", "BITS": bits, "WIDER": wider}
    module = parse_text(re.sub(r"\w+", lambda word: str(words.get(word[0], word[0])), text))
    return module.body.block.first_op.body.block.first_op


def check(op, rng, *, whole_range):
    circuit = Circuit(rng.choice(["kv260", "ecp5-85k"]), use_dsp=rng.random() < 0.8)
    values, arrays = [], []
    for operand in op.operands:
        bits = bit_width(operand.type)
        lanes = Lanes(1, bits if whole_range else rng.randint(1, bits), rng.random() < 0.6)
        span = Range(lanes.low, lanes.high)
        numbers = samples(rng, span, ROWS, 2)
        if whole_range or rng.random() < 0.6:
            values.append(circuit.input(numbers, span))
        else:
            numbers[:] = numbers[0, : rng.randint(1, 2)]
            values.append(constant(numbers[0]))
        half = 1 << bits - 1
        arrays.append(((numbers + half) % (2 * half) - half).astype(np.int64))

    builder, widths = circuit.builder, [bit_width(type) for type in op.result_types]
    results = lower_scalar(builder, ScalarOp.of(op), values)
    assert all(value.lanes.bits <= bits for value, bits in zip(results, widths, strict=True))
    signed = [
        builder.wrap(one, bits, signed=True) for one, bits in zip(results, widths, strict=True)
    ]
    actual = circuit.run([builder.splat(value, 2) for value in signed], 64)
    assert actual == [low_bits(expected, 64) for expected in evaluate_op(op, arrays)]


def test_the_forms_cover_every_integer_operation():
    assert {form.split()[0] for form in FORMS} == SCALAR_OPS - FLOAT_OPS


@pytest.mark.parametrize("form", FORMS)
def test_every_width(form):
    rng = random.Random(form)
    for bits in range(1, 64 if "W" in form else 65):
        op = parse_op(form, bits, rng.randint(min(bits + 1, 64), 64))
        check(op, rng, whole_range=True)


@pytest.mark.parametrize("form", FORMS)
@examples(25)
@given(bits=st.integers(1, 64), seed=st.integers(0, 1 << 16))
def test_constant_and_narrow_operands(form, bits, seed):
    op = parse_op(form, min(bits, 63) if "W" in form else bits, 64)
    check(op, random.Random(seed), whole_range=False)


def compound(parts):
    numbers = st.integers(1, 12)
    return (
        st.builds(lambda a, b: a + b, parts, parts)
        | st.builds(lambda a, factor: a * factor, parts, st.integers(-20, 20))
        | st.builds(lambda a, b: a % b, parts, numbers)
        | st.builds(lambda a, b: a // b, parts, numbers)
        | st.builds(lambda a, b: a.ceil_div(b), parts, numbers)
    )


LEAVES = st.sampled_from([AffineExpr.dimension(0), AffineExpr.symbol(0), AffineExpr.constant(-7)])


@examples(100)
@given(st.recursive(LEAVES, compound, max_leaves=5), st.integers(0, 1 << 16))
def test_affine_expression(expression, seed):
    circuit, spans = Circuit(), (Range(0, 99), Range(-40, 13))
    dim, symbol = (samples(random.Random(seed), span, ROWS, 1) for span in spans)
    operands = [circuit.input(dim, spans[0])], [circuit.input(symbol, spans[1])]
    expected = np.frompyfunc(lambda d, s: expression.eval([d], [s]), 2, 1)(dim, symbol)
    circuit.assert_exact(lower_affine(circuit.builder, expression, *operands), expected)
