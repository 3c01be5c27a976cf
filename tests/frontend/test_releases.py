"""The spellings of other releases of MLIR, and the operations that stand for several others."""

import numpy as np
import pytest

import laksa_hls
from laksa_hls.driver.program import import_program
from laksa_hls.errors import InputError
from laksa_hls.frontend.parser import parse_text
from tests.compiling import assert_computes_reference, compile_text
from tests.frontend.case_text import function, pointwise, tensor
from tests.frontend.running import evaluate_frame, results_of, run_on_random_inputs

_GENERIC_FORM_OF_16 = """
"func.func"() ({
^bb0(%x: memref<6xi8>, %y: memref<2x3xi8>):
  %0 = "memref.expand_shape"(%x) {reassociation = [[0, 1]]} : (memref<6xi8>) -> memref<2x3xi8>
  "affine.for"() ({
  ^bb0(%row: index):
    %1 = "affine.load"(%0, %row) {map = affine_map<(i) -> (i, 2)>} : (memref<2x3xi8>, index) -> i8
    "linalg.fill"(%1, %y) ({
    ^bb0(%in: i8, %out: i8):
      "linalg.yield"(%in) : (i8) -> ()
    }) {operand_segment_sizes = array<i32: 1, 1>} : (i8, memref<2x3xi8>) -> ()
    "affine.yield"() : () -> ()
  }) {lower_bound = affine_map<() -> (0)>, step = 1 : index, upper_bound = affine_map<() -> (2)>}
      : () -> ()
  "func.return"() : () -> ()
}) {function_type = (memref<6xi8>, memref<2x3xi8>) -> (), sym_name = "last"} : () -> ()
"""
_PACK = """
    %fill = arith.constant 7 : i8
    %e = tensor.empty() : tensor<2x3x4x2xi8>
    %r0 = tensor.pack %a padding_value(%fill : i8) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0]
        inner_tiles = [4, 2] into %e : tensor<5x8xi8> -> tensor<2x3x4x2xi8>
    %r1 = linalg.unpack %r0 outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 2]
        into %a : tensor<2x3x4x2xi8> -> tensor<5x8xi8>
"""
PACKING = function(["tensor<5x8xi8>"], ["tensor<2x3x4x2xi8>", "tensor<5x8xi8>"], _PACK)
GLOBALS = """
ml_program.global private mutable @global_seed(dense<0> : tensor<i64>) : tensor<i64>
ml_program.global private @w(dense<[1, 2, 3]> : tensor<3xi8>) : tensor<3xi8>
""" + function(
    ["tensor<3xi8>"],
    ["tensor<3xi8>"],
    """%w = ml_program.global_load_const @w : tensor<3xi8>
    %v = ml_program.global_load @w : tensor<3xi8>
    %e = bufferization.alloc_tensor() : tensor<3xi8>
    %b = bufferization.alloc_tensor() copy(%a) : tensor<3xi8>
    %p = arith.muli %b, %w : tensor<3xi8>
    %r0 = linalg.add ins(%p, %v : tensor<3xi8>, tensor<3xi8>)
        outs(%e : tensor<3xi8>) -> tensor<3xi8>
    """,
)


def softmax(axis):
    type = tensor((3, 4, 5), "f32")
    line = f"%r0 = linalg.softmax dimension({axis}) ins(%a : {type}) outs(%a : {type}) -> {type}"
    return function([type], [type], line)


@pytest.mark.parametrize("size", ["6", "?"])
def test_an_expansion_without_its_shape(size):
    source, result = f"tensor<{size}xi8>", f"tensor<2x{size.replace('6', '3')}xi8>"
    body = f"""%x = tensor.cast %a : tensor<6xi8> to {source}
        %r0 = tensor.expand_shape %x [[0, 1]] : {source} into {result}"""
    design = laksa_hls.compile(function(["tensor<6xi8>"], [result], body))
    assert design.run(np.arange(6)).tolist() == [[0, 1, 2], [3, 4, 5]]


def test_the_generic_form_of_release_16():
    assert laksa_hls.compile(_GENERIC_FORM_OF_16).run(np.arange(6)).tolist() == [[5] * 3] * 2


@pytest.mark.parametrize(("old", "expected"), [("maxf", np.maximum), ("minf", np.minimum)])
def test_renamed_operations(old, expected):
    text = pointwise(["f32"] * 2, ["f32"], f"%v0 = arith.{old} %x, %y : f32", size=3)
    x, y = np.float32([[1, np.nan, -4], [2, 3, -5]])
    (result,) = evaluate_frame(import_program(parse_text(text)), [x, y])
    np.testing.assert_array_equal(result, expected(x, y))


