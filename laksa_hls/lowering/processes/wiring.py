"""Puts what could only be built once a whole firing was seen in the place where it is needed."""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.values import Value, Wire
from laksa_hls.dialects import laksa
from laksa_hls.dialects.lanes import lanes_of
from laksa_hls.lowering.processes.banks import build_ram
from laksa_hls.lowering.processes.ports import Replication
from laksa_hls.lowering.processes.ram import Ram


def connect_rams(builder: Builder, rams: Sequence[Ram], *, replicate: bool) -> None:
    """Builds the RAMs, and replaces the stand-in of each load by what it reads."""
    replication = Replication(replicate, _recurring(builder, rams))
    loaded: dict[SSAValue, SSAValue] = {}
    for ram in rams:
        for site, word in build_ram(builder, ram, replication):
            stand_in = builder.ssa(site.value)
            loaded[stand_in] = builder.ssa_as(word, lanes_of(stand_in))
    for op in [op for op in builder.loop.ops if op.results and op.results[0] in loaded]:
        stand_in = op.results[0]
        # A load may read just what an earlier load gave.
        word_now = loaded[stand_in] = loaded.get(loaded[stand_in], loaded[stand_in])
        move_ahead(word_now, op)
        word_now.name_hint = stand_in.name_hint or word_now.name_hint
        stand_in.replace_all_uses_with(word_now)


def _recurring(builder: Builder, rams: Sequence[Ram]) -> set[Value]:
    """The loaded values on which a store or a register depends."""
    sites = [site for ram in rams for site in ram.sites]
    loads = {builder.ssa(site.value): site for site in sites if not site.is_store}
    pending = [
        value for op in builder.loop.ops if isinstance(op, laksa.SetOp) for value in op.operands
    ]
    for site in (site for site in sites if site.is_store):
        needs = (site.value, *site.indices, *(value for value, _ in site.moment.conditions))
        pending += [value.ssa for value in needs if isinstance(value, Wire)]
    reached: set[SSAValue] = set()
    while pending:
        if (value := pending.pop()) not in reached and isinstance(value.owner, Operation):
            reached.add(value)
            pending += value.owner.operands
            if value in loads:
                pending += [index.ssa for index in loads[value].indices if isinstance(index, Wire)]
    return {site.value for stand_in, site in loads.items() if stand_in in reached}


def move_ahead(value: SSAValue, user: Operation) -> None:
    """Moves what `value` is computed from ahead of `user`."""
    block = user.parent_block()
    assert block is not None
    ops = list(block.ops)
    needed, moved = {value.owner}, []
    for op in reversed(ops[ops.index(user) :]):
        if op in needed:
            needed.update(operand.owner for operand in op.operands)
            moved.append(block.detach_op(op))
    block.insert_ops_before(moved[::-1], user)
