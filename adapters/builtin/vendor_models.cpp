#include <sraudit/adapters/builtin/vendor_models.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <sraudit/adapters/builtin/recipe.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

using builtin::Site;

/// Adds the `bits` low bits of r to the top of the dropped field.
Code on_carry(const Site& site, std::uint64_t r, int bits) { return site.pick(site.v + (r << (64 - bits)) < site.v); }

Code largest(const Site& site, bool negative) {
  return site.output(site.to().encode(negative, site.to().largest_rank(negative)));
}

Code saturated(const Site& site, Code y) {
  const bool is_past = site.input.kind == Class::finite && site.at.floor >= site.to().largest_rank(site.input.negative);
  return is_past ? largest(site, site.input.negative) : y;
}

int dropped_bits(const Site& site) { return site.signature->from.precision() - site.to().precision(); }

/// Which bits of the word each of four lanes takes: a half, its own byte, or the top byte of its half.
enum class Quad { halves, bytes, top_bytes };

template <bool satfinite, Quad quad = Quad::halves>
Code cvt_rs(const Site& site, std::uint64_t word, int slot) {
  const bool is_pair = site.to().bits == 16;
  if (site.input.kind == Class::nan) return site.to().has_nan() ? site.down : largest(site, false);
  if (site.input.kind == Class::infinite && (satfinite || !is_pair)) return largest(site, site.input.negative);
  if (is_pair) {
    const Code y = on_carry(site, word >> 16 * slot, dropped_bits(site));
    return satfinite ? saturated(site, y) : y;
  }
  if (quad == Quad::bytes) return saturated(site, on_carry(site, word >> 8 * slot, 8));
  const std::uint64_t bytes = word >> slot / 2 * 8;
  const std::uint64_t half = site.to().bits == 4 ? (bytes >> 8 & 0xff00) | (bytes & 0xff) : word >> slot / 2 * 16;
  const std::uint64_t r = slot % 2 == 0 ? half : reverse_bits(half, 16);
  return saturated(site, quad == Quad::top_bytes ? on_carry(site, r >> 8, 8) : on_carry(site, r, 16));
}

Code on_top_bits(const Site& site, std::uint64_t word) {
  return on_carry(site, word >> (32 - dropped_bits(site)), dropped_bits(site));
}

/// The largest value for infinity too, and for NaN in a format that has none.
Code clamped(const Site& site, Code y) {
  const bool is_lost = site.input.kind == Class::infinite || (site.input.kind == Class::nan && !site.to().has_nan());
  return is_lost ? largest(site, site.input.negative) : saturated(site, y);
}

template <bool saturates>
Code amd_cvt_sr(const Site& site, std::uint64_t word, int /*slot*/) {
  if (site.input.kind == Class::nan && site.to().has_negative_zero() && site.to().has_nan())
    return site.output(site.to().has_infinity ? 0xfe : 0xff);
  return saturates ? saturated(site, on_top_bits(site, word)) : on_top_bits(site, word);
}

template <bool saturates>
Code amd_cvt_scale_sr(const Site& site, std::uint64_t word, int slot) {
  for (int earlier = 0; earlier < slot; ++earlier) word = word << 1 ^ (word >> 31 & 1) * 197;
  const Code y = amd_cvt_sr<false>(site, word, 0);
  return saturates || !site.to().has_nan() ? clamped(site, y) : y;
}

Code hip_from_float_sr(const Site& site, std::uint64_t word, int /*slot*/) {
  const Code y = on_top_bits(site, word);
  return site.to().has_nan() && !site.to().has_infinity ? y : clamped(site, y);
}

template <bool clips>
Code hip_cast(const Site& site, std::uint64_t word, int /*slot*/) {
  const Code y = on_carry(site, word, dropped_bits(site));
  return clips ? saturated(site, y) : site.in_range() ? y : site.up;
}

Code srnd(const Site& site, std::uint64_t word, int /*slot*/) {
  return on_carry(site, word, std::max(dropped_bits(site), 8));
}

template <bool saturates>
Code cvt_bias(const Site& site, std::uint64_t word, int /*slot*/) {
  return saturates ? clamped(site, on_carry(site, word, 8)) : on_carry(site, word, 8);
}

template <bool clips>
Code gaudi_convert(const Site& site, std::uint64_t word, int /*slot*/) {
  const Format& to = site.to();
  if (site.input.kind == Class::nan && to.has_infinity) return site.output(low_mask(to.bits - 1) << to.padding);
  if (site.input.kind != Class::finite || site.input.rank == 0) return site.down;
  // A destination with fewer exponents keeps no dropped bits of what is below half its smallest value.
  const bool is_narrower =
      to.quantum + to.fraction_bits > site.signature->from.quantum + site.signature->from.fraction_bits;
  const std::uint64_t dropped = is_narrower && site.at.floor == 0 && site.v >> 63 == 0 ? 0 : site.v >> 32;
  const Code y = dropped >= (word & low_mask(32)) ? site.result(site.at.floor + 1) : site.down;
  return clips ? saturated(site, y) : y;
}

