"""The extents of streamed axes: those that a loop goes along, an element at a time."""

from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from laksa_hls.errors import InputError


class Length:
    """How far a stream goes along one axis. Two that meet in an operation become equal."""

    def __init__(
        self, kind: Literal["fixed", "register", "packet"], most: int, rank: int = 0, name: str = ""
    ) -> None:
        """`rank` counts the loops around its own. A register has a `name`."""
        self.kind, self.most, self.rank, self._name = kind, most, rank, name
        self._same_as: Length | None = None

    @property
    def least(self) -> int:
        return {"fixed": self.most, "register": 1, "packet": 0}[self.kind]

    @property
    def name(self) -> str:
        return self._first._name

    @property
    def _first(self) -> "Length":
        return self._same_as._first if self._same_as else self

    def merge(self, other: "Length") -> bool:
        """Whether they are equal now."""
        is_alike = (self.kind, self.most, self.rank) == (other.kind, other.most, other.rank)
        if is_alike and self != other:
            other._first._same_as = self._first
        return is_alike

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Length) and self._first is other._first

    def __hash__(self) -> int:
        return id(self._first)


@cache
def fixed_length(rank: int, extent: int) -> Length:
    return Length("fixed", extent, rank)


class Size(NamedTuple):
    """The extent `(length + offset) // step`, within `least` and `most`."""

    length: Length
    least: int
    most: int
    offset: int = 0
    step: int = 1

    @staticmethod
    def of(length: Length) -> "Size":
        return Size(length, length.least, length.most)

    @property
    def varies(self) -> bool:
        return self.length.kind != "fixed"

    @property
    def is_capped(self) -> bool:
        """Whether `most` is reached before the length is at its own."""
        return self.most < (self.length.most + self.offset) // self.step

    def extents(self) -> NDArray[Any]:
        """For each value of the length."""
        lengths = np.arange(self.length.least, self.length.most + 1)
        return np.clip((lengths + self.offset) // self.step, self.least, self.most)

    def windows(self, reach: int, stride: int) -> "Size":
        """The number of places for a window."""
        least, most = (max(0, (end - reach) // stride + 1) for end in (self.least, self.most))
        offset = self.offset + (stride - reach) * self.step
        return Size(self.length, least, most, offset, self.step * stride)

    def padded(self, more: int) -> "Size":
        offset = self.offset + more * self.step
        return self._replace(least=self.least + more, most=self.most + more, offset=offset)

    def capped(self, most: int) -> "Size":
        return self._replace(least=min(self.least, most), most=most)


Sizes = tuple[Size | None, ...]
"""One for each axis, and None for those whose elements are all at hand. Empty if all are."""


def unsupported(what: str, hint: str | None = None) -> InputError:
    return InputError(
        f"{what} is not supported along an axis whose size is known only at run time",
        hint=hint or "docs/streams.md lists what is",
    )


def common_size(a: Size, b: Size) -> Size:
    """Of two axes whose elements go together one by one."""
    is_alike = (a.most, a.step) == (b.most, b.step) and (not a.varies or a.offset == b.offset)
    if not (is_alike and a.length.merge(b.length)):
        raise InputError(
            "these tensors' sizes are known only at run time, and may differ",
            hint="slice them alike, as in `x[1:] - x[:-1]`",
        )
    return a._replace(least=min(a.least, b.least))
