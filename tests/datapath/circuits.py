"""Builds one flat loop around some arithmetic, and runs it in the interpreter."""

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from xdsl.dialects.builtin import IntegerType

from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.exact import Range
from laksa_hls.dialects import dfg, laksa
from laksa_hls.dialects.lanes import Lanes
from laksa_hls.targets import TARGETS
from tests.reference.running import run_flat_loop

ROWS = 24


def examples(count):
    return settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


@st.composite
def ranges(draw, most_bits=64):
    """The range of a whole type, or a part of one."""
    lanes = Lanes(1, draw(st.integers(1, most_bits)), draw(st.booleans()))
    if draw(st.booleans()):
        return Range(lanes.low, lanes.high)
    return Range(*sorted(draw(st.integers(lanes.low, lanes.high)) for _ in range(2)))


def samples(random, span, *shape):
    """Python integers from `span`, most of them near its ends, zero or a power of two."""

    def one():
        power = random.choice([-1, 1]) << random.randrange(span.lanes().bits)
        near = random.choice([span.low, span.high, 0, power]) + random.choice([-1, 0, 0, 1])
        number = random.choice([near, near, random.randint(*span)])
        return min(max(number, span.low), span.high)

    return np.array([one() for _ in range(int(np.prod(shape)))], object).reshape(shape)


def low_bits(numbers, bits):
    return (np.asarray(numbers).astype(object) % (1 << bits)).tolist()


class Circuit:
    """Takes one token from each input in each iteration."""

    def __init__(self, target="kv260", use_dsp=True, rows=ROWS):
        self.process = dfg.ProcessOp("circuit", [], [])
        self.builder = Builder(self.process, TARGETS[target], rows)
        self.builder = self.builder if use_dsp else self.builder.in_fabric
        self._inputs = []

    def input(self, numbers, span):
        """`numbers` is iterations x lanes."""
        block, token = self.process.body.block, IntegerType(span.lanes().bits)
        port = block.insert_arg(dfg.OutputType([numbers.shape[1]], token), len(self._inputs))
        self._inputs.append(numbers)
        return self.builder.read(port, known=span)

    def run(self, values, bits):
        """The low `bits` bits of each of `values`, as iterations x lanes."""
        builder, block = self.builder, self.process.body.block
        pieces = range(0, bits, 64)
        for value in values:
            for shift in pieces:
                token = dfg.InputType([value.width], IntegerType(min(64, bits - shift)))
                port = block.insert_arg(token, len(block.args))
                builder.write(port, builder.compute("shr", value, shift))
        types, count = block.arg_types, len(self._inputs)
        self.process.function_type = self.process.function_type.from_lists(
            types[:count], types[count:]
        )
        builder.finish()
        self.process.verify()
        outputs = iter(run_flat_loop(self.process, self._inputs))
        wholes = (
            sum(next(outputs).astype(object) % (1 << 64) << shift for shift in pieces)
            for _ in values
        )
        return [low_bits(whole, bits) for whole in wholes]

    def assert_exact(self, value, expected):
        """`value` must equal `expected`, which must lie within the range claimed for it."""
        assert value.range.low <= expected.min() <= expected.max() <= value.range.high
        assert not (expected % (1 << value.zeros)).any()
        bits = value.lanes.bits + 2
        assert self.run([value], bits) == [low_bits(expected, bits)]

    @property
    def multipliers(self):
        ops = (op for op in self.builder.loop.ops if isinstance(op, laksa.ComputeOp))
        return [op for op in ops if op.kind.data in laksa.ON_DSPS]
