"""Shortens the way of a value round a written loop, by integer algebra that changes no result."""

import heapq
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType, i1
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from laksa_hls.dialects import kernel, laksa
from laksa_hls.dialects.arith import constant_number
from laksa_hls.dialects.builtin import bit_width
from laksa_hls.dialects.dfg import ProcessOp
from laksa_hls.dialects.dfg_bodies import AnyLoop, Loop, body_of
from laksa_hls.dialects.emitter import Emitter
from laksa_hls.dialects.lanes import Lanes
from laksa_hls.dialects.traversal import captured_values, is_unused
from laksa_hls.lowering.nests.parities import Parities
from laksa_hls.lowering.processes.cycles import EARLY, STAGE, Cycles, delay_of, straight_ops

_ASSOCIATIVE = {f"arith.{name}": name for name in kernel.COMBINERS} | {"arith.subi": "addi"}


def shorten_recurrences(process: ProcessOp) -> None:
    """A process whose stages are given, or that is scheduled on trial, stays as it is."""
    ops = list(process.walk())
    if any(laksa.STAGE in op.attributes or laksa.SOURCE in op.attributes for op in ops):
        return
    for block in [process.body.block, *(body_of(op) for op in ops if isinstance(op, AnyLoop))]:
        if process.is_ancestor(block):
            _flatten_parities(block)
            if (cycles := Cycles(block)).longest > 0:
                _regroup(block, cycles)
            if (cycles := Cycles(block)).longest > STAGE:
                _compare_at_once(block, cycles)


def _flatten_parities(block: Block) -> None:
    """Where that takes the place of a loop, or of a long way round this one."""
    cycles = Cycles(block)
    if cycles.longest < STAGE - 1 and not any(
        isinstance(op, Loop) and op.results for op in block.ops
    ):
        return
    parities = Parities()
    linear = dict.fromkeys(filter(parities.follow, block.ops))
    news: dict[SSAValue, SSAValue] = {}
    has_loop: set[object] = set()
    for op in linear:
        if isinstance(op, Loop) or any(value.owner in has_loop for value in captured_values(op)):
            has_loop.add(op)
        for value in op.results:
            if all(block.find_ancestor_op_in_block(use.operation) in linear for use in value.uses):
                continue
            sources = [source for source, _ in parities.sources_of(value)]
            if not all(isinstance(own.type, IntegerType) for own in (value, *sources)):
                continue
            least = max((cycles.arrival(source, value) for source in sources), default=EARLY)
            # A tree of `xori` is quick, and nothing else is left.
            least += len(sources).bit_length() / 2
            if op in has_loop or cycles.arrival(value, value) > max(0, least + 1):
                news[value] = parities.write(value, Emitter(op, InsertPoint.after(op)))
    for old in news:
        _replace(old, news[old])
    _erase_unused([op for op in linear if news])


class _Term(NamedTuple):
    arrival: float
    order: int
    value: SSAValue
    is_negative: bool


def _regroup(block: Block, cycles: Cycles) -> None:
    """Combines the terms of each sum, or the like, as they arrive, so the carried one is last."""
    for root in straight_ops(block):
        cycles.note([root])
        if not _is_root(root):
            continue
        inner, order, result = [root], count(), root.results[0]
        terms = [
            _Term(cycles.arrival(value, result), next(order), value, is_negative)
            for value, is_negative in _terms(root, inner)
        ]
        delay = max(map(delay_of, inner))
        times = sorted(term.arrival for term in terms)
        while times[1:]:
            heapq.heappop(times)
            heapq.heapreplace(times, times[0] + delay)
        if not EARLY / 2 < times[0] < cycles.arrival(result, result):
            continue
        emit = Emitter(root)
        heapq.heapify(terms)
        while terms[1:]:
            pair = heapq.heappop(terms), heapq.heappop(terms)
            a, b = sorted(pair, key=lambda term: (term.is_negative, term.order))
            name = _ASSOCIATIVE[root.name] if a.is_negative == b.is_negative else "subi"
            cycles.note([op := emit.add(kernel.scalar_op(name, [a.value, b.value], [result.type]))])
            heapq.heappush(
                terms, _Term(pair[1].arrival + delay, a.order, op.results[0], a.is_negative)
            )
        _replace(result, terms[0].value)
        _erase_unused(inner[::-1])


