"""Writes a build folder, replacing an earlier build's files and touching no others."""

from collections.abc import Mapping
from pathlib import Path

from laksa_hls.errors import InputError, Location

_MANIFEST = ".generated"


def write_folder(folder: Path, files: Mapping[str, str | bytes]) -> None:
    manifest = folder / _MANIFEST
    try:
        earlier = manifest.read_text(encoding="utf-8").splitlines() if manifest.exists() else []
        for stale in (folder / name for name in set(earlier) - set(files)):
            if stale.resolve().is_relative_to(folder.resolve()):
                stale.unlink(missing_ok=True)
        for name, contents in {**files, _MANIFEST: "\n".join(sorted(files)) + "\n"}.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    except OSError as error:
        place = Location(str(error.filename or folder))
        raise InputError(f"cannot write the build folder: {error.strerror}", place) from None
