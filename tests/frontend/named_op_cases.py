"""Small programs that between them use every supported operation on tensors.

Shapes are taken from the operations' names, not from the compiler's table, so that upstream MLIR
can judge the table by them.
"""

import re
from collections.abc import Sequence

from tests.frontend.case_text import constant, function, named, pointwise, tensor
from tests.frontend.tensor_op_cases import TENSOR_CASES

CASES: dict[str, str] = dict(TENSOR_CASES)


def _add(name: str, inputs: Sequence[str], results: Sequence[str], body: str) -> None:
    CASES[name] = function(inputs, results, body)


# Elementwise operations and data movement

_BYTES, _WORDS, _FLAGS = "tensor<3x4xi8>", "tensor<3x4xi16>", "tensor<3x4xi1>"
_UNSIGNED = "{cast = #linalg.type_fn<cast_unsigned>}"

for _op in ("add", "sub", "mul", "div", "div_unsigned", "max", "min"):
    CASES[_op] = named(_op, [_BYTES, _BYTES], _BYTES)
for _op in ("add", "sub", "mul", "div", "max_signed", "min_signed", "max_unsigned", "min_unsigned"):
    CASES[f"elementwise_{_op}"] = named(
        f"elementwise kind=#linalg.elementwise_kind<{_op}>", [_BYTES, _BYTES], _BYTES
    )
CASES |= {
    "abs": named("abs", [_BYTES], _BYTES),
    "square": named("square", [_BYTES], _BYTES),
    "add_booleans": named("add", [_FLAGS, _FLAGS], _FLAGS),
    "mul_booleans": named("mul", [_FLAGS, _FLAGS], _FLAGS),
    "select": named("select", [_FLAGS, _BYTES, _BYTES], _BYTES),
    "elementwise_maps": named(
        "elementwise kind=#linalg.elementwise_kind<sub> indexing_maps = ["
        "affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>]",
        ["tensor<4x3xi8>", "tensor<4xi8>"],
        _BYTES,
    ),
    "elemwise_unary": named("elemwise_unary {fun = #linalg.unary_fn<abs>}", [_BYTES], _WORDS),
    "elemwise_binary": named("elemwise_binary", [_BYTES, _WORDS], _WORDS),
    "elemwise_binary_unsigned": named(
        "elemwise_binary {fun = #linalg.binary_fn<mul>, cast = #linalg.type_fn<cast_unsigned>}",
        [_BYTES, "i8"],
        _WORDS,
    ),
    "fill": named("fill", ["i8"], _BYTES),
    "copy": named("copy", [_BYTES], _WORDS),
    "copy_unsigned": named(f"copy {_UNSIGNED}", [_BYTES], _WORDS),
    "copy_truncating": named("copy", [_WORDS], _BYTES),
    "transpose": named(
        "transpose", ["tensor<2x3x4xi8>"], "tensor<3x4x2xi8>", "permutation = [1, 2, 0]"
    ),
    "broadcast": named("broadcast", ["tensor<3xi8>"], "tensor<2x3x4xi8>", "dimensions = [0, 2]"),
    "map_short": named("map { arith.subi }", [_BYTES, _BYTES], _BYTES, ""),
    "map_short_attributes": named(
        "map { arith.cmpi {predicate = 6 : i64} }", [_BYTES, _BYTES], _FLAGS, ""
    ),
    "map": named(
        "map",
        [_BYTES, _WORDS],
        _WORDS,
        """(%x: i8, %y: i16) {
            %wide = arith.extui %x : i8 to i16
            %mixed = arith.xori %wide, %y : i16
            linalg.yield %mixed : i16
        }""",
    ),
    "reduce_short": named(
        "reduce { arith.maxsi }", ["tensor<2x3x4xi8>"], "tensor<3xi8>", "dimensions = [0, 2]"
    ),
    "reduce_short_in_order": named(
        "reduce { arith.subi }", [_BYTES], "tensor<3xi8>", "dimensions = [1]"
    ),
    "reduce": named(
        "reduce",
        [_BYTES],
        "tensor<i32>",
        """dimensions = [0, 1] (%x: i8, %sum: i32) {
            %wide = arith.extsi %x : i8 to i32
            %next = arith.addi %sum, %wide : i32
            linalg.yield %next : i32
        }""",
    ),
}
_add(
    "reduce_pair",
    [_BYTES, _BYTES],
    ["tensor<4xi8>"] * 2,
    f"""
    %zero = arith.constant dense<0> : tensor<4xi8>
    %r0, %r1 = linalg.reduce ins(%a, %b : {_BYTES}, {_BYTES})
        outs(%zero, %zero : tensor<4xi8>, tensor<4xi8>) dimensions = [0]
        (%x: i8, %y: i8, %most: i8, %sum: i8) {{
      %0 = arith.maxui %x, %most : i8
      %1 = arith.addi %y, %sum : i8
      linalg.yield %0, %1 : i8, i8
    }}""",
)

