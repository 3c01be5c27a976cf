"""Reads and replaces one element of a value whose elements lie side by side in lanes."""

from collections.abc import Sequence

import numpy as np

from laksa_hls.datapath.adders import weighted_sum
from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.values import Table, Value, constant, number


def flat_position(builder: Builder, indices: Sequence[Value], shape: Sequence[int]) -> Value:
    """The row-major position. An index outside its dimension is moved to the nearer end."""
    terms, stride = [], 1
    for index, extent in reversed(list(zip(indices, shape, strict=True))):
        terms.append((clamp(builder, index, extent), stride))
        stride *= extent
    return weighted_sum(builder, terms)


def extract(
    builder: Builder, name: str, whole: Value, indices: Sequence[Value], shape: Sequence[int]
) -> Value:
    # Constant indices are applied first, to leave the smallest multiplexer or ROM.
    known = [number(clamp(builder, *pair)) for pair in zip(indices, shape, strict=True)]
    cut = tuple(slice(None) if place is None else place for place in known)
    lanes = np.arange(whole.width).reshape(shape)[cut]
    moving = [index for index, place in zip(indices, known, strict=True) if place is None]
    position = flat_position(builder, moving, lanes.shape)
    candidates = builder.shuffle(whole, lanes)
    if isinstance(candidates, Table) and candidates.row is None:
        return builder.look_up(name, candidates.rows[0], position)
    return pick_lane(builder, candidates, position)


def pick_lane(builder: Builder, lanes: Value, position: Value) -> Value:
    """A tree of multiplexers, with a level for each bit of `position`."""
    if (place := number(position)) is not None:
        return builder.shuffle(lanes, [place])
    for bit in range((lanes.width - 1).bit_length()):
        even = np.arange(0, lanes.width, 2)
        odd = np.minimum(even + 1, lanes.width - 1)
        is_odd = builder.wrap(builder.compute("shr", position, bit), 1, signed=False)
        lanes = builder.select(is_odd, builder.shuffle(lanes, odd), builder.shuffle(lanes, even))
    return lanes


class Draft:
    """A value whose lanes are being replaced one by one.

    Fixed lanes are kept apart until the whole is asked for, so that many take a single shuffle.
    """

    def __init__(self, builder: Builder, whole: Value) -> None:
        self._builder = builder
        self._whole = whole
        self._replaced: dict[int, Value] = {}

    @property
    def whole(self) -> Value:
        if self._replaced:
            picks = np.arange(self._whole.width)
            picks[list(self._replaced)] = len(picks) + np.arange(len(self._replaced))
            self._whole = self._builder.shuffle([self._whole, *self._replaced.values()], picks)
            self._replaced.clear()
        return self._whole

    def lane(self, place: int) -> Value:
        return self._replaced.get(place) or self._builder.shuffle(self._whole, [place])

    def replace_lane(self, position: Value, element: Value, guard: Value) -> None:
        builder = self._builder
        if (place := number(position)) is None:
            here = builder.compute("eq", position, constant(np.arange(self._whole.width)))
            self.replace_whole(element, builder.all_of(guard, here))
        elif number(guard) == 1:
            self._replaced[place] = element
        else:
            self._replaced[place] = builder.select(guard, element, self.lane(place))

    def replace_whole(self, value: Value, guard: Value) -> None:
        self._whole = self._builder.select(guard, value, self.whole)


def clamp(builder: Builder, index: Value, extent: int) -> Value:
    return builder.compute("min", builder.compute("max", index, 0), extent - 1)
