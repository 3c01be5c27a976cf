import random
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from laksa_hls.datapath.adders import reduce_groups, sum_groups, weighted_sum
from laksa_hls.datapath.cascades import Factor
from laksa_hls.datapath.exact import Range, compact
from laksa_hls.datapath.products import dot, multiply
from laksa_hls.datapath.shift_add import constant_dot
from laksa_hls.datapath.values import constant, table
from laksa_hls.dialects.lanes import lanes_of
from tests.datapath.circuits import ROWS, Circuit, examples, low_bits, ranges, samples

TARGETS = st.sampled_from(["kv260", "pynq-z2", "ecp5-85k"])
KINDS = st.sampled_from(["wire", "constant", "uniform", "rom"])
SEEDS = st.integers(0, 1 << 16).map(random.Random)
BYTE = Range(-128, 127)


def operand(circuit, rng, kind, span, width):
    """A value of that kind, and its lanes in each iteration."""
    numbers = samples(rng, span, ROWS, width)
    if kind == "wire":
        return circuit.input(numbers, span), numbers
    if kind == "rom":
        return table(compact(numbers), circuit.builder.iteration), numbers
    numbers[:] = numbers[0, 0] if kind == "uniform" else numbers[0]
    return constant(numbers[0]), numbers


def assert_multipliers_fit(circuit):
    builder = circuit.builder
    assert builder.chip or not circuit.multipliers
    for op in circuit.multipliers:
        factors = map(lanes_of, op.inputs[:2])
        narrow, wide = sorted(lanes.bits + (not lanes.signed) for lanes in factors)
        assert wide <= builder.chip.multiplier_bits[0]
        assert narrow <= builder.chip.multiplier_bits[1]


@examples(200)
@given(ranges(), ranges(), KINDS, KINDS, TARGETS, st.booleans(), st.integers(0, 64), SEEDS)
def test_multiply(a_span, b_span, a_kind, b_kind, target, use_dsp, bits, rng):
    circuit, width = Circuit(target, use_dsp), rng.choice([1, 3])
    a, a_numbers = operand(circuit, rng, a_kind, a_span, rng.choice([1, width]))
    b, b_numbers = operand(circuit, rng, b_kind, b_span, width)
    if "wire" not in (a_kind, b_kind):
        a = circuit.builder.wire(a)
    if bits % 2:
        product = multiply(circuit.builder, a, b, bits)
        assert circuit.run([product], bits) == [low_bits(a_numbers * b_numbers, bits)]
    else:
        circuit.assert_exact(multiply(circuit.builder, a, b), a_numbers * b_numbers)
    assert_multipliers_fit(circuit)


def matrix_picks(terms, sums):
    """Every sum reads the same lanes of the vector, and its own of the matrix."""
    return np.indices((terms, sums))[0], np.arange(terms * sums).reshape(terms, sums)


@examples(200)
@given(ranges(10) | ranges(32), ranges(10) | ranges(32), KINDS, TARGETS, st.booleans(), SEEDS)
def test_dot(a_span, b_span, kind, target, use_dsp, rng):
    circuit, terms, sums = Circuit(target, use_dsp), rng.randint(1, 11), rng.randint(1, 5)
    a_picks, b_picks = matrix_picks(terms, sums)
    if rng.random() < 0.3:
        a_picks = np.array(rng.choices(range(terms), k=terms * sums)).reshape(terms, sums)
    a, a_numbers = operand(circuit, rng, "wire", a_span, terms)
    b, b_numbers = operand(circuit, rng, kind, b_span, terms * sums)
    sides = [Factor(a, a_picks), Factor(b, b_picks)][:: rng.choice([1, -1])]
    bits = rng.choice([8, 32, 64])
    expected = (a_numbers[:, a_picks] * b_numbers[:, b_picks]).sum(axis=1)
    assert circuit.run([dot(circuit.builder, *sides, bits)], bits) == [low_bits(expected, bits)]
    assert_multipliers_fit(circuit)


