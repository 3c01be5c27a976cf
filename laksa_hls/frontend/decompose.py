"""Rewrites `tensor.reshape`, `insert_slice` and `from_elements` with the canonical operations."""

import math
from collections.abc import Sequence

from xdsl.dialects import tensor
from xdsl.dialects.builtin import TensorType
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue
from xdsl.rewriter import Rewriter

from laksa_hls.dialects.builtin import element_type_of, shape_of
from laksa_hls.dialects.emitter import Emitter
from laksa_hls.dialects.locations import error_at
from laksa_hls.dialects.tensor import reshape_ops


def decompose_tensor_ops(function: FuncOp) -> None:
    """`function` has static shapes, so the operand that holds a new shape can only repeat it."""
    for op in list(function.body.block.ops):
        builder = _Builder(op)
        if isinstance(op, tensor.ReshapeOp):
            result = builder.reshape(op.source, shape_of(op.result.type))
        elif isinstance(op, tensor.InsertSliceOp):
            sizes = op.static_sizes.get_values()
            steps = zip(sizes, op.static_strides.get_values(), strict=True)
            if any(size > 1 and stride != 1 for size, stride in steps):
                raise error_at(op, "'tensor.insert_slice' is supported only with strides of 1")
            part = builder.reshape(op.source, sizes)
            result = builder.insert(part, op.dest, op.static_offsets.get_values())
        elif isinstance(op, tensor.FromElementsOp):
            result = builder.reshape(builder.vector(op.elements), shape_of(op.result.type))
        else:
            continue
        Rewriter.replace_op(op, [], [result])


class _Builder(Emitter):
    def reshape(self, value: SSAValue, shape: Sequence[int]) -> SSAValue:
        if shape_of(value.type) == tuple(shape):
            return value
        count = math.prod(shape)
        for op in reshape_ops(value, () if count == 1 else (count,), shape):
            value = self.result(op)
        return value

    def vector(self, elements: Sequence[SSAValue]) -> SSAValue:
        singles = (tensor.SplatOp(one, [], TensorType(one.type, [1])) for one in elements)
        return self._join([self.result(single) for single in singles], 0)

    def insert(
        self, part: SSAValue, whole: SSAValue, offsets: Sequence[int], axis: int = 0
    ) -> SSAValue:
        """Joins what lies before the part, a band that holds it, and what lies after it."""
        if shape_of(part.type) == shape_of(whole.type):
            return part
        start, extent = offsets[axis], shape_of(whole.type)[axis]
        stop = start + shape_of(part.type)[axis]
        band = self._join(self._pieces(whole, axis, start, stop), axis)
        before, after = self._pieces(whole, axis, 0, start), self._pieces(whole, axis, stop, extent)
        return self._join([*before, self.insert(part, band, offsets, axis + 1), *after], axis)

    def _join(self, pieces: Sequence[SSAValue], axis: int) -> SSAValue:
        if len(pieces) == 1:
            return pieces[0]
        shape = list(shape_of(pieces[0].type))
        shape[axis] = sum(shape_of(piece.type)[axis] for piece in pieces)
        return self.result(tensor.ConcatOp(pieces, axis, _resized(pieces[0], shape)))

    def _pieces(self, value: SSAValue, axis: int, start: int, stop: int) -> list[SSAValue]:
        """A range of `value` along `axis`.

        It looks through concatenations, so that inserts which fill a tensor become just one.
        """
        shape = list(shape_of(value.type))
        start, stop = max(start, 0), min(stop, shape[axis])
        if start >= stop:
            return []
        if isinstance(value.owner, tensor.ConcatOp) and value.owner.dim.value.data == axis:
            pieces = []
            for part in value.owner.inputs:
                pieces += self._pieces(part, axis, start, stop)
                start, stop = (end - shape_of(part.type)[axis] for end in (start, stop))
            return pieces
        if stop - start == shape[axis]:
            return [value]
        shape[axis] = stop - start
        if isinstance(value.owner, tensor.EmptyOp):
            return [self.result(tensor.EmptyOp((), _resized(value, shape)))]
        offsets = [start if other == axis else 0 for other in range(len(shape))]
        return [self.result(tensor.ExtractSliceOp.from_static_parameters(value, offsets, shape))]


def _resized(value: SSAValue, shape: Sequence[int]) -> TensorType:
    return TensorType(element_type_of(value.type), shape)
