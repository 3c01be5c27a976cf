"""Reads any kind of source into a module."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp

from laksa_hls.config import ModelTypes
from laksa_hls.dialects.cloning import clone_module
from laksa_hls.errors import InputError, warn
from laksa_hls.frontend.parser import parse_file, parse_text
from laksa_hls.frontend.tops import keep_top
from laksa_hls.quantizers import Boundary

Source = Callable[..., object] | os.PathLike[str] | str | ModuleOp

_AS_WRITTEN = ModelTypes()
_PYTHON = re.compile(r"(?P<file>.*\.py)(:(?P<function>\w+))?", re.IGNORECASE | re.DOTALL)


class Loaded(NamedTuple):
    module: ModuleOp
    """The caller's own, to change at will."""
    signless: bool = False
    """Whether an `i8` port is only its bits, as in MLIR, and not a signed number."""
    function: Callable[..., object] | None = None
    """That the module was traced from."""
    boundaries: Sequence[Boundary] = ()
    """Of a model: one for each port."""


def load_source(
    source: Source, top: str | None = None, types: ModelTypes = _AS_WRITTEN
) -> ModuleOp:
    return load(source, top, types).module


def load(source: Source, top: str | None = None, types: ModelTypes = _AS_WRITTEN) -> Loaded:
    top = top and top.removeprefix("@")
    loaded = _read(source, top, types)
    imposed = [boundary for boundary in loaded.boundaries if boundary.is_imposed]
    for kind, is_idle in (
        ("input type", types.input_type and not any(boundary.quantizer for boundary in imposed)),
        ("type of weights or activations", types.has_layer_types and not imposed),
    ):
        if is_idle:
            warn(f"the {kind} has no effect: it is for an ONNX model's unquantized floats", None)
    if top:
        keep_top(loaded.module, top)
    return loaded


def _read(source: Source, top: str | None, types: ModelTypes) -> Loaded:
    if isinstance(source, ModuleOp):
        return Loaded(clone_module(source), signless=True)
    if callable(source):
        from laksa_hls.frontend.tracing.functions import trace_function

        return Loaded(trace_function(source), function=source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"expected a function, a path or MLIR text, not {type(source).__name__}")
    if isinstance(source, str) and is_mlir_text(source):
        return Loaded(parse_text(source), signless=True)
    if python := _PYTHON.fullmatch(os.fspath(source)):
        from laksa_hls.frontend.tracing.files import trace_file

        module, function = trace_file(Path(python["file"]), python["function"] or top or None)
        return Loaded(module, function=function)
    if Path(source).suffix.lower() == ".tflite":
        from laksa_hls.frontend.tflite.importer import import_tflite

        module, boundaries = import_tflite(Path(source))
        return Loaded(module, boundaries=boundaries)
    if Path(source).suffix.lower() == ".onnx":
        from laksa_hls.frontend.onnx.importer import import_onnx

        module, boundaries = import_onnx(Path(source), types)
        return Loaded(module, boundaries=boundaries)
    return Loaded(parse_file(Path(source)), signless=True)


def is_mlir_text(text: str) -> bool:
    """Every program has a value and a region, and few paths have the signs of both."""
    return "\n" in text or ("%" in text and "{" in text)
