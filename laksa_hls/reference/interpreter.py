"""Runs loops, branches and memory accesses as their author wrote them, an operation at a time.

Each operation becomes a statement of Python, in the source's order, since loops come back to it
many times. Memrefs are arrays that change in place.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects import affine, func, memref, scf, tensor
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    MemRefType,
    ShapedType,
    UnrealizedConversionCastOp,
)
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, Operation, SSAValue
from xdsl.ir.affine import AffineConstraintKind, AffineMap
from xdsl.traits import SymbolTable

from laksa_hls.dialects.affine import MaxOp
from laksa_hls.dialects.builtin import (
    Integers,
    bit_width,
    dense_array,
    scalar_bits,
    shape_of,
    sign_extend,
)
from laksa_hls.dialects.dfg import OutputOp, PullFrameOp
from laksa_hls.dialects.dfg_bodies import (
    INITIAL,
    TRIPS,
    Allocation,
    AnyLoop,
    Branch,
    Load,
    Loop,
    Store,
    Yield,
    accessed,
    initial_values,
    stated_trips,
)
from laksa_hls.dialects.linalg import NamedOp
from laksa_hls.dialects.locations import error_at
from laksa_hls.errors import InputError
from laksa_hls.frontend.calls import callee_of
from laksa_hls.limits import MAX_ELEMENTS
from laksa_hls.reference.scalars import write_map, write_scalar_op
from laksa_hls.reference.script import Script, Term, tuple_of
from laksa_hls.reference.tensors import (
    Structured,
    evaluate_tensor_op,
    loop_extents,
    maps_and_body,
    merge,
)

Body: TypeAlias = Callable[..., tuple[Any, ...]]
"""Takes a block's arguments, and gives what the block yields."""
Globals: TypeAlias = dict[str, Integers]

_Terminator = Yield | func.ReturnOp | linalg.YieldOp | OutputOp
_DEEPEST = 16
"""Python nests at most 20 loops in one function."""
STEPS_IN_NUMPY = 100
_MOST_OPEN_TRIPS = 1 << 22


