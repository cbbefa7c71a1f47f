#include <sraudit/properties/findings/consequence.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>

namespace sraudit {
namespace {

/// The standard deviation of ideal SR, in gaps, over inputs that are spread across a gap.
const double ideal_noise = std::sqrt(1.0 / 6);

/// To two digits.
std::string steps_text(double bias, double noise) {
  const double steps = std::clamp(noise * noise / (bias * bias), 1.0, 1e30);
  const double unit = std::pow(10, std::max(0.0, std::floor(std::log10(steps)) - 1));
  return steps < 1.5 ? "one step" : count_text(static_cast<Wide>(std::round(steps / unit) * unit)) + " steps";
}

/// From the region whose figures are the worst.
std::string consequence_of_bias(const Result& result) {
  double mean = magnitude_of(result.bias.mean);
  double worst = magnitude_of(result.bias.worst);
  std::string where;
  for (const RegionReport& region : result.regions) {
    if (result.verdict == Verdict::pass || magnitude_of(region.bias.worst) <= 2 * worst) continue;
    mean = magnitude_of(region.bias.mean), worst = magnitude_of(region.bias.worst);
    where = fmt::format(", for inputs in the region '{}'", region.region);
  }
  if (worst == 0 && mean == 0) return {};
  if (mean > worst / 16) return outgrowing_text(mean, ideal_noise) + where;
  return fmt::format("{}{}, if each step meets the input that fares worst", outgrowing_text(worst, ideal_noise), where);
}

std::string consequence_of_failure(const Result& result) {
  auto failed = std::ranges::find_if(
      result.checks, [](const Check& check) { return check.id == "trajectory" && !check.findings.empty(); });
  if (failed == result.checks.end())
    failed = std::ranges::find_if(result.checks, [](const Check& check) { return !check.findings.empty(); });
  if (failed == result.checks.end()) return {};
  const std::string& id = failed->id;
  if (!failed->findings.front().matters.empty()) return failed->findings.front().matters;
  if (id == "execution") return "a run that makes such a call stops";
  if (id == "lanes" || id == "streams" || id == "accumulation")
    return "errors that depend on each other do not average out as independent ones do";
  if (id != "probability" && id != "mean-bias" && id != "symmetry")
    return "a wrong result is not averaged away, so one step that meets it is enough";
  const std::string text = consequence_of_bias(result);
  return text.empty() ? "on those inputs a sum's error grows with its steps, and not with their square root" : text;
}

}  // namespace

std::string outgrowing_text(double bias, double noise) {
  if (noise == 0) return "the biased results never vary, so the same error adds up from the first step on";
  return "in a sum, the bias outgrows SR's own noise after " + steps_text(bias, noise);
}

std::string lasting_text(double bound, double noise) {
  if (bound == 0 || noise == 0) return "no bias was seen that could outgrow SR's own noise";
  return "in a sum, any bias that remains stays below SR's own noise for " + steps_text(bound, noise);
}

std::string consequence_of(const Result& result) {
  if (result.verdict == Verdict::fail) return consequence_of_failure(result);
  if (result.verdict != Verdict::pass) return "that is not known, as a check has no verdict";
  if (result.operation == "estimator" || result.operation == "optimizer") return result.matters;
  std::string known = result.bias.estimated ? "" : consequence_of_bias(result);
  if (!known.empty() && (result.ruled_out.empty() || (result.identified && result.identified->rule != "ideal")))
    return known;
  return lasting_text(result.ruled_out.empty() ? 0 : std::ranges::min(result.ruled_out, {}, &RuledOut::bias).bias,
                      ideal_noise);
}

}  // namespace sraudit
