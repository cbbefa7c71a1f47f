#include <sraudit/properties/capture/probability/coarse.hpp>

namespace sraudit {
namespace {

constexpr std::size_t most_words = std::size_t{1} << 20;

}  // namespace

CoarseRows::CoarseRows(CastCases& cases, std::size_t sharers)
    : cases_(cases),
      room_(most_words / sharers),
      draws_(cases, sharers),
      spread_(cases.signature.randomness.bits),
      models_{WordModels(cases.signature.randomness.bits), WordModels(cases.signature.randomness.bits)} {}

void CoarseRows::add(const RoundedRow& seen, Freshness freshness) {
  if (cases_.signature.randomness.has_words()) {
    const Row& row = seen.row;
    models_.at(seen.in.region == Region::normal ? 0 : 1).add(seen);
    if (spread_.is_corner(row.word) || seen_.size() >= room_ || !seen_.insert(mix(mix(row.x) + row.word)).second) {
      freshness = Freshness::reused;
    } else {
      spread_.add(WordSpread::group_of(seen.in.region, seen.chance), row.word);
    }
  }
  draws_.add(seen, freshness);
}

void CoarseRows::judge(double copies) {
  const bool has_words = cases_.signature.randomness.has_words();
  DrawCounts::Trust trust =
      has_words ? DrawCounts::Trust::of_words(spread_, models_, cases_.reference) : DrawCounts::Trust{};
  trust.most_copies = copies;
  draws_.test_pools(trust);
}

}  // namespace sraudit
