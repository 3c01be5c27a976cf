"""A triangular low-pass filter whose taps, width and length are arguments."""

from __future__ import annotations

from laksa_hls.ops import signed


def fir(samples: signed(width)[length], taps=8, width=16, length=256):  # noqa: F821
    count = length - taps + 1
    return sum(min(tap + 1, taps - tap) * samples[tap : tap + count] for tap in range(taps))
