"""Seeded random functions on tensors, which mix every kind of node and access."""

import math
import random
from typing import NamedTuple


class Tensor(NamedTuple):
    name: str
    shape: tuple
    bits: int

    @property
    def type(self):
        return "tensor<" + "".join(f"{extent}x" for extent in self.shape) + f"i{self.bits}>"


def random_program(seed, nodes=5):
    return _Program(random.Random(seed)).text(nodes)


def random_options(seed):
    choose = random.Random(seed).choice
    return {
        "port_bits": choose([8, 24, 64, 64, 256]),
        "dsp": choose([None, None, 0, 6]),
        "interval": choose([None, None, 3000, 30000]),
        "target": choose(["kv260", "kv260", "pynq-z2", "ecp5-85k"]),
    }


class _Program:
    def __init__(self, generator):
        self.random, self.lines, self.count = generator, [], 0
        self.arguments, self.tensors, self.read = [], [], set()

    def text(self, nodes):
        self.argument(self.shape())
        steps = [self.window] * 3 + [self.pad, self.slice, self.reshape, self.concat]
        steps += [self.elementwise, self.elementwise, self.reduce, self.contract, self.scramble]
        for _ in range(nodes):
            source = self.random.choice(self.tensors[-2:] + self.tensors)
            self.read.add(source)
            self.tensors.append(self.random.choice(steps)(source))
        results = [one for one in self.tensors if one not in self.read | set(self.arguments)]
        types = ", ".join(one.type for one in results)
        arguments = ", ".join(f"{one.name}: {one.type}" for one in self.arguments)
        self.lines.append(f"return {', '.join(one.name for one in results)} : {types}")
        return f"func.func @kernel({arguments}) -> ({types}) {{\n" + "\n".join(self.lines) + "\n}\n"

    def shape(self):
        rank = self.random.randint(1, 3)
        return tuple(
            self.random.choice([1, 2, 3, 4, 5, 6, 8, 9, 12][rank % 2 :]) for _ in range(rank)
        )

    def width(self):
        return self.random.choice([1, 5, 8, 8, 8, 13, 16, 32, 64])

    def new(self, shape, bits):
        self.count += 1
        return Tensor(f"%t{self.count}", tuple(shape), bits)

    def define(self, shape, bits, text):
        result = self.new(shape, bits)
        self.lines.append(f"{result.name} = {text.replace('RESULT', result.type)}")
        return result

    def argument(self, shape, bits=None):
        result = self.new(shape, bits or self.width())
        self.arguments.append(result)
        self.tensors.append(result)
        return result

    def number(self, bits):
        reach = 1 << self.random.choice([bits, min(bits, 3)]) - 1
        return self.random.randrange(-reach, reach)

    def constant(self, shape, bits):
        def nested(rest):
            if not rest:
                return str(self.number(bits) & 1 if bits == 1 else self.number(bits))
            return "[" + ", ".join(nested(rest[1:]) for _ in range(rest[0])) + "]"

        return self.define(shape, bits, f"arith.constant dense<{nested(shape)}> : RESULT")

    def operand(self, shape, bits=None):
        """A constant, an earlier tensor, or a new input."""
        alike = [
            one for one in self.tensors if one.shape == tuple(shape) and bits in (None, one.bits)
        ]
        luck = self.random.random()
        if alike and luck < 0.7:
            return self.random.choice(alike)
        return (
            self.argument(shape, bits) if luck > 0.8 else self.constant(shape, bits or self.width())
        )

    def generic(self, operands, maps, shape, reductions, operation, combiner=None):
        bits = self.random.choice([self.width(), 32])
        loops = [f"d{loop}" for loop in range(len(shape) + reductions)]
        initial = (
            self.operand(shape, bits)
            if combiner
            else self.define(shape, bits, "tensor.empty() : RESULT")
        )
        body, values = [], []
        for position, one in enumerate(operands):
            cast = "trunci" if one.bits > bits else self.random.choice(["extsi", "extsi", "extui"])
            values.append(f"%a{position}" if one.bits == bits else f"%b{position}")
            if one.bits != bits:
                body.append(f"%b{position} = arith.{cast} %a{position} : i{one.bits} to i{bits}")
        body.append(f"%k = arith.constant {self.number(bits)} : i{bits}")
        body.append(f"%v = arith.{operation} {values[0]}, {[*values, '%k'][1]} : i{bits}")
        if combiner:
            body.append(f"%w = arith.{combiner} %out, %v : i{bits}")
        listed = ", ".join(
            f"affine_map<({', '.join(loops)}) -> ({', '.join(one)})>"
            for one in [*maps, loops[: len(shape)]]
        )
        names = ", ".join(one.name for one in operands)
        types = ", ".join(one.type for one in operands)
        kinds = ", ".join(['"parallel"'] * len(shape) + ['"reduction"'] * reductions)
        arguments = "".join(f"%a{position}: i{one.bits}, " for position, one in enumerate(operands))
        return self.define(
            shape,
            bits,
            f"linalg.generic {{indexing_maps = [{listed}], iterator_types = [{kinds}]}} "
            f"ins({names} : {types}) "
            f"outs({initial.name} : RESULT) {{\n^bb0({arguments}%out: i{bits}):\n"
            + "\n".join(body)
            + f"\nlinalg.yield %{'w' if combiner else 'v'} : i{bits}\n}} -> RESULT",
        )

    def combiner(self):
        return self.random.choice(["addi"] * 5 + ["maxsi", "minui", "xori", "subi"])

    def window(self, source):
        source = self.pad(source) if self.random.random() < 0.6 else source
        rank, shape, sizes, indices = len(source.shape), [], [], []
        for dim, extent in enumerate(source.shape):
            stride, dilation = self.random.choice([1, 1, 2, 3]), self.random.choice([1, 1, 2])
            sizes.append(self.random.randint(1, min(3, (extent - 1) // dilation + 1)))
            shape.append((extent - 1 - (sizes[-1] - 1) * dilation) // stride + 1)
            indices.append(f"d{dim} * {stride} + d{rank + 1 + dim} * {dilation}")
        filters = self.random.choice([1, 1, 2, 3, 4])
        weights = self.operand([filters, *sizes])
        maps = [indices, [f"d{loop}" for loop in range(rank, 2 * rank + 1)]]
        result = self.generic(
            [source, weights], maps, [*shape, filters], rank, "muli", self.combiner()
        )
        return self.collapse(result, [*shape[:-1], shape[-1] * filters])

    def collapse(self, source, shape):
        groups = [[dim] for dim in range(len(shape) - 1)] + [
            [*range(len(shape) - 1, len(source.shape))]
        ]
        return self.define(
            shape,
            source.bits,
            f"tensor.collapse_shape {source.name} {groups} : {source.type} into RESULT",
        )

    def pad(self, source):
        low, high = ([self.random.choice([0, 0, 1, 1, 2]) for _ in source.shape] for _ in range(2))
        self.count += 1
        fill, places = f"%fill{self.count}", ", ".join(f"%i{dim}: index" for dim in range(len(low)))
        self.lines.append(f"{fill} = arith.constant {self.number(source.bits)} : i{source.bits}")
        return self.define(
            [sum(parts) for parts in zip(source.shape, low, high, strict=True)],
            source.bits,
            f"tensor.pad {source.name} low{low} high{high} {{\n^bb0({places}):\n"
            f"tensor.yield {fill} : i{source.bits}\n}} : {source.type} to RESULT",
        )

    def slice(self, source):
        offsets = [self.random.randrange((extent + 1) // 2) for extent in source.shape]
        strides = [self.random.choice([1, 1, 2]) for _ in source.shape]
        sizes = [
            self.random.randint(1, (extent - 1 - offset) // stride + 1)
            for extent, offset, stride in zip(source.shape, offsets, strides, strict=True)
        ]
        text = f"tensor.extract_slice {source.name}{offsets} {sizes} {strides}"
        return self.define(sizes, source.bits, f"{text} : {source.type} to RESULT")

    def reshape(self, source):
        size = math.prod(source.shape)
        flat = self.collapse(source, [size]) if len(source.shape) > 1 else source
        rows = self.random.choice([rows for rows in range(1, size + 1) if size % rows == 0])
        shape = [rows, size // rows]
        text = f"tensor.expand_shape {flat.name} [[0, 1]] output_shape {shape}"
        return self.define(shape, source.bits, f"{text} : {flat.type} into RESULT")

    def concat(self, source):
        dim, shape = self.random.randrange(len(source.shape)), list(source.shape)
        shape[dim] = self.random.choice([shape[dim], 1, 2])
        other = self.operand(shape, source.bits)
        shape[dim] += source.shape[dim]
        text = f"tensor.concat dim({dim}) {source.name}, {other.name}"
        return self.define(shape, source.bits, f"{text} : ({source.type}, {other.type}) -> RESULT")

    def elementwise(self, source):
        loops = [f"d{dim}" for dim in range(len(source.shape))]
        kept = [dim for dim in range(len(loops)) if self.random.random() < 0.8]
        other = self.operand([source.shape[dim] for dim in kept]) if kept else source
        maps = [loops, [loops[dim] for dim in kept] or loops]
        operation = self.random.choice(["addi", "subi", "muli", "maxsi", "minui", "andi", "shrsi"])
        return self.generic([source, other], maps, source.shape, 0, operation)

    def reduce(self, source):
        source = source if len(source.shape) > 1 else self.reshape(source)
        order = self.random.sample(range(len(source.shape)), len(source.shape))
        shape = [source.shape[order.index(loop)] for loop in range(len(order) - 1)]
        return self.generic(
            [source], [[f"d{loop}" for loop in order]], shape, 1, "xori", self.combiner()
        )

    def contract(self, source):
        rank, columns = len(source.shape), self.random.choice([1, 2, 4, 7])
        maps = [[*(f"d{dim}" for dim in range(rank - 1)), f"d{rank}"], [f"d{rank}", f"d{rank - 1}"]]
        operands = [source, self.operand([source.shape[-1], columns])]
        return self.generic(operands, maps, [*source.shape[:-1], columns], 1, "muli", "addi")

    def scramble(self, source):
        """Transposes, and reverses, repeats or rotates each dimension."""
        order = self.random.sample(range(len(source.shape)), len(source.shape))
        shape, indices = [0] * len(order), []
        for extent, loop in zip(source.shape, order, strict=True):
            index, factor = self.random.choice(
                [
                    ("d", 1),
                    ("d", 1),
                    (f"{extent - 1} - d", 1),
                    ("d floordiv 2", 2),
                    (f"d mod {extent}", 2),
                ]
            )
            shape[loop] = extent * factor
            indices.append(" ".join(f"d{loop}" if word == "d" else word for word in index.split()))
        return self.generic([source], [indices], shape, 0, "addi")
