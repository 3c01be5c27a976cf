"""The named linalg operations, one row each.

A row's signature gives the subscripts of each input and of the output. Loops that the output
lacks are reductions. `oh+kh` is a sliding window, whose two terms are scaled by a stride and a
dilation; `_` is a scalar. A row without a signature takes its maps from its operands' ranks and
its attributes.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto


class Body(Enum):
    """What an operation computes at each point of its loops."""

    COPY = auto()
    """Its input."""
    APPLY = auto()
    """A function of its inputs."""
    POOL = auto()
    """A function of the output so far and the first input. The second only gives a shape."""
    MULTIPLY_ADD = auto()
    """The output so far plus a product. Any further inputs are the factors' zero points."""
    PAYLOAD = auto()
    """A region or an operation that the user wrote."""


@dataclass(frozen=True)
class Row:
    body: Body
    signature: str | None = None
    function: str | None = None
    """For `APPLY` and `POOL`, by the name that upstream's `fun` and `kind` attributes use."""
    converts: bool = True
    """Whether the inputs are first converted to the output's type."""
    unsigned: bool = False
    """Whether that extension is with zeros, unless a `cast` attribute says otherwise."""
    attributes: frozenset[str] = frozenset()
    """The attributes that select what the operation computes."""
    innermost: str | None = None
    """A reduction that upstream runs innermost, out of the first input's order. Floats show it."""


_CAST = frozenset({"cast"})
_CAST_AND_MAPS = frozenset({"cast", "indexing_maps"})
_WINDOW = frozenset({"strides", "dilations"})


def _apply(function: str) -> Row:
    return Row(Body.APPLY, function=function, converts=False)


def _product(signature: str | None, attributes: frozenset[str] = frozenset()) -> Row:
    return Row(Body.MULTIPLY_ADD, signature, attributes=attributes)


def _convolution(signature: str) -> Row:
    return _product(signature, _WINDOW)


def _quantized(row: Row) -> Row:
    assert row.signature
    return replace(row, signature=row.signature.replace(" ->", ", _, _ ->"))


def _pool(layout: str, function: str) -> Row:
    signature = {
        "nwc": "n ow+kw c, kw -> n ow c",
        "ncw": "n c ow+kw, kw -> n c ow",
        "nhwc": "n oh+kh ow+kw c, kh kw -> n oh ow c",
        "nchw": "n c oh+kh ow+kw, kh kw -> n c oh ow",
        "ndhwc": "n od+kd oh+kh ow+kw c, kd kh kw -> n od oh ow c",
    }[layout]
    unsigned = function.endswith("_unsigned")
    return Row(Body.POOL, signature, function, unsigned=unsigned, attributes=_WINDOW)


