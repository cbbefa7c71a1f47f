#include <sraudit/properties/estimator/tensor_mean.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/findings/consequence.hpp>

namespace sraudit {
namespace {

double root_mean_square(std::span<const double> values) {
  return std::sqrt(std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0) /
                   static_cast<double>(values.size()));
}

int precision_of(const Estimate& estimate) {
  const std::optional<Format> format = float_format(estimate.dtype);
  return format ? format->precision() : std::numeric_limits<double>::digits;
}

std::vector<std::uint64_t> indices_of(std::uint64_t element, const std::vector<std::uint64_t>& shape) {
  std::vector<std::uint64_t> indices(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; element /= shape[axis]) indices[axis] = element % shape[axis];
  return indices;
}

Partition partition_by(std::size_t size, auto part, std::function<std::string(std::uint32_t)> name) {
  Partition partition{std::vector<std::uint32_t>(size), std::move(name)};
  for (std::size_t i = 0; i < size; ++i) partition.part_of[i] = static_cast<std::uint32_t>(part(i));
  return partition;
}

/// Each index of each axis, and the diagonal of the last two.
void add_places(const std::vector<std::uint64_t>& shape, std::size_t size, std::vector<Partition>& partitions) {
  std::uint64_t stride = size;
  for (std::size_t axis = 0; shape.size() > 1 && axis < shape.size(); ++axis) {
    stride /= shape[axis];
    const std::string noun = shape.size() > 2 ? fmt::format("axis {} at index", axis) : axis == 0 ? "row" : "column";
    partitions.push_back(partition_by(
        size, [&](std::size_t i) { return i / stride % shape[axis]; },
        [noun](std::uint32_t index) { return fmt::format("in {} {}", noun, index); }));
  }
  if (shape.size() < 2) return;
  const std::uint64_t columns = shape.back();
  const std::uint64_t rows = shape[shape.size() - 2];
  partitions.push_back(partition_by(
      size, [&](std::size_t i) { return i % columns == i / columns % rows ? 0 : Partition::none; },
      [](std::uint32_t) { return "on the diagonal"; }));
  partitions.back().is_one_part = true;
}

/// The sign of the reference, and its size: in steps of a binade, and past the largest few.
void add_values(const std::vector<double>& values, std::vector<Partition>& partitions) {
  constexpr int least = -1074;
  partitions.push_back(partition_by(
      values.size(), [&](std::size_t i) { return values[i] < 0    ? 0
                                                 : values[i] == 0 ? 1
                                                                  : 2; },
      [](std::uint32_t sign) {
        return fmt::format("where the reference is {}", std::array{"negative", "zero", "positive"}.at(sign));
      }));
  for (const int binades : {1, 4}) {
    partitions.push_back(partition_by(
        values.size(),
        [&](std::size_t i) { return values[i] == 0 ? Partition::none : (std::ilogb(values[i]) - least) / binades; },
        [=](std::uint32_t part) {
          const int exponent = static_cast<int>(part) * binades + least;
          return fmt::format("where the reference's magnitude is from 2^{} to 2^{}", exponent, exponent + binades);
        }));
  }
}

}  // namespace

TensorMean::TensorMean(Estimate reference, const Estimate& first, std::optional<double> tolerance,
                       MeanSearch::Target plan)
    : reference_(std::move(reference)),
      precision_(precision_of(reference_)),
      magnitude_(root_mean_square(reference_.values)),
      // Arithmetic in another order loses a few bits.
      tolerance_(tolerance.value_or(std::exp2(8 - std::max(24, std::min(precision_, precision_of(first)))))),
      errors_(reference_.values.size()),
      search(target(std::move(plan))) {}

double TensorMean::allowance(std::size_t element) const {
  const double size = std::abs(reference_.values[element]);
  // The reference is itself rounded to its dtype.
  return tolerance_ * (size + magnitude_ / 4) + std::ldexp(size, -precision_);
}

MeanSearch::Target TensorMean::target(MeanSearch::Target plan) const {
  const std::size_t size = reference_.values.size();
  plan.gain = magnitude_ > 0 ? reference_.values : std::vector<double>(size, 1);
  for (std::size_t i = 0; i < size; ++i) plan.allowance.push_back(allowance(i));
  add_places(reference_.shape, size, plan.partitions);
  add_values(reference_.values, plan.partitions);
  plan.partitions.push_back(partition_by(size, std::identity{}, [this](auto i) { return "at " + element_name(i); }));
  return plan;
}

