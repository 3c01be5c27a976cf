"""Faults that the fuzzer found, or users of other tools: a kernel for each, and its NumPy model."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from laksa_hls import ops
from laksa_hls.backends.vectors import Vectors, port_values
from laksa_hls.config import Options
from laksa_hls.driver.compilation import compile_module
from laksa_hls.frontend.sources import load_source
from laksa_hls.ops import i8, i16, signed, u8, unsigned
from laksa_hls.simulation.vectors import random_inputs
from tests.lowering.graph_text import region

PITFALLS = {}


@dataclass
class Pitfall:
    source: str | Callable
    model: Callable
    """From one frame's inputs, as int64, to its results."""
    options: dict = field(default_factory=dict)
    stalls: tuple = (30,)
    """Percentages, for the ports in turn."""

    def compile(self):
        return compile_module(load_source(self.source), Options(**self.options))

    def vectors(self, ports):
        """Two random frames, one of the least values, and one of the greatest."""
        inputs = []
        for port, drawn in zip(ports, random_inputs(ports, 2, seed=0), strict=False):
            least = -(1 << port.bits - 1) * port.signed
            ends = [np.full(port.shape, end) for end in (least, least + (1 << port.bits) - 1)]
            inputs.append(np.stack([*drawn.astype(np.int64), *ends]))
        frames = [self.model(*frame) for frame in zip(*inputs, strict=True)]
        outputs = [np.stack(arrays) for arrays in zip(*frames, strict=True)]
        for port, array in zip(ports[len(inputs) :], outputs, strict=True):
            assert (port_values(port, array) == array).all(), f"{port.name} is too narrow"
        return Vectors(inputs, outputs)


def pitfall(make):
    PITFALLS[make.__name__] = make
    return make


def weights(*shape):
    return np.random.default_rng(0).integers(-128, 128, shape)


def correlate(image, kernel, stride=1, dilation=(1, 1), pads=(0, 0)):
    """Of one channel. `pads` are the zeros before and after, on both axes."""
    image = np.pad(image, pads)
    rows, columns = np.subtract(image.shape, np.subtract(kernel.shape, 1) * dilation)
    total = sum(
        weight * image[i * dilation[0] :, j * dilation[1] :][:rows, :columns]
        for (i, j), weight in np.ndenumerate(kernel)
    )
    return total[::stride, ::stride]


def layer(name, image, kernel, result, stride=1, dilation=(1, 1)):
    """One named linalg operation on an image of one channel."""
    image, result = (f"tensor<1x{h}x{w}x1xi{n}>" for (h, w), n in ((image, 8), (result, 32)))
    window = f"tensor<{'x'.join(map(str, kernel.shape))}xi8>"
    return f"""func.func @layer(%image: {image}) -> {result} {{
      %window = arith.constant dense<{kernel.tolist()}> : {window}
      %start = arith.constant dense<{-128 if "max" in name else 0}> : {result}
      %result = linalg.{name} {{strides = dense<{stride}> : tensor<2xi64>,
                               dilations = dense<{[*dilation]}> : tensor<2xi64>}}
          ins(%image, %window : {image}, {window}) outs(%start : {result}) -> {result}
      return %result : {result}
    }}"""


@pitfall
def a_long_skip_connection():
    """The far path gives nothing until the whole frame has passed it, twice."""

    def kernel(x: i8[12, 10]):
        return x + ops.flip(ops.flip(x) - x.max()), x - ops.stencil(
            ops.pad(x, 2), np.ones((5, 5), int)
        )

    return Pitfall(
        kernel, lambda x: [2 * x - x.max(), x - correlate(x, np.ones((5, 5), int), pads=2)]
    )


@pitfall
def a_slow_producer():
    """The skip fills up while the join waits for the other input."""

    def kernel(slow: i8[40], fast: i8[40]):
        return fast + ops.pad(fast, (9, 0))[:40] * slow, slow[::-1] - slow

    def model(slow, fast):
        return fast + np.pad(fast, (9, 0))[:40] * slow, slow[::-1] - slow

    return Pitfall(kernel, model, {"port_bits": 16}, stalls=(95, 0, 0, 0))


@pitfall
def dilation():
    kernel = weights(3, 2)
    source = layer("conv_2d_nhwc_hwcf", (7, 8), kernel[..., None, None], (3, 5), dilation=(2, 3))
    return Pitfall(source, lambda x: [correlate(x[0, ..., 0], kernel, 1, (2, 3))[None, ..., None]])


@pitfall
def a_pool_of_size_1_with_stride_2():
    source = layer("pooling_nhwc_max", (5, 6), weights(1, 1), (3, 3), stride=2)
    return Pitfall(source, lambda x: [x[:, ::2, ::2]])


@pitfall
def a_kernel_size_that_is_no_multiple_of_the_stride():
    """The last column is in no window."""
    kernel = weights(3, 3)
    source = layer("conv_2d_nhwc_hwcf", (7, 8), kernel[..., None, None], (3, 3), stride=2)
    return Pitfall(source, lambda x: [correlate(x[0, ..., 0], kernel, 2)[None, ..., None]])


@pitfall
def same_padding_that_is_one_sided():
    taps = weights(3, 3)

    def kernel(x: i8[6, 6, 1]):
        return ops.conv2d(x, taps[..., None, None], strides=2, padding="same")

    return Pitfall(kernel, lambda x: [correlate(x[..., 0], taps, 2, pads=(0, 1))[..., None]])


