"""Evaluates operations on tensors with NumPy.

Every array has a last axis along a batch of frames. Its extent is 1 where they are all alike, as
they are for the sizes and offsets of any program that can be compiled.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects import arith, memref, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.dialects.func import CallOp
from xdsl.dialects.linalg.ops import GenericOp, IndexOp
from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap

from laksa_hls.dialects.affine import evaluate_expression
from laksa_hls.dialects.arith import pass_on_flushing
from laksa_hls.dialects.builtin import Integers, shape_of
from laksa_hls.dialects.linalg import NamedOp, values_behind
from laksa_hls.dialects.traversal import captured_values, terminator_of
from laksa_hls.frontend.calls import callee_of
from laksa_hls.frontend.named_bodies import build_body
from laksa_hls.frontend.named_ops import checked_maps
from laksa_hls.reference.contractions import sum_of_products
from laksa_hls.reference.integers import evaluate_op

Values: TypeAlias = Mapping[SSAValue, Integers]
Structured: TypeAlias = GenericOp | NamedOp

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
_FACTORS_AT_ONCE = 1 << 20


def evaluate_tensor_op(op: Operation, values: Values) -> list[Integers]:
    """As `evaluate_batch`, on arrays without a frame axis."""
    batch = {value: np.asarray(array)[..., None] for value, array in values.items()}
    return [result[..., 0] for result in evaluate_batch(op, batch)]


def evaluate_batch(op: Operation, values: Values) -> list[Integers]:
    """The results of `op`. `values` holds its operands, and whatever its body captures."""
    operands = [values[operand] for operand in op.operands]
    if op.name.startswith("arith."):  # by far the commonest
        results = evaluate_op(op, operands)
        return results if operands else [np.asarray(results[0])[..., None]]
    shape = shape_of(op.results[0].type) if op.results else ()
    match op:
        case GenericOp() | NamedOp():
            return _evaluate_structured(op, values)
        case CallOp():
            block = callee_of(op).body.block
            arguments: Values = dict(zip(block.args, operands, strict=True))
            return _evaluate_body(block, terminator_of(block).operands, arguments, {})
        case _ if op.name == "cf.assert":
            return []
        case tensor.EmptyOp():
            return [_spread(np.zeros(1, np.int64), merge(shape, operands))]
        case tensor.SplatOp():
            return [_spread(operands[0], merge(shape, operands[1:])).copy()]
        case tensor.FromElementsOp():
            return [_reshaped(np.stack(_in_all_frames(operands)), shape)]
        case tensor.CastOp() | memref.CastOp():
            return operands
        case tensor.DimOp() | memref.DimOp():
            return [np.array([operands[0].shape[operands[1].item(0)]])]
        case tensor.ReshapeOp():
            return [_reshaped(operands[0], operands[1][:, 0])]
        case tensor.CollapseShapeOp() | memref.CollapseShapeOp():
            groups = ([axis.value.data for axis in group] for group in op.reassociation)
            return [_reshaped(operands[0], (np.take(operands[0].shape, g).prod() for g in groups))]
        case tensor.ExpandShapeOp() | memref.ExpandShapeOp():
            return [_expanded(op, *operands)]
        case tensor.ConcatOp():
            return [np.concatenate(_in_all_frames(operands), op.dim.value.data)]
        case tensor.PadOp():
            return [_evaluate_pad(op, values)]
        case tensor.ExtractSliceOp() | memref.SubviewOp():
            window = _window(op, operands[0], values)
            if window.ndim - 1 == len(shape):
                return [window]
            return [_reshaped(window, merge(shape, (values[size] for size in op.sizes)))]
        case tensor.InsertSliceOp():
            part, whole = _in_all_frames(operands[:2])
            window = _window(op, whole := whole.copy(), values)
            window[...] = part.reshape(window.shape)
            return [whole]
        case tensor.ExtractOp():
            table, *indices = operands
            sides = zip(indices, table.shape[:-1], strict=True)
            inside = (np.clip(index, 0, extent - 1) for index, extent in sides)
            return [table[(*inside, np.arange(table.shape[-1]))]]
    # An affine map may give a bare constant.
    return [np.atleast_1d(result) for result in evaluate_op(op, operands)]


def _expanded(
    op: tensor.ExpandShapeOp | memref.ExpandShapeOp, batch: Integers, *given: Integers
) -> Integers:
    sizes = np.array(op.static_output_shape.get_values(), np.int64)
    if given:
        return _reshaped(batch, merge(sizes, given))
    for group, extent in zip(op.reassociation, batch.shape, strict=False):
        axes = [axis.value.data for axis in group]
        sizes[axes] = np.broadcast_to(0, extent).reshape(np.maximum(sizes[axes], -1)).shape
    return _reshaped(batch, sizes)


def _reshaped(batch: Integers, shape: Iterable[int]) -> Integers:
    return batch.reshape(*shape, batch.shape[-1])


def _spread(batch: Integers, shape: Sequence[int]) -> Integers:
    return np.broadcast_to(batch, (*shape, batch.shape[-1]))


def _in_all_frames(batches: Sequence[Integers]) -> list[Integers]:
    frames = max(batch.shape[-1] for batch in batches)
    return [np.broadcast_to(batch, (*batch.shape[:-1], frames)) for batch in batches]


def merge(static: Iterable[int], dynamic: Iterable[Any]) -> list[int]:
    rest = iter(dynamic)
    return [
        np.asarray(next(rest)).item(0) if number == DYNAMIC_INDEX else number for number in static
    ]


def _listed(op: Operation, name: str, values: Values) -> list[int]:
    """The offsets, sizes or the like, of which some are attributes and some operands."""
    dynamic = (values[operand] for operand in getattr(op, name))
    return merge(getattr(op, f"static_{name}").get_values(), dynamic)


def _window(op: Operation, whole: Any, values: Values) -> Integers:
    """A view of `whole`. One that sticks out is moved back in."""
    names = ("offsets", "sizes", "strides")
    offsets, sizes, strides = (_listed(op, name, values) for name in names)
    spans: list[slice] = []
    for offset, size, stride, extent in zip(offsets, sizes, strides, whole.shape[:-1], strict=True):
        reach = (size - 1) * stride
        start = max(min(offset, extent - 1 - max(reach, 0)), -min(reach, 0))
        spans.append(slice(start, None, stride) if stride else slice(start, start + 1))
    window: Integers = whole[(*spans, ...)][(*map(slice, sizes), ...)]
    return _spread(window, sizes) if 0 in strides and max(sizes) > 1 else window


def _evaluate_pad(op: tensor.PadOp, values: Values) -> Integers:
    source, block, lows = values[op.source], op.region.block, _listed(op, "low", values)
    inner = source.shape[:-1]
    shape = list(map(sum, zip(lows, inner, _listed(op, "high", values), strict=True)))
    axes = np.indices((*shape, 1), np.int64, sparse=True)[:-1]
    positions: Values = dict(zip(block.args, axes, strict=True))
    (fill,) = _evaluate_body(block, terminator_of(block).operands, {**values, **positions}, {})
    padded = _spread(_in_all_frames([fill, source])[0], shape).copy()
    sides = zip(lows, inner, strict=True)
    padded[tuple(slice(low, low + extent) for low, extent in sides)] = source
    return padded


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
            values.update(zip(op.results, evaluate_batch(op, values), strict=True))
    return [values[value] for value in wanted]


def maps_and_body(op: Structured) -> tuple[list[AffineMap], Block]:
    """A named operation's come from the table. The body of a `map` may not take the output."""
    if isinstance(op, NamedOp):
        maps = checked_maps(op)
        if op.regions:
            return maps, op.regions[0].block
        pass_on_flushing(op, (body := build_body(op)).ops)
        return maps, body
    return [map.data for map in op.indexing_maps], op.body.block


