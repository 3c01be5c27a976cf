import pytest

from tests.lowering import test_arrays
from tests.lowering.test_gathers import compiled


@pytest.mark.parametrize(
    ("name", "port_bits"), [("block interleaver", 64), ("rows", 32), ("wide wrap", 8), ("sort", 16)]
)
def test_a_gather_in_cpp_and_rtl(name, port_bits, verify):
    verify(compiled(name, port_bits=port_bits))


@pytest.mark.sweep(every=6)
@pytest.mark.parametrize("name", test_arrays.CASES)
def test_blocks_and_banks_in_cpp_and_rtl(name, verify):
    verify(test_arrays.compiled(name))
