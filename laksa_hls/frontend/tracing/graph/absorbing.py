"""Moves elementwise work into the loops beside it, which spares processes and channels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from laksa_hls.dialects.traversal import in_order
from laksa_hls.frontend.tracing.elementwise import unchanged
from laksa_hls.frontend.tracing.graph.kinds import Kinds, lengths_of, without_reshapes
from laksa_hls.frontend.tracing.nodes import (
    Access,
    Compute,
    Constant,
    Definition,
    Gathered,
    Node,
    Remap,
    Reshape,
    Streamed,
    broadcast_subscripts,
    loops,
)


def absorb_elementwise(results: Sequence[Node]) -> None:
    """Changes the definitions of the nodes behind `results`, and none of their values."""
    absorber = _Absorber()
    for node in in_order(results, lambda node: node.sources):
        if isinstance(node.definition, Streamed):
            stream = absorber.stream_of(node.definition.source, node)
            node.definition = Remap(stream, loops(len(node.shape)))
        elif (model := absorber.loop_ahead_of(node)) is not None:
            node.definition = Gathered(absorber.stream_of(node, model))


class _Absorber:
    def __init__(self) -> None:
        self._kinds = Kinds()
        self._streams: dict[object, Node] = {}

    def loop_ahead_of(self, node: Node) -> Node | None:
        """A streamed node that `node` is computed from, element by element."""
        streams = map(self._gathered_from, self._operands(node))
        return next(filter(None, streams), None)

    def stream_of(self, source: Node, model: Node) -> Node:
        """With the shape and the sizes of `model`."""

        def missing(nodes: Sequence[Node]) -> list[Node]:
            return [own for own in nodes if (own, model.shape, model.sizes) not in self._streams]

        source = without_reshapes(source)
        for node in in_order(missing([source]), lambda own: missing(self._operands(own))):
            self._streams[node, model.shape, model.sizes] = self._streamed(node, model)
        return self._streams[source, model.shape, model.sizes]

    def _gathered_from(self, node: Node) -> Node | None:
        inner = node.definition.source if isinstance(node.definition, Gathered) else None
        return inner if inner and self._kinds.domain(inner) == lengths_of(inner) else None

    def _operands(self, node: Node) -> list[Node]:
        """Those with an element for each of its own, if it is elementwise on them and scalars."""
        compute = node.definition
        if not isinstance(compute, Compute) or compute.reduction or node.sizes or node.size == 1:
            return []
        own = [access for access in compute.accesses if access.node.size > 1]
        whole = node.shape, loops(len(node.shape))
        is_plain = all((access.node.shape, access.subscripts) == whole for access in own)
        has_rom = compute.table is None or compute.table.values is not None
        is_worth = is_plain and has_rom and not self._kinds.is_at_hand(node)
        return [without_reshapes(access.node) for access in own] if is_worth else []

    def _streamed(self, node: Node, model: Node) -> Node:
        shape, each = model.shape, loops(len(model.shape))

        def like_model(definition: Definition) -> Node:
            return replace(node, shape=shape, sizes=model.sizes, definition=definition)

        if (inner := self._gathered_from(node)) and (inner.shape, inner.sizes) == (
            shape,
            model.sizes,
        ):
            inner.name = inner.name or node.name
            return inner
        if self._kinds.is_at_hand(node):
            values = node.values
            moved = Reshape(node) if values is None else Constant(values.reshape(shape))
            table = replace(node, shape=shape, definition=moved)
            return like_model(Compute((Access(table, each),), unchanged, node.storage))
        if not self._operands(node):
            return like_model(Streamed(node))
        compute = cast(Compute, node.definition)
        accesses = (
            Access(self._streams[without_reshapes(source), shape, model.sizes], each, dtype)
            if source.size > 1
            else Access(source, broadcast_subscripts(source.shape, (0,) * len(source.shape)), dtype)
            for source, _, dtype in compute.accesses
        )
        return like_model(replace(compute, accesses=tuple(accesses)))