_ROWS = {
    "fill": Row(Body.COPY),
    "copy": Row(Body.COPY, attributes=_CAST),
    "transpose": Row(Body.COPY, converts=False, attributes=frozenset({"permutation"})),
    "broadcast": Row(Body.COPY, converts=False, attributes=frozenset({"dimensions"})),
    "map": Row(Body.PAYLOAD, converts=False),
    "reduce": Row(Body.PAYLOAD, converts=False, attributes=frozenset({"dimensions"})),
    # Elementwise operations
    "add": _apply("add"),
    "sub": _apply("sub"),
    "mul": _apply("mul"),
    "div": _apply("div"),
    "div_unsigned": _apply("div_unsigned"),
    "max": _apply("max_signed"),
    "min": _apply("min_signed"),
    "abs": _apply("abs"),
    "square": _apply("square"),
    "select": _apply("select"),
    **{name: _apply(name) for name in ("negf", "reciprocal", "sqrt", "rsqrt", "exp", "log")},
    **{name: _apply(name) for name in ("floor", "ceil", "round", "tanh", "erf", "powf")},
    "elementwise": Row(Body.APPLY, converts=False, attributes=frozenset({"kind", "indexing_maps"})),
    "elemwise_unary": Row(Body.APPLY, function="exp", attributes=frozenset({"fun", "cast"})),
    "elemwise_binary": Row(Body.APPLY, function="add", attributes=frozenset({"fun", "cast"})),
    # Contractions
    "dot": _product("k, k ->"),
    "matvec": _product("m k, k -> m"),
    "vecmat": _product("k, k n -> n"),
    "matmul": _product("m k, k n -> m n", _CAST_AND_MAPS),
    "matmul_unsigned": Row(Body.MULTIPLY_ADD, "m k, k n -> m n", unsigned=True),
    "matmul_transpose_a": _product("k m, k n -> m n", _CAST),
    "matmul_transpose_b": _product("m k, n k -> m n", _CAST),
    "quantized_matmul": _product("m k, k n, _, _ -> m n"),
    "batch_matvec": _product("b m k, b k -> b m"),
    "batch_vecmat": _product("b k, b k n -> b n"),
    "batch_matmul": _product("b m k, b k n -> b m n", _CAST_AND_MAPS),
    "batch_matmul_transpose_a": _product("b k m, b k n -> b m n"),
    "batch_matmul_transpose_b": _product("b m k, b n k -> b m n"),
    "quantized_batch_matmul": _product("b m k, b k n, _, _ -> b m n"),
    "batch_reduce_matmul": _product("b m k, b k n -> m n", _CAST_AND_MAPS),
    "mmt4d": _product("m k m0 k0, n k n0 k0 -> m n m0 n0"),
    "batch_mmt4d": _product("b m k m0 k0, b n k n0 k0 -> b m n m0 n0"),
    "contract": _product(None, _CAST_AND_MAPS),
    # Convolutions
    "conv_1d": _product("ow+kw, kw -> ow"),
    "conv_2d": _product("oh+kh ow+kw, kh kw -> oh ow"),
    "conv_3d": _product("od+kd oh+kh ow+kw, kd kh kw -> od oh ow"),
    "conv_1d_nwc_wcf": _convolution("n ow+kw c, kw c f -> n ow f"),
    "conv_1d_ncw_fcw": _convolution("n c ow+kw, f c kw -> n f ow"),
    "conv_2d_nhwc_hwcf": _convolution("n oh+kh ow+kw c, kh kw c f -> n oh ow f"),
    "conv_2d_nhwc_fhwc": _convolution("n oh+kh ow+kw c, f kh kw c -> n oh ow f"),
    "conv_2d_nchw_fchw": _convolution("n c oh+kh ow+kw, f c kh kw -> n f oh ow"),
    "conv_2d_ngchw_fgchw": _convolution("n g c oh+kh ow+kw, f g c kh kw -> n g f oh ow"),
    "conv_2d_ngchw_gfchw": _convolution("n g c oh+kh ow+kw, g f c kh kw -> n g f oh ow"),
    "conv_2d_nhwgc_gfhwc": _convolution("n oh+kh ow+kw g c, g f kh kw c -> n oh ow g f"),
    "conv_3d_ndhwc_dhwcf": _convolution("n od+kd oh+kh ow+kw c, kd kh kw c f -> n od oh ow f"),
    "conv_3d_ncdhw_fcdhw": replace(
        _convolution("n c od+kd oh+kh ow+kw, f c kd kh kw -> n f od oh ow"), innermost="c"
    ),
    "depthwise_conv_1d_nwc_wc": _convolution("n ow+kw c, kw c -> n ow c"),
    "depthwise_conv_1d_ncw_cw": _convolution("n c ow+kw, c kw -> n c ow"),
    "depthwise_conv_1d_nwc_wcm": _convolution("n ow+kw c, kw c m -> n ow c m"),
    "depthwise_conv_2d_nhwc_hwc": _convolution("n oh+kh ow+kw c, kh kw c -> n oh ow c"),
    "depthwise_conv_2d_nchw_chw": _convolution("n c oh+kh ow+kw, c kh kw -> n c oh ow"),
    "depthwise_conv_2d_nhwc_hwcm": _convolution("n oh+kh ow+kw c, kh kw c m -> n oh ow c m"),
    "depthwise_conv_3d_ndhwc_dhwc": _convolution(
        "n od+kd oh+kh ow+kw c, kd kh kw c -> n od oh ow c"
    ),
    "depthwise_conv_3d_ncdhw_cdhw": _convolution(
        "n c od+kd oh+kh ow+kw, c kd kh kw -> n c od oh ow"
    ),
    "depthwise_conv_3d_ndhwc_dhwcm": _convolution(
        "n od+kd oh+kh ow+kw c, kd kh kw c m -> n od oh ow c m"
    ),
    # Pooling
    "pooling_nwc_sum": _pool("nwc", "add"),
    "pooling_nwc_max": _pool("nwc", "max_signed"),
    "pooling_nwc_min": _pool("nwc", "min_signed"),
    "pooling_nwc_max_unsigned": _pool("nwc", "max_unsigned"),
    "pooling_nwc_min_unsigned": _pool("nwc", "min_unsigned"),
    "pooling_ncw_sum": _pool("ncw", "add"),
    "pooling_ncw_max": _pool("ncw", "max_signed"),
    "pooling_nhwc_sum": _pool("nhwc", "add"),
    "pooling_nhwc_max": _pool("nhwc", "max_signed"),
    "pooling_nhwc_min": _pool("nhwc", "min_signed"),
    "pooling_nhwc_max_unsigned": _pool("nhwc", "max_unsigned"),
    "pooling_nhwc_min_unsigned": _pool("nhwc", "min_unsigned"),
    "pooling_nchw_sum": _pool("nchw", "add"),
    "pooling_nchw_max": _pool("nchw", "max_signed"),
    "pooling_ndhwc_sum": _pool("ndhwc", "add"),
    "pooling_ndhwc_max": _pool("ndhwc", "max_signed"),
    "pooling_ndhwc_min": _pool("ndhwc", "min_signed"),
}
_ROWS |= {
    f"{name}_q": _quantized(_ROWS[name])
    for name in (
        "conv_2d_nhwc_hwcf",
        "conv_2d_nhwc_fhwc",
        "conv_2d_nchw_fchw",
        "conv_2d_ngchw_gfchw",
        "conv_2d_nhwgc_gfhwc",
        "conv_3d_ndhwc_dhwcf",
        "depthwise_conv_2d_nhwc_hwc",
        "depthwise_conv_2d_nhwc_hwcm",
    )
}

NAMED_OPS = {f"linalg.{name}": row for name, row in _ROWS.items()}
