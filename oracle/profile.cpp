#include <sraudit/oracle/profile.hpp>

namespace sraudit {

Profile profile(const Neighbors& gap, FiniteRule rule, std::uint64_t r) {
  const Wide needed = (Wide{1} << rule.bits) - r;
  // k changes only at multiples of half a step, so walk the quarter steps from needed - 1 up: an even one is such a
  // multiple, and an odd one stands for everything between two of them.
  Wide quarters = 4 * (needed - 1);
  while (round_count<Wide>(rule.rule, quarters >> 2, quarters >> 1 & 1, quarters & 1) < needed) ++quarters;
  const Rational distance = Rational::dyadic(static_cast<SignedWide>(quarters >> 1), -rule.bits - 1) * (gap.b - gap.a);
  return {gap.a < 0 ? gap.b - distance : gap.a + distance, quarters % 2 == 0};
}

std::optional<Rational> first_input(const Neighbors& gap, const Profile& profile, const Format& source) {
  const bool negative = gap.a < 0;
  const Rational threshold = profile.threshold.abs();
  Wide rank = source.floor_rank(threshold);
  if (rank > source.largest_rank(negative)) return std::nullopt;
  if (!profile.inclusive || source.magnitude(static_cast<Rank>(rank)) < threshold) ++rank;
  if (rank > source.largest_rank(negative)) return std::nullopt;
  const Rational first = source.magnitude(static_cast<Rank>(rank)) * (negative ? -1 : 1);
  return first >= gap.a && first <= gap.b ? std::optional(first) : std::nullopt;
}

}  // namespace sraudit
