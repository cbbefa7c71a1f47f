#pragma once

#include <sraudit/properties/ledger/observations.hpp>
#include <sraudit/properties/run/prober.hpp>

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

/// Enters complete counts in a ledger. The inputs of a unit must come in order, so that a gap's mean can be added up.
class CountEntry {
 public:
  /// A gap with more inputs than a unit is added up in `gap_sums` instead.
  CountEntry(const CastSession& session, Ledger& ledger, std::uint64_t unit_length,
             std::map<InputPlace, GapSum>& gap_sums)
      : session_(session), ledger_(ledger), unit_length_(unit_length), long_gaps_(gap_sums) {}

  /// `mirror` starts at the negative of the first input. It is compared with, and not entered.
  void enter(const Counted& counted, const std::optional<Counted>& mirror);

 private:
  const CastSession& session_;
  Ledger& ledger_;
  std::uint64_t unit_length_;
  std::map<InputPlace, GapSum>& long_gaps_;
  /// The words that went up so far in the current gap of each sign.
  std::array<Wide, 2> gap_sums_{};
};

/// Enters all that an enumeration observed in the session's ledger, but for the gaps and inputs that it did not finish.
void enter_enumerated(CastSession& session, Observations observed, std::uint64_t unit_length);

}  // namespace sraudit