# Contractions

_SIZES = {"b": 2, "m": 3, "n": 4, "k": 5, "M": 2, "N": 3, "K": 2}


def _product(op: str, layouts: str, scalars: int = 0) -> str:
    *inputs, output = ([_SIZES[axis] for axis in layout] for layout in layouts.split(","))
    factors = [tensor(shape, "i8") for shape in inputs]
    return named(op, factors + ["i32"] * scalars, tensor(output, "i32"))


def _maps(loops: str, layouts: str) -> str:
    maps = (f"affine_map<({', '.join(loops)}) -> ({', '.join(one)})>" for one in layouts.split(","))
    return f"indexing_maps = [{', '.join(maps)}]"


for _op, _layouts in {
    "dot": "k,k,",
    "matvec": "mk,k,m",
    "vecmat": "k,kn,n",
    "matmul": "mk,kn,mn",
    "matmul_unsigned": "mk,kn,mn",
    "matmul_transpose_a": "km,kn,mn",
    "matmul_transpose_b": "mk,nk,mn",
    "batch_matvec": "bmk,bk,bm",
    "batch_vecmat": "bk,bkn,bn",
    "batch_matmul": "bmk,bkn,bmn",
    "batch_matmul_transpose_a": "bkm,bkn,bmn",
    "batch_matmul_transpose_b": "bmk,bnk,bmn",
    "batch_reduce_matmul": "bmk,bkn,mn",
    "mmt4d": "mkMK,nkNK,mnMN",
    "batch_mmt4d": "bmkMK,bnkNK,bmnMN",
}.items():
    CASES[_op] = _product(_op, _layouts)
CASES |= {
    "quantized_matmul": _product("quantized_matmul", "mk,kn,mn", 2),
    "quantized_batch_matmul": _product("quantized_batch_matmul", "bmk,bkn,bmn", 2),
    "matmul_cast": _product(f"matmul {_UNSIGNED}", "mk,kn,mn"),
    "matmul_transpose_a_cast": _product(f"matmul_transpose_a {_UNSIGNED}", "km,kn,mn"),
    "matmul_maps": _product(f"matmul {_maps('mnk', 'km,nk,mn')}", "km,nk,mn"),
    "batch_matmul_maps": _product(f"batch_matmul {_maps('bmnk', 'mk,bnk,bmn')}", "mk,bnk,bmn"),
    "contract": _product(f"contract {_maps('bmnk', 'kbm,nk,nbm')} {_UNSIGNED}", "kbm,nk,nbm"),
    "matmul_booleans": named("matmul", ["tensor<3x2xi1>", "tensor<2x4xi1>"], _FLAGS).replace(
        "dense<1>", "dense<false>"
    ),
}

# Convolutions and pooling

_CHANNELS = {"n": 1, "g": 2, "c": 3, "f": 4, "m": 2}
_TAPS, _OUTPUTS = {"d": 2, "h": 3, "w": 2}, {"d": 2, "h": 3, "w": 4}
_STRIDES, _DILATIONS = {"d": 1, "h": 1, "w": 2}, {"d": 2, "h": 2, "w": 3}


