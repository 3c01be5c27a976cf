"""The work that is sent to a worker, which needs no file that the sender has."""

import hashlib
import tempfile
import threading
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import metadata, resources
from pathlib import Path

from laksa_hls.config import Options
from laksa_hls.driver.compilation import compile_module
from laksa_hls.driver.synthesis import synthesise
from laksa_hls.errors import InputError, ToolError
from laksa_hls.exploration.estimator import FREE_OPTIONS, Estimator
from laksa_hls.exploration.outcomes import Grade, Outcome
from laksa_hls.exploration.serialized import SerializedProgram, digest_of
from laksa_hls.exploration.settings import as_toml, from_toml, with_settings
from laksa_hls.simulation.rtl import run_rtl

_KEPT_ESTIMATORS = 4
_LIBRARIES = ("highspy", "xdsl")
"""Another version of these may break a tie another way."""


@dataclass(frozen=True)
class Task:
    program: SerializedProgram
    config: str
    """The very text that the point's file has."""
    grade: Grade
    compiler: str | None
    """The digest that the worker's compiler must have, if it may be another installation."""


def run_task(task: Task) -> Outcome:
    """Raises only `ToolError`, which no point is to blame for."""
    if task.compiler and task.compiler != compiler_digest():
        raise ToolError(
            "a worker has another version of the compiler",
            hint=f"install the same laksa-hls, {' and '.join(_LIBRARIES)}, and restart the workers",
        )
    try:
        options = from_toml(task.config)
        if task.grade != "model":
            return Outcome(measured=_measure(task.program, options, task.grade))
        return Outcome(figures=_THREAD.estimator(task.program, _shared(options)).figures(options))
    except ToolError:
        raise
    except Exception as error:
        is_refusal = isinstance(error, InputError) and task.grade == "model"
        return Outcome.failure(error, is_accident=not is_refusal)


def locality(options: Options, program_digest: str = "") -> tuple[object, ...]:
    """Sorts points so that those with the most work in common are neighbours.

    They may share an estimator, then the candidates for an interval, then a plan. The smallest
    and the fastest designs take longest, and come at the two ends, where workers start.
    """
    budget, pins = options.budget, repr([options.nodes, options.channels])
    plan = pins, budget.dsp, budget.lut, budget.ff, options.port_bits, options.minimize
    return _shared(options), program_digest, -(options.interval or 0), *plan, budget.bram18


def _shared(options: Options) -> str:
    return as_toml(with_settings(options, dict.fromkeys(FREE_OPTIONS)))


@cache
def compiler_digest() -> str:
    """Of the compiler's own files, since a version number misses an edited clone."""
    package = Path(__file__).parents[1]
    templates = Path(str(resources.files("laksa_hls.templates")))
    # A wheel has the templates inside the package, and a clone has them beside it.
    files = {*package.rglob("*.py"), *templates.rglob("*.py"), *templates.glob("rtl/*.*")}
    contents = sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in files)
    return digest_of(contents, [metadata.version(name) for name in _LIBRARIES])


class _Thread(threading.local):
    """An executor's workers may be threads, which must not share IR."""

    def __init__(self) -> None:
        self.estimator = lru_cache(_KEPT_ESTIMATORS)(_estimator)


def _estimator(program: SerializedProgram, config: str) -> Estimator:
    return Estimator(program.unpack(), from_toml(config))


_THREAD = _Thread()


def _measure(program: SerializedProgram, options: Options, grade: Grade) -> dict[str, int | float]:
    compilation = compile_module(program.unpack(), options)
    with tempfile.TemporaryDirectory() as scratch:
        compilation.write(folder := Path(scratch), compilation.vectors())
        if grade == "rtl":
            cycles = run_rtl(folder, compilation.report, stall=0)
            return {"rtl_interval": cycles.interval, "rtl_latency": cycles.latency}
        cells, clock, _ = synthesise(folder, compilation.report)
    measured = {**cells.model_dump(), "clock_mhz": clock}
    return {f"synth_{name}": value for name, value in measured.items() if value is not None}
