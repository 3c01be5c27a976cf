"""A kernel for each float core, and operands that are hard for it."""

import re

import numpy as np

from laksa_hls.backends.vectors import Vectors
from laksa_hls.config import Options
from laksa_hls.dialects.arith import FUNCTIONS
from laksa_hls.driver.compilation import compile_module
from laksa_hls.frontend.parser import parse_text

WIDTHS = (1, 8, 25, 32, 64)
RELATIONS = [order + one for order in "ou" for one in ("eq", "ne", "lt", "le", "gt", "ge")]
PREDICATES = [*RELATIONS, "ord", "uno", "true", "false"]


def binary(name):
    return ["f32", "f32"], [("f32", f"arith.{name} %x0, %x1 : !f32")]


def unary(name):
    return ["f32"], [("f32", f"{name} %x0 : !f32")]


def to_integer(name):
    return ["f32"], [(f"i{bits}", f"arith.{name} %x0 : !f32 to !i{bits}") for bits in WIDTHS]


def from_integer(name):
    casts = [f"arith.{name} %x{place} : !i{bits} to !f32" for place, bits in enumerate(WIDTHS)]
    return [f"i{bits}" for bits in WIDTHS], [("f32", cast) for cast in casts]


# The types of the operands, and each result's type and operation.
CORES = {
    **{name: binary(name) for name in ("addf", "subf", "mulf", "divf")},
    "fma": (["f32"] * 3, [("f32", "math.fma %x0, %x1, %x2 : !f32")]),
    "sqrt": unary("math.sqrt"),
    **{name: unary(f"math.{name}") for name in ("floor", "ceil", "trunc", "round", "roundeven")},
    "negf": unary("arith.negf"),
    "absf": unary("math.absf"),
    **{name: binary(name) for name in ("maximumf", "minimumf", "maxnumf", "minnumf")},
    "cmpf": (["f32", "f32"], [("i1", f"arith.cmpf {one}, %x0, %x1 : !f32") for one in PREDICATES]),
    **{name: to_integer(name) for name in ("fptosi", "fptoui")},
    **{name: from_integer(name) for name in ("sitofp", "uitofp")},
    **{name: unary(f"math.{name}") for name in ("rsqrt", "exp", "exp2", "log", "log2")},
    **{name: unary(f"math.{name}") for name in ("sin", "cos", "tanh", "erf")},
    "fpowi": (["f32", "i8"], [("f32", "math.fpowi %x0, %x1 : !f32, !i8")]),
    "powf": (["f32"] * 2, [("f32", "math.powf %x0, %x1 : !f32")]),
}
SHIFTING = ("addf", "subf")
FLUSHING = (*SHIFTING, "mulf", "fma", "divf", "sqrt", "maximumf", "minnumf", "cmpf")
# A core, and then whether it flushes subnormals and whether it shifts on DSPs.
VARIANTS = [
    *CORES,
    *(f"{name}-flush" for name in (*FLUSHING, "floor", "ceil")),
    *(f"{name}{flush}-dsp" for name in SHIFTING for flush in ("", "-flush")),
]


def core_text(name, elements):
    operands, results = CORES[name]
    kinds = ("f32", *(f"i{bits}" for bits in WIDTHS))
    arguments = ", ".join(f"%x{place}: !{kind}" for place, kind in enumerate(operands))
    types = ", ".join(f"!{kind}" for kind, _ in results)
    return "\n".join(
        [
            *(f"!{kind} = tensor<{elements}x{kind}>" for kind in kinds),
            f"func.func @{name}({arguments}) -> ({types}) {{",
            *(f"%y{place} = {operation}" for place, (_, operation) in enumerate(results)),
            f"return {', '.join(f'%y{place}' for place in range(len(results)))} : {types}\n}}",
        ]
    )


def mix(random, *choices):
    """Each element from one of the arrays."""
    return np.choose(random.integers(0, len(choices), len(choices[0])), choices)


def awkward_bits(random, width, count):
    """Uniform bits, or runs of ones and lone ones, which make ties and long carries."""
    uniform = random.integers(0, 2**width, count, np.uint64)
    a, b, c = np.uint64(1) << random.integers(0, width, (3, count), np.uint64)
    few = random.integers(0, 3, count, np.uint64)
    patterns = (uniform, uniform, uniform & -a, a - b, a | b | c, a - few, few, ~few)
    return mix(random, *patterns) & np.uint64(2**width - 1)


def floats(random, exponents, fractions):
    signs = random.integers(0, 2, len(exponents))
    bits = signs << 31 | np.clip(exponents, 0, 255) << 23 | fractions.astype(np.int64) % 2**23
    return bits.astype(np.uint32).view(np.float32)


