"""Small models. Each case fills a `Builder`, whose seed picks the scales and the weights."""

from functools import partial

import numpy as np

TYPES = ("int8", "uint8", "int16", "float32")
CASES = {}
LACKING = {}
"""For each case, the types on which LiteRT does not have it."""
FUSED = ["NONE", "RELU", "RELU6", "RELU_N1_TO_1"]


def case(lacking=(), **variants):
    def register(function):
        for name, keywords in (variants or {"": {}}).items():
            key = f"{function.__name__}_{name}".rstrip("_")
            CASES[key], LACKING[key] = partial(function, **keywords), lacking
        return function

    return register


def fused(b):
    return {"fusedActivationFunction": FUSED[b.random.integers(4)]}


def weighted(b, x, shape, axis=0, per_channel=True, bias=True, gain=1, bias_type=None):
    """The inputs of a layer with weights, scaled so that few results saturate."""
    outputs, unsigned = shape[axis], b.dtype == "uint8"
    if b.dtype == "float32":
        return [x, b.noise(shape), b.noise([outputs])][: 2 + bias]
    scales = b.random.uniform(0.003, 0.01, outputs if per_channel and not unsigned else 1)
    scales = np.float32(scales * gain / np.sqrt(np.prod(shape) / outputs))
    kind = "uint8" if unsigned else "int8"
    inputs = [x, b.noise(shape, scales, None if unsigned else 0, dtype=kind, axis=axis)]
    biases = b.random.integers(-3000 / b.step, 3000 / b.step, outputs)
    kind = bias_type or ("int64" if b.dtype == "int16" else "int32")
    if bias:
        inputs.append(b.constant(biases, scales * b.quantization(x)[0], dtype=kind))
    return inputs


def window(padding="SAME", strides=(1, 1), dilation=None):
    options = {"padding": padding, "strideH": strides[0], "strideW": strides[1]}
    if dilation:
        options |= {"dilationHFactor": dilation[0], "dilationWFactor": dilation[1]}
    return options


@case(
    same={},
    valid={"padding": "VALID", "strides": (2, 1)},
    strided={"strides": (2, 3), "shape": (3, 2, 4, 4)},
    dilated={"dilation": (2, 3)},
    sparse_strides={"shape": (3, 1, 1, 4), "strides": (3, 2)},
    per_tensor={"per_channel": False},
    one_output={"shape": (1, 3, 3, 4)},
    grouped={"shape": (6, 3, 3, 2)},
    batch={"batch": 2},
)
def conv(b, x=None, shape=(3, 3, 3, 4), per_channel=True, batch=1, **options):
    x = b.input((batch, 6, 7, 4)) if x is None else x
    inputs = weighted(b, x, shape, per_channel=per_channel)
    return b.op("CONV_2D", inputs, None, "Conv2D", **window(**options), **fused(b))


@case(plain={}, multiplied={"times": 2, "strides": (2, 2)}, dilated={"dilation": (2, 1)})
def depthwise(b, times=1, **options):
    inputs = weighted(b, b.input((1, 6, 5, 3)), (1, 3, 2, 3 * times), axis=3)
    options = window(**options) | fused(b)
    b.op("DEPTHWISE_CONV_2D", inputs, None, "DepthwiseConv2D", depthMultiplier=times, **options)


@case(
    per_tensor={"per_channel": False},
    per_channel={},
    no_bias={"bias": False},
    flattening={"shape": (2, 3, 4, 3)},
    keeping={"shape": (2, 3, 12), "keepNumDims": True},
)
def dense(b, x=None, shape=(5, 12), per_channel=True, bias=True, **options):
    x = b.input(shape) if x is None else x
    inputs = weighted(b, x, (7, 12), per_channel=per_channel, bias=bias)
    inputs += [] if bias else [-1]
    return b.op("FULLY_CONNECTED", inputs, None, "FullyConnected", **options, **fused(b))


@case(
    **{
        f"{kind.lower()}_{name}": {"kind": kind, **options}
        for kind in ("AVERAGE", "MAX")
        for name, options in {
            "valid": {"padding": "VALID", "size": (2, 2), "strides": (2, 2)},
            "same": {},
            "strided": {"size": (4, 3), "strides": (3, 2)},
            "global": {"padding": "VALID", "size": (7, 6)},
            "oversized": {"size": (9, 8)},
        }.items()
    }
)
def pool(b, kind, size=(3, 3), **options):
    x = b.input((1, 7, 6, 3))
    options = window(**options) | fused(b) | {"filterHeight": size[0], "filterWidth": size[1]}
    b.op(f"{kind}_POOL_2D", [x], b.like(x), "Pool2D", **options)


