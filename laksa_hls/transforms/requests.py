"""Refuses a request to the compiler that is misspelt or misplaced, and so would have no effect."""

import difflib
import math

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerType, Signedness, TensorType
from xdsl.ir import Attribute, Operation

from laksa_hls.dialects.builtin import shape_of
from laksa_hls.dialects.counts import unpack_counts
from laksa_hls.dialects.dfg_bodies import II, INITIAL, TRIPS, UNROLL, Allocation, AnyLoop, Loop
from laksa_hls.dialects.kernel import KernelOp
from laksa_hls.dialects.locations import error_at
from laksa_hls.dialects.traversal import ancestors
from laksa_hls.transforms.pipelining.markers import ORDER, PIPELINE, STAGE, is_marked

_OF_LOOPS = (II, UNROLL, PIPELINE)
_OF_THEIR_OPERATIONS = (STAGE, ORDER)


def check_requests(root: Operation) -> None:
    for op in root.walk():
        for name in op.attributes:
            _check(op, name)


def _check(op: Operation, name: str) -> None:
    if name in _OF_LOOPS:
        if not isinstance(op, Loop):
            raise error_at(op, f"{name} belongs on scf.for or affine.for, not on {op.name}")
        if any(isinstance(inner, KernelOp) for inner in op.walk()):
            hint = "pin the node when you build its source"
            raise error_at(op, f"{name} has no effect in a planned process", hint=hint)
    elif name in _OF_THEIR_OPERATIONS:
        if not any(map(is_marked, ancestors(op.parent_op()))):
            raise error_at(op, f"{name} has no effect outside a loop that is marked {PIPELINE}")
    elif name == TRIPS:
        if not isinstance(op, AnyLoop) or len(unpack_counts(op.attributes[name])) != 1:
            raise error_at(op, f"{name} belongs on a loop, as array<i64: FEWEST, MOST>")
    elif name == INITIAL:
        _check_initial(op, op.attributes[name])
    elif name.lower().startswith("laksa"):
        names = *_OF_LOOPS, *_OF_THEIR_OPERATIONS, TRIPS
        words = {known.removeprefix("laksa."): known for known in names}
        for word in difflib.get_close_matches(name.lower()[len("laksa.") :], words, 1, 0.75):
            raise error_at(op, f"there is no attribute {name}", hint=f"write {words[word]}")


def _check_initial(op: Operation, contents: Attribute) -> None:
    if not isinstance(op, Allocation):
        raise error_at(op, f"{INITIAL} belongs on memref.alloc, not on {op.name}")
    count = math.prod(shape_of(op.memref.type))
    type = TensorType(IntegerType(64, Signedness.SIGNED), [count])
    if not isinstance(contents, DenseIntOrFPElementsAttr) or contents.type != type:
        raise error_at(op, f"{INITIAL} must be a dense {type}")
