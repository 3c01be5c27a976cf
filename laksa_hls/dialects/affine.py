"""Upstream's syntax for `affine.if` and `affine.apply`, and the values of affine expressions."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np
from xdsl.dialects.affine import ApplyOp, IfOp, YieldOp
from xdsl.dialects.builtin import AffineMapAttr, AffineSetAttr, IndexType
from xdsl.ir import Block, Region, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineDimExpr, AffineExpr
from xdsl.parser import Parser
from xdsl.printer import Printer

from laksa_hls.dialects.builtin import Integers
from laksa_hls.dialects.syntax import (
    ParseFunction,
    PrintFunction,
    parse_arrow_types,
    parse_attribute_of,
    print_arrow_types,
)

__all__ = ["PARSERS", "PRINTERS", "IfOp", "evaluate_expression", "expression_range"]

_MOST_POINTS_TO_ENUMERATE = 1 << 22


def evaluate_expression(
    expression: AffineExpr, dimensions: Sequence[Integers], symbols: Sequence[Integers] = ()
) -> Integers:
    """The expression's value at many points at once; the arrays broadcast."""
    # `eval` uses only operators that arrays have too.
    value = expression.eval(cast(Sequence[int], dimensions), cast(Sequence[int], symbols))
    return np.asarray(value, np.int64)


def expression_range(expression: AffineExpr, extents: Sequence[int]) -> tuple[int, int]:
    """The least and greatest value of an expression without symbols, in loops of these extents.

    The range may be too wide for a huge nest whose terms share a dimension or take a remainder.
    """
    if isinstance(expression, AffineDimExpr):
        return 0, extents[expression.position] - 1
    if not isinstance(expression, AffineBinaryOpExpr):
        return expression.eval((), ()), expression.eval((), ())

    is_remainder = expression.kind == AffineBinaryOpKind.Mod
    if is_remainder or expression.lhs.used_dims() & expression.rhs.used_dims():
        used = expression.used_dims()
        spans = [extent if loop in used else 1 for loop, extent in enumerate(extents)]
        if math.prod(spans) <= _MOST_POINTS_TO_ENUMERATE:
            values = evaluate_expression(expression, np.indices(spans, np.int64, sparse=True))
            return int(values.min()), int(values.max())
    if is_remainder:
        return 0, expression.rhs.eval((), ()) - 1
    combine = AffineBinaryOpExpr(expression.kind, AffineDimExpr(0), AffineDimExpr(1))
    lhs, rhs = (expression_range(side, extents) for side in (expression.lhs, expression.rhs))
    corners = [combine.eval((left, right), ()) for left in lhs for right in rhs]
    return min(corners), max(corners)


def _parse_dimensions_and_symbols(parser: Parser, dimensions: int, symbols: int) -> list[SSAValue]:
    def parse_index() -> SSAValue:
        return parser.parse_operand(IndexType())

    start = parser.pos
    given = [
        parser.parse_optional_comma_separated_list(delimiter, parse_index) or []
        for delimiter in (parser.Delimiter.PAREN, parser.Delimiter.SQUARE)
    ]
    if [len(group) for group in given] != [dimensions, symbols]:
        parser.raise_error(f"expected {dimensions} dimension and {symbols} symbol operands", start)
    return given[0] + given[1]


def _print_dimensions_and_symbols(
    printer: Printer, operands: Sequence[SSAValue], dimensions: int
) -> None:
    printer.print_operands(operands[:dimensions])
    if symbols := operands[dimensions:]:
        with printer.in_square_brackets():
            printer.print_list(symbols, printer.print_operand)


def _parse_apply(parser: Parser) -> ApplyOp:
    map = parse_attribute_of(parser, AffineMapAttr, "an affine map")
    op = ApplyOp(
        _parse_dimensions_and_symbols(parser, map.data.num_dims, map.data.num_symbols), map
    )
    op.attributes |= parser.parse_optional_attr_dict()
    return op


def _print_apply(op: ApplyOp, printer: Printer) -> None:
    printer.print_string(" ")
    printer.print_attribute(op.map)
    _print_dimensions_and_symbols(printer, op.mapOperands, op.map.data.num_dims)
    printer.print_op_attributes(op.attributes)


def _parse_branch(parser: Parser) -> Region:
    region = parser.parse_region()
    if not region.blocks:
        region.add_block(Block())
    if not isinstance(region.block.last_op, YieldOp):
        region.block.add_op(YieldOp.get())
    return region


def _parse_if(parser: Parser) -> IfOp:
    condition = parse_attribute_of(parser, AffineSetAttr, "an affine set")
    space = condition.data
    operands = _parse_dimensions_and_symbols(parser, space.num_dims, space.num_symbols)
    result_types = parse_arrow_types(parser)
    then_region = _parse_branch(parser)
    else_region = _parse_branch(parser) if parser.parse_optional_keyword("else") else Region()
    return IfOp.create(
        operands=operands,
        result_types=result_types,
        properties={"condition": condition},
        attributes=parser.parse_optional_attr_dict(),
        regions=[then_region, else_region],
    )


def _print_if(op: IfOp, printer: Printer) -> None:
    printer.print_string(" ")
    printer.print_attribute(op.condition)
    _print_dimensions_and_symbols(printer, op.args, op.condition.data.num_dims)
    print_arrow_types(printer, op.result_types)
    for keyword, region in ((" ", op.then_region), (" else ", op.else_region)):
        if region.blocks:
            printer.print_string(keyword)
            printer.print_region(region, print_block_terminators=bool(op.results))
    printer.print_op_attributes(op.attributes)


PARSERS: dict[str, ParseFunction] = {ApplyOp.name: _parse_apply, IfOp.name: _parse_if}
PRINTERS: dict[str, PrintFunction] = {ApplyOp.name: _print_apply, IfOp.name: _print_if}
