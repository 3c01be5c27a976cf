"""Runs a build folder's C++ and RTL against expected results."""

from laksa_hls.simulation.cpp import run_cpp
from laksa_hls.simulation.rtl import Measurement, run_rtl
from laksa_hls.simulation.vectors import load_vectors, random_inputs

__all__ = ["Measurement", "load_vectors", "random_inputs", "run_cpp", "run_rtl"]