Code stochastic_convert(const Site& site, std::uint64_t word, int /*slot*/) {
  const int bits = site.signature->from.bits;
  return site.input.kind == Class::nan ? 0 : site.pick((word & low_mask(bits)) < site.v >> (64 - bits));
}

Code sfpstochrnd_to_integer(const Site& site, std::uint64_t word) {
  const int exponent = static_cast<int>(site.x >> 23 & 0xff) - 127;
  Rank magnitude = exponent < -1 ? 0 : site.to().largest_rank();
  if (exponent >= -1 && exponent < 16) {
    const std::uint64_t fixed = ((site.x & low_mask(23)) | 1 << 23) << (exponent + 1) >> 1;
    const bool up = (fixed & low_mask(23)) >= (word & low_mask(23));
    magnitude = std::min(magnitude, (fixed >> 23) + (up ? 1 : 0));
  }
  return site.output(site.to().encode(site.input.negative, magnitude));
}

Code sfpstochrnd(const Site& site, std::uint64_t word, int /*slot*/) {
  if (site.to().is_fixed()) return sfpstochrnd_to_integer(site, word);
  const int dropped = dropped_bits(site);
  const Code exponent = site.x >> 23 & 0xff;
  const bool up = (site.x & low_mask(dropped)) >= (word & low_mask(23)) >> (23 - dropped);
  const Code y = exponent == 0      ? 0
                 : exponent == 0xff ? site.x & 0xff800000
                                    : (site.x & ~low_mask(dropped)) + (Code{up} << dropped);
  return site.signature->output == Output::value ? y : y >> dropped << site.to().padding;
}

/// What the table calls the integer formats that have many names.
std::string kind_of(const Format& to) {
  if (!to.is_fixed() || to.quantum != 0 || !to.is_signed()) return to.name;
  return to.symmetric ? fmt::format("sign and {} bits", to.bits - 1) : "int";
}

struct Model {
  std::string_view name;
  std::string_view description;
  Code (*round)(const Site&, std::uint64_t word, int slot);
  /// Each entry is a source, the `kind_of` a destination, and the lanes of that form.
  std::vector<std::tuple<std::string_view, std::string_view, int>> forms;
};

