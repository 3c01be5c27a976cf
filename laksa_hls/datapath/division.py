"""Division of exact values. Dividing by zero gives 0, and leaves the dividend as remainder."""

from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.exact import Range
from laksa_hls.datapath.products import multiply
from laksa_hls.datapath.values import Value, constant, number

# Up to this width, multiplying by a constant's reciprocal is smaller than a divider.
_RECIPROCAL_BITS = 32


def absolute(builder: Builder, value: Value) -> Value:
    """Inverting and then adding 1 takes one LUT a bit, where negating and choosing take two."""
    is_negative = builder.compute("lt", value, 0)
    below = builder.select(is_negative, builder.compute("xor", value, -1), value)
    below = builder.assume(below, Range(0, max(~value.range.low, value.range.high)))
    magnitude = builder.compute("add", below, is_negative)
    return builder.assume(magnitude, Range(0, max(-value.range.low, value.range.high)))


def divide(builder: Builder, dividend: Value, divisor: Value) -> tuple[Value, Value]:
    """The quotient rounded toward zero, and the remainder, which has the dividend's sign."""
    magnitudes = absolute(builder, dividend), absolute(builder, divisor)
    quotient, remainder = _unsigned(builder, *magnitudes)
    negative = builder.compute("lt", dividend, 0)
    return (
        negated_if(builder, _signs_differ(builder, dividend, divisor), quotient),
        negated_if(builder, negative, remainder),
    )


def divide_rounding(builder: Builder, dividend: Value, divisor: Value, *, up: bool) -> Value:
    """The quotient rounded up or down."""
    if not up and (known := number(divisor)) and known > 0 and known.bit_count() == 1:
        return builder.compute("shr", dividend, known.bit_length() - 1)
    quotient, remainder = divide(builder, dividend, divisor)
    negative = _signs_differ(builder, dividend, divisor)
    adjust = builder.all_of(
        builder.compute("ne", remainder, 0),
        builder.compute("ne", divisor, 0),
        builder.invert(negative) if up else negative,
    )
    return builder.compute("add" if up else "sub", quotient, adjust)


def modulo(builder: Builder, dividend: Value, modulus: int) -> Value:
    """The remainder from 0 to `modulus - 1`, as an affine `mod` gives it."""
    if modulus.bit_count() == 1:
        return builder.compute("and", dividend, modulus - 1)
    lift = max(0, -(dividend.range.low // modulus)) * modulus
    return _unsigned(builder, builder.compute("add", dividend, lift), constant(modulus))[1]


def _signs_differ(builder: Builder, a: Value, b: Value) -> Value:
    return builder.compute("xor", builder.compute("lt", a, 0), builder.compute("lt", b, 0))


def negated_if(builder: Builder, condition: Value, value: Value) -> Value:
    return builder.select(condition, builder.compute("sub", 0, value), value)


def _unsigned(builder: Builder, dividend: Value, divisor: Value) -> tuple[Value, Value]:
    known = number(divisor)
    if known and known.bit_count() == 1:
        quotient = builder.compute("shr", dividend, known.bit_length() - 1)
        return quotient, builder.compute("and", dividend, known - 1)
    if known and dividend.lanes.bits <= _RECIPROCAL_BITS:
        shift = dividend.lanes.bits + known.bit_length()
        reciprocal = constant((1 << shift) // known + 1)
        quotient = builder.compute("shr", multiply(builder, dividend, reciprocal), shift)
        quotient = builder.assume(quotient, Range(0, dividend.range.high // known))
        remainder = builder.compute("sub", dividend, multiply(builder, quotient, divisor))
        return quotient, builder.assume(remainder, Range(0, known - 1))
    is_zero = builder.compute("eq", divisor, 0)
    safe = builder.compute("or", divisor, is_zero)
    return (
        builder.select(is_zero, 0, builder.compute("div", dividend, safe)),
        builder.select(is_zero, dividend, builder.compute("rem", dividend, safe)),
    )
