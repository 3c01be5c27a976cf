"""Gives the loads and stores of one bank their ports.

Accesses that never share an iteration share a port. Within an iteration every load comes first, and
takes what an earlier store wrote by comparing addresses. So does a load in the next two iterations,
which leaves the RAM's own latency out of a recurrence.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, cast

import numpy as np

from laksa_hls.analysis.dependences import dependence_distance
from laksa_hls.datapath.builder import Builder, State
from laksa_hls.datapath.values import TRUE, Value
from laksa_hls.dialects import laksa
from laksa_hls.dialects.dfg_bodies import Load
from laksa_hls.dialects.lanes import Integers
from laksa_hls.dialects.traversal import operands_behind, reachable
from laksa_hls.lowering.processes.accesses import RamAccess
from laksa_hls.lowering.processes.buffers import is_data
from laksa_hls.lowering.processes.ram import Site
from laksa_hls.lowering.processes.storage import signed_range

_FORWARDED = 2
_DISTANCES = range(_FORWARDED, 0, -1)


class Replication(NamedTuple):
    allowed: bool
    """Whether loads that meet each get a copy of the RAM, or must take turns at one port."""
    recurring: Collection[Value]
    """The loaded values from which something is computed that a later iteration reads."""


class _Write(NamedTuple):
    accesses: list[RamAccess]
    address: Value
    value: Value
    guard: Value


class Bank:
    def __init__(
        self, builder: Builder, name: str, depth: int, bits: int, initial: Integers | None
    ) -> None:
        self._builder, self._name = builder, name
        self._depth, self._span, self._initial = depth, signed_range(bits), initial
        self._loads: list[RamAccess] = []
        self._history: dict[tuple[int, int], tuple[Value, ...]] = {}
        self._pending: list[tuple[State, Value, Value, list[RamAccess]]] = []

    def connect(
        self, accesses: list[RamAccess], replication: Replication
    ) -> list[tuple[Site, Value]]:
        """Gives what each load reads."""
        builder = self._builder
        self._loads = [access for access in accesses if not access.site.is_store]
        stores = [access for access in accesses if access.site.is_store]
        writes = [self._merge_stores(port) for port in _write_ports(stores)]
        memories: list[State] = []
        results = []
        for port in _read_ports(self._loads):
            if replication.allowed or not memories:
                memories.append(builder.ram(self._name, self._depth, 1, self._span, self._initial))
            recurs = any(access.site.value in replication.recurring for access in port)
            word = self._read(memories[-1], port, writes if recurs else [])
            for access in port:
                earlier = accesses[: accesses.index(access)]
                results.append((access.site, self._after_stores(access, word, earlier)))
        for position, write in enumerate(writes):
            is_forwarded = (position, 1) in self._history
            with self._as(write.accesses, pinned=not is_forwarded):
                for memory in memories:
                    builder.store(memory, write.address, write.value, write.guard)
        for register, value, guard, sources in self._pending:
            with self._as(sources, pinned=True):
                builder.set(register, value, guard)
        return results

    @contextmanager
    def _as(self, accesses: Sequence[RamAccess], *, pinned: bool) -> Iterator[None]:
        """Emits for the foremost of `accesses` and, if `pinned`, in the stage given to it."""
        builder = self._builder
        if accesses:
            site = max(accesses, key=self._importance).site
            builder.location = site.op.location
            builder.marks = {
                key: mark for key, mark in site.marks.items() if pinned or key == laksa.PART
            }
        yield
        builder.marks = {}

    def _importance(self, access: RamAccess) -> tuple[bool, bool, int]:
        is_users = access.site.op.location != self._builder.process.location
        return laksa.SOURCE in access.site.marks, is_users, len(access.domain)

    def _merge_stores(self, port: list[RamAccess]) -> _Write:
        builder, (first, *others) = self._builder, port
        address, value = first.address, first.site.value
        with self._as(port, pinned=False):
            for position, access in enumerate(others, 1):
                met = list(filter(access.meets, port[:position]))
                turn = access.guard if met else access.may_happen
                addressed = access.may_happen if all(map(access.same_word, met)) else turn
                address = builder.select(addressed, access.address, address)
                value = builder.select(turn, access.site.value, value)
            return _Write(port, address, value, builder.any_of(*(access.guard for access in port)))

    def _read(self, memory: State, port: list[RamAccess], writes: list[_Write]) -> Value:
        builder, address = self._builder, port[0].address
        recent = [
            (position, distance)
            for distance in _DISTANCES
            for position, write in enumerate(writes)
            if self._may_follow(port, write.accesses, distance)
        ]
        with self._as(port, pinned=False):
            for access in port[1:]:
                address = builder.select(access.may_happen, access.address, address)
            wanted = builder.any_of(*(access.may_happen for access in port))
        with self._as(port, pinned=not recent):
            word = builder.load(memory, address, wanted, _FORWARDED if recent else 0)
        for key in recent:
            stored, place, value = self._earlier(writes, *key)
            with self._as(port, pinned=False):
                hit = builder.all_of(stored, builder.compute("eq", place, address))
                builder.named(hit, f"{self._name}_hit")
            with self._as(port, pinned=key == recent[-1]):
                word = builder.select(hit, value, word)
        return word

    def _may_follow(self, port: list[RamAccess], stores: list[RamAccess], distance: int) -> bool:
        return any(
            dependence_distance(store.pattern, load.pattern, distance, True, horizon=1) == distance
            for store in stores
            for load in port
        )

    def _earlier(self, writes: list[_Write], position: int, distance: int) -> tuple[Value, ...]:
        """The guard, address and value of a write port, `distance` iterations ago."""
        builder, write = self._builder, writes[position]
        if (position, distance) not in self._history:
            # A store that no load follows soon stays out, and so off the loads' recurrence.
            awaited = (
                store.may_happen
                for store in write.accesses
                if any(self._may_follow(self._loads, [store], apart) for apart in _DISTANCES)
            )
            if distance > 1:
                newer, fresh = self._earlier(writes, position, distance - 1), TRUE
            else:
                fresh = builder.any_of(*awaited)
                newer = builder.all_of(write.guard, fresh), write.address, write.value
            held = []
            for value, role in zip(newer, ("stored", "place", "value"), strict=True):
                name = f"{self._name}_{'last' if distance == 1 else 'older'}_{role}"
                register = builder.register(name, 1, value.range, np.zeros(1, np.int64))
                held.append(builder.named(builder.get(register), name))
                guard = TRUE if role == "stored" else fresh
                sources = write.accesses if role == "value" and distance == 1 else []
                self._pending.append((register, value, guard, sources))
            self._history[position, distance] = tuple(held)
        return self._history[position, distance]

    def _after_stores(self, load: RamAccess, word: Value, earlier: Sequence[RamAccess]) -> Value:
        builder = self._builder
        for store in (access for access in earlier if access.site.is_store and access.meets(load)):
            if (same := store.same_word(load)) is not False and not store.excludes(load):
                with self._as([load], pinned=False):
                    covers = store.site.moment == load.site.moment
                    hit = [] if covers else [store.guard]
                    hit += [] if same else [builder.compute("eq", store.address, load.address)]
                    word = builder.select(builder.all_of(*hit), store.site.value, word)
        return word


def _write_ports(stores: list[RamAccess]) -> list[list[RamAccess]]:
    """Of two stores that meet, the later never has the earlier port."""
    ports: list[list[RamAccess]] = []
    for store in stores:
        least = 0
        for position, port in enumerate(ports):
            for other in port:
                if other.meets(store) and not other.excludes(store):
                    least = max(least, position + (not other.same_word(store)))
        if least == len(ports):
            ports.append([])
        ports[least].append(store)
    return ports


def _read_ports(loads: list[RamAccess]) -> list[list[RamAccess]]:
    """A port stands where its first load does, so the others' addresses must not wait for data."""
    ports: list[list[RamAccess]] = []
    for load in loads:
        for port in ports:
            is_early = load.is_known or load.address is port[0].address or _is_counted(load)
            if is_early and all(not load.meets(other) or load.same_word(other) for other in port):
                port.append(load)
                break
        else:
            ports.append([load])
    return ports


def _is_counted(load: RamAccess) -> bool:
    """Whether its address comes from loop indices alone, in a loop where those are registers."""
    behind = reachable(cast(Load, load.site.op).indices, operands_behind)
    return not load.pattern.is_in_order and not any(map(is_data, behind))
