import numpy as np

from laksa_hls.ops import unsigned
from tests.frontend.tracing.kernels import compile_kernel, kernel_of
from tests.lowering.test_narrow_layers import dense, eager


def test_xnor_and_popcount(verify):
    verify(dense("bipolar", unsigned(1), interval=12, port_bits=512))


def test_layers_in_one_pipeline(verify):
    verify(eager((8,), clock=100)[0])


def test_four_products_of_four_bits_share_a_dsp(verify):
    weights = np.random.default_rng(0).integers(-8, 8, (32, 16))
    kernel = kernel_of(lambda x: x @ weights, unsigned(4)[2, 32])
    pins = {"matmul1": {"parallel": 64, "lanes": 8, "dsp": True}}
    compilation = compile_kernel(kernel, nodes=pins)
    assert compilation.report.resources.dsp == 16
    verify(compilation)
