"""Whole-design decisions: parallelism, channel depths and kinds of memory."""
