"""MLIR text for small networks of 8-bit layers."""

import numpy as np


def tensor(shape, bits=8):
    return "tensor<" + "".join(f"{extent}x" for extent in shape) + f"i{bits}>"


class Network:
    """Each method takes a (name, shape) pair, and gives one for its result."""

    def __init__(self, *shape):
        self.input = ("%image", (1, *shape))
        self._lines = []
        self._random = np.random.default_rng(0)

    def text(self, *results):
        types = ", ".join(tensor(shape) for _, shape in results)
        return "\n".join(
            [
                f"func.func @network(%image: {tensor(self.input[1])}) -> ({types}) {{",
                "%fill = arith.constant 3 : i8",
                *self._lines,
                f"return {', '.join(name for name, _ in results)} : {types}\n}}",
            ]
        )

    def pad(self, source, rows, columns):
        name, shape = source
        sides = [0, rows, columns, 0]
        padded = tuple(extent + 2 * side for extent, side in zip(shape, sides, strict=True))
        body = "^bb0(%a: index, %b: index, %c: index, %d: index): tensor.yield %fill : i8"
        text = f"tensor.pad {name} low{sides} high{sides} {{ {body} }}"
        return self._add(f"{text} : {tensor(shape)} to {tensor(padded)}"), padded

    def conv(self, source, rows, columns, filters, stride=1):
        _, height, width, channels = source[1]
        shape = (1, (height - rows) // stride + 1, (width - columns) // stride + 1, filters)
        op = f"linalg.conv_2d_nhwc_hwcf {{strides = dense<{stride}> : tensor<2xi64>}}"
        return self._layer(op, source, (rows, columns, channels, filters), shape)

    def dense(self, source, outputs):
        name, shape = source
        flat = (1, int(np.prod(shape)))
        text = (
            f"tensor.collapse_shape {name} [[0], [1, 2, 3]] : {tensor(shape)} into {tensor(flat)}"
        )
        return self._layer(
            "linalg.matmul", (self._add(text), flat), (flat[1], outputs), (1, outputs)
        )

    def add(self, a, b):
        return self._add(f"arith.addi {a[0]}, {b[0]} : {tensor(a[1])}"), a[1]

    def _layer(self, op, source, weight_shape, shape):
        wide, data = tensor(shape, 32), self._random.bytes(int(np.prod(weight_shape))).hex()
        weights = self._add(f'arith.constant dense<"0x{data}"> : {tensor(weight_shape)}')
        zeros, shift = (self._add(f"arith.constant dense<{n}> : {wide}") for n in (0, 7))
        operands = f"{source[0]}, {weights} : {tensor(source[1])}, {tensor(weight_shape)}"
        sums = self._add(f"{op} ins({operands}) outs({zeros} : {wide}) -> {wide}")
        scaled = self._add(f"arith.shrsi {sums}, {shift} : {wide}")
        return self._add(f"arith.trunci {scaled} : {wide} to {tensor(shape)}"), shape

    def _add(self, text):
        self._lines.append(f"%{len(self._lines)} = {text}")
        return f"%{len(self._lines) - 1}"
