#pragma once

#include <sraudit/properties/capture/dependence/bets.hpp>
#include <sraudit/properties/capture/dependence/copies.hpp>

namespace sraudit {

/// Words the findings about a capture's calls.
class CallFindings {
 public:
  /// With `is_file_order`, an index is a row's place in the capture.
  CallFindings(const CastCases& cases, RowColumns columns, bool is_file_order = false)
      : cases_(cases), columns_(columns), is_file_order_(is_file_order) {}

  Finding conflict(const CapturedCalls::Conflict& rows, Cause cause, std::string message) const;
  Finding lost(const Bet& bet, const CapturedCalls& calls, double log_p) const;
  Finding copied(const CapturedCopy& copy) const;

 private:
  std::string message_in_file(const Bet& bet) const;
  std::string place(const CapturedCalls::Element& one) const;
  Witness witness(const CapturedCalls::Element& one) const;

  const CastCases& cases_;
  RowColumns columns_;
  bool is_file_order_;
};

}  // namespace sraudit
