// The AXI-Lite slave of a kernel that runs freely. Its parameters' registers are outside, from 0x10.
//   0x08  hold (bit 0): while it is set, frames keep the parameters of the frame before
//   0x0c  status: a bit for each input that was cut or repaired; writing a 1 clears the bit
module laksa_axi_lite #(
  parameter int ADDRESS_BITS = 5,
  parameter int FAULTS = 1
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic awvalid_i,
  output logic awready_o,
  input  logic [ADDRESS_BITS-1:0] awaddr_i,
  input  logic wvalid_i,
  output logic wready_o,
  input  logic [31:0] wdata_i,
  input  logic [3:0] wstrb_i,
  output logic bvalid_o,
  input  logic bready_i,
  input  logic arvalid_i,
  output logic arready_o,
  input  logic [ADDRESS_BITS-1:0] araddr_i,
  output logic rvalid_o,
  input  logic rready_i,
  output logic [31:0] rdata_o,

  output logic [ADDRESS_BITS-3:0] write_index_o,
  output logic [3:0] write_o,  // for each byte of wdata_i
  output logic [ADDRESS_BITS-3:0] read_index_o,
  input  logic [31:0] word_i,  // the parameters' word at read_index_o, or 0
  output logic hold_o,
  input  logic [FAULTS-1:0] faults_i,
  output logic [FAULTS-1:0] clear_o
);
  localparam logic [ADDRESS_BITS-3:0] HOLD = 2, STATUS = 3;

  logic reads_q;
  wire logic write = wvalid_i && wready_o;

  assign awready_o = !wready_o && !bvalid_o;
  assign arready_o = !reads_q && !rvalid_o;
  assign write_o = write ? wstrb_i : '0;
  for (genvar fault = 0; fault < FAULTS; fault++) begin : g_fault
    assign clear_o[fault] = write_index_o == STATUS && write_o[fault/8] && wdata_i[fault];
  end

  always_ff @(posedge clk_i) begin
    if (awready_o) write_index_o <= awaddr_i[ADDRESS_BITS-1:2];
    if (arready_o) read_index_o <= araddr_i[ADDRESS_BITS-1:2];
    if (reads_q) begin
      rdata_o <= word_i | 32'(read_index_o == HOLD && hold_o)
          | (read_index_o == STATUS ? 32'(faults_i) : '0);
    end
    if (!rst_ni) begin
      {wready_o, bvalid_o, reads_q, rvalid_o, hold_o} <= '0;
    end else begin
      wready_o <= wready_o ? !wvalid_i : awvalid_i && awready_o;
      bvalid_o <= bvalid_o ? !bready_i : write;
      reads_q <= arvalid_i && arready_o;
      rvalid_o <= rvalid_o ? !rready_i : reads_q;
      if (write_index_o == HOLD && write_o[0]) hold_o <= wdata_i[0];
    end
  end

  wire logic unused = &{1'b0, awaddr_i[1:0], araddr_i[1:0], wdata_i};
endmodule
