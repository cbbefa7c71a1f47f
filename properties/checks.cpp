#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/cast.hpp>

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

bool applies_to(CheckId id, const Stretch& in) {
  const bool is_special = in.region == Region::nan || in.region == Region::infinite;
  switch (id) {
    case CheckId::neighbors:
      return in.inexact() || in.flushed;
    case CheckId::exact_values:
      return in.in_range() && in.offset == 0;
    case CheckId::probability:
    case CheckId::variance:
      return in.inexact();
    case CheckId::mean_bias:
      return in.whole_gaps() > 0;
    case CheckId::symmetry:
      return in.inexact() && in.mirror;
    case CheckId::overflow:
      return !in.in_range() && !is_special;
    case CheckId::specials:
      return is_special;
    default:
      return false;
  }
}

int severity(Verdict verdict) { return std::array{1, 3, 2, 0}.at(static_cast<std::size_t>(verdict)); }

}  // namespace sraudit
