"""Affine functions in a normal form that is easy to compare and to bound."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Generic, NamedTuple, Self, TypeVar, cast, final

import numpy as np
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
)

from laksa_hls.dialects.lanes import Integers

_AtomT = TypeVar("_AtomT")


class NotAffineError(ValueError):
    """A product or a quotient has no normal form."""


class AffineSum(ABC, Generic[_AtomT]):
    """A constant plus multiples of atoms: of a nest's loops in `Index`, of SSA values in `Sum`."""

    terms: tuple[tuple[_AtomT, int], ...]
    offset: int

    @classmethod
    @abstractmethod
    def _of_terms(cls, terms: Iterable[tuple[_AtomT, int]], offset: int) -> Self: ...

    @abstractmethod
    def divided(self, divisor: int, *, is_remainder: bool) -> Self: ...

    @classmethod
    def sum_of(cls, terms: Iterable[tuple[Self, int]], offset: int = 0) -> Self:
        factors: dict[_AtomT, int] = defaultdict(int)
        for part, scale in terms:
            offset += scale * part.offset
            for atom, factor in part.terms:
                factors[atom] += scale * factor
        return cls._of_terms(((atom, factor) for atom, factor in factors.items() if factor), offset)

    @classmethod
    def from_affine(cls, expression: AffineExpr, dims: Sequence[Self]) -> Self:
        """`expression` has no symbols."""
        if isinstance(expression, AffineConstantExpr):
            return cls._of_terms((), expression.value)
        if isinstance(expression, AffineDimExpr):
            return dims[expression.position]
        binary = cast(AffineBinaryOpExpr, expression)
        a, b = cls.from_affine(binary.lhs, dims), cls.from_affine(binary.rhs, dims)
        if binary.kind == AffineBinaryOpKind.Add:
            return a + b
        if binary.kind == AffineBinaryOpKind.Mul and not (a.terms and b.terms):
            return b * a.offset if b.terms else a * b.offset
        if b.terms or b.offset < 1:
            raise NotAffineError
        if binary.kind == AffineBinaryOpKind.CeilDiv:
            a += b.offset - 1
        return a.divided(b.offset, is_remainder=binary.kind == AffineBinaryOpKind.Mod)

    @property
    def number(self) -> int | None:
        return None if self.terms else self.offset

    def scaled(self, factor: int, offset: int = 0) -> Self:
        return self.sum_of([(self, factor)], offset)

    def __add__(self, other: Self | int) -> Self:
        if isinstance(other, int):
            return self.scaled(1, other)
        return self.sum_of([(self, 1), (other, 1)])

    def __sub__(self, other: Self | int) -> Self:
        return self + other * -1

    def __mul__(self, factor: int) -> Self:
        return self.scaled(factor)


class Quotient(NamedTuple):
    """`inner floordiv divisor`, or `inner mod divisor`."""

    inner: "Index"
    divisor: int
    is_remainder: bool


class Entry(NamedTuple):
    """`table[inner]`, where `inner` is clamped to the table."""

    inner: "Index"
    table: bytes
    """Of 64-bit numbers, the least of which is 0. Unlike an array, it can be a key."""

    @property
    def values(self) -> Integers:
        return np.frombuffer(self.table, np.int64)

    def __repr__(self) -> str:
        return f"Entry({self.inner})"


Atom = int | Quotient | Entry
"""A loop, by its position, or a term that is not linear."""


class Envelope(NamedTuple):
    """The index lies between `low` and `high` above the sum of each loop times its slope."""

    slopes: Mapping[int, Fraction]
    low: Fraction
    high: Fraction


