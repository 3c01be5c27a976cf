"""Reads the values that flags give."""

import ast
import tomllib
from contextlib import suppress
from typing import Any


def value_of(text: str) -> Any:
    """TOML, or else a literal of Python, or else a word."""
    text = text.strip()
    with suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {text}")["value"]
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        if isinstance(value := ast.literal_eval(text), int | float | list | tuple | dict | None):
            return value
    return text


def values_of(text: str) -> list[Any]:
    """Those between the commas that no bracket or quote encloses."""
    with suppress(ValueError, RecursionError):
        return list(tomllib.loads(f"values = [{text}]")["values"])
    items, depth, quote = [""], 0, ""
    for sign in text:
        if sign in "'\"" and quote in ("", sign):
            quote = "" if quote else sign
        elif not quote:
            depth += (sign in "([{<") - (sign in ")]}>")
        if sign == "," and depth <= 0 and not quote:
            items.append("")
        else:
            items[-1] += sign
    return [value_of(item) for item in items]
