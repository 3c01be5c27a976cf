"""What expansion decided about a level-2 process, which its C++ must keep."""

from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Operation

from laksa_hls.datapath.cascades import Packing
from laksa_hls.datapath.exact import Range
from laksa_hls.dialects import laksa
from laksa_hls.dialects.dfg import ProcessOp
from laksa_hls.lowering.gather import Gather
from laksa_hls.lowering.processes.ram import Banking


@dataclass
class Bindings:
    """By operation of the level-2 process."""

    trips: int = 1
    """The iterations of the flat loop that make one firing."""
    on_dsps: set[Operation] = field(default_factory=set)
    packings: dict[Operation, Packing] = field(default_factory=dict)
    totals: dict[Operation, Range] = field(default_factory=dict)
    """Of a reduction, after any number of its terms."""
    memories: dict[Operation, list[laksa.MemoryOp | None]] = field(default_factory=dict)
    """For each delay of a reduction or a window, its RAM if it has one."""
    gather: Gather | None = None
    rams: dict[Operation, Banking] = field(default_factory=dict)
    unrolled: set[Operation] = field(default_factory=set)
    sections: dict[Operation, laksa.SectionOp] = field(default_factory=dict)


class Source(NamedTuple):
    process: ProcessOp
    bindings: Bindings
