#include <sraudit/adapters/builtin/quantiser.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <atomic>
#include <cmath>
#include <sraudit/adapters/builtin/recipe.hpp>
#include <sraudit/adapters/quantiser_shape.hpp>
#include <sraudit/adapters/tiles.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

using namespace quantiser;

enum class QuantiserFault {
  none,
  block_draw,
  blocks_repeat,
  stuck_last,
  outputs_share,
  next_seed,
  next_scale,
  amax_skips_last,
  huge_scale,
  nan_for_zeros,
  least_scale,
  zero_scale,
  unrounded_scale,
  coarse_reciprocal,
  value_plus_uniform,
  late_zero_point
};

struct QuantiserControl {
  std::string_view name;
  std::string_view caught_by;
  /// The only kind of quantiser that it can be. Empty for both.
  std::optional<Op> only;
  std::string_view description;
  QuantiserFault fault = QuantiserFault::none;
  std::string_view scale_rule = "ceil";
};

// clang-format off
constexpr std::array<QuantiserControl, 22> quantiser_controls{{
  {"quantiser", "", {}, "a right quantiser in binary32, with --op quantise or in blocks under the scale rule ceil"},
  {"scale-ceil-exponent", "", Op::block, "blocks: right, under the scale rule ceil-exponent", QuantiserFault::none, "ceil-exponent"},
  {"scale-floor", "overflow", Op::block, "blocks: the scale rule floor, which clips", QuantiserFault::none, "floor"},
  {"scale-nearest", "overflow", Op::block, "blocks: the scale rule nearest, which clips", QuantiserFault::none, "nearest"},
  {"scale-even", "overflow", Op::block, "blocks: the scale rule even, which clips", QuantiserFault::none, "even"},
  {"scale-down", "overflow", Op::block, "blocks: the scale rule down, which clips", QuantiserFault::none, "down"},
  {"scale-nearest-exponent", "", Op::block, "blocks: right, under the scale rule nearest-exponent", QuantiserFault::none, "nearest-exponent"},
  {"block-draw", "lanes", Op::block, "blocks: one draw serves a block", QuantiserFault::block_draw},
  {"blocks-repeat", "lanes", Op::block, "blocks: every block of a call has the same draws", QuantiserFault::blocks_repeat},
  {"stuck-last", "lanes", Op::block, "blocks: the last element of a block is truncated", QuantiserFault::stuck_last},
  {"outputs-share", "lanes", Op::block, "blocks, with --second-output: both outputs start from one state", QuantiserFault::outputs_share},
  {"second-next-seed", "streams", Op::block, "blocks, with --second-output: the second output takes seed + 1", QuantiserFault::next_seed},
  {"next-scale", "batch", Op::block, "blocks: each scale is written in the next block's place", QuantiserFault::next_scale},
  {"amax-skips-last", "batch", Op::block, "blocks: the last element is left out of the largest magnitude", QuantiserFault::amax_skips_last},
  {"huge-scale", "neighbors", Op::block, "blocks: the scale is 64 times too large", QuantiserFault::huge_scale},
  {"nan-for-zeros", "exact-values", Op::block, "blocks: a block of zeros gets a NaN scale", QuantiserFault::nan_for_zeros},
  {"least-scale", "neighbors", Op::block, "blocks: under the scale 2^-127, elements are divided by 2^-126", QuantiserFault::least_scale},
  {"zero-scale", "overflow", Op::block, "blocks: the scale rule nearest with no floor, so that a small block's scale is zero", QuantiserFault::zero_scale, "nearest"},
  {"unrounded-scale", "neighbors", Op::block, "blocks: elements are divided by the scale before it is rounded", QuantiserFault::unrounded_scale},
  {"coarse-reciprocal", "neighbors", {}, "quantisers: 1 / scale is kept in 8 bits, which shows unless it is a power of two", QuantiserFault::coarse_reciprocal},
  {"value-plus-uniform", "exact-values", Op::quantise, "--op quantise: floor(value + uniform), the sum rounded to binary32", QuantiserFault::value_plus_uniform},
  {"late-zero-point", "overflow", Op::quantise, "--op quantise: the zero point is added after the clamp, and wraps", QuantiserFault::late_zero_point},
}};
// clang-format on

/// What an element is multiplied by, and what is added to it then.
struct Factor {
  double times = 1;
  double zero_point = 0;
  /// What one unit of the result stands for.
  double step = 1;
  /// The product is rounded as a binary32 kernel's is.
  bool is_narrow = false;
};

