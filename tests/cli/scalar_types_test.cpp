#include "built_command.hpp"

namespace {

using built_command::Ran;
using testing::HasSubstr;

Ran audit(const std::string& symbol, const std::string& flags) {
  return built_command::shell("sraudit audit " KERNELS ":" + symbol +
                              " --from binary32 --to binary16 --random bits:32 --effort quick " + flags + " 2>&1");
}

TEST(ScalarTypes, AFunctionOfFloat16IsQuestionedAndThenPasses) {
  const Ran open = audit("half_float", "--scalar");
  EXPECT_EQ(open.status, 2);
  EXPECT_THAT(open.output, HasSubstr("write --scalar=_Float16 if it is"));
  EXPECT_EQ(audit("half_float", "--scalar=_Float16").status, 0);
  EXPECT_EQ(audit("half_float", "--scalar=codes").status, 1);
}

TEST(ScalarTypes, OperandsAreOfThatTypeToo) {
  const std::string sum = "--op add --from binary16 --tolerance 2^-12 --mean-tolerance 2^-12 --scalar";
  EXPECT_EQ(audit("half_sum", sum).status, 2);
  EXPECT_EQ(audit("half_sum", sum + "=_Float16").status, 0);
}

TEST(ScalarTypes, AFunctionOfCodesKeepsItsVerdict) {
  EXPECT_EQ(audit("half_code", "--scalar").status, 0);
  EXPECT_EQ(audit("half_code_few_bits", "--scalar").status, 1);
}

TEST(ScalarTypes, ATypeThatNoFormatHasIsRefused) {
  EXPECT_THAT(audit("half_code", "--scalar=__bf16").output, HasSubstr("codes or _Float16, and not '__bf16'"));
}

TEST(Options, ThoseWithNoEffectOnTheKindOfKernelAreRefused) {
  for (const auto& [flags, refused] :
       {std::pair("builtin:ideal --to bf16 --op add --checkpoint c", "--checkpoint"),
        std::pair("builtin:ideal --to bf16 --random seed --checkpoint c", "--checkpoint"),
        std::pair("builtin:ideal --to bf16 --op mul --sum-length 9", "--sum-length"),
        std::pair("builtin:ideal --to bf16 --at 1.1 --sum-length 9", "--sum-length"),
        std::pair("builtin:ideal --to bf16 --op add --shared-bits", "--shared-bits"),
        std::pair("builtin:quantiser --to mxfp4 --scale-rule ceil --allow-clipping", "--allow-clipping")}) {
    const Ran ran = built_command::shell(std::string("sraudit audit --from binary32 ") + flags + " 2>&1");
    EXPECT_EQ(ran.status, 2) << flags;
    EXPECT_THAT(ran.output, HasSubstr(std::string("leave out ") + refused));
  }
}

}  // namespace
