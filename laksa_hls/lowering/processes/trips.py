"""What a loop does around its body, whether counters or data decide its trips."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import IntegerAttr

from laksa_hls.datapath.builder import Builder, State
from laksa_hls.datapath.values import TRUE, Value, number
from laksa_hls.dialects import laksa
from laksa_hls.dialects.builtin import bit_width
from laksa_hls.dialects.dfg_bodies import (
    II,
    AnyLoop,
    body_of,
    carried_values,
    initial_values,
    outcomes_of,
)
from laksa_hls.dialects.locations import error_at, location_of
from laksa_hls.errors import Note
from laksa_hls.lowering.processes.buffers import element_count
from laksa_hls.lowering.processes.scope import Scope
from laksa_hls.lowering.processes.steps import Repeat, Transfer
from laksa_hls.lowering.processes.storage import signed_range


class Carried:
    """The registers of the values that come round a loop. It is made ahead of the body."""

    def __init__(
        self,
        builder: Builder,
        scope: Scope,
        loop: AnyLoop,
        first: Callable[[], Value],
        start: Callable[[], Value | None],
        *,
        restarts: bool,
    ) -> None:
        """`first` holds throughout the first trip, and `start` in its only step if it has just one.

        With `restarts`, the last trip leaves a constant for the next first, as a reset would.
        """
        self._builder, self._scope, self._loop = builder, scope, loop
        self._kept: list[_Kept] = []
        for argument, initial in zip(carried_values(loop), initial_values(loop), strict=True):
            name, bits = argument.name_hint or "carried", bit_width(argument.type)
            given = builder.wrap(scope.value(initial, start()), bits, signed=True)
            fixed, count = number(given) if restarts else None, element_count(argument)
            contents = None if fixed is None else np.full(count, fixed)
            register = builder.register(name, count, signed_range(bits), contents)
            held = builder.get(register)
            held = builder.select(first(), given, held) if fixed is None else held
            scope.bind(argument, held)
            self._kept.append(_Kept(register, held, None if fixed is None else given))

    def finish(self, trip_end: Value, end: Callable[[], Value], runs: Value = TRUE) -> None:
        """Unless the trip `runs`, it passes on what it was given."""
        builder, scope, loop = self._builder, self._scope, self._loop
        builder.location = loop.location
        values = [scope.value(source, trip_end) for source in outcomes_of(loop)]
        for position, (register, held, restart) in enumerate(self._kept):
            value = values[position] = builder.select(runs, values[position], held)
            value = builder.select(end(), restart, value) if restart else value
            builder.set(register, value, trip_end)
        for result, value in zip(loop.results, values, strict=True):
            scope.bind(result, value, end())


class _Kept(NamedTuple):
    register: State
    value: Value
    restart: Value | None


def request_ii(repeat: Repeat, flat: laksa.FlatLoopOp | laksa.SectionOp) -> None:
    """Passes on what the source asks of the loop to what stands for it."""
    loop, steps = repeat.loop, repeat.body.steps
    ops = list(body_of(loop).walk())
    for op in (op for op in body_of(loop).ops if laksa.SOURCE in op.attributes):
        if isinstance(flat, laksa.SectionOp):
            flat.attributes[laksa.SOURCE] = op.attributes[laksa.SOURCE]
    if not isinstance(asked := loop.attributes.get(II), IntegerAttr):
        return
    has_stages = any(laksa.STAGE in op.attributes for op in ops)
    if steps > (1 if has_stages else asked.value.data):
        moves = [op for op in ops if isinstance(op, Transfer)]
        ports = [op.port for op in moves]
        if not ports or ports.count(port := max(ports, key=ports.count)) < 2:
            raise error_at(loop, f"II {asked.value.data} cannot be met: a trip takes {steps} steps")
        raise error_at(
            loop,
            f"II {asked.value.data} cannot be met: "
            f"each trip moves {steps} tokens through the port %{port.name_hint}",
            notes=[Note("one moves here", location_of(op)) for op in moves if op.port is port],
            hint=f"II {steps} suits the port" + ", in a loop without stages" * has_stages,
        )
    flat.wanted_ii, flat.location = laksa.integer(asked.value.data // steps), loop.location
