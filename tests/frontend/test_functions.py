import re

import numpy as np
import pytest
from xdsl.dialects.linalg.ops import GenericOp

from laksa_hls.dialects.arith import SCALAR_OPS
from laksa_hls.dialects.linalg import ORIGIN
from laksa_hls.dialects.linalg_table import NAMED_OPS
from laksa_hls.dialects.locations import location_of
from laksa_hls.dialects.printing import print_module
from laksa_hls.frontend.calls import inline_calls
from laksa_hls.frontend.functions import function_ports, import_function
from laksa_hls.frontend.named_ops import generalize_named_ops
from laksa_hls.frontend.parser import parse_text
from tests.frontend.float_cases import CASES as FLOAT_CASES
from tests.frontend.named_op_cases import CASES
from tests.frontend.running import run_on_random_inputs

_CANONICAL = {
    *SCALAR_OPS,
    *("arith.constant", "affine.apply", "func.func", "func.return"),
    *("linalg.generic", "linalg.index", "linalg.yield"),
    *("tensor.collapse_shape", "tensor.concat", "tensor.empty", "tensor.expand_shape"),
    *("tensor.extract", "tensor.extract_slice", "tensor.pad", "tensor.yield"),
}


def identity(name: str, visibility: str = "") -> str:
    return f"func.func {visibility} @{name}(%a: i8) -> i8 {{ return %a : i8 }}\n"


def op_names(text: str) -> list[str]:
    return [op.name for op in import_function(parse_text(text)).body.block.ops]


def test_the_cases_use_every_operation():
    used = set(re.findall(r"\w+\.\w+", "".join((CASES | FLOAT_CASES).values())))
    assert {*NAMED_OPS, *SCALAR_OPS} - used == {"fixed.convert"}  # Upstream cannot run that.


@pytest.mark.parametrize("name", CASES)
def test_the_canonical_form_is_located_and_stable(name):
    module = parse_text(CASES[name])
    for op in import_function(module).walk():
        assert op.name in _CANONICAL
        assert op.location.line.data > 0
        assert ORIGIN in op.attributes or not isinstance(op, GenericOp)
    again = parse_text(print_module(module))
    import_function(again)
    assert again.is_structurally_equivalent(module)


def test_a_generic_keeps_the_name_and_line_of_its_origin():
    module = parse_text(CASES["matmul"])
    generalize_named_ops(module)
    (generic,) = (op for op in module.walk() if isinstance(op, GenericOp))
    assert generic.attributes[ORIGIN].data == "linalg.matmul"
    assert {location_of(op).line for op in generic.walk()} == {3}


@pytest.mark.parametrize(
    ("name", "subscripts", "dtype"),
    [
        ("matmul", "mk,kn->mn", np.int8),
        ("matmul_cast", "mk,kn->mn", np.uint8),
        ("matmul_unsigned", "mk,kn->mn", np.uint8),
        ("matmul_maps", "km,nk->mn", np.int8),
        ("matmul_transpose_a", "km,kn->mn", np.int8),
        ("matmul_transpose_b", "mk,nk->mn", np.int8),
        ("batch_reduce_matmul", "bmk,bkn->mn", np.int8),
        ("contract", "kbm,nk->nbm", np.uint8),
    ],
)
def test_contractions(name, subscripts, dtype):
    inputs, (result,) = run_on_random_inputs(CASES[name])
    factors = [one.astype(dtype).astype(int) for one in inputs]
    assert np.array_equal(result, 1 + np.einsum(subscripts, *factors))


@pytest.mark.parametrize(
    ("name", "equivalent"),
    [
        ("abs", np.abs),
        ("square", np.square),
        ("elemwise_unary", lambda a: np.abs(a.astype(np.int16))),
        ("elemwise_binary_unsigned", lambda a, b: a.view(np.uint8).astype(np.int16) * b.view("u1")),
        ("elementwise_maps", lambda a, b: a.T - b),
        ("add_booleans", lambda a, b: (a | b) & 1),
        ("transpose", lambda a: a.transpose(1, 2, 0)),
        ("map_short", np.subtract),
        ("reduce_short_in_order", lambda a: 1 - a.sum(1, dtype=np.int8)),
    ],
)
def test_other_named_operations(name, equivalent):
    inputs, (result,) = run_on_random_inputs(CASES[name])
    assert np.array_equal(result, equivalent(*inputs))


def test_a_map_may_have_an_argument_for_its_output():
    newer = CASES["map"].replace("%y: i16)", "%y: i16, %out: i16)")
    assert newer != CASES["map"]
    (_, (result,)), (_, (expected,)) = map(run_on_random_inputs, (newer, CASES["map"]))
    assert np.array_equal(result, expected)


def test_inserts_that_fill_a_tensor_become_one_concat():
    assert op_names(CASES["insert_slices_as_concat"]) == ["tensor.concat", "func.return"]


def test_unused_operations_are_removed():
    text = CASES["add"].replace("return %r0", "return %a")
    assert op_names(text) == ["func.return"]


def test_inlining_removes_only_private_callees():
    module = parse_text(CASES["calls"])
    inline_calls(module)
    assert [op.sym_name.data for op in module.ops] == ["top", "sum"]
    assert "func.call" not in print_module(module)


@pytest.mark.parametrize(
    ("text", "top"),
    [
        (identity("spare", "private") + identity("kernel"), "kernel"),
        (identity("other") + identity("main"), "main"),
        ("func.func private @declared(i8)\n" + identity("kernel", "private"), "kernel"),
        (f"module {{ module @inner {{ {identity('kernel')} }} }}", "kernel"),
    ],
)
def test_the_top_function(text, top):
    module = parse_text(text)
    function = import_function(module)
    assert function.sym_name.data == top
    assert list(module.ops) == [function]


def test_ports():
    text = """
        func.func @f(%row_1: tensor<2x3xui8>, %arg1: i1, %in1: tensor<4xindex>, %out0: si9, %0: i8)
            -> (tensor<2x3xui8>, i1) {
          return %row_1, %arg1 : tensor<2x3xui8>, i1
        }"""
    ports = function_ports(import_function(parse_text(text)))
    assert [(port.name, port.direction, port.shape, port.type) for port in ports] == [
        ("row_1", "in", (2, 3), "ui8"),
        ("in1_port", "in", (), "i1"),
        ("in1", "in", (4,), "i64"),
        ("out0", "in", (), "si9"),
        ("in4", "in", (), "i8"),
        ("out0_port", "out", (2, 3), "ui8"),
        ("out1", "out", (), "i1"),
    ]