class Interpreter:
    def __init__(self, globals: Globals) -> None:
        self._globals = globals
        self._points: dict[Block | None, Sequence[Term]] = {}
        """Where the body of each linalg operation is in its loops."""

    def prepare(self, block: Block) -> Body:
        script = Script(block.args)
        script.add(f"return {script.listed(self._write_all(script, block.ops))}")
        return script.function()

    def _write_all(self, script: Script, ops: Iterable[Operation]) -> Sequence[SSAValue]:
        """Gives what they yield."""
        for op in ops:
            if isinstance(op, _Terminator):
                return op.operands
            self._write(script, op)
        return ()

    def _write(self, script: Script, op: Operation) -> None:
        if isinstance(op, AnyLoop | Branch) and script.depth >= _DEEPEST:
            self._write_apart(script, op)
        elif isinstance(op, Loop):
            self._write_loop(script, op)
        elif isinstance(op, scf.WhileOp):
            self._write_while(script, op)
        elif isinstance(op, Branch):
            self._write_branch(script, op)
        elif isinstance(op, Load | Store | tensor.InsertOp):
            _write_access(script, op)
        elif isinstance(op, affine.ApplyOp | affine.MinOp | MaxOp):
            candidates = _mapped(script, op.map.data, op.operands)
            script.terms[op.result] = _extreme(script, candidates, largest=isinstance(op, MaxOp))
        elif isinstance(op, linalg.GenericOp | NamedOp) and not _streams_frames(op):
            self._write_generic(script, op)
        elif isinstance(op, func.CallOp):
            callee = script.refer(self.prepare(callee_of(op).body.block))
            script.assign(op.results, callee + script.listed(op.operands))
        elif isinstance(op, linalg.IndexOp):
            script.terms[op.result] = self._points[op.parent][op.dim.value.data]
        elif isinstance(initial := op.attributes.get(INITIAL), DenseIntOrFPElementsAttr):
            type = op.result_types[0]
            lasting = sign_extend(dense_array(initial), bit_width(type)).reshape(shape_of(type))
            script.terms[op.results[0]] = script.refer(lasting.copy())
        elif not write_scalar_op(script, op):
            used = _captured(script, op)
            evaluate = script.refer(partial(self._results, op, used))
            script.assign(op.results, evaluate + script.listed(used), STEPS_IN_NUMPY)

    def _write_apart(self, script: Script, op: Operation) -> None:
        inner = Script(used := _captured(script, op))
        self._write(inner, op)
        inner.add(f"return {inner.listed(op.results)}")
        script.assign(op.results, script.refer(inner.function()) + script.listed(used))

    def _results(self, op: Operation, used: Sequence[SSAValue], *given: Any) -> list[Any]:
        results = self._evaluate(op, dict(zip(used, given, strict=True)))
        return [
            held if isinstance(type, ShapedType) or np.ndim(held) else int(held)
            for type, held in zip(op.result_types, results, strict=True)
        ]

    def _evaluate(self, op: Operation, values: Mapping[SSAValue, Any]) -> list[Any]:
        """The results of an operation that is too rare or too large to gain by being written."""
        operands = [values[operand] for operand in op.operands]
        shape = shape_of(op.results[0].type) if op.results else ()
        if isinstance(op, Allocation):
            fill = op.attributes.get("fill_with")
            number = scalar_bits(fill) if isinstance(fill, IntegerAttr | FloatAttr) else 0
            return [np.full(merge(shape, operands), number, np.int64)]
        match op:
            case _ if op.name == "arith.select" and isinstance(op.result_types[0], MemRefType):
                return [operands[1] if operands[0] else operands[2]]
            case UnrealizedConversionCastOp() if not operands:
                return [np.zeros([max(extent, 1) for extent in shape], np.int64)]
            case memref.DeallocOp():
                return []
            case memref.GetGlobalOp():
                return [self._global(op)]
            case memref.CopyOp():
                operands[1][...] = operands[0]
                return []
        return evaluate_tensor_op(op, {value: np.asarray(held) for value, held in values.items()})

    def _global(self, op: memref.GetGlobalOp) -> Integers:
        name = op.name_.root_reference.data
        if name not in self._globals:
            table = SymbolTable.lookup_symbol(op, op.name_)
            if not isinstance(table, memref.GlobalOp):
                raise error_at(op, f"there is no memref.global {op.name_}")
            contents = np.zeros(shape_of(table.type), np.int64)
            if isinstance(table.initial_value, DenseIntOrFPElementsAttr):
                contents[...] = dense_array(table.initial_value)
            self._globals[name] = contents
        return self._globals[name]

    def _write_branch(self, script: Script, op: Branch) -> None:
        for header, side in zip((f"if {_condition(script, op)}", "else"), op.regions, strict=True):
            with script.block(header):
                yielded = self._write_all(script, side.block.ops if side.blocks else ())
                script.assign(op.results, script.listed(yielded))

    def _write_loop(self, script: Script, op: Loop) -> None:
        (index, *carried), (lower, upper, step) = op.body.block.args, _bounds(script, op)
        trips: Term
        if isinstance(lower, int) and isinstance(upper, int) and isinstance(step, int) and step > 0:
            indices, trips = f"range({lower}, {upper}, {step})", max(0, -((lower - upper) // step))
        else:
            indices = script.let(f"{script.refer(partial(_span, op))}({lower}, {upper}, {step})")
            trips = f"len({indices})"
        script.assign(carried, script.listed(initial_values(op)))
        with script.loop(str(script.term(index)), indices, trips):
            script.assign(carried, script.listed(self._write_all(script, op.body.block.ops)))
        script.assign(op.results, script.listed(carried))

    def _write_while(self, script: Script, op: scf.WhileOp) -> None:
        before, after = (region.block for region in op.regions)
        script.assign(before.args, script.listed(op.arguments))
        trip = script.fresh()
        with script.open_loop(trip, f"{script.refer(partial(endless_trips, op))}()"):
            condition, *passed = self._write_all(script, before.ops)
            script.assign(after.args, script.listed(passed))
            script.add(f"if not {script.term(condition)}: break")
            script.assign(before.args, script.listed(self._write_all(script, after.ops)))
        script.add(f"{script.refer(partial(_check_trips, op))}({trip} + 1)")
        script.assign(op.results, script.listed(after.args))

    def _write_generic(self, script: Script, op: Structured) -> None:
        (maps, block), as_array = maps_and_body(op), script.refer(np.asarray)
        copy = script.refer(np.array) if op.results else as_array
        outputs = [script.let(f"{copy}({script.term(value)})") for value in op.outputs]
        arrays = [script.let(f"{as_array}({script.term(value)})") for value in op.inputs] + outputs
        extents = script.let(f"{script.refer(partial(loop_extents, maps))}({tuple_of(arrays)})")
        point = self._points[block] = [script.fresh() for _ in range(maps[0].num_dims)]
        points = f"{script.refer(itertools.product)}(*map(range, {extents}))"
        with script.loop(tuple_of(point), points, f"math.prod({extents})"):
            places = [tuple_of(write_map(script, map, point)) for map in maps]
            for argument, array, place in zip(block.args, arrays, places, strict=False):
                script.add(f"{script.term(argument)} = {array}.item({place})")
            results = self._write_all(script, block.ops)
            for array, place, result in zip(
                outputs, places[len(op.inputs) :], results, strict=True
            ):
                script.add(f"{array}[{place}] = {script.term(result)}")
        script.assign(op.results, tuple_of(outputs[: len(op.results)]))


def _streams_frames(op: Operation) -> bool:
    """Whether it is on whole frames, which NumPy computes far sooner than a point at a time."""
    beside = op.parent.ops if op.parent and op.results else ()
    is_pure = not any(isinstance(t, MemRefType) for one in op.walk() for t in one.operand_types)
    return is_pure and any(isinstance(other, PullFrameOp) for other in beside)


def _captured(script: Script, op: Operation) -> list[SSAValue]:
    """Its operands, and what its regions use of the values around it."""
    used = (value for inner in op.walk() for value in inner.operands if value in script.terms)
    return list(dict.fromkeys(used))


def _write_access(script: Script, op: Load | Store | tensor.InsertOp) -> None:
    array, shape = script.term(accessed(op)), shape_of(accessed(op).type)
    if isinstance(op, affine.LoadOp | affine.StoreOp):
        subscripts = _mapped(script, op.map.data, op.indices)
    else:
        subscripts = list(map(script.term, op.indices))
    extents = (extent if extent > 0 else f"{array}.shape[{at}]" for at, extent in enumerate(shape))
    place = ", ".join(map(clamped, subscripts, extents))
    if isinstance(op, Load):
        script.add(f"{script.term(op.results[0])} = {array}.item({place})")
        return
    if isinstance(op, tensor.InsertOp):
        script.assign(op.results, f"{array}.copy(),", STEPS_IN_NUMPY)
        array = script.term(op.result)
    script.add(f"{array}[{place or ()}] = {script.term(op.operands[0])}")


def clamped(index: Term, extent: Term) -> str:
    """An index outside its dimension is moved to the nearer end."""
    return f"(0 if {index} < 0 else {index} if {index} < {extent} else {extent} - 1)"


def _mapped(script: Script, map: AffineMap, operands: Iterable[SSAValue]) -> list[Term]:
    return write_map(script, map, [script.term(operand) for operand in operands])


def _extreme(script: Script, terms: Sequence[Term], *, largest: bool) -> Term:
    return script.let(("max" if largest else "min") + tuple_of(terms)) if terms[1:] else terms[0]


def _condition(script: Script, op: Branch) -> Term:
    if isinstance(op, scf.IfOp):
        return script.term(op.cond)
    space = op.condition.data
    differences = tuple(constraint.lhs - constraint.rhs for constraint in space.constraints)
    gaps = _mapped(script, AffineMap(space.num_dims, space.num_symbols, differences), op.args)
    signs = {AffineConstraintKind.ge: ">=", AffineConstraintKind.le: "<="}
    tests = (
        f"{gap} {signs.get(constraint.kind, '==')} 0"
        for gap, constraint in zip(gaps, space.constraints, strict=True)
    )
    return " and ".join(tests) or "True"


def _bounds(script: Script, op: Loop) -> tuple[Term, Term, Term]:
    if isinstance(op, scf.ForOp):
        return script.term(op.lb), script.term(op.ub), script.term(op.step)
    lower = _mapped(script, op.lowerBoundMap.data, op.lowerBoundOperands)
    upper = _mapped(script, op.upperBoundMap.data, op.upperBoundOperands)
    step = op.step.value.data
    return _extreme(script, lower, largest=True), _extreme(script, upper, largest=False), step


def _span(loop: Loop, lower: int, upper: int, step: int) -> range:
    if step < 1:
        raise error_at(loop, f"a loop's step must be positive, not {step}")
    if TRIPS in loop.attributes:
        _check_trips(loop, max(0, -((lower - upper) // step)))
    if (upper - lower) // step > MAX_ELEMENTS:
        raise _endless(loop, MAX_ELEMENTS)
    return range(lower, upper, step)


def endless_trips(loop: Operation) -> Iterator[int]:
    """For a loop that ends by itself, or else is given up."""
    yield from range(_MOST_OPEN_TRIPS)
    raise _endless(loop, _MOST_OPEN_TRIPS)


def _endless(loop: Operation, trips: int) -> InputError:
    hint = "if random frames are to blame, give your own with --data"
    return error_at(loop, f"this loop does not end within {trips:,} trips", hint=hint)


def _check_trips(loop: AnyLoop, trips: int) -> None:
    if not (stated := stated_trips(loop)).fewest <= trips <= stated.most:
        raise error_at(loop, f"this loop takes {trips:,} trips, which its {TRIPS} rules out")
