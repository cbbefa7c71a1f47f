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
  std::optional<std::string> offset;
  /// The codes of an operation's further operands.
  std::vector<std::string> operands;
  /// Where a capture has it.
  std::optional<std::uint64_t> line;
  /// In a tensor: its extents, its inputs' strides in elements, and the element's indices.
  std::vector<std::uint64_t> shape;
  std::vector<std::uint64_t> strides;
  std::vector<std::uint64_t> indices;
};

/// One cause of a failed check. Texts that do not apply are empty.
struct Finding {
  /// An id from `sraudit list causes`. A result of version 0.1.0 has none.
  std::string cause;
  std::string message;
  std::optional<Witness> witness;
  std::string expected;
  std::string observed;
  /// How much of the input space it touches.
  std::string extent;
  /// The binades [2^e, 2^(e+1)) of the inputs on which it was seen.
  std::vector<int> exponents;
  /// The regions of those inputs, such as "subnormal" or "NaN".
  std::vector<std::string> regions;
  std::string fix;
  /// The flags that declare the behaviour as intended.
  std::string accept;
  /// A command that shows it again.
  std::string replay;
  /// Where in the kernel's source it happened, in several lines.
  std::string traceback;
  /// What it does to a sum or to a training run.
  std::string matters;
  std::optional<double> correlation;
};

/// How a check fared on the inputs of one region.
struct RegionVerdict {
  std::string region;
  Verdict verdict = Verdict::inconclusive;
  Evidence evidence = Evidence::probed;
};

struct Check {
  std::string id;
  Verdict verdict = Verdict::inconclusive;
  Evidence evidence = Evidence::probed;
  /// What was seen or ruled out, or why there is no verdict.
  std::string summary;
  /// A check that fails for another check's cause has none of its own.
  std::vector<Finding> findings;
  /// Empty for a check that is not judged region by region.
  std::vector<RegionVerdict> regions;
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

/// It is 0 where there is none.
double magnitude_of(const std::optional<Quantity>& quantity);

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
  /// The figures are those of a rule that was named from draws, and were not measured.
  bool derived = false;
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

/// How far an audit's calls went. A figure is 0 where nothing was tested.
struct Covered {
  std::uint64_t longest_call = 0;
  /// Why it is shorter than was asked, or than 2^26: "effort", "budget", "speed" or "memory".
  std::string limited_by;
  /// A generator that came round within this many elements would have shown.
  std::uint64_t period = 0;
  /// Seeds that differ by up to this were compared.
  std::uint64_t seed_differences = 0;
  /// The tensors that were run, and those that the kernel refused, in words.
  std::string tensors;
  std::string refused;
  /// All that was left out, for an audit to which the usual list does not apply.
  std::string untested;
};

/// Something that an audit found out and that is no verdict: a block's scale rule, or a sum's drift.
struct Fact {
  /// A key such as "scale-rule". Several facts may share one.
  std::string id;
  std::string text;
  /// The same for a program to read: a name, an exact fraction or an estimate.
  std::optional<Quantity> value;
};

struct Series {
  /// `dashed` is for a reference, and `band` shades from `low` to `high` with no line. Stems and bars rise from zero,
  /// or stems from `low` if that is given without `high`. Spans run level from x to `high`.
  enum class Mark { line, dashed, steps, points, stems, bars, cells, band, spans };

  std::string name;
  Mark mark = Mark::line;
  std::vector<double> x;
  std::vector<double> y;
  /// Empty, or the ends of an interval around each y. For cells, `low` holds the value of each.
  std::vector<double> low;
  std::vector<double> high;
};

constexpr std::string_view name_of(Series::Mark mark) {
  return std::array{"line", "dashed", "steps", "points", "stems", "bars", "cells", "band", "spans"}.at(
      static_cast<std::size_t>(mark));
}

/// The data of one plot. A point that is not finite, or not positive on a log axis, is left out.
struct Figure {
  std::string id;
  std::string title;
  std::string caption;
  std::string x_label;
  std::string y_label;
  bool log_x = false;
  bool log_y = false;
  std::vector<Series> series;
  /// The names of y = 0, 1, 2 and so on, where y counts rows.
  std::vector<std::string> rows;
  /// The checks whose findings it illustrates.
  std::vector<std::string> checks;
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
  /// "cast", "add" and so on.
  std::string operation = "cast";
  /// The vendor contracts that every result seen agrees with.
  std::vector<std::string> matches;
  std::vector<Fact> facts;
  std::vector<Figure> figures;
  Covered covered;
  /// The magnitudes that were run, where the contract has a range: "|x| from 2^-6 to 448".
  std::string range;
  /// Whether it matters, in a sentence: when a bias outgrows SR's own noise, or what becomes of the step size.
  std::string matters;

  /// Throws std::out_of_range for an id that is not a check's.
  const Check& check(std::string_view id) const;
  /// Any failed check fails the audit; otherwise any inconclusive one leaves it open.
  void settle();
};

/// A failure that a suite knows of.
struct Deviation {
  std::string check;
  std::string reason;
  /// False when the check no longer fails.
  bool occurred = false;
};

/// One kernel, with one pair of formats and one contract.
struct SuiteCase {
  /// `deviates` is a failure in just the ways that the suite knows of, and `stale` the end of one of them.
  enum class Outcome { pass, deviates, stale, fail, inconclusive, error };

  /// Unique within the suite, and what a filter matches.
  std::string name;
  /// Its row and its column in the matrix.
  std::string kernel;
  std::string column;
  Outcome outcome = Outcome::error;
  std::vector<Deviation> deviations;
  /// Why it could not run, and then there is no result.
  std::string error;
  std::optional<Result> result;
};

constexpr std::string_view name_of(SuiteCase::Outcome outcome) {
  return std::array{"pass", "deviates", "stale", "fail", "inconclusive", "error"}.at(static_cast<std::size_t>(outcome));
}

struct SuiteResult {
  static constexpr std::string_view schema = "sraudit-suite/1";

  Verdict verdict = Verdict::inconclusive;
  std::string name;
  std::vector<SuiteCase> cases;
  std::map<std::string, std::string> provenance;
};

}  // namespace sraudit
