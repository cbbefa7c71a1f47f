#include <sraudit/properties/checks.hpp>

namespace sraudit {

std::span<const CheckInfo> all_checks() {
  static const std::vector<CheckInfo> table{
      {"neighbors", "every result is one of the two values around the input", judge_neighbors},
      {"exact-values", "representable inputs never move", judge_exact_values},
      {"probability", "each input's probability is off by less than the tolerance", judge_probability},
      {"mean-bias", "each gap's mean error is less than the mean tolerance", judge_mean_bias},
      {"variance", "the error's variance agrees with (a - x)(x - b)", judge_variance},
      {"symmetry", "x and -x have mirrored distributions, to twice the tolerance", judge_symmetry},
      {"overflow", "inputs past the largest value give it, infinity or NaN, as declared", judge_overflow},
      {"specials", "NaN stays NaN, and infinity gives an overflow result", judge_specials},
      {"batch", "length, position and alignment change nothing, and only the results are written", judge_batch},
      {"lanes", "the elements of a call are independent, and every position is fair", judge_lanes},
      {"streams", "calls and seeds are independent, and one seed repeats exactly", judge_streams},
      {"execution", "the kernel does not crash, hang, exit or return an error", judge_execution},
      {"accumulation", "errors have zero mean given the history of a running sum", judge_accumulation},
  };
  return table;
}

}  // namespace sraudit
