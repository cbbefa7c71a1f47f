#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <sraudit/properties/capture/probability/draws.hpp>
#include <sraudit/properties/capture/rows/layouts.hpp>
#include <sraudit/properties/capture/rows/reuse.hpp>

namespace sraudit {

/// Rows whose inputs are known too roughly to count toward a pass. They still refute a probability that is off by
/// more than their doubt, and are pooled apart so that it dilutes no other row.
class CoarseRows {
 public:
  /// `sharers` such tables divide the memory.
  CoarseRows(CastCases& cases, std::size_t sharers);

  /// The outcome must not be stray. With words, the freshness is worked out here.
  void add(const RoundedRow& seen, Freshness freshness);
  /// Enters what fails in the cases. A row may be there `copies` times.
  void judge(double copies);

 private:
  const CastCases& cases_;
  std::size_t room_;
  DrawCounts draws_;
  WordSpread spread_;
  /// Within the normal range, and below it.
  std::array<WordModels, 2> models_;
  /// A hash of each input and word.
  boost::unordered_flat_set<std::uint64_t> seen_;
};

}  // namespace sraudit
