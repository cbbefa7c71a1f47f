#include <gtest/gtest.h>
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/neighbors.hpp>

namespace sraudit {
namespace {

/// gfloat.csv holds roundings by gfloat's round_float, in the columns from, to, rule, n, x, bits, y.
TEST(Oracle, MatchesGfloat) {
  const char* folder = std::getenv("SRAUDIT_DATA");
  if (folder == nullptr) GTEST_SKIP() << "SRAUDIT_DATA does not name a folder with gfloat.csv";
  std::ifstream file(std::string(folder) + "/gfloat.csv");
  std::string line;
  ASSERT_TRUE(std::getline(file, line));
  int rows = 0;
  for (; std::getline(file, line); ++rows) {
    std::ranges::replace(line, ',', ' ');
    std::string from_name;
    std::string to_name;
    std::string rule_text;
    int bits = 0;
    Code x = 0;
    std::uint64_t r = 0;
    Code y = 0;
    std::istringstream(line) >> from_name >> to_name >> rule_text >> bits >> std::hex >> x >> r >> y;
    const Format from = parse_format(from_name);
    const Format to = parse_format(to_name);
    const FiniteRule rule{parse_rule(rule_text), bits};
    const Rational value = from.value(x).value();
    EXPECT_EQ(round(neighbors(to, value).value(), value, rule, r), to.value(y)) << line;

    const Decoded input = from.decode(x);
    const Location at = to.locate(from.dyadic(input.rank));
    EXPECT_EQ(to.encode(input.negative, static_cast<Rank>(at.floor + ((rule.count(at.position) + r) >> bits))), y)
        << line;
  }
  EXPECT_EQ(rows, 7200);
}

}  // namespace
}  // namespace sraudit
