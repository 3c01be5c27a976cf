// Adds a bias from a memory file to each of two lanes, in a pipeline of two registers.
module relay (
    input  logic        ap_clk,
    input  logic        ap_rst_n,
    input  logic [15:0] samples_TDATA,
    input  logic        samples_TVALID,
    output logic        samples_TREADY,
    input  logic        samples_TLAST,
    input  logic [ 1:0] samples_TKEEP,
    input  logic [ 1:0] samples_TSTRB,
    output logic [31:0] biased_TDATA,
    output logic        biased_TVALID,
    input  logic        biased_TREADY,
    output logic        biased_TLAST,
    output logic [ 3:0] biased_TKEEP,
    output logic [ 3:0] biased_TSTRB
);
  logic [15:0] bias[6];
  initial $readmemh("bias.mem", bias);

  logic [15:0] held;
  logic [31:0] sums;
  logic [2:0] beat;
  logic held_valid, sums_valid, sums_last;

  wire sums_free = !sums_valid || biased_TREADY;
  wire add = held_valid && sums_free;
  wire add_starved = !held_valid;
  wire load_blocked = held_valid && !add;
  wire unused = ^{samples_TLAST, samples_TKEEP, samples_TSTRB, held, add_starved};

  assign samples_TREADY = !load_blocked;
  assign biased_TDATA = sums;
  assign biased_TVALID = sums_valid;
  assign biased_TLAST = sums_last;
  assign biased_TKEEP = '1;
  assign biased_TSTRB = '1;

  always_ff @(posedge ap_clk) begin
    if (samples_TREADY) begin
      held <= samples_TDATA;
      held_valid <= samples_TVALID;
    end
    if (sums_free) sums_valid <= add;
    if (add) begin
      sums[15:0] <= 16'($signed(held[6:0])) + bias[beat];
      sums[31:16] <= 16'($signed(held[14:8])) + bias[beat];
      sums_last <= beat == 5;
      beat <= beat == 5 ? 0 : beat + 1;
    end
    if (!ap_rst_n) begin
      held_valid <= 0;
      sums_valid <= 0;
      beat <= 0;
    end
  end
endmodule