class QuantiserKernel final : public Kernel {
 public:
  QuantiserKernel(const KernelRequest& request, Randomness randomness, const QuantiserControl& control, FiniteRule rule)
      : Kernel(request.name, {request.from, request.to, randomness, request.output, {}, request.shape}),
        scheme_(Scheme::of(signature())),
        scale_rule_(parse_scale_rule(control.scale_rule)),
        fault_(control.fault),
        rule_(rule),
        cast_{parse_format("binary64"), request.to},
        lowest_(-static_cast<double>(largest_of(request.to, true))),
        largest_(static_cast<double>(largest_of(request.to))),
        is_binary32_(request.from.name == "binary32"),
        counter_(mix(~request.seed)) {
    for (Code code = 0; request.from.bytes() <= 2 && code >> 16 == 0; ++code)
      values_.push_back(static_cast<double>(real_of(request.from, code)));
  }

  void run(const Call& call) override {
    const Randomness& randomness = signature().randomness;
    const std::uint64_t seed = randomness.has_seed() ? call.seed : counter_++;
    const auto key_of = [&](std::uint64_t one) { return mix(mix(one) + 1) + call.offset; };
    const std::uint64_t key = key_of(seed);
    std::vector<double> x(call.size);
    for (std::size_t i = 0; i < call.size; ++i) x[i] = value_of(call.x().get(i));
    if (scheme_.is_given()) {
      const Real scale = real_of(scheme_.scale, call.operands[1].get(0));
      const Factor factor = factor_of(1, scale, scheme_.has_zero_point ? *call.operands[2].as<std::int32_t>() : 0);
      Rounding rounding{call, call.y(), key};
      return round(rounding, x, {0, 1, call.size, call.size}, factor);
    }
    const Real tensor = scheme_.has_tensor_scale ? write_tensor_scale(call, x) : 1;
    round_blocks({call, call.y(), key}, x, call.results[1], tensor);
    if (scheme_.second == Second::none) return;
    for (std::size_t i = 0; i < call.size; ++i) x[i] = value_of(call.x().get(scheme_.transposed(i)));
    const std::size_t place = scheme_.place_of_output(1);
    round_blocks({call, call.results.at(place),
                  fault_ == QuantiserFault::outputs_share ? key
                  : fault_ == QuantiserFault::next_seed   ? key_of(seed + 1)
                                                          : mix(key),
                  true},
                 x, call.results.at(place + 1), tensor);
  }

 private:
  /// One output of a call, with the last target, which the next element mostly shares a gap with.
  struct Rounding {
    const Call& call;
    Column y;
    std::uint64_t key;
    bool is_second = false;
    builtin::Site site;
  };

  double value_of(Code code) const {
    if (is_binary32_) return std::bit_cast<float>(static_cast<std::uint32_t>(code));
    return values_.empty() ? static_cast<double>(real_of(signature().from, code)) : values_[code];
  }

  /// NaN is passed over.
  static double amax_of(std::span<const double> x) {
    double amax = 0;
    for (const double value : x) amax = std::abs(value) > amax ? std::abs(value) : amax;
    return amax;
  }

  Real write_tensor_scale(const Call& call, std::span<const double> x) const {
    const Real amax = amax_of(x);
    const Real range = largest_ * (scheme_.scale.bits == 8 && scheme_.scale.has_zero ? largest_of(scheme_.scale) : 1);
    const auto tensor = static_cast<float>(std::isnormal(amax) ? std::clamp(range / amax, 0x1p-126L, 0x1p127L) : 1);
    return *call.results[2].as<float>() = tensor;
  }

  Factor factor_of(Real tensor, Real scale, double zero_point) const {
    if (scale == 0) return {0, zero_point, 0};
    const Real times = tensor / scale;
    const int dropped = std::ilogb(times) - (fault_ == QuantiserFault::coarse_reciprocal ? 7 : 23);
    const bool is_narrow = signature().from.precision() <= 24 && scheme_.scale.precision() <= 24;
    return {static_cast<double>(is_narrow ? std::ldexp(std::round(std::ldexp(times, -dropped)), dropped) : times),
            zero_point, static_cast<double>(scale / tensor), is_narrow};
  }

