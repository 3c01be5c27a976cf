"""Fields of bits, and the variable shifts that align and normalise floats.

An amount is a list of its bits, lowest first, so that a shift can start as its top ones arrive.
"""

from collections.abc import Sequence

from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.values import FALSE, Value, constant

_BITS_ON_A_DSP = 4
"""Of an amount: a power of two up to 2 ** 15 fits the narrow port."""


def field(builder: Builder, value: Value, low: int, bits: int = 1) -> Value:
    return builder.wrap(builder.compute("shr", value, low), bits, signed=False)


def joined(builder: Builder, high: Value, low: Value, low_bits: int) -> Value:
    return builder.compute("or", builder.compute("shl", high, low_bits), low)


def any_below(builder: Builder, value: Value, bit: int) -> Value:
    if bit <= value.zeros:
        return FALSE
    return _is_set(builder, field(builder, value, value.zeros, bit - value.zeros))


def add_with_carry(builder: Builder, a: Value, b: Value, carry: Value) -> Value:
    """One carry chain, into which a bit below both terms carries."""
    terms = joined(builder, a, constant(1), 1), joined(builder, b, carry, 1)
    return builder.compute("shr", builder.compute("add", *terms), 1)


def unsigned(builder: Builder, value: Value, bits: int) -> Value:
    """Its magnitude, which has so many bits."""
    is_negative = field(builder, value, bits)
    inverted = builder.compute("xor", value, builder.wrap(is_negative, 1, signed=True))
    return field(builder, builder.compute("add", inverted, is_negative), 0, bits)


def number_of(builder: Builder, bits: Sequence[Value]) -> Value:
    number: Value = constant(0)
    for bit in reversed(bits):
        number = joined(builder, number, bit, 1)
    return number


def bits_of(builder: Builder, amount: Value, bits: int) -> tuple[list[Value], Value]:
    """So many of its lowest, and whether it has more."""
    has_more = builder.compute("ne", builder.compute("shr", amount, bits), 0)
    return [field(builder, amount, bit) for bit in range(bits)], has_more


def highest_one(builder: Builder, value: Value, levels: int) -> list[Value]:
    """Its place among the `2 ** levels` bits of `value`."""
    place: list[Value] = []
    while levels:
        taken = min(2, levels)
        size = 1 << (levels := levels - taken)
        parts = [field(builder, value, size * at, size) for at in range(1 << taken)]
        *lower, top = (_is_set(builder, part) for part in parts[1:])
        digit = [top]
        if lower:
            odd = builder.compute("lt", lower[1], lower[0])
            digit = [builder.any_of(top, odd), builder.any_of(top, lower[1])]
        place, value = digit + place, _choose(builder, value, digit, levels, size)
    return place


def shift_right(
    builder: Builder,
    value: Value,
    amount: Sequence[Value],
    bits: int,
    name: str,
    beyond: Value = FALSE,
) -> tuple[Value, Value]:
    """The low `bits` bits of `value >> amount`, and whether any 1 was lost below them.

    The largest amount must clear `value` if it may be `beyond` that. A loss may then go unnoticed.
    """
    rest, sticky = list(amount), FALSE
    on_dsp = builder.shifts_on_dsps and len(rest) >= _BITS_ON_A_DSP
    while rest:
        if on_dsp and len(rest) == _BITS_ON_A_DSP:
            if shifted := _shift_on_a_dsp(builder, value, rest, bits, beyond):
                return builder.named(shifted[0], name), builder.any_of(sticky, shifted[1])
            on_dsp = False
        taken = 1 if on_dsp and len(rest) == _BITS_ON_A_DSP + 1 else 2
        rest, digit = rest[:-taken], [builder.any_of(beyond, bit) for bit in rest[-taken:]]
        step = 1 << len(rest)
        losses = [any_below(builder, value, at * step) for at in range(1 << len(digit))]
        lost = _choose(builder, number_of(builder, losses), digit, 0, 1)
        sticky = builder.named(builder.any_of(sticky, lost), "sticky")
        value = builder.named(_choose(builder, value, digit, len(rest), bits + step - 1), name)
    return field(builder, value, 0, bits), sticky


def _shift_on_a_dsp(
    builder: Builder, value: Value, amount: Sequence[Value], bits: int, beyond: Value
) -> tuple[Value, Value] | None:
    assert builder.chip is not None
    port, most = builder.chip.multiplier_bits[0], (1 << len(amount)) - 1
    zeros = min(value.zeros, most)
    factor, below = builder.compute("shr", value, zeros), most - zeros
    # A sign changes only the product's bits beyond the factor's own.
    fits = factor.lanes.bits < port or below + bits <= port
    if not fits or not builder.take_dsps(max(value.width, *(bit.width for bit in amount))):
        return None
    power = builder.compute("shr", 1 << most, number_of(builder, amount))
    power = builder.named(builder.select(beyond, 0, power), "power")
    product = builder.compute("mul", builder.wrap(factor, port, signed=True), power)
    return field(builder, product, below, bits), any_below(builder, product, below)


def _is_set(builder: Builder, value: Value) -> Value:
    return value if value.range == (0, 1) else builder.compute("ne", value, 0)


def _choose(builder: Builder, value: Value, digit: Sequence[Value], level: int, bits: int) -> Value:
    """The low `bits` bits of `value >> (digit << level)`: one LUT each, for a digit of two bits."""
    if digit[1:]:
        amount = builder.compute("shl", number_of(builder, digit), level)
        return field(builder, builder.compute("shr", value, amount), 0, bits)
    return builder.select(digit[0], *(field(builder, value, low, bits) for low in (1 << level, 0)))
