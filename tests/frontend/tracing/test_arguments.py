from functools import partial

import numpy as np
import pytest

import laksa_hls
from laksa_hls import InputError
from laksa_hls.config import load_options
from laksa_hls.frontend.sources import load
from laksa_hls.frontend.tracing.functions import input_types
from laksa_hls.literals import values_of
from laksa_hls.ops import fixed, i8, signed, u8

HEAD = "from __future__ import annotations\nfrom laksa_hls.ops import *\nwidth = 3\n"
FACTORY = """
def scale(width, gain=2):
    def kernel(x: signed(width)[4], offset=0):
        return x * gain + offset
    return kernel
"""
WEIGHTS = np.array([1, 2], np.int8)


def scale(x: "signed(width)[size]", gain=2, width=8, size=4) -> "signed(width + 4)[size]":  # noqa: F821
    return x * gain


def loaded(source, *flags, top=None):
    return load(source, top, load_options(None, {"arg": list(flags)}, as_flags=True))


def ports(source, *flags, top=None):
    return list(input_types(loaded(source, *flags, top=top).function).values())


@pytest.fixture
def file(tmp_path):
    def file(text):
        (path := tmp_path / "kernel.py").write_text(HEAD + text)
        return path

    return file


def test_arguments_reach_the_body_and_the_annotations_and_win_by_name(tmp_path):
    (config := tmp_path / "options.toml").write_text("[arguments]\ngain = 3\nwidth = 5\nsize = 2")
    design = laksa_hls.compile(scale, config, arguments={"gain": 7})
    assert [(port.type, *port.shape) for port in design.report.ports] == [("i5", 2), ("i9", 2)]
    assert design.run([-16, 15]).tolist() == [-112, 105]


def test_an_annotation_sees_a_partial_application():
    assert ports(partial(scale, width=5), "size=3") == [signed(5)[3]]


@pytest.mark.parametrize("top", [None, "scale"])
def test_a_factory_takes_its_arguments_and_leaves_the_rest_to_its_kernel(file, top):
    given = {"width": 6, "offset": 1}
    design = laksa_hls.compile(file(FACTORY), arguments=given, top=top)
    assert (design.report.top, design.report.ports[0].type) == ("scale", "i6")
    assert design.run([-32, 0, 1, 31]).tolist() == [-63, 1, 3, 63]


def test_a_factory_may_return_a_partial_application():
    assert ports(lambda bits: partial(scale, width=2 * bits), "bits=5") == [signed(10)[4]]


def test_an_annotation_never_sees_a_value_that_the_factory_has_replaced(file):
    text = FACTORY.replace("width", "bits").replace("    def k", "    bits += 1\n    def k")
    with pytest.raises(InputError, match="`bits` is unknown"):
        loaded(file(text), "bits=4")


@pytest.mark.parametrize(
    ("default", "text", "expected"),
    [
        (True, "False", False),
        (True, "false", False),
        (1, "None", None),
        ((1, 2), "[3, 4]", (3, 4)),
        (((1, 2),), "[[3, 4], [5, 6]]", ((3, 4), (5, 6))),
        (None, "3,4", (3, 4)),
        ("same", "i8", "i8"),
        (None, "valid", "valid"),
        (None, "u8", u8),
        (i8, "signed(12)", signed(12)),
        (i8, "fixed(8, 2, 'RND', 'SAT')", fixed(8, 2, "RND", "SAT")),
        (WEIGHTS, "[3, -4]", np.array([3, -4], np.int8)),
        (WEIGHTS, "[300]", np.array([300])),
    ],
)
def test_a_value_is_taken_as_the_default_suggests(default, text, expected):
    seen = []

    def kernel(x: i8[2], option=default):
        seen.append(option)
        return -x

    loaded(kernel, f"option={text}")
    assert repr(seen) == repr([expected])


def test_commas_in_brackets_and_quotes_do_not_part_values():
    text = "True,fixed(8,2),(1,2),'a,b',word"
    assert values_of(text) == [True, "fixed(8,2)", (1, 2), "a,b", "word"]


@pytest.mark.parametrize(
    ("source", "flag", "message"),
    [
        (
            scale,
            "gian=1",
            r"py:\d+: .*no parameter `gian`\n.*gain, width, size; did you mean `gain`",
        ),
        (scale, "x=1", "`x` takes no argument: it is a port"),
        (scale, "gain=no", "has the default 2, so it cannot be the text `no`"),
        (scale, "gain", "is not NAME=VALUE"),
        (scale, "width=0", "integers have 1 to 64 bits"),
        (lambda size=1: size, "size=2", "returns int, not a kernel"),
        ("model.onnx", "gain=1", "only a kernel in Python takes arguments, such as `gain`"),
    ],
)
def test_mistakes(source, flag, message):
    with pytest.raises(InputError, match=message):
        loaded(source, flag)


def test_mistakes_with_a_factory(file):
    with pytest.raises(InputError, match="--arg width=8"):
        loaded(file(FACTORY))
    with pytest.raises(InputError, match="the arguments are width, gain, offset"):
        loaded(file(FACTORY), "width=4", "other=1")
    with pytest.raises(InputError, match="`--top scale` chooses that factory"):
        loaded(file(FACTORY + "narrow = scale(4)"), "width=5")
