#include <sraudit/properties/capture/dependence/copies.hpp>

#include <cmath>
#include <sraudit/properties/dependence/reuse/schedule.hpp>

namespace sraudit {
namespace {

/// What 80 MB hold.
constexpr std::uint64_t most_runs = 1'720'000;
constexpr std::size_t most_stretches = std::size_t{1} << 17;

auto call_key(const CapturedCalls::Element& row) { return std::tie(row.call, row.seed, row.offset); }

}  // namespace

void CapturedRuns::add(const CapturedCalls& calls) {
  const auto rows = calls.elements();
  for (const CapturedCalls::Span& call : calls.calls()) {
    for (std::size_t first = call.first, end = first; first < call.end(); first = end = std::max(end, first + 1)) {
      while (end < call.end() && rows[end].x == rows[first].x && rows[end].outcome != Outcome::stray &&
             rows[end].index - rows[first].index == end - first)
        ++end;
      if (end - first < 128 || runs_ >= most_runs || stretches_.size() >= most_stretches) continue;
      Outcomes outcomes(end - first);
      for (std::size_t i = first; i < end; ++i) {
        if (rows[i].outcome == Outcome::up) outcomes.set(i - first);
      }
      const std::uint64_t runs = index_.add(static_cast<std::uint32_t>(stretches_.size()), outcomes);
      if (runs == 0) continue;
      runs_ += runs, rows_ += end - first;
      stretches_.push_back({rows[first], call.size, std::move(outcomes)});
    }
  }
}

std::optional<CapturedCopy> CapturedRuns::copy_of(const Lead& lead) const {
  const Stretch& one = stretches_[lead.earlier];
  const Stretch& other = stretches_[lead.later];
  const auto agrees = [&](std::uint64_t i) {
    return i < other.outcomes.size() && i - lead.shift < one.outcomes.size() &&
           other.outcomes[i] == one.outcomes[i - lead.shift];
  };
  std::uint64_t first = lead.first;
  while (agrees(first - 1)) --first;
  std::uint64_t size = 0;
  std::uint64_t ups = 0;
  for (; size < 1 << 16 && agrees(first + size); ++size) ups += other.outcomes[first + size] ? 1 : 0;

  const auto row_of = [](CapturedCalls::Element row, std::uint64_t further) {
    return row.index += further, row.line = further == 0 ? row.line : 0, row;
  };
  CapturedCopy copy{row_of(one.first, first - lead.shift), row_of(other.first, first),
                    call_key(one.first) == call_key(other.first), size};
  const auto& [earlier, later] = std::tie(copy.earlier, copy.later);
  // One seed has the same draws again, and a row that was filed twice is its own copy.
  const bool is_one_stream = randomness_.has_seed() && ((earlier.seed ^ later.seed) & low_mask(randomness_.bits)) == 0;
  if ((is_one_stream || copy.is_within_call) && earlier.offset + earlier.index == later.offset + later.index)
    return std::nullopt;
  if (is_one_stream && !copy.is_within_call && !randomness_.has_offset) return std::nullopt;
  if (copy.is_within_call && copy.later.index < copy.earlier.index) std::swap(copy.earlier, copy.later);
  // Under no probability are those outcomes likelier than under their own frequency. There are two places and a length.
  const double share = static_cast<double>(ups) / static_cast<double>(size);
  copy.log_p = static_cast<double>(size) * (share * std::log(share) + (1 - share) * std::log(1 - share)) +
               2 * std::log(static_cast<double>(rows_)) + 2 * std::log(static_cast<double>(size));
  return copy;
}

/// Both calls are among the few longest and start alike, or near seeds or the longest call meet where a thread's or a
/// tile's share would begin.
bool CapturedRuns::is_beyond_chance(const CapturedCopy& copy, const Lead& lead) const {
  constexpr std::ptrdiff_t few = 32;
  const auto [shorter, longer] = std::minmax(stretches_[lead.earlier].call_size, stretches_[lead.later].call_size);
  const auto count_of_at_least = [&](std::uint32_t size) {
    return std::ranges::count_if(stretches_,
                                 [&](const Stretch& one) { return one.call_size >= size && one.first.index == 0; });
  };
  const auto [low, high] = std::minmax(copy.earlier.seed, copy.later.seed);
  if (randomness_.has_offset && low == high) return true;
  const auto [near, far] = std::minmax(copy.earlier.index, copy.later.index);
  if (near == far) return count_of_at_least(shorter) <= few;
  const bool are_related =
      randomness_.has_seed() && high - low <= 2 * Schedule::seed_differences && stretches_.size() <= 1024;
  return (far - near) % std::max<std::uint64_t>(std::bit_floor(longer) / 32, 32) == 0 &&
         (are_related || count_of_at_least(longer) <= 1);
}

std::vector<CapturedCopy> CapturedRuns::copies() const {
  constexpr std::size_t most_tried = 256;
  std::vector<Lead> leads = index_.leads();
  std::ranges::stable_sort(leads, std::greater(), &Lead::runs);
  std::vector<std::pair<CapturedCopy, Lead>> found;
  std::uint64_t between = 0;
  // Calls that are related alike, and meet alike.
  std::map<std::pair<std::uint64_t, std::uint64_t>, int> votes;
  const auto relation = [](const CapturedCopy& copy) {
    return std::pair(copy.later.seed - copy.earlier.seed, copy.later.index - copy.earlier.index);
  };
  for (const Lead& lead : leads) {
    const auto copy = copy_of(lead);
    if (!copy) continue;
    found.emplace_back(*copy, lead);
    if (!copy->is_within_call) between += lead.runs, ++votes[relation(*copy)];
  }
  // Streams with 32 bits of state have about twice that share of their runs in common.
  const bool is_common =
      static_cast<double>(between) / static_cast<double>(runs_ + 1) >= 1.0 / 16 + 0x1p-30 * static_cast<double>(rows_);
  std::array<std::optional<CapturedCopy>, 2> best;
  std::size_t tried = 0;
  for (const auto& [copy, lead] : found) {
    auto& kept = best.at(copy.is_within_call ? 0 : 1);
    if (kept && kept->log_p <= copy.log_p) continue;
    if (copy.is_within_call || is_common || votes[relation(copy)] >= 3 ||
        (++tried <= most_tried && is_beyond_chance(copy, lead)))
      kept = copy;
  }
  std::vector<CapturedCopy> copies;
  for (const auto& copy : best) {
    if (copy) copies.push_back(*copy);
  }
  return copies;
}

}  // namespace sraudit
