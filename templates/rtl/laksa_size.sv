// The register of a size, at word FIRST. It starts at MOST, and what is written counts as 1 to MOST.
// The kernel sees a copy, which follows it while update_i is high.
module laksa_size #(
  parameter int INDEX_BITS = 3,
  parameter int FIRST = 4,
  parameter int BITS = 8,
  parameter int MOST = 255
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic [INDEX_BITS-1:0] write_index_i,
  input  logic [3:0] write_i,
  input  logic [31:0] wdata_i,
  input  logic [INDEX_BITS-1:0] read_index_i,
  output logic [31:0] word_o,
  input  logic update_i,
  output logic [BITS-1:0] value_o
);
  localparam int LOW = $clog2(MOST + 1);

  // It is clamped behind the register, since its bytes may be written one by one.
  logic [LOW-1:0] low_q;
  logic [3:0] overflows_q;
  wire logic [31:0] high = wdata_i >> LOW << LOW;
  wire logic [3:0] write = write_index_i == INDEX_BITS'(FIRST) ? write_i : '0;
  wire logic [LOW:0] spare = (LOW + 1)'(MOST) - {1'b0, low_q};
  wire logic is_large = overflows_q != '0 || $signed(spare) < 0;
  wire logic [LOW-1:0] size = is_large ? LOW'(MOST) : low_q | LOW'(low_q == '0);

  assign word_o = read_index_i == INDEX_BITS'(FIRST) ? 32'(size) : '0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      low_q <= LOW'(MOST);
      overflows_q <= '0;
      value_o <= BITS'(MOST);
    end else begin
      for (int at = 0; at < LOW; at++) if (write[at/8]) low_q[at] <= wdata_i[at];
      for (int at = 0; at < 4; at++) if (write[at]) overflows_q[at] <= high[at*8 +: 8] != '0;
      if (update_i) value_o <= BITS'(size);
    end
  end
endmodule
