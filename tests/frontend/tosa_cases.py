"""Small TOSA programs, each in the form of MLIR 19 and in that of TOSA 1.0."""

import numpy as np

from tests.frontend.case_text import tensor


class Program:
    """Its values are pairs of a name and a type."""

    def __init__(self, is_new):
        self.is_new, self._arguments, self._lines = is_new, [], []
        self._random = np.random.default_rng(1)

    def text(self, *results):
        arguments = ", ".join(": ".join(argument) for argument in self._arguments)
        names, types = (", ".join(side) for side in zip(*results, strict=True))
        head = f"func.func @kernel({arguments}) -> ({types}) {{"
        return "\n  ".join([head, *self._lines, f"return {names} : {types}"]) + "\n}\n"

    def input(self, shape, element="i8"):
        self._arguments.append((f"%x{len(self._arguments)}", tensor(shape, element)))
        return self._arguments[-1]

    def _add(self, text, type):
        self._lines.append(f"%{len(self._lines)} = {text} -> {type}")
        return f"%{len(self._lines) - 1}", type

    def op(self, name, operands, shape, element="i8", **attributes):
        names, types = (", ".join(side) for side in zip(*operands, strict=True))
        entries = ", ".join(f"{key} = {_spelled(value)}" for key, value in attributes.items())
        return self._add(f"tosa.{name} {names} {{{entries}}} : ({types})", tensor(shape, element))

    def const(self, values, element="i8"):
        values = np.asarray(values)
        type = tensor(values.shape, element)
        entry = f"value{'s' * self.is_new} = dense<{values.tolist()}> : {type}"
        return self._add(f'"tosa.const"() <{{{entry}}}> : ()', type)

    def random(self, shape, element="i8", reach=128):
        return self.const(self._random.integers(-reach, reach, shape), element)

    def extents(self, values):
        entry = f"values = dense<{values}> : tensor<{len(values)}xindex>"
        return self._add(f"tosa.const_shape {{{entry}}} : ()", f"!tosa.shape<{len(values)}>")

    def shaped(self, name, x, shape, element="i8", mode=None, **lists):
        more = {"mode": mode} if mode else {}
        if self.is_new:
            return self.op(name, [x, *map(self.extents, lists.values())], shape, element, **more)
        return self.op(name, [x], shape, element, **lists, **more)

    def quantized(self, name, operands, shape, element, kind, zero_points, **attributes):
        if self.is_new:
            operands = [*operands, *(self.const([number]) for number in zero_points.values())]
            attributes |= {"acc_type": "i32"} if kind == "conv" else {}
        else:
            entries = ", ".join(f"{key} = {number}" for key, number in zero_points.items())
            attributes["quantization_info"] = f"#tosa.{kind}_quant<{entries}>"
        return self.op(name, operands, shape, element, **attributes)

    def conv(self, name, x, weights, shape, weight_zp=0, **attributes):
        operands = [x, weights, self.random(shape[-1:], "i32", 5000)]
        zero_points = {"input_zp": -9, "weight_zp": weight_zp}
        return self.quantized(name, operands, shape, "i32", "conv", zero_points, **attributes)

    def rescale(self, x, shape, types, multiplier, shift, zero_points=(0, 0), twice=False):
        flags = {"scale32": True, "per_channel": len(shift) > 1}
        if self.is_new:
            operands = [x, self.const(multiplier, "i32"), self.const(shift)]
            for number, type in zip(zero_points, types, strict=True):
                operands.append(self.const([number - 256 * (number > 127)], type.lstrip("u")))
            flags["rounding_mode"] = '"DOUBLE_ROUND"' if twice else '"SINGLE_ROUND"'
            flags |= {"input_unsigned": types[0] == "ui8", "output_unsigned": types[1] == "ui8"}
            return self.op("rescale", operands, shape, types[1], **flags)
        flags |= {"input_zp": f"{zero_points[0]} : i32", "output_zp": f"{zero_points[1]} : i32"}
        flags |= {"multiplier": _array(multiplier, "i32"), "shift": _array(shift, "i8")}
        return self.op("rescale", [x], shape, types[1], double_round=twice, **flags)

    def clamp(self, x, shape, low, high, element="i8"):
        if self.is_new:
            ends = {"min_val": f"{low} : {element}", "max_val": f"{high} : {element}"}
        else:
            ends = {"min_int": low, "max_int": high, "min_fp": "0.0 : f32", "max_fp": "0.0 : f32"}
        return self.op("clamp", [x], shape, element, **ends)

    def mul(self, x, y, shape, shift=0):
        if self.is_new:
            return self.op("mul", [x, y, self.const([shift])], shape, "i32")
        return self.op("mul", [x, y], shape, "i32", shift=f"{shift} : i8")


def _array(values, element="i64"):
    return f"array<{element}: {', '.join(map(str, values))}>"


def _spelled(value):
    if isinstance(value, bool):
        return str(value).lower()
    return _array(value) if isinstance(value, list) else value


