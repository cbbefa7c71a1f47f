#include <sraudit/properties/capture/rows/reuse.hpp>

#include <cmath>
#include <numeric>
#include <utility>

namespace sraudit {
namespace {

/// What tables of 31 MB and of 8 MB hold.
constexpr std::size_t most_claims = 1'720'000;
constexpr std::size_t most_claims_by_input = 430'000;

}  // namespace

std::optional<bool> DrawClaims::claim(Table& table, std::size_t room, std::uint64_t stream, const Row& row) const {
  const auto entry = [&](std::uint64_t key, std::uint64_t initial) -> std::uint64_t* {
    const auto found = table.size() < room ? table.try_emplace(key, initial).first : table.find(key);
    return found == table.end() ? nullptr : &found->second;
  };
  // A kernel may skip draws, so two calls with one seed can share them at different places.
  if (randomness_.has_seed() && columns_.call && !(randomness_.has_offset && columns_.index)) {
    const std::uint64_t* owner = entry(mix(~stream), row.call);
    if (owner == nullptr) return std::nullopt;
    if (*owner != row.call || !columns_.index) return *owner == row.call;
  }
  const std::uint64_t place = row.offset + (columns_.index ? row.index : 0);
  std::uint64_t* taken = entry(mix(mix(stream) + place / 64), 0);
  if (taken == nullptr) return std::nullopt;
  const std::uint64_t bit = std::uint64_t{1} << place % 64;
  return (std::exchange(*taken, *taken | bit) & bit) == 0;
}

Freshness DrawClaims::claim(const Row& row) {
  if (!randomness_.has_seed() && !(columns_.call && columns_.index)) return Freshness::fresh;
  const std::uint64_t stream = randomness_.has_seed() ? row.seed & low_mask(randomness_.bits) : row.call;
  const std::optional<bool> is_fresh = claim(all_, most_claims, stream, row);
  if (!is_fresh) return ++unkept_, Freshness::reused;
  if (*is_fresh) return Freshness::fresh;
  return claim(by_input_, most_claims_by_input, mix(stream) + row.x, row).value_or(false) ? Freshness::fresh_for_input
                                                                                          : Freshness::reused;
}

bool looks_uniform(std::span<const std::uint32_t> counts, double first_weight) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  if (total < 256) return false;
  const auto freedom = static_cast<double>(counts.size() - 1);
  double chi_square = 0;
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    const double due = total * (bin == 0 ? first_weight : 1) / (freedom + first_weight);
    if (due > 0) chi_square += (counts[bin] - due) * (counts[bin] - due) / due;
  }
  return chi_square < freedom + 5 * std::sqrt(2 * freedom) + 16;
}

WordSpread::WordSpread(int word_bits)
    : word_bits_(word_bits),
      corner_changes_(word_bits >= 28   ? 2
                      : word_bits >= 12 ? 0
                                        : -1) {}

double WordSpread::slack() const {
  const int corners = corner_changes_ < 0 ? 0 : corner_changes_ == 0 ? 2 : 2 + word_bits_ * (word_bits_ - 1);
  return corners / (std::ldexp(1, word_bits_) - corners);
}

unsigned WordSpread::drawn_groups() const {
  unsigned drawn = 0;
  for (std::size_t group = 0; group < counts_.size(); ++group) {
    bool is_even = true;
    for (int byte = 0; 8 * byte < word_bits_; ++byte) {
      const std::size_t values = std::size_t{1} << std::min(8, word_bits_ - 8 * byte);
      is_even = is_even && looks_uniform(std::span(counts_.at(group).at(byte)).first(values));
    }
    drawn |= is_even ? 1U << group : 0;
  }
  return drawn;
}

}  // namespace sraudit
