"""Access to the templates. They format view objects and compute nothing."""

import textwrap
from functools import cache
from importlib import resources

import jinja2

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


def _wrapped(statement: str) -> str:
    if len(statement) <= _STATEMENT_WIDTH:
        return statement
    return textwrap.fill(
        statement,
        _STATEMENT_WIDTH,
        subsequent_indent=" " * 6,
        break_long_words=False,
        break_on_hyphens=False,
    )
