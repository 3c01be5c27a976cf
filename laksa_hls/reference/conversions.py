"""What `fixed.convert` computes, from the bits that it keeps and those that it drops."""

import numpy as np

from laksa_hls.dialects.builtin import Integers, sign_extend
from laksa_hls.fixed_point import Conversion


def convert(conversion: Conversion, bits: Integers) -> Integers:
    (source, target), dropped = conversion, conversion.dropped
    is_wide = max(source.bits + max(0, -dropped), target.bits, dropped) > 61
    value = np.atleast_1d(bits).astype(object if is_wide else np.int64)
    value = value if source.signed else value % (1 << source.bits)
    floor = whole = value >> dropped if dropped > 0 else value << -dropped
    if dropped > 0:
        rest, half = value % (1 << dropped), 1 << dropped - 1
        if target.rounding.startswith("TRN"):
            goes_up = (rest > 0) & (value < 0) & (target.rounding == "TRN_ZERO")
        else:
            tie_goes_up = {
                "RND": True,
                "RND_ZERO": value < 0,
                "RND_MIN_INF": False,
                "RND_INF": value > 0,
                "RND_CONV": floor % 2 == 1,
            }[target.rounding]
            goes_up = (rest > half) | ((rest == half) & tie_goes_up)
        whole = floor + goes_up.astype(value.dtype)

    is_out = (whole < target.low) | (whole > target.high)
    if target.overflow == "SAT_ZERO":
        whole = np.where(is_out, 0, whole)
    elif target.overflow == "WRAP_SM":
        differs = (floor >> target.bits) % 2 != (whole >> target.bits - 1) % 2
        whole = np.where(is_out & differs, ~whole, whole)
    elif target.overflow != "WRAP":
        whole = np.clip(
            whole, np.array(target.least, value.dtype), np.array(target.high, value.dtype)
        )
    low_bits = (whole % (1 << target.bits)).astype(np.uint64).view(np.int64)
    return np.reshape(sign_extend(low_bits, target.bits), np.shape(bits))
