"""The rows of an exploration, and which of them are on the front."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from laksa_hls.config import Options
from laksa_hls.exploration.outcomes import Grade

COLUMNS = (
    *("interval", "latency", "dsp", "bram18", "lut", "ff", "pareto", "grade", "config", "reason"),
    *("rtl_interval", "rtl_latency"),
    *("synth_dsp", "synth_bram18", "synth_lut", "synth_ff", "synth_clock_mhz"),
    *("target", "clock_mhz", "frames_per_second", "lutram", "uram", "synth_lutram", "synth_uram"),
    "arguments",
)
"""New ones go last, for those who read the table by position."""
SETTING = "set."
"""Starts the name of a setting's column, since `dsp` and others are figures too."""


class Point(Mapping[str, Any]):
    """One row of `points.csv`: by attribute, or as a mapping, which pandas takes as a row."""

    interval: int | None
    """None, like the other figures, if there is no such design."""
    latency: int | None
    dsp: int | None
    bram18: int | None
    lut: int | None
    ff: int | None
    pareto: bool
    grade: Grade
    config: str
    """The path of its TOML file within the exploration's folder."""
    reason: str
    """Why it has no figures, or why a check of them failed."""
    rtl_interval: int | None
    rtl_latency: int | None
    synth_dsp: int | None
    synth_bram18: int | None
    synth_lut: int | None
    synth_ff: int | None
    synth_clock_mhz: float | None
    target: str | None
    clock_mhz: float | None
    frames_per_second: float | None
    lutram: int | None
    uram: int | None
    synth_lutram: int | None
    synth_uram: int | None
    arguments: dict[str, Any]
    """All that were given to a Python kernel, swept or not."""
    settings: dict[str, Any]
    """What sets it apart from the exploration's own options."""
    options: Options | None
    """All its options, for `compile`. None if a setting was not valid."""

    def __init__(
        self, columns: Mapping[str, Any], settings: Mapping[str, Any], options: Options | None
    ) -> None:
        """A column that is not given is None."""
        self._columns = {name: columns.get(name) for name in COLUMNS}
        vars(self).update(self._columns, settings=dict(settings), options=options)
        self._columns |= {SETTING + name: value for name, value in settings.items()}

    def __getitem__(self, column: str) -> Any:
        return self._columns[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in self.items() if value not in (None, ""))
        return f"Point({', '.join(shown)})"


def undominated(costs: Sequence[Sequence[float]]) -> list[bool]:
    """For each: whether no other is as low in all and lower in one."""
    table = np.array(costs, float)
    kept = np.ones(len(table), bool)
    for row in sorted(range(len(table)), key=lambda row: tuple(table[row])):
        if kept[row]:
            kept &= (table < table[row]).any(axis=1) | (table == table[row]).all(axis=1)
    return [bool(flag) for flag in kept]
