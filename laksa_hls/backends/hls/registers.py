"""Orders a loop's statements so that most registers can be read in place, without a copy."""

from collections.abc import Iterator, Sequence

from xdsl.ir import Operation

from laksa_hls.backends.values import readers
from laksa_hls.dialects import laksa


def in_cpp_order(ops: Sequence[Operation]) -> list[Operation]:
    """Registers are set last, the end of a chain first, unless the iteration reads them again."""
    place = {op: position for position, op in enumerate(ops)}
    late = dict.fromkeys(
        op
        for op in reversed(ops)
        if isinstance(op, laksa.SetOp)
        and all(place[use.operation] <= place[op] for use in op.register.uses)
    )
    return [*(op for op in ops if op not in late), *late]


def needless_copies(ops: Sequence[Operation]) -> Iterator[laksa.GetOp]:
    """The reads of a register whose value is used up before the register changes."""
    place = {op: position for position, op in enumerate(ops)}
    sets = {op.register: place[op] for op in ops if isinstance(op, laksa.SetOp)}
    for op in ops:
        if isinstance(op, laksa.GetOp):
            change = sets.get(op.register, len(ops))
            if all(place[user] < change for user in readers(op)):
                yield op
