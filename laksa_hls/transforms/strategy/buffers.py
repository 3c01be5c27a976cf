"""Local copies of a tile, as tensors or as memrefs."""

from collections.abc import Sequence

from xdsl.dialects import memref, tensor
from xdsl.dialects.builtin import IntegerAttr, MemRefType, TensorType, UnitAttr, i64
from xdsl.ir import Block, Region, SSAValue

from laksa_hls.dialects.builtin import element_type_of
from laksa_hls.dialects.emitter import INDEX, Emitter
from laksa_hls.dialects.linalg import LINALG
from laksa_hls.dialects.slices import Window, index_lists, put, sizes_of, take
from laksa_hls.dialects.sums import Sum
from laksa_hls.transforms.strategy.neutral import PadValue

_ALIGNMENT = IntegerAttr(16, i64)
_LINALG_OPS = {kind.name: kind for kind in LINALG.operations}


def is_tensor(value: SSAValue) -> bool:
    return isinstance(value.type, TensorType)


def allocate(emit: Emitter, like: SSAValue, shape: Sequence[int]) -> SSAValue:
    """A tensor or a memref, as `like` is, with undefined elements."""
    element = element_type_of(like.type)
    if not is_tensor(like):
        return emit.add(memref.AllocOp([], [], MemRefType(element, shape), _ALIGNMENT)).memref
    empty = tensor.EmptyOp((), TensorType(element, shape))
    empty.attributes["alignment"] = _ALIGNMENT
    return emit.add(empty).tensor


def release(emit: Emitter, buffer: SSAValue) -> None:
    if not is_tensor(buffer):
        emit.add(memref.DeallocOp.get(buffer))


def copy(emit: Emitter, source: SSAValue, target: SSAValue) -> SSAValue:
    """Gives `target` as it is afterwards."""
    return _write(emit, "linalg.copy", source, target)


def copy_into(emit: Emitter, source: SSAValue, target: SSAValue, window: Window) -> SSAValue:
    part = copy(emit, source, take(emit, target, window))
    return put(emit, part, target, window) if is_tensor(target) else target


def fill_and_copy(emit: Emitter, source: SSAValue, target: SSAValue, value: PadValue) -> SSAValue:
    """Puts `source` in the first corner of `target`, and `value` in the rest."""
    sizes = sizes_of(emit, source)
    if sizes != sizes_of(emit, target):
        target = _write(emit, "linalg.fill", _scalar(emit, value, source), target)
    return copy_into(emit, source, target, Window.corner(sizes))


def pad_tensor(
    emit: Emitter, source: SSAValue, shape: Sequence[int], value: PadValue, *, nofold: bool
) -> tensor.PadOp:
    high = [Sum(full) - size for full, size in zip(shape, sizes_of(emit, source), strict=True)]
    body = Block([tensor.YieldOp(_scalar(emit, value, source))], arg_types=[INDEX] * len(shape))
    operands, properties = index_lists(emit, [source], low=[Sum()] * len(shape), high=high)
    pad = tensor.PadOp.create(
        operands=operands,
        result_types=[TensorType(element_type_of(source.type), shape)],
        properties=properties | ({"nofold": UnitAttr()} if nofold else {}),
        regions=[Region(body)],
    )
    return emit.add(pad)


def _scalar(emit: Emitter, value: PadValue, like: SSAValue) -> SSAValue:
    return (
        value if isinstance(value, SSAValue) else emit.constant(value, element_type_of(like.type))
    )


def _write(emit: Emitter, name: str, source: SSAValue, target: SSAValue) -> SSAValue:
    types = [target.type] if is_tensor(target) else []
    op = emit.add(_LINALG_OPS[name].create(operands=[source, target], result_types=types))
    return op.results[0] if types else target
