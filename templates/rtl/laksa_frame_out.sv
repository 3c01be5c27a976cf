// Presents a channel's tokens as AXI-Stream beats, where something else knows their frames' ends.
// The channel's output register is TDATA.
module laksa_frame_out (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic available_i,
  output logic take_o,
  output logic valid_o,
  input  logic ready_i,
  input  logic ends_frame_i,  // of the beat that is presented
  output logic first_o
);
  assign take_o = available_i && (!valid_o || ready_i);

  always_ff @(posedge clk_i) begin
    valid_o <= rst_ni && (take_o || (valid_o && !ready_i));
    if (!rst_ni) first_o <= 1'b1;
    else if (valid_o && ready_i) first_o <= ends_frame_i;
  end
endmodule
