"""Evaluates an imported function on tensors with NumPy."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from xdsl.dialects import tensor
from xdsl.dialects.func import FuncOp
from xdsl.dialects.linalg.ops import GenericOp, IndexOp
from xdsl.ir import Block, Operation, SSAValue

from laksa_hls.dialects.affine import evaluate_expression
from laksa_hls.dialects.builtin import Integers, shape_of
from laksa_hls.dialects.linalg import loop_extents, values_behind
from laksa_hls.errors import InputError
from laksa_hls.reference.integers import can_hold, evaluate_op, from_numpy, to_numpy

Values: TypeAlias = Mapping[SSAValue, Integers]

# A reduction by one of these may take its elements in any order and grouping.
_ASSOCIATIVE = frozenset(
    f"arith.{name}"
    for name in ("addi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui")
)
# These commute, but must take the elements one after another.
_IN_ORDER = frozenset(
    f"arith.{name}" for name in ("addf", "mulf", "maximumf", "minimumf", "maxnumf", "minnumf")
)
_POINTS_AT_ONCE = 1 << 17


def evaluate_function(function: FuncOp, inputs: Sequence[ArrayLike]) -> list[NDArray[Any]]:
    """The results for one frame. `function` is in the form that `import_function` gives."""
    if len(inputs) != len(function.args):
        raise InputError(f"expected {len(function.args)} inputs, but there are {len(inputs)}")
    values: dict[SSAValue, Integers] = {}
    for argument, given in zip(function.args, map(np.asarray, inputs), strict=True):
        if given.shape != shape_of(argument.type) or not can_hold(argument.type, given.dtype):
            raise InputError(
                f"input {argument.index} must be a {argument.type}, "
                f"but has the shape {given.shape} and the type {given.dtype}"
            )
        values[argument] = from_numpy(given, argument.type)
    *ops, terminator = function.body.block.ops
    for op in ops:
        values.update(zip(op.results, evaluate_tensor_op(op, values), strict=True))
    return [to_numpy(values[result], result.type) for result in terminator.operands]


def evaluate_tensor_op(op: Operation, values: Values) -> list[Integers]:
    """The results of `op`. `values` holds its operands, and whatever its body captures."""
    operands = [values[operand] for operand in op.operands]
    match op:
        case GenericOp():
            return _evaluate_generic(op, values)
        case tensor.EmptyOp():
            return [np.broadcast_to(np.int64(0), shape_of(op.tensor.type))]
        case tensor.CollapseShapeOp() | tensor.ExpandShapeOp():
            return [operands[0].reshape(shape_of(op.result.type))]
        case tensor.ConcatOp():
            return [np.concatenate(operands, op.dim.value.data)]
        case tensor.PadOp():
            return [_evaluate_pad(op, values)]
        case tensor.ExtractSliceOp():
            return [_evaluate_slice(op, operands[0])]
        case tensor.ExtractOp():
            table, *indices = operands
            sides = zip(indices, table.shape, strict=True)
            return [table[tuple(np.clip(index, 0, extent - 1) for index, extent in sides)]]
    return evaluate_op(op, operands)


def _evaluate_slice(op: tensor.ExtractSliceOp, source: Integers) -> Integers:
    lists = (op.static_offsets, op.static_sizes, op.static_strides)
    kept = [
        offset + stride * np.arange(size)
        for offset, size, stride in zip(*(one.get_values() for one in lists), strict=True)
    ]
    return np.reshape(source[np.ix_(*kept)], shape_of(op.result.type))


def _evaluate_pad(op: tensor.PadOp, values: Values) -> Integers:
    source, shape, block = values[op.source], shape_of(op.result.type), op.region.block
    axes = np.indices(shape, np.int64, sparse=True)
    positions: Values = dict(zip(block.args, axes, strict=True))
    (fill,) = _evaluate_body(block, _yields(block), {**values, **positions}, {})
    padded = np.array(np.broadcast_to(fill, shape))
    sides = zip(op.static_low.get_values(), source.shape, strict=True)
    padded[tuple(slice(low, low + extent) for low, extent in sides)] = source
    return padded


def _yields(block: Block) -> Sequence[SSAValue]:
    assert block.last_op is not None
    return block.last_op.operands


def _evaluate_body(
    block: Block, wanted: Sequence[SSAValue], known: Values, loops: Mapping[int, Integers]
) -> list[Integers]:
    needed = values_behind(block, wanted)
    values = {value: known[value] for value in needed if value in known}
    for op in block.ops:
        if needed.isdisjoint(op.results):
            continue
        if isinstance(op, IndexOp):
            values[op.result] = loops[op.dim.value.data]
        else:
            values.update(zip(op.results, evaluate_tensor_op(op, values), strict=True))
    return [values[value] for value in wanted]


def _evaluate_generic(op: GenericOp, values: Values) -> list[Integers]:
    maps = op.indexing_maps.data[len(op.inputs) :]
    results: dict[int, Integers] = {}
    for shared in dict.fromkeys(maps):
        outputs = [place for place, map in enumerate(maps) if map == shared]
        results.update(zip(outputs, _Nest(op, outputs, values).evaluate(), strict=True))
    return [results[place] for place in range(len(maps))]


class _Nest:
    """Computes the outputs of a `linalg.generic` that share an indexing map.

    Arrays have the axes of those outputs, after one axis along all the other loops.
    """

    def __init__(self, op: GenericOp, outputs: Sequence[int], values: Values) -> None:
        self._op = op
        self._values = values
        self._block = op.body.block
        self._initials = [values[op.outputs[place]] for place in outputs]
        self._carried = [self._block.args[len(op.inputs) + place] for place in outputs]
        self._yields = [_yields(self._block)[place] for place in outputs]

        self._shape = self._initials[0].shape
        subscripts = op.indexing_maps.data[len(op.inputs) + outputs[0]].data.results
        axes = np.indices((1, *self._shape), np.int64, sparse=True)[1:]
        self._parallel = {
            loop: axis
            for subscript, axis in zip(subscripts, axes, strict=True)
            for loop in subscript.used_dims()
        }
        self._reduced = {
            loop: extent
            for loop, extent in enumerate(loop_extents(op))
            if loop not in self._parallel
        }

    def evaluate(self) -> list[Integers]:
        steps = math.prod(self._reduced.values())
        totals = self._initials
        if combiners := self._combiners():
            terms = [term for _, term in combiners]
            batch = max(1, _POINTS_AT_ONCE // math.prod(self._shape))
            for start in range(0, steps, batch):
                count = min(batch, steps - start)
                parts = self._at(np.arange(start, start + count), terms, totals)
                totals = [
                    _fold(combiner, total, np.broadcast_to(part, (count, *self._shape)))
                    for (combiner, _), total, part in zip(combiners, totals, parts, strict=True)
                ]
        else:
            for step in range(steps):
                totals = self._at(np.array([step]), self._yields, totals)
        return [np.broadcast_to(total, (1, *self._shape))[0] for total in totals]

    def _combiners(self) -> list[tuple[Operation, SSAValue]] | None:
        """Each output's commutative operation and the term that it takes in, if all have one."""
        combiners = []
        for carried, value in zip(self._carried, self._yields, strict=True):
            op = value.owner
            if not isinstance(op, Operation) or op.name not in _ASSOCIATIVE | _IN_ORDER:
                return None
            if carried not in op.operands:
                return None
            term = op.operands[op.operands[0] is carried]
            if not values_behind(self._block, [term]).isdisjoint(self._carried):
                return None
            combiners.append((op, term))
        return combiners

    def _at(
        self, steps: Integers, wanted: Sequence[SSAValue], totals: Sequence[Integers]
    ) -> list[Integers]:
        """Values of the body at these steps of the reduction, for every output element."""
        loops = dict(self._parallel)
        steps = steps.reshape(-1, *(1,) * len(self._shape))
        for loop, extent in reversed(self._reduced.items()):
            steps, loops[loop] = np.divmod(steps, extent)
        position = [loops[loop] for loop in range(len(loops))]

        known: dict[SSAValue, Integers] = dict(zip(self._carried, totals, strict=True))
        inputs = zip(self._op.inputs, self._op.indexing_maps, self._block.args, strict=False)
        for operand, map, argument in inputs:
            indices = tuple(evaluate_expression(one, position) for one in map.data.results)
            known[argument] = self._values[operand][indices]
        return _evaluate_body(self._block, wanted, {**self._values, **known}, loops)


def _fold(combiner: Operation, total: Integers, terms: Integers) -> Integers:
    """Combines `total` with everything along the first axis of `terms`."""
    if combiner.name in _IN_ORDER:
        for term in terms:
            (total,) = evaluate_op(combiner, [total, term])
        return total
    while len(terms):
        half, odd = divmod(len(terms), 2)
        if odd:
            (total,) = evaluate_op(combiner, [total, terms[-1]])
        (terms,) = evaluate_op(combiner, [terms[:half], terms[half : 2 * half]])
    return total
