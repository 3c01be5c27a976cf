"""The dialects that a file may use."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module

from xdsl.context import Context
from xdsl.ir import Dialect, Operation

# Importing a dialect is slow, so each is imported when a file first uses it.
_DIALECTS = {
    "affine": ("laksa_hls.dialects.affine", "AFFINE"),
    "arith": ("laksa_hls.dialects.arith", "ARITH"),
    "builtin": ("xdsl.dialects.builtin", "Builtin"),
    "bufferization": ("laksa_hls.dialects.composites", "BUFFERIZATION"),
    "cf": ("laksa_hls.dialects.exported", "CF"),
    "dfg": ("laksa_hls.dialects.dfg", "DFG"),
    "fixed": ("laksa_hls.dialects.fixed", "FIXED"),
    "func": ("xdsl.dialects.func", "Func"),
    "kernel": ("laksa_hls.dialects.kernel", "KERNEL"),
    "laksa": ("laksa_hls.dialects.laksa", "LAKSA"),
    "linalg": ("laksa_hls.dialects.linalg", "LINALG"),
    "math": ("xdsl.dialects.math", "Math"),
    "memref": ("xdsl.dialects.memref", "MemRef"),
    "ml_program": ("laksa_hls.dialects.exported", "ML_PROGRAM"),
    "scf": ("xdsl.dialects.scf", "Scf"),
    "tensor": ("laksa_hls.dialects.tensor", "TENSOR"),
    "vector": ("laksa_hls.dialects.vector", "VECTOR"),
}
# Of other releases.
_RENAMED = {
    "arith.maxf": "arith.maximumf",
    "arith.minf": "arith.minimumf",
    "linalg.pack": "tensor.pack",
    "linalg.unpack": "tensor.unpack",
}


class _Context(Context):
    def get_optional_op(
        self, name: str, *, dialect_stack: Sequence[str] = ()
    ) -> type[Operation] | None:
        """Attributes of unknown dialects are carried along, but operations must be known."""
        name = _RENAMED.get(name, name)
        candidates = (name, *(f"{dialect}.{name}" for dialect in reversed(dialect_stack)))
        return next(filter(None, map(self._get_known_op, candidates)), None)


def make_context() -> Context:
    """A new context. It changes as it is used, so threads must not share one."""
    context = _Context(allow_unregistered=True)
    for name, (module, variable) in _DIALECTS.items():
        context.register_dialect(name, partial(_import_dialect, module, variable))
    return context


def _import_dialect(module: str, variable: str) -> Dialect:
    dialect: Dialect = getattr(import_module(module), variable)
    return dialect
