#pragma once

#include <sraudit/properties/capture_bets.hpp>

namespace sraudit {

/// Words the findings about a capture's calls.
class CallFindings {
 public:
  CallFindings(const Session& session, RowColumns columns) : session_(session), columns_(columns) {}

  Finding conflict(const CapturedCalls::Conflict& rows, std::string message) const;
  Finding lost(const Bet& bet, const CapturedCalls& calls, double log_p) const;

 private:
  std::string place(const CapturedCalls::Element& one) const;
  Witness witness(const CapturedCalls::Element& one) const;

  const Session& session_;
  RowColumns columns_;
};

}  // namespace sraudit
