// Says when a port may move: single cycles are left out at random, and now and then a long burst.
module laksa_tb_stalls (
    input  logic clk,
    input  int   stall,  // percent of cycles, apart from the bursts
    input  int   burst,  // the longest burst
    output logic go
);
  int pause = 0;

  always @(posedge clk) begin
    if (stall == 0) begin
      go <= 1'b1;
    end else if (pause > 0) begin
      go <= 1'b0;
      pause <= pause - 1;
    end else begin
      go <= $urandom_range(99) >= stall;
      if ($urandom_range(2 * burst) == 0) pause <= $urandom_range(burst);
    end
  end
endmodule
