// The registers of a parameter, from word FIRST on: ELEMENTS of BITS, each in a slot of SLOT bits.
// The kernel sees a copy, which follows them while update_i is high.
module laksa_parameter #(
  parameter int INDEX_BITS = 3,
  parameter int FIRST = 4,
  parameter int ELEMENTS = 1,
  parameter int BITS = 8,
  parameter int SLOT = 8
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic [INDEX_BITS-1:0] write_index_i,
  input  logic [3:0] write_i,
  input  logic [31:0] wdata_i,
  input  logic [INDEX_BITS-1:0] read_index_i,
  output logic [31:0] word_o,
  input  logic update_i,
  output logic [ELEMENTS*BITS-1:0] value_o
);
  localparam int BYTES = ELEMENTS * SLOT / 8, WORD_BITS = $clog2((BYTES + 3) / 4);
  localparam logic [INDEX_BITS-1:0] START = INDEX_BITS'(FIRST);
  localparam logic [63:0] USED = {(64 / SLOT){{SLOT{1'b1}} >> (SLOT - BITS)}};

  logic [32*2**WORD_BITS-1:0] slots_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      slots_q <= 0;
      value_o <= 0;
    end else begin
      if (write_i != '0) begin
        for (int at = 0; at < BYTES; at++) begin
          if (write_index_i == INDEX_BITS'(FIRST + at / 4) && write_i[at%4]) begin
            slots_q[at*8 +: 8] <= wdata_i[at%4*8 +: 8] & USED[at%8*8 +: 8];
          end
        end
      end
      if (update_i) begin
        for (int at = 0; at < ELEMENTS; at++) value_o[at*BITS +: BITS] <= slots_q[at*SLOT +: BITS];
      end
    end
  end

  // An array is aligned to its size. A scalar of two words need not be.
  wire logic [INDEX_BITS-1:0] offset =
      FIRST % 2 ** WORD_BITS == 0 ? read_index_i ^ START : read_index_i - START;
  assign word_o = offset >> WORD_BITS == '0 ? slots_q[32'(offset)%2**WORD_BITS*32 +: 32] : '0;
endmodule
