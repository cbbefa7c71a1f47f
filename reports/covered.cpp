#include <sraudit/reports/covered.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <bit>
#include <cmath>

namespace sraudit::detail {
namespace {

std::string size_text(std::uint64_t count) {
  return count > 4096 && std::has_single_bit(count) ? fmt::format("2^{}", std::countr_zero(count)) : grouped(count);
}

std::string bias_text(const Result& result) {
  if (result.ruled_out.empty()) return {};
  const RuledOut& first = result.ruled_out.front();
  const RuledOut& finest = *std::ranges::min_element(result.ruled_out, {}, &RuledOut::bias);
  std::string text = fmt::format("a bias of 2^{:.1f} of a gap is ruled out on {}", std::log2(first.bias), first.where);
  if (&finest != &first) text += fmt::format(", and 2^{:.1f} on {}", std::log2(finest.bias), finest.where);
  return text;
}

std::string calls_text(const Covered& covered) {
  if (covered.longest_call == 0) return {};
  const std::string& limit = covered.limited_by;
  return fmt::format("calls of up to {} elements{}", size_text(covered.longest_call),
                     limit.empty() ? ""
                     : limit == "memory"
                         ? ": there is too little memory for longer ones"
                         : fmt::format(", as the {} allows (--longest)", limit == "speed" ? "kernel's speed" : limit));
}

std::string reuse_text(const Covered& covered) {
  if (covered.period == 0) return {};
  return fmt::format("no period of up to {} elements{}", size_text(covered.period),
                     covered.seed_differences == 0
                         ? ""
                         : fmt::format(", and no reuse between seeds up to {} apart or at the usual strides",
                                       size_text(covered.seed_differences)));
}

std::string refused_text(const Covered& covered) {
  return covered.refused + ", on which the kernel raises or returns another shape";
}

std::string untested_text(const Result& result) {
  if (!result.covered.untested.empty()) return result.covered.untested;
  std::vector<std::string> parts;
  for (const Check& check : result.checks) {
    if (check.verdict == Verdict::not_applicable) parts.push_back(check.id);
  }
  const std::string checks =
      parts.empty() ? "" : fmt::format("the check{} {}", parts.size() == 1 ? "" : "s", fmt::join(parts, ", "));
  parts = {};
  const auto is_partial = [](const Check& check) {
    return check.id == "neighbors" && check.evidence < Evidence::sweep;
  };
  if (std::ranges::any_of(result.checks, is_partial)) parts.emplace_back("inputs other than those that were run");
  const Covered& covered = result.covered;
  if (covered.longest_call != 0)
    parts.emplace_back(covered.tensors.empty() ? "longer calls, shapes and strides" : "longer calls, and other shapes");
  if (!covered.refused.empty()) parts.push_back(refused_text(covered));
  if (!result.range.empty()) parts.emplace_back("inputs outside the range");
  if (!result.random.starts_with("bits:")) parts.emplace_back("dependence among three or more draws");
  if (!checks.empty()) parts.push_back(checks);
  return fmt::format("{}", fmt::join(parts, "; "));
}

}  // namespace

std::vector<Labelled> covered_lines(const Result& result) {
  std::vector<Labelled> lines;
  const bool passed = result.verdict == Verdict::pass;
  if (!passed) {
    if (result.covered.limited_by == "memory") lines.push_back({"Covered", calls_text(result.covered)});
    if (!result.covered.refused.empty()) lines.push_back({"Not tested", refused_text(result.covered)});
    return lines;
  }
  for (const std::string& text :
       {bias_text(result), calls_text(result.covered), result.covered.tensors, reuse_text(result.covered)}) {
    if (!text.empty()) lines.push_back({lines.empty() ? "Covered" : "", text});
  }
  lines.push_back({"Not tested", untested_text(result)});
  return lines;
}

}  // namespace sraudit::detail
