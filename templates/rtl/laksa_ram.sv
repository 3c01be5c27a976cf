// A RAM with one write port, copied for each read port. A word comes a cycle after its address.
// Reading an address in the cycle that writes it gives the old word.
module laksa_ram #(
  parameter int WIDTH = 8,
  parameter int DEPTH = 2,
  parameter int COPIES = 1,
  parameter STYLE = "distributed",
  parameter FILE = "",  // the words that it starts with; a reset does not bring them back
  // If write_address_i is always the last cycle's read address, the word is read there, unclocked.
  parameter bit ONE_PORT = 1'b0,
  localparam int BITS = DEPTH > 1 ? $clog2(DEPTH) : 1
) (
  input  logic clk_i,
  input  logic read_i,
  input  logic [COPIES*BITS-1:0] read_address_i,
  output logic [COPIES*WIDTH-1:0] read_data_o,
  input  logic write_i,
  input  logic [BITS-1:0] write_address_i,
  input  logic [WIDTH-1:0] write_data_i
);
  for (genvar copy = 0; copy < COPIES; copy++) begin : g_copy
    (* ram_style = STYLE *) logic [WIDTH-1:0] words [DEPTH];
    logic [WIDTH-1:0] word_q;

    initial if (FILE != "") $readmemh(FILE, words);
    always_ff @(posedge clk_i) begin
      if (write_i) words[write_address_i] <= write_data_i;
      if (read_i) word_q <= words[read_address_i[copy*BITS +: BITS]];
    end
    assign read_data_o[copy*WIDTH +: WIDTH] = ONE_PORT ? words[write_address_i] : word_q;
  end

  wire logic unused = &{1'b0, STYLE};  // only synthesis reads it
endmodule
