"""Pieces of custom syntax that several dfg operations share."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer

T = TypeVar("T")


def parse_list(parser: Parser, keyword: str, parse_item: Callable[[], T]) -> list[T]:
    if not parser.parse_optional_keyword(keyword):
        return []
    return parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_item)


def parse_argument(parser: Parser) -> Parser.Argument:
    argument = parser.parse_argument()
    argument.location = parser.parse_optional_location()
    return argument


def parse_attributes(parser: Parser) -> dict[str, Attribute]:
    attributes = parser.parse_optional_attr_dict_with_keyword()
    return {} if attributes is None else dict(attributes.data)


def print_list(printer: Printer, keyword: str, values: Sequence[SSAValue], *, typed: bool) -> None:
    def print_value(value: SSAValue) -> None:
        printer.print_ssa_value(value)
        if typed:
            printer.print_string(f": {value.type}")

    if values:
        printer.print_string(f" {keyword}")
        with printer.in_parens():
            printer.print_list(values, print_value)


def print_body(printer: Printer, op: Operation) -> None:
    printer.print_op_attributes(op.attributes, print_keyword=True)
    printer.print_string(" ")
    printer.print_region(op.regions[0], print_entry_block_args=False, print_empty_block=False)
