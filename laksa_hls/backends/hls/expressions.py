"""C++ for one lane of an operation. `ap_int` arithmetic is exact, and assignment wraps."""

from collections.abc import Sequence

from laksa_hls.backends.values import COMPARISONS, INFIX, Term, common_lanes, with_positive_literal
from laksa_hls.dialects.lanes import Lanes
from laksa_hls.fixed_point import Fixed

_INT = Lanes(1, 32, signed=True)


def scalar_type(lanes: Lanes) -> str:
    return f"ap_{'' if lanes.signed else 'u'}int<{lanes.bits}>"


def fixed_type(type: Fixed) -> str:
    arguments = [str(type.bits), str(type.integer_bits), *(f"AP_{mode}" for mode in type.modes)]
    return f"ap_{'' if type.signed else 'u'}fixed<{', '.join(arguments)}>"


def table_type(lanes: Lanes) -> str:
    """Of just these bits in hardware, and yet quick to compile for a simulation."""
    sign = "" if lanes.signed else "u"
    return (
        f"{sign}int{lanes.bits}_t"
        if lanes.bits in (8, 16, 32, 64)
        else f"rom_{sign}int<{lanes.bits}>"
    )


def token_type(token: Lanes, width: int) -> str:
    """Of so many of its lanes, which are just bits."""
    element = scalar_type(token._replace(signed=False))
    return element if width == 1 else f"lanes<{element}, {width}>"


def number(value: int) -> str:
    if _INT.low < value <= _INT.high:
        return str(value)
    if value == -(1 << 63):
        return f"({value + 1}LL - 1)"
    return f"{value}{'ULL' if value >> 63 > 0 else 'LL'}"


def literal(value: int) -> Term:
    return Term(number(value), Lanes.holding(value, value), value)


def converted(term: Term, lanes: Lanes) -> str:
    same = term.literal is None and term.lanes[1:] == lanes[1:]
    return term.text if same else f"{scalar_type(lanes)}({term.text})"


def expression(kind: str, terms: Sequence[Term], result: Lanes) -> str:
    kind, terms = with_positive_literal(kind, terms)
    a, b = (_shifted(term, result) for term in (terms[0], terms[-1]))
    if kind in COMPARISONS:
        return _comparison(COMPARISONS[kind], a, b)
    match kind:
        case "sum":
            pairs = zip(terms[::2], terms[1::2], strict=True)
            return " ".join(_scaled(*pair, result) for pair in pairs).removeprefix("+ ")
        case "mac":
            x, y, addend, *less = (converted(term, term.lanes) for term in terms)
            return f"{f'({x} - {less[0]})' if less else x} * {y} + {addend}"
        case "cast":
            return a.text
        case "select":
            return f"{a.text} ? {converted(terms[1], result)} : {converted(b, result)}"
        case "min" | "max":
            test = _comparison("<" if kind == "min" else ">", a, b)
            return f"{test} ? {converted(a, result)} : {converted(b, result)}"
        case "shl":
            return a.text if b.literal == 0 else f"{converted(a, result)} << {b.text}"
        case "shr":
            return f"{converted(a, a.lanes)} >> {b.text}"
    operator = (INFIX | {"div": "/", "rem": "%"})[kind]
    if kind in ("add", "sub") and (a.literal is None or b.literal is None):
        return f"{a.text} {operator} {b.text}"
    return f"{converted(a, a.lanes)} {operator} {converted(b, b.lanes)}"


def _scaled(term: Term, factor: Term, result: Lanes) -> str:
    assert factor.literal is not None
    shifted = _shifted(term._replace(shift=abs(factor.literal).bit_length() - 1), result)
    return f"{'-' if factor.literal < 0 else '+'} {converted(shifted, shifted.lanes)}"


def _shifted(term: Term, result: Lanes) -> Term:
    return Term(f"({converted(term, result)} << {term.shift})", result) if term.shift else term


def _comparison(operator: str, a: Term, b: Term) -> str:
    common = common_lanes(a.lanes, b.lanes)
    if common.bits < _INT.bits:
        return f"{a.text} {operator} {b.text}"
    # From 32 bits up, ap_int compares signed with unsigned as C does.
    return f"{converted(a, common)} {operator} {converted(b, common)}"
