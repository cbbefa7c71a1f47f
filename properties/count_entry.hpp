#pragma once

#include <sraudit/properties/session.hpp>

namespace sraudit {

/// Consecutive inputs of one stretch, each run with every word.
struct Counted {
  std::size_t stretch = 0;
  std::uint64_t first = 0;
  std::size_t size = 0;
  /// For each input, how many words went up.
  Column ups;
  /// For each input, whether it gave a stray result. It has no data if none did.
  Column astray;
};

/// How many inputs from `index` on share a gap, up to `most`.
std::size_t gap_run(const Stretch& in, std::uint64_t index, std::size_t most);

/// Enters complete counts in a ledger. The inputs of a gap must come in order, so that its mean can be added up.
class CountEntry {
 public:
  CountEntry(const Session& session, Ledger& ledger) : session_(session), ledger_(ledger) {}

  /// `mirror` starts at the negative of the first input. It is compared with, and not entered.
  void enter(const Counted& counted, const std::optional<Counted>& mirror);

 private:
  const Session& session_;
  Ledger& ledger_;
  /// The words that went up so far in the current gap of each sign.
  std::array<Wide, 2> gap_sums_{};
};

}  // namespace sraudit
