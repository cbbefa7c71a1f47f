#include <fmt/ranges.h>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/reuse/run_index.hpp>
#include <sraudit/properties/dependence/weight.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/tensor/suspects.hpp>

namespace sraudit {
namespace {

/// A search makes up to some hundred thousand tables.
constexpr double suspicious_table = 18;
/// So many outcomes of two slabs tell a copy.
constexpr std::size_t telling_length = 256;

bool is_copy(const stats::PairCounts& table) { return table.pairs >= 64 && correlation(table) > 0.99; }

/// Pairs of elements, none of which is in two. The first pair is at `first` and `lag` places on.
struct ElementPairs {
  std::size_t first = 0;
  std::size_t lag = 0;
  std::function<stats::PairCounts(const TensorSample&)> table;

  /// All at that distance.
  static ElementPairs throughout(std::size_t lag, int phase) {
    return {static_cast<std::size_t>(phase) << std::countr_zero(lag), lag, [=](const TensorSample& sample) {
              stats::PairCounts all{};
              for (const Outcomes& call : sample.calls) all += pair_up_within(call, lag, phase);
              return all;
            }};
  }

  static ElementPairs of_slabs(const Tensor& tensor, std::size_t axis, std::size_t one, std::size_t other) {
    const Box left = Box::slab(tensor, axis, std::min(one, other));
    const Box right = Box::slab(tensor, axis, std::max(one, other));
    return {left.start(tensor), right.start(tensor) - left.start(tensor),
            [=](const TensorSample& sample) { return pair_up(sample.gather(left), sample.gather(right), 0); }};
  }

  static ElementPairs of_lead(const RunIndex::Lead& lead) {
    const auto lag = static_cast<std::size_t>(lead.shift);
    const std::size_t count = std::min({static_cast<std::size_t>(lead.size()), lag, std::size_t{1} << 18});
    return {lead.first - lag, lag, [=, first = lead.first](const TensorSample& sample) {
              stats::PairCounts all{};
              for (const Outcomes& call : sample.calls)
                all += pair_up(call.slice(first - lag, count), call.slice(first, count), 0);
              return all;
            }};
  }
};

/// The slab that is most like this one on its axis, the nearest among equals, with the score of their table.
std::pair<double, std::size_t> likest_slab(const std::vector<Outcomes>& slabs, std::size_t one) {
  std::pair<double, std::size_t> best{0, one};
  for (std::size_t distance = 1; distance < slabs.size(); ++distance) {
    const std::size_t other = one == 0 ? distance : one - distance;
    const double score = stats::surprise(pair_up(slabs[one], slabs[other], 0));
    if (score > best.first) best = {score, other};
  }
  return best;
}

std::vector<Outcomes> slabs_of(const TensorSample& sample, std::size_t axis) {
  std::vector<Outcomes> slabs;
  const Tensor& tensor = sample.tensor;
  if (tensor.size() / tensor.sizes[axis] * sample.calls.size() < 64) return slabs;
  for (std::size_t index = 0; index < tensor.sizes[axis]; ++index)
    slabs.push_back(sample.gather(Box::slab(tensor, axis, index), telling_length));
  return slabs;
}

/// The distance at which all slabs of an axis repeat.
std::optional<std::size_t> period_along(const TensorSample& sample, std::size_t axis) {
  const std::vector<Outcomes> slabs = slabs_of(sample, axis);
  const std::size_t period = slabs.size() < 2 ? 0 : likest_slab(slabs, 0).second;
  if (period == 0 || !is_copy(pair_up(slabs[0], slabs[period], 0))) return std::nullopt;
  const bool repeats = std::equal(slabs.begin() + static_cast<std::ptrdiff_t>(period), slabs.end(), slabs.begin());
  return repeats ? std::optional(period) : std::nullopt;
}

Finding tensor_lanes_finding(const Prober& prober, const Probe& input, const Tensor& tensor, const ElementPairs& pairs,
                             const stats::PairCounts& table, std::string message) {
  Finding finding =
      lanes_finding(prober, input, std::move(message),
                    fmt::format("on {} throughout {}, for {} and {} and pairs like them, {}",
                                name_input(prober.cases, input), tensor.name(), tensor.name_index(pairs.first),
                                tensor.name_index(pairs.first + pairs.lag), describe_table(table)),
                    0, 0);
  finding.fix = "draw in the shape of the whole tensor, or key each draw by all of its element's indices";
  place_in(finding, tensor, pairs.first + pairs.lag);
  return finding;
}

std::string name_pairs(const Tensor& tensor, const ElementPairs& pairs, const stats::PairCounts& table) {
  if (correlation(table) > 0.9) {
    return fmt::format("elements {} and {} of a tensor, and others as far apart, share a draw",
                       tensor.name_index(pairs.first), tensor.name_index(pairs.first + pairs.lag));
  }
  // Only some of the pairs may have it, so none is named.
  return fmt::format("some elements of a tensor share randomness with those that lie {} further on",
                     tensor.name_index(pairs.lag));
}

Suspect pairs_suspect(Prober& prober, const Probe& input, const TensorSample& searched, const ElementPairs& pairs) {
  const Tensor tensor = searched.tensor;
  const stats::PairCounts seen = pairs.table(searched);
  const double score = stats::surprise(seen);
  const std::size_t calls = searched.calls.size() * static_cast<std::size_t>(std::clamp(80 / score, 1.0, 4.0));
  const auto fresh = [=, &prober] { return TensorSample(prober, tensor, input, calls); };
  // Copies come before an unfair position, and that before what it could feign.
  return {correlation(seen) > 0.9 ? exact_copy - static_cast<double>(pairs.lag) : std::abs(correlation(seen)),
          [=](bool) { return stats::log_p_dependent(pairs.table(fresh())); },
          [=, &prober] {
            const TensorSample sample = fresh();
            if (auto tiled = describe_tiled_draws(prober, input, sample)) return *tiled;
            const stats::PairCounts table = pairs.table(sample);
            Finding finding =
                tensor_lanes_finding(prober, input, tensor, pairs, table, name_pairs(tensor, pairs, table));
            weigh_pair(finding, correlation(table), {});
            return finding;
          }};
}

/// Of draws that repeat along some axes, at the extents of `tile`.
std::string name_tiling(const Tensor& tensor, const Tensor::Index& tile, std::span<const std::size_t> axes) {
  const std::size_t axis = axes.front();
  if (axes.size() == 1 && tile[axis] == 1) {
    return tensor.rank != 2 ? fmt::format("the noise is broadcast along axis {} of a tensor", axis)
           : axis == 0      ? "one row of noise is broadcast to every row of a tensor"
                            : "one draw is broadcast along each row of a tensor";
  }
  if (axes.size() == 1 && 2 * tile[axis] > tensor.sizes[axis]) {
    return fmt::format("from {} on, {} has the noise that it has from {} on", name_slab(tensor, axis, tile[axis]),
                       tensor.name(), name_slab(tensor, axis, 0));
  }
  return fmt::format("the noise repeats for each tile of {} of a tensor", extents_text(tile));
}

/// Near neighbors along each axis and diagonally, and the same place in the next tile of each size.
std::set<std::size_t> usual_lags(const Tensor& tensor) {
  std::set<std::size_t> lags;
  const Tensor::Index strides = Tensor::of(tensor.extents()).memory().strides;
  for (std::size_t axis = 0; axis < tensor.rank; ++axis) {
    for (std::size_t step = 1; step < tensor.sizes[axis]; step += step < 4 ? 1 : step)
      lags.insert(step * strides[axis]);
    if (strides[axis] > 1) lags.insert({strides[axis] - 1, strides[axis] + 1});
  }
  return lags;
}

}  // namespace

std::string name_slab(const Tensor& tensor, std::size_t axis, std::size_t index) {
  if (tensor.rank != 2) return fmt::format("index {} of axis {}", index, axis);
  return fmt::format("{} {}", axis == 0 ? "row" : "column", index);
}

std::optional<Finding> describe_tiled_draws(const Prober& prober, const Probe& input, const TensorSample& sample) {
  const Tensor& tensor = sample.tensor;
  Tensor::Index tile = tensor.extents();
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < tensor.rank; ++axis) {
    if (const auto period = period_along(sample, axis)) tile[axis] = *period, axes.push_back(axis);
  }
  if (axes.empty()) return std::nullopt;
  const std::size_t axis = axes.front();
  const ElementPairs pairs = ElementPairs::of_slabs(tensor, axis, 0, tile[axis]);
  Finding finding =
      tensor_lanes_finding(prober, input, tensor, pairs, pairs.table(sample), name_tiling(tensor, tile, axes));
  weigh_copies(finding, static_cast<double>(tensor.size()) / static_cast<double>(Tensor::of(tile).size()),
               tensor.size());
  return finding;
}

