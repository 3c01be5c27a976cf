"""The passes that `opt` and `--passes` can name."""

from collections.abc import Callable
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.arg_spec import ArgSpec, parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError

from laksa_hls.config import Options, load_options
from laksa_hls.dialects.verification import verify
from laksa_hls.driver.fitting import fit
from laksa_hls.driver.program import import_program, module_of
from laksa_hls.errors import InputError
from laksa_hls.frontend.calls import inline_calls
from laksa_hls.frontend.graphs import import_graph
from laksa_hls.frontend.named_ops import generalize_named_ops
from laksa_hls.frontend.parser import parse_text
from laksa_hls.lowering.flatten import flatten_processes
from laksa_hls.transforms.lower_pad_streams import lower_pad_streams


class Pass(NamedTuple):
    run: Callable[[ModuleOp, Options], object]
    options: tuple[str, ...] = ()
    """Those of `Options` that it takes."""


def _flatten(module: ModuleOp, options: Options) -> None:
    import_graph(module)
    flatten_processes(module, options.clocked_target)


def _lower(module: ModuleOp, options: Options) -> None:
    dataflow = fit(import_program(module), options).dataflow
    _replace(module, parse_text(dataflow, "<lower-to-dataflow>"))


def _schedule(module: ModuleOp, options: Options) -> None:
    _replace(module, module_of(fit(import_program(module), options).region))


def _replace(module: ModuleOp, other: ModuleOp) -> None:
    for op in reversed(list(module.ops)):
        Rewriter.erase_op(op)
    Rewriter.inline_block(other.body.block, InsertPoint.at_end(module.body.block))


_PLANNING = ("target", "clock", "dsp", "bram", "lut", "port_bits", "interval", "minimize")

PASSES = {
    "inline-calls": Pass(lambda module, _: inline_calls(module)),
    "generalize-named-ops": Pass(lambda module, _: generalize_named_ops(module)),
    "import": Pass(lambda module, _: import_program(module)),
    "lower-pad-streams": Pass(lambda module, _: lower_pad_streams(module)),
    "lower-to-dataflow": Pass(_lower, _PLANNING),
    "flatten-processes": Pass(_flatten, ("target",)),
    "schedule": Pass(_schedule, _PLANNING),
}


def run_passes(module: ModuleOp, pipeline: str) -> None:
    """Checks the whole `pipeline` first, and the module after each pass."""
    try:
        steps = [_configured(spec) for spec in parse_pipeline(pipeline)]
    except ArgSpecParseError as error:
        cause = str(error).strip().splitlines()[-1].strip()
        hint = "write 'PASS{key=value key=a,b flag},PASS'"
        raise InputError(f"cannot read the passes '{pipeline}': {cause}", hint=hint) from None
    for chosen, options in steps:
        chosen.run(module, options)
        verify(module)


def _configured(spec: ArgSpec) -> tuple[Pass, Options]:
    if spec.name not in PASSES:
        raise InputError(f"there is no pass `{spec.name}`", hint=f"there are {', '.join(PASSES)}")
    chosen, values = PASSES[spec.name], spec.normalize_parameter_names().parameters
    for key, listed in values.items():
        if key not in chosen.options:
            known = ", ".join(chosen.options).replace("_", "-") or "none"
            raise InputError(f"`{spec.name}` has no option `{key}`", hint=f"it takes {known}")
        if len(listed) != 1:
            raise InputError(f"the option `{key}` of `{spec.name}` takes one value")
    return chosen, load_options(None, {key: value for key, (value,) in values.items()})