def _window(op: str, image: str, kernel: str, output: str, *, steps: bool = True) -> str:
    axes = [axis for axis in image if axis in _TAPS]
    strides, dilations = (_STRIDES, _DILATIONS) if steps else [dict.fromkeys(axes, 1)] * 2
    spans = {a: (_OUTPUTS[a] - 1) * strides[a] + (_TAPS[a] - 1) * dilations[a] + 1 for a in axes}
    source = tensor([(_CHANNELS | spans)[axis] for axis in image], "i8")
    weights = [(_CHANNELS | _TAPS)[axis] for axis in kernel]
    result = tensor([(_CHANNELS | _OUTPUTS)[axis] for axis in output], "i32")
    attributes = ", ".join(
        f"{name} = dense<{[values[axis] for axis in axes]}> : tensor<{len(axes)}xi64>"
        for name, values in (("strides", strides), ("dilations", dilations))
    )
    names, types = (", %za, %zw", ", i32, i32") if op.endswith("_q") else ("", "")
    body = f"""
        %w = {constant(weights, "i8")}
        %za = arith.constant -3 : i32
        %zw = arith.constant 5 : i32
        %start = arith.constant {1000 if "min" in op else 7} : i32
        %empty = tensor.empty() : {result}
        %init = linalg.fill ins(%start : i32) outs(%empty : {result}) -> {result}
        %r0 = linalg.{op} {f"{{{attributes}}}" if steps else ""}
            ins(%a, %w{names} : {source}, {tensor(weights, "i8")}{types})
            outs(%init : {result}) -> {result}
    """
    return function([source], [result], body)


for _axes in ("w", "hw", "dhw"):
    _op = f"conv_{len(_axes)}d"
    CASES[_op] = _window(_op, _axes, _axes, _axes, steps=False)
for _op in """
    conv_1d_nwc_wcf conv_1d_ncw_fcw conv_2d_nhwc_hwcf conv_2d_nhwc_hwcf_q conv_2d_nhwc_fhwc
    conv_2d_nhwc_fhwc_q conv_2d_nchw_fchw conv_2d_nchw_fchw_q conv_2d_ngchw_fgchw
    conv_2d_ngchw_gfchw conv_2d_ngchw_gfchw_q conv_2d_nhwgc_gfhwc conv_2d_nhwgc_gfhwc_q
    conv_3d_ndhwc_dhwcf conv_3d_ndhwc_dhwcf_q conv_3d_ncdhw_fcdhw
    depthwise_conv_1d_nwc_wc depthwise_conv_1d_ncw_cw depthwise_conv_1d_nwc_wcm
    depthwise_conv_2d_nhwc_hwc depthwise_conv_2d_nhwc_hwc_q depthwise_conv_2d_nchw_chw
    depthwise_conv_2d_nhwc_hwcm depthwise_conv_2d_nhwc_hwcm_q depthwise_conv_3d_ndhwc_dhwc
    depthwise_conv_3d_ncdhw_cdhw depthwise_conv_3d_ndhwc_dhwcm
""".split():  # noqa: SIM905
    _image, _kernel = _op.removesuffix("_q").split("_")[-2:]
    _output = _image.replace("c", "f") if "f" in _kernel else _image + "m" * ("m" in _kernel)
    CASES[_op] = _window(_op, _image, _kernel, _output)
for _image, _kinds in {
    "nwc": ("sum", "max", "min", "max_unsigned", "min_unsigned"),
    "nhwc": ("sum", "max", "min", "max_unsigned", "min_unsigned"),
    "ndhwc": ("sum", "max", "min"),
    "ncw": ("sum", "max"),
    "nchw": ("sum", "max"),
}.items():
    for _op in (f"pooling_{_image}_{kind}" for kind in _kinds):
        CASES[_op] = _window(_op, _image, re.sub("[nc]", "", _image), _image)
CASES["conv_default_steps"] = _window("conv_2d_nhwc_hwcf", "nhwc", "hwcf", "nhwf", steps=False)

