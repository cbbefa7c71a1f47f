#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>
#include <cmath>
#include <memory>
#include <sraudit/adapters/mix.hpp>
#include <sraudit/sraudit.hpp>

namespace sraudit {
namespace {

using std::size_t;
using std::span;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;
using testing::HasSubstr;
using testing::Not;

const Options quick{.effort = Effort::quick};

uint16_t to_bf16(float x, uint64_t word) noexcept {
  const auto code = std::bit_cast<uint32_t>(x);
  return static_cast<uint16_t>((std::isnan(x) ? code | 0x400000 : code + (word & 0xffff)) >> 16);
}

uint16_t seeded(float x, uint64_t seed, size_t index) { return to_bf16(x, mix(mix(seed) + index)); }

struct Bfloat16 {
  uint16_t code;
};

TEST(Callable, ScalarShapesConform) {
  EXPECT_SR_CONFORMS(to_bf16, "binary32", "bfloat16", "bits:16", quick);
  EXPECT_SR_CONFORMS(&seeded, "binary32", "bfloat16", "seed:64", quick);
  EXPECT_SR_CONFORMS([](const float& x, uint16_t word) { return Bfloat16{to_bf16(x, word)}; }, "f32", "bf16", "bits:16",
                     quick);
  EXPECT_SR_CONFORMS([count = std::make_unique<uint64_t>()](float x) { return to_bf16(x, mix(++*count)); }, "f32",
                     "bf16", "hidden", quick);
}

TEST(Callable, SpanShapesConform) {
  const auto with_words = [](span<const float> x, span<const uint32_t> words, span<uint16_t> y) {
    std::ranges::transform(x, words, y.begin(), to_bf16);
  };
  const auto with_seed = [](span<const float> x, uint32_t seed, span<uint16_t> y) {
    for (size_t i = 0; i < x.size(); ++i) y[i] = seeded(x[i], seed, i);
  };
  EXPECT_SR_CONFORMS(with_words, "binary32", "bfloat16", "bits:32", quick);
  EXPECT_SR_CONFORMS(with_seed, "binary32", "bfloat16", "seed", quick);
  EXPECT_SR_CONFORMS([&, calls = 0U](span<const float> x, span<uint16_t> y) mutable { with_seed(x, ++calls, y); },
                     "f32", "bf16", "hidden", quick);
}

TEST(Callable, TwoCountsMakeAMatrix) {
  const auto with_rows = [](bool are_alike) {
    return [=](size_t rows, size_t columns, const float* x, uint32_t seed, uint16_t* y) {
      for (size_t i = 0; i < rows * columns; ++i) y[i] = seeded(x[i], seed, are_alike ? i % columns : i);
    };
  };
  EXPECT_SR_CONFORMS(with_rows(false), "binary32", "bfloat16", "seed", quick);
  EXPECT_THAT(audit(with_rows(true), "binary32", "bfloat16", "seed", quick), FailsCheck("lanes"));
}

TEST(Callable, ACFunctionsStatusIsChecked) {
  const auto kernel = [](size_t n, const float* x, const uint32_t* words, uint16_t* y) {
    std::transform(x, x + n, words, y, to_bf16);
    return n == 5 ? 3 : 0;
  };
  const Result result = audit(kernel, "binary32", "bfloat16", "bits:16", quick);
  EXPECT_THAT(result, FailsCheck("execution"));
  EXPECT_THAT(result, PassesCheck("probability"));
  EXPECT_EQ(result.check("execution").findings.at(0).witness.value().length, 5);
}

TEST(Callable, AnExceptionNamesItsInput) {
  const auto kernel = [](float x, uint32_t word) {
    return std::isinf(x) ? throw std::domain_error("no") : to_bf16(x, word);
  };
  const Finding finding = audit(kernel, "binary32", "bfloat16", "bits:16", quick).check("execution").findings.at(0);
  EXPECT_EQ(finding.message, "the kernel throws an exception: no");
  EXPECT_THAT(finding.witness.value().value, HasSubstr("inf"));
}

TEST(Callable, AnyExceptionFailsExecution) {
  const auto kernel = [](float x, uint32_t word) { return std::isinf(x) ? throw 3 : to_bf16(x, word); };
  EXPECT_THAT(audit(kernel, "binary32", "bfloat16", "bits:16", quick), FailsCheck("execution"));
}

TEST(Callable, AResultInTheSourcesTypeIsAValue) {
  EXPECT_EQ(Callable([](Bfloat16 x) { return x; }, "bfloat16", "int16", "hidden").signature().output, Output::value);
  EXPECT_EQ(Callable([](uint16_t x) { return x; }, "bfloat16", "int16", "hidden").signature().output, Output::code);
  EXPECT_SR_CONFORMS([](float x, uint32_t word) { return std::bit_cast<float>(uint32_t{to_bf16(x, word)} << 16); },
                     "f32", "bf16", "bits:16", quick);
  const auto to_integer = [](float x, uint32_t word) {
    const float down = std::floor(x);
    return std::isnan(x)
               ? 0
               : std::clamp(down + (word * 0x1p-32 < static_cast<double>(x) - down ? 1.0F : 0.0F), -0x1p31F, 0x1p31F);
  };
  EXPECT_THAT(audit(to_integer, "binary32", "int32", "bits:32", quick), PassesCheck("probability"));
}

TEST(Callable, FlagsDeclareLanesOffsetsAndVendors) {
  const auto pairs = [](span<const float> x, span<const uint32_t> words, span<uint16_t> y) {
    if (2 * words.size() != x.size()) return 1;
    for (size_t i = 0; i < x.size(); ++i) y[i] = to_bf16(x[i], words[i / 2] >> 16 * (i % 2));
    return 0;
  };
  EXPECT_SR_CONFORMS(pairs, "binary32", "bfloat16", "bits:32", "--lanes 2 --expect 'nvidia-cvt-rs'  --effort quick");
  const auto with_offset = [](size_t n, const float* x, uint64_t seed, uint64_t offset, uint16_t* y) {
    for (size_t i = 0; i < n; ++i) y[i] = seeded(x[i], seed, offset + i);
  };
  EXPECT_SR_CONFORMS(with_offset, "binary32", "bfloat16", "seed+offset", quick);
  const auto short_index = [](float x, uint64_t seed, uint32_t index) { return seeded(x, seed, index); };
  EXPECT_THAT(audit(short_index, "binary32", "bfloat16", "seed+offset", quick), FailsCheck("streams"));
  EXPECT_THAT([] { audit(to_bf16, "binary32", "bfloat16", "bits:32", "--lanes 2"); },
              testing::ThrowsMessage<InputError>(HasSubstr("take spans or pointers")));
}

template <class T>
Column column_of(std::vector<T>& values) {
  return {reinterpret_cast<std::byte*>(values.data()), sizeof(T)};
}

TEST(Callable, FurtherOperandsFollowXAndFurtherResultsY) {
  const Format int16 = parse_format("int16");
  Signature signature{int16, int16, Randomness::parse("seed+offset")};
  signature.shape.operands = {{"x2", parse_format("binary32")}, {"x3", int16, 0}};
  std::vector<std::int16_t> x{1, 2, 3};
  std::vector<float> x2{10, 20, 30};
  std::vector<std::int16_t> x3{-100};
  std::vector<std::int16_t> y(3);
  std::vector<std::int16_t> scales(2);
  const Call call{3, {column_of(x), column_of(x2), column_of(x3)}, {column_of(y), column_of(scales)}, {}, 1000, 5};
  const auto scalar = [](std::int16_t a, float b, std::int16_t c, int seed, int index) {
    return static_cast<std::int16_t>(a + static_cast<int>(b) + c + seed * index);
  };
  Callable(scalar, signature).run(call);
  EXPECT_THAT(y, testing::ElementsAre(4911, 5922, 6933));

  signature = {int16, int16, Randomness::parse("hidden")};
  signature.shape.results = {{"scale", int16, 2}};
  const auto blocks = [](span<const std::int16_t> in, span<std::int16_t> out, span<std::int16_t> shared) {
    std::ranges::copy(in, out.begin());
    std::ranges::fill(shared, static_cast<std::int16_t>(shared.size()));
  };
  Callable(blocks, signature).run(call);
  EXPECT_EQ(y, x);
  EXPECT_THAT(scales, testing::ElementsAre(2, 2));
}

TEST(Callable, TypesThatDoNotFitAreRefused) {
  const auto refused = [](auto kernel, const char* from, const char* to, const char* random, const char* words) {
    EXPECT_THAT([&] { audit(kernel, from, to, random); }, testing::ThrowsMessage<InputError>(HasSubstr(words)));
  };
  refused(to_bf16, "binary32", "bfloat16", "seed", "\"bits:N\"");
  refused(to_bf16, "binary64", "bfloat16", "bits:16", "input is a binary32");
  refused(to_bf16, "int32", "bfloat16", "bits:16", "input is a binary32");
  refused([](float x, uint32_t word) -> uint32_t { return to_bf16(x, word); }, "binary32", "bfloat16", "bits:16",
          "result has 4 byte(s)");
  refused(to_bf16, "binary32", "e4m3", "bits:16", "result has 2 byte(s)");
  refused([](float x, std::uint8_t word) { return to_bf16(x, word); }, "binary32", "bfloat16", "bits:16", "8 bits");
}

uint16_t eight_bits(float x, uint32_t word) { return to_bf16(x, word << 8); }

TEST(Assertions, FailWithTheFinding) {
  EXPECT_NONFATAL_FAILURE(EXPECT_SR_CONFORMS(eight_bits, "binary32", "bfloat16", "bits:8", quick),
                          "from limited random bits");
  EXPECT_FATAL_FAILURE(ASSERT_SR_CONFORMS(eight_bits, "binary32", "bfloat16", "bits:8", quick) << "my note", "my note");
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(audit(eight_bits, "binary32", "bfloat16", "bits:8", quick), Conforms()),
                          "follows the rule fastest");
}

TEST(Assertions, AnInconclusiveAuditDoesNotConform) {
  EXPECT_NONFATAL_FAILURE(EXPECT_SR_CONFORMS(to_bf16, "binary32", "bfloat16", "bits:16", {.budget = 1000}),
                          "INCONCLUSIVE");
}

TEST(Matchers, TellChecksAndRulesApart) {
  const Result result = audit(eight_bits, "binary32", "bfloat16", "bits:8", quick);
  EXPECT_THAT(result,
              testing::AllOf(FailsCheck("probability"), Not(FailsCheck("neighbors")), Not(PassesCheck("lanes"))));
  EXPECT_THAT(result,
              testing::AllOf(BehavesAs("StochasticA", 8), Not(BehavesAs("fastest", 7)), Not(BehavesAs("ideal", 8))));
  EXPECT_THROW(FailsCheck("neighbours"), InputError);
}

}  // namespace
}  // namespace sraudit
