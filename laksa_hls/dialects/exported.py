"""The operations of `cf` and `ml_program` that exporters leave in a program.

The rest of these two dialects stays unknown, and so is refused by name. Nothing can then store to
a global.
"""

from xdsl.dialects import cf, ml_program
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, prop_def, result_def


class GlobalReadOp(IRDLOperation):
    symbol = prop_def(SymbolRefAttr, prop_name="global")
    result = result_def()

    assembly_format = "$global `:` type($result) attr-dict"


@irdl_op_definition
class GlobalLoadOp(GlobalReadOp):
    name = "ml_program.global_load"


@irdl_op_definition
class GlobalLoadConstOp(GlobalReadOp):
    name = "ml_program.global_load_const"


CF = Dialect("cf", [cf.AssertOp])
ML_PROGRAM = Dialect("ml_program", [ml_program.GlobalOp, GlobalLoadOp, GlobalLoadConstOp])
