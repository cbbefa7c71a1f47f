#include <gmock/gmock.h>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/request/request.hpp>

namespace sraudit::cli {
namespace {

AuditRequest request_of(std::map<std::string, std::string> values) {
  values.insert({{"--from", "binary32"}, {"--to", "bfloat16"}});
  return audit_request({.values = std::move(values)}, false);
}

auto refuses_with(const char* text) { return testing::ThrowsMessage<InputError>(testing::HasSubstr(text)); }

TEST(ArithmeticOptions, OperandsTakeTheirOwnFormatsAndValues) {
  const auto [kernel, options] =
      request_of({{"--op", "axpy"}, {"--from2", "bf16"}, {"--at", "1"}, {"--at2", "2"}, {"--at3", "-1"}});
  EXPECT_EQ(kernel.shape.operands.at(0).format.name, "bfloat16");
  EXPECT_EQ(kernel.shape.operands.at(1).format.name, "binary32");
  EXPECT_THAT(options.at_operands, testing::ElementsAre(0x4000, 0xbf800000));
}

TEST(ArithmeticOptions, StepsAndModesFollowADescribedFormat) {
  const Contract contract =
      request_of({{"--op", "add"}, {"--intermediate", "float:e=8,m=10:Aligned:sticky"}}).options.contract;
  EXPECT_EQ(contract.intermediate->precision(), 11);
  EXPECT_EQ(contract.intermediate_how, "aligned:sticky");
}

TEST(ArithmeticOptions, OptionsThatCannotApplyAreRefused) {
  EXPECT_THAT([] { request_of({{"--op", "add"}, {"--from3", "bf16"}}); }, refuses_with("no use for --from3"));

  EXPECT_THAT([] { request_of({{"--op", "add"}, {"--at", "1"}}); }, refuses_with("--at and --at2 go together"));
}

}  // namespace
}  // namespace sraudit::cli
