#include <sraudit/properties/capture/probability/counts.hpp>

#include <boost/unordered/unordered_flat_set.hpp>
#include <cmath>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

/// What a table of 63 MB holds, which is every word of 10^8 rows.
constexpr std::size_t most_blocks = 1'720'000;

}  // namespace

CapturedWords::CapturedWords(CastCases& cases, std::size_t sharers)
    : cases_(cases),
      locate_(cases.cast),
      bits_(cases.signature.randomness.bits),
      is_declared_(cases.declared_layout(false) != nullptr),
      share_of_word_(std::ldexp(1, -bits_)),
      room_(most_blocks / std::bit_ceil(sharers)),
      sparse_room_(room_ / 9) {}

bool CapturedWords::add(const RoundedRow& seen) {
  if (seen.doubt.is_blurred) doubt_ = std::max(doubt_.value_or(0), seen.doubt.chance);
  // One word is enough to refute a probability of 0 or 1.
  const bool is_unlikely = (seen.is_up() ? seen.chance : 1 - seen.chance) <= share_of_word_;
  if (is_unlikely && seen.outcome != Outcome::stray && !is_declared_) bound(seen.probe, seen.is_up() ? 1 : 0, 1);

  const Key key{seen.row.x, seen.row.word >> 6};
  // Words that hardly ever share a block are unlikely to complete an input, and a large table is slow.
  if (blocks_.size() == sparse_room_ && words_ < sparse_room_ + sparse_room_ / 64) thin_out();
  if (blocks_.size() == room_ && !is_full_ && !blocks_.contains(key)) {
    retire(false);
    is_full_ = blocks_.size() > room_ / 4 * 3;
  }
  const auto found = blocks_.size() < room_ ? blocks_.try_emplace(key).first : blocks_.find(key);
  if (found == blocks_.end()) return ++unkept_, true;

  Block& block = found->second;
  const std::uint64_t bit = std::uint64_t{1} << seen.row.word % 64;
  const Block own{seen.outcome != Outcome::up ? bit : 0, seen.outcome != Outcome::down ? bit : 0};
  if ((block.seen() & bit) == 0) {
    ++words_;
    block.down |= own.down;
    block.up |= own.up;
    return true;
  }
  // Inputs that print alike need not give one result.
  if (seen.doubt.is_blurred) return false;
  has_repeats_ = true;
  const bool was_stray = (block.down & block.up & bit) != 0;
  if (!was_stray && ((block.down & bit) != own.down || (block.up & bit) != own.up)) {
    blame_unrepeatable(cases_, cases_.card, {seen.probe, source_of(seen.row), seen.row.y},
                       (block.up & bit) != 0 ? seen.probe.up : seen.probe.down);
  }
  return false;
}

void CapturedWords::thin_out() {
  boost::unordered_flat_set<Code> once;
  boost::unordered_flat_set<Code> again;
  for (const auto& [key, block] : blocks_) {
    if (!once.insert(key.first).second) again.insert(key.first);
  }
  const std::size_t room_for_inputs = shift_down(room_, std::max(bits_ - 6, 0));
  sparse_room_ = ~std::size_t{0};
  if (once.size() <= room_for_inputs && !is_declared_) return;
  decltype(blocks_) kept;
  for (const auto& [key, block] : blocks_) {
    if (again.contains(key.first) || mix(key.first) % 32 == 0) kept.emplace(key, block);
  }
  unkept_ += blocks_.size() - kept.size();
  blocks_ = std::move(kept);
  room_ = blocks_.size();
  is_full_ = true;
}

void CapturedWords::finish() {
  if (cases_.card[CheckId::batch].failed()) {
    for (const std::size_t stretch : cases_.scope) cases_.ledger.forget_counts(stretch);
    has_incomplete_ = true;
    has_mirrors_ = has_gaps_ = false;
  } else {
    retire(true);
    for (const auto& [stretch, bounded] : bounds_) {
      if (!breaks(cases_.ledger[stretch].worst, cases_.reference.tolerance)) cases_.ledger.record(bounded);
    }
  }
  blocks_ = decltype(blocks_)();
}

