"""Runs a function on upstream MLIR's own lowerings and JIT, as a judge of our reference."""

import re
import shutil

import numpy as np

from laksa_hls.backends.vectors import port_values
from tests.compiling import assert_same
from tests.fuzzing.scalars import FLOAT, listed, shaped
from tests.fuzzing.simulators import run

OPT, RUNNER = "mlir-opt-19", "mlir-cpu-runner-19"
IS_INSTALLED = all(map(shutil.which, (OPT, RUNNER)))

# A concat has no bufferization of its own, and memref.copy would need the runner's library.
_BUFFERIZE = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%module: !transform.any_op) {
    %functions = transform.structured.match ops{["func.func"]} in %module
        : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %functions {
      transform.apply_patterns.tensor.decompose_concat
    } : !transform.any_op
    transform.bufferization.one_shot_bufferize %module
        {bufferize_function_boundaries = true, memcpy_op = "linalg.copy"}
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}"""
_PASSES = [
    "transform-preload-library=transform-library-paths=bufferize.mlir",
    "transform-interpreter",
    "convert-linalg-to-loops",
    "expand-strided-metadata",
    "lower-affine",
    "convert-scf-to-cf",
    "arith-expand",
    "convert-math-to-llvm",
    "convert-arith-to-llvm",
    "finalize-memref-to-llvm",
    "convert-func-to-llvm",
    "convert-cf-to-llvm",
    "reconcile-unrealized-casts",
]
_PUT = """func.func private @putchar(i32) -> i32
func.func @put(%word: i64) {
  affine.for %at = 0 to 64 step 8 {
    %shift = arith.index_cast %at : index to i64
    %rest = arith.shrui %word, %shift : i64
    %byte = arith.trunci %rest : i64 to i32
    %ignored = func.call @putchar(%byte) : (i32) -> i32
  }
  return
}"""


def check_upstream(source, ports, vectors, folder):
    inputs, outputs = ports[: len(vectors.inputs)], ports[len(vectors.inputs) :]
    memrefs = dict(re.findall(r"%(\w+): (memref<\w+>)", source))
    declarations, lines = [], []
    for frame, arrays in enumerate(zip(*vectors.inputs, strict=True)):
        given = {port.name: _dense(port, one) for port, one in zip(inputs, arrays, strict=True)}
        if memrefs:
            lines += _call_on_memrefs(frame, given, memrefs, outputs, declarations)
        else:
            lines += _call_on_tensors(frame, given, inputs, outputs)
    main = [source, _PUT, *declarations, "func.func @main() {", *lines, "return", "}"]
    (folder / "bufferize.mlir").write_text(_BUFFERIZE)
    lowered = run(OPT, *(f"--{one}" for one in _PASSES), cwd=folder, input="\n".join(main).encode())
    printed = run(RUNNER, "--entry-point-result=void", "-O0", input=lowered)
    words = np.frombuffer(printed, [(port.name, "<u8", port.shape) for port in outputs])
    for port, expected in zip(outputs, vectors.outputs, strict=True):
        actual = words[port.name]
        assert_same(port, actual.astype("u4").view("f4") if port.is_float else actual, expected)


def _dense(port, array):
    values = port_values(port, array)
    if port.is_float:
        values = np.vectorize("0x{:08X}".format)(values.view(np.uint32))
    return f"dense<{values.tolist()}>".replace("'", "")


def _tensor(port):
    return f"tensor<{shaped(port.shape, port.type)}>"


def _call_on_tensors(frame, given, inputs, outputs):
    arguments, results = ([f"%{port.name}_{frame}" for port in side] for side in (inputs, outputs))
    for name, port in zip(arguments, inputs, strict=True):
        yield f"{name} = arith.constant {given[port.name]} : {_tensor(port)}"
    types = " -> ".join(f"({listed(map(_tensor, side))})" for side in (inputs, outputs))
    yield f"{listed(results)} = func.call @kernel({listed(arguments)}) : {types}"
    for name, port in zip(results, outputs, strict=True):
        yield from _print(port, f"tensor.extract {name}", _tensor(port))


def _call_on_memrefs(frame, given, memrefs, outputs, declarations):
    for name, type in memrefs.items():
        zeros = "dense<0.0>" if FLOAT in type else "dense<0>"
        contents = given.get(name) or given.get(f"{name}_in") or zeros
        declarations.append(f"memref.global @{name}_{frame} : {type} = {contents}")
        yield f"%{name}_{frame} = memref.get_global @{name}_{frame} : {type}"
    arguments = listed(f"%{name}_{frame}" for name in memrefs)
    yield f"func.call @kernel({arguments}) : ({listed(memrefs.values())}) -> ()"
    for port in outputs:
        name = port.name.removesuffix("_out")
        yield from _print(port, f"memref.load %{name}_{frame}", memrefs[name])


def _print(port, access, type):
    """Each element as eight bytes."""
    indices = [f"%i{axis}" for axis in range(len(port.shape))]
    for index, extent in zip(indices, port.shape, strict=True):
        yield f"affine.for {index} = 0 to {extent} {{"
    yield f"%element = {access}[{listed(indices)}] : {type}"
    yield f"%bits = arith.bitcast %element : {port.type} to i{port.bits}"
    if port.bits < 64:
        yield f"%word = arith.extui %bits : i{port.bits} to i64"
    yield f"func.call @put({'%word' if port.bits < 64 else '%bits'}) : (i64) -> ()"
    yield "}" * len(indices)
