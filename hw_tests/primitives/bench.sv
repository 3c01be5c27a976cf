// Drives the forms of laksa_adder and laksa_dsp that synthesis sees, and counts wrong results.
module bench #(
  parameter int PORT_BITS = 25,
  parameter bit WITH_DSPS = 1
);
  logic clk = 0;
  int cycle = 0, checked = 0, wrong = 0;
  always #5 clk = !clk;

  task automatic expect_equal(longint got, longint expected);
    checked++;
    if (got != expected) wrong++;
  endtask

  for (genvar form = 0; form < 7 * 2 * 3; form++) begin : g_adder
    localparam int MINUS = form % 7, TERMS = 2 + form / 7 % 2, BITS = 5 + 7 * (form / 14);
    localparam int LOW = MINUS % 2 ? 0 : form % 4;
    if (TERMS == 3 || MINUS < 3) begin : g_legal
      logic [BITS-1:0] a = 0, b = 0, c = 0, sum;
      laksa_adder #(BITS, TERMS, 3'(MINUS), LOW, BITS - form % 3, form / 3 % 2) u (a, b, c, sum);
      wire [BITS-1:0] expected = (MINUS & 1 ? -a : a) + (MINUS & 2 ? -b : b) + (MINUS & 4 ? -c : c);
      always @(negedge clk) begin
        expect_equal(sum, expected);
        a <= $urandom;
        b <= $urandom << LOW;
        c <= TERMS == 3 ? $urandom << LOW : 0;
      end
    end
  end

  for (genvar subtracts = 0; subtracts < 2 * WITH_DSPS; subtracts++) begin : g_cascade
    localparam longint START = -123456789;
    logic signed [PORT_BITS-2:0] a [3], less [3];
    logic signed [17:0] b [3];
    logic signed [47:0] sums [4];
    longint products [3][8];
    assign sums[0] = START;
    for (genvar link = 0; link < 3; link++) begin : g_link
      laksa_dsp #(48, subtracts, link > 0, link < 2) u (
        clk, a[link], less[link], b[link], sums[link], sums[link+1]
      );
      always @(negedge clk) begin
        a[link] = $urandom;
        less[link] = subtracts ? $urandom : 0;
        b[link] = $urandom;
        products[link][cycle % 8] = (longint'(a[link]) - less[link]) * b[link];
      end
    end
    always @(negedge clk) if (cycle > 30) expect_equal(
      sums[3],
      START + products[0][(cycle - 5) % 8] + products[1][(cycle - 4) % 8] + products[2][(cycle - 3) % 8]
    );
  end

  always @(posedge clk) begin
    cycle <= cycle + 1;
    if (cycle == 5000) begin
      $display("%0d wrong of %0d", wrong, checked);
      $finish;
    end
  end
endmodule
