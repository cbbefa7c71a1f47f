#pragma once

#include <sraudit/properties/result.hpp>

/// What every form of report says in the same words.
namespace sraudit::detail {

struct Labelled {
  enum class Kind { prose, options, command, traceback };

  std::string label;
  std::string text;
  Kind kind = Kind::prose;
};

/// "PASS".
std::string capitals(std::string_view name);
/// "524,288".
std::string grouped(std::uint64_t count);
/// With a space for each control character.
std::string one_line(std::string text);
/// The same, but line breaks stay.
std::string plain_lines(std::string text);

/// "bfloat16 -> e5m2", after the operation unless that is a cast.
std::string formats_text(const Result& result);
/// "3 random bits".
std::string randomness_text(const Result& result);
/// Both of those.
std::string signature_text(const Result& result);
/// The verdict's reason in a sentence: the first finding, what is open, or how much a pass covers.
std::string headline(const Result& result);
/// A finding's message as a sentence.
std::string statement(const Check& check, const Finding& finding);
/// "3 failed", "7 passed", "2 not applicable".
std::vector<std::string> tally(const Result& result);
/// "-3/64", or "0.1 (0.09 to 0.11)".
std::string quantity_text(const Quantity& quantity, const std::optional<Bounds>& interval);
/// The contract, what the kernel behaves as, its bias, the vendors that it matches, and the facts. A label is empty
/// where a line continues the one before.
std::vector<Labelled> behaviour_lines(const Result& result);
/// The parts of a finding that apply, between its message and its traceback.
std::vector<Labelled> finding_lines(const Finding& finding, bool with_witness = false);
/// What was ruled out, the notes, and the count of evaluations.
std::vector<Labelled> closing_lines(const Result& result);
/// The command and the user's own fields first.
std::vector<Labelled> provenance_lines(const std::map<std::string, std::string>& provenance);
/// The ids of the checks with that verdict.
std::vector<std::string> ids_with(const Result& result, Verdict verdict);

/// An audit as a case of a suite that knows of no deviation.
SuiteCase case_of(const Result& result);
/// "7 cases: 2 failed, 5 passed".
std::string tally(const SuiteResult& suite);
/// Why a case has its outcome, and empty for a pass.
std::string reason_of(const SuiteCase& one);
/// Whether the suite knows that this check fails.
const Deviation* deviation_of(const SuiteCase& one, std::string_view check);

/// Kernels and columns in the order in which they first come.
struct Matrix {
  explicit Matrix(const SuiteResult& suite);

  /// With a head, and each row's kernel first. A cell lists the words for its cases' outcomes, and `name` is applied
  /// to the kernels and the columns.
  using Words = std::string (*)(std::string_view);
  std::vector<std::vector<std::string>> table(const SuiteResult& suite, Words name, Words outcome) const;

  std::vector<std::string> kernels;
  std::vector<std::string> columns;
  /// The places of the cases, by row and column.
  std::map<std::pair<std::size_t, std::size_t>, std::vector<std::size_t>> cases;
};

}  // namespace sraudit::detail