@case(
    image={"axes": [1, 2]},
    kept={"axes": [2, 1], "keepDims": True},
    last={"axes": -1},
    repeated={"axes": [1, -3]},
    unit={"axes": [0]},
    everything={"axes": [0, 1, 2, 3]},
    same_scale={"axes": [1, 2], "same": True},
    same_scale_kept={"axes": [1, 2], "same": True, "keepDims": True},
    maximum={"axes": [1, 2], "same": True, "kind": "REDUCE_MAX"},
)
def reduce(b, axes, kind="MEAN", same=False, **options):
    x = b.input((1, 3, 4, 20))
    result = b.like(x) if same else b.tensor(scale=b.random.uniform(0.005, 0.05) * b.step)
    b.op(kind, [x, b.constant(axes)], result, "Reducer", **options)


@case(
    **{
        f"{kind.lower()}_{name}": {"kind": kind, **options}
        for kind in ("ADD", "SUB", "MUL")
        for name, options in {
            "plain": {},
            "broadcast": {"shapes": ((2, 1, 5), (4, 1))},
            "channels": {"shapes": ((1, 3, 3, 5), (1, 1, 1, 5))},
            "constant": {"shapes": ((2, 4, 5), (5,)), "constant": 1},
            "scalar": {"shapes": ((8, 8), ()), "constant": 1},
            "scalar_first": {"shapes": ((1, 1, 1), (8, 8)), "constant": 0},
        }.items()
    }
)
def binary(b, kind, shapes=((8, 9), (8, 9)), constant=None):
    inputs = [(b.noise if n == constant else b.input)(shape) for n, shape in enumerate(shapes)]
    result = b.tensor(scale=b.random.uniform(0.04, 0.2) * b.step)
    b.op(kind, inputs, result, kind.title(), **fused(b))


@case(maximum={"kind": "MAXIMUM"}, minimum={"kind": "MINIMUM"})
def extreme(b, kind):
    x = b.input((4, 5))
    b.op(kind, [x, b.noise((5,), *b.quantization(x))], b.like(x))


@case()
def square(b):
    x = b.input((40,))
    b.op("MUL", [x, x], b.tensor(scale=0.1 * b.step), "Mul")


@case(
    plain={},
    beta={"beta": 0.3},
    binary={"shape": (40, 2)},
    single={"shape": (3, 1)},
    image={"shape": (1, 3, 2, 5)},
    long={"shape": (2, 1000), "scale": 0.05},
    flat={"shape": (2, 500), "scale": 0.0005},
    steep={"scale": 0.9},
    very_steep={"scale": 40.0},
)
def softmax(b, x=None, shape=(12, 10), beta=1.0, scale=None):
    x = b.input(shape, scale and scale * b.step) if x is None else x
    scaling = {"int8": (1 / 256, -128), "uint8": (1 / 256, 0)}.get(b.dtype, (2**-15, 0))
    result = b.tensor((), *scaling)
    return b.op("SOFTMAX", [x], result, "Softmax", beta=beta)


@case(
    **{
        f"{height}x{width}_{name}": {"size": (height, width), **options}
        for height, width in ((8, 18), (7, 4), (1, 6), (22, 41))
        for name, options in {
            "plain": {},
            "aligned": {"alignCorners": True},
            "centred": {"halfPixelCenters": True},
            "both": {"alignCorners": True, "halfPixelCenters": True},
        }.items()
    },
    missing_whole_numbers={"shape": (1, 26, 14, 1), "size": (22, 46)},
)
def resize(b, size, shape=(1, 4, 6, 2), **options):
    x = b.input(shape)
    inputs = [x, b.constant(size)]
    b.op("RESIZE_NEAREST_NEIGHBOR", inputs, b.like(x), "ResizeNearestNeighbor", **options)


@case(
    **{
        f"{height}x{width}_{name}": {"size": (height, width), **options}
        for height, width in ((10, 14), (3, 4), (1, 7), (5, 1), (13, 23))
        for name, options in {
            "plain": {},
            "aligned": {"alignCorners": True},
            "centred": {"halfPixelCenters": True},
        }.items()
    },
    from_one_pixel={"shape": (2, 1, 1, 3), "size": (3, 2), "halfPixelCenters": True},
)
def bilinear(b, size, shape=(1, 5, 7, 2), **options):
    x = b.input(shape)
    b.op("RESIZE_BILINEAR", [x, b.constant(size)], b.like(x), "ResizeBilinear", **options)


