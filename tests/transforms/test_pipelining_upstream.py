"""MLIR's own pipeliner judges which SSA schedules are legal, and what is emitted in which order.

The loops are made of calls, which MLIR's test pass neither folds nor removes.
"""

import random
import re

import pytest

from laksa_hls import InputError, parse_text, pipeline_loops
from laksa_hls.transforms.pipelining.markers import record_part
from tests.transforms.upstream import mlir_opt

SPELLINGS = {
    "laksa.pipeline": "__test_pipelining_loop__",
    "laksa.stage": "__test_pipelining_stage__",
    "laksa.order": "__test_pipelining_op_order__",
    "laksa.part": "__test_pipelining_part",
    "laksa.iteration": "__test_pipelining_iteration",
}


def random_loop(seed, *, may_be_short):
    chance = random.Random(seed)
    count, carried = chance.randint(2, 6), [f"%carried{k}" for k in range(chance.randint(1, 2))]
    stages, orders = sorted(chance.randint(0, 3) for _ in range(count)), list(range(count))
    for numbers in (stages, orders, orders):
        if chance.random() < 0.5:
            a, b = chance.sample(range(count), 2)
            numbers[a], numbers[b] = numbers[b], numbers[a]
    stages[stages.index(max(stages))] = max(*stages, 1)
    values, lines = ["%i", "%x", *carried], []
    for k, (stage, order) in enumerate(zip(stages, orders, strict=True)):
        a, b = chance.choices(values, k=2)
        attributes = f"{{id = {k}, laksa.stage = {stage}, laksa.order = {order}}}"
        call = f"func.call @mix({a}, {b}) {{}} : (index, index) -> index"
        if chance.random() < 0.2:
            branches = f"{{ %t = {call}\nscf.yield %t : index }} else {{ scf.yield %x : index }}"
            lines.append(f"%v{k} = scf.if %flag -> (index) {branches} {attributes}")
        else:
            lines.append(f"%v{k} = {call.replace('{}', attributes)}")
        values.append(f"%v{k}")
    # MLIR 19 leaves a loop alone if it yields anything but the result of one of its operations.
    yields = chance.choices(values[-count:], k=len(carried))
    lower, step = chance.randint(-2, 3), chance.randint(1, 3)
    upper = lower + step * chance.randint(1 if may_be_short else 4, 7)
    types, body = ", ".join(["index"] * len(carried)), "\n".join(lines)
    return f"""
    func.func private @mix(%a: index, %b: index) -> index {{
      return %a : index
    }}
    func.func @f(%x: index, %n: index, %flag: i1) -> index {{
      %lower = arith.constant {lower} : index
      %upper = arith.constant {upper} : index
      %step = arith.constant {step} : index
      %r:{len(carried)} = scf.for %i = %lower to {"%n" if may_be_short and seed % 2 else "%upper"}
          step %step iter_args({", ".join(f"{name} = %x" for name in carried)}) -> ({types}) {{
        {body}
        scf.yield {", ".join(yields)} : {types}
      }} {{laksa.pipeline}}
      return %r#0 : index
    }}"""


def respelled(text, pairs):
    for old, new in pairs:
        text = text.replace(old, new)
    return text


def emitted(module):
    """MLIR annotates the scf.if around a predicated operation, and we the operation."""
    return [
        (
            next(one for one in op.walk() if "id" in one.attributes).attributes["id"],
            op.attributes["laksa.part"].data,
            op.attributes["laksa.iteration"].value.data,
        )
        for op in module.walk()
        if "laksa.part" in op.attributes
    ]


@pytest.mark.parametrize("peel", [True, False])
def test_mlir_agrees(peel):
    # MLIR's test pass predicates short and run-time loops only when it peels no epilogue.
    texts = [random_loop(seed, may_be_short=not peel) for seed in range(100)]
    printed, errors = mlir_opt(
        [respelled(text, SPELLINGS.items()) for text in texts],
        "--test-scf-pipelining",
        "annotate" if peel else "annotate no-epilogue-peeling",
    )
    assert set(re.findall(r"error: (.*)", errors)) == {"operation scheduled before its operands"}

    refused = 0
    for text, upstream in zip(texts, printed, strict=True):
        module = parse_text(text)
        if SPELLINGS["laksa.part"] in upstream:
            pipeline_loops(module, peel_epilogue=peel, annotate=record_part)
            theirs = parse_text(
                respelled(upstream, zip(SPELLINGS.values(), SPELLINGS, strict=True))
            )
            assert emitted(module) == emitted(theirs), text
        else:
            refused += 1
            with pytest.raises(InputError, match="operation scheduled before its operands"):
                pipeline_loops(module, peel_epilogue=peel)
    assert 20 < refused < 80
