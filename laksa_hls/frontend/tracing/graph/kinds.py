"""Sorts nodes by how they come about: in a loop, in a few scalar operations, or by a plan."""

import math
from collections.abc import Iterable

from laksa_hls.dialects.traversal import in_order
from laksa_hls.errors import InputError
from laksa_hls.frontend.memrefs import is_on_memrefs
from laksa_hls.frontend.tracing.nodes import (
    Argument,
    Call,
    Compute,
    Concat,
    Constant,
    Final,
    LengthOf,
    Movement,
    Node,
    Packing,
    Reshape,
    Streamed,
)
from laksa_hls.frontend.tracing.sizes import Length
from laksa_hls.frontend.tracing.streaming import MOST_AT_HAND

Domain = tuple[Length, ...]
"""The axes of a loop nest, outermost first."""

_MOST_WORK = 256
"""Of a node that a written process computes for itself, in terms."""


def is_plannable(node: Node) -> bool:
    if isinstance(call := node.definition, Call):
        return not is_on_memrefs(call.callee.function)
    is_plain = isinstance(node.definition, Constant | Compute | Movement | Concat)
    return is_plain and not any(own.sizes for own in (node, *node.sources))


def is_root(node: Node) -> bool:
    """Whether a loop takes it from a channel."""
    return bool(node.sizes) and isinstance(node.definition, Argument | Streamed | Packing)


def is_parameter(node: Node) -> bool:
    return isinstance(node.definition, Argument) and node.definition.is_parameter


def without_reshapes(node: Node) -> Node:
    """The one with the same elements in the same order."""
    while isinstance(node.definition, Reshape) and not node.sizes:
        node = node.definition.source
    return node


def lengths_of(node: Node) -> Domain:
    return tuple(size.length for size in node.sizes if size)


class Kinds:
    def __init__(self) -> None:
        self._by_hand: dict[Node, bool] = {}
        self._domains: dict[Node, Domain] = {}

    def is_by_hand(self, node: Node) -> bool:
        """Whether a written process that needs it computes it, element by element."""
        for own in _unknown(node, self._by_hand):
            reduction = getattr(own.definition, "reduction", None)
            work = own.size * math.prod(reduction.extents if reduction else ())
            is_small = work <= _MOST_WORK and all(map(self.is_at_hand, own.sources))
            is_easy = is_plannable(own) and not isinstance(own.definition, Call) and is_small
            self._by_hand[own] = is_easy or isinstance(own.definition, Constant)
        return self._by_hand[node]

    def is_at_hand(self, node: Node) -> bool:
        """Whether a process keeps all its elements in registers."""
        is_held = is_parameter(node) or isinstance(node.definition, LengthOf | Final)
        return not node.sizes and (is_held or node.size <= MOST_AT_HAND or self.is_by_hand(node))

    def domain(self, node: Node) -> Domain:
        """Of the loops that go along a streamed node."""
        for own in _unknown(node, self._domains):
            found = () if is_root(own) else self.domain_behind(own)
            self._domains[own] = (found or lengths_of(own)) if own.sizes else ()
        return self._domains[node]

    def domain_behind(self, node: Node) -> Domain:
        """Of its streamed sources."""
        first, *others = [self.domain(source) for source in node.sources if source.sizes] or [()]
        if any(other != first for other in others) and not isinstance(node.definition, Packing):
            raise InputError(
                "these tensors come from streams of different shapes, so no one loop has both",
                node.location,
                hint="compute them from inputs of one shape, or give them fixed sizes",
            )
        return first


def _unknown(node: Node, known: "Iterable[Node]") -> list[Node]:
    def missing(nodes: Iterable[Node]) -> list[Node]:
        return [own for own in nodes if own not in known]

    return in_order(missing([node]), lambda own: missing(own.sources))
