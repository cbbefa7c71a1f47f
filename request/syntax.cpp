// The options of the commands that other fronts offer too.
#include <sraudit/request/parser.hpp>
#include <sraudit/request/request.hpp>

namespace sraudit {

Syntax audit_syntax() {
  // clang-format off
  return {"audit", "Check a kernel, and say what it really does",
     audit_options(),
     "  sraudit audit builtin:fastest:3 --from bfloat16 --to e5m2\n"
     "  sraudit audit ./libcast.so:to_bf16 --from binary32 --to bfloat16 --random bits:16\n"
     "  sraudit audit ./libcast.so:to_e4m3 --from binary32 --to e4m3 --random seed --json result.json\n"
     "  sraudit audit cast.py:to_bf16\n"
     "  sraudit audit cast.py:to_bf16 --from float32 --to bfloat16 --random hidden --array torch\n\n"
     "Exit status: 0 pass, 1 fail, 2 could not run, 3 inconclusive.", Syntax::Forms::report};
  // clang-format on
}

Syntax verify_syntax() {
  // clang-format off
  const std::vector<Option> capture{
    {"CAPTURE", "", "A CSV file, or - for standard input: x, y and, as the kernel has them, bits, seed, offset, call, index", Option::Use::required},
    {"--digits", "BASE", "What cells without 0x are: hex, binary or decimal codes, value, or exact for values that lost no digits in printing; COLUMN=BASE,... for single columns"},
    {"--rows", "N", "How many rows there must be, as 'sraudit vectors' states"},
  };
  return {"verify", "Judge results that were made elsewhere",
     joined({capture, capture_options()}),
     "  sraudit verify results.csv --from binary32 --to bfloat16 --random bits:16\n"
     "  sraudit verify chip.csv --from binary32 --to e4m3 --random bits:32 --expect amd-rdna4\n"
     "  ./bench | sraudit verify - --from binary32 --to e5m2 --random seed --digits hex\n\n"
     "Exit status: 0 pass, 1 fail, 2 could not run, 3 inconclusive.", Syntax::Forms::report};
  // clang-format on
}

Syntax optimizer_syntax() {
  // clang-format off
  return {"optimizer", "Check a whole PyTorch or Optax optimiser", {
      {"MAKE", "", "path/file.py:function, which takes the parameters and returns the optimiser", Option::Use::required},
      {"--dtype", "FORMAT", "That of the parameters (bfloat16)"},
      {"--reference", "MAKE", "An optimiser to compare with, in binary32 (the same one)"},
      {"--shapes", "SHAPES", "Those of the model's parameters, as in 4096x1024,1024"},
      {"--apply", "FUNCTION", "With Optax: what adds the updates to the parameters (optax.apply_updates)"},
      {"--device", "DEVICE", "Where the parameters are, such as cuda (cpu)"},
      {"--steps", "N", "The length of the trajectories (4096)"},
      {"--tolerance", "SHARE", "By how much its steps may differ from the reference's (0.1)"},
      {"--alpha", "P", "The chance that a right optimiser fails (1e-6)"},
      {"--seed", "S", "Chooses the weights, gradients and seeds (1)"}},
     "  sraudit optimizer train.py:make_optimizer\n"
     "  sraudit optimizer train.py:make_optimizer --reference train.py:plain_adamw --html report.html\n\n"
     "Exit status: 0 pass, 1 fail, 2 could not run, 3 inconclusive.", Syntax::Forms::report};
  // clang-format on
}

}  // namespace sraudit
