"""Sees through views: which element, of a node that is no view, a reader gets in each trip.

A streamed axis is counted in its stream's own elements, so one of step 2 has every other position.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from xdsl.ir.affine import AffineExpr

from laksa_hls.frontend.tracing.nodes import Compute, Concat, Node, Pad, Remap, Reshape, Slice
from laksa_hls.frontend.tracing.sizes import Length, Size, Sizes
from laksa_hls.frontend.tracing.sizing import compute_sizes, linear


class Along(NamedTuple):
    """On a streamed axis, `shift` positions beyond the reader's own."""

    length: Length
    step: int
    shift: int = 0

    def moved(self, elements: int) -> "Along":
        return self._replace(shift=self.shift + elements * self.step)


Place: TypeAlias = tuple[int | Along, ...]
Reach: TypeAlias = Mapping[Length, Size]
"""The positions that a reader has, on each axis that it moves along."""


class Element(NamedTuple):
    node: Node
    place: Place

    @property
    def alongs(self) -> list[Along]:
        return [at for at in self.place if isinstance(at, Along)]

    @property
    def fixed(self) -> tuple[int, ...]:
        return tuple(at for at in self.place if isinstance(at, int))

    @property
    def unshifted(self) -> "Element":
        own = (at._replace(shift=0) if isinstance(at, Along) else at for at in self.place)
        return Element(self.node, tuple(own))


class Test(NamedTuple):
    """Whether a position is ahead of the end of `size`, or without one, not ahead of the start."""

    at: Along
    size: Size | None = None


class Choice(NamedTuple):
    test: Test
    yes: "Tree"
    no: "Tree"


class Fill(NamedTuple):
    number: float


Tree: TypeAlias = Element | Choice | Fill


class Terms(NamedTuple):
    """What one element of a computation reads."""

    reach: Reach
    points: list[list[Tree]]
    """For each term of a reduction that is at hand in one trip: a tree for each access."""
    initial: Tree | None


def reach_of(sizes: Sequence[Size | None]) -> Reach:
    return {size.length: size for size in sizes if size}


def places_of(shape: Sequence[int], sizes: Sizes = ()) -> Iterator[Place]:
    """Those of one trip, in row-major order."""
    own = sizes or (None,) * len(shape)
    for at in np.ndindex(*(1 if size else n for n, size in zip(shape, own, strict=True))):
        yield tuple(
            Along(size.length, size.step) if size else n for n, size in zip(at, own, strict=True)
        )


def parts_of(tree: Tree) -> Iterator[Element | Test]:
    if isinstance(tree, Choice):
        yield tree.test
        yield from parts_of(tree.yes)
        yield from parts_of(tree.no)
    elif isinstance(tree, Element):
        yield tree


