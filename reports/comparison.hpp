#pragma once

#include <sraudit/properties/result.hpp>

namespace sraudit {

struct Change {
  enum class Trend { better, worse, neutral };

  /// "verdict", a check's id, "finding in lanes" and so on. In a suite it starts with the case's name.
  std::string what;
  /// Empty where there was or is none.
  std::string before;
  std::string after;
  Trend trend = Trend::neutral;
};

constexpr std::string_view name_of(Change::Trend trend) {
  return std::array{"better", "worse", "neutral"}.at(static_cast<std::size_t>(trend));
}

/// What differs between an earlier result and a later one. Figures and counts of evaluations are not compared.
struct Comparison {
  static constexpr std::string_view schema = "sraudit-comparison/1";

  /// The later result's.
  Verdict verdict = Verdict::inconclusive;
  Verdict verdict_before = Verdict::inconclusive;
  std::string name;
  std::vector<Change> changes;
  /// The differences in what was audited and how, which may explain the others.
  std::vector<Change> setup;
};

Comparison compare(const Result& before, const Result& after);
/// Cases are matched by name.
Comparison compare(const SuiteResult& before, const SuiteResult& after);

std::string to_text(const Comparison& comparison);
std::string to_json(const Comparison& comparison);
std::string to_html(const Comparison& comparison);
std::string to_markdown(const Comparison& comparison);

}  // namespace sraudit
