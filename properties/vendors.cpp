#include <sraudit/properties/vendors.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/layout.hpp>

namespace sraudit {
namespace {

using Names = std::vector<std::string_view>;
using enum Special::Kind;

/// One reading of a vendor's rule, for some formats.
struct Form {
  std::string_view vendor;
  Names from;
  /// Empty for the signed integers.
  Names to;
  Contract contract;
  /// A mode that applies only when its overflow is declared.
  bool on_request = false;
};

constexpr FiniteRule fastest(int bits) { return {Rule::fastest, bits}; }

void add_nvidia(std::vector<Form>& forms) {
  for (const auto& [to, bits, layout, reserved] :
       {std::tuple("binary16", 13, "12:0,28:16", 0xe000e000), std::tuple("bfloat16", 16, "15:0,31:16", 0U)}) {
    Contract pair{.expect = fastest(bits), .layout = layout, .skips_overflow = true, .reserved_bits = reserved};
    forms.push_back({"nvidia-cvt-rs", {"binary32"}, {to}, pair});
    pair.overflow = Overflow::saturate;
    pair.infinity_gives = {largest};
    pair.skips_overflow = false;
    pair.reading = ".satfinite";
    forms.push_back({"nvidia-cvt-rs", {"binary32"}, {to}, pair, true});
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
  four({"e4m3", "e5m2"}, 16, "15:0,15:0-reversed,31:16,31:16-reversed", nan,
       "16 bits a lane, as quant_cast_bench measured on sm_100a");
  four({"e4m3", "e5m2"}, 8, "7:0,15:8,23:16,31:24", nan, "one byte a lane, as quack reports on a B200");
  four({"e2m1"}, 16, "23:16+7:0,23:16+7:0-reversed,31:24+15:8,31:24+15:8-reversed", positive_largest, "");
  // Nobody has probed which bits these take. Both widths that were reported for the other formats are within 2^-8.
  four({"e3m2", "e2m3"}, 16, ",,,", positive_largest, "");
  forms.back().contract.tolerance = forms.back().contract.mean_tolerance = Rational::power_of_two(-8);
}

void add_amd_hardware(std::vector<Form>& forms) {
  for (const auto& [to, fnuz, bits, nan_code] :
       {std::tuple("e4m3", "e4m3fnuz", 20, 0xffU), std::tuple("e5m2", "e5m2fnuz", 21, 0xfeU)}) {
    // Each later word of a packed form is the last one shifted left, and its feedback stays below the bits in use.
    const auto field = [width = bits](int slot) { return fmt::format("{}:{}", 31 - slot, 32 - slot - width); };
    Contract contract{.expect = fastest(bits),
                      .layout = field(0),
                      .overflow = bits == 20 ? Overflow::nan : Overflow::inf,
                      .zero_sign = ZeroSign::keep,
                      .nan_gives = {{code, nan_code}},
                      .infinity_gives = {{bits == 20 ? signed_nan : infinity}},
                      .top_gap = TopGap::rounded};
    forms.push_back({"amd-rdna4", {"binary32"}, {to}, contract});
    contract.overflow = Overflow::saturate;
    contract.reading = "saturating";
    forms.push_back({"amd-rdna4", {"binary32"}, {to}, contract, true});

    contract = {.expect = fastest(bits), .layout = field(0), .skips_subnormal = true};
    forms.push_back({"amd-cdna3", {"binary32"}, {fnuz}, contract});
    contract.shares_bits = true;
    for (const int slot : {1, 2, 3}) {
      contract.layout += "," + field(slot);
      if (slot != 2) forms.push_back({"amd-cdna4", {"binary32"}, {to}, contract});
    }
  }
}

void add_amd_software(std::vector<Form>& forms) {
  for (const auto& [from, precision] : {std::pair("binary32", 24), std::pair("binary16", 11)}) {
    for (const std::string_view to : {"e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz"}) {
      Contract contract{.expect = fastest(precision - (to.starts_with("e4m3") ? 4 : 3)),
                        .layout = "low",
                        .overflow = to == "e5m2" ? Overflow::inf : Overflow::nan,
                        .infinity_gives = {{to == "e5m2" ? infinity : nan}},
                        .top_gap = TopGap::overflows};
      forms.push_back({"amd-hip", {from}, {to}, contract});
      contract.overflow = Overflow::saturate;
      contract.reading = "with clip";
      forms.push_back({"amd-hip", {from}, {to}, contract});
    }
  }
}

std::vector<Form> all_forms() {
  std::vector<Form> forms;
  add_nvidia(forms);
  add_amd_hardware(forms);
  add_amd_software(forms);
  Contract intel{.expect = fastest(8), .layout = "low", .infinity_gives = {{infinity}}, .skips_overflow = true};
  forms.push_back({"intel-srnd", {"binary16"}, {"e5m2"}, intel});
  intel.expect = fastest(13);
  intel.skips_subnormal = true;
  forms.push_back({"intel-srnd", {"binary32"}, {"binary16"}, intel});
  for (const auto& [from, bits] :
       {std::pair("binary64", 64), std::pair("binary32", 32), std::pair("binary16", 16), std::pair("bfloat16", 16)}) {
    forms.push_back({"xla",
                     {from},
                     {},
                     {.expect = fastest(bits),
                      .layout = "low-inverted",
                      .overflow = Overflow::saturate,
                      .nan_gives = {{zero}},
                      .infinity_gives = {{largest}}}});
  }
  for (const auto& [to, bits, layout] :
       {std::tuple("bfloat16", 16, "22:7-inverted"), std::tuple("tf32", 13, "22:10-inverted")}) {
    forms.push_back({"tenstorrent",
                     {"binary32"},
                     {to},
                     {.expect = FiniteRule{.rule = Rule::fastest, .bits = bits, .inclusive = true},
                      .layout = layout,
                      .overflow = Overflow::inf,
                      .flush = Flush::inputs,
                      .zero_sign = ZeroSign::positive,
                      .nan_gives = {{infinity}},
                      .infinity_gives = {{infinity}},
                      .top_gap = TopGap::rounded}});
  }
  for (Form& form : forms) form.contract.name = form.vendor;
  return forms;
}

bool has_formats(const Form& form, const Signature& signature) {
  const Format& to = signature.to;
  const bool is_integer = to.is_fixed() && to.quantum == 0 && to.sign == Sign::twos_complement && !to.symmetric;
  return std::ranges::count(form.from, signature.from.name) > 0 &&
         (form.to.empty() ? is_integer : std::ranges::count(form.to, to.name) > 0);
}

/// A kernel with a word for each element may be the first slot of a packed form.
bool has_lanes(const Form& form, const Signature& signature) {
  return signature.shape.lanes == 1 || slots_of(form.contract) == 1 || slots_of(form.contract) == signature.shape.lanes;
}

/// The fewest bits of a word that hold every slot that the kernel has.
int word_bits_of(const Form& form, const Signature& signature) {
  int bits = 0;
  for (int slot = 0; slot < signature.shape.lanes; ++slot) {
    const Contract own = in_slot(form.contract, slot);
    if (!own.layout.empty()) bits = std::max(bits, 64 - std::countl_zero(~Layout::declared(own, 64, false).unused()));
  }
  return bits;
}

/// What is left of a form for a kernel that has fewer slots, or makes its own draws.
Contract fitted(Contract contract, const Signature& signature) {
  if (!signature.randomness.has_words()) {
    // The slots stay, as they say which elements may share bits.
    contract.layout = std::string(contract.shares_bits ? slots_of(contract) - 1 : 0, ',');
    contract.reserved_bits = 0;
    if (contract.top_gap == TopGap::rounded) contract.top_gap = TopGap::reported;
  } else if (signature.shape.lanes < slots_of(contract)) {
    contract = in_slot(contract, 0);
    contract.reading += contract.reading.empty() ? "slot 0 alone" : "; slot 0 alone";
  }
  return contract;
}

bool declares_more(const Contract& it) {
  return it.expect || !it.layout.empty() || it.tolerance || it.mean_tolerance || it.flush != Flush::none ||
         it.zero_sign || it.below_range || it.nan_gives || it.infinity_gives || it.top_gap != TopGap::reported ||
         it.skips_subnormal || it.skips_overflow || it.reserved_bits != 0 || it.shares_bits;
}

/// Keeps the forms that pass a test, or throws the complaint if none does.
template <class Test>
void narrow(std::vector<Form>& forms, Test passes, const std::string& complaint) {
  std::erase_if(forms, [&](const Form& form) { return !passes(form); });
  if (forms.empty()) throw InputError(complaint);
}

}  // namespace

std::span<const VendorInfo> all_vendors() {
  // clang-format off
  static constexpr std::array<VendorInfo, 8> table{{
    {"nvidia-cvt-rs", "doc, probe", "PTX cvt.rs; layouts by flashinfer, Dao-AILab/quack and vkuzo/quant_cast_bench",
     "binary32 to binary16 or bfloat16 (2 lanes), or to e4m3, e5m2, e3m2, e2m3 or e2m1 (4 lanes)"},
    {"amd-rdna4", "probe", "v_cvt_sr_fp8_f32 and v_cvt_sr_bf8_f32 on a Radeon RX 9070, by bjacob/goc", "binary32 to e4m3 or e5m2"},
    {"amd-cdna3", "second-hand", "RDNA4's rule in the FNUZ formats; AMD's models disagree on subnormals", "binary32 to e4m3fnuz or e5m2fnuz"},
    {"amd-cdna4", "second-hand", "RDNA4's rule, each later word of a packed form derived from the last", "binary32 to e4m3 or e5m2 (2 or 4 lanes)"},
    {"amd-hip", "doc", "cast_to_f8 of ROCm/clr at 0038705", "binary32 or binary16 to e4m3, e5m2, e4m3fnuz or e5m2fnuz"},
    {"intel-srnd", "doc", "the Xe SRND instruction", "binary32 to binary16, or binary16 to e5m2"},
    {"xla", "doc", "XLA's stochastic-convert; NaN measured on a CPU", "binary64, binary32, binary16 or bfloat16 to a signed integer"},
    {"tenstorrent", "doc", "SFPSTOCHRND on Wormhole and Blackhole", "binary32 to bfloat16 or tf32"},
  }};
  // clang-format on
  return table;
}

std::vector<Contract> readings(const Contract& contract, const Signature& signature) {
  if (contract.vendor.empty()) return {contract};
  const std::string& name = contract.vendor;
  const auto info = std::ranges::find(all_vendors(), name, &VendorInfo::name);
  if (info == all_vendors().end())
    throw InputError(fmt::format("unknown vendor '{}': see 'sraudit list vendors'", name));
  if (declares_more(contract))
    throw InputError(
        fmt::format("--expect {} fixes the rule, layout and special values: declare only --overflow beside it", name));

  std::vector<Form> forms = all_forms();
  narrow(
      forms,
      [&](const Form& form) {
        return form.vendor == name && has_formats(form, signature) && signature.shape.op == Op::cast;
      },
      fmt::format("--expect {} covers only casts from {}", name, info->summary));
  narrow(
      forms, [&](const Form& form) { return has_lanes(form, signature); },
      fmt::format("--expect {} to {} needs --lanes {}", name, signature.to.name, slots_of(forms.front().contract)));
  narrow(
      forms,
      [&](const Form& form) {
        return !signature.randomness.has_words() || word_bits_of(form, signature) <= signature.randomness.bits;
      },
      fmt::format("--expect {} needs a word of {} bits or more: check --random", name,
                  word_bits_of(forms.front(), signature)));
  narrow(
      forms, [&](const Form& form) { return signature.randomness.has_words() || !form.contract.expect->inclusive; },
      fmt::format("--expect {} is judged bit for bit: it needs --random bits:32", name));
  // A form that leaves overflow open takes a declared one, unless another form is for that mode.
  const bool has_mode =
      std::ranges::any_of(forms, [&](const Form& form) { return form.contract.overflow == contract.overflow; });
  narrow(
      forms,
      [&](const Form& form) {
        if (!contract.overflow) return !form.on_request;
        return has_mode ? form.contract.overflow == contract.overflow : !form.contract.overflow;
      },
      fmt::format("--expect {} never overflows in that way: leave out --overflow", name));

  std::vector<Contract> found;
  for (Form& form : forms) {
    if (contract.overflow) form.contract.overflow = contract.overflow, form.contract.skips_overflow = false;
    Contract own = fitted(form.contract, signature);
    if (contract.reading.empty() || own.reading == contract.reading) found.push_back(std::move(own));
  }
  if (found.empty()) throw InputError(fmt::format("{} has no reading '{}'", name, contract.reading));
  return found;
}

std::vector<Contract> known_contracts(const Signature& signature) {
  std::vector<Contract> known;
  if (!signature.randomness.has_words() || signature.shape.op != Op::cast) return known;
  for (const Form& form : all_forms()) {
    if (!has_formats(form, signature) || !has_lanes(form, signature) || slots_of(form.contract) < signature.shape.lanes)
      continue;
    const int bits = word_bits_of(form, signature);
    // The first slot of CDNA4 is RDNA4's instruction over again.
    const bool is_repeat = form.vendor == "amd-cdna4" && signature.shape.lanes == 1;
    if (bits > 0 && bits <= signature.randomness.bits && !is_repeat) known.push_back(fitted(form.contract, signature));
  }
  return known;
}

int slots_of(const Contract& reading) { return 1 + static_cast<int>(std::ranges::count(reading.layout, ',')); }

Contract in_slot(Contract reading, int slot) {
  if (slots_of(reading) == 1) return reading;
  for (int earlier = 0; earlier < slot; ++earlier) reading.layout.erase(0, reading.layout.find(',') + 1);
  reading.layout.resize(std::min(reading.layout.size(), reading.layout.find(',')));
  return reading;
}

std::string label_of(const Contract& reading) {
  return reading.reading.empty() ? reading.name : fmt::format("{} ({})", reading.name, reading.reading);
}

}  // namespace sraudit
