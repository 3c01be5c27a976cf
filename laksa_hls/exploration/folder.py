"""Writes an exploration's table, configurations and page. No file is ever seen half written."""

import csv
import io
import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from laksa_hls.config import Options
from laksa_hls.driver.folder import claim_files
from laksa_hls.exploration.point_log import Entry
from laksa_hls.exploration.points import COLUMNS, Point
from laksa_hls.exploration.store import STORE, writing
from laksa_hls.frontend.sources import Source, is_mlir_text
from laksa_hls.reporting.front import PlottedPoint, front_page, in_words

_MANIFEST, _TABLE, _PAGE = ".explored", "points.csv", "report.html"
_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")

_HALLMARKS = {
    STORE: rb'\{"format":1,"key":"|\Z',
    _TABLE: rb"interval,latency,dsp,bram18,lut,ff,pareto,grade,config,reason,rtl_interval,",
    _PAGE: rb"<!DOCTYPE html>.* laksa-hls</title>.*Designs: [\d,]+\. On the front: ",
    f"configs/{'[0-9a-f]' * 12}.toml": rb"",
}
"""How the files of early releases start, which kept no manifest."""
_HALLMARK_BYTES = 1 << 14


class Folder:
    """With no path, it writes nothing."""

    def __init__(self, path: Path | None, source: Source, options: Options) -> None:
        self._path, self._options, self._written = path, options, set[str]()
        is_text = isinstance(source, str) and is_mlir_text(source)
        self._file = (
            os.fspath(source) if isinstance(source, str | os.PathLike) and not is_text else ""
        )
        self._name = Path(self._file).name or getattr(source, "__name__", "kernel")
        if path:
            with writing(path):
                inherited = _unlisted_files(path)
                claim_files(path, _MANIFEST, [STORE], later=[_TABLE, _PAGE], inherited=inherited)

    def write_table(self, points: Mapping[Entry, Point]) -> None:
        if not self._path:
            return
        configs = {
            entry.file: entry.toml
            for entry in points
            if entry.file and entry.file not in self._written
        }
        columns = dict.fromkeys([*COLUMNS, *(name for point in points.values() for name in point)])
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([_cell(point.get(name)) for name in columns] for point in points.values())
        _write(self._path, {**configs, _TABLE: text.getvalue()})
        self._written.update(configs)

    def write_page(self, points: Iterable[Point]) -> None:
        if self._path:
            _write(self._path, {_PAGE: self.page(points)})

    def page(self, points: Iterable[Point]) -> str:
        plotted = [
            PlottedPoint(
                **{name: point[name] for name in ("pareto", "grade", "reason")},
                figures=point,
                options=point.options or self._options,
                command=self._command(point),
                settings=in_words(point.settings),
            )
            for point in points
        ]
        return front_page(self._name, plotted)

    def _command(self, point: Point) -> str:
        if not self._path or not point.config:
            return ""
        if self._file:
            return build_command(self._file, self._path, point)
        return f"laksa_hls.compile({self._name}, {str(self._path / point.config)!r})"


def build_command(source: str, folder: Path, point: Point) -> str:
    """To be run where the exploration was."""
    words = ["./" * source.startswith("-") + source, "--config", str(folder / point.config)]
    # A build goes to build/TOP, and would find this folder's page in its way if that is here.
    if (place := folder.resolve()).parent == Path("build").resolve() and place.name.isidentifier():
        words += ["-o", f"build/{place.name}-point"]
    return shlex.join(["laksa-hls", "build", *words])


def _unlisted_files(folder: Path) -> list[str]:
    """Those that an early release wrote. A table or a page by itself is somebody's copy."""
    if (folder / _MANIFEST).exists() or not any(
        (folder / name).exists() for name in (STORE, "configs")
    ):
        return []
    names = []
    for pattern, hallmark in _HALLMARKS.items():
        for path in filter(Path.is_file, folder.glob(pattern)):
            with path.open("rb") as file:
                if re.match(hallmark, file.read(_HALLMARK_BYTES), re.DOTALL):
                    names.append(path.relative_to(folder).as_posix())
    return names


def _write(folder: Path, files: Mapping[str, str]) -> None:
    with writing(folder):
        claim_files(folder, _MANIFEST, files)
        for name, text in files.items():
            path = folder / name
            draft = path.with_name(f".{path.name}.{os.getpid()}")
            path.parent.mkdir(exist_ok=True)
            draft.write_bytes(text.encode(errors="replace"))
            draft.replace(path)


def _cell(value: object) -> str:
    if isinstance(value, str):
        # A spreadsheet would run a name that starts like a formula.
        return "'" + value if value.startswith(_FORMULA_SIGNS) else value
    return (
        "" if value is None or value == {} else json.dumps(value, ensure_ascii=False, default=str)
    )
