#include <sraudit/oracle/format_names.hpp>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <cmath>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

TEST(Format, HasItsPublishedRange) {
  const std::vector<std::tuple<const char*, const char*, const char*>> published{
      {"binary16", "65504", "2^-24"},
      {"bfloat16", "0x1.fep127", "2^-133"},
      {"tf32", "0x1.ffcp127", "2^-136"},
      {"e5m2", "57344", "2^-16"},
      {"e4m3", "448", "2^-9"},
      {"e5m2fnuz", "57344", "2^-17"},
      {"e4m3fnuz", "240", "2^-10"},
      {"float8_e4m3b11fnuz", "30", "2^-13"},
      {"float8_e4m3", "240", "2^-9"},
      {"float8_e3m4", "15.5", "2^-6"},
      {"e3m2", "28", "2^-4"},
      {"e2m3", "7.5", "2^-3"},
      {"e2m1", "6", "2^-1"},
      {"e8m0", "2^127", "2^-127"},
      {"binary8p3se", "49152", "2^-17"},
      {"binary8p4se", "224", "2^-10"},
      {"binary8p4sf", "240", "2^-10"},
      {"binary8p4ue", "53248", "2^-18"},
      {"mxint8", "127/64", "2^-6"},
      {"uint64", "18446744073709551615", "1"},
      {"fixed:bits=16,frac=8", "32767/256", "2^-8"},
      {"float:e=4,m=3,specials=fn", "448", "2^-9"}};
  for (const auto& [name, largest, smallest] : published) {
    EXPECT_EQ(parse_format(name).largest(), Rational::parse(largest)) << name;
    EXPECT_EQ(parse_format(name).magnitude(1), Rational::parse(smallest)) << name;
  }
}

TEST(Format, KeepsItsSpecialsAtThePublishedCodes) {
  const std::vector<std::tuple<const char*, Code, const char*>> published{{"e5m2", 0x7c, "inf"},
                                                                          {"e5m2", 0xfd, "nan"},
                                                                          {"e4m3", 0x7e, "448"},
                                                                          {"e4m3", 0xff, "nan"},
                                                                          {"e4m3", 0x80, "-0"},
                                                                          {"e4m3fnuz", 0x80, "nan"},
                                                                          {"e8m0", 0xff, "nan"},
                                                                          {"e8m0", 0x7f, "1"},
                                                                          {"binary8p3se", 0x7f, "inf"},
                                                                          {"binary8p3se", 0xff, "-inf"},
                                                                          {"binary8p3se", 0x80, "nan"},
                                                                          {"binary8p3ue", 0xfe, "inf"},
                                                                          {"binary8p3ue", 0xff, "nan"},
                                                                          {"int8", 0x80, "-128"},
                                                                          {"int4", 0x0d, "-3"},
                                                                          {"int4", 0xfd, "-3"},
                                                                          {"int4", 0x1d, "no value of int4"},
                                                                          {"e2m1", 0x17, "no value of e2m1"},
                                                                          {"tf32", 0x3f802000, "1.0009765625"},
                                                                          {"tf32", 0x3f800001, "no value of tf32"},
                                                                          {"tf32", 0x7fffffff, "nan"}};
  for (const auto& [name, code, meaning] : published) EXPECT_EQ(parse_format(name).describe(code), meaning) << name;
}

TEST(Format, EveryCodeOfASmallFormatEncodesBackFromItsValue) {
  for (const auto& [format, aliases] : named_formats()) {
    for (Code code = 0; format.bits <= 8 && code <= low_mask(format.bits); ++code) {
      const auto value = format.value(code);
      if (value && *value != 0) {
        EXPECT_EQ(format.code_of(*value), code) << format.name;
      }
    }
    if (format.has_nan()) {
      EXPECT_EQ(format.decode(format.quiet_nan(true)).kind, Class::nan) << format.name;
    }
    for (const auto alias : aliases) EXPECT_EQ(parse_format(alias).name, format.name);
  }
}

RC_GTEST_PROP(Format, Binary64AgreesWithTheHardware, (std::uint64_t code)) {
  const auto x = std::bit_cast<double>(code);
  const auto value = parse_format("binary64").value(code);
  RC_ASSERT(value.has_value() == std::isfinite(x));
  RC_ASSERT(!value || value->to_double() == x);
}

TEST(Format, NamesIgnoreCaseAndSpace) { EXPECT_EQ(parse_format(" Float8_E4M3FN ").name, "e4m3"); }

TEST(Format, TakesTheSpellingsOfOtherTools) {
  const std::map<std::string, std::vector<std::string>> spellings{
      {"e4m3",
       {"fp8e4nv", "tl.float8e4nv", "FLOAT8E4M3FN", "f8e4m3fn", "f8E4M3FN", "torch.float8_e4m3fn", ".e4m3x4",
        "fp8_e4m3"}},
      {"float8_e4m3", {"f8e4m3", "ml_dtypes.float8_e4m3"}},
      {"e5m2", {"fp8e5", "triton.language.float8e5", "TensorProto.FLOAT8E5M2", "f8e5m2", "e5m2x2"}},
      {"e4m3fnuz", {"fp8e4b8", "FLOAT8E4M3FNUZ", "f8e4m3fnuz"}},
      {"e5m2fnuz", {"fp8e5b16", "tl.float8e5b16"}},
      {"e8m0", {"ue8m0", "FLOAT8E8M0", "f8e8m0fnu", "ue8m0x2"}},
      {"ue5m3", {"float8_e5m3fnu", "f8E5M3FNU"}},
      {"e2m1", {"torch.float4_e2m1fn_x2", "FLOAT4E2M1", "f4e2m1fn", "fp4_e2m1"}},
      {"e3m2", {"f6e3m2fn", "fp6_e3m2"}},
      {"bfloat16", {"torch.bfloat16", "jax.numpy.bfloat16", "BFLOAT16", "bf16x2"}},
      {"binary16", {"torch.half", ".f16x2"}},
      {"uint16", {"u16", "UINT16", "ui16", "uint16_t"}},
      {"int12", {"s12", "i12", "si12"}}};
  for (const auto& [name, others] : spellings) {
    for (const std::string& other : others) EXPECT_EQ(parse_format(other).name, name) << other;
  }
  EXPECT_EQ(parse_format("ue5m3").describe(0xfe), "114688");
  EXPECT_EQ(parse_format("ue5m3").describe(0xff), "nan");
  EXPECT_EQ(parse_format("ue4m3").describe(0x7e), "448");
  EXPECT_EQ(parse_format("ue4m3").describe(0x7f), "nan");
}

TEST(Format, NamesWhatASlipIsNearTo) {
  for (const auto& [slip, near] :
       {std::pair("float8_e4m3nf", "float8_e4m3fn"), std::pair("torch.bflaot16", "bfloat16")}) {
    EXPECT_THAT([slip = slip] { parse_format(slip); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(std::string("did you mean '") + near + "'?")));
  }
}

TEST(Format, RefusesNamesThatDescribeNoFormat) {
  for (const char* name : {"", "e9m9", "fp4_e4m3", "float8", "torch.", "binary8p8se", "binary2p1se", "binary99p3se",
                           "int1", "int65", "float:e=4", "float:e=4,m=3,colour=red", "float:e=40,m=3", "float:e=4,m=0",
                           "float:e=4,e=5,m=1", "fixed:bits=8,frac=x", "float:e=4,m=3,specials=some"}) {
    EXPECT_THROW(parse_format(name), InputError) << name;
  }
}

}  // namespace
}  // namespace sraudit
