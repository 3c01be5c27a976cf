"""Access to the templates. They format view objects and compute nothing."""

import re
import textwrap
from collections.abc import Iterator
from functools import cache
from importlib import resources

import jinja2

_LINE_WIDTH = 120
_STATEMENT_WIDTH = 92
"""Leaves room for indentation within 100 columns."""


def fixed_source(name: str) -> str:
    """The text of a file under `templates/`."""
    return resources.files("laksa_hls.templates").joinpath(name).read_text(encoding="utf-8")


def render(template: str, /, **view: object) -> str:
    return _environment().get_template(template).render(view)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(fixed_source),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["wrapped"] = _wrapped
    return environment


def fit_lines(text: str) -> str:
    """Breaks each line of C++ that is too long."""
    return "\n".join(part for line in text.split("\n") for part in _broken(line))


def _broken(line: str) -> Iterator[str]:
    if len(line) <= _LINE_WIDTH:
        yield line
        return
    indent = line[: len(line) - len(words := line.lstrip())]
    if "  // " in words:
        line, comment = line.rsplit("  // ", 1)
        yield from _broken(f"{indent}// {comment}")
    margin, end = indent + ("// " if words.startswith("//") else "    "), " \\" * (words[0] == "#")
    while len(line) > _LINE_WIDTH and (cut := _best_cut(line, len(margin), _LINE_WIDTH - len(end))):
        yield line[:cut] + end
        line = margin + line[cut + 1 :]
    yield line


def _best_cut(line: str, first: int, last: int) -> int | None:
    """After a comma or an operator, within the fewest brackets, where that leaves little room."""
    depth, costs = 0, {}
    for word in re.finditer(r"\S+(?= )", line[: last + 1]):
        is_operator = re.fullmatch(r"[-+*/%&|^<>=!?:]+", word[0])
        if not is_operator:
            depth += sum(map(word[0].count, "([{<")) - sum(map(word[0].count, ")]}>"))
        is_early = word.end() < last // 2 and first + len(line) - word.end() > last
        tightness = 0 if word[0][-1] in ",;?:" else 2 if word[0] in "*/%" else 1
        if word.end() > first:
            is_joint = is_operator or word[0][-1] in ",;"
            is_prose = line.lstrip().startswith(("//", "#"))
            costs[word.end()] = () if is_prose else (not is_joint, is_early, depth, tightness)
    return min(reversed(costs), key=costs.__getitem__, default=None)


def _wrapped(statement: str, indent: int = 6) -> str:
    if len(statement) <= _STATEMENT_WIDTH:
        return statement
    return textwrap.fill(
        statement,
        _STATEMENT_WIDTH,
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
