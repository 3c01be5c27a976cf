"""Finds the arguments that are read or written once, in order, and so need no buffer."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import add

import numpy as np
from xdsl.ir import Operation, SSAValue

from laksa_hls.analysis.periodic import Periodic, apply
from laksa_hls.datapath.control import Control
from laksa_hls.dialects import dfg
from laksa_hls.dialects.builtin import bit_width
from laksa_hls.lowering.processes.accesses import RamAccess, ram_accesses
from laksa_hls.lowering.processes.buffers import element_count
from laksa_hls.lowering.processes.elements import flat_position
from laksa_hls.lowering.processes.firings import lower_firing
from laksa_hls.lowering.stages import MAX_TOKEN_BITS
from laksa_hls.targets import Target


@dataclass
class Usage:
    streams: bool = False
    is_overwritten: bool = False
    """Whether every element is stored."""
    lanes: dict[str, int] = field(default_factory=lambda: {"in": 1, "out": 1})
    lane_of: dict[Operation, int] = field(default_factory=dict)
    """For the loads or stores that each take one lane of a wider token."""


def usages(process: dfg.ProcessOp, target: Target) -> dict[SSAValue, Usage]:
    """Of each RAM. A trial lowering shows the addresses; it leaves `process` as it is."""
    scratch = dfg.ProcessOp("trial", [], [])
    scratch.location = process.location
    operations = lower_firing(scratch, target, list(process.body.block.ops), is_trial=True)
    builder, found = operations.builder, dict[SSAValue, Usage]()
    for ram in () if builder.loop.varies else operations.rams:
        addresses = [flat_position(builder, site.indices, site.shape) for site in ram.sites]
        made = ram_accesses(
            builder, Control(builder.loop), list(zip(ram.sites, addresses, strict=True))
        )
        directions = {"out" if site.is_store else "in" for site in ram.sites}
        found[ram.buffer] = _usage(ram.buffer, made, directions)
    return found


def _usage(buffer: SSAValue, made: Sequence[RamAccess], directions: set[str]) -> Usage:
    size, usage = element_count(buffer), Usage(streams=True)
    loads = [access for access in made if not access.site.is_store]
    stores = [access for access in made if access.site.is_store]
    if not all(access.is_certain for access in made):
        return _buffered(stores, size)
    for direction in directions:
        own = stores if direction == "out" else loads
        if not own or sum(len(access.domain) for access in own) != size:
            return _buffered(stores, size)
        if 1 < len(own) <= MAX_TOKEN_BITS // bit_width(buffer.type) and _take_turns(own, size):
            usage.lanes[direction] = len(own)
            usage.lane_of |= {access.site.op: access.words[0] for access in own}
        elif not all(_is_in_order(access, own) for access in own):
            return _buffered(stores, size)
    for store, load in itertools.product(stores, loads):
        # Loads ascend, so the words still to be read are those of its lane from its next one on.
        done = _done(load, store, made)
        ahead = store.words - load.words.take(done)
        is_read = apply(np.less, ahead, 0) + apply(np.less, len(load.words) - 1, done)
        if (is_read + ahead % usage.lanes["in"]).bounds[0] == 0:
            return _buffered(stores, size)
    return usage


def _buffered(stores: Sequence[RamAccess], size: int) -> Usage:
    stored = {word for store in stores if store.is_certain for word in store.words.distinct()}
    return Usage(is_overwritten=len(stored) == size)


def _done(other: RamAccess, access: RamAccess, order: Sequence[RamAccess]) -> Periodic:
    """How often `other` has happened, each time that `access` does."""
    is_ahead = order.index(other) < order.index(access)
    return access.domain.gather(other.domain.counts if is_ahead else other.domain.ranks)


def _is_in_order(access: RamAccess, own: Sequence[RamAccess]) -> bool:
    return access.words.equals(reduce(add, (_done(other, access, own) for other in own)))


def _take_turns(own: Sequence[RamAccess], size: int) -> bool:
    """Whether each trip of one body goes through the next few elements, in any fixed order."""
    lanes = len(own)
    starts = [access.words[0] for access in own]
    return (
        len({access.site.op.parent for access in own}) == 1
        and sorted(starts) == list(range(lanes))
        and all(
            access.words.equals(Periodic.linear(len(range(start, size, lanes)), start, lanes))
            for access, start in zip(own, starts, strict=True)
        )
    )
