"""Small kernels with awkward sizes, random strategies for them, and ways to compare results."""

import random
from typing import NamedTuple

from laksa_hls import InputError, parse_text, print_module
from laksa_hls.driver.passes import run_passes
from laksa_hls.driver.program import expected_outputs, import_program
from laksa_hls.frontend.functions import function_ports
from laksa_hls.frontend.memrefs import is_on_memrefs, memref_ports
from laksa_hls.simulation.vectors import random_inputs
from tests.compiling import assert_same

# What a sound strategy may still be refused for.
_REFUSALS = ("shown to be neutral", "would reorder the reduction", "they write it")


class Kernel(NamedTuple):
    op: str
    operands: tuple[str, ...]
    """The shaped ones, as `4x5xi8`. The last is the output."""
    loops: int
    attributes: str = ""
    zero_points: tuple[int, ...] = ()

    def text(self, kind="tensor"):
        types = [f"{kind}<{operand}>" for operand in self.operands]
        names = [f"%{name}" for name in "abc"[: len(types)]]
        zeros = [f"%zero{position}" for position in range(len(self.zero_points))]
        result = f" -> {types[-1]}" if kind == "tensor" else ""
        scalars = ["i32"] * len(zeros)
        lines = [
            f"func.func @kernel({', '.join(map(': '.join, zip(names, types, strict=True)))})"
            f"{result} {{",
            *map("  {} = arith.constant {} : i32".format, zeros, self.zero_points),
            f"  {'%r = ' * bool(result)}linalg.{self.op} {self.attributes}"
            f" ins({', '.join(names[:-1] + zeros)} : {', '.join(types[:-1] + scalars)})"
            f" outs({names[-1]} : {types[-1]}){result}",
            f"  return %r : {types[-1]}" if result else "  return",
            "}",
        ]
        return "\n".join(lines)


def matmul(m=7, k=5, n=6, given="i8", result="i32"):
    return Kernel("matmul", (f"{m}x{k}x{given}", f"{k}x{n}x{given}", f"{m}x{n}x{result}"), 3)


def window(stride, dilation=1):
    steps = {"strides": stride, "dilations": dilation}
    return (
        "{" + ", ".join(f"{name} = dense<{n}> : tensor<2xi64>" for name, n in steps.items()) + "}"
    )


def random_kernel(rng):
    given, result = rng.choice([("i8", "i32"), ("i16", "i16"), ("f32", "f32")])
    family = rng.choice(["matmul", "convolution", "pooling"])
    zero_points = (-3, 7) if given == "i8" and rng.random() < 0.4 else ()
    if family == "matmul":
        kernel = matmul(*(rng.choice([1, 3, 5, 6, 7, 11]) for _ in range(3)), given, result)
        return kernel._replace(
            op="quantized_" * bool(zero_points) + "matmul", zero_points=zero_points
        )
    stride, dilation, channels = rng.choice([1, 2]), rng.choice([1, 1, 2]), rng.choice([1, 3])
    out, taps = [rng.choice([2, 3, 5]) for _ in "hw"], [rng.choice([1, 2, 3]) for _ in "hw"]
    height, width = (
        (o - 1) * stride + (t - 1) * dilation + 1 for o, t in zip(out, taps, strict=True)
    )
    image, attributes = (
        f"1x{height}x{width + rng.randrange(2)}x{channels}x{given}",
        window(stride, dilation),
    )
    if family == "pooling":
        shapes = (image, f"{taps[0]}x{taps[1]}x{given}", f"1x{out[0]}x{out[1]}x{channels}x{result}")
        return Kernel(f"pooling_nhwc_{rng.choice(['max', 'min', 'sum'])}", shapes, 6, attributes)
    shapes = (image, f"{taps[0]}x{taps[1]}x{channels}x3x{given}", f"1x{out[0]}x{out[1]}x3x{result}")
    return Kernel(
        "conv_2d_nhwc_hwcf" + "_q" * bool(zero_points), shapes, 7, attributes, zero_points
    )


def random_options(rng, kernel):
    def sizes():
        return [rng.choice([0, 0, 1, 2, 2, 3, 4]) for _ in range(kernel.loops)]

    def permutation():
        return rng.sample(range(kernel.loops), kernel.loops)

    options = {"tile-sizes": sizes()}
    if rng.random() < 0.4:
        options["tile-interchange"] = permutation()
    if rng.random() < 0.4:
        options["register-tile-sizes"] = sizes()
    for promote in ("promote", "register-promote"):
        if rng.random() < 0.2:
            options |= {promote: True, f"{promote}-full-tile-pad": rng.random() < 0.5}
    if rng.random() < 0.5:
        depth = sum(map(bool, options["tile-sizes"] + options.get("register-tile-sizes", [])))
        options["pad"] = True
        options["pack-paddings"] = [rng.randrange(2) for _ in range(3)]
        options["hoist-paddings"] = [rng.choice([0, rng.randint(0, depth)]) for _ in range(2)]
    if rng.random() < 0.3:
        options |= {"generalize": True, "iterator-interchange": permutation()}
    if rng.random() < 0.65:
        options |= {
            "vectorize": True,
            "vectorize-contraction-to": rng.choice(["outerproduct", "dot", "matrixintrinsics"]),
            "split-transfers": rng.choice(["none", "linalg-copy", "vector-transfers"]),
            "unroll-vector-transfers": rng.random() < 0.3,
        }
    return " ".join(f"{key}={_spelled(value)}" for key, value in options.items())


def _spelled(value):
    return ",".join(map(str, value)) if isinstance(value, list) else str(value).lower()


def random_case(seed):
    """A kernel's text, and the options of a strategy that it accepts."""
    rng = random.Random(seed)
    kernel = random_kernel(rng)
    text = kernel.text(rng.choice(["tensor", "memref"]))
    while True:
        options = random_options(rng, kernel)
        try:
            transformed(text, options)
        except InputError as error:
            if not any(refusal in error.message for refusal in _REFUSALS):
                raise
        else:
            return text, options


def passes(options):
    return f"codegen-strategy{{{options}}}"


def transformed(text, options):
    run_passes(module := parse_text(text, "kernel.mlir"), passes(options))
    return print_module(module)


def assert_same_results(original, changed, inputs=None):
    """The two texts have the same ports, and the reference gives the same bits for both."""
    programs = [import_program(parse_text(text)) for text in (original, changed)]
    ports, others = (
        (memref_ports if is_on_memrefs(one) else function_ports)(one) for one in programs
    )
    assert others == ports
    inputs = inputs or random_inputs(ports, 1, 0)
    results = [expected_outputs(program, ports, inputs) for program in programs]
    outputs = [port for port in ports if port.direction == "out"]
    for port, *arrays in zip(outputs, *results, strict=True):
        assert_same(port, *arrays)
