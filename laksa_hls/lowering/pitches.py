"""Stages that lengthen a stream's rows to whole tokens, and that cut them back.

A row of the plain stream starts at any lane, so each token is rotated by as many lanes.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from xdsl.dialects.builtin import TensorType, i1
from xdsl.ir import Operation, SSAValue

from laksa_hls.dialects import kernel
from laksa_hls.dialects.builtin import element_type_of, shape_of
from laksa_hls.dialects.indices import Index
from laksa_hls.lowering.graph.expressions import Pitch
from laksa_hls.lowering.nest_writer import INDEX
from laksa_hls.lowering.routing import regroup
from laksa_hls.lowering.stages import Link, Stage, StageWriter
from laksa_hls.lowering.tiling import divisors

_LANE = 2
"""The variable of a region, within the loops over rows and their tokens."""


def padding_stages(pitch: Pitch, lanes: int, cycles: int, op: Operation) -> list[Stage]:
    """They give `lanes` at a time, within `cycles` if they can."""
    plain, padded = _links(pitch, lanes, cycles)
    origin = f"{plain.name}, with rows of {pitch.row} lengthened to {pitch.padded_row}"
    write = partial(_write, pitch, _Rows.pad)
    stage = Stage(padded.name, origin, op, [plain], [padded], padded.tokens, write)
    return [stage, *regroup(padded, lanes, padded.tokens, op)]


def cropping_stages(pitch: Pitch, lanes: int, cycles: int, op: Operation) -> list[Stage]:
    """They take `lanes` at a time, within `cycles` if they can."""
    plain, padded = _links(pitch, lanes, cycles)
    origin = f"{plain.name}, with rows of {pitch.padded_row} cut back to {pitch.row}"
    write = partial(_write, pitch, _Rows.crop)
    stage = Stage(f"{plain.name}_crop", origin, op, [padded], [plain], padded.tokens, write)
    return [*regroup(padded.with_lanes(lanes), padded.lanes, padded.tokens, op), stage]


def rotated_bits(pitch: Pitch, stage: Stage) -> float:
    """Of a token, times the two-way choices that each bit goes through."""
    narrow, wide = sorted([*stage.inputs, *stage.outputs], key=lambda link: link.lanes)
    places = wide.lanes // math.gcd(pitch.row, narrow.lanes, wide.lanes)
    return wide.token_bits * (math.ceil(math.log2(places)) + 2) * (places > 1)


def _links(pitch: Pitch, lanes: int, cycles: int) -> tuple[Link, Link]:
    """The narrowest that are fast enough. A plain token has at least the lanes of a padded one."""
    pairs = [
        (wide, narrow)
        for narrow in divisors(math.gcd(lanes, pitch.padded_row))
        for wide in [next((n for n in divisors(pitch.stream.size) if n >= narrow), math.inf)]
        if wide <= 2 * narrow
    ]
    wide, narrow = next((pair for pair in pairs if pitch.size // pair[1] <= cycles), pairs[-1])
    plain = Link.of(pitch.stream, int(wide))
    return plain, replace(plain, name=f"{plain.name}_padded", elements=pitch.size, lanes=narrow)


def _write(pitch: Pitch, body: Callable[["_Rows"], None], writer: StageWriter) -> None:
    narrow, wide = sorted(link.lanes for link in (*writer.stage.inputs, *writer.stage.outputs))
    rows = pitch.stream.size // pitch.row
    with writer.loops([("row", rows), ("part", pitch.padded_row // narrow)]):
        body(_Rows(writer, pitch.row, narrow, wide))


class _Rows:
    """A trip moves one padded token, whose elements lie in the plain tokens from lane `start`."""

    def __init__(self, writer: StageWriter, row: int, narrow: int, wide: int) -> None:
        self._writer, self._row, self._narrow, self._wide = writer, row, narrow, wide
        self._unit = unit = math.gcd(row, narrow, wide)
        moves = [(Index.loop(loop), by % wide // unit) for loop, by in enumerate((row, narrow))]
        self._turns = Index.sum_of(moves).divided(wide // unit, is_remainder=True)
        self._groups = math.ceil(row / narrow)
        self._has_data = writer.below(1, self._groups)
        self._has_data.name_hint = "in_row" if unit < wide else None

    def crop(self) -> None:
        writer, wide = self._writer, self._wide
        token = writer.take(0)
        if self._unit == wide:
            with writer.when(self._has_data):
                writer.give(0, token)
            return
        start, token = self._start(), self._rotated(token, -1, wide)
        is_full = self._named("is_full", "andi", self._has_data, self._ends_at(start, wide))

        def gather(lane: SSAValue, held: SSAValue) -> list[SSAValue]:
            new, is_new = writer.extract(token, [lane]), self._named("is_new", "sge", lane, start)
            # Once the token has left, the lanes that wrapped around start the next.
            stays = self._named("stays", "ori", is_full, self._op("andi", self._has_data, is_new))
            return [self._op("select", flag, new, held) for flag in (stays, is_new)]

        gathered = self._with_memory(token, gather)
        with writer.when(is_full):
            writer.give(0, gathered)

    def pad(self) -> None:
        writer = self._writer
        if self._unit == self._wide:
            writer.give(0, writer.take(0, self._has_data))
            return
        start = self._start()
        is_fresh = self._named("is_fresh", "eq", start, writer.constant(0, INDEX))
        runs_out = self._op("ori", is_fresh, self._ends_at(start, self._wide + 1))
        token = writer.take(0, self._named("takes", "andi", self._has_data, runs_out))

        def merge(lane: SSAValue, held: SSAValue) -> list[SSAValue]:
            new = writer.extract(token, [lane])
            is_new = self._named("is_new", "ori", is_fresh, self._op("slt", lane, start))
            return [new, self._op("select", is_new, new, held)]

        writer.give(0, self._rotated(self._with_memory(token, merge), 1, self._narrow))

    def _start(self) -> SSAValue:
        start = self._writer.index(self._turns * self._unit)
        start.name_hint = "start"
        return start

    def _ends_at(self, start: SSAValue, lane: int) -> SSAValue:
        """Whether this trip's elements end at `lane` or beyond."""
        writer, last = self._writer, self._row - (self._groups - 1) * self._narrow
        whole, short = (writer.constant(lane - count, INDEX) for count in (self._narrow, last))
        least = self._op("select", writer.below(1, self._groups - 1), whole, short)
        return self._op("sge", start, least)

    def _rotated(self, token: SSAValue, direction: int, lanes: int) -> SSAValue:
        """By `start`, a power of two at a time."""
        writer, steps = self._writer, (self._wide // self._unit - 1).bit_length()
        for step in range(steps):
            bit = self._turns.divided(1 << step, is_remainder=False).divided(2, is_remainder=True)
            turns = self._named(
                f"moves{self._unit << step}", "ne", writer.index(bit), writer.constant(0, INDEX)
            )
            count, given = lanes if step == steps - 1 else self._wide, shape_of(token.type)[0]
            with writer.block([("lane", count)]) as body:
                lane = Index.loop(_LANE)
                other = (lane + direction * (self._unit << step)).divided(
                    self._wide, is_remainder=True
                )
                places = (at.divided(given, is_remainder=True) for at in (other, lane))
                sides = [
                    writer.extract(token, [writer.index(at.simplified(writer.extents))])
                    for at in places
                ]
                writer.add(kernel.YieldOp, [self._op("select", turns, *sides)])
            types = [TensorType(element_type_of(token.type), [count])]
            (token,) = writer.add(kernel.LanesOp, [], types, body, extents=kernel.numbers([count]))
            token.name_hint = f"moved{self._unit << step}"
        return token

    def _with_memory(
        self, token: SSAValue, step: Callable[[SSAValue, SSAValue], list[SSAValue]]
    ) -> SSAValue:
        """`step` takes a lane and what that holds, and gives what it holds next, and a result."""
        writer, element = self._writer, element_type_of(token.type)
        with writer.block([("lane", self._wide)]) as body:
            with writer.block([("held", element), ("last", element)]) as inner:
                writer.add(kernel.YieldOp, step(body.args[0], inner.args[0]))
            operands = [*[writer.constant(0, element)] * 2, *writer.variables[:_LANE]]
            held, result = writer.add(kernel.AccumulateOp, operands, [element] * 2, inner)
            held.name_hint, result.name_hint = "kept", "element"
            writer.add(kernel.YieldOp, [result])
        extents = kernel.numbers([self._wide])
        (result,) = writer.add(kernel.LanesOp, [], [token.type], body, extents=extents)
        result.name_hint = "joined"
        return result

    def _op(self, name: str, *operands: SSAValue) -> SSAValue:
        type = operands[-1].type if name == "select" else i1
        return self._writer.append(kernel.scalar_op(name, operands, [type]))[0]

    def _named(self, hint: str, name: str, *operands: SSAValue) -> SSAValue:
        (value := self._op(name, *operands)).name_hint = hint
        return value
