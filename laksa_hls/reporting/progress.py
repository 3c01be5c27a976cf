"""Tells whoever waits for a long run in Python how far it is."""

import sys
from time import monotonic

_QUIET_SECONDS = 2.0
_TERMINAL_PERIOD, _LOG_PERIOD = 0.2, 10.0


class FrameCounter:
    """Counts on standard error, in one line or in a log, once a run has turned out to be long."""

    def __init__(self) -> None:
        self._start = monotonic()
        self._due, self._is_shown = self._start + _QUIET_SECONDS, False

    def __call__(self, done: int, frames: int) -> None:
        now, is_last = monotonic(), done == frames
        if not sys.stderr or not (self._is_shown if is_last else now >= self._due):
            return
        in_place, spent = sys.stderr.isatty(), now - self._start
        time = f"in {spent:,.0f} s" if is_last else f"{spent * (frames / done - 1):,.0f} s left"
        line = f"{done:,} of {frames:,} frames, {time}"
        sys.stderr.write(f"\r{line}\033[K" + "\n" * is_last if in_place else f"{line}\n")
        sys.stderr.flush()
        self._due, self._is_shown = now + (_TERMINAL_PERIOD if in_place else _LOG_PERIOD), True
