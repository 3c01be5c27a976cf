"""Names the values of a process, alike for both back ends."""

from collections.abc import Iterable
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from laksa_hls.backends.segments import LANE
from laksa_hls.dialects import laksa
from laksa_hls.dialects.lanes import Lanes, LanesType, lanes_of
from laksa_hls.names import Namer
from laksa_hls.planning.design import Process

COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<="}
INFIX = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^"}

_IN_CPP = (LANE, "trip", "lanes")
_IN_RTL = ("clk_i", "rst_ni", "issue", "advance", "filled", "valid", "rest", "unused")


class Term(NamedTuple):
    """One lane of an operand, in a back end's language."""

    text: str
    lanes: Lanes
    literal: int | None = None


def common_lanes(a: Lanes, b: Lanes) -> Lanes:
    return Lanes.holding(min(a.low, b.low), max(a.high, b.high))


class ValueNames:
    """A value keeps the source's name. One without is named after what it was computed from."""

    def __init__(self, process: Process, taken: Iterable[str] = ()) -> None:
        self.namer = Namer((*_IN_CPP, *_IN_RTL, *taken))
        definition = process.pipeline.process
        self._names: dict[SSAValue, str] = {}
        self._stems: dict[SSAValue, str] = {}
        for port, name in zip(definition.body.block.args, definition.port_names, strict=True):
            self._stems[port] = self._names[port] = self.namer.claim(name)
        for op in definition.body.walk():
            for result in op.results:
                self._stems[result], wish = self._suggest(op)
                if not laksa.is_constant(result) or lanes_of(result).width > 1:
                    self._names[result] = self.namer.claim(wish)

    def __getitem__(self, value: SSAValue) -> str:
        return self._names[value]

    def _suggest(self, op: Operation) -> tuple[str, str]:
        if hint := op.results[0].name_hint:
            return hint.removesuffix("_token").removesuffix("_word"), hint
        kind = op.kind.data if isinstance(op, laksa.ComputeOp) else op.name.partition(".")[2]
        sources = [value for value in op.operands if not laksa.is_constant(value)]
        if not sources:
            return kind, kind
        stem = self._stems[max(sources, key=_bits)]
        return stem, f"{stem}_{kind}"


def _bits(value: SSAValue) -> int:
    return lanes_of(value).total_bits if isinstance(value.type, LanesType) else 1 << 32
