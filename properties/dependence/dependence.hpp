#pragma once

#include <sraudit/properties/dependence/outcomes.hpp>

/// The `lanes` and `streams` checks, for kernels that make their own draws. They compare outcomes with each other
/// and never with the reference, so a biased kernel is not taken for a dependent one.
namespace sraudit {

/// Runs both checks, and sets `session.independence`.
void test_independence(Session& session);

/// Runs both checks again on the inputs of one stretch, before its probabilities are blamed. Returns whether its draws
/// are as independent as the home stretch's.
bool test_independence_in(Session& session, std::size_t stretch);

/// Where the middle level lies for a right kernel. It is not one half, at which many faults look fair.
inline constexpr double middle_position = 0.4375;

/// The input nearest to it in a stretch's first gap.
Probe middle_probe(const Session& session, std::size_t stretch);

/// Inputs that go up about as often as their names say, whatever their positions are.
struct Levels {
  Probe middle;
  Probe quarter;
  Probe three_quarters;
  /// For each stretch that has one, an input near the middle of a gap.
  std::vector<Probe> elsewhere;
  /// One of those for each region and sign.
  std::vector<Probe> regions;

  /// The input at the position v, in the home stretch or else next to zero. Empty if there is none.
  static std::optional<Probe> at(const Session& session, double v);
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
  /// Calls that have few draws of their own show this by chance, so it stands only if lanes are independent.
  bool needs_lanes = false;
  /// The shared draws are a few at the ends of calls, which is most of a short one.
  bool spoils_short_calls = false;
};

/// The first of the few strongest suspects that is confirmed.
const Suspect* first_confirmed(Session& session, std::vector<Suspect>& suspects, bool strict);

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

  static CallMatrix draw(Session& session, const Probe& probe, std::size_t length, std::size_t count,
                         std::size_t shift = 0);
};

std::vector<Suspect> search_within_calls(Session& session, const Levels& levels);
std::vector<Suspect> search_short_calls(Session& session, const Levels& levels, const CallMatrix& matrix);
std::vector<Suspect> search_between_calls(Session& session, const Levels& levels, const CallMatrix& matrix);

Finding streams_finding(const Session& session, const Probe& probe, std::optional<std::uint64_t> seed,
                        std::size_t length, std::string message, const std::string& observed);

/// Each returns a finding when it fails.
std::optional<Finding> test_seed_repeats(Session& session, const Levels& levels);
std::optional<Finding> test_special_seeds(Session& session, const Levels& levels);
std::optional<Finding> test_keyed_by_value(Session& session);
std::optional<Finding> test_call_paths(Session& session, const Levels& levels);

/// Fails `batch` and `lanes` if some position, at some length, goes up more or less often than the others.
bool test_positions(Session& session, const Levels& levels, const CallMatrix& matrix);

}  // namespace sraudit
