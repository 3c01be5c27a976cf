import subprocess
import sys

import pytest

import laksa_hls


def test_the_public_names_are_these():
    assert laksa_hls.__all__ == [
        "InputError",
        "LaksaError",
        "Strategy",
        "ToolError",
        "VerificationError",
        "__version__",
        "parse_text",
        "pipeline_loops",
        "print_module",
    ]
    assert all(getattr(laksa_hls, name) and name in dir(laksa_hls) for name in laksa_hls.__all__)


def test_other_names_are_missing():
    with pytest.raises(AttributeError, match="no attribute 'expand'"):
        _ = laksa_hls.expand


def test_importing_the_package_loads_no_large_library():
    script = "import sys, laksa_hls; print({'islpy', 'numpy', 'xdsl'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
