#pragma once

#include <span>
#include <sraudit/properties/result.hpp>

namespace sraudit {

class Session;
struct Stretch;

enum class CheckId {
  neighbors,
  exact_values,
  probability,
  mean_bias,
  variance,
  symmetry,
  overflow,
  specials,
  batch,
  lanes,
  streams,
  execution,
  accumulation
};

/// A check turns what a session has seen into a verdict. It makes no calls.
struct CheckInfo {
  std::string_view id;
  std::string_view holds_when;
  Check (*judge)(const Session&);
};

/// In the order of CheckId.
std::span<const CheckInfo> all_checks();

/// The result must have every check, in their order.
inline Check& check_of(Result& result, CheckId id) { return result.checks.at(static_cast<std::size_t>(id)); }

/// Whether a stretch has inputs of the kind that a check judges. False for those that do not go by input, as `lanes`.
bool applies_to(CheckId id, const Stretch& in);

/// Orders verdicts for merging: not applicable, pass, inconclusive, fail.
int severity(Verdict verdict);

/// The summary of a check that fails only because stray results do.
inline constexpr const char* follows_from_strays = "follows from the wrong results";

/// A result that is a or b, and b with probability P, has the variance P(1 - P) in gaps squared. So `variance` has
/// nothing of its own to measure, and this is its verdict.
Check variance_from(const Check& neighbors, const Check& probability);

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