def convolution(p):
    x, shape = p.input((1, 6, 7, 3)), (1, 4, 5, 4)
    window = {"pad": [1, 2, 0, 2], "stride": [2, 1], "dilation": [1, 2]}
    sums = p.conv("conv2d", x, p.random((4, 3, 3, 3)), shape, **window)
    multipliers = [1288495350, 1133757147, 2033833852, 1073741824]
    scaled = p.rescale(sums, shape, ("i32", "i8"), multipliers, [39, 40, 41, 38], (0, -20), True)
    return sums, p.clamp(scaled, shape, -20, 100)


def convolution_by_a_stream(p):
    window = {"pad": [1, 0, 1, 0], "stride": [1, 1], "dilation": [1, 1]}
    x, weights = p.input((1, 3, 3, 2)), p.input((3, 2, 2, 2))
    return [p.conv("conv2d", x, weights, (1, 3, 3, 3), weight_zp=5, **window)]


def depthwise(p):
    window = {"pad": [1, 1, 1, 1], "stride": [2, 2], "dilation": [1, 1]}
    x, weights = p.input((1, 5, 5, 3)), p.random((3, 3, 3, 2))
    return [p.conv("depthwise_conv2d", x, weights, (1, 3, 3, 6), weight_zp=3, **window)]


def transposed_convolution(p):
    x, weights, shape = p.input((1, 3, 4, 2)), p.random((3, 3, 2, 2)), (1, 7, 11, 3)
    more = {} if p.is_new else {"out_shape": list(shape)}
    window = {"out_pad": [0, 0, 0, 0], "stride": [2, 3], **more}
    return [p.conv("transpose_conv2d", x, weights, shape, **window)]


