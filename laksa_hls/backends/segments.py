"""Cuts a lane-wise operation into runs of lanes that one loop can express.

Shuffles get no code of their own: they become the indices of the operations that use them.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from xdsl.ir import SSAValue

from laksa_hls.dialects import laksa
from laksa_hls.dialects.lanes import lanes_of

LANE = "i"
"""The variable of every loop over lanes."""

_LANES_PER_COUNTER = 3
_LONGEST_LOOP = 1024  # Verilator's limit for a generate loop

Lane = tuple[SSAValue, int]


class Pick(NamedTuple):
    """The lanes of `source` that an operand takes in a segment."""

    source: SSAValue
    lanes: Sequence[int]
    subscript: str

    @staticmethod
    def of(lane: Lane) -> "Pick":
        return Pick(lane[0], [lane[1]], str(lane[1]))

    @property
    def literal(self) -> int | None:
        """The number that all the lanes are, if they are one constant."""
        if isinstance(owner := self.source.owner, laksa.ConstantOp):
            first, *others = set(owner.values[list(self.lanes)].tolist())
            return None if others else int(first)
        return None


class Segment(NamedTuple):
    length: int
    subscript: str
    """Of the result's lane."""
    operands: list[Pick]


def resolve(value: SSAValue, sees_through: Callable[[laksa.ShuffleOp], bool]) -> list[Lane]:
    """Where each lane of `value` comes from."""
    if isinstance(op := value.owner, laksa.ShuffleOp) and sees_through(op):
        lanes = [lane for source in op.inputs for lane in resolve(source, sees_through)]
        return [lanes[position] for position in op.positions.tolist()]
    return [(value, lane) for lane in range(lanes_of(value).width)]


def segments(
    width: int, operands: Sequence[list[Lane]], op: laksa.ComputeOp | None = None
) -> Iterator[Segment]:
    """The lanes of one share the factors of `op`, if that is a `sum`."""
    factors = laksa.factors_of(op).T.tolist() if laksa.is_kind(op, "sum") else []
    operands = [lanes if len(lanes) == width else lanes * width for lanes in operands]
    start = 0
    while start < width:
        stop = min(width, start + _LONGEST_LOOP)
        if factors:
            stop = next((at for at in range(start, stop) if factors[at] != factors[start]), stop)
        for lanes in operands:
            stop = start + _pattern(lanes, start, stop)[0]
        # Any few lanes fit some pattern, but one that is there by chance only puzzles the reader.
        counters = max(len(_pattern(lanes, start, stop)[1]) for lanes in operands)
        stop = stop if stop - start >= _LANES_PER_COUNTER * counters else start + 1
        picks = [_pick(lanes, start, stop) for lanes in operands]
        yield Segment(stop - start, _index(start, [(stop - start, 1)]), picks)
        start = stop


def _pick(lanes: list[Lane], start: int, stop: int) -> Pick:
    source, first = lanes[start]
    index = _index(first, _pattern(lanes, start, stop)[1])
    return Pick(source, [lane for _, lane in lanes[start:stop]], index)


def _pattern(lanes: list[Lane], start: int, stop: int) -> tuple[int, list[tuple[int, int]]]:
    """The longest run from `start` that nested counters give, and the (count, stride) of each."""
    source, first = lanes[start]
    counters: list[tuple[int, int]] = []
    block = 1
    while start + block < stop:
        stride, at = lanes[start + block][1] - first, start + block
        while at < stop and lanes[at] == (source, lanes[at - block][1] + stride):
            at += 1
        count, rest = divmod(at - start, block)
        if at == stop:  # the outermost counter need not finish its last step
            return stop - start, [*counters, (count + bool(rest), stride)]
        if count < 2:
            break
        counters.append((count, stride))
        block *= count
    return block, counters


def _index(first: int, counters: Sequence[tuple[int, int]]) -> str:
    text, block = str(first) if first else "", 1
    for position, (count, stride) in enumerate(counters):
        if stride and count > 1:
            term = LANE if block == 1 else f"{LANE} / {block}"
            term += f" % {count}" if position + 1 < len(counters) else ""
            term += f" * {abs(stride)}" if abs(stride) > 1 else ""
            text += f" {'+' if stride > 0 else '-'} {term}" if text else term
        block *= count
    return text or "0"
