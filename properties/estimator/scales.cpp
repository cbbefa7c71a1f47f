#include <sraudit/properties/estimator/scales.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <sraudit/adapters/kernel.hpp>
#include <sraudit/oracle/format_names.hpp>

namespace sraudit {
namespace {

using SeedSource = std::function<std::uint32_t()>;

constexpr std::size_t most_scaled_inputs = 4;
constexpr std::array ladder{-40, -32, -24, -20, -16, -12, -8, -4, 0, 4, 8, 12, 16, 20, 24, 32, 40};

/// All of a call's results in one row. Empty if it raises, or one is not finite.
std::vector<double> finite_values(auto call) try {
  std::vector<double> all;
  for (const Estimate& one : call()) all.insert(all.end(), one.values.begin(), one.values.end());
  if (!std::ranges::all_of(all, [](double value) { return std::isfinite(value); })) all.clear();
  return all;
} catch (const KernelError&) {
  return {};
}

struct AtScale {
  int exponent = 0;
  /// The mean result along the reference, as a share of it.
  double gain = NAN;
  /// What goes wrong, if anything does.
  std::string fault;
  /// The error in gain that noise could hide.
  double hidden = 0;
};

/// Empty where the reference itself gives out.
std::optional<AtScale> try_scale(Estimator& estimator, std::size_t input, int exponent, const SeedSource& seeds,
                                 Noise usual) {
  const Estimator::Scaling scaling{input, std::exp2(exponent)};
  const std::vector<double> due = finite_values([&] { return estimator.reference(scaling); });
  double energy = 0;
  for (const double value : due) energy += value * value;
  if (energy == 0) return std::nullopt;

  const std::size_t calls = std::clamp<std::size_t>((1 << 14) / due.size(), 4, 64);
  std::vector<double> sums(due.size());
  double squares = 0;
  double gains = 0;
  double squared_gains = 0;
  bool is_zero = true;
  for (std::size_t call = 0; call < calls; ++call) {
    const std::vector<double> y = finite_values([&] { return estimator.draw(scaling, seeds()); });
    if (y.size() != due.size()) return AtScale{exponent, NAN, "it raises or gives NaN or infinity"};
    double gain = 0;
    for (std::size_t i = 0; i < y.size(); ++i) {
      const double error = y[i] - due[i];
      sums[i] += error, squares += error * error / energy, gain += error * due[i] / energy;
      is_zero = is_zero && y[i] == 0;
    }
    gains += gain, squared_gains += gain * gain;
  }
  const auto n = static_cast<double>(calls);
  AtScale seen{exponent, 1 + gains / n};
  double means = 0;
  for (const double sum : sums) means += sum * sum / (n * n * energy);
  // All are shares of the reference's energy.
  const double noise = std::max(0.0, squares - n * means) / (n - 1);
  const double bias = means - noise / n;
  const double gain_noise =
      std::max({(squared_gains - gains * gains / n) / (n - 1), noise / static_cast<double>(due.size()), usual.gain});
  seen.hidden = std::max(0.02, 6 * std::sqrt(gain_noise / n));
  if (is_zero) {
    seen.fault = "the result is all zero";
  } else if (std::abs(seen.gain - 1) > seen.hidden) {
    seen.fault = fmt::format("the mean is {:.3g} times the reference", seen.gain);
  } else if (bias > std::max(0x1p-20, 8 * std::max(noise, usual.all) / n)) {
    seen.fault = fmt::format("the mean is off by {:.2g}% of the reference", 100 * std::sqrt(bias));
  }
  return seen;
}

/// Tells of the run of good scales that is nearest to the input as it was given.
std::string scales_text(const std::string& input, const std::vector<AtScale>& seen) {
  const auto best = std::ranges::min_element(
      seen, {}, [](const AtScale& one) { return std::pair(!one.fault.empty(), std::abs(one.exponent)); });
  if (!best->fault.empty()) {
    return fmt::format("with {} times 2^{} to 2^{}, a bias shows at every scale", input, seen.front().exponent,
                       seen.back().exponent);
  }
  auto low = best;
  auto high = best;
  while (low != seen.begin() && std::prev(low)->fault.empty()) --low;
  while (std::next(high) != seen.end() && std::next(high)->fault.empty()) ++high;
  std::string text =
      fmt::format("with {} times 2^{} to 2^{}, no gross bias shows", input, low->exponent, high->exponent);
  if (best->hidden > 0.1) text += fmt::format(", though noise would hide one of {:.0f}%", 100 * best->hidden);
  const auto add = [&](const AtScale& one) { text += fmt::format("; at 2^{} {}", one.exponent, one.fault); };
  if (low != seen.begin()) add(*std::prev(low));
  if (std::next(high) != seen.end()) add(*std::next(high));
  return text;
}

/// Whether an input stays within the normal range of its dtype, with room for its smaller elements.
bool can_scale(const Estimator::Input& input, int exponent) {
  const std::optional<Format> format = float_format(input.dtype);
  if (!format || !std::isnormal(input.largest)) return false;
  const int top = std::ilogb(input.largest) + exponent;
  return exponent == 0 || (top >= format->quantum + format->fraction_bits + 8 && top < format->largest().floor_log2());
}

std::vector<std::size_t> scalable_inputs(const Estimator& estimator) {
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < estimator.inputs.size() && places.size() < most_scaled_inputs; ++i) {
    if (can_scale(estimator.inputs[i], 0)) places.push_back(i);
  }
  return places;
}

Variation variation_between(const std::vector<double>& one, const std::vector<double>& other) {
  Variation variation;
  double upward = 0;
  double outward = 0;
  double all = 0;
  for (std::size_t i = 0; i < std::min(one.size(), other.size()); ++i) {
    const double difference = one[i] - other[i];
    if (!std::isfinite(difference)) continue;
    variation.largest = std::max(variation.largest, std::abs(difference));
    upward += difference, outward += std::abs(one[i]) - std::abs(other[i]), all += std::abs(difference);
  }
  if (all > 0) variation.coherence = std::max(upward * upward, outward * outward) / (all * all);
  return variation;
}

/// Empty if a few calls agree, or one raises.
std::vector<Variation> variation_at(Estimator& estimator, Estimator::Scaling scaling, const SeedSource& seeds) try {
  const std::vector<Estimate> first = estimator.draw(scaling, seeds());
  for (int call = 0; call < (!first.empty() && first.front().values.size() < 64 ? 16 : 1); ++call) {
    const std::vector<Estimate> other = estimator.draw(scaling, seeds());
    std::vector<Variation> each;
    for (std::size_t k = 0; k < std::min(first.size(), other.size()); ++k)
      each.push_back(variation_between(first[k].values, other[k].values));
    if (std::ranges::any_of(each, [](const Variation& one) { return one.largest > 0; })) return each;
  }
  return {};
} catch (const KernelError&) {
  return {};
}

}  // namespace

