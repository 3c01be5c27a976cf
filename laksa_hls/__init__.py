"""laksa-hls compiles dataflow graphs to FPGA kernels.

The names in `__all__`, the command line and the documented files are stable. The rest is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from laksa_hls.errors import InputError, LaksaError, ToolError, VerificationError

if TYPE_CHECKING:
    from laksa_hls import ops
    from laksa_hls.api import Design, compile, layer_ranges
    from laksa_hls.config import Config
    from laksa_hls.dialects.printing import print_module
    from laksa_hls.exploration.points import Point
    from laksa_hls.exploration.session import Exploration, explore
    from laksa_hls.frontend.parser import parse_text
    from laksa_hls.report import Report
    from laksa_hls.transforms.pipelining.pipeliner import pipeline_loops
    from laksa_hls.transforms.strategy.chain import Strategy

__version__ = "0.1.0"

__all__ = [
    "Config",
    "Design",
    "Exploration",
    "InputError",
    "LaksaError",
    "Point",
    "Report",
    "Strategy",
    "ToolError",
    "VerificationError",
    "__version__",
    "compile",
    "explore",
    "layer_ranges",
    "ops",
    "parse_text",
    "pipeline_loops",
    "print_module",
]

# These bring in xDSL, which would slow down `laksa-hls --help`.
_IMPORTED_ON_USE = {
    "Config": "laksa_hls.config",
    "Design": "laksa_hls.api",
    "Exploration": "laksa_hls.exploration.session",
    "Point": "laksa_hls.exploration.points",
    "Report": "laksa_hls.report",
    "compile": "laksa_hls.api",
    "explore": "laksa_hls.exploration.session",
    "layer_ranges": "laksa_hls.api",
    "Strategy": "laksa_hls.transforms.strategy.chain",
    "parse_text": "laksa_hls.frontend.parser",
    "pipeline_loops": "laksa_hls.transforms.pipelining.pipeliner",
    "print_module": "laksa_hls.dialects.printing",
}


def __getattr__(name: str) -> object:
    if name == "ops":
        return import_module("laksa_hls.ops")
    if name not in _IMPORTED_ON_USE:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(_IMPORTED_ON_USE[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