  std::pair<Code, Factor> scale_block(double amax, Real tensor) const {
    const Format& format = scheme_.scale;
    if (amax == 0 && fault_ == QuantiserFault::nan_for_zeros && format.has_nan()) return {format.quiet_nan(), {}};
    const Real scaled = std::min<Real>(amax, largest_of(signature().from)) * tensor;
    Real scale = scale_rule_.scale_for(cast_.to, format, fault_ == QuantiserFault::huge_scale ? 64 * scaled : scaled);
    if (fault_ == QuantiserFault::zero_scale) scale = std::min(scale, scale_rule_.unclamped(cast_.to, format, scaled));
    const Code code = code_toward_zero(format, scale);
    Real used = real_of(format, code);
    if (fault_ == QuantiserFault::least_scale) used = std::max(used, 0x1p-126L);
    if (fault_ == QuantiserFault::unrounded_scale) used = scaled / largest_;
    Factor factor = factor_of(tensor, used, 0);
    factor.step = static_cast<double>(real_of(format, code) / tensor);
    return {code, factor};
  }

  /// The range is made to hold zero. Under the rule ceil it leaves one code spare, so that neither end clips.
  std::pair<Code, Factor> scale_range(double low, double high) const {
    const bool leaves_spare = scale_rule_.name == "ceil";
    const Real most = largest_of(signature().from);
    const Real span = std::min<Real>(high, most) - std::max<Real>(low, -most);
    const Real reach = span * largest_ / (largest_ - lowest_ - (leaves_spare ? 1 : 0));
    auto [code, factor] = scale_block(static_cast<double>(reach), 1);
    const double below = factor.step == 0 ? 0 : -low / factor.step;
    factor.zero_point = std::min(lowest_ + (leaves_spare ? std::ceil(below) : std::round(below)), largest_);
    return {code, factor};
  }

  /// The ends of a block's range, which holds zero. NaN is passed over.
  std::pair<double, double> ends_of(std::span<const double> x, const Tiling::Tile& tile) const {
    double low = 0;
    double high = 0;
    for (std::size_t i = 0, size = tile.size() - (fault_ == QuantiserFault::amax_skips_last ? 1 : 0); i < size; ++i) {
      const double value = x[tile.place(i)];
      low = value < low ? value : low;
      high = value > high ? value : high;
    }
    if (!scheme_.has_zero_point) high = std::max(high, -low), low = -high;
    return {low, high};
  }

  void round_blocks(Rounding rounding, std::span<const double> x, Column scales, Real tensor) const {
    const Tiling tiling(signature().shape.results.front(), rounding.call);
    std::optional<std::pair<double, double>> last_ends;
    std::pair<Code, Factor> scaling;
    for (std::size_t block = 0, blocks = tiling.count(); block < blocks; ++block) {
      const Tiling::Tile tile = tiling[block];
      if (const std::pair ends = ends_of(x, tile); ends != last_ends) {
        scaling = scheme_.has_zero_point ? scale_range(ends.first, ends.second) : scale_block(ends.second, tensor);
        last_ends = ends;
      }
      scales.set(fault_ == QuantiserFault::next_scale ? (block + 1) % blocks : block, scaling.first);
      if (scheme_.has_zero_point)
        rounding.call.results[2].as<std::int32_t>()[block] = static_cast<std::int32_t>(scaling.second.zero_point);
      round(rounding, x, tile, scaling.second);
    }
  }

  /// A draw, with its random bits at the top. The second output's is another function of the same word.
  std::uint64_t draw(const Rounding& rounding, std::size_t index) const {
    const Column words = rounding.call.words;
    if (words.width == 0) return mix(rounding.key + index);
    const int bits = signature().randomness.bits;
    const bool apart = rounding.is_second && fault_ != QuantiserFault::outputs_share;
    const std::uint64_t word = apart ? permute(words.get(scheme_.transposed(index)), bits) : words.get(index);
    return word << (64 - (rule_.bits > 0 ? rule_.bits : bits));
  }

  bool goes_away(const builtin::Site& site, std::uint64_t u) const {
    if (rule_.bits == 0) return site.v + u < u;
    const std::uint64_t r = (site.input.negative && rule_.on_signed_values ? ~u : u) >> (64 - rule_.bits);
    return (rule_.on_magnitudes(site.input.negative).count(site.at.position) + r) >> rule_.bits != 0;
  }

