// Follows the beats of a frame. A row has columns_i groups of GROUP beats.
module laksa_raster #(
  parameter int ROW_BITS = 1,
  parameter int COLUMN_BITS = 1,
  parameter int GROUP = 1
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic [ROW_BITS-1:0] rows_i,
  input  logic [COLUMN_BITS-1:0] columns_i,
  input  logic step_i,
  output logic first_o,  // these three are of the beat that steps next
  output logic ends_row_o,
  output logic ends_frame_o
);
  localparam int PART_BITS = $clog2(GROUP + 1);

  // They count from 1, so that a size is compared as it is.
  logic [ROW_BITS-1:0] row_q;
  logic [COLUMN_BITS-1:0] column_q;
  logic [PART_BITS-1:0] part_q;
  wire logic ends_group = GROUP == 1 || part_q == PART_BITS'(GROUP);

  assign ends_row_o = ends_group && (COLUMN_BITS == 1 || column_q == columns_i);
  assign ends_frame_o = ends_row_o && (ROW_BITS == 1 || row_q == rows_i);

  always_ff @(posedge clk_i) begin
    if (!rst_ni || (step_i && ends_group)) part_q <= PART_BITS'(1);
    else if (step_i) part_q <= part_q + 1'b1;
    if (!rst_ni || (step_i && ends_row_o)) column_q <= COLUMN_BITS'(1);
    else if (step_i && ends_group) column_q <= column_q + 1'b1;
    if (!rst_ni || (step_i && ends_frame_o)) row_q <= ROW_BITS'(1);
    else if (step_i && ends_row_o) row_q <= row_q + 1'b1;
    if (!rst_ni) first_o <= 1'b1;
    else if (step_i) first_o <= ends_frame_o;
  end
endmodule
