"""Runs upstream's mlir-opt on many texts at once."""

import shutil
import subprocess
from functools import cache

import pytest

_NAMES = ("mlir-opt-19", "mlir-opt", "mlir-opt-20", "mlir-opt-21", "mlir-opt-22")
_SEPARATOR = "// -----\n"


@cache
def _find(flag):
    for tool in filter(None, map(shutil.which, _NAMES)):
        if flag in subprocess.run([tool, "--help"], capture_output=True, text=True).stdout:
            return tool
    return None


def mlir_opt(texts, flag="--split-input-file", options=""):
    """What it prints for each text, and its errors. Skips if no mlir-opt has `flag`."""
    if (tool := _find(flag)) is None:
        pytest.skip(f"no mlir-opt with {flag} is on PATH; Debian's mlir-19-tools has one")
    flags = dict.fromkeys(["--split-input-file", f"{flag}={options}" if options else flag])
    source = _SEPARATOR.join(f"{text}\n" for text in texts)
    done = subprocess.run([tool, *flags], input=source, capture_output=True, text=True)
    return done.stdout.split(_SEPARATOR), done.stderr


def assert_upstream_accepts(texts):
    printed, errors = mlir_opt(texts)
    assert errors == ""
    assert len(printed) == len(texts)
