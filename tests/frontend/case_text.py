"""Writes small MLIR programs for tests."""

from collections.abc import Sequence

import numpy as np


def tensor(shape: Sequence[int], element: str) -> str:
    return "tensor<" + "x".join([*map(str, shape), element]) + ">"


def constant(shape: Sequence[int], element: str) -> str:
    values = np.random.default_rng(list(shape)).integers(-128, 128, shape)
    return f"arith.constant dense<{values.tolist()}> : {tensor(shape, element)}"


def function(inputs: Sequence[str], results: Sequence[str], body: str) -> str:
    """The arguments are `%a`, `%b`, ..., and `body` defines `%r0`, `%r1`, ..."""
    arguments = ", ".join(f"%{name}: {type}" for name, type in zip("abcdef", inputs, strict=False))
    names = ", ".join(f"%r{place}" for place in range(len(results)))
    types = ", ".join(results)
    lines = "\n".join(f"  {line.strip()}" for line in body.strip().splitlines())
    return f"func.func @top({arguments}) -> ({types}) {{\n{lines}\n  return {names} : {types}\n}}\n"


def generic(maps: Sequence[str], iterators: str) -> str:
    """Maps are subscripts over the loops i, j, k, l; `iterators` is a string such as `ppr`."""
    loops = ", ".join("ijkl"[: len(iterators)])
    spelled = ", ".join(f"affine_map<({loops}) -> ({map})>" for map in maps)
    kinds = ", ".join('"parallel"' if kind == "p" else '"reduction"' for kind in iterators)
    return f"linalg.generic {{indexing_maps = [{spelled}], iterator_types = [{kinds}]}}"


def named(op: str, inputs: Sequence[str], output: str, tail: str | None = None) -> str:
    """`op` on arguments, into an output that starts as a constant."""
    names = ", ".join(f"%{name}" for name in "abcdef"[: len(inputs)])
    body = f"""
        %init = arith.constant dense<1> : {output}
        %r0 = linalg.{op} ins({names} : {", ".join(inputs)}) outs(%init : {output}) \
{f"-> {output}" if tail is None else tail}
    """
    return function(inputs, [output], body)


def pointwise(inputs: Sequence[str], results: Sequence[str], body: str, size: int = 16) -> str:
    """A `generic` whose `body` turns `%x`, `%y`, `%z` into `%v0`, `%v1`, ..."""
    ins, outs = ([tensor([size], one) for one in side] for side in (inputs, results))
    places = range(len(results))
    arguments = [f"%{name}: {type}" for name, type in zip("xyz", inputs, strict=False)]
    arguments += [f"%out{place}: {results[place]}" for place in places]
    empties = "\n".join(f"%e{place} = tensor.empty() : {outs[place]}" for place in places)
    text = f"""
        {empties}
        {", ".join(f"%r{place}" for place in places)} = {generic(["i"] * len(arguments), "p")}
            ins({", ".join(f"%{name}" for name in "abc"[: len(ins)])} : {", ".join(ins)})
            outs({", ".join(f"%e{place}" for place in places)} : {", ".join(outs)}) {{
        ^bb0({", ".join(arguments)}):
          {body}
          linalg.yield {", ".join(f"%v{place}" for place in places)} : {", ".join(results)}
        }} -> ({", ".join(outs)})
    """
    return function(ins, outs, text)
