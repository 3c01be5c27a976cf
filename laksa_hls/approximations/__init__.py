"""Functions on floats whose last bit no standard fixes, each defined once as integer arithmetic.

The reference, the C++ and the RTL all follow these definitions, and so agree bit for bit.
"""
