"""Fixed-point types, with the modes of AMD's `ap_fixed`, and how real numbers get into them."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from laksa_hls.quantizers import ROUNDINGS, Array, Quantizer

ROUNDING_MODES = {
    "TRN": "FLOOR",
    "TRN_ZERO": "DOWN",
    "RND": "HALF_CEIL",
    "RND_ZERO": "HALF_DOWN",
    "RND_MIN_INF": "HALF_FLOOR",
    "RND_INF": "HALF_UP",
    "RND_CONV": "HALF_EVEN",
}
"""Each with the name that a `Quantizer` has for it."""
OVERFLOW_MODES = ("WRAP", "WRAP_SM", "SAT", "SAT_ZERO", "SAT_SYM")

_MOST_BITS, _MOST_MODEL_BITS, _FARTHEST_POINT = 64, 32, 256
_FIXED = re.compile(r"(?:AP_)?(U?)FIXED[(<](\d{1,3}),(-?\d{1,4})((?:,\w+){0,2})[)>]")
_WHOLE = re.compile(r"([IU])(\d{1,3})")


@dataclass(frozen=True)
class Fixed:
    """Its integers stand for multiples of `step`. A bad one raises `ValueError`."""

    bits: int
    integer_bits: int
    signed: bool = True
    rounding: str = "TRN"
    overflow: str = "WRAP"

    def __post_init__(self) -> None:
        if not 1 <= self.bits <= _MOST_BITS:
            raise ValueError(f"a fixed-point type has 1 to {_MOST_BITS} bits, not {self.bits}")
        if abs(self.integer_bits) > _FARTHEST_POINT:
            raise ValueError(f"a point must be within {_FARTHEST_POINT} bits of the highest bit")
        for field, known in (("rounding", ROUNDING_MODES), ("overflow", OVERFLOW_MODES)):
            given = getattr(self, field)
            if (mode := str(given).upper().removeprefix("AP_")) not in known:
                raise ValueError(f"`{given}` is none of the {field} modes {', '.join(known)}")
            object.__setattr__(self, field, mode)
        if self.overflow == "WRAP_SM" and not self.signed:
            raise ValueError("only a signed type has the overflow mode WRAP_SM")

    @staticmethod
    def parse(text: str, rounding: str = "TRN", overflow: str = "WRAP") -> "Fixed":
        """The modes are for a text that has none."""
        word = text.upper().replace(" ", "")
        if whole := _WHOLE.fullmatch(word):
            return Fixed(int(whole[2]), int(whole[2]), whole[1] == "I", rounding, overflow)
        if not (match := _FIXED.fullmatch(word)):
            raise ValueError(f"`{text}` is no type such as fixed(16,6), ufixed(8,0,RND,SAT) or i8")
        modes = match[4].split(",")[1:] or [rounding, overflow]
        return Fixed(int(match[2]), int(match[3]), not match[1], *modes)

    @staticmethod
    def holding(low: float, high: float, bits: int) -> "Fixed":
        """The finest type of `bits` bits that has no overflow for these numbers."""
        size = int(np.frexp(max(-low, high))[1])
        tried = (Fixed(bits, size + n, bool(low < 0), "RND_CONV", "SAT") for n in range(-1, 4))
        return next(type for type in tried if not type.overflows(np.array([low, high])).any())

    @property
    def modes(self) -> list[str]:
        """As far as they differ from those that `ap_fixed` has by default."""
        count = 2 if self.overflow != "WRAP" else int(self.rounding != "TRN")
        return [self.rounding, self.overflow][:count]

    def __str__(self) -> str:
        arguments = ",".join([str(self.bits), str(self.integer_bits), *self.modes])
        return f"{'' if self.signed else 'u'}fixed({arguments})"

    @property
    def plain(self) -> "Fixed":
        return replace(self, rounding="TRN", overflow="WRAP")

    @property
    def fraction_bits(self) -> int:
        return self.bits - self.integer_bits

    @property
    def step(self) -> float:
        return 2.0**-self.fraction_bits

    @property
    def low(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def high(self) -> int:
        return self.low + (1 << self.bits) - 1

    @property
    def least(self) -> int:
        """That a conversion can give."""
        return self.low | (self.signed and self.overflow == "SAT_SYM")

    def overflows(self, reals: Array) -> Array:
        whole = self._rounded(reals)
        return np.asarray((whole < self.least) | (whole >= float(self.high + 1)))

    def codes(self, reals: Array) -> Array:
        """Its integers for numbers that are not NaN."""
        whole, is_out = self._rounded(reals), self.overflows(reals)
        bits = self._low_bits(whole)
        if self.overflow == "WRAP_SM":
            above = self._low_bits(np.floor(self._scaled(reals))) >> self.bits
            bits = np.where(is_out & ((above ^ bits >> self.bits - 1) & 1 == 1), ~bits, bits)
        codes = np.asarray((bits - self.low) % (1 << self.bits) + self.low, bits.dtype)
        if self.overflow.startswith("SAT"):
            ends = (0, 0) if self.overflow == "SAT_ZERO" else (self.least, self.high)
            codes[is_out & (whole < 0)], codes[is_out & (whole >= 0)] = ends
        return codes.astype(np.uint64 if self.high >> 63 else np.int64)

    def nearest(self, reals: Array) -> Array:
        """What its `codes` stand for."""
        return np.asarray(self.codes(reals) * self.step)

    def _scaled(self, reals: Array) -> Array:
        """Doubles of this size have only zeros in the bits that matter."""
        limit = 2.0 ** (3 * _MOST_BITS) * self.step
        return np.asarray(np.clip(np.asarray(reals, np.float64), -limit, limit) / self.step)

    def _rounded(self, reals: Array) -> Array:
        scaled = self._scaled(reals)
        return np.where(scaled % 1 == 0, scaled, ROUNDINGS[ROUNDING_MODES[self.rounding]](scaled))

    def _low_bits(self, whole: Array) -> Array:
        rest = np.asarray(np.fmod(whole, 2.0 ** (self.bits + 1)))
        return rest.astype(np.int64) if self.bits < 62 else np.vectorize(int, [object])(rest)


class Conversion(NamedTuple):
    source: Fixed
    target: Fixed

    @property
    def dropped(self) -> int:
        """Fraction bits. If it is negative, so many zeros are added."""
        return self.source.fraction_bits - self.target.fraction_bits


def model_type(text: str) -> Fixed:
    """For an option. Without modes, it rounds to nearest even and saturates."""
    type = Fixed.parse(text, "RND_CONV", "SAT")
    if type.bits > _MOST_MODEL_BITS:
        raise ValueError(f"a model's type has 1 to {_MOST_MODEL_BITS} bits, not {type.bits}")
    return type


def input_quantizer(text: str) -> tuple[Quantizer, Fixed | None]:
    """For the value of `--input-type`. A fixed-point type has the last word on the codes."""
    word = text.lower().strip()
    if word == "bipolar":
        return Quantizer(0, 1, "SIGN", gain=2.0, bias=-1.0), None
    if word == "ternary":
        return Quantizer(-1, 1), None
    type = model_type(text)
    return Quantizer(type.low, type.high, scale=type.step, gain=type.step), type
