"""Runs a function on memrefs in the reference."""

from xdsl.dialects.builtin import IndexType
from xdsl.dialects.func import FuncOp

from laksa_hls.dialects.builtin import element_type_of, shape_of
from laksa_hls.frontend.memrefs import argument_roles
from laksa_hls.ports import Port
from laksa_hls.reference.memrefs import evaluate_memref_function


def function_of(module):
    return next(op for op in module.ops if isinstance(op, FuncOp))


def ports_of(function):
    def port(direction, type):
        element = element_type_of(type)
        name = "i64" if isinstance(element, IndexType) else str(element)
        return Port(name="port", direction=direction, shape=shape_of(type), type=name)

    roles = list(zip(function.args, argument_roles(function), strict=True))
    return [
        *(port("in", argument.type) for argument, (loaded, _) in roles if loaded),
        *(port("out", argument.type) for argument, (_, stored) in roles if stored),
        *(port("out", type) for type in function.function_type.outputs),
    ]


def run(module, *inputs):
    """Inputs and results have a leading frame axis. The results are lists."""
    function = function_of(module)
    results = evaluate_memref_function(function, ports_of(function), inputs)
    return [result.tolist() for result in results]
