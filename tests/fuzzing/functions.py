"""Random Python kernels on integers, one NumPy expression a line."""

import math
from typing import NamedTuple

import numpy as np

from tests.fuzzing.exact import evaluate
from tests.fuzzing.scalars import listed

_WIDTHS = [8, 8, 8, 1, 2, 3, 5, 12, 16, 19, 32, 47, 62]
_MOST_BITS = 63
_MOST_ELEMENTS = 150


class Variable(NamedTuple):
    name: str
    shape: tuple
    bits: int
    """A bound on those of its magnitude."""

    def __str__(self):
        return self.name


class Function:
    def __init__(self, choices):
        self.choices, self.largest = choices, 1
        self._parameters, self._lines, self._zeros, self._variables = [], [], {}, []

    def text(self):
        self._input([self.choices.pick([1, 2, 3, 4, 5, 6, 8]) for _ in self.choices.repeat(1, 3)])
        steps = [self._binary] * 5 + [self._unary, self._move, self._move, self._reduce] * 2
        steps += [self._pattern, self._gather, self._pairs, self._rounded]
        unread = []
        for _ in self.choices.repeat(1, 5):
            source = self.choices.pick(self._variables[-1:] * 4 + self._variables)
            unread = [one for one in unread if one != source]
            if math.prod(source.shape) > _MOST_ELEMENTS:
                source = self._define(f"{source}.ravel()[: {_MOST_ELEMENTS // 3}]", source.bits)
            unread.append(self.choices.pick([*steps, self._layer, self._layer])(source))
        head = ["import numpy as np", "", "from laksa_hls import ops", "", ""]
        head.append(f"def kernel({listed(self._parameters)}):")
        return "\n".join([*head, *self._lines, f"    return {listed(unread)}\n"])

    def _type(self):
        bits = self.choices.pick(_WIDTHS)
        return f"ops.{self.choices.pick(['signed', 'unsigned'])}({bits})", bits

    def _add(self, name, zeros, bits):
        self._zeros[name], self.largest = zeros, max(self.largest, zeros.size)
        self._variables.append(Variable(name, zeros.shape, bits))
        return self._variables[-1]

    def _input(self, shape):
        name, (type, bits) = f"x{len(self._zeros)}", self._type()
        self._parameters.append(f"{name}: {type}{[*shape]}")
        return self._add(name, np.zeros(shape, object), bits)

    def _define(self, expression, bits):
        if bits > _MOST_BITS:
            type, bits = self._type()
            expression = f"np.astype({expression}, {type})"
        self._lines.append(f"    {(name := f't{len(self._zeros)}')} = {expression}")
        return self._add(name, evaluate(expression, self._zeros), bits)

    def _constant(self, shape):
        random, bits = self.choices.bulk(), self.choices.pick([2, 4, 8, 8, 16, 33])
        low = -(2 ** (bits - 1)) * self.choices.below(2)
        high = low + 2**bits - 1
        low, high = (-1, 1) if shape[1:] and self.choices.chance(25) else (low, high)
        numbers = [
            random.choice([low, high, *[random.randint(low, high)] * 3]) if random else 1
            for _ in range(math.prod(shape))
        ]
        text = f"np.array({np.reshape(numbers, shape).tolist()})" if shape else f"({numbers[0]})"
        return Variable(text, tuple(shape), bits)

    def _other(self, x):
        """Something that broadcasts to `x`."""
        shape = x.shape[self.choices.below(len(x.shape)) :]
        match self.choices.pick(["number", "number", "table", "input", "earlier", "earlier"]):
            case "number":
                return self._constant(())
            case "table":
                return self._constant(shape)
            case "input":
                return self._input(shape)
        return self.choices.pick([one for one in self._variables if one.shape in (shape, x.shape)])

    def _pick(self, options):
        return self._define(*self.choices.pick(options))

    def _binary(self, x):
        a, b = self.choices.pick([pair := (x, self._other(x)), pair[::-1]])
        most, order = max(a.bits, b.bits), self.choices.pick(["<", "<=", "==", "!=", ">", ">="])
        amount = f"({b} & {self.choices.pick([1, 7, 15])})"
        return self._pick(
            [
                *((f"{a} {operator} {b}", most + 1) for operator in "+-+-&|^"),
                *[(f"{a} * {b}", a.bits + b.bits)] * 3,
                *((f"np.{name}({a}, {b})", most) for name in ("maximum", "minimum")),
                *((f"np.{name}({a}, {b})", most) for name in ("floor_divide", "remainder")),
                (f"{a} >> {amount}", a.bits),
                (f"{a} << {amount}", a.bits + 15),
                (f"np.where({a} {order} {b}, {b}, {x} - 1)", most + 1),
                (f"({a} {order} {b}) + {x}", x.bits + 1),
            ]
        )

    def _unary(self, x):
        (type, bits), table = self._type(), self._constant([self.choices.pick([3, 4, 16])])
        low, high = -self.choices.below(200), self.choices.below(300)
        shift = self.choices.between(1, 20)
        scale = f"multiplier={self.choices.below(1 << 10)}, shift={shift}, zero_point={low // 2}"
        return self._pick(
            [
                *((f"{sign}({x})", x.bits + 1) for sign in ("-", "~", "abs")),
                (f"{x} ** 2", 2 * x.bits),
                (f"{x} >> {shift}", x.bits),
                (f"np.astype({x}, {type})", bits),
                (f"np.clip({x}, {low}, {high})", 9),
                (f"ops.take({table}, {x})", table.bits),
                *[(f"ops.requantize({x}, {scale})", 8)] * (x.bits < 50),
            ]
        )

    def _move(self, x):
        choices, axis = self.choices, self.choices.below(len(x.shape))
        size, lead = x.shape[axis], ":, " * axis
        widths = [(choices.below(3), choices.below(3)) for _ in x.shape]
        mode = choices.pick(["edge", "reflect", "symmetric", "wrap"])
        window = f"ops.sliding_window_view({x}, {choices.between(1, min(size, 3))}, {axis})"
        texts = [
            f"{x}[{lead}{choices.below(size)} :: {choices.pick([1, 2, -1, -2])}]",
            f"{x}[{lead}{[choices.below(size) for _ in range(3)]}]",
            f"{x}[{lead}{size // 2} :] - {x}[{lead}: {size - size // 2}]",
            f"np.transpose({x}, {choices.order(len(x.shape))})",
            f"{x}.reshape({size}, -1)",
            f"np.roll({x}, {choices.between(1, 3)}, {axis})",
            f"np.repeat({x}, 2, {axis})",
            f"np.take({x}, {[choices.below(size) for _ in choices.repeat(1, 9)]}, {axis})",
            f"np.concatenate([{x}, ~{x}], {axis})",
            f"np.stack([{x}, {x} >> 1], -1).reshape(-1, 2)",
            f"np.pad({x}, {widths}, constant_values={choices.pick([0, -1, 200])})",
            f"np.pad({x}, {widths}, {mode!r})",
            f"{window}.{choices.pick(['sum', 'max'])}(-1)",
        ]
        return self._define(choices.pick(texts), max(x.bits + 2, 8))

    def _pattern(self, x):
        """Meets a constant that repeats, and an element beside its padded neighbours."""
        x = self._define(f"np.tile({x}.ravel()[:9], (11, 2))", x.bits)
        tile = self._constant([self.choices.between(1, 3) for _ in x.shape])
        pattern = f"np.tile({tile}, {x.shape})[: {x.shape[0]}, : {x.shape[1]}]"
        mode = self.choices.pick(["constant", "edge", "reflect"])
        framed = self._define(f"np.pad({x}, 1, {mode!r})", x.bits)
        chosen = f"np.where({pattern} > 0, {x}, {framed}[2:, 1:-1] - {framed}[1:-1, :-2])"
        return self._pick([(chosen, x.bits + 1), (f"{x} + {pattern}", max(x.bits, tile.bits) + 1)])

    def _gather(self, x):
        """Neighbours at positions that only move forward, as a scaler has them."""
        x = self._define(f"np.tile({x}.ravel()[:12], (7, 2))", x.bits)
        rows, columns = (
            [at for at in range(size - 1) if self.choices.chance(60)] or [0] for size in x.shape
        )
        rows, columns = f"np.int64({rows})", f"np.int64({columns})"
        texts = [
            f"{x}[{rows}] - {x}[{rows} + 1]",
            f"{x}[:, {columns}] - {x}[:, {columns} + 1]",
            f"{x}[np.ix_({rows}, {columns})] - {x}[np.ix_({rows} + 1, {columns} + 1)]",
        ]
        return self._define(self.choices.pick(texts), x.bits + 1)

    def _pairs(self, x):
        """Butterflies, whose results have several readers and are stacked again."""
        x = self._define(
            f"np.tile({x}.ravel()[:1], 16) ^ np.tile({x}.ravel(), 16)[:16]", x.bits + 1
        )
        if self.choices.chance(20):
            return self._define(f"np.sort({x})", x.bits)
        for _ in self.choices.repeat(1, 2):
            pairs = self._define(f"{x}.reshape(-1, 2, {self.choices.pick([1, 2, 8])})", x.bits)
            a, b = (self._define(f"{pairs}[:, {side}]", x.bits) for side in (0, 1))
            low = self._define(f"{a} - {b}", x.bits + 1)
            x = self._define(f"np.stack([({a} + {b}) ^ {low}, {low} >> 1], 1).ravel()", x.bits + 2)
        return x

    def _rounded(self, x):
        x = self._define(f"np.astype({x}, ops.signed(14))", 14)
        rounding = self.choices.pick(["round", "floor", "ceil", "trunc"])
        scaled = f"{x} / {self.choices.pick([2, 32, 3, 10, -6])} + {self.choices.pick([0, 0.5])}"
        return self._define(f"np.astype(np.{rounding}({scaled}), ops.signed(16))", 16)

    def _reduce(self, x):
        axis, weights = self.choices.below(len(x.shape)), self._constant([x.shape[-1], 3])
        along, size = (
            f"{axis}, keepdims={len(x.shape) == 1 or self.choices.chance(50)}",
            x.shape[axis],
        )
        other = self._other(x)
        return self._pick(
            [
                (f"{x}.sum({along})", x.bits + size.bit_length()),
                (f"({x} * {other}).sum({along})", x.bits + other.bits + size.bit_length()),
                *((f"{x}.{name}({along})", x.bits) for name in ("max", "min")),
                *((f"np.{name}({x}, {along})", 8) for name in ("argmax", "argmin")),
                (f"{x} @ {weights}", x.bits + weights.bits + x.shape[-1].bit_length()),
                *[(f"np.sort({x}, {axis})", x.bits), (f"{x}.prod({along})", x.bits * size)]
                * (size < 6),
            ]
        )

    def _layer(self, x):
        if len(x.shape) != 3:
            x = self._define(f"{x}.reshape({x.shape[0]}, -1, 1)", x.bits)
        padding, dilation = self.choices.pick(["valid", "same"]), self.choices.pick([1, 1, 2])
        most = [3 if padding == "same" else (size - 1) // dilation + 1 for size in x.shape[:2]]
        window = [self.choices.between(1, min(one, 3)) for one in most]
        weights = self._constant([*window, x.shape[2], self.choices.between(1, 3)])
        sliding = f"strides={self.choices.pick([1, 1, 2, 3])}, padding={padding!r}"
        bits = x.bits + weights.bits + math.prod(weights.shape).bit_length()
        return self._pick(
            [
                (f"ops.max_pool2d({x}, {window}, {sliding})", x.bits),
                (f"ops.sum_pool2d({x}, {window}, {sliding})", x.bits + 4),
                *[(f"ops.conv2d({x}, {weights}, {sliding}, dilation={dilation})", bits)] * 2,
            ]
        )
