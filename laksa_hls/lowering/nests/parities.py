"""Flattens code that is linear over GF(2), such as a CRC or an LFSR, to one sum of `xori`.

Each bit of a value is held as the set of source bits whose parity it is: a mask, whose lowest bit
stands for the constant 1.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from itertools import count
from operator import xor

import numpy as np
from xdsl.dialects import affine, arith, memref
from xdsl.dialects.builtin import IntegerType, i1
from xdsl.ir import Block, Operation, SSAValue

from laksa_hls.datapath.builder import folder
from laksa_hls.datapath.values import Table, constant
from laksa_hls.dialects.arith import FLOAT_OPS, SCALAR_OPS, constant_array
from laksa_hls.dialects.builtin import bit_width, is_float, shape_of
from laksa_hls.dialects.dfg_bodies import II, Load, Loop, global_contents, global_of, initial_values
from laksa_hls.dialects.emitter import Emitter
from laksa_hls.dialects.traversal import blocks_of
from laksa_hls.lowering.processes.bounds import has_fixed_trips, induction_range
from laksa_hls.lowering.scalars import ScalarOp, lower_scalar

Bits = tuple[int, ...]
"""Lowest first."""

_MOST_TRIPS = 64
_MOST_SOURCE_BITS = 4096


class Parities:
    def __init__(self) -> None:
        self._known: dict[SSAValue, Bits] = {}
        self._sources: list[tuple[SSAValue, int]] = []
        """The value and the place behind each bit of a mask, but for the lowest."""
        self._folder = folder()

    def follow(self, op: Operation) -> bool:
        """Whether its results are linear. If not, they are sources for what follows."""
        types = (*op.operand_types, *op.result_types)
        is_scalar = not any(map(shape_of, op.result_types)) and not any(map(is_float, types))
        if not op.results or not is_scalar or len(self._sources) > _MOST_SOURCE_BITS:
            return False
        if (results := self._results(op)) is not None:
            self._known |= zip(op.results, results, strict=True)
        return results is not None

    def sources_of(self, value: SSAValue) -> dict[tuple[SSAValue, int], int]:
        """For each source bit, the bits of `value` that it flips."""
        columns: dict[int, int] = defaultdict(int)
        for place, mask in enumerate(self._bits(value)):
            for source in _ones(mask >> 1):
                columns[source] |= 1 << place
        return {self._sources[source]: columns[source] for source in sorted(columns)}

    def write(self, value: SSAValue, emit: Emitter) -> SSAValue:
        """A shifted word for source bits that flip one bit each, and a constant for each other."""
        type, width = value.type, bit_width(value.type)
        assert isinstance(type, IntegerType)
        moved: dict[tuple[SSAValue, int], int] = defaultdict(int)
        spread: dict[int, dict[int, list[SSAValue]]] = defaultdict(lambda: defaultdict(list))

        def number(bits: int, type: IntegerType = type) -> SSAValue:
            return emit.constant_bits(_signed(bits, type.bitwidth), type)

        def shifted(word: SSAValue, left: int) -> SSAValue:
            assert isinstance(word.type, IntegerType)
            kind = arith.ShLIOp if left > 0 else arith.ShRUIOp
            return (
                emit.create(kind, [word, number(abs(left), word.type)], word.type) if left else word
            )

        def resized(word: SSAValue, type: IntegerType) -> SSAValue:
            kind = arith.TruncIOp if bit_width(word.type) > type.bitwidth else arith.ExtUIOp
            return word if word.type == type else emit.create(kind, [word], type)

        def parity(words: Sequence[SSAValue]) -> SSAValue:
            return reduce(lambda a, b: emit.create(arith.XOrIOp, [a, b], a.type), words)

        for (source, place), column in self.sources_of(value).items():
            if column.bit_count() == 1:
                moved[source, column.bit_length() - 1 - place] |= column
            else:
                spread[column][place].append(source)
        terms = []
        for (source, left), mask in moved.items():
            word = shifted(resized(shifted(source, min(left, 0)), type), max(left, 0))
            every = (1 << bit_width(source.type)) - 1
            every = (every << left if left > 0 else every >> -left) % (1 << width)
            terms.append(
                word if mask == every else emit.create(arith.AndIOp, [word, number(mask)], type)
            )
        for column, places in spread.items():
            bits = []
            for place, words in places.items():
                narrowest = IntegerType(min(bit_width(word.type) for word in words))
                mixed = parity([resized(word, narrowest) for word in words])
                bits.append(resized(shifted(mixed, -place), i1))
            bits[-1].name_hint = bits[-1].name_hint or "flips"
            terms.append(
                emit.create(arith.SelectOp, [parity(bits), number(column), number(0)], type)
            )
        offset = _number([mask & 1 for mask in self._bits(value)])
        return parity(terms + [number(offset)] * bool(offset or not terms))

    def _bits(self, value: SSAValue) -> Bits:
        if value not in self._known:
            width = bit_width(value.type)
            if isinstance(value.owner, arith.ConstantOp):
                return _constant(int(constant_array(value.owner)), width)
            self._known[value] = tuple(2 << len(self._sources) + at for at in range(width))
            self._sources += [(value, at) for at in range(width)]
        return self._known[value]

    def _results(self, op: Operation) -> list[Bits] | None:
        if isinstance(op, arith.ConstantOp):
            return [self._bits(op.result)]
        if isinstance(op, Loop):
            return self._loop(op) if has_fixed_trips(op) else None
        if op.name == "scf.if":
            return self._branch(op)
        bits = self._look_up(op) if isinstance(op, Load) else self._scalar(op)
        return None if bits is None else [bits]

    def _body(self, block: Block) -> list[Bits] | None:
        *ops, terminator = block.ops
        return list(map(self._bits, terminator.operands)) if all(map(self.follow, ops)) else None

    def _loop(self, loop: Loop) -> list[Bits] | None:
        indices, (index, *arguments) = induction_range(loop), loop.body.block.args
        if len(indices) > _MOST_TRIPS or II in loop.attributes:
            return None
        carried: list[Bits] | None = list(map(self._bits, initial_values(loop)))
        for number in indices:
            if carried is not None:
                self._known[index] = _constant(number, bit_width(index.type))
                self._known |= zip(arguments, carried, strict=True)
                carried = self._body(loop.body.block)
        return carried

    def _branch(self, op: Operation) -> list[Bits] | None:
        yes, no = map(self._body, blocks_of(op))
        if yes is None or no is None:
            return None
        chosen = [
            _chosen(self._bits(op.operands[0])[0], *pair) for pair in zip(yes, no, strict=True)
        ]
        return None if None in chosen else [bits for bits in chosen if bits]

    def _look_up(self, op: Load) -> Bits | None:
        """A CRC's table is the sums of a few of its entries."""
        table = op.operands[0].owner
        if isinstance(table, memref.GetGlobalOp) and global_of(table).constant is not None:
            entries = global_contents(table)
        elif isinstance(table, arith.ConstantOp):
            entries = constant_array(table)
        else:
            return None
        if isinstance(op, affine.LoadOp) or entries.ndim != 1:
            return None
        index, numbers = self._bits(op.indices[0]), entries.tolist()
        used = max((at + 1 for at, mask in enumerate(index) if mask), default=0)
        if 1 << used > len(numbers):
            return None
        sums, width = numbers[:1], bit_width(op.results[0].type)
        bits = _constant(numbers[0], width)
        for at, mask in enumerate(index[:used]):
            column = numbers[1 << at] ^ numbers[0]
            sums += [number ^ column for number in sums]
            bits = _flipped(bits, _constant(column, width), mask)
        return bits if sums == numbers[: len(sums)] else None

    def _scalar(self, op: Operation) -> Bits | None:
        if op.name not in SCALAR_OPS - FLOAT_OPS or op.results[1:]:
            return None
        operands, width = list(map(self._bits, op.operands)), bit_width(op.results[0].type)
        name, a, b = op.name.partition(".")[2], operands[0], operands[-1]
        pairs, amount = (
            list(zip(a, b, strict=False)),
            min(width, _number(b)) if max(b) <= 1 else None,
        )
        match name:
            case "xori":
                return tuple(map(xor, a, b))
            case "andi" if all(min(pair) <= 1 for pair in pairs):
                return tuple(x * y for x, y in pairs)
            case "ori" | "addi" if not any(map(all, pairs)):
                return tuple(map(xor, a, b))
            case "select":
                return _chosen(a[0], *operands[1:])
            case "extui" | "index_castui" | "extsi" | "index_cast" | "trunci":
                return (*a, *[0 if name.endswith("ui") else a[-1]] * width)[:width]
            case "shli" if amount is not None:
                return (*[0] * amount, *a)[:width]
            case "shrui" | "shrsi" if amount is not None:
                return (*a[amount:], *[0 if name == "shrui" else a[-1]] * amount)
            case "cmpi" if (kind := ScalarOp.of(op).name) in ("slt", "sge", "sgt", "sle"):
                if set(b) == {int(kind in ("sgt", "sle"))}:  # a test of the sign
                    return (a[-1] ^ (kind in ("sge", "sgt")),)
        return self._of_one_bit(op, operands, width)

    def _of_one_bit(self, op: Operation, operands: Sequence[Bits], width: int) -> Bits | None:
        """Any function of one bit is linear."""
        varying = {mask & ~1 for bits in operands for mask in bits} - {0}
        if len(varying) > 1:
            return None
        cases = [
            [
                _signed(_number([mask & 1 ^ (bit and mask > 1) for mask in bits]), len(bits))
                for bit in (0, 1)
            ]
            for bits in operands
        ]
        (result,) = lower_scalar(
            self._folder, ScalarOp.of(op), [constant(np.array(case)) for case in cases]
        )
        if not isinstance(result, Table):
            return None
        clear, set = (_constant(int(number), width) for number in np.resize(result.rows, 2))
        return _chosen(max(varying, default=0), set, clear)


def _chosen(condition: int, yes: Bits, no: Bits) -> Bits | None:
    if condition <= 1:
        return yes if condition else no
    difference = tuple(map(xor, yes, no))
    return _flipped(no, difference, condition) if max(difference) <= 1 else None


def _flipped(bits: Bits, column: Bits, mask: int) -> Bits:
    return tuple(own ^ mask * flips for own, flips in zip(bits, column, strict=True))


def _constant(number: int, width: int) -> Bits:
    return tuple(number >> at & 1 for at in range(width))


def _number(bits: Sequence[int]) -> int:
    return sum(bit << at for at, bit in enumerate(bits))


def _signed(number: int, width: int) -> int:
    return number - (number >> width - 1 << width)


def _ones(mask: int) -> list[int]:
    return [at for at, digit in zip(count(), bin(mask)[:1:-1], strict=False) if digit == "1"]
