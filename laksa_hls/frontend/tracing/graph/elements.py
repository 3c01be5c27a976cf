"""Writes the scalar operations for the elements of nodes, once, where they are first needed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Protocol, cast

import numpy as np
from xdsl.dialects import arith, scf, tensor
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, Region, SSAValue

from laksa_hls.dialects.emitter import Condition
from laksa_hls.dialects.traversal import in_order
from laksa_hls.errors import InputError
from laksa_hls.frontend.tracing.arithmetic import ADD, SUBTRACT
from laksa_hls.frontend.tracing.bodies import signless_type
from laksa_hls.frontend.tracing.dtypes import DType
from laksa_hls.frontend.tracing.emission import dense_constant
from laksa_hls.frontend.tracing.graph.code import Code, named
from laksa_hls.frontend.tracing.graph.places import (
    Along,
    Choice,
    Element,
    Fill,
    Resolver,
    Test,
    Tree,
    parts_of,
    places_of,
    reach_of,
)
from laksa_hls.frontend.tracing.graph.process import Process
from laksa_hls.frontend.tracing.nodes import Compute, Final, Node, Recurrence

_MOST_WHOLE = 1024


class Position(Protocol):
    """Where a reader is, in a loop's trip."""

    def value(self, element: Element) -> SSAValue: ...
    def holds(self, test: Test) -> Condition: ...
    def index_of(self, at: Along) -> SSAValue: ...


@dataclass
class Scope:
    """The firing, a trip, or a step."""

    code: Code
    position: Position | None = None
    known: dict[Element, SSAValue] = field(default_factory=dict)
    tables: dict[Node, SSAValue] = field(default_factory=dict)


def type_of(node: Node) -> Attribute:
    return signless_type(node.storage)


def name_of(element: Element, default: str | None = None) -> str | None:
    name = element.node.name or default
    shape = [
        n for n, at in zip(element.node.shape, element.place, strict=True) if isinstance(at, int)
    ]
    indices = [at for at, n in zip(element.fixed, shape, strict=True) if n > 1]
    return name and name + "x".join(map(str, indices))


def as_stored(code: Code, value: SSAValue, element: Element) -> SSAValue:
    """A formula may work in a signed type though its result is never negative."""
    node = element.node
    return named(code.convert(value, node.storage.kind == "i", type_of(node)), name_of(element))


def elements_of(node: Node) -> list[Element]:
    return [Element(node, place) for place in places_of(node.shape, node.sizes)]


def _common_widths(nodes: Sequence[Node]) -> dict[Node, DType]:
    """With one width for a chain of sums, the state can later be made its last term."""
    sums = {node for node in nodes if getattr(node.definition, "formula", None) in (ADD, SUBTRACT)}
    types: dict[Node, DType] = {}
    for node in (node for node in reversed(nodes) if node in sums):
        for source in sums.intersection(node.sources):
            rivals = types.get(source, source.storage), types.get(node, node.storage)
            types[source] = max(rivals, key=lambda type: type.bits)
    return types


