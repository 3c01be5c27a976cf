"""The definitions. docs/operations.md states the error of each."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from laksa_hls.approximations.parts import (
    BIAS,
    INFINITY,
    NAN,
    ONE,
    Curve,
    Float,
    Number,
    negated_if,
    normalised,
    rounded,
    shortened,
    signed,
)
from laksa_hls.approximations.terms import Function, Term, argument, choose, constant, entry, within

_POINT = 27
"""Bits behind the point of a curve's position and result."""
_LOG_POINT = 55
_TINY = BIAS - 13
"""Up to this exponent, an odd function is its tangent at 0."""

_TWO_TO_THE = Curve("power", np.exp2, 6, 2, _POINT)
_SINE_RATIO = Curve("ratio", lambda u: np.sinc(u / 2) * np.pi / 2, 7, 2, _POINT)


def _two_to_the(sign: Term, power: Number) -> Term:
    """`power` need not be normalised, as long as its top bit or the next is set."""
    whole_bits = 9
    shift = within(BIAS + whole_bits - 1 - power.exponent, 0, whole_bits + _POINT).called("shift")
    size = (shortened(power, whole_bits + _POINT).digits >> shift).called("power_size")
    fixed = negated_if(sign, size).called("fixed")
    digits = within(_TWO_TO_THE.at(fixed, _POINT), 1 << _POINT, (2 << _POINT) - 1)
    return rounded(Number(digits, _POINT + 1, (fixed >> _POINT) + BIAS))


def _exponential(log_of_base: float, bits: Term) -> Term:
    x, scale = Float.of(bits), 33
    product = (x.significand * round(log_of_base * 2**scale)).called("scaled")
    width = product.range.bits
    power = Number(product, width, x.exponent + (width - scale - 24))
    return choose(x.is_nan, NAN, _two_to_the(x.sign, power))


def _logarithm_size(x: Float, unit: float, precision: int) -> tuple[Term, Number, Term]:
    """The sign and the size of `unit * log2(x)`, and whether that is 0."""

    def ratio(u: Any) -> Any:
        """Of the logarithm of `1 + z` to `z`, from -1/2 to 1/2."""
        return unit * np.log1p(u - 0.5) / (u - 0.5) / math.log(2)

    # Near 1, the result must not be the difference of two larger numbers.
    is_high = x.significand.bits(22).called("is_high")
    near_one = choose(is_high, x.significand, x.significand << 1)
    position = (near_one - (1 << 23)).bits(0, 24).called("position")
    curve = Curve("ratio", ratio, 7, 2 if precision <= _POINT else 3, precision)
    part, spare = (position - (1 << 23)) * curve.at(position, 24), _LOG_POINT - 24 - precision
    part = (part << spare if spare > 0 else part >> -spare).called("part")
    octaves = (within(x.exponent, 1, 254) + is_high - BIAS).called("octaves")
    scale = round(unit * 2 ** (precision + 1)) << _LOG_POINT - precision - 1
    total = (octaves * scale + part).called("total")
    is_negative = (total < 0).called("is_negative")
    width = _LOG_POINT + 8
    size = Number(negated_if(is_negative, total), width, constant(BIAS + 7))
    return is_negative, normalised(size, 32, "logarithm"), x.magnitude.equals(ONE)


def _logarithm(unit: float, bits: Term) -> Term:
    x = Float.of(bits)
    sign, size, is_zero = _logarithm_size(x, unit, _POINT)
    finite = choose(is_zero, 0, signed(sign, rounded(size))).called("finite")
    positive = choose(x.magnitude.equals(INFINITY), INFINITY, finite)
    return choose(x.is_zero, 1 << 31 | INFINITY, choose(x.sign | x.is_nan, NAN, positive))


def _power(base: Term, power: Term) -> Term:
    """With the special cases of C's `pow`."""
    x, y = Float.of(base), Float.of(power)
    is_fraction, size, is_unit = _logarithm_size(x, 1, 32)
    size, shrinks = shortened(size, 33), (is_fraction ^ y.sign).called("shrinks")
    product = (size.digits * y.significand).called("product")
    finite = _two_to_the(shrinks, Number(product, 57, size.exponent + y.exponent + (1 - BIAS)))
    is_extreme = x.is_zero | x.exponent.equals(0xFF) | y.exponent.equals(0xFF)
    result = choose(is_unit, ONE, choose(is_extreme, choose(shrinks, 0, INFINITY), finite))
    # The bit of `y` that stands for 1, and those below it.
    units = (y.significand << within(y.exponent - (BIAS - 1), 0, 25)).called("units")
    is_whole = (units.bits(0, 24).equals(0) & (y.exponent >= BIAS)).called("is_whole")
    is_odd = (is_whole & units.bits(24)).called("is_odd")
    is_complex = x.sign & x.exponent.differs(0) & x.exponent.differs(0xFF) & is_whole.equals(0)
    defined = choose(x.is_nan | y.is_nan | is_complex, NAN, signed(x.sign & is_odd, result))
    return choose(y.is_zero | base.equals(ONE), ONE, defined)


