"""Runs xDSL's verifiers, and reports a failure at the operation's place in the user's file."""

from xdsl.dialects import arith, tensor
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import Operation
from xdsl.traits import NoTerminator
from xdsl.utils.exceptions import VerifyException

from laksa_hls.dialects.linalg import NamedOp
from laksa_hls.dialects.locations import error_at
from laksa_hls.errors import LaksaError


def verify(root: Operation) -> None:
    """Raises `InputError` for the first malformed operation in `root`."""
    for op in root.walk(region_first=True):
        try:
            _verify_one(op)
        except LaksaError:
            raise
        # On malformed IR, xDSL's verifiers also fail assertions and index out of range.
        except Exception as error:
            raise error_at(op, f"invalid '{op.name}': {describe(error)}") from error


def describe(error: Exception) -> str:
    """One line of explanation for an exception from xDSL."""
    return " ".join(str(error).split()) or "its operands, attributes or regions are malformed"


def _verify_one(op: Operation) -> None:
    if isinstance(op, IndexOp) and isinstance(op.parent_op(), NamedOp):
        return  # xDSL allows it only in a `generic`.
    if isinstance(op, tensor.PadOp) and (op.low or op.high):
        # xDSL would demand a dynamic result, although the amounts may be constants.
        op.get_irdl_definition().verify(op)
        return
    op.verify(verify_nested_ops=False)
    blocks = (block for region in op.regions for block in region.blocks)
    if not op.has_trait(NoTerminator) and any(block.is_empty for block in blocks):
        raise VerifyException("a block has no terminator")
    if isinstance(op, arith.CmpiOp):
        if op.lhs.type != op.rhs.type:
            raise VerifyException("the operands must have one type")
        if op.predicate.value.data not in range(len(arith.CMPI_COMPARISON_OPERATIONS)):
            raise VerifyException(f"there is no predicate {op.predicate.value.data}")
