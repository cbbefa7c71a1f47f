#include <fmt/ranges.h>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/tensor/suspects.hpp>

namespace sraudit {
namespace {

constexpr double suspicious_box = 15;

struct NamedBox {
  Box box;
  /// Empty for the whole tensor.
  std::string name;
};

stats::PairCounts beside_flat(const Outcomes& seen, const Cell& flat) {
  return stats::two_samples(seen.ups(), seen.size(), flat.ups, flat.draws);
}

/// On each axis, the slab that went up least often and the one that did most.
void add_extreme_slabs(const TensorSample& sample, std::vector<NamedBox>& boxes) {
  for (std::size_t axis = 0; const std::vector<std::uint64_t>& ups : sample.ups_by_slab()) {
    const auto [least, most] = std::ranges::minmax_element(ups);
    for (const std::size_t index : {least - ups.begin(), most - ups.begin()}) {
      if (ups.size() > 1)
        boxes.push_back({Box::slab(sample.tensor, axis, index), name_slab(sample.tensor, axis, index)});
    }
    ++axis;
  }
}

/// What whole tiles of each size leave over: on each of the last two axes, and on both.
void add_partial_tiles(const Tensor& tensor, std::vector<NamedBox>& boxes) {
  for (std::size_t side = 4; side <= 1024; side *= 2) {
    for (const unsigned axes : {1, 2, 3}) {
      Box box = Box::all_of(tensor);
      std::vector<std::string> ranges(tensor.rank, ":");
      for (std::size_t back = 0; back < std::min<std::size_t>(tensor.rank, 2); ++back) {
        const std::size_t axis = tensor.rank - 1 - back;
        if ((axes >> back & 1) == 0) continue;
        box.first[axis] = box.end[axis] - box.end[axis] % side;
        ranges[axis] = fmt::format("{}:", box.first[axis]);
      }
      const auto is_same = [&](const NamedBox& other) {
        return other.box.first == box.first && other.box.end == box.end;
      };
      if (box.size() > 0 && std::ranges::none_of(boxes, is_same))
        boxes.push_back({box, fmt::format("the part [{}]", fmt::join(ranges, ", "))});
    }
  }
}

/// One that went the same way in every call.
void add_stuck_element(const TensorSample& sample, std::vector<NamedBox>& boxes) {
  const Tensor& tensor = sample.tensor;
  for (std::size_t word = 0; sample.calls.size() >= 32 && 64 * word < tensor.size(); ++word) {
    std::uint64_t stuck = low_mask(static_cast<int>(std::min<std::size_t>(tensor.size() - 64 * word, 64)));
    for (const Outcomes& call : sample.calls) stuck &= ~(call.data()[word] ^ sample.calls.front().data()[word]);
    if (stuck == 0) continue;
    const std::size_t place = 64 * word + std::countr_zero(stuck);
    Box box{tensor.index_of(place), tensor.index_of(place)};
    for (std::size_t& end : box.end) ++end;
    return boxes.push_back({box, "element " + tensor.name_index(place)});
  }
}

Suspect box_suspect(Prober& prober, const Probe& input, const TensorSample& searched, const NamedBox& named,
                    double score) {
  const Tensor tensor = searched.tensor;
  const std::size_t calls = searched.calls.size() * static_cast<std::size_t>(std::clamp(100 / score, 1.0, 6.0));
  const auto fresh = [=, &prober] {
    const Outcomes seen = TensorSample(prober, tensor, input, calls).gather(named.box);
    Cell flat{.probe = input, .wanted = std::max<std::uint64_t>(2 * seen.size(), 4096) * cost_of_draw(prober)};
    draw(prober, {&flat, 1});
    return beside_flat(seen, flat);
  };
  // The part that is furthest off for its size is the nearest to the fault.
  const double size = static_cast<double>(std::min<std::size_t>(named.box.size() * searched.calls.size(), 1 << 20));
  return {
      2 + score / std::sqrt(size), [=](bool) { return stats::log_p_dependent(fresh()); },
      [=, &prober] {
        const stats::PairCounts table = fresh();
        const bool is_whole = named.name.empty();
        const bool is_stuck = table.both % table.first == 0;
        Finding finding{
            .cause = is_whole ? Cause("depends-on-shape") : Cause("unfair-position"),
            .message = is_whole ? tensor.name() + " is rounded otherwise than a flat array"
                                : fmt::format("{} of {} {}", named.name, tensor.name(),
                                              is_stuck ? "has no noise" : "is not fair"),
            .witness = witness_of(prober.cases, input),
            .expected = fmt::format("in flat calls {} went up in {} of {} draws", name_input(prober.cases, input),
                                    count_text(table.second - table.both), count_text(table.pairs - table.first)),
            .observed = fmt::format("there it went up in {} of {}", count_text(table.both), count_text(table.first)),
            .fix = "give every element a fresh draw and round it by the same rule, in every shape and partial tile"};
        place_in(finding, tensor, named.box.start(tensor));
        return finding;
      }};
}

}  // namespace

std::vector<Suspect> search_tensor_fairness(Prober& prober, const Cell& flat, const TensorSample& sample) {
  std::vector<NamedBox> boxes{{Box::all_of(sample.tensor)}};
  add_partial_tiles(sample.tensor, boxes);
  add_extreme_slabs(sample, boxes);
  add_stuck_element(sample, boxes);
  std::vector<Suspect> suspects;
  for (const NamedBox& named : boxes) {
    const Outcomes seen = sample.gather(named.box);
    const double score = stats::surprise(beside_flat(seen, flat)) / prober.independence().sharers(seen.size());
    if (score >= suspicious_box) suspects.push_back(box_suspect(prober, flat.probe, sample, named, score));
  }
  return suspects;
}

}  // namespace sraudit
