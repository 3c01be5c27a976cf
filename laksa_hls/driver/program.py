"""A user's program, checked and in canonical form: a function on tensors, or a dataflow graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from laksa_hls.dialects.dfg import DefinitionOp, RegionOp
from laksa_hls.frontend.functions import import_function
from laksa_hls.frontend.graphs import import_graph
from laksa_hls.ports import Port
from laksa_hls.reference.graphs import evaluate_graph
from laksa_hls.reference.interpreter import holds_memrefs_or_loops
from laksa_hls.reference.memrefs import evaluate_memref_function
from laksa_hls.reference.tensors import evaluate_function

Program = FuncOp | RegionOp


def import_program(module: ModuleOp) -> Program:
    is_graph = any(isinstance(op, DefinitionOp) for op in module.ops)
    return import_graph(module) if is_graph else import_function(module)


def module_of(program: Program) -> ModuleOp:
    module = program.parent_op()
    assert isinstance(module, ModuleOp)
    return module


def expected_outputs(
    program: Program, ports: Sequence[Port], inputs: Sequence[NDArray[Any]]
) -> list[NDArray[Any]]:
    """Every array has a leading frame axis."""
    if isinstance(program, RegionOp):
        return evaluate_graph(program, ports, inputs)
    if holds_memrefs_or_loops(program):
        return evaluate_memref_function(program, ports, inputs)
    frames = [evaluate_function(program, frame) for frame in zip(*inputs, strict=True)]
    return [np.stack(arrays) for arrays in zip(*frames, strict=True)]
