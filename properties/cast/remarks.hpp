#pragma once

#include <sraudit/properties/run/prober.hpp>

/// What an audit reports without judging it.
namespace sraudit {

/// Less than a gap past the largest value, the chance of overflowing is only reported.
void report_overflow_chance(CastSession& session);

/// What an input below an unsigned format's range gives is only reported, unless it is declared.
void report_below_range(CastSession& session);

/// Shared draws bound nothing, yet a reader should see a kernel that hardly ever goes up.
void report_frequencies(CastSession& session);

/// A sample cannot tell an error of just the tolerance from a smaller one, so a named rule can pass that would not if
/// counted.
void note_borderline(CastSession& session);

}  // namespace sraudit
