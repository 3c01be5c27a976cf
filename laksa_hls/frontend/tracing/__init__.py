"""Traces Python functions on tensors into the tensor graph."""

# These register the operators and methods of `Tensor`.
from laksa_hls.frontend.tracing import (  # noqa: F401
    derived,
    einsum,
    running,
    sorting,
    transcendental,
    updates,
)
