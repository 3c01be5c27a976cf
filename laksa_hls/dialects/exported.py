"""The operations of `cf` and `ml_program` that torch-mlir leaves in a program without needing them.

The rest of these two dialects stays unknown, and so is refused by name.
"""

from xdsl.dialects import cf, ml_program
from xdsl.ir import Dialect

CF = Dialect("cf", [cf.AssertOp])
ML_PROGRAM = Dialect("ml_program", [ml_program.GlobalOp])
