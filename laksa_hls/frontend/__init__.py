"""Reads MLIR text and brings it into the few forms that later stages accept."""
