"""Lowers a conversion between fixed-point types: a sum and a shift, and then the overflow."""

from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.values import Value, constant
from laksa_hls.fixed_point import Conversion


def convert(builder: Builder, conversion: Conversion, bits: Value) -> Value:
    source, target = conversion
    value = builder.wrap(bits, source.bits, signed=source.signed)
    if conversion.dropped > 0:
        # With one bit more than it has, a value is already less than half a step.
        dropped = min(conversion.dropped, source.bits + 2)
        floor = builder.compute("shr", value, dropped)
        raised = builder.compute("add", value, _nudge(builder, value, dropped, target.rounding))
        whole = builder.compute("shr", raised, dropped)
    else:
        floor = whole = builder.compute("shl", value, min(-conversion.dropped, target.bits + 1))

    if target.overflow in ("SAT", "SAT_SYM"):
        return builder.compute("min", builder.compute("max", whole, target.least), target.high)
    wrapped = builder.wrap(whole, target.bits, signed=target.signed)
    if target.overflow == "WRAP":
        return wrapped
    fits = builder.compute("eq", wrapped, whole)
    if target.overflow == "SAT_ZERO":
        return builder.select(fits, wrapped, 0)
    # The lowest bit that is lost, as it was before rounding, becomes the sign.
    lost = builder.wrap(builder.compute("shr", floor, target.bits), 1, signed=False)
    agrees = builder.compute("eq", lost, builder.compute("lt", wrapped, 0))
    inverted = builder.compute("xor", wrapped, -1)
    return builder.select(builder.any_of(fits, agrees), wrapped, inverted)


def _nudge(builder: Builder, value: Value, dropped: int, rounding: str) -> Value:
    """What to add, so that rounding down gives the mode's result."""
    half = 1 << dropped - 1
    if rounding == "RND_CONV":
        is_odd = builder.wrap(builder.compute("shr", value, dropped), 1, signed=False)
        return builder.select(is_odd, half, half - 1)
    positive, negative = {
        "TRN": (0, 0),
        "TRN_ZERO": (0, 2 * half - 1),
        "RND": (half, half),
        "RND_ZERO": (half - 1, half),
        "RND_MIN_INF": (half - 1, half - 1),
        "RND_INF": (half, half - 1),
    }[rounding]
    if positive == negative:
        return constant(positive)
    return builder.select(builder.compute("lt", value, 0), negative, positive)
