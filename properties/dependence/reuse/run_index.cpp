#include <sraudit/properties/dependence/reuse/run_index.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

namespace sraudit {
namespace {

/// A run follows 1001010, which one place in 140 has. Near the ends of a call, where short runs are reused, 1001 and
/// any three will do.
constexpr std::size_t pattern_length = 7;
/// One also starts at each multiple of this. An index that wraps at a power of two may leave too few draws to have the
/// pattern anywhere.
constexpr std::size_t round_place = 1024;
constexpr std::size_t places_for_each_run = 120;
constexpr std::size_t dense_end = 384;
/// Fewer ups or downs than this would come again by chance.
constexpr int fewest_of_each = 12;
constexpr std::size_t most_leads = std::size_t{1} << 16;
constexpr int index_bits = 40;

bool is_telling(std::uint64_t run) { return std::abs(std::popcount(run) - 32) <= 32 - fewest_of_each; }

}  // namespace

struct RunIndex::Tables {
  /// The call and the index at which each run first came.
  boost::unordered_flat_map<std::uint64_t, std::uint64_t> places;
  boost::unordered_flat_map<std::pair<std::uint64_t, std::int64_t>, std::size_t> leads;
};

RunIndex::RunIndex(std::uint64_t outcomes) : tables_(std::make_unique<Tables>()) {
  tables_->places.reserve(outcomes / places_for_each_run);
}

RunIndex::~RunIndex() = default;

std::uint64_t RunIndex::add(std::uint32_t call, const Outcomes& outcomes, std::uint64_t first, std::uint64_t step) {
  constexpr std::size_t whole = pattern_length + 64;
  std::uint64_t runs = 0;
  std::uint64_t uncounted = 0;
  // Runs are gathered first, so that the table's cache misses overlap.
  std::vector<std::pair<std::uint64_t, std::size_t>> found;
  const auto file_found = [&] {
    for (const auto& [run, at] : found) file(run, call, first + (at + pattern_length) * step, 63 * step + 1);
    runs += found.size();
    found.clear();
  };
  for (std::size_t start = 0; start + whole <= outcomes.size(); start += 64) {
    const auto from = [&](std::size_t place) { return outcomes.window(start + place); };
    std::uint64_t matches = from(0) & ~from(1) & ~from(2) & from(3);
    if (start >= dense_end && start + dense_end < outcomes.size()) matches &= ~from(4) & from(5) & ~from(6);
    // It is not counted, since it can meet only its like.
    if (start % round_place == 0 && start > 0 && is_telling(from(0)))
      found.emplace_back(from(0), start - pattern_length), ++uncounted;
    for (; matches != 0; matches &= matches - 1) {
      const std::size_t at = start + std::countr_zero(matches);
      if (at + whole > outcomes.size()) break;
      const std::uint64_t run = outcomes.window(at + pattern_length);
      if (is_telling(run)) found.emplace_back(run, at);
    }
    if (found.size() >= 1024) file_found();
  }
  file_found();
  return runs - uncounted;
}

void RunIndex::file(std::uint64_t run, std::uint32_t call, std::uint64_t index, std::uint64_t size) {
  const auto [place, is_new] =
      tables_->places.try_emplace(run, std::uint64_t{call} << index_bits | (index & low_mask(index_bits)));
  if (is_new) return;
  const auto earlier = static_cast<std::uint32_t>(place->second >> index_bits);
  auto shift = static_cast<std::int64_t>((index & low_mask(index_bits)) - (place->second & low_mask(index_bits)));
  // A round place may follow the pattern too.
  if (earlier == call && shift == 0) return;
  // A call that is filed in several strands may have had the run further on.
  if (earlier == call && shift < 0) index -= shift, shift = -shift;
  const std::pair key(std::uint64_t{earlier} << 32 | call, shift);
  auto known = tables_->leads.find(key);
  if (known == tables_->leads.end()) {
    // A call that repeats itself without end must leave room for the later ones.
    const bool is_crowded = leads_.size() >= 64 && leads_[leads_.size() - 64].later == call;
    if (leads_.size() >= (is_crowded ? most_leads / 2 : most_leads)) return;
    known = tables_->leads.emplace(key, leads_.size()).first;
    leads_.push_back({earlier, call, shift, index, index});
  }
  Lead& lead = leads_[known->second];
  ++lead.runs;
  lead.first = std::min(lead.first, index);
  lead.end = std::max(lead.end, index + size);
}

}  // namespace sraudit
