"""Vitis HLS C++: a function for each process, and a dataflow top that joins them with streams."""