void CapturedWords::retire(bool is_last) {
  // Sorting is the slow part, so a rough count first sets aside inputs with too few words to tell anything.
  constexpr int rough_bits = 21;
  const int least = bits_ <= 8 ? 1 : 8;
  std::vector<std::uint8_t> rough(std::size_t{1}
                                  << std::min(rough_bits, static_cast<int>(std::bit_width(blocks_.size())) + 1));
  const auto rough_of = [&](Code x) -> std::uint8_t& { return rough[mix(x) & (rough.size() - 1)]; };
  std::uint64_t words = 0;
  for (const auto& [key, block] : blocks_) {
    words += std::popcount(block.seen());
    rough_of(key.first) = static_cast<std::uint8_t>(std::min(rough_of(key.first) + std::popcount(block.seen()), least));
  }
  is_dense_ = 2 * words > blocks_.size() << std::min(bits_, 6);
  if (!is_last && !is_dense_) return;

  std::vector<const decltype(blocks_)::value_type*> sorted;
  for (const auto& entry : blocks_) {
    if (rough_of(entry.first.first) == least) sorted.push_back(&entry);
  }
  has_incomplete_ = is_last && sorted.size() < blocks_.size();
  std::ranges::sort(sorted, {}, [](const auto* entry) { return entry->first.first; });
  for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
    const Code x = sorted[first]->first.first;
    std::uint64_t seen = 0;
    std::uint64_t ups = 0;
    std::uint64_t strays = 0;
    for (; end < sorted.size() && sorted[end]->first.first == x; ++end) {
      const Block& block = sorted[end]->second;
      seen += std::popcount(block.seen());
      ups += std::popcount(block.up & ~block.down);
      strays += std::popcount(block.up & block.down);
    }
    if (seen > low_mask(bits_)) {
      ++complete_;
      doubt_ ? bound(locate_(x), ups, seen - strays) : count(locate_(x), ups, strays > 0);
      for (std::size_t i = first; i < end && !is_last; ++i) blocks_.erase(Key(sorted[i]->first));
    } else if (is_last) {
      has_incomplete_ = true;
      if (!is_declared_) bound(locate_(x), ups, seen - strays);
    }
  }
}

void CapturedWords::bound(const Probe& probe, std::uint64_t ups, std::uint64_t words) {
  const Fixed doubt = doubt_ ? to_fixed(*doubt_) : 0;
  const Fixed least = std::max<Fixed>(fixed_share(ups, bits_) - doubt, 0);
  const Fixed most = std::min(certain - fixed_share(words - ups, bits_) + doubt, certain);
  const Fixed due = cases_.reference.probability(cases_.cast.of(probe).negative, probe.at);
  if (due >= least && due <= most) return;
  const Measurement bounded = cases_.ledger.measure(probe.stretch, probe.index, std::clamp(due, least, most),
                                                    Sample{ups, words, {to_double(least), to_double(most)}});
  if (!breaks(bounded, cases_.reference.tolerance)) return;
  Measurement& kept = bounds_.try_emplace(probe.stretch, bounded).first->second;
  if (magnitude(bounded.error) > magnitude(kept.error)) kept = bounded;
}

void CapturedWords::count(const Probe& probe, std::uint64_t ups, bool astray) {
  Ledger& ledger = cases_.ledger;
  const Stretch& in = cases_.cast.of(probe);
  const Fixed up = fixed_share(ups, bits_);
  ledger.count(probe.stretch, probe.index, 1, up, astray);
  const std::size_t most_waiting = std::max<std::size_t>(room_ / 8, 4096);

  if (const auto mirror = in.mirror ? unmirrored_.find({*in.mirror, probe.index}) : unmirrored_.end();
      mirror != unmirrored_.end()) {
    has_mirrors_ = true;
    ledger.compare(ledger.measure(probe.stretch, probe.index, up),
                   ledger.measure(*in.mirror, probe.index, fixed_share(mirror->second, bits_)));
    unmirrored_.erase(mirror);
  } else if (in.mirror && unmirrored_.size() < most_waiting) {
    unmirrored_.emplace(Key{probe.stretch, probe.index}, ups);
  }

  // An input that was forgotten can come again, and must not stand in for another.
  const Key gap{probe.stretch, in.gap_of(probe.index)};
  if (in.whole_gaps() == 0 || (gaps_.size() >= most_waiting && !gaps_.contains(gap))) return;
  GapSums& own = gaps_[gap];
  own.ups += ups;
  own.places += probe.at.remainder;
  if (++own.inputs != low_mask(in.dropped)) return;
  if (own.places == own.inputs << (in.dropped - 1)) {
    has_gaps_ = true;
    ledger.record_gap(
        ledger.measure_gap(probe.stretch, probe.index - probe.at.remainder, fixed_share(own.ups, bits_ + in.dropped)));
  }
  gaps_.erase(gap);
}

}  // namespace sraudit
