"""Brings each `scf.while` to the form of a loop that is tested at its end."""

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, Region
from xdsl.rewriter import InsertPoint, Rewriter

from laksa_hls.dialects.dfg_bodies import is_tested_last
from laksa_hls.dialects.emitter import Emitter
from laksa_hls.dialects.traversal import terminator_of


def put_tests_last(root: Operation) -> None:
    for op in list(root.walk(region_first=True)):
        if isinstance(op, scf.WhileOp) and not is_tested_last(op):
            _test_last(op)


def _test_last(loop: scf.WhileOp) -> None:
    """What follows the test goes into a branch ahead of it."""
    before, after = loop.before_region.block, loop.after_region.block
    test, carried = terminator_of(before), list(before.args)
    condition, *passed = test.operands
    Rewriter.inline_block(after, InsertPoint.at_end(then := Block()), passed)
    types = before.arg_types
    otherwise = Region(Block([scf.YieldOp(*carried)]))
    branch = Emitter(loop, InsertPoint.before(test)).add(
        scf.IfOp(condition, types, Region(then), otherwise)
    )
    for result, argument in zip(branch.results, carried, strict=True):
        result.name_hint = argument.name_hint and f"next_{argument.name_hint}"
    others = [value for value in dict.fromkeys(passed) if value not in carried]
    test.operands = [condition, *branch.results, *others]
    again = Block(arg_types=test.operand_types[1:])
    again.add_op(scf.YieldOp(*again.args[: len(carried)]))
    regions = loop.detach_region(loop.before_region), Region(again)
    new = Emitter(loop).add(scf.WhileOp(loop.arguments, again.arg_types, *regions))
    new.attributes = dict(loop.attributes)
    Rewriter.replace_op(loop, [], [new.results[[*carried, *others].index(one)] for one in passed])