  Code round_one(builtin::Site& site, double x, const Factor& factor, std::uint64_t u) const {
    const auto narrowed = [&](double value) { return factor.is_narrow ? static_cast<float>(value) : value; };
    const double late = fault_ == QuantiserFault::late_zero_point ? factor.zero_point : 0;
    double target = narrowed(x * factor.times);
    if (factor.zero_point != late) target = narrowed(target + factor.zero_point);
    if (fault_ == QuantiserFault::value_plus_uniform)
      target = std::floor(static_cast<float>(target + static_cast<double>(u >> 40) * 0x1p-24));
    if (std::isfinite(x) || cast_.to.is_fixed() || !cast_.to.has_nan()) target = std::clamp(target, lowest_, largest_);
    const auto code = std::bit_cast<Code>(target);
    if (site.signature == nullptr || code != site.x) site.move_to(cast_, code);
    const bool away = goes_away(site, u);
    return late == 0 ? site.pick(away) : (site.pick(away) + static_cast<std::int64_t>(late)) & low_mask(cast_.to.bits);
  }

  void round(Rounding& rounding, std::span<const double> x, const Tiling::Tile& tile, const Factor& factor) const {
    const bool as_value = signature().output == Output::value;
    // The last two results, as codes and as values.
    std::array<std::pair<Code, Code>, 2> known{{{~Code{0}, 0}, {~Code{0}, 0}}};
    for (std::size_t i = 0; i < tile.size(); ++i) {
      const std::size_t place = tile.place(i);
      const std::size_t source = fault_ == QuantiserFault::block_draw      ? tile.first
                                 : fault_ == QuantiserFault::blocks_repeat ? i
                                                                           : place;
      const bool is_stuck = fault_ == QuantiserFault::stuck_last && i + 1 == tile.size();
      Code y = round_one(rounding.site, x[place], factor, is_stuck ? 0 : draw(rounding, source));
      if (as_value) {
        auto& [code, value] = known.at(y % 2);
        if (code != y) value = dequantised(code = y, factor);
        y = value;
      }
      rounding.y.set(rounding.is_second ? scheme_.transposed(place) : place, y);
    }
  }

  Code dequantised(Code y, const Factor& factor) const {
    const Format& from = signature().from;
    const Real value = (real_of(cast_.to, y) - factor.zero_point) * factor.step;
    if (std::isnan(value) && from.has_nan()) return from.quiet_nan();
    if (std::isinf(value) && from.has_infinity) return from.infinity(value < 0);
    return code_toward_zero(from, std::isfinite(value) ? value : largest_of(from));
  }

  Scheme scheme_;
  const ScaleRule& scale_rule_;
  QuantiserFault fault_;
  /// With no bits, ideal SR on the whole word.
  FiniteRule rule_;
  /// From a target to an element.
  Signature cast_;
  double lowest_;
  double largest_;
  bool is_binary32_;
  /// The value of each code of a narrow source.
  std::vector<double> values_;
  std::atomic<std::uint64_t> counter_;
};

}  // namespace

std::vector<BuiltinInfo> quantiser_builtins() {
  using enum Randomness::Kind;
  std::vector<BuiltinInfo> kernels;
  kernels.reserve(quantiser_controls.size());
  for (const QuantiserControl& control : quantiser_controls)
    kernels.push_back({control.name, control.caught_by, control.description, {bits, seed, hidden}});
  return kernels;
}

std::unique_ptr<Kernel> open_quantiser_builtin(const KernelRequest& request) {
  const std::string name = request.name.substr(builtin_prefix.size());
  if (request.shape.packing != Packing::none) throw InputError("a built-in quantiser does not pack: drop --pack");
  if (request.shape.lanes > 1) throw InputError("a built-in quantiser takes a word for each element: drop --lanes");
  const FiniteRule rule = name.find(':') == std::string::npos ? FiniteRule{} : parse_finite_rule(name);
  const Randomness randomness =
      request.randomness.value_or(Randomness{Randomness::Kind::bits, rule.bits > 0 ? rule.bits : 32});
  if (randomness.has_words() && randomness.bits < rule.bits)
    throw InputError(fmt::format("{} needs --random bits:{} or more", request.name, rule.bits));
  const auto* control =
      rule.bits > 0 ? quantiser_controls.begin() : std::ranges::find(quantiser_controls, name, &QuantiserControl::name);
  if (control == quantiser_controls.end()) {
    throw InputError(fmt::format(
        "'{}' is no built-in quantiser: write builtin:quantiser, builtin:RULE:N, or one from 'sraudit list kernels'",
        request.name));
  }
  if (control->only.value_or(request.shape.op) != request.shape.op) {
    throw InputError(fmt::format("{} needs {}", request.name,
                                 request.shape.op == Op::block ? "--op quantise" : "a block format, as in --to mxfp4"));
  }
  return std::make_unique<QuantiserKernel>(request, randomness, *control, rule);
}

}  // namespace sraudit
