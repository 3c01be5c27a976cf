"""Finds few adders that multiply a vector by a constant matrix.

Each weight is split into signed powers of two, its digits. Digits that recur together in several
sums, at any significance, are added once. A tree then adds what is left of each sum.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from laksa_hls.datapath.adders import adder_inputs, signed_digits
from laksa_hls.datapath.exact import Range

_SHARING_SPAN = 72
"""Digits are shared among this many neighbouring inputs, which keeps the search linear."""
_REACH = 2
"""How far in significance a digit's partners may be. Further ones make the later adders wide."""
_PARTNERS_TRIED = 2

Weights = tuple[tuple[int, int, int], ...]
"""Each as its input, its sum, and itself."""


class Use(NamedTuple):
    """A node, shifted and perhaps negated."""

    shift: int
    node: int
    negative: bool = False

    @property
    def factor(self) -> int:
        return (-1 if self.negative else 1) << self.shift


class Node(NamedTuple):
    """An adder, if it has terms, and else an input or a constant."""

    range: Range
    terms: tuple[Use, ...] = ()
    depth: int = 0


class AdderGraph(NamedTuple):
    nodes: list[Node]
    """The inputs, each sum's offset, and then the adders."""
    sums: list[Use]

    @property
    def depth(self) -> int:
        return max(node.depth for node in self.nodes)


@lru_cache(maxsize=32)
def adder_graph(
    weights: Weights, inputs: int, span: Range, offsets: tuple[int, ...], arity: int, deepest: int
) -> AdderGraph:
    """The inputs lie in `span`, and each sum starts from its offset. No shared adder lies deeper
    than `deepest`."""
    graph = _Graph(inputs, span, offsets, arity)
    by_input: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for lane, output, weight in weights:
        by_input[lane].append((output, weight))
    terms: list[list[Use]] = [[] for _ in offsets]
    lanes = sorted(by_input)
    for start in range(0, len(lanes), _SHARING_SPAN):
        digits = _Digits(graph, {lane: by_input[lane] for lane in lanes[start:][:_SHARING_SPAN]})
        digits.share(deepest)
        for output, use in digits.remaining():
            terms[output].append(use)
    for output, (own, offset) in enumerate(zip(terms, offsets, strict=True)):
        # A sum of nothing but negative terms needs something to subtract from.
        if offset or all(use.negative for use in own):
            own.append(Use(min(own, default=Use(0, 0)).shift * (not offset), inputs + output))
    return AdderGraph(graph.nodes, list(map(graph.tree, terms)))


class _Graph:
    def __init__(self, inputs: int, span: Range, offsets: Sequence[int], arity: int) -> None:
        self.arity, self._span = arity, span
        self.nodes = [Node(span)] * inputs + [Node(Range(offset, offset)) for offset in offsets]
        self._weights: list[dict[int, int]] = [{lane: 1} for lane in range(inputs)]
        """Of each input in each node, and under -1 its constant. Digits partly cancel in them."""
        self._weights += [{-1: offset} for offset in offsets]

    def add(self, terms: Sequence[Use], *, negative: bool) -> Use:
        """With `negative`, the adder gives minus their sum."""
        least = min(terms).shift
        own = [Use(use.shift - least, use.node, use.negative != negative) for use in sorted(terms)]
        weights: dict[int, int] = defaultdict(int)
        for use in own:
            factor = use.factor
            for lane, weight in self._weights[use.node].items():
                weights[lane] += weight * factor
        offset, (low, high) = weights[-1], self._span
        above = sum(weight for weight in weights.values() if weight > 0) - max(offset, 0)
        below = sum(weights.values()) - offset - above
        span = Range(offset + above * low + below * high, offset + above * high + below * low)
        depth = 1 + max(self.nodes[use.node].depth for use in own)
        self.nodes.append(Node(span, tuple(own), depth))
        self._weights.append(weights)
        return Use(least, len(self.nodes) - 1, negative)

    def tree(self, terms: list[Use]) -> Use:
        """Of these, one is positive. Each level adds neighbours in significance."""
        depth = 0
        while len(terms) > 1:
            ready = sorted(use for use in terms if self.nodes[use.node].depth <= depth)
            terms, depth = [use for use in terms if self.nodes[use.node].depth > depth], depth + 1
            groups = adder_inputs(ready, self.arity, len(terms))
            terms += [group[0] for group in groups if not group[1:]]
            groups = [group for group in groups if group[1:]]
            # The low bits of an adder's lowest term pass for nothing, unless it is subtracted.
            signs = [group[0].negative for group in groups]
            if all(signs) and all(use.negative for use in terms):
                signs[[all(use.negative for use in group) for group in groups].index(False)] = False
            terms += [
                self.add(some, negative=sign) for some, sign in zip(groups, signs, strict=True)
            ]
        return terms[0]


