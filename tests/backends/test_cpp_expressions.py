"""Random integer expressions of every width, printed with few casts, against the reference."""

import random
import subprocess

import numpy as np
import pytest

from laksa_hls.backends.hls.expressions import number
from laksa_hls.backends.hls.structured.arrays import Constant, Element, constant
from laksa_hls.backends.hls.structured.expressions import TRUTH, Expression, whole
from laksa_hls.backends.hls.structured.scalars import scalar
from laksa_hls.datapath.exact import Range
from laksa_hls.dialects.builtin import bit_width
from laksa_hls.dialects.lanes import Lanes
from laksa_hls.lowering.scalars import ScalarOp
from laksa_hls.reference.integers import evaluate_op
from tests.datapath.circuits import samples
from tests.lowering.test_scalars import FORMS, parse_op
from tests.templates.compiling import STANDIN, STRICT, compile_program

ROWS, BATCHES = 24, 16


def signed(numbers, bits):
    half = 1 << bits - 1
    return ((numbers.astype(object) + half) % (2 * half) - half).astype(np.int64)


class Case:
    """One operation, whose operands are variables, tables, constants or other operations."""

    def __init__(self, rng, form, bits):
        self.rng, self.declarations = rng, []
        op = self.parse(form, bits)
        self.results = list(zip(*self.apply(op, depth=2), op.result_types, strict=True))

    def parse(self, form, bits):
        bits = min(bits, 63) if "W" in form else bits
        return parse_op(form, bits, self.rng.randint(min(bits + 1, 64), 64))

    def apply(self, op, depth):
        operands = [self.operand(value.type, depth) for value in op.operands]
        expressions, numbers = zip(*operands, strict=True)
        return scalar(ScalarOp.of(op), expressions), evaluate_op(op, list(numbers))

    def operand(self, type, depth):
        rng, bits = self.rng, bit_width(type)
        for _ in range(3 * depth * (rng.random() < 0.5)):
            op = self.parse(rng.choice(FORMS), rng.choice([bits, bits, rng.randint(1, 64)]))
            if bit_width(op.results[-1].type) == bits:
                expressions, numbers = self.apply(op, depth - 1)
                return expressions[-1], signed(numbers[-1], bits)
        lanes = Lanes(1, rng.choice([bits, rng.randint(1, bits)]), rng.random() < 0.6)
        numbers = samples(rng, whole(lanes), ROWS, 1).ravel()
        return self.leaf(lanes, numbers, type), signed(numbers, bits)

    def leaf(self, lanes, numbers, type):
        name, kind = f"operand{len(self.declarations)}", self.rng.random()
        if kind < 0.2:
            numbers[:] = self.rng.choice(list(numbers))
            return constant(int(signed(numbers, bit_width(type))[0]), type)
        if kind < 0.4 and Range.of(numbers).fits_int64:
            contents = Constant(name, numbers.astype(np.int64), type)
            array, table = contents.named(name)
            self.declarations.append(f"const {table.type} {name}[] = {{{''.join(table.lines)}}};")
            row = Expression("row", Range(0, ROWS - 1), "int")
            return contents.read(array.at([row], [ROWS]))
        is_flag = whole(lanes) == TRUTH and kind < 0.8
        element = Element("bool", TRUTH) if is_flag else Element.of(type, whole(lanes))
        items = ", ".join(map(number, numbers))
        self.declarations.append(
            f"const {'' if lanes.signed else 'u'}int64_t {name}s[] = {{{items}}};"
            f" const {element.type} {name} = {name}s[row];"
        )
        return element.named(name)

    @property
    def code(self):
        shown = [f"show(ap_int<{bit_width(t)}>({value.text}));" for value, _, t in self.results]
        return f"for (int row = 0; row < {ROWS}; ++row) {{ {' '.join(self.declarations + shown)} }}"

    @property
    def expected(self):
        columns = [signed(numbers, bit_width(type)) for _, numbers, type in self.results]
        return np.stack(columns, 1).ravel().tolist()


def assert_batch_is_right(batch, include, flags, folder):
    """The batches together have each form at each width."""
    rng = random.Random(batch)
    cases = [
        Case(rng, form, 1 + (batch + position + BATCHES * quarter) % 64)
        for position, form in enumerate(FORMS)
        for quarter in range(64 // BATCHES)
    ]
    lines = [
        '#include <cstdio>\n#include "laksa_fixed.h"\n#include "laksa_float.h"',
        "using namespace laksa;",
        '#define __SYNTHESIS__\n#include "laksa_rom.h"\n#undef __SYNTHESIS__',
        'void show(const ap_int<64>& value) { printf("%lld ", (long long)value.to_int64()); }',
        *(f"void case{at}() {{ {case.code} }}" for at, case in enumerate(cases)),
        "int main() {",
        *(f'case{at}(); puts("");' for at in range(len(cases))),
        "}",
    ]
    (source := folder / "expressions.cpp").write_text("\n".join(lines))
    program = compile_program(source, include, folder / "expressions", flags)
    printed = subprocess.check_output([program], text=True).splitlines()
    for case, line in zip(cases, printed, strict=True):
        assert list(map(int, line.split())) == case.expected, case.code


@pytest.mark.sweep(every=BATCHES)
@pytest.mark.parametrize("batch", range(BATCHES))
def test_with_our_integers(batch, tmp_path):
    sanitizing = [flag for flag in STRICT if "sanitize" in flag]
    assert_batch_is_right(batch, STANDIN, ["-w", *sanitizing], tmp_path)


@pytest.mark.parametrize("batch", range(BATCHES))
@pytest.mark.long
def test_with_amds_integers(batch, amd_include, tmp_path):
    assert_batch_is_right(batch, amd_include, ["-w"], tmp_path)
