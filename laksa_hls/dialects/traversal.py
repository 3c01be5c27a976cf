"""Ways around the IR that xDSL lacks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from xdsl.ir import Block, Operation, SSAValue

OpT = TypeVar("OpT", bound=Operation)
_T = TypeVar("_T")


def ancestors(op: Operation | None) -> Iterator[Operation]:
    """`op`, and then the operations around it, from the inside out."""
    while op is not None:
        yield op
        op = op.parent_op()


def enclosing(op: Operation | None, kind: type[OpT]) -> OpT | None:
    return next((outer for outer in ancestors(op) if isinstance(outer, kind)), None)


def blocks_of(op: Operation) -> list[Block]:
    return [block for region in op.regions for block in region.blocks]


def children(op: Operation) -> list[Operation]:
    return [inner for block in blocks_of(op) for inner in block.ops]


def defining_op(value: SSAValue) -> Operation | None:
    """The operation of which `value` is a result, or of whose block it is an argument."""
    return value.owner if isinstance(value.owner, Operation) else value.owner.parent_op()


def defined_values(op: Operation) -> list[SSAValue]:
    """Its results, and the arguments of its blocks."""
    return [*op.results, *(argument for block in blocks_of(op) for argument in block.args)]


def captured_values(op: Operation) -> list[SSAValue]:
    """The operands of `op`, and the values from outside it that its regions use."""
    used = dict.fromkeys(value for inner in op.walk() for value in inner.operands)
    return [value for value in used if not op.is_ancestor(value.owner)]


def terminator_of(block: Block) -> Operation:
    assert block.last_op is not None
    return block.last_op


def is_unused(op: Operation) -> bool:
    """Whether it has results, and nothing uses them."""
    return bool(op.results) and not any(result.first_use for result in op.results)


def operands_behind(value: SSAValue) -> Sequence[SSAValue]:
    """Those of the operation of which `value` is a result. A block's argument has none."""
    return value.owner.operands if isinstance(value.owner, Operation) else ()


def reachable(roots: Iterable[_T], neighbours: Callable[[_T], Iterable[_T]]) -> set[_T]:
    """`roots`, their neighbours, and so on. A chain may be too long to recurse."""
    found, pending = set[_T](), list(roots)
    while pending:
        if (item := pending.pop()) not in found:
            found.add(item)
            pending += neighbours(item)
    return found


def in_order(results: Iterable[_T], sources: Callable[[_T], Iterable[_T]]) -> list[_T]:
    """All that is behind `results`, each after its sources. A chain may be too long to recurse."""
    done: dict[_T, None] = {}
    pending = list(results)[::-1]
    while pending:
        if missing := [source for source in sources(pending[-1]) if source not in done]:
            pending += missing[::-1]
        else:
            done[pending.pop()] = None
    return list(done)
