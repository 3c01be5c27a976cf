func.func @blur(%image: tensor<48x64xi8>) -> tensor<48x64xi8> {
  %black = arith.constant 0 : i8
  %padded = tensor.pad %image low[1, 1] high[1, 1] {
  ^bb0(%row: index, %column: index):
    tensor.yield %black : i8
  } : tensor<48x64xi8> to tensor<50x66xi8>

  %kernel = arith.constant dense<[[1, 2, 1], [2, 4, 2], [1, 2, 1]]> : tensor<3x3xi8>
  %zeros = arith.constant dense<0> : tensor<48x64xi16>
  %sums = linalg.conv_2d ins(%padded, %kernel : tensor<50x66xi8>, tensor<3x3xi8>)
      outs(%zeros : tensor<48x64xi16>) -> tensor<48x64xi16>

  %four = arith.constant dense<4> : tensor<48x64xi16>
  %means = arith.shrsi %sums, %four : tensor<48x64xi16>
  %blurred = arith.trunci %means : tensor<48x64xi16> to tensor<48x64xi8>
  return %blurred : tensor<48x64xi8>
}
