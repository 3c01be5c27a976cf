"""Writes verified loops as HLS C++, SystemVerilog and their testbenches."""
