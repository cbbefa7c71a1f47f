#include <sraudit/properties/dependence/weight.hpp>

#include <fmt/ranges.h>
#include <cmath>
#include <numeric>
#include <sraudit/properties/contract/wording.hpp>

namespace sraudit {
namespace {

const char* grade(double correlation) {
  const double size = std::abs(correlation);
  return size > 0.9 ? "the same draws" : size >= 0.1 ? "a clear dependence" : "a slight dependence";
}

/// "19% more", "2.8 times as much".
std::string against_independent(double ratio) {
  if (ratio >= 2) return fmt::format("{:.{}f} times as much as with independent draws", ratio, ratio < 10 ? 1 : 0);
  const double percent = 100 * std::abs(ratio - 1);
  return fmt::format("{:.{}f}% {} than with independent draws", percent, percent < 10 ? 1 : 0,
                     ratio >= 1 ? "more" : "less");
}

}  // namespace

void weigh_pair(Finding& finding, double correlation, std::string_view scope) {
  finding.correlation = correlation;
  finding.matters =
      fmt::format("{} (correlation {:.2g}): a sum of two such results errs {}{}{}", grade(correlation), correlation,
                  against_independent(std::sqrt(1 + correlation)), scope.empty() ? "" : "; ", scope);
}

void weigh_steps(Finding& finding, double correlation) {
  constexpr std::uint64_t steps = 10'000;
  if (correlation < 0) return weigh_pair(finding, correlation, "any two calls have it");
  finding.correlation = correlation;
  finding.matters = fmt::format(
      "{} (correlation {:.2g}) in all such calls, so errors pile up: after {} like steps a weight is off {}",
      grade(correlation), correlation, count_text(steps),
      against_independent(std::sqrt(1 + (steps - 1) * correlation)));
}

void weigh_copies(Finding& finding, double copies, std::uint64_t length) {
  finding.correlation = 1;
  finding.matters = fmt::format("{} (correlation 1): a sum over a call of {} like elements errs {}", grade(1),
                                count_text(length), against_independent(std::sqrt(copies)));
}

Nearness Nearness::measure(Prober& prober) {
  constexpr std::size_t positions = 32;
  constexpr std::size_t lags = 4;
  std::vector<Probe> inputs;
  inputs.reserve(positions);
  for (std::size_t i = 0; i < positions; ++i)
    inputs.push_back(prober.cases.near(*prober.cases.home, (static_cast<double>(i) + 0.5) / positions));
  std::vector<std::uint8_t> chosen(std::min<std::uint64_t>(prober.scaled(1 << 21, 1 << 16), 1 << 21));
  std::vector<Code> numbers(chosen.size());
  for (std::size_t i = 0; i < chosen.size(); ++i)
    numbers[i] = inputs[chosen[i] = static_cast<std::uint8_t>(prober.random.below(positions))].x;
  const std::vector<Code> y = prober.evaluate(numbers);

  // Against each input's own frequency, so that a bias is not taken for a dependence.
  std::array<Cell, positions> cells;
  const auto is_up = [&](std::size_t i) { return y[i] == inputs[chosen[i]].up ? 1U : 0U; };
  for (std::size_t i = 0; i < y.size(); ++i) ++cells.at(chosen[i]).draws, cells.at(chosen[i]).ups += is_up(i);
  std::vector<double> errors(y.size());
  for (std::size_t i = 0; i < y.size(); ++i) errors[i] = is_up(i) - cells.at(chosen[i]).frequency();
  const auto product_at = [&](std::ptrdiff_t lag) {
    return std::inner_product(errors.begin() + lag, errors.end(), errors.begin(), 0.0);
  };
  const double squares = product_at(0);
  if (squares == 0) return {};
  Nearness nearness;
  for (std::size_t lag = 1; lag <= lags; ++lag)
    nearness.correlations.push_back(product_at(static_cast<std::ptrdiff_t>(lag)) / squares);
  const auto terms = static_cast<std::ptrdiff_t>(
      std::clamp<std::size_t>(32 * std::bit_ceil(prober.independence().stride), 256, Prober::call_length));
  double squared_sums = 0;
  for (auto first = errors.begin(); errors.end() - first >= terms; first += terms)
    squared_sums += std::pow(std::reduce(first, first + terms), 2);
  nearness.sum_error = std::sqrt(squared_sums / squares);
  return nearness;
}

bool Nearness::is_plain() const {
  return std::ranges::any_of(correlations, [](double one) { return std::abs(one) >= 0.02; });
}

std::string Nearness::text() const {
  return fmt::format(
      "the errors of elements 1 to {} apart have the correlations {:.2f}, and a back-to-back sum errs {}",
      correlations.size(), fmt::join(correlations, ", "), against_independent(sum_error));
}

std::optional<std::size_t> measure_reach(Prober& prober, const Levels& levels, const Pattern& suspect) {
  constexpr std::size_t furthest = 2048;
  std::vector<Outcomes> calls;
  const std::size_t length = Runner::padded(std::min<std::uint64_t>(prober.scaled(1 << 19, 1 << 16), 1 << 19));
  for (const auto& probe :
       {std::optional(suspect.even), {levels.quarter}, Levels::at(prober, 1.0 / 16), Levels::at(prober, 15.0 / 16)}) {
    if (probe) calls.push_back(Outcomes::draw(prober, Pattern::of(*probe, suspect.shift), length));
  }
  std::size_t reach = 0;
  for (std::size_t lag = 1; lag <= furthest; lag += lag < 128 ? 1 : std::bit_floor(lag) / 8) {
    Independence known = prober.independence();
    known.stride = std::max(known.stride, reach + 1);
    for (const Outcomes& call : calls) {
      for (int phase = 0; phase < 2 && is_open(known, lag); ++phase) {
        if (stats::surprise(pair_up_within(call, lag, phase)) >= suspicious_score * known.sharers(length)) reach = lag;
      }
    }
  }
  return reach > 0 && reach < furthest / 2 ? std::optional(reach) : std::nullopt;
}

}  // namespace sraudit
