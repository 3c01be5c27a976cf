"""Nearest and linear resizing, one axis at a time."""

from collections.abc import Callable

import numpy as np

from laksa_hls.frontend.onnx.integers import fraction_bits, linear, whole
from laksa_hls.frontend.onnx.layer import Layer
from laksa_hls.frontend.onnx.layout import along, arranged, own_order, restored
from laksa_hls.frontend.onnx.values import FLOAT, Value, row_major, value_of
from laksa_hls.frontend.refusals import checked_axis, require
from laksa_hls.frontend.resampling import blended, picked
from laksa_hls.quantizers import Array

_NEAREST: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda places: np.ceil(places - 0.5),
    "round_prefer_ceil": lambda places: np.floor(places + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}
_TRANSFORMS = (
    *("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"),
    "tf_half_pixel_for_nn",
)


def resize(layer: Layer) -> Value:
    """Also `Upsample`."""
    x, is_early = layer.value(), layer.kind == "Upsample" or layer.opset < 11
    is_nearest = layer.choice("mode", "nearest", "linear") == "nearest"
    require(is_nearest or x.dtype == FLOAT, f"it interpolates {x.dtype}")
    transform = (
        "asymmetric" if is_early else layer.choice("coordinate_transformation_mode", *_TRANSFORMS)
    )
    rounding = layer.choice("nearest_mode", *_NEAREST)
    layer.choice("antialias", 0)
    # These change only cubic, antialiased and cropping modes.
    for name in ("cubic_coeff_a", "exclude_outside", "extrapolation_value"):
        layer.attribute(name, 0)
    axes = [checked_axis(axis, x.ndim) for axis in layer.attribute("axes", range(x.ndim))]
    olds = np.array([x.shape[axis] for axis in axes])
    policy = layer.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
    if (sizes := layer.constant(3, [])).size:
        scales = sizes / olds
        if policy != "stretch":
            scales = np.full(len(axes), scales.min() if policy == "not_larger" else scales.max())
            sizes = whole(np.floor(scales * olds + 0.5))
    else:
        scales = np.array(layer.listed("scales", 1 if is_early else 2))
        sizes = whole(np.floor(scales.astype(FLOAT) * olds.astype(FLOAT)))
    row_major(sizes.tolist())

    for axis, old, size, scale in zip(axes, olds, sizes, scales, strict=True):
        places = np.round(_sources(transform, int(old), int(size), scale), 9)
        if is_early:
            rounding = "floor" if scale >= 1 else "ceil"
        places = np.clip(_NEAREST[rounding](places) if is_nearest else places, 0, old - 1)
        x = _interpolated(x, axis, places)
    return x


def _sources(transform: str, old: int, size: int, scale: float) -> Array:
    """Where each position of the result is in the operand."""
    places, exact = np.arange(size), old * scale
    if transform == "asymmetric":
        return places / scale
    if transform == "tf_half_pixel_for_nn":
        return (places + 0.5) / scale
    if transform in ("align_corners", "pytorch_half_pixel") and size == 1:
        return np.zeros(1)
    if transform == "align_corners":
        return places * (old - 1) / (size - 1)
    shift = old / 2 * (1 - size / exact) if transform == "half_pixel_symmetric" else 0
    return (places + 0.5) / scale - 0.5 + shift


def _interpolated(x: Value, axis: int, places: Array) -> Value:
    below, above = whole(np.floor(places)), whole(np.ceil(places))
    if np.array_equal(below, above):
        return along(x, axis, lambda y, own: picked(y, own, below))
    order = own_order(x)
    own = order.index(axis)
    x = linear(arranged(x, order), [own])
    shares = places - below
    if x.is_float:
        return restored(value_of(blended(x.tensor, own, below, above, shares, 1)), order)
    bits = fraction_bits([shares])
    mixed = blended(x.tensor, own, below, above, whole(np.ldexp(shares, bits)), 1 << bits)
    return restored(value_of(mixed, np.ldexp(x.scale, -bits), x.offset), order)
