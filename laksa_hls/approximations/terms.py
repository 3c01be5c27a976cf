"""Straight-line arithmetic on integers that know their range."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, TypeVar

from laksa_hls.dialects.lanes import Integers
from laksa_hls.dialects.ranges import Range, result_range
from laksa_hls.dialects.traversal import in_order

_T = TypeVar("_T")
Operand: TypeAlias = "Term | int"


def _binary(kind: str) -> Callable[["Term", Operand], "Term"]:
    return lambda a, b: apply(kind, a, b)


def _reversed(kind: str) -> Callable[["Term", Operand], "Term"]:
    return lambda a, b: apply(kind, b, a)


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    kind: str
    """`argument`, `constant`, `entry`, or a kind of `laksa.compute`."""
    operands: tuple["Term", ...]
    range: Range
    name: str | None = None
    table: Integers | None = None
    """Of which an `entry` is one."""

    __add__, __sub__, __mul__, __rsub__ = *map(_binary, ("add", "sub", "mul")), _reversed("sub")
    __and__, __or__, __xor__ = _binary("and"), _binary("or"), _binary("xor")
    __lshift__, __rshift__ = _binary("shl"), _binary("shr")
    __lt__, __gt__, __le__, __ge__ = _binary("lt"), _reversed("lt"), _binary("le"), _reversed("le")
    equals, differs = _binary("eq"), _binary("ne")

    def bits(self, low: int, count: int = 1) -> "Term":
        return (self >> low if low else self) & (1 << count) - 1

    def called(self, name: str) -> "Term":
        return replace(self, name=name)


def constant(number: int) -> Term:
    return Term("constant", (), Range(number, number))


def apply(kind: str, *operands: Operand) -> Term:
    terms = tuple(one if isinstance(one, Term) else constant(one) for one in operands)
    span = result_range(kind, [term.range for term in terms])
    assert span.fits_int64, "the reference computes in 64 bits"
    return Term(kind, terms, span)


def choose(condition: Term, yes: Operand, no: Operand) -> Term:
    return apply("select", condition, yes, no)


def within(term: Term, low: int, high: int) -> Term:
    term = term if term.range.low >= low else apply("max", term, low)
    return term if term.range.high <= high else apply("min", term, high)


def entry(name: str, table: Integers, index: Term) -> Term:
    assert Range(0, len(table) - 1).holds(index.range)
    return Term("entry", (index,), Range.of(table), name, table)


def argument(name: str) -> Term:
    """A float's bits."""
    return Term("argument", (), Range(0, (1 << 32) - 1), name)


@dataclass(frozen=True)
class Function:
    arguments: tuple[Term, ...]
    result: Term

    def evaluate(self, given: Sequence[_T], step: Callable[[Term, list[_T]], _T]) -> _T:
        """`step` gives each term's value from those of its operands."""
        values = dict(zip(self.arguments, given, strict=True))
        for term in in_order([self.result], lambda term: term.operands):
            if term not in values:
                values[term] = step(term, [values[operand] for operand in term.operands])
        return values[self.result]
