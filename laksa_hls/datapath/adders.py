"""Trees of adders and of other associative operations."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.exact import Range
from laksa_hls.datapath.values import FALSE, Table, Value, Wire, constant, number
from laksa_hls.dialects.lanes import Integers

Combine = Callable[[Value, Value], Value]
_T = TypeVar("_T")


class Term(NamedTuple):
    """`value << shift`, negated or not."""

    value: Value
    shift: int = 0
    negative: bool = False


def signed_digits(factor: int) -> list[tuple[int, bool]]:
    """The fewest powers of two, as (shift, negative), whose sum is `factor`."""
    digits, shift = [], 0
    while factor:
        if factor & 1:
            digit = 2 - (factor & 3)
            digits.append((shift, digit < 0))
            factor -= digit
        factor >>= 1
        shift += 1
    return digits


def adder_inputs(terms: Sequence[_T], arity: int, later: int = 0) -> list[Sequence[_T]]:
    """One level of a tree, which `later` more terms will join. A term that is left over is alone.

    An adder costs the same however many inputs it uses, so only the first may have one to spare.
    """
    first = (len(terms) + later - 2) % (arity - 1) + 2
    ends = [0, *range(first, len(terms) + 1, arity)]
    return [*(terms[a:b] for a, b in pairwise(ends)), *([term] for term in terms[ends[-1] :])]


def weighted_sum(
    builder: Builder, terms: Sequence[tuple[Value, int]], *, is_tree: bool = False
) -> Value:
    """The sum of values times constant factors, by shifts and adds."""
    digits = [
        Term(value, shift, negative)
        for value, factor in terms
        if number(value) != 0
        for shift, negative in signed_digits(factor)
    ]
    width = max((value.width for value, _ in terms), default=1)
    # The digits of one factor partly cancel, which the ranges of the partial sums cannot show.
    ends = [sorted(end * factor for end in value.range) for value, factor in terms]
    span = Range(sum(low for low, _ in ends), sum(high for _, high in ends))
    total = builder.assume(sum_terms(builder, digits, is_tree=is_tree), span)
    return builder.splat(total, width)


def sum_terms(builder: Builder, terms: Sequence[Term], *, is_tree: bool = True) -> Value:
    """Adds neighbours in significance, so that each adder is narrow.

    The few terms of an index are no tree: plain additions let later operations look through them.
    """
    terms = sorted(terms, key=lambda term: term.shift)
    add, arity = (_add_up, builder.adder_inputs) if is_tree else (_add_plainly, 2)
    while len(terms) > 1:
        terms = [add(builder, some) if some[1:] else some[0] for some in adder_inputs(terms, arity)]
    if not terms:
        return constant(0)
    value, shift, negative = terms[0]
    return builder.compute("shl", builder.compute("sub", 0, value) if negative else value, shift)


def _add_up(builder: Builder, terms: Sequence[Term]) -> Term:
    least, negative = terms[0].shift, all(term.negative for term in terms)
    factors = [(1 if term.negative == negative else -1) << term.shift - least for term in terms]
    total = builder.add_up([term.value for term in terms], list(map(constant, factors)))
    return Term(total, least, negative)


def _add_plainly(builder: Builder, terms: Sequence[Term]) -> Term:
    low, high = terms
    operands = [low.value, builder.compute("shl", high.value, high.shift - low.shift)]
    if low.negative == high.negative:
        return Term(builder.compute("add", *operands), low.shift, low.negative)
    return Term(builder.compute("sub", *(operands[::-1] if low.negative else operands)), low.shift)


def sum_groups(builder: Builder, value: Value, width: int) -> Value:
    """Adds all groups of `width` lanes."""
    part = partial(builder.shuffle, value)
    return add_groups(builder, counted(builder, part, value.width, width), width)


def counted(
    builder: Builder, part: Callable[[Integers], Value], lanes: int, width: int
) -> list[Value]:
    """The groups that `part` makes of some lanes. If they are single bits, each three are added."""
    numbers, third = np.arange(lanes), lanes // width // 3 * width
    if not third or (first := part(numbers[:third])).range != (0, 1):
        return [part(numbers)]
    two = builder.compute("add", first, part(numbers[third : 2 * third]))
    three = builder.compute("add", two, part(numbers[2 * third : 3 * third]))
    counts = [builder.after_an_adder(builder.named(three, "ones"))]
    return counts + ([part(numbers[3 * third :])] if 3 * third < lanes else [])


def add_groups(builder: Builder, values: Sequence[Value], width: int) -> Value:
    """Adds all groups of `width` lanes in `values`. What is known of them is added beforehand."""
    known: dict[Wire | None, Value] = {}
    groups = []
    for value in values:
        if isinstance(value, Table) and value.width == width:
            row = value.row or next(iter(known), None)
            before = known.pop(row if row in known else None, FALSE)
            known[row] = builder.compute("add", before, value)
        else:
            groups += [(value, lane) for lane in range(0, value.width, width)]
    groups += [(value, 0) for value in known.values() if number(value) != 0 or not groups]
    while len(groups) > 1:
        forms: dict[int, list[Sequence[tuple[Value, int]]]] = {}
        for some in adder_inputs(groups, builder.adder_inputs):
            forms.setdefault(len(some), []).append(some)
        groups, waiting = [], forms.pop(1, [])
        for count, adders in forms.items():
            sides = [gather(builder, side, width) for side in zip(*adders, strict=True)]
            total = builder.named(builder.add_up(sides, [constant(1)] * count), "partial")
            groups += [(total, lane) for lane in range(0, total.width, width)]
        groups += [group for (group,) in waiting]
    return gather(builder, groups, width)


def gather(builder: Builder, groups: Sequence[tuple[Value, int]], width: int = 1) -> Value:
    """`width` lanes from each of these places."""
    sources, starts, end = list(dict.fromkeys(value for value, _ in groups)), {}, 0
    for source in sources:
        starts[source], end = end, end + source.width
    firsts = np.array([starts[value] + lane for value, lane in groups])
    return builder.shuffle(sources, firsts[:, None] + np.arange(width))


def reduce_groups(builder: Builder, combine: Combine, value: Value, width: int) -> Value:
    """Combines all groups of `width` lanes into one."""
    waiting: list[Value] = []
    while value.width > width or waiting:
        if waiting and value.width // width % 2:
            value = builder.concat([value, waiting.pop()])
        half, lanes = value.width // width // 2 * width, np.arange(value.width)
        if 2 * half < value.width:
            waiting.append(builder.shuffle(value, lanes[2 * half :]))
        value = combine(*(builder.shuffle(value, lanes[at : at + half]) for at in (0, half)))
    return value
