#include <sraudit/properties/optimizer/bench.hpp>

#include <algorithm>
#include <numeric>
#include <set>
#include <sraudit/oracle/format_names.hpp>

namespace sraudit::training {
namespace {

constexpr std::size_t most_shapes = 4;

/// Halves the longest extent, or doubles the first.
Extents fitted(Extents shape, std::uint64_t least, std::uint64_t most) {
  if (shape.empty()) shape = {1};
  while (size_of(shape) > most) *std::ranges::max_element(shape) /= 2;
  while (size_of(shape) < least || shape.front() < 2) shape.front() *= 2;
  return shape;
}

}  // namespace

const StoredTensor* find(const State& state, std::size_t parameter, std::string_view name) {
  const auto found = std::ranges::find_if(
      state, [&](const StoredTensor& one) { return one.parameter == parameter && one.name == name; });
  return found == state.end() ? nullptr : &*found;
}

Grid::Grid(const std::string& dtype) {
  const std::optional<Format> format = float_format(dtype);
  if (!format) return;
  fraction_bits_ = std::min(format->fraction_bits, 23);
  last_place_ = std::ldexp(1.0F, -fraction_bits_);
  least_ = std::ldexp(1.0F, std::max(format->quantum, -126));
}

std::uint64_t size_of(const Extents& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies{});
}

std::string label_of(const StoredTensor& tensor) {
  return tensor.name == StoredTensor::weights ? "the weights" : "'" + tensor.name + "'";
}

Optimizer::Start Bench::start_of(std::uint64_t least, std::uint64_t most) {
  std::vector<Extents> all = optimizer.shapes;
  std::ranges::stable_sort(all, std::greater{}, size_of);
  Optimizer::Start start{.seed = static_cast<std::uint32_t>(random.next() >> 34)};
  // Every rank comes first, as an optimiser may treat each in its own way.
  for (const bool is_by_rank : {true, false}) {
    for (const Extents& shape : all) {
      const auto is_like = [&](const Extents& one) { return is_by_rank ? one.size() == shape.size() : one == shape; };
      if (start.shapes.size() < most_shapes && std::ranges::none_of(start.shapes, is_like))
        start.shapes.push_back(shape);
    }
  }
  start.shapes.insert(start.shapes.begin(), Extents(start.shapes.front()));
  for (Extents& shape : start.shapes) {
    shape = fitted(shape, least, most);
    start.weights.resize(start.weights.size() + size_of(shape));
  }
  return start;
}

Check Bench::check_of(std::string id, std::vector<Finding> findings, std::string summary) {
  std::set<std::string> messages;
  std::erase_if(findings, [&](const Finding& one) { return !messages.insert(one.message).second; });
  if (findings.empty()) return {std::move(id), Verdict::pass, Evidence::sampled, std::move(summary)};
  return {std::move(id), Verdict::fail, Evidence::sampled, {}, std::move(findings)};
}

Check Bench::excluded(std::string id, std::string why) {
  return {std::move(id), Verdict::not_applicable, Evidence::sampled, std::move(why)};
}

}  // namespace sraudit::training
