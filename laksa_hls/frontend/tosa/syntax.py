"""The one syntax that TOSA's operations share. Their operands and attributes differ by release."""

from typing import Self

from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.ir import Attribute, Operation
from xdsl.irdl import traits_def
from xdsl.parser import Parser
from xdsl.utils.exceptions import VerifyException

from laksa_hls.dialects.syntax import parse_names

# Since MLIR 22, they stand without quotes.
_MODES = {
    *("SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND"),
    *("PROPAGATE", "IGNORE", "NEAREST_NEIGHBOR", "BILINEAR"),
}


class TosaOp(Operation):
    traits = traits_def()

    def verify_(self) -> None:
        if len(self.results) != 1 or self.regions:
            raise VerifyException("expected one result, and no region")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, names = parser.pos, []
        if first := parser.parse_optional_unresolved_operand():
            names = [
                first,
                *(parse_names(parser) if parser.parse_optional_punctuation(",") else ()),
            ]
        attributes = parser.parse_optional_properties_dict()
        entries = parser.parse_optional_comma_separated_list(
            parser.Delimiter.BRACES, lambda: _parse_entry(parser)
        )
        parser.parse_punctuation(":")
        type = parser.parse_function_type()
        return cls.create(
            operands=parser.resolve_operands(names, type.inputs.data, start),
            result_types=type.outputs.data,
            attributes=attributes | dict(entries or ()),
        )


def _parse_entry(parser: Parser) -> tuple[str, Attribute]:
    name = parser.parse_identifier_or_str_literal()
    if not parser.parse_optional_punctuation("="):
        return name, UnitAttr()
    mode = parser.parse_optional_keyword_in(_MODES)
    return name, StringAttr(mode) if mode else parser.parse_attribute()
