"""The most that an input may ask for, so that a slip ends in a message and not in a stall."""

from laksa_hls.errors import InputError, Location

MAX_SOURCE_BYTES = 128 << 20
MAX_CONFIG_BYTES = 1 << 20
MAX_DATA_BYTES = 1 << 30
"""Of an `.npz` file's arrays, once unpacked."""
MAX_LINES = 2_000_000
MAX_NESTING = 64
"""Of regions, of calls, and of embedded graphs."""
MAX_TERMS = 128
"""In one affine expression."""
MAX_OPERATIONS = 250_000
"""With every call inlined and every graph embedded."""
MAX_NODES = 10_000
MAX_RANK = 24
MAX_ELEMENTS = 1 << 28
"""Of a shaped type, of a loop's trips, and of all frames of a test together."""
MAX_FOLDED_TERMS = 1 << 16
"""Of each result of a reduction on constants, which the compiler computes."""
MAX_INDEX = (1 << 63) - 1
MAX_LANES = 1 << 16
"""Of a token, or of a value in a flat loop."""
MAX_LANE_BITS = 1 << 10
MAX_CYCLE = 1 << 16
"""Of an II, or of an operation's start, in a schedule from a file."""
MAX_PARAMETER_BITS = 32_768
MAX_FRAMES = 1_000_000
MAX_DEPTH = 1 << 25
"""Of a channel."""
MAX_AMOUNT = 1 << 40
"""Of any resource or of cycles, in the options."""


def past_limit(count: int, limit: int, what: str, location: Location | None = None) -> InputError:
    """`what` is a phrase with `{}` for the count."""
    amount = f"{count:,}" if count < 1 << 64 else f"at least 2^{count.bit_length() - 1}"
    return InputError(f"{what.replace('{}', amount)}; the limit is {limit:,}", location)
