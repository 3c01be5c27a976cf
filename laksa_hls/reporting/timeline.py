"""When each port and process is busy during the first frame, from the timing model."""

from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import leather
import numpy as np

from laksa_hls.analysis.periodic import Periodic
from laksa_hls.analysis.timing import Actor, by_tokens, first_frame
from laksa_hls.dialects.lanes import Integers
from laksa_hls.planning.design import Design
from laksa_hls.planning.feedback import needs_a_run
from laksa_hls.planning.timing_model import timing_model
from laksa_hls.planning.varying import depends_on_data

_COLUMNS = 96
_SHADES = 10
_LEAST_SPAN = 5


class Track(NamedTuple):
    first: int
    last: int
    """The cycles of its first and last issue."""
    shades: dict[float, str]
    """For each share of the cycles in which it is busy, where that is so, as an SVG path."""


@dataclass(frozen=True)
class Timeline:
    tracks: dict[str, Track]
    span: int
    ticks: dict[int, str]
    """With their places, as shares of the width."""
    is_exact: bool


def timeline(design: Design) -> Timeline | None:
    """None if data decides."""
    if depends_on_data(design):
        return None
    actors, fifos = timing_model(design)
    depths = {fifo: channel.depth for channel, fifo in fifos.items()}
    has_feedback = needs_a_run(actors, fifos)
    times, is_exact = (
        (by_tokens(actors, depths), True) if has_feedback else first_frame(actors, depths)
    )
    span = max(_LEAST_SPAN, *(times[a][-1] + a.offsets[-1] - a.offsets[-2] for a in actors))
    edges = np.unique(np.arange(_COLUMNS + 1) * span // _COLUMNS)
    ticks = [int(tick) for tick in leather.Linear(0, span).ticks() if tick == int(tick) <= span]
    return Timeline(
        {actor.name: _track(actor, cycles, edges) for actor, cycles in times.items()},
        span,
        {tick: f"{tick / span:.2%}" for tick in ticks},
        is_exact,
    )


def _track(actor: Actor, cycles: Periodic, edges: Integers) -> Track:
    """An iteration keeps its process busy until the next could issue."""
    begun = cycles.searchsorted(edges)
    worked = actor.offsets.at(begun)
    free = cycles.at(begun - 1) + worked - actor.offsets.at(begun - 1)
    unfinished = np.maximum(0, free - edges) * (begun > 0)
    levels = np.ceil(_SHADES * np.diff(worked - unfinished) / np.diff(edges))
    shades: dict[float, str] = {}
    for level, run in groupby(range(len(levels)), levels.tolist().__getitem__):
        columns = list(run)
        if share := level / _SHADES:
            stroke = f"M{edges[columns[0]]} 0H{edges[columns[-1] + 1]}"
            shades[share] = shades.get(share, "") + stroke
    return Track(cycles[0], cycles[-1], shades)
