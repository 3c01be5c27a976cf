"""Notes where a kernel means something else than its lines do on NumPy's arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from laksa_hls.errors import Note, warn
from laksa_hls.frontend.tracing.frames import users_line

DEPARTURES: ContextVar[list[Note] | None] = ContextVar("departures", default=None)


@contextmanager
def noting_departures() -> Iterator[list[Note]]:
    departures: list[Note] = []
    token = DEPARTURES.set(departures)
    try:
        yield departures
    finally:
        DEPARTURES.reset(token)


def depart(cause: str, *, is_surprising: bool = False) -> None:
    if (departures := DEPARTURES.get()) is not None:
        departures.append(Note(cause, users_line()))
    elif is_surprising:
        warn(cause, users_line())
