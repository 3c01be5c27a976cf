// Passes beats into a channel, and knows where their frames start.
// With VIDEO, the channel gets whole frames whatever comes: a short line is filled with zeros, a
// long one is cut, an early TUSER waits until the old frame is filled, and beats that should have
// had TUSER are dropped.
module laksa_frame_in #(
  parameter int WIDTH = 8,
  parameter int ROW_BITS = 1,
  parameter int COLUMN_BITS = 1,
  parameter int GROUP = 1,
  parameter bit VIDEO = 0
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic [ROW_BITS-1:0] rows_i,
  input  logic [COLUMN_BITS-1:0] columns_i,
  input  logic valid_i,
  output logic ready_o,
  input  logic last_i,
  input  logic user_i,
  input  logic [WIDTH-1:0] data_i,
  input  logic room_i,
  output logic push_o,
  output logic [WIDTH-1:0] data_o,

  input  logic may_start_i,
  output logic start_o,  // a frame's first token is pushed
  output logic end_o,  // its last is
  output logic between_o,  // no frame is under way in the next cycle
  input  logic clear_i,
  output logic fault_o
);
  logic first, ends_row, ends_frame;
  laksa_raster #(.ROW_BITS(ROW_BITS), .COLUMN_BITS(COLUMN_BITS), .GROUP(GROUP)) u_raster (
    .clk_i, .rst_ni, .rows_i, .columns_i,
    .step_i(push_o), .first_o(first), .ends_row_o(ends_row), .ends_frame_o(ends_frame)
  );

  logic is_short_q, is_long_q;
  wire logic is_open = room_i && (!first || may_start_i);
  wire logic fills = VIDEO && (is_short_q || (valid_i && user_i && !first));
  wire logic drops = VIDEO && !user_i && (first || is_long_q);
  wire logic taken = valid_i && ready_o;

  assign ready_o = is_open && !fills;
  assign push_o = is_open && (fills || (valid_i && !drops));
  assign data_o = fills ? '0 : data_i;
  assign start_o = push_o && first;
  assign end_o = push_o && ends_frame;
  assign between_o = push_o ? ends_frame : first;

  wire logic repairs = taken != push_o || (taken && last_i != ends_row);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {is_short_q, is_long_q, fault_o} <= '0;
    end else begin
      if (push_o) is_short_q <= !ends_row && (is_short_q || (taken && last_i));
      if (push_o || taken) is_long_q <= taken && !last_i && (drops || ends_row);
      fault_o <= VIDEO && (repairs || (fault_o && !clear_i));
    end
  end
endmodule
