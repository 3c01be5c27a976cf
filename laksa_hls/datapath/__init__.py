"""Builds and analyses the flat loop inside one process."""
