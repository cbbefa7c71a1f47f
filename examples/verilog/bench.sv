// Build:  verilator --binary bench.sv sr_unit.v
// Audit:  sraudit audit exec:obj_dir/Vbench --from binary16 --to e4m3 --random bits:16 --overflow saturate
module bench;
  localparam integer Stdin = 32'h8000_0000;
  localparam integer Stdout = 32'h8000_0001;

  logic clock = 0;
  logic [15:0] x, bits, next_x, next_bits;
  logic [7:0] y;
  int rows;

  sr_unit unit (.*);

  initial begin
    $display("sraudit text");
    $fflush(Stdout);
    // No format may end in a blank or a newline: it would wait for the next call before this one is answered.
    while ($fscanf(Stdin, "%h", rows) == 1) begin
      repeat (rows) begin
        if ($fscanf(Stdin, "%h %h", next_x, next_bits) != 2) $fatal(1, "a row needs x and bits");
        {x, bits} = {next_x, next_bits};
        #1 clock = 1;
        #1 clock = 0;
        $display("%h", y);
      end
      $display("end");
      $fflush(Stdout);
    end
    $finish;
  end
endmodule