class Elements:
    def __init__(self, process: Process) -> None:
        self.process, self._kinds = process, process.network.kinds
        self.resolver = Resolver(self._is_given)
        self.top = Scope(process.top)
        self._scopes: dict[Recurrence | None, Scope] = {None: self.top}
        self._sums: dict[Node, DType] = {}
        self._loops: dict[tuple[Recurrence, Code], scf.WhileOp] = {}

    def _is_given(self, node: Node) -> bool:
        if node.scope or self._kinds.is_by_hand(node):
            return False
        return self.process.network.home(node) != self.process.home

    def all_of(
        self, node: Node, scope: Scope | None = None, like: Node | None = None
    ) -> list[SSAValue]:
        """With the type of `like`, or else its own."""
        trees = self.resolver.all_of(node)
        return [self.read(scope or self.top, tree, type_of(like or node)) for tree in trees]

    def read(self, scope: Scope, tree: Tree, type: Attribute) -> SSAValue:
        code, position = scope.code, cast(Position, scope.position)
        if isinstance(tree, Fill):
            return code.constant(tree.number, type)
        if isinstance(tree, Choice):
            sides = (self.read(scope, side, type) for side in (tree.yes, tree.no))
            return code.choose(position.holds(tree.test), *sides)
        node = tree.node
        if node.values is not None and not tree.alongs:
            return code.constant(node.values[tree.fixed].item(), type)
        if tree.alongs and not node.sizes:
            value = self._looked_up(scope, tree)
        else:
            value = position.value(tree) if node.sizes and not node.scope else self._value(tree)
        return code.convert(value, node.storage.kind == "i", type)

    def _looked_up(self, scope: Scope, element: Element) -> SSAValue:
        code, position, values = scope.code, cast(Position, scope.position), element.node.values
        indices = [
            code.index(at) if isinstance(at, int) else position.index_of(at) for at in element.place
        ]
        if values is not None and np.array_equal(values, np.arange(len(values))):
            return code.apply(arith.IndexCastOp, indices[0], to=type_of(element.node))
        return code.extract(self._table(element.node), indices)

    def terms(self, scope: Scope, element: Element) -> list[SSAValue]:
        """The results of its formula: one, unless it is a reduction."""
        node, compute = element.node, cast(Compute, element.node.definition)
        table = [self._table(compute.table)] if compute.table else []
        results = []
        for trees in self.resolver.terms(element).points:
            operands = []
            for tree, access in zip(trees, compute.accesses, strict=True):
                type = signless_type(
                    access.dtype or compute.work or self._sums.get(node, node.storage)
                )
                if isinstance(tree, Choice):  # It is narrower ahead of the conversion.
                    chosen = self.read(scope, tree, type_of(access.node))
                    operands.append(
                        scope.code.convert(chosen, access.node.storage.kind == "i", type)
                    )
                else:
                    operands.append(self.read(scope, tree, type))
            self.move_to(node)
            results.append(compute.formula(scope.code, *table, *operands))
        return results

    def compute(self, scope: Scope, element: Element) -> SSAValue:
        node, code = element.node, scope.code
        values = self.terms(scope, element)
        if reduction := cast(Compute, node.definition).reduction:
            start = cast(Tree, self.resolver.terms(element).initial)
            is_idle = reduction.combiner is arith.AddiOp and reduction.initial.node.number == 0
            values = [self.read(scope, start, values[0].type)] * (not is_idle) + values
            values = [reduce(lambda a, b: code.apply(reduction.combiner, a, b), values)]
        if node in self._sums:
            return named(values[0], name_of(element))
        return as_stored(code, values[0], element)

    def move_to(self, node: Node) -> None:
        self.top.code.pen.location = node.location or self.process.location

    def step(
        self,
        recurrence: Recurrence,
        scope: Scope,
        given: Sequence[SSAValue],
        results: Sequence[Element] = (),
    ) -> tuple[list[SSAValue], list[SSAValue]]:
        """The next states, and the `results`, from the states and the items that are `given`."""
        self._enter(recurrence, scope, given)
        self._sums |= _common_widths(recurrence.inside)
        pairs = zip(recurrence.nexts, recurrence.states, strict=True)
        nexts = [value for new, old in pairs for value in self.all_of(new, scope, old)]
        trees = [self.resolver.resolve(*one, reach_of(one.node.sizes)) for one in results]
        types = (type_of(one.node) for one in results)
        return nexts, list(map(partial(self.read, scope), trees, types))

    def _enter(self, recurrence: Recurrence, scope: Scope, given: Sequence[SSAValue]) -> None:
        own = [one for node in (*recurrence.states, *recurrence.items) for one in elements_of(node)]
        for element, value in zip(own, given, strict=True):
            scope.known[element] = named(value, name_of(element))
        self._scopes[recurrence] = scope

    def _value(self, element: Element) -> SSAValue:
        def is_new(own: Element) -> bool:
            is_plain = own.node.values is None and (own.node.sizes or not own.alongs)
            return bool(is_plain) and own not in self._scopes[own.node.scope].known

        def operands(own: Element) -> list[Element]:
            if not isinstance(own.node.definition, Compute) or self._is_given(own.node):
                return []
            parts = (
                part
                for trees in self.resolver.terms(own).points
                for tree in trees
                for part in parts_of(tree)
            )
            return [part for part in parts if isinstance(part, Element) and is_new(part)]

        for own in in_order([element] * is_new(element), operands):
            scope, definition = self._scopes[own.node.scope], own.node.definition
            if own in scope.known:
                continue
            if self._is_given(own.node):
                scope.known |= zip(elements_of(own.node), self._pulled(own.node), strict=True)
            elif isinstance(definition, Final):
                finals = self._repeat_while(definition.recurrence, scope)
                scope.known |= zip(elements_of(own.node), finals[definition.position], strict=True)
            else:
                scope.known[own] = self.compute(scope, own)
        return self._scopes[element.node.scope].known[element]

    def _pulled(self, node: Node) -> list[SSAValue]:
        carried, code = self.process.network.carried(node), self.top.code
        if node.size > _MOST_WHOLE:
            raise InputError(
                f"a loop needs all {node.size:,} elements of this tensor at once, and the limit "
                f"is {_MOST_WHOLE:,}",
                node.location,
                hint="give it to `scan` in `xs`, or index it with a tensor",
            )
        whole = elements_of(carried)
        if whole[0] not in self.top.known:
            values = self.process.reader(node, node.size).pull(
                code, node.size, carried.name or node.name
            )
            self.top.known |= zip(whole, values, strict=True)
        return [self.top.known[element] for element in whole]

    def _repeat_while(self, recurrence: Recurrence, scope: Scope) -> list[list[SSAValue]]:
        """The elements of each state."""
        if (recurrence, scope.code) not in self._loops:
            pairs = zip(recurrence.initial, recurrence.states, strict=True)
            initial = [value for new, old in pairs for value in self.all_of(new, scope, old)]
            before, after = (Scope(scope.code.inner(), scope.position) for _ in range(2))
            tested, held = (
                [side.code.argument(x.type) for x in initial] for side in (before, after)
            )
            self._enter(recurrence, before, tested)
            for state, start in zip(tested, initial, strict=True):
                named(state, start.name_hint)
            (verdict,) = self.all_of(cast(Node, recurrence.condition), before)
            before.code.append(scf.ConditionOp(verdict, *tested))
            after.code.append(scf.YieldOp(*self.step(recurrence, after, held)[0]))
            self.move_to(recurrence.states[0])
            regions = (Region(side.code.block) for side in (before, after))
            loop = scf.WhileOp(initial, [x.type for x in initial], *regions)
            self._loops[recurrence, scope.code] = scope.code.append(loop)
        results = iter(self._loops[recurrence, scope.code].results)
        return [[next(results) for _ in range(state.size)] for state in recurrence.states]

    def _table(self, node: Node) -> SSAValue:
        """All its elements, for a look-up."""
        scope = self._scopes[node.scope]
        if node not in scope.tables:
            code, type, name = scope.code, type_of(node), node.name or "table"
            if node.values is not None:
                table = code.add(dense_constant(node.values, type))
            elif node.scope or self._kinds.is_at_hand(node):
                kind, values = TensorType(type, node.shape), self.all_of(node, scope)
                table = code.add(tensor.FromElementsOp.create(operands=values, result_types=[kind]))
            else:
                table, end = (
                    code.alloc(type, node.shape, f"{name}_table"),
                    self.process.reader(node, 1),
                )
                code.for_each(
                    node.shape, lambda inner, at: inner.store(end.pull(inner, 1)[0], table, at)
                )
            scope.tables[node] = named(table, name)
        return scope.tables[node]