@pytest.mark.parametrize("kind", ["wire", "rom"])
@pytest.mark.parametrize("a_span", [BYTE, Range(0, 255), Range(-8, 7), Range(-255, 255)])
@pytest.mark.parametrize("terms", [1, 4, 9, 33])
def test_packed_products_halve_the_multipliers_and_survive_the_extremes(kind, a_span, terms):
    circuit, (a_picks, b_picks) = Circuit(), matrix_picks(terms, 2)
    corners = [(a, low, high) for a in a_span for low in BYTE for high in BYTE]
    rows = np.array((corners * ROWS)[:ROWS], object)
    a_numbers, b_numbers = rows[:, :1].repeat(terms, axis=1), np.tile(rows[:, 1:], terms)
    a = circuit.input(a_numbers, a_span)
    if kind == "wire":
        b = circuit.input(b_numbers, BYTE)
    else:
        b = table(compact(b_numbers), circuit.builder.iteration)
    total = dot(circuit.builder, Factor(a, a_picks), Factor(b, b_picks), 32)
    circuit.assert_exact(total, (a_numbers[:, a_picks] * b_numbers[:, b_picks]).sum(axis=1))
    assert sum(lanes_of(op.result).width for op in circuit.multipliers) == terms


@pytest.mark.parametrize(
    ("a_span", "b_span", "kind", "at_once"),
    [
        (Range(0, 15), Range(-8, 7), "rom", 4),
        (Range(-8, 7), Range(-8, 7), "wire", 4),
        (Range(0, 15), Range(-8, 7), "wire", 3),
        (Range(0, 3), Range(-2, 1), "rom", 6),
    ],
)
def test_narrow_products_share_a_multiplier(a_span, b_span, kind, at_once):
    circuit, terms, sums, rng = Circuit(), 5, 12, random.Random(at_once)
    a_picks, b_picks = matrix_picks(terms, sums)
    a, a_numbers = operand(circuit, rng, "wire", a_span, terms)
    b, b_numbers = operand(circuit, rng, kind, b_span, terms * sums)
    total = dot(circuit.builder, Factor(a, a_picks), Factor(b, b_picks), 32)
    circuit.assert_exact(total, (a_numbers[:, a_picks] * b_numbers[:, b_picks]).sum(axis=1))
    assert sum(lanes_of(op.result).width for op in circuit.multipliers) == terms * sums // at_once


@examples(100)
@given(ranges(8) | ranges(), ranges(8) | ranges(), TARGETS, SEEDS)
def test_constant_dot(span, weight_span, target, rng):
    circuit, terms, sums = Circuit(target), rng.randint(1, 12), rng.randint(1, 6)
    inputs, numbers = operand(circuit, rng, "wire", span, terms)
    picks = np.array(rng.choices(range(terms), k=terms * sums)).reshape(terms, sums)
    weights = samples(rng, weight_span, terms, sums)
    offsets = samples(rng, weight_span, sums) * rng.randrange(2)
    total = constant_dot(circuit.builder, inputs, picks, compact(weights), offsets)
    circuit.assert_exact(total, (numbers[:, picks] * weights).sum(axis=1) + offsets)
    assert not circuit.multipliers


@examples(60)
@given(st.lists(st.tuples(ranges(20), st.integers(-1000, 1000)), min_size=1, max_size=4), SEEDS)
def test_weighted_sum_claims_no_more_than_its_terms_can_reach(terms, rng):
    circuit = Circuit()
    operands = [(*operand(circuit, rng, "wire", span, 1), factor) for span, factor in terms]
    total = weighted_sum(circuit.builder, [(value, factor) for value, _, factor in operands])
    reach = sum(abs(factor) * (value.range.high - value.range.low) for value, _, factor in operands)
    assert total.range.high - total.range.low == reach
    circuit.assert_exact(total, sum(numbers * factor for _, numbers, factor in operands))


@pytest.mark.parametrize("groups", range(1, 16))
@pytest.mark.parametrize("as_tree", [False, True])
def test_reduce_groups(groups, as_tree):
    circuit = Circuit()
    value, numbers = operand(circuit, random.Random(groups), "wire", BYTE, groups * 2)
    add = partial(circuit.builder.compute, "add")
    total = (
        sum_groups(circuit.builder, value, 2)
        if as_tree
        else reduce_groups(circuit.builder, add, value, 2)
    )
    circuit.assert_exact(total, numbers.reshape(ROWS, groups, 2).sum(axis=1))
