"""Writes a trace that has loops as a dataflow graph of written and planned processes."""