@case(
    doubling={},
    odd={"size": (5, 9)},
    valid={"padding": "VALID", "size": (7, 11)},
    valid_with_rest={"padding": "VALID", "size": (8, 12)},
    tiles={"taps": (2, 2)},
    gaps={"taps": (1, 2), "strides": (2, 3), "size": (6, 14)},
    long_taps={"taps": (7, 4), "strides": (3, 1), "size": (8, 5)},
    unstrided={"strides": (1, 1), "size": (3, 5)},
    per_tensor={"per_channel": False},
    no_bias={"bias": False},
    batch={"batch": 2, "outputs": 1},
)
def transposed(b, size=(6, 10), taps=(3, 3), batch=1, outputs=3, strides=(2, 2), **options):
    geometry = window(options.pop("padding", "SAME"), strides)
    x, weights, *bias = weighted(b, b.input((batch, 3, 5, 2)), (outputs, *taps, 2), **options)
    inputs = [b.constant([batch, *size, outputs]), weights, x, *bias]
    b.op("TRANSPOSE_CONV", inputs, None, "TransposeConv", **geometry, **fused(b))


@case(
    ["uint8"],
    plain={},
    left={"shapes": ((2, 5, 3), (2, 5, 4)), "adjX": True},
    right={"shapes": ((2, 3, 5), (2, 4, 5)), "adjY": True},
    both={"shapes": ((5, 3), (1, 5)), "adjX": True, "adjY": True},
    broadcast={"shapes": ((2, 1, 3, 2, 5), (3, 1, 5, 4))},
    weights={"shapes": ((2, 3, 5), (4, 5)), "constant": 1, "adjY": True},
    weights_first={"constant": 0},
)
def matmul(b, shapes=((2, 3, 5), (2, 5, 4)), constant=None, **options):
    inputs = [(b.noise if n == constant else b.input)(shape) for n, shape in enumerate(shapes)]
    result = b.tensor(scale=b.random.uniform(0.2, 0.6) * b.step)
    b.op("BATCH_MATMUL", inputs, result, "BatchMatMul", **options)


@case(
    ["int16"],
    last={"axis": -1},
    middle={"axis": [1], "output": "int32"},
    unit={"axis": 0},
    least={"axis": 3, "kind": "Min", "output": "int32"},
    least_of_rows={"axis": -3, "kind": "Min"},
    vector={"axis": 0, "shape": (300,)},
)
def position(b, axis, kind="Max", output="int64", shape=(1, 3, 2, 37)):
    """The ReLU makes ties."""
    x = b.input(shape)
    inputs = [b.op("RELU6", [x], b.like(x)), b.constant(axis, dtype=output)]
    result = b.tensor(dtype=output)
    return b.op(f"ARG_{kind.upper()}", inputs, result, f"Arg{kind}", outputType=output.upper())


@case(["int16"])
def labels_reshaped(b):
    b.op("RESHAPE", [position(b, -1), b.constant([-1])], b.tensor(dtype="int64"))


def _strided(starts, stops, steps, **masks):
    return {
        "kind": "STRIDED_SLICE",
        "given": [starts, stops, steps],
        "table": "StridedSlice",
        **masks,
    }


_BORDER = [[0, 0], [1, 2], [0, 0], [2, 0]]


@case(
    pad={"kind": "PAD", "given": [[[1, 0], [1, 2], [0, 3], [2, 0]]]},
    reflect={"kind": "MIRROR_PAD", "given": [_BORDER], "table": "MirrorPad", "mode": "REFLECT"},
    mirror={"kind": "MIRROR_PAD", "given": [_BORDER], "table": "MirrorPad", "mode": "SYMMETRIC"},
    reshape={"kind": "RESHAPE", "given": [[4, -1]]},
    reshape_by_option={"kind": "RESHAPE", "table": "Reshape", "newShape": [-1, 2, 3]},
    squeeze={"kind": "SQUEEZE", "table": "Squeeze"},
    squeeze_one={"kind": "SQUEEZE", "table": "Squeeze", "squeezeDims": [-2]},
    expand={"kind": "EXPAND_DIMS", "given": [-2]},
    upsample={"kind": "TILE", "given": [[1, 1, 2, 1]]},
    tile={"kind": "TILE", "given": [[1, 2, 3, 1]]},
    transpose={"kind": "TRANSPOSE", "given": [[3, 0, -2, 1]]},
    slice={"kind": "SLICE", "given": [[0, 1, 0, 2], [1, -1, 1, 3]]},
    strided=_strided([0, 1, 0, -5], [1, 9, 1, -1], [1, 2, 1, 3]),
    backwards=_strided([0, 0, 0, 4], [0, 0, 0, 0], [1, -1, 1, -2], beginMask=7, endMask=7),
    shrunk=_strided([0, -1], [0, 0], [1, 1], beginMask=1, endMask=1, shrinkAxisMask=2),
    ellipsis=_strided([0, 0, 1], [0, 0, 4], [1, 1, 1], ellipsisMask=1, newAxisMask=2),
)
def move(b, kind, given=(), **options):
    x = b.input((1, 4, 1, 6))
    b.op(kind, [x, *map(b.constant, given)], b.like(x), **options)


