#pragma once

#include <sraudit/properties/run/prober.hpp>

/// A cast's checks turn its ledger into findings. They make no calls.
namespace sraudit {

/// A check's status in the scorecard, with what the ledger adds to it.
Status judged(const CastCases& cases, CheckId id);

/// The result as it stands. `prober` is null where no kernel ran. A check speaks only of the regions of the stretches
/// that `has_seen` admits, which by default are all in the scope.
Part summarize(const CastCases& cases, const Prober* prober,
               const std::function<bool(CheckId, std::size_t stretch)>& has_seen = {});

/// The parts of `judged`.
void judge_probability(const CastCases& cases, Status& status);
void judge_mean_bias(const CastCases& cases, Status& status);
void judge_symmetry(const CastCases& cases, Status& status);
void judge_overflow(const CastCases& cases, Status& status);
void judge_specials(const CastCases& cases, Status& status);

}  // namespace sraudit
