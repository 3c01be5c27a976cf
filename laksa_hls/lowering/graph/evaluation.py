"""Lowers expressions to lane arithmetic, at all the points of a tile at once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from laksa_hls.datapath.adders import weighted_sum
from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.values import Value, constant
from laksa_hls.dialects.indices import Index
from laksa_hls.dialects.lanes import Integers
from laksa_hls.lowering.graph.expressions import (
    Accumulator,
    Apply,
    Element,
    Expression,
    Literal,
    Lookup,
    Position,
    walk,
)
from laksa_hls.lowering.scalars import lower_scalar


class Spread(NamedTuple):
    """A value at each point of a tile: point p has lane `picks[p]`.

    Points that are known to agree share a lane, and so share the arithmetic done on it.
    """

    value: Value
    picks: Integers

    def expand(self, builder: Builder) -> Value:
        return builder.shuffle(self.value, self.picks)


def evaluate(
    builder: Builder,
    roots: Sequence[Expression],
    points: int,
    leaf: Callable[[Element | Position | Accumulator], Spread],
) -> list[Spread]:
    spreads: dict[Expression, Spread] = {}
    for expression in walk(roots):
        if isinstance(expression, Literal):
            spreads[expression] = Spread(constant(expression.value), np.zeros(points, np.int64))
        elif isinstance(expression, Apply | Lookup):
            values, picks = align(
                builder, [spreads[operand] for operand in expression.operands], points
            )
            if isinstance(expression, Lookup):
                value = look_up(builder, expression.name, expression.entries, values)
            else:
                value = lower_scalar(builder, expression.op, values)[expression.result]
            spreads[expression] = Spread(builder.splat(value, int(picks.max()) + 1), picks)
        else:
            spreads[expression] = leaf(expression)
    return [spreads[root] for root in roots]


def constant_elements(element: Element, at: Callable[[Index], Integers]) -> Integers:
    """The values of an element of constant data, where `at` gives the values of an index."""
    inside = np.array(True)
    for bound in element.bounds:
        index = at(bound.index)
        inside = inside & (index >= 0) & (index < bound.size)
    data = element.source.values  # type: ignore[union-attr]
    found = data[np.where(inside, at(element.address), 0)]
    return np.asarray(np.where(inside, found, element.fill))


def align(builder: Builder, spreads: list[Spread], points: int) -> tuple[list[Value], Integers]:
    varied = [spread.picks for spread in spreads if spread.value.width > 1]
    if all(np.array_equal(picks, varied[0]) for picks in varied[1:]):
        picks = varied[0] if varied else np.zeros(points, np.int64)
        return [spread.value for spread in spreads], picks
    values = [
        spread.value if spread.value.width == 1 else spread.expand(builder) for spread in spreads
    ]
    return values, np.arange(points)


def look_up(builder: Builder, name: str, entries: Integers, indices: Sequence[Value]) -> Value:
    terms, stride = [], 1
    for index, extent in reversed(list(zip(indices, entries.shape, strict=True))):
        above_zero = builder.compute("max", builder.wrap(index, 64, signed=True), 0)
        terms.append((builder.compute("min", above_zero, extent - 1), stride))
        stride *= extent
    return builder.look_up(name, entries.ravel(), weighted_sum(builder, terms))
