import pytest

from laksa_hls.ops import u8
from tests.frontend.tracing.kernels import compile_kernel, kernel_of
from tests.lowering.test_fusion import CASES, compiled, green


@pytest.mark.sweep(every=5)
@pytest.mark.parametrize("name", CASES)
def test_in_cpp_and_rtl(name, verify):
    verify(compiled(name))


def test_a_line_buffer_with_one_port(verify):
    compilation = compile_kernel(kernel_of(green, u8[40, 100]), port_bits=8)
    assert any(".ONE_PORT(" in text for text in compilation.files.values())
    verify(compilation)