def loop_extents(maps: Sequence[AffineMap], arrays: Sequence[Integers]) -> list[int]:
    extents = {
        subscript.position: extent
        for map, array in zip(maps, arrays, strict=True)
        for subscript, extent in zip(map.results, array.shape, strict=False)
        if isinstance(subscript, AffineDimExpr)
    }
    return [extents[loop] for loop in range(maps[0].num_dims)]


def _evaluate_structured(op: Structured, values: Values) -> list[Integers]:
    maps = maps_and_body(op)[0][len(op.inputs) :]
    results: dict[int, Integers] = {}
    for shared in dict.fromkeys(maps):
        outputs = [place for place, map in enumerate(maps) if map == shared]
        results.update(zip(outputs, _Nest(op, outputs, values).evaluate(), strict=True))
    return [results[place] for place in range(len(maps))]


class _Nest:
    """Computes the outputs of a linalg operation that share an indexing map.

    Arrays have the axes of those outputs, after one axis along all the other loops and before
    that of the frames.
    """

    def __init__(self, op: Structured, outputs: Sequence[int], values: Values) -> None:
        self._op = op
        self._values = {value: values[value] for value in captured_values(op)}
        # A view would be copied for each gather.
        self._values |= {value: np.ascontiguousarray(values[value]) for value in op.inputs}
        self._maps, self._block = maps_and_body(op)
        self._initials = [values[op.outputs[place]] for place in outputs]
        initial = self._block.args[len(op.inputs) :]
        self._carried = [initial[place] for place in outputs if initial]
        self._yields = [terminator_of(self._block).operands[place] for place in outputs]

        self._shape = self._initials[0].shape[:-1]
        self._units = (1,) * (len(self._shape) + 1)
        self._in_order = self._maps[len(op.inputs) + outputs[0]]
        subscripts = self._in_order.results
        axes = np.indices((1, *self._shape, 1), np.int64, sparse=True)[1:-1]
        self._parallel = {
            loop: axis
            for subscript, axis in zip(subscripts, axes, strict=True)
            for loop in subscript.used_dims()
        }
        extents = enumerate(loop_extents(self._maps, [values[operand] for operand in op.operands]))
        self._reduced = {loop: extent for loop, extent in extents if loop not in self._parallel}

    def evaluate(self) -> list[Integers]:
        steps = math.prod(self._reduced.values())
        totals = self._initials
        match self._combiners() if self._carried else None:
            case [(arith.AddiOp() as add, OpResult(op=arith.MuliOp() as product))] if steps:
                totals = [self._contract(add, product.operands, steps)]
            case [_, *_] as combiners:
                frames = max(array.shape[-1] for array in self._values.values())
                for some in _runs(steps, _POINTS_AT_ONCE // (math.prod(self._shape) * frames)):
                    parts = self._at(some, [term for _, term in combiners], totals)
                    totals = [
                        _fold(combiner, total, _spread(part, (len(some), *self._shape)))
                        for (combiner, _), total, part in zip(combiners, totals, parts, strict=True)
                    ]
            case _:
                for step in _runs(steps, 1):
                    totals = self._at(step, self._yields, totals)
        return [_spread(total, (1, *self._shape))[0] for total in totals]

    def _contract(self, combiner: Operation, factors: Sequence[SSAValue], steps: int) -> Integers:
        """A sum of integer products. Only its factors are ever held, and they are far fewer."""
        (total,) = self._initials
        step_size = max(factor.size for factor in self._at(np.arange(1), factors, [total]))
        for some in _runs(steps, _FACTORS_AT_ONCE // step_size):
            column = some.reshape(-1, *self._units)
            arrays = (
                np.broadcast_arrays(one, column)[0] for one in self._at(some, factors, [total])
            )
            (total,) = evaluate_op(combiner, [total, sum_of_products(*arrays)])
        return total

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
        steps = steps.reshape(-1, *self._units)
        for loop, extent in reversed(self._reduced.items()):
            steps, loops[loop] = np.divmod(steps, extent)
        position = [loops[loop][..., 0] for loop in range(len(loops))]

        known: dict[SSAValue, Integers] = dict(zip(self._carried, totals, strict=False))
        inputs = zip(self._op.inputs, self._maps, self._block.args, strict=False)
        for operand, map, argument in inputs:
            array = self._values[operand]
            if map != self._in_order or array.shape[:-1] != self._shape:
                array = _gather(array, [evaluate_expression(one, position) for one in map.results])
            known[argument] = array
        return _evaluate_body(self._block, wanted, {**self._values, **known}, loops)


def _gather(batch: Integers, indices: Sequence[Integers]) -> Integers:
    """Several times quicker than a subscript with an array for each axis."""
    parts = (index * math.prod(batch.shape[axis + 1 : -1]) for axis, index in enumerate(indices))
    places = sum(sorted(parts, key=np.size), np.int64(0))
    rows: Integers = batch.reshape(-1, batch.shape[-1]).take(places, axis=0)
    return rows


def _runs(steps: int, length: int) -> Iterator[Integers]:
    length = max(1, length)
    return (np.arange(start, min(start + length, steps)) for start in range(0, steps, length))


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
