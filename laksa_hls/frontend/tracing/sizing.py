"""Follows streamed axes through the operations, and refuses those that no single pass can do."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr

from laksa_hls.errors import InputError
from laksa_hls.frontend.tracing.dtypes import Shape
from laksa_hls.frontend.tracing.nodes import (
    Access,
    Compute,
    Concat,
    Definition,
    Node,
    Pad,
    Remap,
    Reshape,
    Slice,
)
from laksa_hls.frontend.tracing.sizes import Size, Sizes, common_size, unsupported


def sizes_of(definition: Definition, shape: Shape) -> Sizes:
    """Of a node with a streamed source."""
    sizes: Sequence[Size | None]
    match definition:
        case Compute():
            sizes = compute_sizes(definition, shape)[: len(shape)]
        case Remap(source, subscripts):
            sizes = loop_sizes([Access(source, subscripts)], shape)
        case Reshape(source):
            if (kept := reshaped_sizes(source, shape)) is None:
                raise unsupported("this reshape")
            sizes = kept
        case Slice():
            sizes = [_sliced(definition, axis, extent) for axis, extent in enumerate(shape)]
        case Pad(source, widths, mode):
            pairs = list(zip(source.sizes, map(sum, widths), strict=True))
            if mode == "wrap" and any(size and more for size, more in pairs):
                raise unsupported("the pad mode 'wrap'")
            sizes = [size and size.padded(more) for size, more in pairs]
        case Concat(parts, axis) if not any(part.sizes and part.sizes[axis] for part in parts):
            sizes = _joined(parts, axis, shape)
        case _:
            raise unsupported("joining tensors of several axes")
    ranks = [size.length.rank for size in sizes if size]
    if ranks != sorted(set(ranks)):
        raise unsupported("changing the order of the elements")
    return tuple(sizes) if ranks else ()


def compute_sizes(compute: Compute, shape: Shape) -> list[Size | None]:
    """For the loops of the result, and then those of the reduction."""
    if compute.table and compute.table.sizes:
        raise unsupported("looking up elements", "take single ones, as in `x[3]` and `x[-1]`")
    if not (reduction := compute.reduction):
        return loop_sizes(compute.accesses, shape)
    if reduction.initial.node.sizes:
        raise unsupported("a bias")
    return loop_sizes([*compute.accesses, reduction.initial], (*shape, *reduction.extents))


class Linear(NamedTuple):
    """A subscript as a sum."""

    offset: int
    factors: dict[int, int]
    """By loop."""


def linear(subscript: AffineExpr, count: int) -> Linear:
    kinds = {part.kind for part in subscript.dfs() if isinstance(part, AffineBinaryOpExpr)}
    if kinds - {AffineBinaryOpKind.Add, AffineBinaryOpKind.Mul}:
        raise unsupported("repeating elements", "for a packet, give `repeat` a tensor of counts")
    offset = subscript.eval([0] * count, [])
    steps = {
        loop: subscript.eval([int(other == loop) for other in range(count)], []) - offset
        for loop in sorted(subscript.used_dims())
    }
    return Linear(offset, {loop: factor for loop, factor in steps.items() if factor})


def loop_sizes(accesses: Sequence[Access], extents: Shape) -> list[Size | None]:
    """A streamed axis is read by one loop that moves along it, and any others within a window."""
    sizes: list[Size | None] = [None] * len(extents)
    moved: list[set[int]] = []
    for node, subscripts, _ in accesses:
        pairs = ((size, at) for size, at in zip(node.sizes, subscripts, strict=False) if size)
        found = [_moving(size, linear(at, len(extents)), extents) for size, at in pairs]
        for loop, size in found:
            sizes[loop] = common_size(sizes[loop] or size, size)
        moved += [{loop for loop, _ in found}] * bool(found)
    streamed = {loop: size for loop, size in enumerate(sizes) if size}
    if any(own != streamed.keys() for own in moved):
        raise unsupported("broadcasting one streamed axis along another")
    for node, subscripts, _ in accesses:
        for own, at in zip(node.sizes or [None] * len(subscripts), subscripts, strict=True):
            for loop in () if own else at.used_dims() & streamed.keys():
                is_known = not streamed[loop].varies or streamed[loop].is_capped
                if node.sizes or not is_known or at != AffineExpr.dimension(loop):
                    raise InputError(
                        "a tensor of fixed size meets one whose size is known only at run time",
                        hint="pair it with a slice that has a fixed end, such as `x[:4]`",
                    )
    return sizes


def _moving(size: Size, subscript: Linear, extents: Shape) -> tuple[int, Size]:
    """The loop that moves along an axis of `size`, and its own size."""
    if min(subscript.factors.values(), default=0) < 0:
        raise unsupported("going backwards")
    if not subscript.factors:
        raise unsupported("broadcasting")
    (loop, stride), *taps = subscript.factors.items()
    reach = subscript.offset + sum(factor * (extents[tap] - 1) for tap, factor in taps) + 1
    own = size.windows(reach, stride)
    if own.most != extents[loop]:
        raise unsupported("this way of reading")
    return loop, own


def reshaped_sizes(source: Node, shape: Shape) -> Sizes | None:
    """None unless each streamed axis stays as it is."""
    sizes: list[Size | None] = [None] * len(shape)
    for axis, size in enumerate(source.sizes):
        own = math.prod(source.shape[:axis]), source.shape[axis]
        places = [at for at in range(len(shape)) if (math.prod(shape[:at]), shape[at]) == own]
        if size and (not places or (len(places) > 1 and size.varies)):
            return None
        if size:
            sizes[next(at for at in places if not sizes[at])] = size
    return tuple(sizes)


def is_in_order(node: Node) -> bool:
    """Whether a loop comes to its elements in row-major order."""
    last = max(axis for axis, size in enumerate(node.sizes) if size)
    return all(size or n == 1 for n, size in zip(node.shape[:last], node.sizes, strict=False))


def check_order(node: Node) -> None:
    if not is_in_order(node):
        raise InputError(
            "an axis of fixed size stands ahead of one that is streamed, so whole planes would "
            "have to wait",
            hint="put it last, as in `np.stack([a, b], axis=-1)`",
        )


def _sliced(part: Slice, axis: int, extent: int) -> Size | None:
    size, trim = part.source.sizes[axis], part.trims[axis] if part.trims else None
    if size is None or (trim is None and extent == size.most):
        return size
    if trim is None and size.varies:
        raise unsupported("this operation")
    return size.windows(part.starts[axis] + (trim or 0) + 1, part.steps[axis]).capped(extent)


def _joined(parts: Sequence[Node], axis: int, shape: Shape) -> list[Size | None]:
    at = [AffineExpr.dimension(loop) for loop in range(len(shape))]
    at[axis] = AffineExpr.constant(0)
    return loop_sizes([Access(part, tuple(at)) for part in parts], shape)
