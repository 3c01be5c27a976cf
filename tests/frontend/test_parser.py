import pytest

from laksa_hls.dialects.locations import location_of
from laksa_hls.dialects.printing import print_module
from laksa_hls.errors import InputError
from laksa_hls.frontend.parser import parse_file, parse_text

_PLAIN = """\
func.func @double(%x: i8) -> i8 {
  // Größe
  %0 = arith.addi %x, %x : i8
  return %0 : i8
}
"""

_DECORATED = """\
#place = loc("model.py":3:9)
#group = distinct[0]<>
!handle = !other.handle<"a>b", (i8) -> i8>
module @model attributes {tfl.metadata = {version = "1.5\\00\\FF"}, other.flag,
    other.typed = "text" : i32, other.opaque = #other<layout 3 x [4]>, other.group = #group,
    other.type = !handle, other.list = [1.5, @a::@b, array<i64: 1, 2>, #other.thing<1 -> 2>]} {
  func.func @double(%x: i8 {other.name = "x"} loc(#place)) -> (i8 {other.path = ["y"]})
      attributes {tf.entry_function = {inputs = "x"}, no_inline} {
    %0 = arith.addi %x, %x {other.note = unit} : i8 loc(fused<"why">[#place, #later])
    return %0 : i8 loc(callsite("f"("a.py":1:2 to 3:4) at unknown))
  } loc(#later)
} loc(unknown)
#later = loc("name"(#place))
"""


def places(module) -> list[tuple[str, int, int]]:
    return [(op.name, location_of(op).line, location_of(op).column) for op in module.walk()][1:]


@pytest.mark.parametrize(
    "data",
    [
        _PLAIN.encode(),
        _PLAIN.encode("utf-8-sig"),
        _PLAIN.encode("latin-1"),
        _PLAIN.replace("\n", "\r\n").encode(),
        _PLAIN.rstrip().encode(),
    ],
)
def test_files_as_editors_save_them(tmp_path, data):
    path = tmp_path / "double.mlir"
    path.write_bytes(data)
    module = parse_file(path)
    assert places(module) == [("func.func", 1, 1), ("arith.addi", 3, 8), ("func.return", 4, 3)]
    assert location_of(module).file == str(path)


def test_text_with_windows_line_ends():
    assert places(parse_text(_PLAIN.replace("\n", "\r\n"))) == places(parse_text(_PLAIN))


def test_locations_are_physical_whatever_the_file_says():
    assert [line for _, line, _ in places(parse_text(_DECORATED))] == [7, 9, 10]


def test_foreign_attributes_survive_printing():
    printed = print_module(parse_text(_DECORATED))
    assert 'other.name = "x"' in printed
    assert print_module(parse_text(printed)) == printed


@pytest.mark.parametrize(
    "line",
    [
        "arith.divsi %x, %x exact : i8",
        "arith.shrui %x, %x exact : i8",
        "arith.addi %x, %x overflow<nsw, nuw> : i8",
        '"arith.divui"(%x, %x) <{isExact}> : (i8, i8) -> i8',
    ],
)
def test_flags_of_newer_releases(line):
    module = parse_text(_PLAIN.replace("arith.addi %x, %x : i8", line))
    assert places(module)[1][0] in line


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("", 1, "holds no operations"),
        ("// nothing\n", 1, "holds no operations"),
        (_PLAIN[:-3], 4, "ends too early"),
        (_PLAIN + "}", 6, "expected an operation, not '}'"),
        (_PLAIN.replace("%x, %x", "%x, %y"), 3, "%y is not defined"),
        (_PLAIN.replace("%x, %x", "%x, %0"), 3, "%0 is not defined"),
        (_PLAIN.replace("%0 =", "%0, %1 ="), 3, "has 1 results, not 2"),
        (_PLAIN.replace("%x : i8", "%x : i16"), 3, "i16"),
        (_PLAIN.replace("-> i8", "-> i16"), 4, "invalid 'func.return'"),
        (_PLAIN.replace("arith.addi", "arith.add"), 3, "unsupported operation 'arith.add'"),
        (_PLAIN.replace("arith.addi", '"' + "a" * 80), 3, "string"),
        (_PLAIN.replace("arith.addi %x, %x : i8", "call @gone() : () -> i8"), 3, "@gone"),
        ("\n#a = " + "[" * 5000, 2, "nested too deeply"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_errors_name_file_line_and_cause(text, line, message):
    with pytest.raises(InputError) as caught:
        parse_text(text, "bad.mlir")
    assert str(caught.value).startswith(f"bad.mlir:{line}:")
    assert message in caught.value.message


def test_every_unknown_operation_is_listed():
    lines = "%1 = tosa.custom %x : (i8) -> i8\n%0 = tosa.scatter %1 : (i8) -> i8"
    with pytest.raises(InputError, match=r"'tosa\.custom'") as caught:
        parse_text(_PLAIN.replace("%0 = arith.addi %x, %x : i8", lines))
    assert [note.location.line for note in caught.value.notes] == [4]
    assert "lower TOSA" in caught.value.hint


@pytest.mark.parametrize("data", [b"ML\xefR\x0dMLIR19\0\1", _PLAIN.encode("utf-16")])
def test_files_that_are_not_text(tmp_path, data):
    (tmp_path / "kernel.mlir").write_bytes(data)
    with pytest.raises(InputError, match="not MLIR text in UTF-8"):
        parse_file(tmp_path / "kernel.mlir")


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"gone\.mlir: error: cannot read the file"):
        parse_file(tmp_path / "gone.mlir")
