"""The syntax of operations that stand for several others, and are replaced once they are read."""

from typing import Self

from xdsl.dialects.builtin import (
    I64,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    TensorType,
    i32,
    i64,
)
from xdsl.ir import Attribute, Dialect, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    var_operand_def,
)
from xdsl.parser import Parser

from laksa_hls.dialects.syntax import parse_arrow_types, parse_operand_group


@irdl_op_definition
class SoftmaxOp(IRDLOperation):
    name = "linalg.softmax"

    input = operand_def(TensorType)
    output = operand_def(TensorType)
    result = result_def(TensorType)
    dimension = prop_def(IntegerAttr[I64])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        parser.parse_keyword("dimension")
        with parser.in_parens():
            dimension = IntegerAttr(parser.parse_integer(), i64)
        return cls.create(
            operands=[*parse_operand_group(parser, "ins"), *parse_operand_group(parser, "outs")],
            result_types=parse_arrow_types(parser),
            properties={"dimension": dimension},
            attributes=attributes,
        )


@irdl_op_definition
class GenerateOp(IRDLOperation):
    name = "tensor.generate"

    dynamic_sizes = var_operand_def(IndexType)
    result = result_def(TensorType)
    body = region_def("single_block")

    assembly_format = "$dynamic_sizes $body attr-dict `:` type($result)"


@irdl_op_definition
class AllocTensorOp(IRDLOperation):
    name = "bufferization.alloc_tensor"

    dynamic_sizes = var_operand_def(IndexType)
    copy = opt_operand_def(TensorType)
    size_hint = opt_operand_def(IndexType)
    result = result_def(TensorType)
    memory_space = opt_prop_def()

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, copied = parser.pos, []
        names = parser.parse_op_args_list()
        sizes = parser.resolve_operands(names, [IndexType()] * len(names), start)
        if parser.parse_optional_keyword("copy"):
            with parser.in_parens():
                copied.append(parser.parse_unresolved_operand())
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = [parser.parse_type()]
        operands = [sizes, parser.resolve_operands(copied, types * len(copied), start), []]
        return cls.build(operands=operands, result_types=types, attributes=attributes)


class TilingOp(IRDLOperation):
    """Moves a tensor into tiles, or out of them. Tiles have constant sizes."""

    result = result_def(TensorType)
    outer_dims_perm = opt_prop_def(DenseArrayBase[I64])
    inner_dims_pos = prop_def(DenseArrayBase[I64])
    static_inner_tiles = prop_def(DenseArrayBase[I64])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, source = parser.pos, parser.parse_unresolved_operand()
        fill: list[SSAValue] = list(parse_operand_group(parser, "padding_value"))
        properties: dict[str, Attribute] = {}
        lists = {"outer_dims_perm", "inner_dims_pos", "inner_tiles"}
        while name := parser.parse_optional_keyword_in(lists):
            parser.parse_punctuation("=")
            numbers = parser.parse_comma_separated_list(
                parser.Delimiter.SQUARE, parser.parse_integer
            )
            name = name.replace("inner_tiles", "static_inner_tiles")
            properties[name] = DenseArrayBase.from_list(i64, numbers)
        parser.parse_keyword("into")
        dest, attributes = parser.parse_unresolved_operand(), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = [parser.parse_type(), *parse_arrow_types(parser)]
        if cls is PackOp:
            properties["operandSegmentSizes"] = DenseArrayBase.from_list(i32, [1, 1, len(fill), 0])
        return cls.create(
            operands=[*parser.resolve_operands([source, dest], types, start), *fill],
            result_types=types[1:],
            properties=properties,
            attributes=attributes,
        )


@irdl_op_definition
class PackOp(TilingOp):
    name = "tensor.pack"

    source = operand_def(TensorType)
    dest = operand_def(TensorType)
    padding_value = opt_operand_def()
    inner_tiles = var_operand_def(IndexType)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)


@irdl_op_definition
class UnpackOp(TilingOp):
    name = "tensor.unpack"

    source = operand_def(TensorType)
    dest = operand_def(TensorType)


BUFFERIZATION = Dialect("bufferization", [AllocTensorOp])
