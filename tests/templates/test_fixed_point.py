"""Every way that we convert a fixed-point number gives what AMD's own `ap_fixed` gives."""

import itertools
import random
import subprocess

import numpy as np
import pytest

from laksa_hls.backends.hls.structured.expressions import Expression
from laksa_hls.backends.hls.structured.scalars import scalar
from laksa_hls.datapath.builder import folder
from laksa_hls.datapath.values import constant
from laksa_hls.dialects.builtin import sign_extend
from laksa_hls.dialects.ranges import Range
from laksa_hls.fixed_point import OVERFLOW_MODES, ROUNDING_MODES, Conversion, Fixed
from laksa_hls.lowering.scalars import ScalarOp, lower_scalar
from laksa_hls.reference.conversions import convert
from tests.templates.compiling import STANDIN, compile_program

MODES = list(itertools.product(ROUNDING_MODES, OVERFLOW_MODES))
PROGRAM = """
#include <cstdio>
#include <initializer_list>
#include "laksa_fixed.h"
using namespace laksa;
int main() {
%s}
"""


def random_conversion(rng, rounding, overflow, most):
    """Most drop bits at both ends, and some have no bit in common."""
    bits = rng.randint(1, most)
    source = Fixed(bits, rng.randint(-2, bits + 2), rng.random() < 0.7)
    above, below = (rng.randint(*rng.choice([(1, 3), (-3, 3), (-most, most)])) for _ in range(2))
    width, is_signed = min(max(1, bits - above - below), 64), rng.random() < 0.7
    integer_bits = width - source.fraction_bits + below
    target = Fixed(width, integer_bits, is_signed or overflow == "WRAP_SM", rounding, overflow)
    return Conversion(source, target)


def samples(rng, conversion):
    (source, target), dropped = conversion, max(0, conversion.dropped)
    if source.bits <= 8:
        return list(range(source.low, source.high + 1))
    edges = [0, 1, 2, -1, -2, target.low, target.high, 2 * target.high + 1, 2 * target.low - 1]
    near = [
        (2 * edge + n << dropped >> 1) + m for edge in edges for n in (-1, 0, 1) for m in (-1, 0, 1)
    ]
    numbers = [*near, *(rng.randint(source.low, source.high) >> n % 64 for n in range(100))]
    return [source.low, source.high, *(n for n in numbers if source.low <= n <= source.high)]


def printed(cases, include, place):
    lines = []
    for conversion, numbers in cases:
        source, target = conversion
        kind = f"ap_{'u' * (not source.signed)}int<{source.bits}>"
        op = ScalarOp("convert", source.bits, target.bits, conversion=conversion)
        (result,) = scalar(op, [Expression(f"{kind}(n)", Range(source.low, source.high), kind)])
        listed = ", ".join(f"{number % 2**64}ULL" for number in numbers)
        lines.append(
            f'for (auto n : {{{listed}}}) printf("%lld ", (long long){result.text}.to_int64());'
        )
        lines.append('puts("");\n')
    (file := place / "probe.cpp").write_text(PROGRAM % "".join(lines))
    program = compile_program(file, include, place / "probe", ["-w", "-DHLS_NO_XIL_FPO_LIB"])
    output = subprocess.run([program], capture_output=True, text=True, check=True).stdout
    return [list(map(int, line.split())) for line in output.splitlines()]


def as_int64(numbers):
    return np.array([int(number) % 2**64 for number in numbers], np.uint64).view(np.int64)


@pytest.mark.sweep(every=8)
@pytest.mark.parametrize("seed", range(8))
def test_conversions(seed, amd_include, tmp_path):
    rng = random.Random(seed)
    conversions = [random_conversion(rng, *modes, (8, 8, 20, 64)[seed % 4]) for modes in MODES]
    cases = [(conversion, samples(rng, conversion)) for conversion in conversions]
    outputs = (printed(cases, include, tmp_path) for include in (amd_include, STANDIN))
    for (conversion, numbers), wanted, stand_in in zip(cases, *outputs, strict=True):
        source, target = conversion
        assert stand_in == wanted, conversion
        bits = sign_extend(np.array(wanted), target.bits).tolist()
        given = sign_extend(as_int64(numbers), source.bits)
        assert convert(conversion, given).tolist() == bits, conversion
        op = ScalarOp("convert", source.bits, target.bits, conversion=conversion)
        (lowered,) = lower_scalar(folder(), op, [constant(given)])
        lanes = np.broadcast_to(as_int64(lowered.rows[0]), len(numbers))
        assert sign_extend(lanes, target.bits).tolist() == bits, conversion
        if source.bits <= 53:
            codes = target.codes(np.array(numbers) * source.step)
            assert as_int64(codes).tolist() == wanted, conversion
