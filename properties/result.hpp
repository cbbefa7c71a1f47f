#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace sraudit {

enum class Verdict { pass, fail, inconclusive, not_applicable };

/// From weakest to strongest: random draws, chosen inputs, every input with chosen words, every input with every word.
enum class Evidence { sampled, probed, sweep, complete };

constexpr std::string_view name_of(Verdict verdict) {
  return std::array{"pass", "fail", "inconclusive", "not-applicable"}.at(static_cast<std::size_t>(verdict));
}

constexpr std::string_view name_of(Evidence evidence) {
  return std::array{"sampled", "probed", "sweep", "complete"}.at(static_cast<std::size_t>(evidence));
}

/// The simplest case that shows a fault. Codes, words and seeds are hexadecimal.
struct Witness {
  std::string code;
  std::string value;
  std::optional<std::string> word;
  std::optional<std::string> seed;
  /// The element's place in its call, and the call's length, where they matter.
  std::optional<std::uint64_t> index;
  std::optional<std::uint64_t> length;
};

/// One cause of a failed check. Texts that do not apply are empty.
struct Finding {
  std::string message;
  std::optional<Witness> witness;
  std::string expected;
  std::string observed;
  /// How much of the input space it touches.
  std::string extent;
  /// The binades [2^e, 2^(e+1)) of the inputs on which it was seen.
  std::vector<int> exponents;
  std::string fix;
  /// The flags that declare the behaviour as intended.
  std::string accept;
  /// A command that shows it again.
  std::string replay;
  /// Where in the kernel's source it happened, in several lines.
  std::string traceback;
};

struct Check {
  std::string id;
  Verdict verdict = Verdict::inconclusive;
  Evidence evidence = Evidence::probed;
  /// What was seen or ruled out, or why there is no verdict.
  std::string summary;
  /// A check that fails for another check's cause has none of its own.
  std::vector<Finding> findings;
};

struct Identified {
  /// A rule's name, or "ideal".
  std::string rule;
  /// The random bits that have an effect.
  int bits = 0;

  bool operator==(const Identified&) const = default;
};

/// An exact fraction in lowest terms, or an estimate.
using Quantity = std::variant<std::string, double>;
using Bounds = std::array<double, 2>;

/// The mean bias in separate calls, each with its own seed where the kernel takes one.
struct Spread {
  std::uint64_t calls = 0;
  std::uint64_t draws_each = 0;
  double mean = 0;
  double standard_deviation = 0;
  Bounds range{};
};

/// Errors against ideal SR, in gaps and of the magnitude.
struct Bias {
  /// The mean error of the gap where it is largest.
  std::optional<Quantity> mean;
  /// The largest absolute error in probability.
  std::optional<Quantity> worst;
  bool estimated = false;
  std::optional<Bounds> mean_interval;
  std::optional<Bounds> worst_interval;
  /// The mean's two causes, where a rule was identified.
  std::optional<std::string> limited_random_bits;
  std::optional<std::string> limited_precision_inputs;
  std::optional<Spread> spread;
};

struct RegionReport {
  std::string region;
  /// In words, and empty where no known behaviour fits.
  std::string behaves_as;
  std::optional<Identified> identified;
  /// The identified rule goes up toward plus infinity, not away from zero.
  bool on_signed_values = false;
  /// Which bits of the word it uses, where the kernel takes one.
  std::string layout;
  /// The evaluations spent on naming it, where its words could not be counted.
  std::optional<std::uint64_t> naming_evaluations;
  Bias bias;
};

/// What a sampled pass excludes, at the audit's false-alarm rate.
struct RuledOut {
  std::string where;
  /// The error in probability is below this.
  double bias = 0;
  /// The fewest draws on any of those inputs.
  std::uint64_t draws = 0;
};

struct Result {
  static constexpr std::string_view schema = "sraudit/1";

  Verdict verdict = Verdict::inconclusive;
  std::string kernel;
  std::string from;
  std::string to;
  std::string random;
  std::string contract;
  std::uint64_t evaluations = 0;
  /// The evidence for probabilities, in a line.
  std::string coverage;
  std::vector<Check> checks;
  /// These two describe the normal range.
  std::optional<Identified> identified;
  Bias bias;
  std::vector<RegionReport> regions;
  std::vector<RuledOut> ruled_out;
  std::vector<std::string> notes;
  std::map<std::string, std::string> provenance;

  /// Throws std::out_of_range for an id that is not a check's.
  const Check& check(std::string_view id) const;
  /// Any failed check fails the audit; otherwise any inconclusive one leaves it open.
  void settle();
};

}  // namespace sraudit