std::string TensorMean::element_name(std::size_t element) const {
  const std::vector<std::uint64_t> indices = indices_of(element, reference_.shape);
  return indices.empty() ? reference_.name : fmt::format("{}{}", reference_.name, indices);
}

Witness TensorMean::witness_at(std::size_t element) const {
  return {.index = element, .shape = reference_.shape, .indices = indices_of(element, reference_.shape)};
}

std::optional<Finding> TensorMean::add(const Estimate& result, std::uint32_t seed) {
  require(result.shape == reference_.shape,
          fmt::format("the function returns {} in the shape {}, and the reference in {}: make them agree",
                      reference_.name, result.shape, reference_.shape));
  std::ranges::transform(result.values, reference_.values, errors_.begin(), std::minus{});
  if (std::isfinite(std::reduce(errors_.begin(), errors_.end()))) return search.add(errors_), std::nullopt;
  const auto element = static_cast<std::size_t>(
      std::ranges::max_element(errors_, {}, [](double one) { return std::isnan(one) ? HUGE_VAL : std::abs(one); }) -
      errors_.begin());
  const double value = result.values[element];
  Finding finding{
      .cause = std::isnan(value) ? Cause("nan-in-range") : Cause("infinity-in-range"),
      .message = fmt::format("not finite: {} is {} in call {}", element_name(element), value, search.calls() + 1),
      .witness = witness_at(element),
      .expected = fmt::format("{} should have the mean {:.6g}", element_name(element), reference_.values[element]),
      .matters = "one such call ruins a run"};
  finding.witness->seed = fmt::format("{:#x}", seed);
  return finding;
}

bool TensorMean::differ(const Estimate& one, const Estimate& other) const {
  if (one.shape != reference_.shape || other.shape != reference_.shape) return false;
  std::size_t count = 0;
  for (std::size_t i = 0; i < errors_.size(); ++i) count += std::abs(one.values[i] - other.values[i]) > allowance(i);
  // A sum in another order can tip a rounding here and there.
  return count > errors_.size() / 256;
}

Finding TensorMean::finding_of(const MeanSearch::Projection& bias) const {
  using enum MeanSearch::Projection::Weights;
  std::vector<double> due;
  due.reserve(bias.elements.size());
  for (const std::uint32_t i : bias.elements) due.push_back(reference_.values[i]);
  const double there = root_mean_square(due);
  MeanSearch::Size size = search.size_over(bias.elements);
  const auto [low, high] = bias.interval;
  const std::string where = (bias.where.empty() ? "" : " " + bias.where) +
                            (reference_.name == "y" || bias.elements.size() == 1 ? "" : " of " + reference_.name);
  Finding finding{.cause = Cause("biased-mean"), .witness = witness_at(size.worst)};
  if (bias.weights == own) {
    finding.message =
        there > 0 ? fmt::format("{:.3g}% of the reference", 100 * size.bias / there) : fmt::format("{:.3g}", size.bias);
    finding.message += fmt::format("{} in root mean square, and differs from element to element", where);
  } else if (bias.weights == gain && magnitude_ > 0) {
    size.bias = std::abs(bias.mean) * there;
    finding.message = fmt::format("{:+.3g}% of the reference{} (between {:+.3g}% and {:+.3g}%)", 100 * bias.mean, where,
                                  100 * low, 100 * high);
  } else {
    size.bias = std::abs(bias.mean);
    finding.message = fmt::format("{:+.3g}{} (between {:+.3g} and {:+.3g})", bias.mean, where, low, high);
    if (there > 0) finding.message += fmt::format(", which is {:.3g}% of the reference", 100 * size.bias / there);
  }
  const double due_there = reference_.values[size.worst];
  finding.expected = fmt::format("{} should have the mean {:.6g}", element_name(size.worst), due_there);
  finding.observed = fmt::format("{:.6g} over {} calls", due_there + search.mean_error(size.worst), search.calls());
  finding.extent = fmt::format("{} of {} elements", bias.elements.size(), errors_.size());
  finding.matters = outgrowing_text(size.bias, size.noise);
  if (bias.where == "on the diagonal")
    finding.fix = "if the two factors of a product are rounded with one key or seed, give each its own";
  return finding;
}

}  // namespace sraudit