# Scalar operations

BINARY_OPS = (
    *("addi", "subi", "muli", "divsi", "divui", "floordivsi", "ceildivsi", "ceildivui"),
    *("remsi", "remui", "minsi", "minui", "maxsi", "maxui"),
    *("andi", "ori", "xori", "shli", "shrsi", "shrui"),
)
PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")


def _every_result(type: str, result: str, lines: Sequence[str]) -> str:
    body = "\n".join(f"%v{place} = {line} : {type}" for place, line in enumerate(lines))
    return pointwise([type, type], [result] * len(lines), body)


for _op in BINARY_OPS:
    CASES[f"arith_{_op}"] = _every_result("i5", "i5", [f"arith.{_op} %x, %y"])
for _type in ("i1", "i64"):
    CASES[f"arith_all_{_type}"] = _every_result(
        _type, _type, [f"arith.{op} %x, %y" for op in BINARY_OPS]
    )
for _type in ("i1", "i3", "i64"):
    CASES[f"arith_cmpi_{_type}"] = _every_result(
        _type, "i1", [f"arith.cmpi {predicate}, %x, %y" for predicate in PREDICATES]
    )
    CASES[f"math_{_type}"] = _every_result(_type, _type, ["math.absi %x", "math.ctlz %y"])
    CASES[f"arith_extended_{_type}"] = pointwise(
        [_type] * 2,
        [_type, "i1"] + [_type] * 4,
        f"""%v0, %v1 = arith.addui_extended %x, %y : {_type}, i1
            %v2, %v3 = arith.mulsi_extended %x, %y : {_type}
            %v4, %v5 = arith.mului_extended %x, %y : {_type}""",
    )
CASES |= {
    "arith_select": pointwise(["i1", "i12", "i12"], ["i12"], "%v0 = arith.select %x, %y, %z : i12"),
    "arith_casts": pointwise(
        ["i11"],
        ["i37", "i37", "i3", "i16", "i16", "i11"],
        """%v0 = arith.extsi %x : i11 to i37
           %v1 = arith.extui %x : i11 to i37
           %v2 = arith.trunci %x : i11 to i3
           %signed = arith.index_cast %x : i11 to index
           %unsigned = arith.index_castui %x : i11 to index
           %v3 = arith.index_cast %signed : index to i16
           %v4 = arith.index_castui %unsigned : index to i16
           %v5 = arith.bitcast %x : i11 to i11""",
    ),
    "unsigned_ports": pointwise(
        ["ui8"],
        ["ui12"],
        """%bits = builtin.unrealized_conversion_cast %x : ui8 to i8
           %wide = arith.extui %bits : i8 to i12
           %square = arith.muli %wide, %wide : i12
           %v0 = builtin.unrealized_conversion_cast %square : i12 to ui12""",
    ),
    "index_and_apply": pointwise(
        ["i8"],
        ["i16"],
        """%i = linalg.index 0 : index
           %s = arith.index_cast %x : i8 to index
           %0 = affine.apply affine_map<(i)[s] -> ((i - s) floordiv 3 + s mod 5 - i ceildiv 4)>
               (%i)[%s]
           %v0 = arith.index_cast %0 : index to i16""",
    ),
    "extract_clamped": pointwise(
        ["i4", "i2"],
        ["i8"],
        f"""%table = {constant([6, 3], "i8")}
            %row = arith.index_cast %x : i4 to index
            %column = arith.index_castui %y : i2 to index
            %v0 = tensor.extract %table[%row, %column] : tensor<6x3xi8>""",
    ),
}
_add(
    "arith_on_tensors",
    [_BYTES, _BYTES],
    [_WORDS],
    f"""
    %sum = arith.addi %a, %b : {_BYTES}
    %less = arith.cmpi ult, %a, %b : {_BYTES}
    %size = math.absi %b : {_BYTES}
    %chosen = arith.select %less, %sum, %size : {_FLAGS}, {_BYTES}
    %r0 = arith.extui %chosen : {_BYTES} to {_WORDS}""",
)
