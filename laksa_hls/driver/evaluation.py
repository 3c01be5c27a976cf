"""Evaluates a program on whole frames, with no hardware."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray
from xdsl.dialects.builtin import ModuleOp

from laksa_hls.backends.vectors import Vectors, size_values
from laksa_hls.driver.program import Program, expected_outputs
from laksa_hls.ports import Port, streams_of
from laksa_hls.reference.frames import FrameProgress
from laksa_hls.simulation.arguments import given_arguments, returned


def evaluate(
    program: Program,
    ports: Sequence[Port],
    given: Vectors,
    source: ModuleOp | None = None,
    progress: FrameProgress = lambda done, frames: None,
) -> list[NDArray[Any]]:
    """The frames of each output stream. `ports` are all of the program's, marks and sizes too."""
    names = (port.name for port in streams_of(ports, "in"))
    frames: Mapping[str, NDArray[Any]] = {
        **dict(zip(names, given.inputs, strict=True)),
        **given.parameters,
        **size_values(ports, given.inputs),
    }
    inputs = [frames[port.name] for port in ports if port.name in frames]
    return expected_outputs(program, ports, inputs, source, progress)


def call(
    program: Program,
    ports: Sequence[Port],
    arrays: Sequence[ArrayLike],
    source: ModuleOp | None = None,
    *,
    signless: bool = False,
) -> Any:
    """Takes and returns what `Design.run` does."""
    given, framed = given_arguments(arrays, ports, signless=signless)
    return returned(ports, evaluate(program, ports, given, source), framed=framed)
