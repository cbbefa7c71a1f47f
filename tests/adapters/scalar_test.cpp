// The C library's functions stand for scalar kernels of several operands: their types are what matters here.
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sraudit/adapters/open.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

using testing::ElementsAre;

std::unique_ptr<Kernel> open_scalar(const std::string& symbol, const char* format, const char* random, Shape shape) {
  Dl_info library{};
  dladdr(dlsym(dlopen("libm.so.6", RTLD_NOW), symbol.c_str()), &library);
  return open_kernel({.name = library.dli_fname + (":" + symbol),
                      .from = parse_format(format),
                      .to = parse_format(format),
                      .randomness = Randomness::parse(random),
                      .scalar = true,
                      .shape = std::move(shape)});
}

template <class T>
Column column_of(std::vector<T>& values) {
  return {reinterpret_cast<std::byte*>(values.data()), sizeof(T)};
}

TEST(Scalar, TakesThreeOperandsOfWhichOneIsShared) {
  const Format binary32 = parse_format("binary32");
  std::vector<float> x(300, 2);
  std::vector<float> x2(300, 3);
  std::vector<float> x3{0.5};
  std::vector<float> y(300);
  x2.back() = 4;
  open_scalar("fmaf", "binary32", "hidden", {Op::fma, {{"x2", binary32}, {"x3", binary32, 0}}})
      ->run({300, {column_of(x), column_of(x2), column_of(x3)}, {column_of(y)}});
  EXPECT_EQ(y.front(), 6.5);
  EXPECT_EQ(y.back(), 8.5);
}

TEST(Scalar, TakesIntegersAndSeedsBesideFloats) {
  std::vector<double> x{1, 3};
  std::vector<std::int8_t> exponents{-2, 1};
  std::vector<double> y(2);
  open_scalar("scalbln", "binary64", "hidden", {Op::mul, {{"x2", parse_format("int8")}}})
      ->run({2, {column_of(x), column_of(exponents)}, {column_of(y)}});
  EXPECT_THAT(y, ElementsAre(0.25, 6));
  // With two floating-point operands, the seed is the first integer.
  open_scalar("scalbln", "binary64", "seed", {Op::mul, {{"x2", parse_format("binary64")}}})
      ->run({2, {column_of(x), column_of(x)}, {column_of(y)}, {}, 3});
  EXPECT_THAT(y, ElementsAre(8, 24));
}

TEST(Scalar, CannotServeLanes) {
  EXPECT_THAT([] { open_scalar("fmaf", "binary32", "bits:32", {.lanes = 2}); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("drop --scalar")));
}

}  // namespace
}  // namespace sraudit
