"""Graphs whose ports are declared by hand, to try the shell with little inside it."""

import math

_MARKED_PUSH = """
        %next_row = arith.addi %row, %c1 : index
        %next_column = arith.addi %column, %c1 : index
        %is_last_row = arith.cmpi eq, %next_row, %rows : index
        %is_last_column = arith.cmpi eq, %next_column, %columns : index
        %end = arith.select %is_last_row, %frame_end, %row_end : i2
        %mark = arith.select %is_last_column, %end, %none : i2
        dfg.push {value} to %sums : !dfg.input<{type}>
        dfg.push %mark to %sums_marks : !dfg.input<i2>"""


def _region(name, inputs, outputs, ports, body):
    """`inputs` and `outputs` give each port's token type by name."""
    sides = [
        {f"%{name}": f"!dfg.{kind}<{token}>" for name, token in side.items()}
        for side, kind in ((inputs, "output"), (outputs, "input"))
    ]
    typed = [", ".join(f"{name}: {type}" for name, type in side.items()) for side in sides]
    names, types = ([", ".join(part(side)) for side in sides] for part in (dict.keys, dict.values))
    ends = f"inputs({typed[0]}) outputs({typed[1]})"
    return f"""
dfg.process @inner {ends} {{
  dfg.loop {ends} {{
{body}
  }}
}}
dfg.region @{name} {ends} attributes {{laksa.ports = [{", ".join(ports)}]}} {{
  dfg.instantiate @inner inputs({names[0]}) outputs({names[1]}) : ({types[0]}) -> ({types[1]})
}}"""


def _port(name, direction, shape, type, more=""):
    fields = f'name = "{name}", direction = "{direction}", shape = {list(shape)}, type = "{type}"'
    return f"{{{fields}{more and ', '}{more}}}"


def odd_ones(lanes, token_lanes, most, bits=8):
    """A packet's odd elements."""
    token, marks = f"{token_lanes}xi{bits}", f"i{token_lanes + 1}"
    bits_of_lanes = "".join(
        f"""
      %x{lane} = affine.load %token[{lane}] : memref<{token}>
      %odd{lane} = arith.trunci %x{lane} : i{bits} to i1
      %bit{lane} = arith.constant {1 << lane} : {marks}
      %with{lane} = arith.ori %mask{lane}, %bit{lane} : {marks}
      %mask{lane + 1} = arith.select %odd{lane}, %with{lane}, %mask{lane} : {marks}"""
        for lane in range(token_lanes)
    )
    body = f"""
    scf.while () : () -> () {{
      %zero = arith.constant 0 : {marks}
      %mask0 = arith.constant {-1 << token_lanes} : {marks}
      %given = dfg.pull %a_marks : !dfg.output<{marks}>
      %token = dfg.pull_as_memref %a : !dfg.output<{token}>{bits_of_lanes}
      %kept = arith.andi %given, %mask{token_lanes} : {marks}
      dfg.push_memref %token to %b : !dfg.input<{token}>
      dfg.push %kept to %b_marks : !dfg.input<{marks}>
      %goes_on = arith.cmpi sge, %given, %zero : {marks}
      scf.condition(%goes_on)
    }} do {{
      scf.yield
    }}"""
    ports = [
        port
        for name, direction in (("a", "in"), ("b", "out"))
        for port in (
            _port(name, direction, [most], f"i{bits}", f"lanes = {lanes}, packet = true"),
            _port(f"{name}_marks", direction, [most], marks, f'marks_of = "{name}"'),
        )
    ]
    inputs, outputs = ({name: token, f"{name}_marks": marks} for name in "ab")
    return _region("odd_ones", inputs, outputs, ports, body)


def offset_sum(rows, columns):
    """`a + b + offset` in bytes, of two images whose common size is set at run time."""
    body = f"""
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %none = arith.constant 0 : i2
    %row_end = arith.constant 1 : i2
    %frame_end = arith.constant -1 : i2
    %size0 = dfg.pull %a_size0 : !dfg.output<i{rows.bit_length()}>
    %size1 = dfg.pull %a_size1 : !dfg.output<i{columns.bit_length()}>
    %bias = dfg.pull %offset : !dfg.output<i8>
    %rows = arith.index_castui %size0 : i{rows.bit_length()} to index
    %columns = arith.index_castui %size1 : i{columns.bit_length()} to index
    scf.for %row = %c0 to %rows step %c1 {{
      scf.for %column = %c0 to %columns step %c1 {{
        %x = dfg.pull %a : !dfg.output<i8>
        %y = dfg.pull %b : !dfg.output<i8>
        %both = arith.addi %x, %y : i8
        %sum = arith.addi %both, %bias : i8{_MARKED_PUSH.format(value="%sum", type="i8")}
      }}
    }}"""
    sizes = 'sizes = [{axis = 0, parameter = "a_size0"}, {axis = 1, parameter = "a_size1"}]'
    inputs = {"a": "i8", "a_size0": f"i{rows.bit_length()}", "a_size1": f"i{columns.bit_length()}"}
    ports = [
        _port("a", "in", [rows, columns], "ui8", sizes),
        *(_port(name, "in", [], f"u{inputs[name]}", "parameter = true") for name in [*inputs][1:]),
        _port("offset", "in", [], "i8", "parameter = true"),
        _port("b", "in", [rows, columns], "ui8", sizes),
        _port("sums", "out", [rows, columns], "ui8", sizes),
        _port("sums_marks", "out", [rows * columns], "i2", 'marks_of = "sums"'),
    ]
    inputs |= {"offset": "i8", "b": "i8"}
    return _region("offset_sum", inputs, {"sums": "i8", "sums_marks": "i2"}, ports, body)