class Resolver:
    def __init__(self, is_given: Callable[[Node], bool]) -> None:
        """What `is_given` arrives whole, even if it is a view."""
        self._is_given = is_given
        self.terms = cache(self._terms)

    def all_of(self, node: Node) -> list[Tree]:
        reach = reach_of(node.sizes)
        return [self.resolve(node, place, reach) for place in places_of(node.shape, node.sizes)]

    def _terms(self, element: Element) -> Terms:
        node, place = element
        compute = cast(Compute, node.definition)
        extents = compute.reduction.extents if compute.reduction else ()
        is_streamed = extents and any(source.sizes for source in node.sources)
        summed = tuple(compute_sizes(compute, node.shape)[len(place) :]) if is_streamed else ()
        reach = reach_of([*node.sizes, *summed])
        points = [
            [
                self._through(source, at, (*place, *term), reach)
                for source, at, _ in compute.accesses
            ]
            for term in places_of(extents, summed)
        ]
        start = compute.reduction.initial if compute.reduction else None
        return Terms(reach, points, start and self._through(*start[:2], place, reach))

    def _through(
        self, source: Node, subscripts: Sequence[AffineExpr], loops: Place, reach: Reach
    ) -> Tree:
        fixed = [at if isinstance(at, int) else 0 for at in loops]
        place: list[int | Along] = []
        for subscript in subscripts:
            index = subscript.eval(fixed, [])
            place.append(index)
            for loop in subscript.used_dims():
                if isinstance(along := loops[loop], Along):
                    factor = linear(subscript, len(loops)).factors[loop]
                    place[-1] = along._replace(step=along.step // factor).moved(index)
        return self.resolve(source, tuple(place), reach)

    def resolve(self, node: Node, place: Place, reach: Reach) -> Tree:
        element = Element(node, place)
        if not node.sizes and (element.alongs or self._is_given(node)):
            return element
        match node.definition:
            case Remap(source, subscripts):
                return self._through(source, subscripts, place, reach)
            case Slice(source, starts, steps):
                return self.resolve(source, tuple(map(_sliced, place, starts, steps)), reach)
            case Reshape(source):
                return self.resolve(source, _reshaped(element, source), reach)
            case Concat(parts, axis):
                index = cast(int, place[axis])
                for part in parts:
                    if index < part.shape[axis]:
                        break
                    index -= part.shape[axis]
                return self.resolve(part, (*place[:axis], index, *place[axis + 1 :]), reach)
            case Pad() as pad:
                return self._padded(pad, (), place, reach)
        return element

    def _padded(self, pad: Pad, done: Place, rest: Place, reach: Reach) -> Tree:
        """`done` is a place on the source's first axes, and `rest` one on the pad's others."""
        if not rest:
            return self.resolve(pad.source, done, reach)
        axis, at = len(done), rest[0]
        widths = pad.widths[axis]

        def read(index: int | Along) -> Tree:
            return self._padded(pad, (*done, index), rest[1:], reach)

        if isinstance(at, Along):
            size = cast(Size, pad.source.sizes[axis])
            return _Border(pad, widths, size, reach[at.length], read).around(at.moved(-widths[0]))
        index = int(_origins(pad.source.shape[axis], widths, pad.mode)[at])
        return Fill(pad.fill) if index < 0 else read(index)


def _sliced(at: int | Along, start: int, step: int) -> int | Along:
    return (
        start + at * step if isinstance(at, int) else at._replace(step=at.step // step).moved(start)
    )


def _reshaped(element: Element, source: Node) -> Place:
    def fixed_shape(node: Node) -> list[int]:
        sizes = node.sizes or (None,) * len(node.shape)
        return [1, *(n for n, size in zip(node.shape, sizes, strict=True) if not size)]

    flat = np.ravel_multi_index((0, *element.fixed), fixed_shape(element.node))
    fixed, alongs = iter(np.unravel_index(flat, fixed_shape(source))[1:]), iter(element.alongs)
    sizes = source.sizes or (None,) * len(source.shape)
    return tuple(next(alongs) if size else int(next(fixed)) for size in sizes)


@cache
def _origins(extent: int, widths: tuple[int, int], mode: str) -> list[int]:
    """For each element of a padded axis, the one that it repeats, or -1."""
    if mode == "constant":
        return [-1] * widths[0] + [*range(extent)] + [-1] * widths[1]
    return list(map(int, np.pad(np.arange(extent), widths, cast(Any, mode))))


class _Border(NamedTuple):
    """Of one streamed axis of a pad."""

    pad: Pad
    widths: tuple[int, int]
    size: Size
    """Of the pad's source."""
    reader: Size
    read: Callable[[Along], Tree]

    def around(self, at: Along) -> Tree:
        return self._choice(Test(at), lambda: self._behind(at, 0), lambda: self._ahead(at, 1))

    def _ahead(self, at: Along, distance: int) -> Tree:
        """It is at least `distance` ahead of the first element."""

        def here() -> Tree:
            origins = [
                _origins(n, (distance, 0), self.pad.mode)[0] for n in self._extents(distance)
            ]
            moves = [origin + distance for origin in origins]
            return self._by_extent(at, moves, lambda n: Test(at.moved(distance + n - 1), self.size))

        if self.pad.mode == "constant":
            return Fill(self.pad.fill)
        if distance >= self.widths[0]:
            return here()
        return self._choice(Test(at.moved(distance)), here, lambda: self._ahead(at, distance + 1))

    def _behind(self, at: Along, distance: int) -> Tree:
        """It is at least `distance` behind the last element."""

        def here() -> Tree:
            if not distance:
                return self.read(at)
            moves = [
                _origins(n, (0, distance), self.pad.mode)[-1] - (n - 1 + distance)
                for n in self._extents(distance)
            ]
            return self._by_extent(at, moves, lambda n: Test(at.moved(1 - distance - n)))

        if distance and self.pad.mode == "constant":
            return Fill(self.pad.fill)
        if distance >= self.widths[1]:
            return here()
        test = Test(at.moved(-distance), self.size)
        return self._choice(test, here, lambda: self._behind(at, distance + 1))

    def _extents(self, distance: int) -> range:
        """Those that tell apart what is reflected so far. Any longer one acts as the last."""
        first = max(1, self.size.least)
        return range(first, max(first, min(distance + 1, self.size.most)) + 1)

    def _by_extent(self, at: Along, moves: Sequence[int], has: Callable[[int], Test]) -> Tree:
        """`has` tests for an extent of at least so many elements."""
        span = self.pad.source.range
        nothing = Fill(min(max(0, span.low), span.high) if span else 0)
        tree: Tree = self.read(at.moved(moves[0])) if self.size.least else nothing
        for place, move in enumerate(moves):
            if move != moves[place - 1] if place else not self.size.least:
                extent = max(1, self.size.least) + place
                tree = Choice(has(extent), self.read(at.moved(move)), tree)
        return tree

    def _choice(self, test: Test, yes: Callable[[], Tree], no: Callable[[], Tree]) -> Tree:
        known = _outcome(test, self.reader)
        return Choice(test, yes(), no()) if known is None else yes() if known else no()


@cache
def _outcome(test: Test, reader: Size) -> bool | None:
    """If it is the same at all of the reader's positions, whatever the length."""
    counts = reader.extents()
    last = (counts - 1)[counts > 0] * reader.step + test.at.shift
    if test.size is None:
        return True if test.at.shift >= 0 else False if last.max(initial=-1) < 0 else None
    ends = test.size.extents()[counts > 0] * test.size.step
    return True if (last < ends).all() else False if (test.at.shift >= ends).all() else None


def token_size(node: Node) -> int:
    """The elements of a streamed node that one trip has."""
    return math.prod(n for n, size in zip(node.shape, node.sizes, strict=True) if not size)
