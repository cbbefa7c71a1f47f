#pragma once

#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// Adds to `session.card.figures`, from the ledger and about 2^22 further evaluations at most. Of what it sees only
/// stray results are judged. It makes fewer figures where the budget is nearly spent.
void gather_figures(CastSession& session);

/// The parts of it. Each makes about `allowance` evaluations at most, and may write to the ledger.
void add_gap_figures(CastSession& session, std::uint64_t allowance);
void add_error_map(CastSession& session, std::uint64_t allowance);
void add_dependence_figures(CastSession& session, std::uint64_t allowance);

/// The digits that a plot can show, which keeps a result's JSON small.
double plotted(double value);

}  // namespace sraudit
