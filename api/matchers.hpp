#pragma once

#include <functional>
#include <iosfwd>
#include <sraudit/api/callable.hpp>

/// Assertions and matchers for GoogleTest. They need none of its headers, so they cost nothing where it is not used.
namespace sraudit {

/// The text report, which is what GoogleTest shows of a result when an assertion fails.
std::ostream& operator<<(std::ostream& out, const Result& result);
std::ostream& operator<<(std::ostream& out, Verdict verdict);

class ResultMatcher {
 public:
  using is_gtest_matcher = void;

  ResultMatcher(std::string description, std::function<bool(const Result&)> holds)
      : description_(std::move(description)), holds_(std::move(holds)) {}

  bool MatchAndExplain(const Result& result, std::ostream* /*explanation*/) const { return holds_(result); }
  void DescribeTo(std::ostream* out) const;
  void DescribeNegationTo(std::ostream* out) const;

 private:
  std::string description_;
  std::function<bool(const Result&)> holds_;
};

/// The audit passed. An inconclusive one does not conform.
ResultMatcher Conforms();
/// That check passed, or failed. Throws InputError for an id that is not a check's.
ResultMatcher PassesCheck(std::string_view id);
ResultMatcher FailsCheck(std::string_view id);
/// The normal range was identified as that rule, or as "ideal", with that many bits.
ResultMatcher BehavesAs(std::string_view rule, int bits);

}  // namespace sraudit

/// The arguments are those of sraudit::audit. The failure text is the report, and more can be streamed after it.
#define EXPECT_SR_CONFORMS(...) SRAUDIT_CONFORMS_(ADD_FAILURE(), __VA_ARGS__)
#define ASSERT_SR_CONFORMS(...) SRAUDIT_CONFORMS_(GTEST_FAIL(), __VA_ARGS__)

// The switch keeps an else after the macro from joining its if.
#define SRAUDIT_CONFORMS_(failure, ...)                                         \
  switch (0)                                                                    \
  case 0:                                                                       \
  default:                                                                      \
    if (const ::sraudit::Result sraudit_result = ::sraudit::audit(__VA_ARGS__); \
        sraudit_result.verdict == ::sraudit::Verdict::pass) {                   \
    } else                                                                      \
      failure << sraudit_result
