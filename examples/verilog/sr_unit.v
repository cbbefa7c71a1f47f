// Rounds binary16 to e4m3 stochastically, and saturates. The result is ready one clock later.
module sr_unit (
    input wire clock,
    input wire [15:0] x,
    input wire [15:0] bits,
    output reg [7:0] y
);
  wire [4:0] exponent = x[14:10];
  wire [9:0] fraction = x[9:0];
  wire is_nan = exponent == 5'd31 && fraction != 0;

  // The magnitude as a code of e4m3, with 16 more bits of fraction. Its normal range starts at the exponent 9.
  wire [24:0] normal = {1'b0, exponent - 5'd8, fraction, 9'b0};
  wire [24:0] subnormal = {14'b0, exponent != 0, fraction} << (exponent == 0 ? 5'd1 : exponent);
  wire [24:0] sum = (exponent >= 5'd9 ? normal : subnormal) + {9'b0, bits};

  always @(posedge clock) y <= {x[15], is_nan ? 7'h7f : sum[24:16] > 9'h7e ? 7'h7e : sum[22:16]};
endmodule
