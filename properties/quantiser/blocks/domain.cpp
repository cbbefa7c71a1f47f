#include <sraudit/properties/quantiser/blocks/domain.hpp>

#include <sraudit/properties/contract/ranges.hpp>

namespace sraudit::quantiser {

Domain::Domain(const Format& format, const std::optional<MagnitudeRange>& range, Rank first)
    : format_(format), is_declared_(range.has_value()) {
  const RankRange ranks(format, range);
  const Rank low = std::max(ranks.least, first);
  const Rank high = std::min(ranks.most, format.largest_rank());
  require(low <= high && high > 0,
          format.name + " has no value but zero in that range to give the quantiser: widen it");
  least_ = real_of(format, format.encode(false, low));
  most_ = real_of(format, format.encode(false, high));
}

std::pair<int, int> Domain::binades(int low, int high) const {
  if (!is_declared_) return {low, high};
  const int top = std::ilogb(most_);
  const int bottom = least_ == 0 ? std::min(low, top) : std::ilogb(least_);
  return {std::clamp(low, bottom, top), std::clamp(high, bottom, top)};
}

}  // namespace sraudit::quantiser