def test_only_the_usual_rounding_is_taken():
    body = "%c = arith.constant 0.1 : f64\n%v0 = arith.truncf %c to_nearest_even : f64 to f32"
    text = pointwise(["f32"], ["f32"], body)
    assert results_of(text) == results_of(text.replace("to_nearest_even", ""))
    with pytest.raises(InputError, match="rounding 'upward' is not supported"):
        parse_text(text.replace("to_nearest_even", "upward"))


def test_globals_and_allocations():
    (x,), (y,) = run_on_random_inputs(GLOBALS)
    assert y.tolist() == (x * np.int8([1, 2, 3]) + np.int8([1, 2, 3])).tolist()


def test_tensors_from_elements_and_from_a_formula():
    body = """%two = arith.constant 2 : index
        %shape = tensor.from_elements %two, %two : tensor<2xindex>
        %square = tensor.reshape %a(%shape) : (tensor<4xi8>, tensor<2xindex>) -> tensor<2x2xi8>
        %places = tensor.generate {
        ^bb0(%i: index, %j: index):
          %place = affine.apply affine_map<(i, j) -> (i * 10 + j)>(%i, %j)
          %narrow = arith.index_cast %place : index to i8
          tensor.yield %narrow : i8
        } : tensor<2x2xi8>
        %r0 = arith.addi %square, %places : tensor<2x2xi8>
        %third = tensor.extract %a[%two] : tensor<4xi8>
        %r1 = tensor.from_elements %third, %b : tensor<1x2xi8>"""
    text = function(["tensor<4xi8>", "i8"], ["tensor<2x2xi8>", "tensor<1x2xi8>"], body)
    assert_computes_reference(compile_text(text))
    results = laksa_hls.compile(text).run(np.arange(4), 9)
    assert [result.tolist() for result in results] == [[[0, 2], [12, 14]], [[2, 9]]]


def test_packing():
    (x,), (packed, unpacked) = run_on_random_inputs(PACKING)
    tiles = np.pad(x, [(0, 1), (0, 0)], constant_values=7).reshape(3, 2, 2, 4)
    assert packed.tolist() == tiles.transpose(2, 0, 3, 1).tolist()
    assert unpacked.tolist() == x.tolist()


@pytest.mark.parametrize("axis", range(3))
def test_softmax(axis):
    (x,), (y,) = run_on_random_inputs(softmax(axis))
    powers = np.exp(x.astype(float))
    np.testing.assert_allclose(y, powers / powers.sum(axis, keepdims=True), 2e-5, 1e-30)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("math.log1p %x : {}", np.log1p),
        ("math.expm1 %x : {}", np.expm1),
        ("math.copysign %three, %x : {}", lambda x: np.copysign(3, x)),
        ("math.powf %x, %three : {}", lambda x: x**3),
    ],
)
@pytest.mark.parametrize("type", ["f32", "tensor<213xf32>"])
def test_functions_by_identities(line, expected, type):
    three = "3.0" if type == "f32" else "dense<3.0>"
    body = f"%three = arith.constant {three} : {type}\n%v0 = {line.format(type)}"
    whole = function([type], [type], body.replace("%x", "%a").replace("%v0", "%r0"))
    text = pointwise([type], [type], body, size=213) if type == "f32" else whole
    sizes = np.geomspace(1e-12, 80, 100)
    x = np.float32(
        [
            *sizes,
            *-sizes,
            0,
            -0.0,
            -1,
            100,
            -100,
            -200,
            3e38,
            -3e38,
            1e-40,
            88.5,
            np.inf,
            -np.inf,
            np.nan,
        ]
    )
    (y,) = evaluate_frame(import_program(parse_text(text)), [x])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(y, expected(x.astype(float)).astype(np.float32), 1e-6)


@pytest.mark.parametrize(
    ("text", "culprit", "message"),
    [
        (softmax(3), "softmax", "has no dimension 3"),
        (softmax(0).replace("f32", "i8"), "softmax", "takes and gives floats"),
        (GLOBALS.replace("_const @w", "_const @gone"), "@gone", "there is no global @gone"),
        (GLOBALS.replace("_load @w", "_load @global_seed"), "_load @", "holds a tensor<i64>"),
        (GLOBALS.replace("(dense<[1, 2, 3]> : tensor<3xi8>)", ""), "_const", "does not hold"),
        (GLOBALS.replace("global_load @w", "global_store @w"), "_store", "unsupported operation"),
        (PACKING.replace("padding_value(%fill : i8)", ""), ".pack", "need 'padding_value'"),
        (PACKING.replace("[4, 2]", "[4, 3]"), ".pack", "these tiles have the shape [2, 2, 4, 3]"),
        (PACKING.replace("pos = [1, 0]", "pos = [1, 1]"), ".pack", "dimensions do not suit"),
    ],
    ids=lambda value: value[-20:],
)
def test_refusals_name_the_line_and_the_cause(text, culprit, message):
    with pytest.raises(InputError) as caught:
        parse_text(text)
    assert message in caught.value.message
    assert culprit in text.splitlines()[caught.value.location.line - 1]
