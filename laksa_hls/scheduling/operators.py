"""How long each operation of a flat loop takes on a target."""

import math

import numpy as np
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, SSAValue

from laksa_hls.dialects import laksa
from laksa_hls.dialects.lanes import Integers, lanes_of, unpack_array
from laksa_hls.scheduling.problem import Timing
from laksa_hls.targets import Target

_LUTS_IN_A_MULTIPLIER = 6
"""Its delay, which leaves room for other logic only under a slow clock."""


_DSP_REGISTERS = 3


def stage_ns(target: Target) -> float:
    return 1000 / target.clock - target.delays.register_ns


def latency_of(op: Operation) -> int:
    """The same on every target, so that a scheduled loop means the same hardware on each."""
    if isinstance(op, laksa.ComputeOp):
        if op.kind.data in ("div", "rem"):
            return lanes_of(op.inputs[0]).bits
        if op.kind.data == "mac":
            return _DSP_REGISTERS
        return int(op.kind.data == "mul" or op.registered is not None)
    return int(isinstance(op, laksa.ReadOp | laksa.LoadOp) and not laksa.is_early(op))


def timing_of(op: Operation, target: Target) -> Timing:
    delays, latency = target.delays, latency_of(op)
    match op:
        case laksa.ComputeOp():
            return Timing(latency, _logic_ns(op, target), 0 if latency else None)
        case laksa.CounterOp() | laksa.CountdownOp():
            return Timing(latency, delays.lut_ns, 0)
        case laksa.ReadOp() if op.early:
            return Timing(latency, 2 * delays.lut_ns, 0)
        case laksa.LoadOp() if _is_quick_table(op.memory.owner):
            return Timing(latency, 2 * delays.lut_ns, 0)
        case laksa.ReadOp() | laksa.LoadOp():
            # Whether it reads a block RAM is decided only once the pipeline is known.
            return Timing(latency, 2 * delays.lut_ns, delays.memory_ns)
        case laksa.WriteOp() | laksa.StoreOp():
            return Timing(latency, delays.lut_ns)
    return Timing()


def _is_quick_table(memory: object) -> bool:
    """A ROM of LUTs ends in a plain register."""
    if not isinstance(memory, laksa.MemoryOp) or memory.contents is None:
        return False
    return memory.storage == StringAttr("lut") and memory.words <= laksa.LONGEST_QUICK_TABLE


def _shares_a_lut(op: laksa.ComputeOp) -> bool:
    """Forwarding chooses among two registers and a RAM, which is one multiplexer in the end."""
    user = op.result.get_user_of_unique_use()
    return all(
        isinstance(part, laksa.ComputeOp)
        and part.kind.data == "select"
        and isinstance(part.inputs[1].owner, laksa.GetOp)
        for part in (op, user)
    )


def _follows_a_gate(op: laksa.ComputeOp) -> bool:
    """A choice of a constant is a gate, and mostly joins the one before it in its LUT."""

    def is_gate(other: object) -> bool:
        is_choice = laksa.is_kind(other, "select") and laksa.is_constant(other.inputs[1])
        return is_choice or laksa.is_kind(other, "and", "or")

    return is_gate(op) and op.inputs[2].has_one_use() and is_gate(op.inputs[2].owner)


def _takes_no_lut(op: laksa.ComputeOp) -> bool:
    """A choice of a register's initial value is its reset. One of constants joins an `xor`."""
    user, fill = op.result.get_user_of_unique_use(), op.inputs[1].owner
    if not isinstance(fill, laksa.ConstantOp):
        return False
    if isinstance(user, laksa.SetOp) and isinstance(state := user.register.owner, laksa.RegisterOp):
        return state.initial is not None and bool(
            (unpack_array(state.initial) == fill.values).all()
        )
    return laksa.is_kind(user, "xor") and laksa.is_constant(op.inputs[2])


def passed_bits(op: laksa.ComputeOp) -> Integers:
    """For each lane of a `sum`, the low bits that only one term has, and that take no logic."""
    factors = laksa.factors_of(op)
    shifts = np.log2(abs(factors).astype(float)).astype(np.int64)
    order, lanes = np.argsort(shifts, axis=0, kind="stable"), np.arange(shifts.shape[1])
    passed = shifts[np.where(factors[order[0], lanes] > 0, order[1], order[0]), lanes]
    return np.asarray(np.minimum(passed, lanes_of(op.result).bits - 1))


def low_zeros(value: SSAValue) -> int:
    """The bits below a constant left shift need no logic."""
    if laksa.is_kind(op := value.owner, "shl") and isinstance(op.inputs[1].owner, laksa.ConstantOp):
        return int(op.inputs[1].owner.values.min())
    return 0


def is_joining(op: laksa.ComputeOp) -> bool:
    """Whether an `or` only lays its operands side by side."""
    return op.kind.data == "or" and any(
        not lanes_of(low).signed and lanes_of(low).bits <= low_zeros(high)
        for low, high in (op.inputs, op.inputs[::-1])
    )


def _logic_ns(op: laksa.ComputeOp, target: Target) -> float:
    lut, carry = target.delays.lut_ns, target.delays.carry_ns
    varying = [lanes_of(value).bits for value in op.inputs if not laksa.is_constant(value)]
    widest, all_vary = max(varying, default=1), len(varying) == len(op.inputs)
    match op.kind.data:
        case "mul":
            return min(stage_ns(target), _LUTS_IN_A_MULTIPLIER * lut)
        case "div" | "rem":
            return stage_ns(target)
        case "mac":
            return lut  # The way there. A register follows.
        case "sum":
            chain = lanes_of(op.result).bits - int(passed_bits(op).min())
            return lut * (len(op.inputs) // 2 - 1) + carry * chain
        case "or" if is_joining(op):
            return 0
        case "add" | "sub":
            return lut + carry * lanes_of(op.result).bits
        case "lt" | "le" if widest == 1:
            return lut / 2
        case "lt" | "le":
            return lut + carry * widest
        case "min" | "max":
            return 2 * lut + carry * widest
        case "eq" | "ne":
            return lut * math.ceil(math.log(max(2, sum(varying)), target.lut_inputs))
        case "shl" | "shr" if (
            not all_vary and laksa.is_constant(op.inputs[0]) and widest <= target.lut_inputs
        ):
            return lut
        case "shl" | "shr" if not laksa.is_constant(op.inputs[1]):
            levels = lanes_of(op.inputs[1]).bits - low_zeros(op.inputs[1])
            return lut * math.ceil(levels / (target.lut_inputs // 3))
        case "xor" if all_vary and laksa.is_kind(op.result.get_user_of_unique_use(), "xor"):
            return lut / 2  # a LUT holds two levels of a tree of them
        case "and" | "or" | "xor" if all_vary:
            return lut if widest > 1 else lut / 2  # two gates on conditions share a LUT
        case "select" if _takes_no_lut(op):
            return 0
        case "select":
            return 0 if _shares_a_lut(op) else lut / 2 if _follows_a_gate(op) else lut
    return 0
