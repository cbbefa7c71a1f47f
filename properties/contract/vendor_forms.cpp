#include <sraudit/properties/contract/vendor_forms.hpp>

#include <fmt/ranges.h>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/properties/contract/vendors.hpp>

namespace sraudit {
namespace {

using Forms = std::vector<VendorForm>;
using Names = std::vector<std::string_view>;
using enum Special::Kind;

constexpr FiniteRule fastest(int bits) { return {Rule::fastest, bits}; }
constexpr FiniteRule inclusive(int bits) { return {.rule = Rule::fastest, .bits = bits, .inclusive = true}; }

/// In the normal range.
int dropped_bits(std::string_view from, std::string_view to) {
  return parse_format(from).precision() - parse_format(to).precision();
}

/// A 32-bit word's top bits, once it has been shifted left.
std::string top_bits(int bits, int shift = 0) { return fmt::format("{}:{}", 31 - shift, 32 - shift - bits); }

/// A rule that rounds past the largest value as anywhere, and then gives infinity or, in e4m3, the NaN of its sign.
Contract overflowing(FiniteRule rule, std::string layout, std::string_view to) {
  const bool has_infinity = to != "e4m3";
  return {.expect = rule,
          .layout = std::move(layout),
          .overflow = has_infinity ? Overflow::inf : Overflow::nan,
          .zero_sign = ZeroSign::keep,
          .infinity_gives = {{has_infinity ? infinity : signed_nan}},
          .top_gap = TopGap::rounded};
}

/// Adds a form, and the mode of it that saturates. An empty `of_infinity` leaves open whether infinity does too.
void add_with_saturation(Forms& forms, VendorForm form, const char* mode, std::optional<Special> of_infinity) {
  forms.push_back(form);
  form.contract.overflow = Overflow::saturate;
  form.contract.skips_overflow = false;
  form.contract.infinity_gives = of_infinity;
  form.contract.reading = mode;
  form.on_request = true;
  forms.push_back(std::move(form));
}

void add_nvidia(Forms& forms) {
  for (const auto& [to, bits, layout, reserved] :
       {std::tuple("binary16", 13, "12:0,28:16", 0xe000e000), std::tuple("bfloat16", 16, "15:0,31:16", 0U)}) {
    const Contract pair{.expect = fastest(bits), .layout = layout, .skips_overflow = true, .reserved_bits = reserved};
    add_with_saturation(forms, {"nvidia-cvt-rs", {"binary32"}, {to}, pair}, ".satfinite", {{largest}});
  }
  const auto four = [&](const Names& to, int bits, const char* layout, Special::Kind of_nan, const char* reading) {
    forms.push_back({"nvidia-cvt-rs",
                     {"binary32"},
                     to,
                     {.expect = fastest(bits),
                      .layout = layout,
                      .overflow = Overflow::saturate,
                      .nan_gives = {{of_nan}},
                      .infinity_gives = {{largest}},
                      .shares_bits = bits == 16,
                      .reading = reading}});
  };
  const char* const wide = "16 bits a lane, as quant_cast_bench measured on sm_100a";
  const char* const permuted = "one byte a lane, as quack measured on sm_103a";
  four({"e4m3", "e5m2"}, 16, "15:0,15:0-reversed,31:16,31:16-reversed", nan, wide);
  four({"e4m3", "e5m2"}, 8, "7:0,15:8,23:16,31:24", nan, "one byte a lane, as quack reports on a B200");
  four({"e4m3", "e5m2"}, 8, "15:8,7:0-reversed,31:24,23:16-reversed", nan, permuted);
  four({"e2m1"}, 16, "23:16+7:0,23:16+7:0-reversed,31:24+15:8,31:24+15:8-reversed", positive_largest, wide);
  four({"e2m1"}, 8, "23:16,7:0-reversed,31:24,15:8-reversed", positive_largest, permuted);
  // Nobody has probed which bits these take. Both widths that were reported for the other formats are within 2^-8.
  four({"e3m2", "e2m3"}, 16, ",,,", positive_largest, "");
  forms.back().contract.tolerance = forms.back().contract.mean_tolerance = Rational::power_of_two(-8);
}

Contract amd_fp8(std::string_view from, std::string_view to) {
  const int bits = dropped_bits(from, to);
  Contract contract = overflowing(fastest(bits), top_bits(bits), to);
  contract.nan_gives = {code, to == "e4m3" ? 0xffU : 0xfeU};
  return contract;
}

/// AMD's rule for the formats without NaN, in lanes that each take the top bits of the word that `layout_of` names.
template <class LayoutOf>
void add_amd_packed(Forms& forms, std::string_view vendor, std::string_view from, LayoutOf layout_of) {
  for (const auto& [to, lanes] : {std::pair("e2m1", 2), std::pair("e2m3", 32), std::pair("e3m2", 32)}) {
    const int bits = dropped_bits(from, to);
    std::vector<std::string> layouts(lanes);
    for (int slot = 0; slot < lanes; ++slot) layouts[slot] = layout_of(bits, slot);
    forms.push_back({vendor,
                     {from},
                     {to},
                     {.expect = fastest(bits),
                      .layout = fmt::format("{}", fmt::join(layouts, ",")),
                      .overflow = Overflow::saturate,
                      .zero_sign = ZeroSign::keep,
                      .nan_gives = {{largest}},
                      .infinity_gives = {{largest}},
                      .shares_bits = true}});
  }
}

void add_amd_hardware(Forms& forms) {
  for (const auto& [to, fnuz] : {std::pair("e4m3", "e4m3fnuz"), std::pair("e5m2", "e5m2fnuz")}) {
    const Contract scalar = amd_fp8("binary32", to);
    add_with_saturation(forms, {"amd-rdna4", {"binary32"}, {to}, scalar}, "saturating", scalar.infinity_gives);
    forms.push_back({"amd-cdna3",
                     {"binary32"},
                     {fnuz},
                     {.expect = scalar.expect, .layout = scalar.layout, .skips_subnormal = true}});
    // The scaled instructions saturate infinity, and binary32 also has RDNA4's unscaled one, which does not.
    add_with_saturation(forms, {"amd-cdna4", {"binary32"}, {to}, scalar, false, true}, "saturating", {});
    for (const std::string_view from : {"binary16", "bfloat16"})
      add_with_saturation(forms, {"amd-cdna4", {from}, {to}, amd_fp8(from, to)}, "saturating", {{largest}});
  }
  for (const std::string_view from : {"binary32", "binary16", "bfloat16"}) {
    add_amd_packed(forms, "amd-cdna4", from, [](int bits, int slot) {
      // Each lane steps the LFSR once more. Until its feedback has risen to the bits in use, that is a plain shift.
      const bool is_shift = slot + 6 < 32 - bits;
      return is_shift ? top_bits(bits, slot) : fmt::format("{}-lfsr:0x1000000c5:{}", top_bits(bits), slot);
    });
  }
}

void add_amd_software(Forms& forms) {
  for (const std::string_view from : {"binary32", "binary16"}) {
    for (const std::string_view to : {"e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz"}) {
      const VendorForm form{"amd-hip",
                            {from},
                            {to},
                            {.expect = fastest(dropped_bits(from, to)),
                             .layout = "low",
                             .overflow = to == "e5m2" ? Overflow::inf : Overflow::nan,
                             .infinity_gives = {{to == "e5m2" ? infinity : nan}},
                             .top_gap = TopGap::overflows}};
      add_with_saturation(forms, form, "with clip", form.contract.infinity_gives);
      forms.back().on_request = false;
    }
  }
  for (const std::string_view from : {"binary32", "binary16", "bfloat16"}) {
    for (const std::string_view to : {"e4m3", "e5m2"}) {
      Contract contract = amd_fp8(from, to);
      contract.nan_gives = {signed_nan};
      // Both ask to saturate, but the code that e4m3 then gets is its NaN.
      if (to == "e5m2") contract.overflow = Overflow::saturate, contract.infinity_gives = {largest};
      forms.push_back({"amd-hip-ocp", {from}, {to}, contract});
    }
    add_amd_packed(forms, "amd-hip-ocp", from, [](int bits, int /*slot*/) { return top_bits(bits); });
  }
}

void add_intel(Forms& forms) {
  Contract srnd{.expect = fastest(8), .layout = "low", .infinity_gives = {{infinity}}, .skips_overflow = true};
  forms.push_back({"intel-srnd", {"binary16"}, {"e5m2"}, srnd});
  srnd.expect = fastest(13);
  srnd.skips_subnormal = true;
  forms.push_back({"intel-srnd", {"binary32"}, {"binary16"}, srnd});
  // These drop fewer than the 8 bits that they take, and the manual does not say which of the 8 then count.
  srnd.expect = fastest(8);
  srnd.layout.clear();
  forms.push_back({"intel-srnd", {"bfloat16"}, {"e5m2"}, srnd});
  srnd.infinity_gives.reset();
  forms.push_back({"intel-srnd", {"binary16", "bfloat16"}, {"e4m3"}, srnd});

  for (const std::string_view to : {"e5m2", "e4m3"}) {
    add_with_saturation(forms, {"intel-avx10", {"binary16"}, {to}, overflowing(fastest(8), "low", to)}, "the S form",
                        {{largest}});
  }

  const auto gaudi = [&](std::string_view from, std::string_view to, Special of_nan) {
    Contract contract = overflowing(inclusive(32), "low-inverted", to);
    contract.nan_gives = of_nan;
    // Where the destination has fewer exponents, several mode bits decide its smallest results.
    contract.skips_subnormal = from == "binary32" && to != "bfloat16" && to != "tf32";
    add_with_saturation(forms, {"intel-gaudi3", {from}, {to}, contract}, "clipping", {});
  };
  gaudi("binary32", "bfloat16", {code, 0x7fff});
  gaudi("binary32", "tf32", {code, 0x7fffe000});
  gaudi("binary32", "binary16", {code, 0x7fff});
  gaudi("binary32", "e5m2", {code, 0x7f});
  gaudi("binary32", "float8_e4m3", {code, 0x7f});
  gaudi("binary32", "e4m3", {signed_nan});
  gaudi("binary16", "e5m2", {code, 0x7f});
}

void add_xla(Forms& forms) {
  for (const std::string_view from : {"binary64", "binary32", "binary16", "bfloat16"}) {
    forms.push_back({"xla",
                     {from},
                     {},
                     {.expect = fastest(parse_format(from).bits),
                      .layout = "low-inverted",
                      .overflow = Overflow::saturate,
                      .nan_gives = {{zero}},
                      .infinity_gives = {{largest}}}});
  }
}

void add_tenstorrent(Forms& forms) {
  for (const auto& [to, bits, layout] :
       {std::tuple("bfloat16", 16, "22:7-inverted"), std::tuple("tf32", 13, "22:10-inverted")}) {
    Contract contract = overflowing(inclusive(bits), layout, to);
    contract.flush = Flush::inputs;
    contract.zero_sign = ZeroSign::positive;
    contract.nan_gives = {infinity};
    forms.push_back({"tenstorrent", {"binary32"}, {to}, contract});
  }
  Contract integer{.expect = inclusive(23),
                   .layout = "low-inverted",
                   .overflow = Overflow::saturate,
                   .flush = Flush::half,
                   .nan_gives = {{largest}},
                   .infinity_gives = {{largest}}};
  forms.push_back({"tenstorrent", {"binary32"}, {"symmetric int8", "symmetric int16"}, integer});
  integer.below_range = BelowRange::magnitude;
  forms.push_back({"tenstorrent", {"binary32"}, {"uint8", "uint16"}, integer});
}

}  // namespace

std::span<const VendorForm> vendor_forms() {
  static const Forms table = [] {
    Forms forms;
    for (const auto add : {add_nvidia, add_amd_hardware, add_amd_software, add_intel, add_xla, add_tenstorrent})
      add(forms);
    for (VendorForm& form : forms) form.contract.name = form.vendor;
    return forms;
  }();
  return table;
}

std::span<const VendorInfo> all_vendors() {
  // clang-format off
  static constexpr std::array<VendorInfo, 11> table{{
    {"nvidia-cvt-rs", "doc, probe", "PTX cvt.rs; layouts by flashinfer, Dao-AILab/quack and vkuzo/quant_cast_bench",
     "binary32 to binary16 or bfloat16 (2 lanes), or to e4m3, e5m2, e3m2, e2m3 or e2m1 (4 lanes)"},
    {"amd-rdna4", "probe", "v_cvt_sr_fp8_f32 and v_cvt_sr_bf8_f32 on a Radeon RX 9070, by bjacob/goc", "binary32 to e4m3 or e5m2"},
    {"amd-cdna3", "second-hand", "RDNA4's rule in the FNUZ formats; AMD's models disagree on subnormals", "binary32 to e4m3fnuz or e5m2fnuz"},
    {"amd-cdna4", "doc", "v_cvt_scalef32_sr_* at a scale of 1, by the MI350X rules of AMD's rocjitsu emulator",
     "binary32, binary16 or bfloat16 to e4m3 or e5m2, to e2m1 (2 lanes), or to e2m3 or e3m2 (32 lanes)"},
    {"amd-hip", "doc", "cast_to_f8 of ROCm/clr at 0038705", "binary32 or binary16 to e4m3, e5m2, e4m3fnuz or e5m2fnuz"},
    {"amd-hip-ocp", "doc", "from_float_sr of amd_hip_ocp_host.hpp, ROCm/clr at 13448dd",
     "binary32, binary16 or bfloat16 to e4m3 or e5m2, to e2m1 (2 lanes), or to e2m3 or e3m2 (32 lanes)"},
    {"intel-srnd", "doc", "the Xe SRND instruction, in the vISA manual", "binary32 to binary16, or binary16 or bfloat16 to e5m2 or e4m3"},
    {"intel-avx10", "second-hand", "AVX10.2 VCVTBIASPH2BF8 and VCVTBIASPH2HF8, as emulators transcribe the specification", "binary16 to e5m2 or e4m3"},
    {"intel-gaudi3", "doc", "fs_fma.cpp of HabanaAI/Intel_Gaudi3_Software at e6cef1c",
     "binary32 to bfloat16, tf32, binary16, e5m2, e4m3 or float8_e4m3, or binary16 to e5m2"},
    {"xla", "doc", "XLA's stochastic-convert; NaN measured on a CPU", "binary64, binary32, binary16 or bfloat16 to a signed integer"},
    {"tenstorrent", "doc", "SFPSTOCHRND on Wormhole and Blackhole",
     "binary32 to bfloat16, tf32, uint8, uint16, or fixed:bits=8,frac=0,signed=symmetric and the same with 16 bits"},
  }};
  // clang-format on
  return table;
}

}  // namespace sraudit
