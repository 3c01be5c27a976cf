"""Small kernels, each held back by something else."""

from tests.layers import Network

HOSTILE = """</script><script>alert(1)</script> a"b {{x}} &lt; \\N \\ é 漢"""

DOUBLE = """func.func @double(%x: tensor<256xi8>) -> tensor<256xi8> {
  %y = arith.addi %x, %x : tensor<256xi8>
  return %y : tensor<256xi8>
}"""

TRANSPOSE = """func.func @transpose(%x: tensor<48x48xi32>) -> tensor<48x48xi32> {
  %empty = tensor.empty() : tensor<48x48xi32>
  %y = linalg.transpose ins(%x : tensor<48x48xi32>) outs(%empty : tensor<48x48xi32>)
    permutation = [1, 0]
  return %y : tensor<48x48xi32>
}"""

UPSAMPLE = """func.func @upsample(%x: tensor<22xi8>) -> tensor<64xi8> {
  %empty = tensor.empty() : tensor<64xi8>
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i floordiv 3)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]} ins(%x : tensor<22xi8>) outs(%empty : tensor<64xi8>) {
    ^bb0(%a: i8, %b: i8): linalg.yield %a : i8
  } -> tensor<64xi8>
  return %y : tensor<64xi8>
}"""

LOOKUP_DOT = f"""func.func @dot(%x: tensor<4x8xi8>, %y: tensor<4x8xi16>) -> tensor<4xi16> {{
  %table = arith.constant dense<{[n * n % 30011 for n in range(256)]}> : tensor<256xi16>
  %zeros = arith.constant dense<0> : tensor<4xi16>
  %sums = linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i, j)>,
      affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}}
      ins(%x, %y : tensor<4x8xi8>, tensor<4x8xi16>) outs(%zeros : tensor<4xi16>) {{
    ^bb0(%a: i8, %b: i16, %sum: i16):
      %at = arith.index_castui %a : i8 to index
      %entry = tensor.extract %table[%at] : tensor<256xi16>
      %product = arith.muli %entry, %b : i16
      %next = arith.addi %sum, %product : i16
      linalg.yield %next : i16
  }} -> tensor<4xi16>
  return %sums : tensor<4xi16>
}}"""


def layer():
    network = Network(4, 4, 8)
    return network.text(network.conv(network.input, 1, 1, 8))


def total(operation, element):
    row, one = f"tensor<1x16x{element}>", f"tensor<1x{element}>"
    return f"""func.func @total(%x: {row}, %start: {one}) -> {one} {{
      %y = linalg.reduce ins(%x : {row}) outs(%start : {one}) dimensions = [1]
        (%term: {element}, %sum: {element}) {{
          %next = arith.{operation} %sum, %term : {element}
          linalg.yield %next : {element}
        }}
      return %y : {one}
    }}"""


def loop(body, requests=""):
    """`body` makes %result from %sample and %last."""
    return f"""func.func @loop(%x: memref<64xi16>, %y: memref<64xi16>) {{
      %one = arith.constant 1 : i16
      %end = affine.for %i = 0 to 64 iter_args(%last = %one) -> i16 {{
        %sample = affine.load %x[%i] : memref<64xi16>
        {body}
        affine.store %result, %y[%i] : memref<64xi16>
        affine.yield %result : i16
      }} {requests}
      return
    }}"""


SQUARE = "%result = arith.muli %sample, %sample : i16"
PRODUCT = "%result = arith.muli %sample, %last : i16"


def scatter(first, second):
    """Stores twice in each trip, at places that data picks."""
    outputs = ", ".join(f"{name}: memref<32xi8>" for name in sorted({first, second}))
    return f"""func.func @scatter(%x: memref<256xi8>, {outputs}) {{
      %one = arith.constant 1 : index
      affine.for %i = 0 to 256 {{
        %sample = affine.load %x[%i] : memref<256xi8>
        %here = arith.index_cast %sample : i8 to index
        %next = arith.addi %here, %one : index
        memref.store %sample, {first}[%here] : memref<32xi8>
        memref.store %sample, {second}[%next] : memref<32xi8>
      }}
      return
    }}"""


STENCIL = """func.func @stencil(%x: memref<2048xi16>, %y: memref<1024xi16>) {
  affine.for %i = 0 to 1024 {
    %near = affine.load %x[%i] : memref<2048xi16>
    %far = affine.load %x[2047 - %i] : memref<2048xi16>
    %sum = arith.addi %near, %far : i16
    affine.store %sum, %y[%i] : memref<1024xi16>
  }
  return
}"""


def ladder(blocks):
    """Four processes to a block, with a skip round two of them."""
    reads, writes = "!dfg.output<i8>", "!dfg.input<i8>"
    long = "a_layer_whose_name_goes_on_for_much_longer_than_it_should"
    lines, source = [], "%first"

    def place(name, inputs, outputs):
        types = f"({', '.join([reads] * len(inputs))}) -> ({', '.join([writes] * len(outputs))})"
        ends = f"inputs({', '.join(inputs)}) outputs({', '.join(outputs)})"
        lines.append(f"dfg.instantiate @{name} {ends} : {types}")

    for block in range(blocks):
        skip, a, b, c, result = (f"%{name}{block}" for name in ("skip", "a", "b", "c", "sum"))
        is_last = block == blocks - 1
        for name in (skip, a, b, c, result)[: 4 if is_last else 5]:
            lines.append(f"{name}_write, {name}_read = dfg.channel() : i8")
        place("split", [source], [f"{skip}_write", f"{a}_write"])
        place("layer", [f"{a}_read"], [f"{b}_write"])
        place(long, [f"{b}_read"], [f"{c}_write"])
        place("add", [f"{c}_read", f"{skip}_read"], ["%last" if is_last else f"{result}_write"])
        source = f"{result}_read"
    body = "\n".join(lines)
    return f"""
    dfg.operator @split inputs(%x: i8) outputs(%a: i8, %b: i8) {{ dfg.output %x, %x : i8, i8 }}
    dfg.operator @layer inputs(%x: i8) outputs(%y: i8) {{ dfg.output %x : i8 }}
    dfg.operator @{long} inputs(%x: i8) outputs(%y: i8) {{ dfg.output %x : i8 }}
    dfg.operator @add inputs(%a: i8, %b: i8) outputs(%y: i8) {{
      %sum = arith.addi %a, %b : i8
      dfg.output %sum : i8
    }}
    dfg.region @ladder inputs(%first: {reads}) outputs(%last: {writes}) {{ {body} }}"""
