"""Rounds an `f32` to a whole number, which stays an `f32`."""

from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.float_format import BIAS, FRACTION_BITS
from laksa_hls.datapath.shifters import field, joined
from laksa_hls.datapath.values import FALSE, Value, constant

_ONE, _HALF = BIAS << FRACTION_BITS, BIAS - 1 << FRACTION_BITS


def to_whole(builder: Builder, a: Value, mode: str, flush: bool) -> Value:
    """`mode` names an operation of `math`. A carry out of the fraction raises the exponent."""
    sign, magnitude = field(builder, a, 31), field(builder, a, 0, 31)
    places = builder.compute("sub", field(builder, a, FRACTION_BITS, 8), BIAS)
    places = builder.compute("min", builder.wrap(places, 7, signed=False), FRACTION_BITS)
    is_huge = builder.compute("le", BIAS + FRACTION_BITS << FRACTION_BITS, magnitude)
    fraction = builder.compute("shr", (1 << FRACTION_BITS) - 1, places)
    fraction = builder.named(builder.select(is_huge, 0, fraction), "fraction_mask")
    below_half = builder.compute("shr", fraction, 1)
    half = builder.compute("xor", fraction, below_half)
    nudge: Value = constant(0)
    gives_one = FALSE
    if mode == "round":
        nudge, gives_one = half, builder.compute("le", _HALF, magnitude)
    elif mode == "roundeven":
        unit = builder.compute("and", magnitude, builder.compute("shl", half, 1))
        nudge = builder.select(builder.compute("ne", unit, 0), half, below_half)
        gives_one = builder.compute("lt", _HALF, magnitude)
    elif mode != "trunc":
        grows = sign if mode == "floor" else builder.invert(sign)
        nudge = builder.select(grows, fraction, 0)
        is_some = builder.compute("le", 1 << FRACTION_BITS * flush, magnitude)
        gives_one = builder.all_of(grows, is_some)
    raised = builder.compute("add", magnitude, nudge)
    whole = builder.compute("and", raised, builder.compute("xor", fraction, (1 << 31) - 1))
    is_small = builder.compute("lt", magnitude, _ONE)
    whole = builder.select(is_small, builder.select(gives_one, _ONE, 0), whole)
    return joined(builder, sign, builder.named(whole, "whole"), 31)