std::vector<Suspect> search_tensor_pairs(Prober& prober, const Probe& input, const TensorSample& sample) {
  const Tensor& tensor = sample.tensor;
  const Independence& known = prober.independence();
  const Outcomes& first = sample.calls.front();
  std::vector<Suspect> suspects;
  const auto examine = [&](const ElementPairs& pairs) {
    if (pairs.lag >= tensor.size() || !is_open(known, pairs.lag)) return;
    const stats::PairCounts table = pairs.table(sample);
    if (stats::surprise(table) >= suspicious_table * known.sharers(tensor.size()) &&
        is_beyond_period(known, correlation(table)))
      suspects.push_back(pairs_suspect(prober, input, sample, pairs));
  };

  std::set<std::size_t> lags = usual_lags(tensor);
  if (tensor.size() > 1 << 12) lags.insert(most_correlated_lag(first, first, known.stride, std::size_t{1} << 17));
  for (const std::size_t lag : lags) {
    for (const int phase : {0, 1}) examine(ElementPairs::throughout(lag, phase));
  }
  for (std::size_t axis = 0; axis < tensor.rank; ++axis) {
    const std::vector<Outcomes> slabs = slabs_of(sample, axis);
    for (const std::size_t one :
         slabs.size() < 2 ? std::vector<std::size_t>{} : std::vector{std::size_t{0}, slabs.size() - 1}) {
      if (const auto [score, other] = likest_slab(slabs, one); score >= suspicious_table)
        examine(ElementPairs::of_slabs(tensor, axis, one, other));
    }
  }
  if (!suspects.empty() || known.period != 0 || known.stride > 1) return suspects;
  RunIndex index(tensor.size());
  index.add(0, first);
  if (!index.leads().empty())
    examine(ElementPairs::of_lead(*std::ranges::max_element(index.leads(), {}, &RunIndex::Lead::runs)));
  return suspects;
}

}  // namespace sraudit
