"""How often something happens where data decides: between two bounds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.dialects.builtin import DenseArrayBase, IntegerType, i64
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

_COUNTLESS = 1 << 48
"""More than any run could count."""


@dataclass(frozen=True)
class Count:
    fewest: int
    most: float
    """Infinite if nothing bounds it."""

    @staticmethod
    def exactly(number: int) -> "Count":
        return Count(number, number)

    @property
    def exact(self) -> int | None:
        return self.fewest if self.fewest == self.most else None

    @property
    def stated(self) -> int:
        """What a report gives: the most if there is one, and else the fewest."""
        return self.fewest if math.isinf(self.most) else int(self.most)

    def __add__(self, other: "Count") -> "Count":
        return Count(self.fewest + other.fewest, self.most + other.most)

    def __mul__(self, other: "Count | int") -> "Count":
        other = Count.exactly(other) if isinstance(other, int) else other
        most = self.most and other.most and self.most * other.most
        fewest = min(self.fewest * other.fewest, _COUNTLESS)
        return Count(fewest, most if most < _COUNTLESS else math.inf)


NEVER, ONCE = Count(0, 0), Count(1, 1)


def pack_counts(counts: Iterable[Count]) -> Attribute:
    """The fewest and the most of each, with -1 for no bound."""
    pairs = ((count.fewest, -1 if math.isinf(count.most) else int(count.most)) for count in counts)
    return DenseArrayBase.from_list(i64, [number for pair in pairs for number in pair])


def unpack_counts(attribute: Attribute | None) -> list[Count]:
    """None at all, unless it is as `pack_counts` gives it."""
    if not isa(attribute, DenseArrayBase[IntegerType]) or len(attribute) % 2:
        return []
    numbers = attribute.get_values()
    pairs = zip(numbers[::2], numbers[1::2], strict=True)
    counts = [Count(fewest, math.inf if most == -1 else most) for fewest, most in pairs]
    return counts if all(0 <= count.fewest <= count.most for count in counts) else []