def scaled(rows=6, columns=8):
    """`x * gains + bias + y`, with a gain for each column."""
    frame, result = f"tensor<{rows}x{columns}xi8>", f"tensor<{rows}x{columns}xi40>"
    maps = ", ".join(f"affine_map<(i, j) -> ({at})>" for at in ("i, j", "j", "i, j", "", "i, j"))
    return f"""
func.func @scaled(%x: {frame}, %gains: tensor<{columns}xi12> {{laksa.parameter = true}},
                  %y: {frame}, %bias: tensor<i40> {{laksa.parameter = true}}) -> {result} {{
  %empty = tensor.empty() : {result}
  %sums = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel"]}}
      ins(%x, %gains, %y, %bias : {frame}, tensor<{columns}xi12>, {frame}, tensor<i40>)
      outs(%empty : {result}) {{
  ^bb0(%a: i8, %gain: i12, %b: i8, %constant: i40, %unused: i40):
    %wide_a = arith.extsi %a : i8 to i40
    %wide_b = arith.extsi %b : i8 to i40
    %wide_gain = arith.extsi %gain : i12 to i40
    %product = arith.muli %wide_a, %wide_gain : i40
    %shifted = arith.addi %product, %constant : i40
    %sum = arith.addi %shifted, %wide_b : i40
    linalg.yield %sum : i40
  }} -> {result}
  return %sums : {result}
}}"""


BORDERED = """
func.func @bordered(%x: tensor<4x8xi8>, %offsets: tensor<4x8xi8> {laksa.parameter = true})
    -> (tensor<12x8xi8>, tensor<4x8xi8>) {
  %three = arith.constant 3 : i8
  %padded = tensor.pad %x low[7, 0] high[1, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %three : i8
  } : tensor<4x8xi8> to tensor<12x8xi8>
  %sums = arith.addi %x, %offsets : tensor<4x8xi8>
  return %padded, %sums : tensor<12x8xi8>, tensor<4x8xi8>
}"""
"""Its first result begins before any input has come."""


def floored(shape, axis):
    """`maximum(a, first)`, where only the size of `a` along `axis` is set at run time."""
    bits, outer = shape[axis].bit_length(), math.prod(shape[:axis])
    body = f"""
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %inner = arith.constant {math.prod(shape[axis + 1 :])} : index
    %outer = arith.constant {outer} : index
    %none = arith.constant 0 : i2
    %row_end = arith.constant 1 : i2
    %frame_end = arith.constant -1 : i2
    %bias = dfg.pull %first : !dfg.output<f32>
    %size = dfg.pull %a_size{axis} : !dfg.output<i{bits}>
    %extent = arith.index_castui %size : i{bits} to index
    %count = arith.muli %extent, %inner : index
    %rows = arith.addi {"%outer" if axis else "%extent"}, %c0 : index
    %columns = arith.addi {"%count" if axis else "%inner"}, %c0 : index
    scf.for %row = %c0 to %rows step %c1 {{
      scf.for %column = %c0 to %columns step %c1 {{
        %x = dfg.pull %a : !dfg.output<f32>
        %y = arith.maximumf %x, %bias : f32{_MARKED_PUSH.format(value="%y", type="f32")}
      }}
    }}"""
    sizes = f'sizes = [{{axis = {axis}, parameter = "a_size{axis}"}}]'
    ports = [
        _port("first", "in", [], "f32"),
        _port("a", "in", shape, "f32", sizes),
        _port(f"a_size{axis}", "in", [], f"ui{bits}", "parameter = true"),
        _port("sums", "out", shape, "f32", sizes),
        _port("sums_marks", "out", [math.prod(shape)], "i2", 'marks_of = "sums"'),
    ]
    inputs = {"first": "f32", "a": "f32", f"a_size{axis}": f"i{bits}"}
    return _region("floored", inputs, {"sums": "f32", "sums_marks": "i2"}, ports, body)


def counted_sum(*, has_marks):
    """`offset` and a packet's sum. Without marks, its first element says how many follow."""
    counted = """
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %header = dfg.pull %a : !dfg.output<i8>
    %count = arith.index_castui %header : i8 to index
    %total = scf.for %i = %c0 to %count step %c1 iter_args(%sum = %bias) -> i8 {
      %x = dfg.pull %a : !dfg.output<i8>
      %more = arith.addi %sum, %x : i8
      scf.yield %more : i8
    }"""
    marked = """
    %total = scf.while (%sum = %bias) : (i8) -> i8 {
      %zero = arith.constant 0 : i2
      %x = dfg.pull %a : !dfg.output<i8>
      %mark = dfg.pull %a_marks : !dfg.output<i2>
      %is_present = arith.trunci %mark : i2 to i1
      %more = arith.addi %sum, %x : i8
      %next = arith.select %is_present, %more, %sum : i8
      %goes_on = arith.cmpi sge, %mark, %zero : i2
      scf.condition(%goes_on) %next : i8
    } do {
    ^bb0(%sum: i8):
      scf.yield %sum : i8
    }"""
    body = f"""
    %bias = dfg.pull %offset : !dfg.output<i8>{marked if has_marks else counted}
    dfg.push %total to %sums : !dfg.input<i8>"""
    ports = [
        _port("offset", "in", [], "i8", "parameter = true"),
        _port("a", "in", [256], "i8", f"packet = true, lanes = {8 if has_marks else 1}"),
        *[_port("a_marks", "in", [256], "i2", 'marks_of = "a"')] * has_marks,
        _port("sums", "out", [], "i8"),
    ]
    inputs = {"offset": "i8", "a": "i8"} | ({"a_marks": "i2"} if has_marks else {})
    return _region("counted_sum", inputs, {"sums": "i8"}, ports, body)
