#include <gmock/gmock.h>
#include <sraudit/oracle/input_error.hpp>
#include "same_report.hpp"

namespace sraudit {
namespace {

using testing::HasSubstr;

const Proof halves{"binary16", "e5m2", 8};

std::string kernel(const std::string& symbol) { return GPU_KERNELS ":" + symbol; }

class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    try {
      halves.run(kernel("right"));
    } catch (const InputError& error) {
      ASSERT_THAT(error.what(), HasSubstr("it needs an NVIDIA GPU and its driver"));
      GTEST_SKIP() << error.what();
    }
  }
};

TEST_F(Gpu, JudgesAsTheCpuDoes) {
  const auto expect = [](const std::string& symbol, Verdict verdict, const Proof& proof = halves) {
    SCOPED_TRACE(symbol);
    const Result result = proof.run(kernel(symbol));
    EXPECT_EQ(result.verdict, verdict);
    EXPECT_EQ(judgement(result), judgement(proof.run(kernel(symbol + "_on_cpu"))));
  };
  const auto declaring = [](const Contract& contract) { return Proof{"binary16", "e5m2", 8, contract}; };
  const FiniteRule fastest{Rule::fastest, 8};
  for (const char* symbol : {"right", "reversed", "hashed", "small_draws", "any_nan"}) expect(symbol, Verdict::pass);
  for (const char* symbol : {"loses_nan", "flushes", "one_stray", "one_wrong"}) expect(symbol, Verdict::fail);
  expect("three_bits", Verdict::fail, {"binary16", "e5m2", 3});
  expect("three_bits", Verdict::pass, {"binary16", "e5m2", 3, {FiniteRule{Rule::fastest, 3}, "low"}});
  expect("top_of_18", Verdict::pass, {"binary16", "e5m2", 18});
  expect("long_gaps", Verdict::fail, {"binary32", "float:e=8,m=2", 1});
  expect("as_value", Verdict::pass, {"binary16", "e5m2", 8, {}, Output::value});
  expect("reversed", Verdict::pass, declaring({fastest, "low-reversed"}));
  expect("reversed", Verdict::fail, declaring({fastest, "low"}));
  expect("flushes", Verdict::pass, declaring({.flush = Flush::detect}));
  expect("right", Verdict::fail, declaring({.overflow = Overflow::saturate}));
}

TEST_F(Gpu, RunsEveryWordOf33Bits) {
  ChildHost host(Proof{"binary16", "e5m2", 33}.request(kernel("wide_word")), open_kernel, 10);
  const Result result =
      audit(host, {.contract = {FiniteRule{Rule::fastest, 8}, "high"}, .effort = Effort::complete, .at = 0x47c9});
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_GE(result.evaluations, std::uint64_t{1} << 34);
}

TEST_F(Gpu, ATrapFailsExecution) {
  EXPECT_THAT(halves.run(kernel("traps")).check("execution").findings.at(0).message, HasSubstr("faults on the device"));
}

TEST_F(Gpu, AHangFailsExecution) {
  Proof proof = halves;
  proof.timeout = 1;
  EXPECT_THAT(proof.run(kernel("stalls")).check("execution").findings.at(0).message, HasSubstr("hangs"));
}

}  // namespace
}  // namespace sraudit
