"""Decides which memories and channels go into block RAM, and totals the design's resources."""

import math
from collections.abc import Mapping

from xdsl.dialects.builtin import StringAttr

from laksa_hls.config import NodePin
from laksa_hls.dialects import laksa
from laksa_hls.planning.area import (
    Area,
    Memory,
    fifo_area,
    logic_area,
    memory_of,
    prices,
    register_area,
)
from laksa_hls.planning.design import Channel, Design, Process
from laksa_hls.report import Budget, Resources


def plan_storage(design: Design, budget: Budget, pins: Mapping[str, NodePin]) -> None:
    """Blocks go first to the memories where they save the most LUTs."""
    free: dict[laksa.MemoryOp | Channel, Memory] = {}
    for process in design.processes:
        pin = pins.get(process.name, NodePin()).memory
        for op in laksa.memories(process.pipeline.process):
            if op.storage is None:
                op.storage = StringAttr(pin or "lut")
                if pin is None:
                    free[op] = memory_of(op)
    free |= {channel: _channel_area(channel).memories[0] for channel in design.channels}

    used = total_resources(design)
    luts, blocks = float(used.lut), used.bram18
    for owner, memory in sorted(free.items(), key=lambda item: -item[1].luts / item[1].blocks):
        pays = memory.luts > prices(design.target)[2] * memory.blocks
        if (pays or luts > budget.lut) and blocks + memory.blocks <= budget.bram18:
            luts, blocks = luts - memory.luts, blocks + memory.blocks
            if isinstance(owner, Channel):
                owner.storage = "bram"
            else:
                owner.storage = StringAttr("bram")


def process_resources(process: Process) -> Resources:
    definition = process.pipeline.process
    kinds = [op.storage.data if op.storage else "lut" for op in laksa.memories(definition)]
    return _resources(logic_area(definition) + register_area(process.pipeline), kinds)


def total_resources(design: Design) -> Resources:
    parts = [process_resources(process) for process in design.processes]
    parts += [_resources(_channel_area(channel), [channel.storage]) for channel in design.channels]
    return Resources(
        **{name: sum(getattr(part, name) for part in parts) for name in Resources.model_fields}
    )


def _channel_area(channel: Channel) -> Area:
    return fifo_area(channel.depth, channel.token.total_bits)


def _resources(area: Area, kinds: list[str]) -> Resources:
    stored = list(zip(area.memories, kinds, strict=True))
    return Resources(
        dsp=area.dsp,
        bram18=sum(memory.blocks for memory, kind in stored if kind == "bram"),
        lut=math.ceil(area.lut + sum(memory.luts for memory, kind in stored if kind != "bram")),
        ff=area.ff,
    )
