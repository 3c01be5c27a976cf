"""Reads TOSA, from the form of MLIR 16 to TOSA 1.0, by replaying it through the tracer."""
