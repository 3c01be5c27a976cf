"""Small dfg programs, one for each feature, with what NumPy says that each must give."""

import numpy as np

from tests.lowering.graph_text import process, region

CASES: dict[str, str] = {}
MODELS = {}
"""From a frame's inputs, as int64, to its results. Only the results' low bits count."""


def case(name, text, model):
    CASES[name], MODELS[name] = text, model


FORK = """dfg.operator @fork inputs(%x: i16) outputs(%left: i16, %right: i16) {
  dfg.output %x, %x : i16, i16
}
"""
ADD = """dfg.operator @add inputs(%a: i16, %b: i16) outputs(%sum: i16) {
  %0 = arith.addi %a, %b : i16
  dfg.output %0 : i16
}
"""
TRIPLE = """dfg.operator @triple inputs(%a: i16) outputs(%b: i16) {
  %three = arith.constant 3 : i16
  %0 = arith.muli %a, %three : i16
  dfg.output %0 : i16
}
"""
REPEAT = process(
    "repeat",
    "a: i16",
    "b: i16",
    """%x = dfg.pull %a
    affine.for %i = 0 to 3 {
      dfg.push %x to %b
    }""",
)
PAIR_SUM = process(
    "pair_sum",
    "a: i16",
    "b: i16",
    """%x = dfg.pull %a
    %y = dfg.pull %a
    %sum = arith.addi %x, %y : i16
    dfg.push %sum to %b""",
)
REVERSE = process(
    "reverse",
    "a: i16",
    "b: i16",
    """%line = memref.alloc() : memref<24xi16>
    affine.for %i = 0 to 24 {
      %x = dfg.pull %a
      affine.store %x, %line[%i] : memref<24xi16>
    }
    affine.for %i = 0 to 24 {
      %x = affine.load %line[23 - %i] : memref<24xi16>
      dfg.push %x to %b
    }
    memref.dealloc %line : memref<24xi16>""",
)