@case()
def pad_with_value(b):
    x = b.input((1, 2, 3, 2))
    b.op("PADV2", [x, b.constant(_BORDER), b.noise((), *b.quantization(x))], b.like(x))


@case(last={"axis": -1}, rows={"axis": 1}, packed={"axis": 1, "kind": "PACK", "valuesCount": 3})
def join(b, kind="CONCATENATION", **options):
    """Only parts of uint8 may differ in scale."""
    x = b.input((1, 3, 4))
    shared = () if (b.dtype, kind) == ("uint8", "CONCATENATION") else b.quantization(x)
    inputs = [x, b.noise((1, 3, 4), *shared), b.input((1, 3, 4), *shared)]
    b.op(kind, inputs, b.like(x), kind.title(), **options)


@case()
def split(b):
    x = b.input((2, 6))
    b.op("SPLIT", [b.constant(-1), x], [b.like(x) for _ in range(3)], "Split", numSplits=3)


def _batch_size(b, x):
    sizes = b.op("SHAPE", [x], b.tensor(dtype="int32"), "Shape", outType=2)
    first = [sizes, *map(b.constant, ([0], [1], [1]))]
    return b.op("STRIDED_SLICE", first, b.tensor(dtype="int32"), "StridedSlice", shrinkAxisMask=1)


@case()
def keras_classifier(b):
    """With an unknown batch size, Flatten works out its shape at run time."""
    x = b.input((1, 4, 4, 4))
    b.graph.tensors[x].shapeSignature = [-1, 4, 4, 4]
    y = conv(b, x, strides=(2, 2))
    sizes = [_batch_size(b, y), b.constant(12)]
    shape = b.op("PACK", sizes, b.tensor(dtype="int32"), "Pack", valuesCount=2)
    softmax(b, dense(b, b.op("RESHAPE", [y, shape], b.like(y))))


@case()
def keras_dense_on_rows(b):
    x, sizes = b.input((1, 5, 12)), partial(b.tensor, dtype="int32")
    shape = b.op("SHAPE", [x], sizes(), "Shape", outType=2)
    leading = b.op("GATHER", [shape, b.constant([0, 1])], sizes(), "Gather")
    rows = b.op("REDUCE_PROD", [leading, b.constant([0])], sizes(), "Reducer")
    flat = b.op("PACK", [rows, b.constant(12)], sizes(), "Pack", valuesCount=2)
    y = dense(b, b.op("RESHAPE", [x, flat], b.like(x)))
    whole = b.op("CONCATENATION", [leading, b.constant([7])], sizes(), "Concatenation")
    b.op("RESHAPE", [y, whole], b.like(y))


@case()
def keras_conv1d(b):
    x = b.input((1, 9, 4))
    y = conv(b, b.op("EXPAND_DIMS", [x, b.constant(-3)], b.like(x)), (3, 1, 3, 4))
    b.op("SQUEEZE", [y], b.like(y), "Squeeze", squeezeDims=[-3])


@case(image={}, sequence={"rank": 3}, shared={"rank": 3, "readers": 2})
def keras_dilated(b, rank=4, readers=1):
    x = b.input((1, 14, 7, 4) if rank == 4 else (1, 16, 4))
    blocks = b.constant([2, 3][4 - rank :])
    pads, crops = (b.constant(one[4 - rank :]) for one in ([[2, 2], [3, 5]], [[0, 0], [1, 2]]))
    batches = b.op("SPACE_TO_BATCH_ND", [x, blocks, pads], b.like(x))
    if rank == 3:
        batches = b.op("EXPAND_DIMS", [batches, b.constant(-3)], b.like(x))
    for _ in range(readers):
        y = conv(b, batches, (2, 3 if rank == 4 else 1, 3, 4), padding="VALID")
        if rank == 3:
            y = b.op("RESHAPE", [y, b.constant([-1, 6, 2])], b.like(y))
        b.graph.outputs.append(b.op("BATCH_TO_SPACE_ND", [y, blocks, crops], b.like(y)))


@case()
def residual_with_two_outputs(b):
    x = b.input((1, 4, 4, 4))
    y = conv(b, x, (4, 3, 3, 4))
    b.graph.outputs = [b.op("ADD", [x, y], None, "Add"), y]


def float_classifier(b):
    """What the converter writes unless it is told the types of the input and the output."""
    image = b.input((1, 4, 4, 4), dtype="float32", name="serving_default_image:0")
    x = b.op("QUANTIZE", [image], b.tensor((), 1 / 32, -7))
    scores = softmax(b, dense(b, conv(b, x, strides=(2, 2))))
    b.op("DEQUANTIZE", [scores], b.tensor(dtype="float32", name="StatefulPartitionedCall:0"))
