// Yosys has no delays for a LUT6_2, so it times laksa_adder's as the two functions that they hold.
module LUT6_2 #(parameter [63:0] INIT = 0) (output O6, O5, input I0, I1, I2, I3, I4, I5);
  LUT6 #(.INIT(INIT)) parity (.O(O6), .I0(I0), .I1(I1), .I2(I2), .I3(I3), .I4(I4), .I5(I5));
  LUT3 #(.INIT(INIT[7:0])) majority (.O(O5), .I0(I0), .I1(I1), .I2(I2));
endmodule
