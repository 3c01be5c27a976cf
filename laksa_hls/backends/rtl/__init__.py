"""SystemVerilog: a module for each process, and a top module that joins them with FIFOs."""
