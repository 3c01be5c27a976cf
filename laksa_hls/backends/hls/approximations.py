"""The C++ of the functions on floats that a kernel calls."""

from collections import Counter
from collections.abc import Iterable

from xdsl.dialects.builtin import i64

from laksa_hls.approximations.functions import approximation
from laksa_hls.approximations.terms import Term
from laksa_hls.backends.hls.structured import expressions as cpp
from laksa_hls.backends.hls.structured.arrays import Constant, Element
from laksa_hls.backends.hls.structured.expressions import Expression
from laksa_hls.backends.hls.structured.scalars import FUNCTION_NAMES
from laksa_hls.backends.hls.structured.scope import Scope
from laksa_hls.backends.hls.views import Function, Table
from laksa_hls.dialects.ranges import result_range
from laksa_hls.dialects.traversal import in_order

_LONGEST_OPERAND = 60


def function_views(names: Iterable[str]) -> list[Function]:
    return [_Writer(name).view() for name in sorted(names)]


class _Writer:
    def __init__(self, name: str) -> None:
        self._name, self._definition = FUNCTION_NAMES[name], approximation(name)
        self._scope, self._tables = Scope(), list[Table]()
        terms = in_order([self._definition.result], lambda term: term.operands)
        self._uses = Counter(operand for term in terms for operand in term.operands)

    def view(self) -> Function:
        arguments = self._definition.arguments
        given = [
            self._named(Expression(f"to_bits({one.name})", one.range), f"{one.name}_bits")
            for one in arguments
        ]
        self._scope.line(f"return from_bits({self._definition.evaluate(given, self._step).text});")
        parameters = [f"float {one.name}" for one in arguments]
        return Function(self._name, "", parameters, self._tables, body=self._scope.statements)

    def _step(self, term: Term, operands: list[Expression]) -> Expression:
        if term.kind == "constant":
            return cpp.literal(term.range.low)
        value = self._operate(term, operands)
        is_shared = self._uses[term] > 1 and not value.text.isidentifier()
        is_kept = term.name or is_shared or len(value.text) > _LONGEST_OPERAND
        return self._named(value, term.name or value.role) if is_kept else value

    def _operate(self, term: Term, operands: list[Expression]) -> Expression:
        if term.table is not None:
            constant = Constant("", term.table, i64)
            array, table = constant.named(self._scope.claim(f"{term.name}_table"))
            self._tables.append(table)
            return constant.read(array.at(operands, term.table.shape))
        if term.kind == "select":
            return cpp.choose(cpp.truth(operands[0]), *operands[1:])
        a, b = operands
        if term.kind == "mul" and not any(
            one.number and one.number.bit_count() == 1 for one in operands
        ):
            span = result_range("mul", [a.range, b.range])
            return cpp.exact_call("multiply<Multiplier>", [cpp.as_ap_int(a), b], span)
        if term.kind in ("min", "max"):
            return cpp.extreme(term.kind, a, b)
        return (cpp.compare if term.kind in ("lt", "le", "eq", "ne") else cpp.operate)(
            term.kind, a, b
        )

    def _named(self, value: Expression, wish: str) -> Expression:
        element, name = Element.holding(value), self._scope.claim(wish, f"{wish}_{value.role}")
        self._scope.line(f"const {element.type} {name} = {value.assigned_to(element.type)};")
        return element.named(name, name)
