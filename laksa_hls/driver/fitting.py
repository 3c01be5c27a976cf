"""Finds the best hardware for a program within the budget, or says what stands in the way."""

import gc
from contextlib import suppress
from typing import TypeGuard, TypeVar

from xdsl.dialects.func import FuncOp
from xdsl.dialects.linalg.ops import GenericOp

from laksa_hls.config import Options
from laksa_hls.dialects.cloning import clone_module
from laksa_hls.dialects.dfg import RegionOp
from laksa_hls.driver.hardware import Hardware, realise
from laksa_hls.driver.limits import check_pins, too_fast
from laksa_hls.driver.mixed import surroundings_of
from laksa_hls.driver.oversize import oversize_design
from laksa_hls.driver.program import Program, module_of
from laksa_hls.driver.tensor_fitting import PreparedKernel, fit_tensors
from laksa_hls.errors import InputError
from laksa_hls.expansion.packets import mark_packets, may_need_packets
from laksa_hls.frontend.memrefs import is_on_memrefs
from laksa_hls.lowering.functions import function_as_graph
from laksa_hls.transforms.strategy.reductions import noted_terms

_Top = TypeVar("_Top", bound=Program)


def fit(program: Program, options: Options) -> Hardware:
    """Leaves `program` as it is."""
    if is_on_tensors(program):
        return accepted(program, fit_tensors(PreparedKernel(program, options), options), options)
    if isinstance(program, RegionOp) and may_need_packets(program):
        mark_packets(program := _cloned(program), options.clocked_target)
    mixed = _fit_mixed(program, options) if isinstance(program, RegionOp) else None
    return mixed or accepted(program, _fit_written(program, options), options)


def _fit_mixed(program: RegionOp, options: Options) -> Hardware | None:
    """Linalg on memrefs also runs as loops, which may meet a budget or pins that no plan does."""
    try:
        if (around := surroundings_of(program, options)) is None:
            return None
        prepared = PreparedKernel(around.function, options, around)
        return accepted(program, fit_tensors(prepared, options), options)
    except InputError as refusal:
        if any(isinstance(op, GenericOp) and op.results for op in module_of(program).walk()):
            raise
        with suppress(InputError):
            return accepted(program, _fit_written(program, options), options)
        raise refusal from None


def is_on_tensors(program: Program) -> TypeGuard[FuncOp]:
    return isinstance(program, FuncOp) and not is_on_memrefs(program)


def accepted(program: Program, hardware: Hardware, options: Options) -> Hardware:
    """Refuses hardware that is too large or too slow."""
    hardware = hardware.reordering(noted_terms(program))
    if hardware.excess(options):
        raise oversize_design(program, hardware, options)
    if options.interval is not None and hardware.speed.interval > options.interval:
        raise too_fast(program, options.interval, hardware.speed.interval, "as it is written")
    return hardware


def _fit_written(program: Program, options: Options) -> Hardware:
    """Written loops set their own parallelism. Only what the compiler adds can give."""

    top = _cloned(program)
    if isinstance(top, FuncOp):
        target, packed = options.clocked_target, options.pack_ports
        top = function_as_graph(top, target, options.port_bits, packed=packed)
    hardware = realise(_cloned(top), options)
    check_pins(options, [], [process.name for process in hardware.design.processes])
    if not (hardware.excess(options) and _may_save_memory(hardware)):
        return hardware
    del hardware
    gc.collect()  # The analyses of a long nest are hundreds of megabytes.
    return realise(top, options, save_memory=True)


def _cloned(top: _Top) -> _Top:
    return next(op for op in clone_module(module_of(top)).ops if isinstance(op, type(top)))


def _may_save_memory(hardware: Hardware) -> bool:
    """Not if every buffer is one RAM already."""
    chosen = (process.source.bindings for process in hardware.design.processes if process.source)
    return any(
        bindings.unrolled or any(ram.memories[1:] for ram in bindings.rams.values())
        for bindings in chosen
    )
