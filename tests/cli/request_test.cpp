#include <gmock/gmock.h>
#include <sraudit/adapters/builtin/builtin.hpp>
#include <sraudit/audit/audit.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/request/request.hpp>

namespace sraudit::cli {
namespace {

Code code_of(const char* text, const char* format) {
  return input_code({.values = {{"--at", text}}}, "--at", parse_format(format));
}

TEST(Request, AnInputIsTheNearestValueOfItsFormat) {
  EXPECT_EQ(code_of("0.001", "binary32"), std::bit_cast<std::uint32_t>(0.001F));
  EXPECT_EQ(code_of("-0.1", "binary64"), std::bit_cast<std::uint64_t>(-0.1));
  EXPECT_EQ(code_of("3.4028235e38", "binary32"), 0x7f7fffffU);
  EXPECT_EQ(code_of("-1e-60", "binary32"), 0x80000000U);
  EXPECT_EQ(code_of("2.5", "int8"), 2U);
  EXPECT_EQ(code_of("-127.5", "int8"), 0x80U);
  EXPECT_EQ(code_of("-0", "uint8"), 0U);
}

TEST(Request, AnInputPastTheRangeIsRefused) {
  for (const auto& [text, format] : {std::pair("65520", "binary16"), std::pair("1e400", "binary32"),
                                     std::pair("-1", "uint8"), std::pair("0", "e8m0")})
    EXPECT_THROW(code_of(text, format), InputError) << text;
}

TEST(Request, TheResultNamesTheOperandsThatWereRun) {
  const auto [kernel, options] = audit_request({.values = {{"KERNEL", "builtin:ideal"},
                                                           {"--from", "binary32"},
                                                           {"--to", "bfloat16"},
                                                           {"--op", "add"},
                                                           {"--from2", "bfloat16"},
                                                           {"--at", "0.001"},
                                                           {"--at2", "0.1"},
                                                           {"--effort", "quick"}}},
                                               false);
  const Result result = audit(*open_builtin(kernel), options);
  EXPECT_THAT(result.facts.at(0).text, testing::MatchesRegex("x = .* .0x3a83126f., x2 = .* .0x3dcd."));
}

}  // namespace
}  // namespace sraudit::cli
