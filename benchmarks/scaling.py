"""How the time and memory of a build grow with a network's depth and with a frame's size."""

import tempfile
from pathlib import Path

import numpy as np
from figures import ROOT, build, row, table

LAYER = """
  %padded{n} = tensor.pad %x{n} low[0, 1, 1, 0] high[0, 1, 1, 0] {{
  ^bb0(%a: index, %b: index, %c: index, %d: index):
    tensor.yield %fill : i8
  }} : tensor<1x16x16x8xi8> to tensor<1x18x18x8xi8>
  %weights{n} = arith.constant dense<"0x{weights}"> : tensor<3x3x8x8xi8>
  %sums{n} = linalg.conv_2d_nhwc_hwcf ins(%padded{n}, %weights{n}
      : tensor<1x18x18x8xi8>, tensor<3x3x8x8xi8>) outs(%zeros : !wide) -> !wide
  %scaled{n} = arith.shrsi %sums{n}, %shift : !wide
  %x{next} = arith.trunci %scaled{n} : !wide to !narrow"""


def network(layers):
    random = np.random.default_rng(0)
    body = "".join(
        LAYER.format(n=n, next=n + 1, weights=random.bytes(576).hex()) for n in range(layers)
    )
    return f"""!narrow = tensor<1x16x16x8xi8>
!wide = tensor<1x16x16x8xi32>
func.func @chain(%x0: !narrow) -> !narrow {{
  %fill = arith.constant 0 : i8
  %zeros = arith.constant dense<0> : !wide
  %shift = arith.constant dense<9> : !wide{body}
  return %x{layers} : !narrow
}}"""


def sobel(rows):
    text = (ROOT / "examples/kernels/large/sobel_1080p.mlir").read_text()
    return text.replace("1080x", f"{rows}x").replace("1082x", f"{rows + 2}x")


def main():
    programs = {f"{layers} convolutions": network(layers) for layers in (10, 100)}
    programs |= {f"Sobel, {rows} rows of 1920": sobel(rows) for rows in (1080, 10800)}
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for title, text in programs.items():
            source = Path(scratch, "kernel.mlir")
            source.write_text(text)
            seconds, megabytes = build(source, "", Path(scratch, "build"))
            rows.append(row(title, f"{seconds:.1f}", megabytes))
    print(table(["Program", "Build, s", "Build, MB"], rows))


if __name__ == "__main__":
    main()
