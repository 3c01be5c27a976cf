import math
import random
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from laksa_hls.datapath.division import absolute, divide, divide_rounding, modulo
from laksa_hls.datapath.exact import Range
from laksa_hls.datapath.values import constant
from tests.datapath.circuits import ROWS, Circuit, examples, ranges, samples

SEEDS = st.integers(0, 1 << 16).map(random.Random)


def quotients(a, b, rounding):
    return np.frompyfunc(lambda x, y: rounding(Fraction(x, y)) if y else 0, 2, 1)(a, b)


@examples(250)
@given(
    ranges(),
    ranges(6) | ranges(),
    st.sampled_from(["quotient", "remainder", "floor", "ceiling"]),
    st.booleans(),
    st.booleans(),
    SEEDS,
)
def test_division(a_span, b_span, result, is_constant, use_dsp, rng):
    circuit = Circuit(use_dsp=use_dsp)
    a_numbers, b_numbers = (samples(rng, span, ROWS, 2) for span in (a_span, b_span))
    a = circuit.input(a_numbers, a_span)
    if is_constant:
        b_numbers = b_numbers[0, : rng.randint(1, 2)]
    b = constant(b_numbers) if is_constant else circuit.input(b_numbers, b_span)
    if result in ("floor", "ceiling"):
        value = divide_rounding(circuit.builder, a, b, up=result == "ceiling")
        expected = quotients(a_numbers, b_numbers, math.floor if result == "floor" else math.ceil)
    else:
        value = divide(circuit.builder, a, b)[result == "remainder"]
        expected = quotients(a_numbers, b_numbers, math.trunc)
        expected = expected if result == "quotient" else a_numbers - expected * b_numbers
    circuit.assert_exact(circuit.builder.splat(value, 2), expected)


@pytest.mark.parametrize("divisor", [3, 5, 6, 7, 9, 49, 127, 255, 1023, 1025])
def test_a_reciprocal_is_exact_for_every_dividend(divisor):
    circuit, numbers = Circuit(rows=1024), np.arange(1024, dtype=object)[:, None]
    results = divide(circuit.builder, circuit.input(numbers, Range(0, 1023)), constant(divisor))
    assert circuit.run(results, 16) == [(numbers // divisor).tolist(), (numbers % divisor).tolist()]


@examples(60)
@given(ranges(), st.integers(1, 300), SEEDS)
def test_modulo(span, modulus, rng):
    circuit, numbers = Circuit(), samples(rng, span, ROWS, 1)
    value = modulo(circuit.builder, circuit.input(numbers, span), modulus)
    assert 0 <= value.range.low <= value.range.high < modulus
    circuit.assert_exact(value, numbers % modulus)


@examples(30)
@given(ranges(), SEEDS)
def test_absolute(span, rng):
    circuit, numbers = Circuit(), samples(rng, span, ROWS, 1)
    circuit.assert_exact(absolute(circuit.builder, circuit.input(numbers, span)), abs(numbers))
