"""Runs a build folder's C++ and RTL against expected results."""
