"""The examples of docs/pipelining.md. tests/test_manual.py runs its command."""

from tests.manual import ROOT, blocks


def test_the_page_shows_the_example_file():
    example = ROOT / "examples/pipelining/scale.mlir"
    assert blocks("pipelining.md", "mlir") == [example.read_text()]


def test_the_python_example_prints_what_the_page_says(capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    (script,), names = blocks("pipelining.md", "python"), {}
    exec(script, names)
    assert [capsys.readouterr().out] == blocks("pipelining.md", "text")
    assert "affine.for %i = 0 to 15 iter_args" in names["text"]