def float_pairs(random, count):
    """The second of a pair often brings their sum, product or quotient to an edge."""

    def near(centre, reach):
        return centre + random.integers(-reach, reach + 1, count)

    anywhere, other = random.integers(0, 256, (2, count))
    ends = random.choice([0, 0, 1, 2, 127, 253, 254, 255], (2, count))
    first = mix(random, anywhere, anywhere, ends[0], near(127, 30), near(158, 34))
    # The exponent of a result that is subnormal, or on the edge of overflow.
    result = mix(random, near(-11, 14), near(254, 2))
    aimed = (127 + result - first, 127 + first - result)
    second = mix(random, other, ends[1], first, near(first, 2), near(first, 27), *aimed)
    a, b = awkward_bits(random, 23, count), awkward_bits(random, 23, count)
    # Only a power of two divides to a tie.
    b = mix(random, b, b, b, b, a + near(0, 2).astype(np.uint64), np.zeros_like(b))
    pairs = np.stack([floats(random, first, a), floats(random, second, b)])

    info = np.finfo(np.float32)
    special = np.float32([0, info.smallest_subnormal, info.tiny, 1, info.max, np.inf, np.nan])
    special = np.concatenate([special, -special])
    crossed = np.reshape(np.meshgrid(special, special), (2, -1))
    pairs[:, : crossed.shape[1]] = crossed
    # Products and quotients around the tie between the last subnormal and the first normal number.
    edge = slice(crossed.shape[1], max(crossed.shape[1] + 1, count // 16))
    factors = np.abs(pairs[0, edge]).view(np.int32) % 2**23 + (100 << 23)
    pairs[0, edge] = factors.view(np.float32)
    ratio = np.float64(info.tiny) / pairs[0, edge]
    aimed = np.float32(mix(random, ratio, 1 / ratio)).view(np.int32)
    pairs[1, edge] = (aimed + random.integers(-2, 3, len(aimed), np.int32)).view(np.float32)
    return pairs


def near_squares(random, count):
    """Their roots are exact, or as close to halfway between two floats as they get."""
    roots = (2**24 + awkward_bits(random, 24, count)) * 2.0 ** random.integers(-98, 39, count)
    bits = np.float32(roots**2).view(np.int32) + random.integers(-1, 2, count, np.int32)
    return bits.view(np.float32)


def addends(random, a, b):
    """Most cancel much of `a * b`, or overlap just one of its ends."""
    count = len(a)
    with np.errstate(all="ignore"):
        product = (-a * b).view(np.int32)
    exponents = (product >> 23 & 255) + random.integers(-52, 30, count)
    near = (product + random.integers(-2, 3, count, np.int32)).view(np.float32)
    overlapping = floats(random, exponents, awkward_bits(random, 23, count))
    special = random.choice(np.float32([0, -0.0, 1e-45, np.inf, -np.inf, np.nan]), count)
    return mix(random, near, overlapping, overlapping, random.permutation(a), special)


def integers(random, width, count):
    magnitudes = awkward_bits(random, width, count) >> random.integers(0, width, count, np.uint64)
    return mix(random, awkward_bits(random, width, count), magnitudes, -magnitudes).view(np.int64)


def _in_the_domain(random, count):
    """Where a function is neither zero nor infinite, and where it cancels: at 1 and at n pi / 2."""
    moderate = random.normal(size=count) * np.exp(random.uniform(-8, 5, count))
    near_one = 1 + random.normal(size=count) * np.exp(random.uniform(-17, 0, count))
    turns = random.integers(0, 100_000, count) * np.pi / 2
    x = np.float32(mix(random, moderate, moderate, near_one, turns))
    with np.errstate(all="ignore"):
        y = random.uniform(-130, 130, count) / np.log2(np.abs(x.astype(float)))
        return np.float32([x, mix(random, y, np.rint(y))])


def core_operands(name, frames, elements, seed=0):
    random, kinds, count = np.random.default_rng(seed), CORES[name][0], frames * elements
    if kinds[0] == "f32":
        arrays = float_pairs(random, count)[: len(kinds)]
    else:
        arrays = [integers(random, int(kind[1:]), count) for kind in kinds]
    if name == "fma":
        arrays = [*arrays, addends(random, *arrays)]
    if name == "fpowi":
        arrays = [_in_the_domain(random, count)[0], random.integers(-9, 10, count)]
    if name == "sqrt":
        arrays[0, count // 4 :] = np.abs(arrays[0, count // 4 :])
        arrays[0, count // 2 :] = near_squares(random, count - count // 2)
    if name in FUNCTIONS:
        arrays[:, count // 2 :] = _in_the_domain(random, count - count // 2)[: len(kinds)]
    return [array.reshape(frames, elements) for array in arrays]


def compile_core(variant, frames, elements):
    """One lane of the core, and its operands with the results that NumPy gives."""
    name, *flags = variant.split("-")
    module = parse_text(core_text(name, elements), f"{name}.mlir")
    options = Options(interval=elements, flush_subnormals="flush" in flags)
    compilation = compile_module(module, options)
    inputs = core_operands(name, frames, elements)
    outputs = compilation.reference(inputs)
    if name in SHIFTING:
        marks = " attributes {dsp_shifts}" * ("dsp" in flags)
        text = compilation.files["ir/2_dataflow.mlir"]
        text = re.sub(r"(kernel.lanes \[\])( attributes {\w+})?", rf"\1{marks}", text)
        assert ("dsp_shifts" in text) == ("dsp" in flags)
        compilation = compile_module(parse_text(text, "dataflow.mlir"), Options())
    return compilation, Vectors(inputs, outputs)
