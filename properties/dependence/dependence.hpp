#pragma once

#include <cmath>
#include <sraudit/properties/dependence/outcomes.hpp>
#include <sraudit/properties/sampling/sampler.hpp>

/// The `lanes` and `streams` checks, for kernels that make their own draws. They compare outcomes with each other
/// and never with the reference, so a biased kernel is not taken for a dependent one.
namespace sraudit {

/// Runs both checks, and has the prober rely on the draws that they leave independent.
void test_independence(Prober& prober);

/// Looks only for draws that come twice in a call of that many of the kernel's own elements.
std::optional<Finding> find_reuse_in_call(Prober& prober, std::uint64_t length);

/// Runs both checks again on the inputs of one group, before its probabilities are blamed. Returns whether its draws
/// are as independent as the home group's.
bool test_independence_in(Prober& prober, std::size_t group);

/// Where the middle level lies for a right kernel. It is not one half, at which many faults look fair.
inline constexpr double middle_position = 0.4375;

/// A cell for each case that is nearest to one of the positions in one of a group's first gaps, in their order.
std::vector<Cell> cells_near(const CaseSet& cases, std::size_t group, std::span<const double> positions,
                             std::uint64_t gaps = 1);

/// Inputs that go up about as often as their names say, whatever their positions are.
struct Levels {
  Probe middle;
  Probe quarter;
  Probe three_quarters;
  /// The input of the index, whose draws are pooled.
  Probe indexed;
  /// For each group that has one, an input near the middle of a gap.
  std::vector<Probe> elsewhere;
  /// One of those for each region and sign.
  std::vector<Probe> regions;

  /// The input at about the position v, in the home group or else next to zero. Empty if there is none.
  static std::optional<Probe> at(const Prober& prober, double v);
};

/// Something that a search saw, to be tried on fresh draws.
struct Suspect {
  /// Those with the greatest are tried first.
  double priority = 0;
  /// Makes fresh calls and tests them. With `strict` only an all but exact copy counts, which no dependence within a
  /// call can feign.
  std::function<double(bool strict)> log_p;
  std::function<Finding()> finding;
  /// Unrelated calls share draws, so they cannot be pooled.
  bool spoils_calls = false;
  /// The shared draws are a few at the ends of calls, which is most of a short one.
  bool spoils_short_calls = false;
  /// It uses one element of each call, and so holds whatever the lanes share.
  bool is_of_one_element = false;
  /// Of a dependence between the elements of a call at one distance: its inputs, that distance, and whether all
  /// repeat at it.
  std::optional<Pattern> pattern;
  std::size_t lag = 0;
  bool repeats = false;
};

/// Whether elements that far apart are still taken for independent, so that they can be tested.
inline bool is_open(const Independence& known, std::size_t distance) {
  return distance >= known.stride && distance <= known.span() - std::min<std::uint64_t>(known.span(), known.stride);
}

/// Within its period a linear generator has a weak dependence at one distance or another, so only a strong one counts.
inline bool is_beyond_period(const Independence& known, double correlation) {
  return known.period == 0 || std::abs(correlation) > 0.4;
}

/// The first of the few strongest suspects that is confirmed.
const Suspect* first_confirmed(Prober& prober, std::vector<Suspect>& suspects, bool strict);

/// The priority of an exact copy, which says more than any weaker dependence.
inline constexpr double exact_copy = 1e12;
/// The score from which a table is worth fresh draws, among a few thousand.
inline constexpr double suspicious_score = 14;
/// The length of call in which a score seen at `length` should become overwhelming.
std::size_t confirming_length(std::size_t length, double score);
/// "both went up in 12.5% of 1,000 pairs, where independent draws give 6.25%".
std::string describe_table(const stats::PairCounts& counts);

/// Many calls of one length, and the same outcomes by position.
struct CallMatrix {
  std::vector<Outcomes> calls;
  std::vector<Outcomes> positions;

  static CallMatrix draw(Prober& prober, const Probe& probe, std::size_t length, std::size_t count,
                         std::size_t shift = 0);
};

std::vector<Suspect> search_within_calls(Prober& prober, const Levels& levels);
std::vector<Suspect> search_short_calls(Prober& prober, const Levels& levels, const CallMatrix& matrix);
std::vector<Suspect> search_between_calls(Prober& prober, const Levels& levels, const CallMatrix& matrix);

Finding streams_finding(const Prober& prober, const Probe& probe, std::optional<std::uint64_t> seed, std::size_t length,
                        Cause cause, std::string message, const std::string& observed);

Finding unrepeatable_finding(const Prober& prober, const Probe& probe, std::uint64_t seed, std::size_t length,
                             std::size_t index);
Finding lanes_finding(const Prober& prober, const Probe& probe, std::string message, std::string observed,
                      std::size_t index, std::size_t length, Cause cause = "shared-draws");

/// Names the cause of calls that share draws, if it is a seed of 32 bits.
void explain_shared_calls(Prober& prober, const Levels& levels, Finding& finding);

/// Each returns a finding when it fails.
std::optional<Finding> test_seed_repeats(Prober& prober, const Levels& levels);
std::optional<Finding> test_special_seeds(Prober& prober, const Levels& levels);
std::optional<Finding> test_keyed_by_value(Prober& prober);
std::optional<Finding> test_call_paths(Prober& prober, const Levels& levels);

/// Inputs of each region on which a wrong probability shows soon, few random bits too.
std::vector<Probe> telling_inputs(const Prober& prober, const Levels& levels);
/// An input of the first and the last group of each region and sign.
std::vector<Probe> unlike_inputs(const Prober& prober);

/// Fails `batch` and `lanes` if some position, at some length, goes up more or less often than the others.
bool test_positions(Prober& prober, const Levels& levels, const CallMatrix& matrix);

}  // namespace sraudit