const std::vector<Model>& models() {
  static const std::vector<Model> table = [] {
    using Forms = decltype(Model::forms);
    const auto forms = [](std::initializer_list<std::string_view> sources,
                          std::initializer_list<std::string_view> destinations, int lanes, Forms all = {}) {
      for (const std::string_view from : sources) {
        for (const std::string_view to : destinations) all.emplace_back(from, to, lanes);
      }
      return all;
    };
    const Forms pairs = forms({"binary32"}, {"binary16", "bfloat16"}, 2);
    const Forms ocp = forms({"binary32"}, {"e4m3", "e5m2"}, 1);
    const Forms ocp_fours = forms({"binary32"}, {"e4m3", "e5m2"}, 4);
    const Forms hip = forms({"binary32", "binary16"}, {"e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz"}, 1);
    const std::initializer_list<std::string_view> floats{"binary32", "binary16", "bfloat16"};
    const Forms scalars = forms(floats, {"e4m3", "e5m2"}, 1);
    const Forms scaled = forms(floats, {"e2m3", "e3m2"}, 32, forms(floats, {"e2m1"}, 2, scalars));
    const Forms halves = forms({"binary16"}, {"e5m2", "e4m3"}, 1);
    const Forms gaudi = forms({"binary32"}, {"bfloat16", "tf32", "binary16", "e5m2", "e4m3", "float8_e4m3"}, 1,
                              {{"binary16", "e5m2", 1}});
    // clang-format off
    return std::vector<Model>{
      {"nvidia-cvt-rs", "cvt.rs, with 2 or 4 lanes", cvt_rs<false>, forms({"binary32"}, {"e4m3", "e5m2", "e3m2", "e2m3", "e2m1"}, 4, pairs)},
      {"nvidia-cvt-rs-satfinite", "cvt.rs.satfinite, with 2 lanes", cvt_rs<true>, pairs},
      {"nvidia-cvt-rs-bytes", "cvt.rs as quack reports it on a B200, with a byte for each of 4 lanes", cvt_rs<true, Quad::bytes>, ocp_fours},
      {"nvidia-cvt-rs-sm103", "cvt.rs as quack measured it on sm_103a, with those bytes in another order", cvt_rs<true, Quad::top_bytes>, forms({"binary32"}, {"e2m1"}, 4, ocp_fours)},
      {"amd-rdna4", "v_cvt_sr_fp8_f32 and v_cvt_sr_bf8_f32", amd_cvt_sr<false>, ocp},
      {"amd-rdna4-saturating", "the same in the saturating mode", amd_cvt_sr<true>, ocp},
      {"amd-cdna3", "the same in the FNUZ formats", amd_cvt_sr<false>, forms({"binary32"}, {"e4m3fnuz", "e5m2fnuz"}, 1)},
      {"amd-cdna4", "v_cvt_scalef32_sr_fp8 and _bf8, _pk_fp4 with 2 lanes, _pk32_fp6 and _bf6 with 32", amd_cvt_scale_sr<false>, scaled},
      {"amd-cdna4-saturating", "its 8-bit forms in the saturating mode", amd_cvt_scale_sr<true>, scalars},
      {"amd-hip", "the rule of HIP's cast_to_f8", hip_cast<false>, hip},
      {"amd-hip-clip", "the same with clip", hip_cast<true>, hip},
      {"amd-hip-ocp", "the rule of HIP's from_float_sr, with one word for all lanes", hip_from_float_sr, scaled},
      {"intel-srnd", "Xe SRND", srnd, forms({"binary16", "bfloat16"}, {"e5m2", "e4m3"}, 1, {{"binary32", "binary16", 1}})},
      {"intel-avx10", "VCVTBIASPH2BF8 and VCVTBIASPH2HF8", cvt_bias<false>, halves},
      {"intel-avx10-saturating", "their S forms", cvt_bias<true>, halves},
      {"intel-gaudi3", "Gaudi 3's conversions", gaudi_convert<false>, gaudi},
      {"intel-gaudi3-clip", "the same with clipping", gaudi_convert<true>, gaudi},
      {"xla", "XLA's stochastic-convert", stochastic_convert, forms({"binary64", "binary32", "binary16", "bfloat16"}, {"int"}, 1)},
      {"tenstorrent", "SFPSTOCHRND", sfpstochrnd, forms({"binary32"}, {"bfloat16", "tf32", "uint8", "uint16", "sign and 7 bits", "sign and 15 bits"}, 1)},
    };
    // clang-format on
  }();
  return table;
}

class ModelKernel final : public Kernel {
 public:
  ModelKernel(std::string name, Signature signature, const Model& model)
      : Kernel(std::move(name), std::move(signature)), model_(model) {}

  void run(const Call& call) override {
    const int last = signature().shape.lanes - 1;
    const int shift = std::countr_one(static_cast<unsigned>(last));
    Site site;
    for (std::size_t i = 0; i < call.size; ++i) {
      if (const Code x = call.x().get(i); site.x != x || i == 0) site.move_to(signature(), x);
      call.y().set(i, model_.round(site, call.words.get(i >> shift), static_cast<int>(i) & last));
    }
  }

 private:
  const Model& model_;
};

}  // namespace

std::vector<BuiltinInfo> vendor_models() {
  std::vector<BuiltinInfo> infos;
  for (const Model& model : models()) infos.push_back({model.name, "", model.description, {Randomness::Kind::bits}});
  return infos;
}

std::unique_ptr<Kernel> open_vendor_model(std::string_view name, const KernelRequest& request) {
  const auto model = std::ranges::find(models(), name, &Model::name);
  if (model == models().end()) return nullptr;
  const auto form = std::ranges::find_if(model->forms, [&](const auto& one) {
    const auto& [from, to, lanes] = one;
    return from == request.from.name && to == kind_of(request.to);
  });
  if (form == model->forms.end()) {
    throw InputError(fmt::format("{} has no cast from {} to {}: see 'sraudit list vendors'", request.name,
                                 request.from.name, request.to.name));
  }
  const Randomness usual{Randomness::Kind::bits, name == "xla" ? request.from.bits : 32};
  Signature signature{request.from, request.to, request.randomness.value_or(usual), request.output};
  signature.shape.lanes = request.shape.lanes == 1 ? std::get<int>(*form) : request.shape.lanes;
  if (!signature.randomness.has_words())
    throw InputError(fmt::format("{} takes its bits: use --random {}", request.name, usual.name()));
  if (signature.shape.lanes > std::get<int>(*form))
    throw InputError(fmt::format("{} has no form with that many lanes: leave out --lanes", request.name));
  return std::make_unique<ModelKernel>(request.name, signature, *model);
}

}  // namespace sraudit
