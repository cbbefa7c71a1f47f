#pragma once

#include <sraudit/properties/run/prober.hpp>

/// Names the fault behind a stray result, from that result and the others in the ledger.
namespace sraudit {

struct StrayCause {
  Cause id = "wrong-result";
  /// Completes "the kernel ...".
  std::string text;
  /// As in a Finding.
  std::string fix;
  std::string accept;
};

StrayCause cause_of(const CastCases& cases, const Stray& stray);

/// Whether a stretch's wrong probabilities come of a flush or an early limit that a stray result's finding names.
bool is_explained_by_strays(const CastCases& cases, const Measurement& measurement);

}  // namespace sraudit
