#include <sraudit/properties/exhaustive/count_entry.hpp>

#include <ranges>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit {
namespace {

/// How many inputs from the `done`-th on were counted alike, up to `most`.
std::size_t equal_run(const Counted& counted, std::size_t done, std::size_t most) {
  const auto run = [&](Column column, std::size_t size) {
    return simd::run_length(column.from(static_cast<std::ptrdiff_t>(done)), size);
  };
  const std::size_t size = run(counted.ups, most);
  return counted.astray.data == nullptr ? size : run(counted.astray, size);
}

}  // namespace

std::size_t gap_run(const Stretch& in, std::uint64_t index, std::size_t most) {
  return in.has_gaps() ? std::min<std::uint64_t>(most - 1, low_mask(in.dropped) - in.position(index).remainder) + 1
                       : most;
}

void CountEntry::enter(const Counted& counted, const std::optional<Counted>& mirror) {
  const Stretch& in = session_.cast[counted.stretch];
  if (!in.inexact()) return;
  const int word_bits = session_.signature.randomness.bits;
  for (std::size_t done = 0, size = 0; done < counted.size; done += size) {
    const std::uint64_t index = counted.first + done;
    const Position at = in.position(index);
    size = 1;
    if (at.remainder == 0) continue;
    size = equal_run(counted, done, gap_run(in, index, counted.size - done));
    const bool has_mirror = mirror && done < mirror->size;
    if (has_mirror) size = equal_run(*mirror, done, std::min(size, mirror->size - done));

    const std::uint64_t ups = counted.ups.get(done);
    const Fixed up = fixed_share(ups, word_bits);
    ledger_.count(counted.stretch, index, size, up, counted.astray.data != nullptr && counted.astray.get(done) != 0);
    for (const std::uint64_t end : {index, index + size - 1}) {
      if (!has_mirror) break;
      const Fixed other = fixed_share(mirror->ups.get(done), word_bits);
      if (other != up || session_.reference.rule)
        ledger_.compare(ledger_.measure(counted.stretch, end, up), ledger_.measure(mirror->stretch, end, other));
    }

    if (in.whole_gaps() == 0) continue;
    if (low_mask(in.dropped) >= unit_length_) {
      GapSum& part = long_gaps_[{counted.stretch, index - at.remainder}];
      part = {part.ups + Wide{ups} * size, part.inputs + size};
      continue;
    }
    Wide& sum = gap_sums_.at(in.negative ? 1 : 0);
    sum = (at.remainder == 1 ? 0 : sum) + Wide{ups} * size;
    if (at.remainder + size - 1 == low_mask(in.dropped)) {
      ledger_.record_gap(
          ledger_.measure_gap(counted.stretch, index - at.remainder, fixed_share(sum, word_bits + in.dropped)));
    }
  }
}

void enter_enumerated(CastSession& session, Observations observed, std::uint64_t unit_length) {
  Ledger& ledger = session.ledger;
  const int word_bits = session.signature.randomness.bits;
  for (const auto& [stretch, record] : observed.records) ledger[stretch].merge(record);

  const auto finished = [&](std::size_t stretch, std::uint64_t first) -> std::optional<Counted> {
    const auto found = observed.word_counts.find({stretch, first});
    if (found == observed.word_counts.end() || found->second.words - 1 != low_mask(word_bits)) return std::nullopt;
    WordCounts& counts = found->second;
    return Counted{stretch,
                   first,
                   counts.ups.size(),
                   {reinterpret_cast<std::byte*>(counts.ups.data()), sizeof(std::uint64_t)},
                   {reinterpret_cast<std::byte*>(counts.astray.data()), 1}};
  };
  CountEntry entry(session, ledger, unit_length, observed.gap_sums);
  for (const auto& [stretch, first] : observed.word_counts | std::views::keys) {
    const Stretch& in = session.cast[stretch];
    if (const auto counted = finished(stretch, first))
      entry.enter(*counted, in.mirror && !in.negative ? finished(*in.mirror, first) : std::nullopt);
  }

  for (const auto& [gap, sum] : observed.gap_sums) {
    const int dropped = session.cast[gap.first].dropped;
    if (sum.inputs == low_mask(dropped))
      ledger.record_gap(ledger.measure_gap(gap.first, gap.second, fixed_share(sum.ups, word_bits + dropped)));
  }
}

}  // namespace sraudit