def matrix_products(p):
    x, y = p.input((2, 3, 4)), p.input((2, 4, 5))
    results = [p.quantized("matmul", [x, y], (2, 3, 5), "i32", "matmul", {"a_zp": 7, "b_zp": -2})]
    if not p.is_new:
        return [*results, p.conv("fully_connected", p.input((2, 6)), p.random((3, 6)), (2, 3))]
    rows = p.shaped("reshape", p.input((2, 6)), (2, 1, 1, 6), new_shape=[2, 1, 1, 6])
    window = {"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1]}
    sums = p.conv("conv2d", rows, p.random((3, 1, 1, 6)), (2, 1, 1, 3), **window)
    return [*results, p.shaped("reshape", sums, (2, 3), "i32", new_shape=[2, 3])]


def rescalings(p):
    """These multipliers make many ties, at which the two roundings differ."""
    shape = (512, 2)
    x, results = p.input(shape, "i16"), []
    x = p.op("cast", [x], shape, "i32")
    for twice in (False, True):
        for multiplier, shift in (
            ([1 << 30], [38]),
            ([1518500250], [39]),
            ([1 << 30] * 2, [32, 39]),
        ):
            for to, zero_point in (("i8", 3), ("i16", 0)):
                types = ("i32", to)
                results.append(
                    p.rescale(x, shape, types, multiplier, shift, (0, zero_point), twice)
                )
    return results


def unsigned_ends(p):
    x = p.rescale(p.input((64,), "ui8"), (64,), ("ui8", "i8"), [1 << 30], [30], (200, 60))
    return [p.rescale(x, (64,), ("i8", "ui8"), [1518500250], [31], (-4, 130))]


def residual_sum(p):
    shape, wide = (4, 8), ("i8", "i32")
    x = p.rescale(p.input(shape), shape, wide, [1 << 30], [11], (5, 0))
    y = p.rescale(p.input((1, 8)), (1, 8), wide, [1431655765], [12], (-128, 0))
    totals = [p.op(name, [x, y], shape, "i32") for name in ("add", "sub")]
    return [
        p.rescale(one, shape, ("i32", "i8"), [1717986918], [50], (0, 9), True) for one in totals
    ]


def products(p):
    x, y, shape = p.input((32,)), p.input((32,)), (32,)
    a, b = (p.op("cast", [p.input(shape, "i16")], shape, "i32") for _ in range(2))
    c = p.input(shape, "i32")
    return p.mul(x, y, shape), p.mul(a, b, shape, 7), p.mul(c, c, shape), p.mul(c, a, shape, 31)


def poolings(p):
    x, zero_points = p.input((1, 6, 5, 2)), {"input_zp": -7, "output_zp": 11}
    padded = {"kernel": [3, 2], "stride": [2, 1], "pad": [1, 0, 1, 1]}
    whole = {"kernel": [6, 5], "stride": [1, 1], "pad": [0] * 4}
    means = [
        p.quantized("avg_pool2d", [x], shape, "i8", "unary", zero_points, acc_type="i32", **window)
        for shape, window in (((1, 3, 6, 2), padded), ((1, 1, 1, 2), whole))
    ]
    return [p.op("max_pool2d", [x], (1, 3, 6, 2), **padded), *means]


def movement(p):
    x = p.input((2, 3, 4))
    if p.is_new:
        turned = p.op("transpose", [x], (4, 2, 3), perms=_array([2, 0, 1], "i32"))
        padded = p.op("pad", [x, p.extents([0, 1, 2, 0, 1, 1]), p.const([-5])], (3, 5, 6))
    else:
        turned = p.op("transpose", [x, p.const([2, 0, 1], "i32")], (4, 2, 3))
        widths = p.const([[0, 1], [2, 0], [1, 1]], "i32")
        padded = p.quantized("pad", [x, widths], (3, 5, 6), "i8", "pad", {"input_zp": -5})
    part = p.shaped("slice", x, (2, 2, 4), start=[0, 1, 0], size=[2, 2, 4])
    return [
        p.shaped("reshape", turned, (6, 4), new_shape=[6, 4]),
        padded,
        p.op("concat", [x, part, x], (2, 8, 4), axis="1 : i32"),
        p.op("reverse", [x], (2, 3, 4), axis="2 : i32"),
        p.shaped("tile", x, (2, 6, 8), multiples=[1, 2, 2]),
        p.op("identity", [x], (2, 3, 4)),
    ]


def tables(p):
    x, y = p.input((64,)), p.input((64,), "i16")
    places = p.op("bitwise_and", [p.input((2, 5), "i32"), p.const([[3]], "i32")], (2, 5), "i32")
    return [
        p.op("table", [x, p.random((256,))], (64,)),
        p.op("table", [y, p.random((513,), "i16", 16000)], (64,), "i32"),
        p.op("gather", [p.random((2, 4, 3)), places], (2, 5, 3)),
    ]


def reductions(p):
    x, axis = p.input((6, 40)), {"axis": "1 : i32"}
    wide, truths = p.op("cast", [x], (6, 40), "i32"), p.op("cast", [x], (6, 40), "i1")
    return [
        p.op("argmax", [x], (6,), "i32", **axis),
        p.op("reduce_sum", [wide], (1, 40), "i32", axis="0 : i32"),
        *(p.op(f"reduce_{name}", [x], (6, 1), **axis) for name in ("max", "min")),
        *(p.op(f"reduce_{name}", [truths], (6, 1), "i1", **axis) for name in ("any", "all")),
    ]


def bits(p):
    shape = (48,)
    x, y = p.input(shape, "i32"), p.input(shape, "i32")
    amount = p.op("bitwise_and", [y, p.const([31], "i32")], shape, "i32")
    odd = p.op(
        "bitwise_or",
        [p.op("cast", [p.input(shape)], shape, "i32"), p.const([1], "i32")],
        shape,
        "i32",
    )
    small = p.op("logical_right_shift", [x, amount], shape, "i32")
    pairs = ("add", "maximum", "minimum", "bitwise_xor")
    return [
        *(p.op(name, [x, y], shape, "i32") for name in pairs),
        *(p.op(name, [small], shape, "i32") for name in ("abs", "clz", "bitwise_not")),
        *(
            p.op("arithmetic_right_shift", [x, amount], shape, "i32", round=r)
            for r in (False, True)
        ),
        p.op("logical_left_shift", [x, amount], shape, "i32"),
        p.op("intdiv" if p.is_new else "int_div", [x, odd], shape, "i32"),
        p.op("cast", [x], shape, "i8"),
    ]


def choices(p):
    shape, zero_points = (48,), {"input_zp": 20, "output_zp": 30}
    x, y = p.input(shape, "i32"), p.input(shape, "i32")
    a, b, c = (p.op(name, [x, y], shape, "i1") for name in ("equal", "greater", "greater_equal"))
    b = p.op("logical_not", [b], shape, "i1")
    return [
        *(p.op(f"logical_{name}", [b, c], shape, "i1") for name in ("and", "or", "xor")),
        p.op("cast", [a], shape, "i8"),
        p.op("select", [b, x, y], shape, "i32"),
        p.quantized("negate", [p.input(shape)], shape, "i8", "unary", zero_points),
    ]


def resizing(p):
    x = p.input((1, 3, 4, 2))
    doubled = {"scale": [4, 2, 4, 2], "offset": [0, 0], "border": [2, 2]}
    uneven = {"scale": [3, 2, 5, 3], "offset": [0, 0], "border": [0, 0]}
    return [
        p.shaped("resize", x, shape, element, mode, **sizes)
        for shape, sizes in (((1, 6, 8, 2), doubled), ((1, 4, 6, 2), uneven))
        for element, mode in (("i8", '"NEAREST_NEIGHBOR"'), ("i32", '"BILINEAR"'))
    ]


def float_ends(p):
    x, shape = p.input((32,), "f32"), (32,)
    codes = p.op("cast", [p.op("add", [x, p.op("abs", [x], shape, "f32")], shape, "f32")], shape)
    reals = p.op("cast", [p.input(shape)], shape, "f32")
    return codes, reals, *(p.op(name, [x], shape, "f32") for name in ("floor", "reciprocal"))


def _texts(case):
    programs = [Program(is_new) for is_new in (False, True)]
    return [program.text(*case(program)) for program in programs]


CASES = {
    case.__name__: _texts(case)
    for case in (
        *(convolution, convolution_by_a_stream, depthwise, transposed_convolution),
        *(matrix_products, rescalings, unsigned_ends, residual_sum, products, poolings),
        *(movement, tables, reductions, bits, choices, resizing, float_ends),
    )
}
