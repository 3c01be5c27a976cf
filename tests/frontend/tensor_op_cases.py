"""Small programs for the tensor dialect and `linalg.generic`, each with a NumPy equivalent."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from tests.frontend.case_text import function, generic

TENSOR_CASES: dict[str, str] = {}
EQUIVALENTS: dict[str, Callable[..., list]] = {}

_IMAGE = "tensor<4x6xi8>"


def _add(
    name: str,
    inputs: Sequence[str],
    results: Sequence[str],
    body: str,
    equivalent: Callable[..., list],
) -> None:
    TENSOR_CASES[name] = function(inputs, results, body)
    EQUIVALENTS[name] = equivalent


def _pad(amounts: str, result: str, body: str = "%fill = arith.constant -7 : i8") -> str:
    return f"""tensor.pad %a {amounts} {{
        ^bb0(%i: index, %j: index):
          {body}
          tensor.yield %fill : i8
        }} : {_IMAGE} to {result}"""


def _pad_with_rows(a):
    padded = np.repeat(np.arange(6), 7).reshape(6, 7)
    padded[1:5, 1:] = a
    return [padded]


_add(
    "pad",
    [_IMAGE],
    ["tensor<5x11xi8>"],
    "%r0 = " + _pad("nofold low[1, 2] high[0, 3]", "tensor<5x11xi8>"),
    lambda a: [np.pad(a, ((1, 0), (2, 3)), constant_values=-7)],
)
_add(
    "pad_by_position",
    [_IMAGE],
    ["tensor<6x7xi8>"],
    "%r0 = "
    + _pad("low[1, 1] high[1, 0]", "tensor<6x7xi8>", "%fill = arith.index_cast %i : index to i8"),
    _pad_with_rows,
)
_add(
    "pad_with_argument",
    [_IMAGE, "i8"],
    ["tensor<4x8xi8>"],
    "%r0 = " + _pad("low[0, 1] high[0, 1]", "tensor<4x8xi8>", "%fill = math.absi %b : i8"),
    lambda a, b: [np.pad(a, ((0, 0), (1, 1)), constant_values=np.abs(b))],
)
_add(
    "pad_by_constant_operands",
    [_IMAGE],
    ["tensor<6x8xi8>"],
    f"""%two = arith.constant 2 : index
        %0 = {_pad("low[%two, 0] high[0, %two]", "tensor<?x?xi8>")}
        %r0 = tensor.cast %0 : tensor<?x?xi8> to tensor<6x8xi8>""",
    lambda a: [np.pad(a, ((2, 0), (0, 2)), constant_values=-7)],
)
_add(
    "reshapes",
    [_IMAGE],
    ["tensor<2x1x12xi8>"],
    f"""%0 = tensor.collapse_shape %a [[0, 1]] : {_IMAGE} into tensor<24xi8>
        %r0 = tensor.expand_shape %0 [[0, 1, 2]] output_shape [2, 1, 12]
            : tensor<24xi8> into tensor<2x1x12xi8>""",
    lambda a: [a.reshape(2, 1, 12)],
)
_add(
    "reshapes_of_one_element",
    ["tensor<1x1xi8>"],
    ["tensor<i8>", "tensor<1xi8>"],
    """%r0 = tensor.collapse_shape %a [] : tensor<1x1xi8> into tensor<i8>
       %r1 = tensor.expand_shape %r0 [] output_shape [1] : tensor<i8> into tensor<1xi8>""",
    lambda a: [a.reshape(()), a.reshape(1)],
)
_add(
    "reshape",
    [_IMAGE],
    ["tensor<3x8xi8>"],
    f"""%shape = arith.constant dense<[3, 8]> : tensor<2xi64>
        %r0 = tensor.reshape %a(%shape) : ({_IMAGE}, tensor<2xi64>) -> tensor<3x8xi8>""",
    lambda a: [a.reshape(3, 8)],
)
_add(
    "extract_slice",
    [_IMAGE],
    ["tensor<2x3xi8>", "tensor<4xi8>"],
    f"""%one = arith.constant 1 : index
        %r0 = tensor.extract_slice %a[%one, 1] [2, 3] [1, 2] : {_IMAGE} to tensor<2x3xi8>
        %r1 = tensor.extract_slice %a[0, 5] [4, 1] [1, 1] : {_IMAGE} to tensor<4xi8>""",
    lambda a: [a[1:3, 1::2], a[:, 5]],
)
_add(
    "concat",
    [_IMAGE, "tensor<4x2xi8>"],
    ["tensor<4x10xi8>", "tensor<8x6xi8>"],
    f"""%r0 = tensor.concat dim(1) %b, %a, %b
            : (tensor<4x2xi8>, {_IMAGE}, tensor<4x2xi8>) -> tensor<4x10xi8>
        %nines = arith.constant dense<9> : {_IMAGE}
        %r1 = tensor.concat dim(0) %a, %nines : ({_IMAGE}, {_IMAGE}) -> tensor<8x6xi8>""",
    lambda a, b: [np.hstack([b, a, b]), np.vstack([a, np.full((4, 6), 9)])],
)
_add(
    "insert_slices_as_concat",
    [_IMAGE, "tensor<4x2xi8>"],
    ["tensor<4x10xi8>"],
    f"""%0 = tensor.empty() : tensor<4x10xi8>
        %1 = tensor.insert_slice %b into %0[0, 0] [4, 2] [1, 1]
            : tensor<4x2xi8> into tensor<4x10xi8>
        %2 = tensor.insert_slice %a into %1[0, 2] [4, 6] [1, 1] : {_IMAGE} into tensor<4x10xi8>
        %r0 = tensor.insert_slice %b into %2[0, 8] [4, 2] [1, 1]
            : tensor<4x2xi8> into tensor<4x10xi8>""",
    lambda a, b: [np.hstack([b, a, b])],
)
_add(
    "insert_slice",
    [_IMAGE, "tensor<3xi8>"],
    [_IMAGE],
    f"%r0 = tensor.insert_slice %b into %a[1, 2] [1, 3] [1, 1] : tensor<3xi8> into {_IMAGE}",
    lambda a, b: [np.vstack([a[0], np.hstack([a[1, :2], b, a[1, 5:]]), a[2:]])],
)
_add(
    "cast_and_dim",
    [_IMAGE],
    ["tensor<6x4xi8>"],
    f"""%0 = tensor.cast %a : {_IMAGE} to tensor<?x6xi8>
        %first = arith.constant 0 : index
        %rows = tensor.dim %0, %first : tensor<?x6xi8>
        %1 = tensor.empty(%rows) : tensor<6x?xi8>
        %2 = linalg.transpose ins(%0 : tensor<?x6xi8>) outs(%1 : tensor<6x?xi8>)
            permutation = [1, 0]
        %r0 = tensor.cast %2 : tensor<6x?xi8> to tensor<6x4xi8>""",
    lambda a: [a.T],
)
_add(
    "extract_and_splat",
    [_IMAGE],
    [_IMAGE, "i8"],
    f"""%two = arith.constant 2 : index
        %r1 = tensor.extract %a[%two, %two] : {_IMAGE}
        %0 = tensor.splat %r1 : {_IMAGE}
        %r0 = arith.xori %a, %0 : {_IMAGE}""",
    lambda a: [a ^ a[2, 2], a[2, 2]],
)
_add(
    "extract_in_body",
    [_IMAGE, "tensor<i8>"],
    [_IMAGE],
    f"""%r0 = {generic(["i, j"], "pp")} outs(%a : {_IMAGE}) {{
        ^bb0(%x: i8):
          %0 = tensor.extract %b[] : tensor<i8>
          %1 = arith.subi %x, %0 : i8
          linalg.yield %1 : i8
        }} -> {_IMAGE}""",
    lambda a, b: [a - b],
)
_add(
    "empty_is_zero",
    [_IMAGE],
    ["tensor<4xi8>"],
    f"""%0 = tensor.empty() : tensor<4xi8>
        %r0 = linalg.reduce {{ arith.addi }} ins(%a : {_IMAGE}) outs(%0 : tensor<4xi8>)
            dimensions = [1]""",
    lambda a: [a.sum(1, dtype=np.int8)],
)
_add(
    "generic_maps",
    [_IMAGE],
    ["tensor<8x1x3xi8>"],
    f"""%0 = tensor.empty() : tensor<8x1x3xi8>
        %r0 = {generic(["j floordiv 2, 5 - i * 2", "j mod 4, j ceildiv 3 + i", "j, 0, i"], "pp")}
            ins(%a, %a : {_IMAGE}, {_IMAGE}) outs(%0 : tensor<8x1x3xi8>) {{
        ^bb0(%x: i8, %y: i8, %out: i8):
          %1 = arith.xori %x, %y : i8
          linalg.yield %1 : i8
        }} -> tensor<8x1x3xi8>""",
    lambda a: [
        np.array(
            [
                [[a[j // 2, 5 - 2 * i] ^ a[j % 4, (j + 2) // 3 + i] for i in range(3)]]
                for j in range(8)
            ]
        )
    ],
)
_add(
    "generic_argmax",
    [_IMAGE],
    ["tensor<4xi8>", "tensor<4xi32>"],
    f"""%least = arith.constant dense<-128> : tensor<4xi8>
        %zero = arith.constant dense<0> : tensor<4xi32>
        %r0, %r1 = {generic(["i, j", "i", "i"], "pr")}
            ins(%a : {_IMAGE}) outs(%least, %zero : tensor<4xi8>, tensor<4xi32>) {{
        ^bb0(%x: i8, %best: i8, %place: i32):
          %j = linalg.index 1 : index
          %here = arith.index_cast %j : index to i32
          %better = arith.cmpi sgt, %x, %best : i8
          %0 = arith.select %better, %x, %best : i8
          %1 = arith.select %better, %here, %place : i32
          linalg.yield %0, %1 : i8, i32
        }} -> (tensor<4xi8>, tensor<4xi32>)""",
    lambda a: [a.max(1), a.argmax(1)],
)
_add(
    "generic_reduction_in_order",
    [_IMAGE],
    ["tensor<i8>"],
    f"""%one = arith.constant dense<1> : tensor<i8>
        %three = arith.constant 3 : i8
        %r0 = {generic(["j, i", ""], "rr")} ins(%a : {_IMAGE}) outs(%one : tensor<i8>) {{
        ^bb0(%x: i8, %hash: i8):
          %0 = arith.muli %hash, %three : i8
          %1 = arith.addi %0, %x : i8
          linalg.yield %1 : i8
        }} -> tensor<i8>""",
    lambda a: [np.array(reduce(lambda h, x: h * 3 + int(x), a.T.flat, 1) % 256).astype(np.int8)],
)
_add(
    "generic_two_output_maps",
    [_IMAGE],
    ["tensor<6x4xi8>", "tensor<6xi8>"],
    f"""%0 = tensor.empty() : tensor<6x4xi8>
        %zero = arith.constant dense<0> : tensor<6xi8>
        %r0, %r1 = {generic(["i, j", "j, i", "j"], "rp")}
            ins(%a : {_IMAGE}) outs(%0, %zero : tensor<6x4xi8>, tensor<6xi8>) {{
        ^bb0(%x: i8, %out: i8, %any: i8):
          %1 = arith.ori %any, %x : i8
          linalg.yield %x, %1 : i8, i8
        }} -> (tensor<6x4xi8>, tensor<6xi8>)""",
    lambda a: [a.T, np.bitwise_or.reduce(a)],
)
_add(
    "calls",
    [_IMAGE],
    [_IMAGE],
    f"""%0 = func.call @twice(%a) : ({_IMAGE}) -> {_IMAGE}
        %r0 = func.call @twice(%0) : ({_IMAGE}) -> {_IMAGE}""",
    lambda a: [a << 2],
)
TENSOR_CASES["calls"] += f"""
func.func private @twice(%a: {_IMAGE}) -> {_IMAGE} {{
  %0 = {generic(["i, j"], "pp")} outs(%a : {_IMAGE}) {{
  ^bb0(%x: i8):
    %1 = func.call @sum(%x, %x) : (i8, i8) -> i8
    linalg.yield %1 : i8
  }} -> {_IMAGE}
  return %0 : {_IMAGE}
}}
func.func @sum(%x: i8, %y: i8) -> i8 {{
  %0 = arith.addi %x, %y : i8
  return %0 : i8
}}
"""
