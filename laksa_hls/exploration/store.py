"""Keeps each result the moment it comes, as a line that is added to a file."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from laksa_hls.errors import InputError, Location
from laksa_hls.exploration.outcomes import Outcome

STORE = "results.jsonl"


class _Line(BaseModel):
    format: Literal[1]
    key: str
    outcome: Outcome
    arguments: dict[str, Any] = {}
    """Only for the reader: the key has them too."""


class Store:
    """With no folder, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self._file = folder and folder / STORE
        self._lock = threading.Lock()
        self.earlier: dict[str, Outcome] = {}
        if self._file:
            with writing(self._file):
                self._file.touch()
                self._read(self._file.read_bytes())

    def _read(self, contents: bytes) -> None:
        for text in contents.splitlines():
            # A line may have been cut short by a kill, or be of a later format.
            with suppress(ValidationError):
                line = _Line.model_validate_json(text)
                self.earlier[line.key] = line.outcome
        if contents and not contents.endswith(b"\n"):
            self._append("\n")

    def add(self, key: str, outcome: Outcome, arguments: Mapping[str, Any]) -> None:
        line = _Line(format=1, key=key, outcome=outcome, arguments=dict(arguments))
        self._append(line.model_dump_json(exclude_defaults=True) + "\n")

    def _append(self, text: str) -> None:
        if self._file:
            with self._lock, writing(self._file), self._file.open("ab") as file:
                file.write(text.encode())


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = Location(str(error.filename or path))
        raise InputError(f"cannot write the results: {error.strerror}", place) from None
