#pragma once

#include <sraudit/properties/capture/rows/row.hpp>
#include <sraudit/properties/contract/conformance.hpp>

namespace sraudit {

/// The known contracts that every row so far agrees with.
class CaptureMatches {
 public:
  explicit CaptureMatches(const Signature& signature);

  void add(const Row& row, int slot, const RowDraw& draw);
  /// None, unless a right kernel of another design would hardly have given the same rows.
  std::vector<std::string> names() const;

 private:
  void weigh(const Row& row);

  const Signature& signature_;
  std::vector<Conformance> left_;
  std::set<std::pair<Code, std::uint64_t>> weighed_;
  /// -ln of the chance that ideal SR gives those rows' results.
  double surprise_ = 0;
};

}  // namespace sraudit