void describe_scales(Estimator& estimator, const SeedSource& seeds, Noise usual, Result& result) {
  Figure figure{.id = "scales",
                .title = "The mean result at other scales of the inputs",
                .caption = "One input at a time is multiplied by a power of two. Each point is from a few calls.",
                .x_label = "factor",
                .y_label = "mean result / reference",
                .log_x = true};
  for (const std::size_t place : scalable_inputs(estimator)) {
    const Estimator::Input& input = estimator.inputs[place];
    std::vector<AtScale> seen;
    Series series{.name = input.name};
    for (const int exponent : ladder) {
      if (!can_scale(input, exponent)) continue;
      const std::optional<AtScale> one = try_scale(estimator, place, exponent, seeds, usual);
      if (!one) continue;
      seen.push_back(*one);
      series.x.push_back(std::exp2(exponent));
      series.y.push_back(one->gain);
    }
    if (seen.empty()) continue;
    result.facts.push_back({"scales", scales_text(input.name, seen)});
    figure.series.push_back(std::move(series));
  }
  if (!figure.series.empty()) result.figures.push_back(std::move(figure));
}

std::vector<Variation> variation_nearby(Estimator& estimator, const SeedSource& seeds) {
  for (int exponent = 0; exponent <= 64; exponent += exponent < 32 ? 2 : 8) {
    for (const std::size_t place : scalable_inputs(estimator)) {
      if (!can_scale(estimator.inputs[place], exponent)) continue;
      // A power of two alone would leave representable values so.
      std::vector<Variation> each = variation_at(estimator, {place, std::ldexp(1.37, exponent)}, seeds);
      if (!each.empty()) return each;
    }
  }
  return {};
}

}  // namespace sraudit
