#include <sraudit/adapters/builtin/builtin.hpp>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <set>
#include <sraudit/adapters/mix.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/oracle/neighbors.hpp>

namespace sraudit {
namespace {

RC_GTEST_PROP(Builtin, ARuleKernelGivesTheOraclesResult, (bool on_signed_values)) {
  const auto any = [](std::uint64_t bound) { return *rc::gen::resize(100, rc::gen::inRange<std::uint64_t>(0, bound)); };
  const FiniteRule rule{*rc::gen::elementOf(all_rules), static_cast<int>(1 + any(12)), on_signed_values};
  const Format from = parse_format("binary16");
  const Format to = parse_format(*rc::gen::element<std::string>("e5m2", "e4m3fnuz", "int8", "e2m1"));
  auto x = static_cast<std::uint16_t>(any(0x7c00) | any(2) << 15);
  auto word = static_cast<std::uint32_t>(any(std::uint64_t{1} << rule.bits));
  const auto around = neighbors(to, *from.value(x));
  RC_PRE(around.has_value());

  std::uint8_t y = 0;
  const auto column = [](auto& element) { return Column{reinterpret_cast<std::byte*>(&element), sizeof element}; };
  open_kernel({"builtin:" + rule.name(), from, to})->run({1, {column(x)}, {column(y)}, column(word)});
  RC_ASSERT(*to.value(y) == round(*around, *from.value(x), rule, word));
}

TEST(Builtin, RefusesRandomnessThatItCannotUse) {
  const Format from = parse_format("binary32");
  const Format to = parse_format("e4m3");
  EXPECT_THROW(open_kernel({"builtin:fast:8", from, to, Randomness::parse("bits:7")}), InputError);
  EXPECT_THROW(open_kernel({"builtin:calls-repeat", from, to, Randomness::parse("bits:7")}), InputError);
}

TEST(Permute, NeverRepeats) {
  std::set<std::uint64_t> seen;
  for (std::uint64_t value = 0; value < 1 << 13; ++value) seen.insert(permute(value, 13));
  EXPECT_EQ(seen.size(), 1 << 13);
  EXPECT_EQ(*seen.rbegin(), (1 << 13) - 1);
}

}  // namespace
}  // namespace sraudit
