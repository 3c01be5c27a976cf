import itertools

import numpy as np
import pytest

from laksa_hls.errors import InputError
from laksa_hls.frontend.graphs import import_graph
from laksa_hls.frontend.parser import parse_text
from laksa_hls.ports import Port
from laksa_hls.reference.graphs import evaluate_graph
from laksa_hls.reference.integers import evaluate_op, from_numpy
from laksa_hls.reference.scalars import scalar_function
from tests.running_memrefs import function_of, run

BINARY = """addi subi muli andi ori xori minsi maxsi minui maxui floordivsi ceildivsi divui remui
    shli shrsi shrui"""
COMPARISONS = "eq ne slt sle sgt sge ult ule ugt uge"


@pytest.mark.parametrize("type", ["i1", "i8", "i63", "i64"])
def test_scalars_and_arrays_agree(type):
    forms = [f"arith.{name} %a, %b : {type}" for name in BINARY.split()]
    forms += [f"arith.cmpi {name}, %a, %b : {type}" for name in COMPARISONS.split()]
    forms += [f"arith.{name} %a : {type} to index" for name in ("index_cast", "index_castui")]
    forms += [f"math.absi %a : {type}"]
    body = "\n".join(f"%r{k} = {form}" for k, form in enumerate(forms))
    function = function_of(parse_text(f"func.func @f(%a: {type}, %b: {type}) {{{body}\nreturn}}"))
    edges = [0, 1, -1, 2, -3, 7, 8, 63, 64, 127, -128, 2**62, 2**62 - 1, 2**63 - 1, -(2**63)]
    numbers = from_numpy(edges, function.args[0].type).tolist()
    for op in list(function.body.ops)[:-1]:
        cases = list(itertools.product(numbers, repeat=len(op.operands)))
        (expected,) = evaluate_op(op, list(np.array(cases).T))
        assert list(itertools.starmap(scalar_function(op), cases)) == expected.tolist(), op.name


def test_ports_are_the_loaded_arguments_then_the_stored_ones_then_the_results():
    module = parse_text("""
        func.func @f(%out: memref<3xi8>, %both: memref<2xi8>, %k: i8) -> i8 {
          %v = affine.load %both[1] : memref<2xi8>
          %sum = arith.addi %v, %k : i8
          affine.store %sum, %both[0] : memref<2xi8>
          affine.store %k, %out[2] : memref<3xi8>
          return %v : i8
        }""")
    both = np.array([[1, 2], [3, 127]])
    assert run(module, both, [5, 1]) == [[[0, 0, 5], [0, 0, 1]], [[7, 2], [-128, 127]], [2, 127]]
    assert both.tolist() == [[1, 2], [3, 127]]


def test_bounds_and_addresses_may_depend_on_data():
    module = parse_text("""
        func.func @f(%a: memref<3xi8>, %n: index, %step: index) -> i8 {
          %zero = arith.constant 0 : i8
          %first = affine.max affine_map<()[s0] -> (-1, s0 - 6)>()[%n]
          %r = scf.for %i = %first to %n step %step iter_args(%sum = %zero) -> (i8) {
            %v = memref.load %a[%i] : memref<3xi8>
            %next = arith.addi %sum, %v : i8
            scf.yield %next : i8
          }
          return %r : i8
        }""")
    assert run(module, [[1, 4, 16]] * 3, [-1, 2, 7], [1, 1, 2]) == [[0, 1 + 1 + 4, 4 + 16 + 16]]
    with pytest.raises(InputError, match="step must be positive, not 0"):
        run(module, [[1, 2, 3]], [1], [0])


def test_views_copies_and_generics_share_memory():
    module = parse_text("""
        !column = memref<2xi8, strided<[3], offset: ?>>
        func.func @f(%in: memref<2x3xi8>, %k: index, %out: memref<2x3xi8>) {
          %sums = memref.alloca() : memref<2xi8>
          linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
                          iterator_types = ["parallel", "reduction"]}
              ins(%in : memref<2x3xi8>) outs(%sums : memref<2xi8>) {
            ^bb0(%v: i8, %sum: i8):
              %j = linalg.index 1 : index
              %weight = arith.index_cast %j : index to i8
              %term = arith.muli %v, %weight : i8
              %next = arith.addi %sum, %term : i8
              linalg.yield %next : i8
          }
          %column = memref.subview %out[0, %k] [2, 1] [1, 1] : memref<2x3xi8> to !column
          memref.copy %sums, %column : memref<2xi8> to !column
          return
        }""")
    (out,) = run(module, [[[1, 2, 3], [4, 5, 6]]] * 2, [1, 9])
    assert out == [[[0, 8, 0], [0, 17, 0]], [[0, 0, 8], [0, 0, 17]]]


def test_a_global_lasts_from_frame_to_frame():
    module = parse_text("""
        memref.global "private" @total : memref<i8> = dense<10>
        func.func @f(%v: i8) -> i8 {
          %total = memref.get_global @total : memref<i8>
          %old = memref.load %total[] : memref<i8>
          %new = arith.addi %old, %v : i8
          memref.store %new, %total[] : memref<i8>
          return %new : i8
        }""")
    assert run(module, [1, 2, 3]) == run(module, [1, 2, 3]) == [[11, 13, 16]]


def test_what_a_process_declares_ahead_of_its_loop_lasts():
    region = import_graph(
        parse_text("""
        dfg.process @delay inputs(%a: !dfg.output<i8>) outputs(%b: !dfg.input<i8>) {
          %line = memref.alloc() : memref<2xi8>
          %seven = arith.constant 7 : i8
          affine.store %seven, %line[0] : memref<2xi8>
          dfg.loop inputs(%a: !dfg.output<i8>) outputs(%b: !dfg.input<i8>) {
            %new = dfg.pull %a : !dfg.output<i8>
            %old = affine.load %line[0] : memref<2xi8>
            %older = affine.load %line[1] : memref<2xi8>
            affine.store %new, %line[0] : memref<2xi8>
            affine.store %old, %line[1] : memref<2xi8>
            dfg.push %older to %b : !dfg.input<i8>
          }
        }""")
    )
    ports = [Port(name=side, direction=side, shape=(), type="i8") for side in ("in", "out")]
    assert evaluate_graph(region, ports, [[1, 2, 3, 4]])[0].tolist() == [0, 7, 1, 2]