@pitfall
def one_tensor_feeding_two_differently_padded_layers():
    taps = weights(3, 3)

    def kernel(x: i8[5, 6]):
        early, late = ops.pad(x, (2, 0)), ops.pad(x, 1, constant_values=-128)
        return ops.stencil(early, taps) - ops.stencil(late, taps)

    def model(x):
        late = np.pad(x, 1, constant_values=-128)
        return [correlate(x, taps, pads=(2, 0)) - correlate(late, taps)]

    return Pitfall(kernel, model)


@pitfall
def an_unsigned_value_beside_a_signed_one():
    def kernel(u: u8[4], s: i8[4], wide: unsigned(32)[4]):
        return u * s, np.maximum(u, s), (u > s) + (u >> 1), u // 3, (wide >> 31) + wide, u.max() - s

    return Pitfall(kernel, kernel)


@pitfall
def unsigned_products_that_share_a_dsp():
    def kernel(u: u8[2, 4], s: i8[4, 2]):
        by_rows, by_columns = u @ s, s @ u
        return by_rows, by_columns

    pin = {"dsp": True, "lanes": 2}
    return Pitfall(kernel, kernel, {"nodes": {"by_rows_matmul": pin, "by_columns_matmul": pin}})


def wide_products(target):
    """UltraScale+ multiplies 27 by 18 signed bits, Series 7 25 by 18, and ECP5 18 by 18."""

    def kernel(a: signed(28)[2], b: signed(19)[2], c: unsigned(27)[2], d: unsigned(18)[2]):
        products = a * b + c * d + a * c + (a >> 2) * (b >> 1) + b * d
        return (products,)

    options = {"target": target, "port_bits": 32, "nodes": {"products_add3": {"dsp": True}}}
    return Pitfall(kernel, kernel, options)


@pitfall
def operands_wider_than_an_ultrascale_dsp():
    return wide_products("kv260")


@pitfall
def operands_wider_than_a_series_7_dsp():
    return wide_products("pynq-z2")


@pitfall
def operands_wider_than_an_ecp5_dsp():
    return wide_products("ecp5-85k")


@pitfall
def sums_that_need_their_last_bit():
    """16 times -128 * -128 is just 2**18."""

    def kernel(a: i8[16], b: i8[16], c: i16[17], u: u8[257]):
        return (a * b).sum(), a @ np.full(16, -128), c.sum(), u.sum(), -(u.sum())

    return Pitfall(kernel, lambda *arrays: [np.reshape(one, ()) for one in kernel(*arrays)])


@pitfall
def half_a_million_weights():
    matrix = weights(1024, 512)

    def kernel(x: i8[1024]):
        return (x @ matrix,)

    return Pitfall(kernel, kernel, {"interval": 8192})


@pitfall
def a_tensor_token_wider_than_4096_bits():
    """A whole window has 3 x 3 x 64 x 8 bits."""

    def kernel(x: i8[4, 5, 64]):
        return ops.max_pool2d(x, 3, strides=1, padding="same")

    def model(x):
        padded = np.pad(x, [(1, 1), (1, 1), (0, 0)], constant_values=-128)
        return [np.max([padded[i : i + 4, j : j + 5] for i, j in np.ndindex(3, 3)], axis=0)]

    return Pitfall(kernel, model, {"port_bits": 512})


@pitfall
def a_channel_token_wider_than_4096_bits():
    def operator(name, given, made, body):
        return f"""dfg.operator @{name} inputs(%a: {given}) outputs(%b: {made}) {{
          {body}
          dfg.output %y : {made}
        }}\n"""

    narrow, wide = "tensor<72xi8>", "tensor<72xi64>"
    spread = f"""%x = arith.extsi %a : {narrow} to {wide}
      %by = arith.constant dense<56> : {wide}
      %y = arith.shli %x, %by : {wide}"""
    gather = f"""%by = arith.constant dense<57> : {wide}
      %x = arith.shrsi %a, %by : {wide}
      %y = arith.trunci %x : {wide} to {narrow}"""
    source = operator("spread", narrow, wide, spread) + operator("gather", wide, narrow, gather)
    source += region("top", "x: 72xi8", "y: 72xi8", "c: 72xi64", "spread: x -> c", "gather: c -> y")
    return Pitfall(source, lambda x: [x >> 1], {"port_bits": 1024})


@pitfall
def a_signed_shift_past_the_end_of_a_machine_word():
    text = """!t = tensor<4xi64>
    func.func @kernel(%x: tensor<4xi6>) -> (!t, !t) {
      %far = arith.extsi %x : tensor<4xi6> to !t
      %same = arith.constant dense<32> : !t
      %each = arith.constant dense<[1, 31, 32, 63]> : !t
      %a = arith.shrsi %far, %same : !t
      %b = arith.shrsi %far, %each : !t
      return %a, %b : !t, !t
    }"""
    return Pitfall(text, lambda x: (x >> 32, x >> np.array([1, 31, 32, 63])))


@pitfall
def a_comparison_that_one_lane_decides():
    def kernel(u: u8[4]):
        ends = np.array([0, 7, 100, 255], np.uint8)
        return np.minimum(u, ends), np.maximum(u, ends), (u < ends) + (u <= ends) * 2

    return Pitfall(kernel, kernel)
