"""Runs a Python file, and traces the kernel in it."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from xdsl.dialects.builtin import ModuleOp

from laksa_hls.config import Options
from laksa_hls.errors import InputError, Location
from laksa_hls.files import read_file
from laksa_hls.frontend.tracing.arguments import (
    ArgumentNameError,
    is_factory,
    trace_with,
)
from laksa_hls.frontend.tracing.frames import reported_at_users_line
from laksa_hls.frontend.tracing.functions import is_kernel

_MODULE_NAME = "__kernel__"
_IMPORT_STATE = threading.RLock()
"""Guards `sys.path` and `sys.modules`, which all threads share."""


def trace_file(
    path: Path, function: str | None, options: Options
) -> tuple[ModuleOp, Callable[..., object]]:
    """The trace and the kernel. Without `function`, the file must define or bind just one."""
    whole, source = Location(str(path)), read_file(path)
    with _as_script(path) as module:
        with reported_at_users_line(whole):
            exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
            name = _choose(module, function, whole)
        try:
            return trace_with(getattr(module, name), options, name)
        except ArgumentNameError as error:
            if others := [other for other in _factories(module) if other != name]:
                error.hint = f"{error.hint}; `--top {others[0]}` chooses that factory"
            raise


@contextmanager
def _as_script(path: Path) -> Iterator[ModuleType]:
    """A module that can import its siblings. They are forgotten after it, so edits take effect."""
    module, folder = ModuleType(_MODULE_NAME), path.resolve().parent
    module.__file__ = str(path)
    with _IMPORT_STATE:
        modules, search_path, setting = dict(sys.modules), sys.path[:], sys.dont_write_bytecode
        sys.modules[_MODULE_NAME], sys.dont_write_bytecode = module, True
        sys.path.insert(0, str(folder))
        try:
            yield module
        finally:
            sys.path[:], sys.dont_write_bytecode = search_path, setting
            sys.path_importer_cache.pop(str(folder), None)
            for name in set(sys.modules) - set(modules):
                package = name.partition(".")[0]
                if package not in modules and _is_found_in(folder, package):
                    del sys.modules[name]
            sys.modules.pop(_MODULE_NAME, None)


def _is_found_in(folder: Path, package: str) -> bool:
    """Whether it is a sibling, which may have been forgotten already."""
    module = sys.modules.get(package)
    places = [getattr(module, "__file__", None), *getattr(module, "__path__", ())]
    return module is None or any(place and Path(place).parent == folder for place in places)


def _choose(module: ModuleType, wanted: str | None, location: Location) -> str:
    scope = vars(module)
    kernels = [name for name, value in scope.items() if is_kernel(value)] or _factories(module)
    if wanted is not None:
        if callable(scope.get(wanted)):
            return wanted
        hint = f"its kernels are {', '.join(kernels)}" if kernels else None
        raise InputError(f"the file has no function `{wanted}`", location, hint=hint)
    if not kernels:
        raise InputError(
            "the file has no kernel",
            location,
            hint="annotate a function's parameters, as in `def blur(image: u8[48, 64])`",
        )
    # A partial application wins over its function, and the file's own kernels over imported ones.
    applied = [getattr(scope[name], "func", None) for name in kernels]
    kernels = [name for name in kernels if scope[name] not in applied]
    kernels = [name for name in kernels if not _is_imported(name, scope[name])] or kernels
    kernels = [name for name in kernels if not name.startswith("_")] or kernels
    if len({id(scope[name]) for name in kernels}) > 1:
        raise InputError(
            f"the file has several kernels: {', '.join(kernels)}",
            location,
            hint=f"choose one, as in `--top {kernels[-1]}` or {location.file}:{kernels[-1]}",
        )
    return kernels[0]


def _factories(module: ModuleType) -> list[str]:
    scope = vars(module).items()
    return [name for name, value in scope if is_factory(value) and not _is_imported(name, value)]


def _is_imported(name: str, kernel: object) -> bool:
    home = getattr(kernel, "__module__", _MODULE_NAME)
    own_name = getattr(kernel, "__name__", name)
    return home != _MODULE_NAME and getattr(sys.modules.get(home), own_name, None) is kernel
