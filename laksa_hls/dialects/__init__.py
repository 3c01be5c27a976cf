"""The MLIR dialects that the compiler reads and writes."""
