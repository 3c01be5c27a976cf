"""The C++ by which a process puts the initial tokens into a channel, ahead of its first firing."""

from collections.abc import Callable, Iterator, Sequence

from xdsl.dialects.builtin import f32, i64

from laksa_hls.backends.hls import pragmas
from laksa_hls.backends.hls.streams import Substream
from laksa_hls.backends.hls.structured.arrays import listed
from laksa_hls.backends.hls.views import Block, Line, Statement, Variable
from laksa_hls.dialects.lanes import Integers


def priming(
    tokens: Integers, streams: Sequence[Substream], claim: Callable[[str], str]
) -> Iterator[Statement]:
    """`tokens` has a row for each."""
    for name, type, lanes in streams if len(tokens) else ():
        flag, table = (claim(f"{name}_{role}") for role in ("is_primed", "first"))
        rows = (", ".join(listed(row[lanes], f32 if "float" in type else i64)) for row in tokens)
        items = ", ".join(f"{{{{{row}}}}}" if len(lanes) > 1 else row for row in rows)
        yield Variable(f"static const {type}", f"{table}[{len(tokens)}]", value=f"{{{items}}}")
        yield Variable("static bool", flag, value="false")
        yield pragmas.pragma("reset", variable=flag)
        head = f"{claim(f'{name}_priming')}: for (int token = 0; token < {len(tokens)}; ++token)"
        loop = Block(head, [pragmas.pipeline(1), Line(f"{name}.write({table}[token]);")])
        yield Block(f"if (!{flag})", [loop, Line(f"{flag} = true;")])
