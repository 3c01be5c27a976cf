// A RAM whose words last from frame to frame, and which a reset brings back to those in FILE.
// If any has been written, that takes a cycle for each, and ready_o is low meanwhile.
module laksa_state_ram #(
  parameter int WIDTH = 8,
  parameter int DEPTH = 2,
  parameter int COPIES = 1,
  parameter STYLE = "distributed",
  parameter FILE = "",
  parameter bit ALL_ZERO = 1'b0,  // then no ROM has to keep the words
  localparam int BITS = DEPTH > 1 ? $clog2(DEPTH) : 1
) (
  input  logic clk_i,
  input  logic rst_ni,
  output logic ready_o,
  input  logic read_i,
  input  logic [COPIES*BITS-1:0] read_address_i,
  output logic [COPIES*WIDTH-1:0] read_data_o,
  input  logic write_i,
  input  logic [BITS-1:0] write_address_i,
  input  logic [WIDTH-1:0] write_data_i
);
  // The bitstream sets this with the words, and no reset clears it.
  logic is_written_q;
  initial is_written_q = 1'b0;
  logic sweeping_q, restoring_q;
  logic [BITS-1:0] sweep_q, restore_q;
  logic [WIDTH-1:0] first_word;
  wire logic is_last = sweep_q == BITS'(DEPTH - 1);

  assign ready_o = !sweeping_q && !restoring_q;

  always @(posedge clk_i) begin
    restore_q <= sweep_q;
    if (!rst_ni) begin
      sweeping_q <= is_written_q;
      restoring_q <= 1'b0;
      sweep_q <= '0;
    end else begin
      restoring_q <= sweeping_q;
      if (is_last) sweeping_q <= 1'b0;
      else if (sweeping_q) sweep_q <= sweep_q + 1'b1;
      is_written_q <= write_i || (is_written_q && !(restoring_q && !sweeping_q));
    end
  end

  if (ALL_ZERO) begin : g_zeros
    assign first_word = '0;
  end else begin : g_words
    logic [WIDTH-1:0] words [DEPTH];
    initial $readmemh(FILE, words);
    always_ff @(posedge clk_i) first_word <= words[sweep_q];
  end

  // Until the first edge in reset, any register may seem to ask for a write.
  laksa_ram #(.WIDTH(WIDTH), .DEPTH(DEPTH), .COPIES(COPIES), .STYLE(STYLE), .FILE(FILE)) u_words (
    .clk_i(clk_i),
    .read_i(read_i),
    .read_address_i(read_address_i),
    .read_data_o(read_data_o),
    .write_i(rst_ni && (write_i || restoring_q)),
    .write_address_i(restoring_q ? restore_q : write_address_i),
    .write_data_i(restoring_q ? first_word : write_data_i)
  );
endmodule
