#include <sraudit/properties/capture/rows/repeats.hpp>

#include <cmath>
#include <numeric>
#include <sraudit/stats/binomial.hpp>
#include <utility>

namespace sraudit {
namespace {

constexpr std::size_t most_sampled = 100'000;

}  // namespace

template <class Count>
Count* RowRepeats::HashSample<Count>::find(std::uint64_t hash) {
  while (counts.size() >= most_sampled) {
    limit /= 2;
    boost::unordered::erase_if(counts, [&](const auto& entry) { return entry.first > limit; });
  }
  return hash > limit ? nullptr : &counts[hash];
}

void RowRepeats::Unanimity::add(const Alike& set) {
  if (set.rows < 2) return;
  Octave& own = octaves_.at(std::bit_width(set.rows));
  ++own.sets;
  for (const bool is_up : {false, true}) {
    const double chance = is_up ? set.chance : 1.0 - set.chance;
    const double due = std::pow(chance, set.rows);
    const bool is_seen = set.ups == (is_up ? set.rows : 0);
    const bool is_positive = is_up != set.is_negative;
    const bool is_odd = is_up != set.is_odd;
    const std::array<bool, kinds> is_of{is_up, !is_up, is_positive, !is_positive, is_odd, !is_odd, chance <= 0.5, true};
    for (std::size_t kind = 0; kind < kinds; ++kind) {
      if (is_of.at(kind)) own.seen.at(kind) += is_seen ? 1 : 0, own.due.at(kind) += due;
    }
    if (!is_seen) continue;
    own.largest = std::max(own.largest, set.rows);
    if (own.lead == 0) own.usual = set.rows;
    own.usual == set.rows ? ++own.lead : --own.lead;
  }
}

void RowRepeats::Unanimity::enter(Repeats& repeats, double log_level) const {
  std::uint64_t fullest = 0;
  std::uint32_t largest = 0;
  for (const Octave& own : octaves_) {
    const auto surprise = [&](std::size_t kind) {
      const double due = std::min(own.due.at(kind) / static_cast<double>(own.sets), 1.0);
      return stats::surprise(own.seen.at(kind), own.sets, {0, due});
    };
    if (own.sets == 0) continue;
    // An input that came twice before it was copied is in a larger set.
    if (surprise(kinds - 1) > 3) largest = own.largest;
    bool is_copied = surprise(kinds - 1) > std::log(static_cast<double>(octaves_.size())) - log_level;
    for (std::size_t kind = 0; kind < kinds; ++kind)
      is_copied = is_copied && own.seen.at(kind) >= 2 && surprise(kind) > 2;
    if (!is_copied || own.seen.back() <= fullest) continue;
    fullest = own.seen.back();
    repeats.usual = own.usual;
  }
  if (fullest == 0) return;
  repeats.most = std::max<double>(repeats.most, largest);
  repeats.is_of_inputs = true;
}

void RowRepeats::add(const Row& row, std::uint64_t origin, const RowDraw& draw) {
  const bool is_up = draw.outcome == Outcome::up;
  const std::uint64_t key = mix(origin + row.x);
  const auto enter = [&](Alike& set) {
    if (set.rows == 0) set = {0, 0, static_cast<float>(draw.chance), draw.in->negative, draw.lower % 2 != 0};
    if (set.rows != ~std::uint32_t{0}) ++set.rows, set.ups += static_cast<unsigned>(is_up);
  };
  if (Alike* set = sets_.find(key)) enter(*set);
  if (std::exchange(run_key_, key) != key) {
    if (run_.rows > 1) runs_.add(run_);
    run_.rows = 0;
  }
  enter(run_);
  add_to_window(key, is_up, is_up == (draw.chance <= 0.5));
  if (!has_varied_origin_ && first_inputs_.size() < 4096)
    has_varied_origin_ = first_inputs_.try_emplace(origin, row.x).first->second != row.x;
}

void RowRepeats::add_to_window(std::uint64_t row, bool is_up, bool is_far) {
  constexpr std::uint64_t base = 0x9e3779b97f4a7c15;
  constexpr std::uint64_t base_to_the_window = [] {
    std::uint64_t power = 1;
    for (std::size_t i = 0; i < window; ++i) power *= base;
    return power;
  }();
  const bool has_changed = std::exchange(was_up_, is_up) != is_up;
  const std::uint64_t own = mix(row + static_cast<unsigned>(is_up)) << 2 | static_cast<unsigned>(has_changed) << 1 |
                            static_cast<unsigned>(is_far);
  const std::uint64_t leaving = std::exchange(last_[rows_++ % window], own);
  window_hash_ = window_hash_ * base + own - leaving * base_to_the_window;
  changes_ += (own >> 1 & 1) - (leaving >> 1 & 1);
  far_ += (own & 1) - (leaving & 1);
  // Such a window is too unlikely to come twice by chance, also where a few rows share each draw.
  if (changes_ < 48 || far_ < 32) return;
  if (std::uint32_t* count = windows_.find(mix(window_hash_))) ++*count;
}

/// Whole copies multiply how often each input goes up and down, in any order.
void RowRepeats::enter_common_factor(Repeats& repeats, double log_level) const {
  std::uint32_t factor = 0;
  double mixed = 0;
  for (const auto& [key, set] : sets_.counts) {
    factor = std::gcd(factor, std::gcd(set.ups, set.rows));
    mixed += set.ups % set.rows == 0 ? 0 : 1;
  }
  if (mixed == 0) return;
  repeats.most = std::max<double>(repeats.most, factor);
  if (-mixed * std::log(factor) < log_level) repeats.usual = factor;
}

Repeats RowRepeats::judge(bool is_sorted, double log_level) const {
  Repeats repeats;
  if (!is_sorted) {
    std::map<std::uint32_t, std::uint64_t> by_count;
    for (const auto& [hash, count] : windows_.counts) {
      if (count > 1) ++by_count[count];
    }
    // A window that spans the joint of two copies comes once less.
    if (!by_count.empty()) {
      const auto usual = std::ranges::max_element(by_count, {}, [](const auto& entry) { return entry.second; });
      repeats = {by_count.rbegin()->first + 1.0, usual->first, true};
    }
  }
  // A call of one input, whose rows all have one result, shares a draw.
  if (has_varied_origin_) {
    if (!is_sorted) runs_.enter(repeats, log_level);
    Unanimity all;
    for (const auto& [key, set] : sets_.counts) all.add(set);
    all.enter(repeats, log_level);
  }
  enter_common_factor(repeats, log_level);
  return repeats;
}

}  // namespace sraudit
