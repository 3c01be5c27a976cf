// Presents a channel's tokens as AXI-Stream beats. The channel's output register is TDATA.
module laksa_axis_out #(
  parameter int BEATS = 1
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic available_i,
  output logic take_o,
  output logic valid_o,
  input  logic ready_i,
  output logic last_o
);
  localparam int BITS = BEATS > 1 ? $clog2(BEATS) : 1;

  logic [BITS-1:0] beat_q;
  wire logic ends_frame = beat_q == BITS'(BEATS - 1);

  assign take_o = available_i && (!valid_o || ready_i);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      beat_q <= '0;
      valid_o <= 1'b0;
      last_o <= 1'b0;
    end else if (take_o) begin
      beat_q <= ends_frame ? '0 : beat_q + 1'b1;
      valid_o <= 1'b1;
      last_o <= ends_frame;
    end else if (ready_i) begin
      valid_o <= 1'b0;
    end
  end
endmodule