def _is_root(op: Operation) -> bool:
    if op.name not in _ASSOCIATIVE or not isinstance(op.results[0].type, IntegerType):
        return False
    user = op.results[0].get_user_of_unique_use()
    return user is None or not _continues(user, op.results[0])


def _continues(op: Operation, operand: SSAValue) -> bool:
    inner = operand.owner
    if (
        not isinstance(inner, Operation)
        or inner.parent is not op.parent
        or not operand.has_one_use()
    ):
        return False
    return op.name in _ASSOCIATIVE and _ASSOCIATIVE[op.name] == _ASSOCIATIVE.get(inner.name)


def _terms(root: Operation, inner: list[Operation]) -> list[tuple[SSAValue, bool]]:
    """From the left, each with whether it is subtracted. `inner` gets the operations between."""
    terms, pending = [], list[tuple[SSAValue, bool, bool]]([(root.results[0], False, True)])
    while pending:
        value, is_negative, is_inner = pending.pop()
        if is_inner and isinstance(op := value.owner, Operation):
            inner += [op] * (op is not root)
            signs = is_negative, is_negative != isinstance(op, arith.SubiOp)
            pending += [
                (side, sign, _continues(op, side))
                for side, sign in zip(op.operands, signs, strict=True)
            ][::-1]
        else:
            terms.append((value, is_negative))
    return terms


def _compare_at_once(block: Block, cycles: Cycles) -> None:
    """A clamp compares its value with both bounds side by side."""
    for outer in straight_ops(block):
        if not (second := _bound(outer)) or not (first := _bound(second[0].owner)):
            continue
        inner, result, value = second[0].owner, outer.results[0], first[0]
        assert isinstance(inner, Operation)
        is_max = isinstance(inner, arith.MaxSIOp)
        low, high = (first[1], second[1]) if is_max else (second[1], first[1])
        if inner.name == outer.name or low > high or cycles.arrival(result, result) < 0:
            continue
        emit, type = Emitter(outer), result.type
        # Its result keeps a type that shows its range.
        bits = Lanes.holding(low, high).bits
        narrow = IntegerType(min(bits, bit_width(type)))
        chosen = value if narrow == type else emit.create(arith.TruncIOp, [value], narrow)
        for predicate, limit in (("slt", low), ("sgt", high)):
            beyond = emit.add(
                kernel.scalar_op(predicate, [value, emit.constant(limit, type)], [i1])
            )
            operands = [beyond.results[0], emit.constant(limit, narrow), chosen]
            chosen = emit.create(arith.SelectOp, operands, narrow)
        widen = arith.ExtSIOp if low < 0 else arith.ExtUIOp
        _replace(result, chosen if narrow == type else emit.create(widen, [chosen], type))
        _erase_unused([inner, outer])


def _bound(op: object) -> tuple[SSAValue, int] | None:
    """What a signed minimum or maximum limits, and the constant that it does so by."""
    if isinstance(op, arith.MinSIOp | arith.MaxSIOp) and isinstance(op.result.type, IntegerType):
        for value, other in ((op.lhs, op.rhs), (op.rhs, op.lhs)):
            if (limit := constant_number(other)) is not None:
                return value, limit
    return None


def _replace(old: SSAValue, new: SSAValue) -> None:
    new.name_hint = new.name_hint or old.name_hint
    old.replace_all_uses_with(new)


def _erase_unused(ops: Sequence[Operation]) -> None:
    """They have no effects, and each stands after its operands."""
    for op in reversed(ops):
        if is_unused(op):
            Rewriter.erase_op(op)