@final
@dataclass(frozen=True)
class Index(AffineSum[Atom]):
    terms: tuple[tuple[Atom, int], ...] = ()
    offset: int = 0

    @classmethod
    def _of_terms(cls, terms: Iterable[tuple[Atom, int]], offset: int) -> Self:
        return cls(tuple(sorted(terms, key=_term_order)), offset)

    @staticmethod
    def loop(position: int) -> "Index":
        return Index(((position, 1),))

    @staticmethod
    def row_major(shape: Sequence[int], indices: Sequence["Index"] | None = None) -> "Index":
        """The position of `indices` in a tensor of `shape`; by default, one loop a dimension."""
        indices = loops_over(shape) if indices is None else indices
        strides = (math.prod(shape[dim + 1 :]) for dim in range(len(shape)))
        return Index.sum_of(zip(indices, strides, strict=True))

    @staticmethod
    def tabulated(values: Integers, indices: Sequence["Index"]) -> "Index":
        """`values[indices]`: by a formula or a table for each axis, or else by one table."""
        first, shape = int(values.flat[0]), values.shape
        grid: Sequence[Integers] = np.indices(shape, sparse=True)
        edges = [
            values[tuple(along * (other == axis) for other in range(len(shape)))] - first
            for axis, along in enumerate(grid)
        ]
        if np.any(sum(edges, first) != values):
            return Index._listed(values, indices)
        parts = (
            Index._along(edge.ravel(), index) for edge, index in zip(edges, indices, strict=True)
        )
        return Index.sum_of(((part, 1) for part in parts), first)

    @staticmethod
    def _along(values: Integers, index: "Index") -> "Index":
        """The first of `values` is 0."""
        stride = int(values[:2].sum())
        is_even = np.array_equal(values, stride * np.arange(len(values)))
        return index.scaled(stride) if is_even else Index._listed(values, [index])

    @staticmethod
    def _listed(values: Integers, indices: Sequence["Index"]) -> "Index":
        shape = values.shape
        least = int(values.min())
        unit = int(np.gcd.reduce(values - least, axis=None))
        moving = [index if n > 1 else Index() for index, n in zip(indices, shape, strict=True)]
        table = ((values - least) // unit).astype(np.int64).tobytes()
        return _looked_up(Entry(Index.row_major(shape, moving), table)).scaled(unit, least)

    def divided(self, divisor: int, *, is_remainder: bool) -> "Index":
        if any(factor % divisor for _, factor in self.terms):
            return Index(((Quotient(self, divisor, is_remainder), 1),))
        if is_remainder:
            return Index(offset=self.offset % divisor)
        terms = tuple((atom, factor // divisor) for atom, factor in self.terms)
        return Index(terms, self.offset // divisor)

    def substitute(self, loops: Sequence["Index"]) -> "Index":
        def replaced(atom: Atom) -> Index:
            if isinstance(atom, int):
                return loops[atom]
            inner = atom.inner.substitute(loops)
            if isinstance(atom, Entry):
                return _looked_up(Entry(inner, atom.table))
            return inner.divided(atom.divisor, is_remainder=atom.is_remainder)

        return Index.sum_of(((replaced(atom), factor) for atom, factor in self.terms), self.offset)

    def simplified(self, extents: Sequence[int]) -> "Index":
        """Without the divisions that are linear for loops of these extents."""
        parts = ((_simplified(atom, extents), factor) for atom, factor in self.terms)
        return Index.sum_of(parts, self.offset)

    @cached_property
    def quotients(self) -> list[Quotient]:
        return [atom for atom, _ in self.terms if isinstance(atom, Quotient)]

    @cached_property
    def entries(self) -> list[Entry]:
        return [atom for atom, _ in self.terms if isinstance(atom, Entry)]

    @cached_property
    def strides(self) -> dict[int, int]:
        """The factor of each loop that appears linearly."""
        return {atom: factor for atom, factor in self.terms if isinstance(atom, int)}

    @cached_property
    def uneven_loops(self) -> frozenset[int]:
        """The loops that appear under a `floordiv` or `mod`, or pick an entry of a table."""
        return frozenset().union(*(atom.inner.loops for atom in self.quotients + self.entries))

    @cached_property
    def loops(self) -> frozenset[int]:
        return self.uneven_loops.union(self.strides)

    def period(self, loop: int) -> int | None:
        """Steps of `loop` after which it repeats, if that shows in its remainders."""
        periods = [1]
        for atom, _ in self.terms:
            if isinstance(atom, Quotient) and atom.is_remainder and not atom.inner.uneven_loops:
                stride = atom.inner.strides.get(loop, 0)
                periods.append(atom.divisor // math.gcd(atom.divisor, stride))
            elif loop in Index(((atom, 1),)).loops:
                return None
        return math.lcm(*periods)

    def evaluate(self, loops: Sequence[Integers] | Mapping[int, Integers]) -> Integers:
        total = np.array(self.offset, np.int64)
        for atom, factor in self.terms:
            if isinstance(atom, int):
                total = total + factor * loops[atom]
            elif isinstance(atom, Entry):
                total = total + factor * atom.values.take(atom.inner.evaluate(loops), mode="clip")
            else:
                parts = np.divmod(atom.inner.evaluate(loops), atom.divisor)
                total = total + factor * parts[atom.is_remainder]
        return np.asarray(total)

    def envelope(self) -> Envelope:
        slopes: dict[int, Fraction] = defaultdict(Fraction)
        low = high = Fraction(self.offset)
        for atom, factor in self.terms:
            part = _envelope(atom)
            for loop, slope in part.slopes.items():
                slopes[loop] += factor * slope
            low += min(factor * part.low, factor * part.high)
            high += max(factor * part.low, factor * part.high)
        return Envelope(slopes, low, high)

    def bounds(self, extents: Sequence[int]) -> tuple[int, int]:
        """No value lies outside these, both included."""
        slopes, low, high = self.envelope()
        reaches = [slope * (extents[loop] - 1) for loop, slope in slopes.items()]
        low += sum(min(reach, Fraction(0)) for reach in reaches)
        high += sum(max(reach, Fraction(0)) for reach in reaches)
        return math.ceil(low), math.floor(high)


def loops_over(shape: Sequence[int]) -> list[Index]:
    """One loop for each dimension. A loop of one step is always 0."""
    return [Index.loop(dim) if extent > 1 else Index() for dim, extent in enumerate(shape)]


def _term_order(term: tuple[Atom, int]) -> tuple[int, str]:
    atom = term[0]
    return (atom, "") if isinstance(atom, int) else (-1, repr(atom))


def _looked_up(entry: Entry) -> Index:
    if entry.inner.terms:
        return Index(((entry, 1),))
    return Index(offset=int(entry.values.take(entry.inner.offset, mode="clip")))


def _simplified(atom: Atom, extents: Sequence[int]) -> Index:
    if isinstance(atom, int):
        return Index.loop(atom)
    if isinstance(atom, Entry):
        return _looked_up(Entry(atom.inner.simplified(extents), atom.table))
    inner, divisor = atom.inner.simplified(extents), atom.divisor
    rest = Index(tuple(term for term in inner.terms if term[1] % divisor), inner.offset)
    least, most = (bound // divisor for bound in rest.bounds(extents))
    if least != most:
        return inner.divided(divisor, is_remainder=atom.is_remainder)
    if atom.is_remainder:
        return rest.scaled(1, -least * divisor)
    multiples = Index.sum_of([(inner, 1), (rest, -1)], least * divisor)
    return multiples.divided(divisor, is_remainder=False)


def _envelope(atom: Atom) -> Envelope:
    if isinstance(atom, int):
        return Envelope({atom: Fraction(1)}, Fraction(0), Fraction(0))
    if isinstance(atom, Entry):
        return _table_envelope(atom)
    if atom.is_remainder:
        return Envelope({}, Fraction(0), Fraction(atom.divisor - 1))
    slopes, low, high = atom.inner.envelope()
    slopes = {loop: slope / atom.divisor for loop, slope in slopes.items()}
    return Envelope(slopes, (low - atom.divisor + 1) / atom.divisor, high / atom.divisor)


def _table_envelope(entry: Entry) -> Envelope:
    """It has a slope if the table stays near its diagonal, as that of a block interleaver does."""
    values, inner = entry.values, entry.inner.envelope()
    size, count = int(values.max()) + 1, len(values)
    strays = values * count - np.arange(count) * size
    if 2 * np.ptp(strays) > size * count:
        return Envelope({}, Fraction(0), Fraction(size - 1))
    slope = Fraction(size, count)
    return Envelope(
        {loop: slope * own for loop, own in inner.slopes.items()},
        slope * inner.low + Fraction(int(strays.min()), count),
        slope * inner.high + Fraction(int(strays.max()), count),
    )
