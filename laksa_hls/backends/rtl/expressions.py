"""SystemVerilog for one lane of an operation. Every operand is cast, so no width is implicit."""

from collections.abc import Sequence

from laksa_hls.backends.values import COMPARISONS, INFIX, Term, common_lanes, with_positive_literal
from laksa_hls.dialects.lanes import Lanes


def scalar_type(lanes: Lanes) -> str:
    sign = " signed" if lanes.signed else ""
    return f"logic{sign} [{lanes.bits - 1}:0]" if lanes.bits > 1 else f"logic{sign}"


def packed_type(lanes: Lanes) -> str:
    """A whole token or word, the first lane in the lowest bits."""
    if lanes.width == 1:
        return scalar_type(lanes._replace(signed=False))
    return f"logic [{lanes.width - 1}:0][{lanes.bits - 1}:0]"


def number(value: int, bits: int, *, signed: bool = False) -> str:
    lanes = Lanes(1, bits, signed or value < 0)
    value = (value - lanes.low) % (1 << bits) + lanes.low
    if bits == 1 and not signed:
        return f"1'b{abs(value)}"
    if value < 0 and value == lanes.low:
        return f"{bits}'{'s' * signed}h{-value:x}"
    return f"{'-' * (value < 0)}{bits}'{'s' * signed}d{abs(value)}"


def sized(term: Term, bits: int) -> str:
    """The low bits of `term`, which is extended by its own sign."""
    if term.literal is not None:
        return number(term.literal << term.shift, bits)
    if term.shift:
        return f"({sized(term._replace(shift=0), bits)} << {term.shift})"
    return term.text if term.lanes.bits == bits else f"{bits}'({term.text})"


def expression(kind: str, terms: Sequence[Term], result: Lanes) -> str:
    kind, terms = with_positive_literal(kind, terms)
    a, b, bits = terms[0], terms[-1], result.bits
    if kind in COMPARISONS:
        test = _comparison(COMPARISONS[kind], a, b)
        return test if bits == 1 else f"{bits}'({test})"
    match kind:
        case "cast":
            return sized(a, bits)
        case "select":
            return f"{sized(a, 1)} ? {sized(terms[1], bits)} : {sized(b, bits)}"
        case "min" | "max":
            test = _comparison("<" if kind == "min" else ">", a, b)
            return f"{test} ? {sized(a, bits)} : {sized(b, bits)}"
        case "shl":
            return sized(a, bits) if b.literal == 0 else f"{sized(a, bits)} << {b.text}"
        case "shr":
            return _shift_right(a, b, bits)
        case "mul":
            # Synthesis finds an operand's true width only if both are extended alike.
            signed = a.lanes.signed or b.lanes.signed
            return " * ".join(_as(term, Lanes(1, bits, signed)) for term in terms)
    return f"{sized(a, bits)} {INFIX[kind]} {sized(b, bits)}"


def _shift_right(value: Term, amount: Term, bits: int) -> str:
    shifted = _as(value, value.lanes._replace(bits=max(bits, value.lanes.bits)))
    shifted += f" {'>>>' if value.lanes.signed else '>>'} {amount.text}"
    return shifted if bits >= value.lanes.bits else f"{bits}'({shifted})"


def _comparison(operator: str, a: Term, b: Term) -> str:
    common = common_lanes(a.lanes, b.lanes)
    return f"{_as(a, common)} {operator} {_as(b, common)}"


def _as(term: Term, lanes: Lanes) -> str:
    if term.literal is not None:
        return number(term.literal, lanes.bits, signed=lanes.signed)
    text = sized(term, lanes.bits)
    return f"$signed({text})" if lanes.signed and not term.lanes.signed else text