case("lone_operator", ADD, lambda a, b: [a + b])
case("upsample", REPEAT, lambda a: [a.repeat(3)])
case("two_pulls", PAIR_SUM, lambda a: [a.sum()])
case("buffer", REVERSE, lambda a: [a[::-1]])
case(
    "multi_rate",
    REPEAT
    + PAIR_SUM
    + region("resample", "a: i16", "b: i16", "c: i16", "pair_sum: c -> b", "repeat: a -> c"),
    lambda a: [a.repeat(3).reshape(-1, 2).sum(axis=1)],
)
case(
    "fork_join",
    FORK
    + REVERSE
    + ADD
    + region(
        "symmetrize",
        "a: i16",
        "b: i16",
        "direct: i16, early: i16, late: i16",
        "fork: a -> direct, early",
        "reverse: early -> late",
        "add: direct, late -> b",
    ),
    lambda a: [a + a[::-1]],
)
case(
    "pinned_depths",
    FORK
    + REVERSE
    + ADD
    + region(
        "symmetrize",
        "a: i16",
        "b: i16",
        "direct(64): i16, early(1): i16, late(2): i16",
        "fork: a -> direct, early",
        "reverse: early -> late",
        "add: direct, late -> b",
    ),
    lambda a: [a + a[::-1]],
)
case(
    "embeds",
    TRIPLE
    + region("ninefold", "a: i16", "b: i16", "c: i16", "triple: a -> c", "triple: c -> b")
    + region(
        "top", "a: i16", "b: i16", "c: i16", "embed ninefold: a -> c", "embed ninefold: c -> b"
    ),
    lambda a: [81 * a],
)
case(
    "constant_source",
    ADD
    + process(
        "ramp",
        "",
        "b: i16",
        """affine.for %i = 10 to 25 step 3 {
          %x = arith.index_cast %i : index to i16
          dfg.push %x to %b
        }""",
    )
    + region("top", "a: i16", "b: i16", "c: i16", "ramp: -> c", "add: a, c -> b"),
    lambda a: [a + np.arange(10, 25, 3)],
)
case(
    "two_outputs_without_loop",
    process(
        "deal",
        "a: i8",
        "even: i8, odd: i8",
        """affine.for %i = 0 to 7 {
          %x = dfg.pull %a
          affine.if affine_set<(d0) : (d0 mod 2 == 0)>(%i) {
            dfg.push %x to %even
          } else {
            dfg.push %x to %odd
          }
        }""",
        loop=False,
    ),
    lambda a: [a[::2], a[1::2]],
)
case(
    "row_sums",
    process(
        "row_sums",
        "a: i8",
        "b: i32",
        """scf.for %row = %c0 to %c3 step %c1 {
          %total = scf.for %i = %c0 to %c6 step %c1 iter_args(%sum = %zero) -> (i32) {
            %x = dfg.pull %a
            %wide = arith.extsi %x : i8 to i32
            %next = arith.addi %sum, %wide : i32
            scf.yield %next : i32
          }
          dfg.push %total to %b
        }""",
        before="""%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c3 = arith.constant 3 : index
        %c6 = arith.addi %c3, %c3 : index
        %zero = arith.constant 0 : i32""",
    ),
    lambda a: [a.reshape(3, 6).sum(axis=1)],
)
case(
    "header_then_payload",
    process(
        "offset",
        "a: i8",
        "b: i8",
        """%bias = dfg.pull %a
        affine.for %i = 0 to 5 {
          %x = dfg.pull %a
          %y = arith.subi %x, %bias : i8
          dfg.push %y to %b
        }
        dfg.push %bias to %b""",
    ),
    lambda a: [np.append(a[1:] - a[0], a[0])],
)
case(
    "branch_on_data",
    process(
        "magnitude",
        "a: i8",
        "b: i8",
        """%x = dfg.pull %a
        %zero = arith.constant 0 : i8
        %negative = arith.cmpi slt, %x, %zero : i8
        scf.if %negative {
          %y = arith.subi %zero, %x : i8
          dfg.push %y to %b
        } else {
          dfg.push %x to %b
        }""",
    ),
    lambda a: [abs(a)],
)
case(
    "lane_loop",
    process(
        "mirror",
        "a: 2x3xi8",
        "b: 3x2xi8",
        """affine.for %i = 0 to 2 {
          affine.for %j = 0 to 3 {
            %x = dfg.pull %a[%i, %j]
            dfg.push %x to %b[%j, %i]
          }
        }""",
    ),
    lambda a: [a[0].T],
)
case(
    "lanes_to_scalars",
    process(
        "split",
        "a: 3xi8",
        "b: i8",
        """affine.for %i = 0 to 3 {
          %lane = affine.apply affine_map<(d0) -> (2 - d0)>(%i)
          %x = dfg.pull %a[%lane]
          dfg.push %x to %b
        }""",
    ),
    lambda a: [a[0, ::-1]],
)
case(
    "scalars_to_lanes",
    process(
        "collect",
        "a: i8",
        "b: 4xi8",
        """affine.for %i = 0 to 8 {
          %lane = affine.apply affine_map<(d0) -> (d0 mod 4)>(%i)
          %x = dfg.pull %a
          dfg.push %x to %b[%lane]
        }""",
    ),
    lambda a: [a],
)
case(
    "tensor_operator",
    """dfg.operator @clip inputs(%x: tensor<4xi8>) outputs(%y: tensor<2x2xi16>) {
      %limit = arith.constant dense<[-5, 0, 5, 100]> : tensor<4xi8>
      %small = arith.cmpi slt, %x, %limit : tensor<4xi8>
      %least = arith.select %small, %limit, %x : tensor<4xi1>, tensor<4xi8>
      %wide = arith.extsi %least : tensor<4xi8> to tensor<4xi16>
      %square = arith.muli %wide, %wide : tensor<4xi16>
      %shaped = tensor.expand_shape %square [[0, 1]] output_shape [2, 2]
        : tensor<4xi16> into tensor<2x2xi16>
      dfg.output %shaped : tensor<2x2xi16>
    }""",
    lambda x: [np.maximum(x, [-5, 0, 5, 100]) ** 2],
)
case(
    "tensor_accumulator",
    process(
        "column_sums",
        "a: 3xi16",
        "b: 3xi16",
        """%first = dfg.pull_as_tensor %a
        %total = affine.for %i = 0 to 4 iter_args(%sum = %first) -> (tensor<3xi16>) {
          %x = dfg.pull_as_tensor %a
          %next = arith.addi %sum, %x : tensor<3xi16>
          affine.yield %next : tensor<3xi16>
        }
        dfg.push_tensor %total to %b""",
    ),
    lambda a: [a.sum(axis=0)],
)
case(
    "tensor_elements",
    process(
        "rearrange",
        "a: 2xi8",
        "b: 3xi8",
        """%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %pair = dfg.pull_as_tensor %a
        %x = tensor.extract %pair[%c0] : tensor<2xi8>
        %y = tensor.extract %pair[%c1] : tensor<2xi8>
        %listed = tensor.from_elements %y, %x, %y : tensor<3xi8>
        dfg.push_tensor %listed to %b
        %same = tensor.splat %x : tensor<3xi8>
        affine.for %i = 0 to 3 {
          %changed = tensor.insert %y into %same[%i] : tensor<3xi8>
          dfg.push_tensor %changed to %b
        }""",
    ),
    lambda a: [a[0][[1, 0, 1, 1, 0, 0, 0, 1, 0, 0, 0, 1]]],
)
case(
    "memref_tokens",
    "memref.global constant @weights : memref<2x3xi16> = dense<[[1, -2, 3], [40, 0, -7]]>\n"
    + process(
        "matvec",
        "a: 3xi16",
        "b: 2xi16",
        """%x = dfg.pull_as_memref %a
        %y = memref.alloc() : memref<2xi16>
        affine.for %i = 0 to 2 {
          %total = affine.for %k = 0 to 3 iter_args(%sum = %zero) -> (i16) {
            %element = affine.load %x[%k] : memref<3xi16>
            %weight = affine.load %weights[%i, %k] : memref<2x3xi16>
            %product = arith.muli %element, %weight : i16
            %next = arith.addi %sum, %product : i16
            affine.yield %next : i16
          }
          affine.store %total, %y[%i] : memref<2xi16>
        }
        dfg.push_memref %y to %b""",
        before="""%weights = memref.get_global @weights : memref<2x3xi16>
        %zero = arith.constant 0 : i16""",
    ),
    lambda a: [np.array([[1, -2, 3], [40, 0, -7]]) @ a[0]],
)
case(
    "token_changed_in_place",
    process(
        "patch",
        "a: 2x2xi8, news: i8",
        "b: 2x2xi8",
        """%token = dfg.pull_as_memref %a
        %kept = memref.alloca() : memref<2x2xi8>
        memref.copy %token, %kept : memref<2x2xi8> to memref<2x2xi8>
        %flat = memref.collapse_shape %token [[0, 1]] : memref<2x2xi8> into memref<4xi8>
        affine.for %i = 1 to 3 {
          %x = dfg.pull %news
          memref.store %x, %flat[%i] : memref<4xi8>
        }
        dfg.push_memref %token to %b
        dfg.push_memref %kept to %b""",
    ),
    lambda a, news: [np.array([a.flat[0], *news, a.flat[3], *a.flat])],
)
case(
    "sliding_window",
    process(
        "fir",
        "a: i16",
        "b: i16",
        """%window = memref.alloca() : memref<3xi16>
        %taps = arith.constant dense<[2, -3, 5]> : tensor<3xi16>
        %zero = arith.constant 0 : i16
        affine.for %t = 0 to 12 {
          affine.for %k = 0 to 2 {
            %older = affine.load %window[%k + 1] : memref<3xi16>
            affine.store %older, %window[%k] : memref<3xi16>
          }
          %x = dfg.pull %a
          affine.store %x, %window[2] : memref<3xi16>
          affine.if affine_set<(d0) : (d0 - 2 >= 0)>(%t) {
            %total = affine.for %k = 0 to 3 iter_args(%sum = %zero) -> (i16) {
              %sample = affine.load %window[%k] : memref<3xi16>
              %tap = tensor.extract %taps[%k] : tensor<3xi16>
              %product = arith.muli %sample, %tap : i16
              %next = arith.addi %sum, %product : i16
              affine.yield %next : i16
            }
            dfg.push %total to %b
          }
        }""",
    ),
    lambda a: [np.correlate(a, [2, -3, 5])],
)
case(
    "transpose",
    process(
        "transpose",
        "a: i8",
        "b: i8",
        """%frame = memref.alloc() : memref<5x6xi8>
        affine.for %i = 0 to 5 {
          affine.for %j = 0 to 6 {
            %x = dfg.pull %a
            affine.store %x, %frame[%i, %j] : memref<5x6xi8>
          }
        }
        affine.for %j = 0 to 6 {
          affine.for %i = 0 to 5 {
            %x = memref.load %frame[%i, %j] : memref<5x6xi8>
            dfg.push %x to %b
          }
        }""",
    ),
    lambda a: [a.reshape(5, 6).T],
)
case(
    "histogram",
    process(
        "histogram",
        "a: i5",
        "b: i8",
        """%counts = memref.alloc() : memref<32xi8>
        %zero = arith.constant 0 : i8
        %one = arith.constant 1 : i8
        affine.for %i = 0 to 32 {
          affine.store %zero, %counts[%i] : memref<32xi8>
        }
        affine.for %i = 0 to 50 {
          %x = dfg.pull %a
          %bin = arith.index_castui %x : i5 to index
          %count = memref.load %counts[%bin] : memref<32xi8>
          %next = arith.addi %count, %one : i8
          memref.store %next, %counts[%bin] : memref<32xi8>
        }
        affine.for %i = 0 to 32 {
          %count = affine.load %counts[%i] : memref<32xi8>
          dfg.push %count to %b
        }""",
    ),
    lambda a: [np.bincount(a % 32, minlength=32)],
)
case(
    "table_and_call",
    """func.func private @look_up(%x: i8) -> i8 {
      %squares = arith.constant dense<[0, 1, 4, 9, 16]> : tensor<5xi8>
      %place = arith.index_cast %x : i8 to index
      %square = tensor.extract %squares[%place] : tensor<5xi8>
      return %square : i8
    }
    dfg.operator @square inputs(%x: ui3) outputs(%y: ui8) {
      %bits = builtin.unrealized_conversion_cast %x : ui3 to i3
      %wide = arith.extui %bits : i3 to i8
      %square = func.call @look_up(%wide) : (i8) -> i8
      %y_bits = builtin.unrealized_conversion_cast %square : i8 to ui8
      dfg.output %y_bits : ui8
    }""",
    lambda x: [np.minimum(x % 8, 4) ** 2],
)
