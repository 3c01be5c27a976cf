"""Access to the templates. They format view objects and compute nothing."""

from functools import cache
from importlib import resources

import jinja2


def fixed_source(name: str) -> str:
    """The text of a file under `templates/`."""
    return resources.files("laksa_hls.templates").joinpath(name).read_text(encoding="utf-8")


def render(template: str, /, **view: object) -> str:
    return _environment().get_template(template).render(view)


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FunctionLoader(fixed_source),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
