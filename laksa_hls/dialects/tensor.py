"""Upstream's syntax for `tensor.empty`, where xDSL's has no place for attributes."""

from xdsl.dialects.builtin import IndexType
from xdsl.dialects.tensor import EmptyOp
from xdsl.parser import Parser
from xdsl.printer import Printer

from laksa_hls.dialects.syntax import ParseFunction, PrintFunction


def _parse_empty(parser: Parser) -> EmptyOp:
    sizes = parser.parse_comma_separated_list(
        parser.Delimiter.PAREN, lambda: parser.parse_operand(IndexType())
    )
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    return EmptyOp.create(operands=sizes, result_types=[parser.parse_type()], attributes=attributes)


def _print_empty(op: EmptyOp, printer: Printer) -> None:
    printer.print_operands(op.dynamic_sizes)
    printer.print_op_attributes(op.attributes)
    printer.print_string(" : ")
    printer.print_attribute(op.tensor.type)


PARSERS: dict[str, ParseFunction] = {EmptyOp.name: _parse_empty}
PRINTERS: dict[str, PrintFunction] = {EmptyOp.name: _print_empty}