class _Pattern(NamedTuple):
    gain: int
    """The terms that sharing it saves, less those that its adder could have taken."""
    rows: list[tuple[int, int, int]]
    """Each term's row, and its place and sign beside the first."""
    places: np.ndarray[tuple[int], np.dtype[np.intp]]


class _Digits:
    """A row for each node, and in it a place for each significance in each sum."""

    def __init__(self, graph: _Graph, weights: dict[int, list[tuple[int, int]]]) -> None:
        self._graph, self._nodes = graph, list(weights)
        self._outputs = sorted({output for own in weights.values() for output, _ in own})
        widest = max(abs(weight) for own in weights.values() for _, weight in own).bit_length()
        self._stride = widest + 1 + _REACH
        starts = {output: _REACH + at * self._stride for at, output in enumerate(self._outputs)}
        digits = [
            (row, starts[output] + shift, -1 if negative else 1)
            for row, own in enumerate(weights.values())
            for output, weight in own
            for shift, negative in signed_digits(weight)
        ]
        size = (_REACH + len(starts) * self._stride, len(weights) + len(digits) // 2)
        self._table = np.zeros(size, np.int8)
        rows, places, signs = zip(*digits, strict=True)
        self._table[places, rows] = signs

    def share(self, deepest: int) -> None:
        """Greedily. A row's gain only falls, or nearly, so an old one is checked when it leads."""
        queue = [(-(1 << 30), row) for row in range(len(self._nodes))]
        while queue:
            _, row = heapq.heappop(queue)
            if (pattern := self._best(row, deepest)) is None:
                continue
            if not queue or -pattern.gain <= queue[0][0]:
                self._extract(pattern)
                heapq.heappush(queue, (-pattern.gain, len(self._nodes) - 1))
            heapq.heappush(queue, (-pattern.gain, row))

    def remaining(self) -> Iterator[tuple[int, Use]]:
        places, rows = np.nonzero(self._table)
        signs = self._table[places, rows].tolist()
        for place, row, sign in zip((places - _REACH).tolist(), rows.tolist(), signs, strict=True):
            output, shift = divmod(place, self._stride)
            yield self._outputs[output], Use(shift, self._nodes[row], sign < 0)

    def _best(self, row: int, deepest: int) -> _Pattern | None:
        nodes, arity = self._graph.nodes, self._graph.arity
        places = np.flatnonzero(self._table[:, row])
        if len(places) < 2 or nodes[self._nodes[row]].depth >= deepest:
            return None
        near = self._table[places[:, None] + np.arange(-_REACH, _REACH + 1), : len(self._nodes)]
        near = near * self._table[places, row][:, None, None]
        near[:, :, row] = 0  # Uses of a row beside itself could overlap.
        near[:, :, [nodes[node].depth >= deepest for node in self._nodes]] = 0
        matches = np.hstack([near.reshape(len(places), -1) == sign for sign in (1, -1)])

        def term(index: int) -> tuple[int, int, int]:
            side, place, partner = np.unravel_index(index, (2, *near.shape[1:]))
            return int(partner), int(place) - _REACH, 1 - 2 * int(side)

        counts, best = matches.sum(axis=0, dtype=np.int16), None
        for _ in range(_PARTNERS_TRIED if arity > 2 else 1):
            second = int(counts.argmax())
            rows, both = [(row, 0, 1), term(second)], matches[:, second]
            rivals = [_Pattern(int(both.sum()) - arity + 1, rows, places[both])]
            if arity > 2:
                thirds = matches[both].sum(axis=0, dtype=np.int16)
                thirds[rows[1][0] :: len(self._nodes)] = 0
                third = int(thirds.argmax())
                gain = 2 * int(thirds[third]) - 2
                rivals.append(
                    _Pattern(gain, [*rows, term(third)], places[both & matches[:, third]])
                )
            best = max([*rivals, best or rivals[0]], key=lambda pattern: pattern.gain)
            counts[second] = 0
        return best if best and best.gain > 0 else None

    def _extract(self, pattern: _Pattern) -> None:
        terms = [Use(place, self._nodes[row], sign < 0) for row, place, sign in pattern.rows]
        total = self._graph.add(terms, negative=min(terms).negative)
        signs = self._table[pattern.places, pattern.rows[0][0]]
        for row, place, _ in pattern.rows:
            self._table[pattern.places + place, row] = 0
        self._table[pattern.places + total.shift, len(self._nodes)] = (
            -signs if total.negative else signs
        )
        self._nodes.append(total.node)
