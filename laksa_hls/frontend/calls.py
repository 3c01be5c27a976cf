"""Replaces each call by the body of the function that it calls."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.traits import SymbolTable

from laksa_hls.dialects.locations import error_at, location_of
from laksa_hls.errors import Note


def inline_calls(module: ModuleOp) -> None:
    """Inlines every call, and removes the private functions that were called."""
    callees = dict.fromkeys(callee_of(call) for call in calls_in(module))
    inline_calls_in(module)
    for callee in filter(is_private, callees):
        Rewriter.erase_op(callee)


def inline_calls_in(root: Operation, callers: Sequence[FuncOp] = ()) -> None:
    for call in calls_in(root):
        if call.parent is None:
            continue  # Its function was called from an earlier one, and is done already.
        callee = callee_of(call)
        if callee in callers:
            cycle = [*callers[callers.index(callee) :], callee]
            names = " -> ".join(f"@{function.sym_name.data}" for function in cycle)
            raise error_at(call, f"recursion is not supported: {names}")
        inline_calls_in(callee, [*callers, callee])
        _inline(call, callee)


def calls_in(root: Operation) -> list[CallOp]:
    return [op for op in root.walk() if isinstance(op, CallOp)]


def callee_of(call: CallOp) -> FuncOp:
    callee = SymbolTable.lookup_symbol(call, call.callee)
    assert isinstance(callee, FuncOp), "the verifier checks every call"
    return callee


def is_private(function: FuncOp) -> bool:
    return function.sym_visibility == StringAttr("private")


def _inline(call: CallOp, callee: FuncOp) -> None:
    blocks = callee.body.blocks
    if len(blocks) != 1 or not isinstance(blocks[0].last_op, ReturnOp):
        problem = "is not one block that ends in a return" if blocks else "has no body"
        raise error_at(
            call,
            f"cannot inline {call.callee}, which {problem}",
            notes=[Note(f"{call.callee} is here", location_of(callee))],
        )
    values: dict[SSAValue, SSAValue] = dict(zip(callee.args, call.operands, strict=True))
    *ops, terminator = callee.body.block.ops
    copies = [op.clone(values) for op in ops]
    Rewriter.replace_op(call, copies, [values[result] for result in terminator.operands])
