#pragma once

#include <sraudit/properties/result.hpp>

/// The pages that explain stochastic rounding, and audit nothing.
namespace sraudit {

/// The rules side by side, as their caller has worked them out.
struct RulesPage {
  std::string heading;
  std::string sentence;
  /// The first row is the head.
  std::vector<std::vector<std::string>> table;
  std::string table_note;
  /// Each with its heading.
  std::vector<std::pair<std::string, std::vector<Figure>>> sections;
};

std::string to_html(const RulesPage& rules);

/// The sampling lab, starting at the probability p, a fraction, and n trials. It computes in the browser.
std::string sampling_lab(std::string_view p, std::uint64_t n, double berry_esseen_constant);

}  // namespace sraudit
