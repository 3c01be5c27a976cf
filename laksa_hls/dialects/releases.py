"""What other releases of MLIR, from 16 on, spell differently from xDSL."""

from functools import partial

from xdsl.dialects import affine, memref, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, IndexType, IntegerAttr, i32, i64
from xdsl.dialects.utils import parse_dynamic_index_list_without_types
from xdsl.ir import Attribute, Operation
from xdsl.irdl import AttrSizedOperandSegments, IRDLOperation
from xdsl.parser import Parser

from laksa_hls.dialects.builtin import shape_of
from laksa_hls.dialects.syntax import ParseFunction

_SEGMENTS = "operandSegmentSizes"
_RENAMED_ATTRIBUTES = {
    "operand_segment_sizes": _SEGMENTS,
    "lower_bound": "lowerBoundMap",
    "upper_bound": "upperBoundMap",
}
# Newer than xDSL's definitions, and without effect on any result.
_IGNORED_PROPERTIES = frozenset(
    {"arg_attrs", "fastmath", "isExact", "no_inline", "nonNeg", "overflowFlags", "res_attrs"}
)
_TO_NEAREST_EVEN = IntegerAttr(0, i32)
_EXPANSIONS = (tensor.ExpandShapeOp, memref.ExpandShapeOp)


def update_generic_form(op: Operation) -> None:
    """Gives an operation that was read in generic form the properties that its class has."""
    if not isinstance(op, IRDLOperation):
        return
    definition = op.get_irdl_definition()
    known = set(definition.properties)
    for name in _IGNORED_PROPERTIES - known:
        op.properties.pop(name, None)
    if op.properties.get("roundingmode") == _TO_NEAREST_EVEN:
        del op.properties["roundingmode"]
    if any(isinstance(option, AttrSizedOperandSegments) for option in definition.options):
        known.add(_SEGMENTS)
    for held in (op.attributes, op.properties):
        for name in list(held):
            if (new := _RENAMED_ATTRIBUTES.get(name, name)) in known:
                op.properties[new] = held.pop(name)
    if isinstance(op, _EXPANSIONS) and op.results:
        op.properties.setdefault("static_output_shape", _sizes_of(op.results[0].type))
    if isinstance(op, affine.ForOp) and _SEGMENTS not in op.properties:
        bounds = [op.lowerBoundMap.data, op.upperBoundMap.data]
        counts = [*(map.num_dims + map.num_symbols for map in bounds), len(op.results)]
        op.properties[_SEGMENTS] = DenseArrayBase.from_list(i32, counts)


def _sizes_of(type: Attribute) -> DenseArrayBase:
    return DenseArrayBase.from_list(i64, shape_of(type))


def _parse_expansion(op_class: type[Operation], parser: Parser) -> Operation:
    """Before MLIR 19 there is no `output_shape`, and a `?` follows from the source's size."""
    start, source, groups = parser.pos, parser.parse_unresolved_operand(), parser.parse_attribute()
    sizes = parser.parse_optional_keyword("output_shape") and (
        parse_dynamic_index_list_without_types(parser, dynamic_index=DYNAMIC_INDEX)
    )
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    operand = parser.resolve_operand(source, parser.parse_type())
    parser.parse_keyword("into")
    type = parser.parse_type()
    names, static = sizes or ((), shape_of(type))
    return op_class.create(
        operands=[operand, *parser.resolve_operands(names, [IndexType()] * len(names), start)],
        result_types=[type],
        properties={
            "reassociation": groups,
            "static_output_shape": DenseArrayBase.from_list(i64, static),
        },
        attributes=attributes,
    )


PARSERS: dict[str, ParseFunction] = {op.name: partial(_parse_expansion, op) for op in _EXPANSIONS}
