#pragma once

#include <span>
#include <sraudit/properties/result.hpp>

namespace sraudit {

class Session;

/// A check turns what a session has seen into a verdict. It makes no calls.
struct CheckInfo {
  std::string_view id;
  std::string_view holds_when;
  Check (*judge)(const Session&);
};

/// In the order of CheckId.
std::span<const CheckInfo> all_checks();

Check judge_neighbors(const Session& session);
Check judge_exact_values(const Session& session);
Check judge_probability(const Session& session);
Check judge_mean_bias(const Session& session);
Check judge_variance(const Session& session);
Check judge_symmetry(const Session& session);
Check judge_overflow(const Session& session);
Check judge_specials(const Session& session);
Check judge_batch(const Session& session);
Check judge_lanes(const Session& session);
Check judge_streams(const Session& session);
Check judge_execution(const Session& session);
Check judge_accumulation(const Session& session);

}  // namespace sraudit
