"""What a loop does in each cycle of an iteration, and which lines of the source ask for it."""

import linecache
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple, cast

from xdsl.ir import BlockArgument, Operation

from laksa_hls.dialects import laksa
from laksa_hls.dialects.lanes import lanes_of
from laksa_hls.dialects.locations import location_of
from laksa_hls.planning.design import Process

_PLAIN_NAMES = {"sum": "add", "mac": "mul-add"}
_LONGEST_TEXT = 140


class StageRow(NamedTuple):
    """The operations that start in one cycle for one line."""

    cycle: int
    operations: str
    place: str = ""
    text: str = ""
    """The line itself, unless the row above has the same."""


def stages_of(process: Process) -> list[StageRow]:
    """At least one row for every stage."""
    starts: dict[int, dict[tuple[str, int], list[Operation]]] = defaultdict(dict)
    for op, cycle in process.pipeline.cycles.items():
        if not isinstance(op, laksa.ShuffleOp | laksa.ConstantOp | laksa.SectionOp):
            where = None if _is_control(process, op) else location_of(op)
            place = (where.file, where.line) if where and where.line else ("", 0)
            starts[cycle].setdefault(place, []).append(op)
    rows, quoted = [], None
    for cycle in range(process.pipeline.stages):
        for (file, line), ops in sorted(starts[cycle].items()) or [(("", 0), [])]:
            row = StageRow(cycle, _operations(process, ops))
            if line:
                text = "" if quoted == (file, line) else _quotation(file, line)
                row, quoted = (
                    row._replace(place=f"{PurePath(file).name}:{line}", text=text),
                    (file, line),
                )
            rows.append(row)
    return rows


def _is_control(process: Process, op: Operation) -> bool:
    """What only counters decide is not the source's arithmetic."""
    is_known = not op.results or process.pipeline.control.knows(op.results[0])
    return is_known and not isinstance(op, laksa.Access)


def _operations(process: Process, ops: Sequence[Operation]) -> str:
    """Counts lanes."""
    counts = Counter[str]()
    for op in ops:
        if isinstance(op, laksa.Access):
            counts[_access(process, op)] += 1
        elif _is_control(process, op):
            counts["control"] = 1
        elif isinstance(op, laksa.ComputeOp):
            kind, adders = op.kind.data, len(op.inputs) // 2 - 1 if op.kind.data == "sum" else 1
            counts[_PLAIN_NAMES.get(kind, kind)] += adders * lanes_of(op.result).width
    return ", ".join(
        f"{count:,} \N{MULTIPLICATION SIGN} {what}" if count > 1 else what
        for what, count in counts.items()
    )


def _access(process: Process, op: laksa.Access) -> str:
    verb = op.name.partition(".")[2]
    if isinstance(op, laksa.GetOp | laksa.SetOp):
        return f"{verb} register"
    channel = process.channels.get(cast(BlockArgument, op.operands[0]))
    return f"{verb} {channel.name if channel else op.operands[0].name_hint or 'memory'}"


def _quotation(file: str, line: int) -> str:
    text = linecache.getline(file, line).strip()
    return text[:_LONGEST_TEXT] + "…" * (len(text) > _LONGEST_TEXT)
