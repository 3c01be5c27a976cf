"""Estimates the cells that synthesis makes of a flat loop, a memory or a channel.

The figures are fitted to Yosys's `synth_xilinx` for UltraScale+.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from laksa_hls.dialects import laksa
from laksa_hls.dialects.dfg import ProcessOp
from laksa_hls.dialects.lanes import lanes_of
from laksa_hls.scheduling.loops import Pipeline
from laksa_hls.targets import Target

_BLOCK_SHAPES = ((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1))
_SHORTEST_SHIFT_REGISTER = 3
HANDSHAKE_LUTS = 6


class Memory(NamedTuple):
    """What one memory takes if it is made of LUTs, and if it is made of block RAM."""

    luts: float
    blocks: int


@dataclass(frozen=True)
class Area:
    lut: float = 0
    dsp: int = 0
    ff: int = 0
    memories: tuple[Memory, ...] = ()

    def __add__(self, other: "Area") -> "Area":
        memories = self.memories + other.memories
        return Area(self.lut + other.lut, self.dsp + other.dsp, self.ff + other.ff, memories)

    def share(self, target: Target) -> float:
        """Of the chip, summed over its resources, with each memory of the cheaper kind."""
        lut, dsp, block = prices(target)
        stored = sum(min(lut * memory.luts, block * memory.blocks) for memory in self.memories)
        return lut * self.lut + dsp * self.dsp + stored


def prices(target: Target) -> tuple[float, float, float]:
    """Of a LUT, a DSP and a block RAM, in LUTs: a hundredth of each costs the same."""
    return 1, target.lut / max(1, target.dsp), target.lut / max(1, target.bram18)


def ram(depth: int, bits: int, copies: int = 1) -> Memory:
    banks = math.ceil(depth / 64)
    luts = 8 * math.ceil(bits / (14 if depth <= 32 else 7)) * banks + mux_luts(banks, bits)
    return Memory(luts * copies, _blocks(depth, bits) * copies)


def rom(depth: int, bits: int, copies: int = 1) -> Memory:
    # A shallow ROM has few distinct columns, and synthesis builds each once.
    columns = min(bits, 1 << depth) if depth < 16 else bits
    return Memory(columns * max(1, 1.2 * depth / 64) * copies, _blocks(depth, bits) * copies)


def mux_luts(ways: int, bits: int) -> int:
    return bits * math.ceil((ways - 1) / 3)


def fifo_area(depth: int, bits: int) -> Area:
    address = max(1, (depth - 1).bit_length())
    return Area(8 + 5 * address, ff=4 * address + 2 + bits, memories=(ram(depth, bits),))


def memory_of(op: laksa.MemoryOp) -> Memory:
    kind = ram if op.contents is None else rom
    return kind(op.words, op.word.data.total_bits, op.copies)


def logic_area(process: ProcessOp) -> Area:
    """All but the pipeline registers, which depend on the schedule."""
    ops = list(laksa.flat_loop(process).ops)
    products = [op for op in ops if isinstance(op, laksa.ComputeOp) and op.kind.data == "mul"]
    registers = [op for op in process.body.block.ops if isinstance(op, laksa.RegisterOp)]
    return Area(
        HANDSHAKE_LUTS + sum(map(_luts, ops)),
        sum(lanes_of(op.result).width for op in products),
        sum(op.word.data.total_bits for op in registers),
        tuple(map(memory_of, laksa.memories(process))),
    )


def register_area(pipeline: Pipeline) -> Area:
    luts, flip_flops = 0, pipeline.stages
    for op, cycle in pipeline.cycles.items():
        if op.results:
            bits = lanes_of(op.results[0]).total_bits
            held = pipeline.last_use(op) - cycle + isinstance(op, laksa.CounterOp)
            waits = pipeline.last_use(op) - max(cycle, pipeline.issue)
            if waits >= _SHORTEST_SHIFT_REGISTER:
                luts += bits * math.ceil(waits / 32)
            else:
                flip_flops += bits * held
    return Area(luts, ff=flip_flops)


def _blocks(depth: int, bits: int) -> int:
    return min(math.ceil(depth / words) * math.ceil(bits / width) for words, width in _BLOCK_SHAPES)


def _luts(op: Operation) -> float:
    if isinstance(op, laksa.CounterOp):
        return 3 + lanes_of(op.result).bits
    if isinstance(op, laksa.ComputeOp):
        return lanes_of(op.result).width * _lane_luts(op)
    return 2 if isinstance(op, laksa.ReadOp | laksa.WriteOp | laksa.Update) else 0


def _lane_luts(op: laksa.ComputeOp) -> float:
    bits = lanes_of(op.result).bits
    varying = [value for value in op.inputs if not laksa.is_constant(value)]
    all_vary = len(varying) == len(op.inputs)
    widest = max((lanes_of(value).bits for value in varying), default=0)
    match op.kind.data:
        case "add" | "sub" if all_vary:
            return bits - max(map(_low_zeros, varying))
        case "add" | "sub":
            return bits / 2
        case "lt" | "le":
            return widest / (1.5 if all_vary else 3)
        case "eq" | "ne":
            return math.ceil(widest / (2.5 if all_vary else 5))
        case "min" | "max":
            return bits + widest / (1.5 if all_vary else 3)
        case "and" | "or" | "xor" if all_vary:
            return max(
                0, min(lanes_of(value).bits for value in varying) - max(map(_low_zeros, varying))
            )
        case "select" if op.registered and not all_vary:
            return 0
        case "select":
            return bits * (1 if all_vary else 0.5)
        case "shl" | "shr" if not laksa.is_constant(op.inputs[1]):
            return max(bits, lanes_of(op.inputs[0]).bits) * lanes_of(op.inputs[1]).bits / 2
        case "div" | "rem":
            return 2 * math.prod(lanes_of(value).bits for value in op.inputs)
    return 0


def _low_zeros(value: SSAValue) -> int:
    """The bits below a constant left shift need no logic."""
    op = value.owner
    if isinstance(op, laksa.ComputeOp) and op.kind.data == "shl":
        amount = op.inputs[1].owner
        return int(amount.values.min()) if isinstance(amount, laksa.ConstantOp) else 0
    return 0