def _turns_table() -> list[Any]:
    """For each exponent, `2 / pi` in three limbs, less what only adds whole turns."""
    scale = 300

    def arctangent(inverse: int) -> int:
        return sum(
            (-1) ** k * ((1 << scale) // inverse ** (2 * k + 1)) // (2 * k + 1) for k in range(70)
        )

    two_over_pi = (1 << 2 * scale) // (8 * arctangent(5) - 2 * arctangent(239))
    rows = [(two_over_pi << exponent) >> scale + BIAS + 23 - 82 for exponent in range(_TINY, 256)]
    return [np.array([row >> 28 * limb & (1 << 28) - 1 for row in rows]) for limb in (2, 1, 0)]


def _sine(is_cosine: bool, bits: Term) -> Term:
    """The quarter turns are exact to 56 bits, however large the angle."""
    x, point = Float.of(bits), 58
    row = (within(x.exponent, _TINY, 255) - _TINY).called("row")
    limbs = zip(("high", "middle", "low"), _turns_table(), strict=True)
    high, middle, low = (x.significand * entry(f"{name}_turns", limb, row) for name, limb in limbs)
    turns = ((high.bits(0, 28) << 32) + (middle << 4) + (low >> 24)).called("quarter_turns")
    quadrant = (turns.bits(point, 2) + int(is_cosine)).called("quadrant")
    fraction = turns.bits(0, point).called("fraction")
    angle = choose(quadrant.bits(0), fraction ^ (1 << point) - 1, fraction).called("angle")
    size = shortened(normalised(Number(angle, point, constant(BIAS - 1)), 31, "angle"), _POINT)
    product = size.digits * _SINE_RATIO.at(angle >> point - _POINT, _POINT)
    result = normalised(Number(product, 2 * _POINT + 1, size.exponent + 1), 2, "sine")
    sign = quadrant.bits(1) if is_cosine else quadrant.bits(1) ^ x.sign
    finite = signed(sign, within(rounded(result), 0, ONE)).called("finite")
    near_zero = ONE if is_cosine else choose(x.is_zero, signed(x.sign, 0), bits)
    return choose(x.exponent.equals(0xFF), NAN, choose(x.exponent <= _TINY, near_zero, finite))


def _saturating(function: Callable[[Any], Any], whole_bits: int, bits: Term) -> Term:
    """An odd function that is 1 from `2 ** whole_bits` on. Below 1, it is `x` times a curve."""

    def curve(u: Any) -> Any:
        return function(size := u * 2**whole_bits) / np.minimum(size, 1)

    x, width = Float.of(bits), whole_bits + _POINT
    shift = within(BIAS + whole_bits - 1 - x.exponent, 0, width).called("shift")
    position = ((x.significand << width - 24) >> shift).called("position")
    value = Curve("curve", curve, whole_bits + 4, 3, _POINT).at(position, width)
    is_small = (x.exponent < BIAS).called("is_small")
    product = choose(is_small, x.significand, 1 << 23) * value
    result = normalised(Number(product, _POINT + 25, within(x.exponent, 0, BIAS) + 1), 2, "result")
    size = choose(x.exponent >= BIAS + whole_bits, ONE, within(rounded(result), 0, ONE))
    return choose(x.is_nan, NAN, signed(x.sign, choose(x.is_zero, 0, size)))


_DEFINITIONS: dict[str, Callable[..., Term]] = {
    "exp": partial(_exponential, math.log2(math.e)),
    "exp2": partial(_exponential, 1),
    "log": partial(_logarithm, math.log(2)),
    "log2": partial(_logarithm, 1),
    "powf": _power,
    "sin": partial(_sine, False),
    "cos": partial(_sine, True),
    "tanh": partial(_saturating, np.tanh, 4),
    "erf": partial(_saturating, np.vectorize(math.erf), 2),
}
"""By their names in the `math` dialect."""


@cache
def approximation(name: str) -> Function:
    arguments = tuple(map(argument, "xy" if name == "powf" else "x"))
    return Function(arguments, _DEFINITIONS[name](*arguments))
