"""laksa-hls compiles dataflow graphs to FPGA kernels.

The names in `__all__`, the command line and the documented files are stable. The rest is internal.
"""

__version__ = "0.1.0"

__all__ = ["__version__"]
