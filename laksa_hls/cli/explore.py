"""What `laksa-hls explore` does and prints."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from laksa_hls.cli.display import print_table
from laksa_hls.config import load_options
from laksa_hls.errors import InputError, Note
from laksa_hls.exploration.executors import dask_executor
from laksa_hls.exploration.folder import build_command
from laksa_hls.exploration.points import Point
from laksa_hls.exploration.session import Check, Exploration
from laksa_hls.literals import values_of
from laksa_hls.reporting.front import AREA_COSTS, chips_of, in_words
from laksa_hls.reporting.units import RESOURCE_LABELS, frame_rate

_SECONDS_BETWEEN_LINES = 2
_REASONS_SHOWN = 3
_HEADINGS = {
    "interval": "Interval",
    "latency": "Latency",
    **{name: RESOURCE_LABELS[name] for name in AREA_COSTS},
    "synth_lut": "Yosys LUT",
}


def explore(
    source: Path,
    folder: Path,
    flags: Mapping[str, Any],
    *,
    sweeps: Sequence[str],
    effort: float,
    checks: Sequence[Check],
    workers: int | None,
    cluster: str | None,
) -> None:
    options = load_options(flags["config"], {**flags, "config": None}, as_flags=True)
    space = dict(map(_axis, sweeps))
    if len(space) < len(sweeps):
        raise InputError("--sweep names an option twice", hint="list all its values at once")
    with (
        dask_executor(cluster) if cluster else nullcontext() as executor,
        _bar() as progress,
        Exploration(
            source, options, folder=folder, executor=executor, workers=workers, progress=progress
        ) as exploration,
    ):
        if space:
            exploration.sweep(space)
        else:
            exploration.search(effort)
        for check in checks:
            exploration.confirm(check)
    points, front = exploration.points, exploration.front
    if not front:
        notes = [Note(point.reason) for point in points[:_REASONS_SHOWN]]
        raise InputError(f"no point of {folder / 'points.csv'} has a design", notes=notes)
    _print_front(front, with_settings=bool(space))
    for chip in chips_of(point.options for point in points if point.options and point.interval):
        print(f"On {chip.name} at {chip.clocks} MHz, within {chip.budget}.")
    failed = sum(bool(point.reason) for point in points)
    print(f"Points: {len(points):,}. On the front: {len(front):,}. Without a design: {failed:,}.")
    if not space:
        more = "The search left designs out; a greater --effort finds more."
        print("The search is complete." if exploration.complete else more)
    if "rtl" in checks:
        print("On Verilator, the whole front gives the right results in the predicted cycles.")
    print(f"To build the first: {build_command(str(source), folder, front[0])}")
    print(f"Wrote {folder / 'points.csv'} and {folder / 'report.html'}")


def _axis(text: str) -> tuple[str, list[Any]]:
    name, _, values = (part.strip() for part in text.partition("="))
    if not name or not values:
        raise InputError(f"--sweep needs NAME=VALUES, not `{text}`", hint="try --sweep dsp=0,64")
    return name, values_of(values)


@contextmanager
def _bar() -> Iterator[Callable[[int, int], None]]:
    """In a log, a line now and then takes its place."""
    if sys.stderr.isatty():
        columns = TextColumn("Points"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("", total=None)
            yield lambda done, asked: bar.update(task, completed=done, total=asked)
        return
    due = 0.0

    def log(done: int, asked: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            print(f"Evaluated {done:,} of {asked:,} points...", file=sys.stderr, flush=True)

    yield log


def _print_front(front: Sequence[Point], *, with_settings: bool) -> None:
    names = [name for name in _HEADINGS if front[0][name] is not None]
    rows = []
    for point in front:
        title = f"{point.config} {in_words(point.settings)}" if with_settings else point.config
        rate = frame_rate(point["interval"], point["clock_mhz"])
        rows.append([title, rate, *(point[name] for name in names)])
    print_table(["Config", "Frames/s", *(_HEADINGS[name] for name in names)], rows)
