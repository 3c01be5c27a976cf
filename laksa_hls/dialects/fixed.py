"""The `fixed` dialect. Fixed-point numbers are integers, and only a conversion knows the point."""

from xdsl.dialects.builtin import IntegerType, StringAttr
from xdsl.ir import Dialect, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from laksa_hls.dialects.builtin import bit_width
from laksa_hls.fixed_point import Conversion, Fixed


@irdl_op_definition
class ConvertOp(IRDLOperation):
    """Gives the bits that an assignment from one `ap_fixed` to another gives."""

    name = "fixed.convert"

    input = operand_def(IntegerType)
    result = result_def(IntegerType)
    source = prop_def(StringAttr)
    target = prop_def(StringAttr)

    traits = traits_def(Pure())

    assembly_format = "$input $source `to` $target attr-dict `:` type($input) `to` type($result)"

    def __init__(self, input: SSAValue, conversion: Conversion) -> None:
        source, target = (StringAttr(str(type)) for type in conversion)
        super().__init__(
            operands=[input],
            result_types=[IntegerType(conversion.target.bits)],
            properties={"source": source, "target": target},
        )

    @property
    def conversion(self) -> Conversion:
        return Conversion(Fixed.parse(self.source.data).plain, Fixed.parse(self.target.data))

    def verify_(self) -> None:
        try:
            widths = [type.bits for type in self.conversion]
        except ValueError as error:
            raise VerifyException(str(error)) from None
        if widths != [bit_width(self.input.type), bit_width(self.result.type)]:
            raise VerifyException("the operand and the result must have the bits of their types")


FIXED = Dialect("fixed", [ConvertOp])
