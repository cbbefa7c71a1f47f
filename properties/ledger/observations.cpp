#include <sraudit/properties/ledger/observations.hpp>

#include <sraudit/adapters/mix.hpp>
#include <utility>

namespace sraudit {

void Mismatches::add(const Stray& mismatch) {
  // Ordered by a hash, so that those kept are spread over the stretch.
  const auto key = [](const Stray& one) {
    return std::tuple(mix(one.probe.index + 1), one.source.word, one.source.seed, one.source.lane, one.y);
  };
  kept.insert(std::ranges::upper_bound(kept, key(mismatch), {}, key), mismatch);
  if (kept.size() > most) {
    kept.pop_back();
    dropped = true;
  }
}

void WordCounts::merge(const WordCounts& other) {
  words += other.words;
  ups.resize(other.ups.size());
  astray.resize(other.astray.size());
  std::ranges::transform(ups, other.ups, ups.begin(), std::plus());
  std::ranges::transform(astray, other.astray, astray.begin(),
                         [](std::uint8_t mine, std::uint8_t theirs) { return std::max(mine, theirs); });
}

void Observations::merge(const Observations& other) {
  for (const auto& [stretch, record] : other.records) records[stretch].merge(record);
  for (const auto& [stretch, theirs] : other.mismatches) {
    Mismatches& mine = mismatches[stretch];
    for (const Stray& mismatch : theirs.kept) mine.add(mismatch);
    mine.dropped = mine.dropped || theirs.dropped;
  }
  for (const auto& [gap, theirs] : other.gap_sums) {
    GapSum& mine = gap_sums[gap];
    mine = {mine.ups + theirs.ups, mine.inputs + theirs.inputs};
  }
  for (const auto& [first, counts] : other.word_counts) word_counts[first].merge(counts);
}

void Observations::drain(Ledger& ledger, const std::set<std::size_t>& stretches) {
  for (const std::size_t stretch : stretches) records[stretch].merge(std::exchange(ledger[stretch], {}));
}

}  // namespace sraudit
