"""Values nested in tuples, lists and dictionaries, as the state of a loop may be."""

from collections.abc import Callable, Iterable
from typing import Any


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """None is a tree with no leaves."""
    if isinstance(tree, dict):
        return {key: mapped(function, tree[key]) for key in sorted(tree)}
    if isinstance(tree, tuple | list):
        parts = [mapped(function, part) for part in tree]
        return getattr(tree, "_make", type(tree))(parts)
    return None if tree is None else function(tree)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    mapped(found.append, tree)
    return found


def with_leaves(tree: Any, values: Iterable[Any]) -> Any:
    remaining = iter(values)
    return mapped(lambda _: next(remaining), tree)


def outline(tree: Any) -> str:
    """Equal for trees of one form, whichever kind of sequence they use."""
    if isinstance(tree, dict):
        return "{" + ", ".join(f"{key}: {outline(tree[key])}" for key in sorted(tree)) + "}"
    if isinstance(tree, tuple | list):
        return f"({', '.join(map(outline, tree))})"
    return "None" if tree is None else "_"
