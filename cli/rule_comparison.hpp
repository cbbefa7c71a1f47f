#pragma once

#include <sraudit/oracle/bias.hpp>
#include <sraudit/reports/html/lessons.hpp>

namespace sraudit::cli {

/// The four rules in one gap, with one count of random bits.
class RuleComparison {
 public:
  struct Row {
    Rule rule = Rule::fastest;
    /// Empty where the inputs do not fill the gap evenly.
    std::optional<Rational> mean;
    Rational worst;
    /// The fewest bits with which every input, and the mean, errs by less than the tolerance. Empty if 64 are too few.
    std::optional<int> bits_for_worst;
    std::optional<int> bits_for_mean;
  };

  /// Without `from`, the inputs are all real numbers. A rule that is not one of the four is added to them.
  RuleComparison(Format to, std::optional<Format> from, Neighbors gap, FiniteRule chosen, Rational tolerance);

  const std::vector<Row>& rows() const { return rows_; }
  std::string text() const;
  RulesPage page() const;

 private:
  Rational worst_of(FiniteRule rule) const;
  Row row_of(Rule rule) const;
  std::string heading() const;
  std::string advice() const;
  std::vector<std::vector<std::string>> table() const;
  Figure staircase(const Row& row) const;
  Figure against_bits(bool of_mean) const;

  Format to_;
  std::optional<Format> from_;
  Neighbors gap_;
  int bits_;
  Rational tolerance_;
  std::optional<Inputs> inputs_;
  std::vector<Row> rows_;
};

}  // namespace sraudit::cli
