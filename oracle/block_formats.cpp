#include <sraudit/oracle/block_formats.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <sraudit/oracle/input_error.hpp>
#include <vector>

namespace sraudit::quantiser {
namespace {

static_assert(std::numeric_limits<Real>::digits >= 64);

Real magnitude_of(const Format& format, Rank rank) {
  const Dyadic parts = format.dyadic(rank);
  return std::ldexp(static_cast<Real>(parts.significand), parts.exponent);
}

Real nearest_even(Real place) { return place - std::remainder(place, Real{1}); }

/// 2^(exponent - emax).
Real below_top(const Format& element, int exponent) {
  return std::ldexp(Real{1}, exponent - std::ilogb(largest_of(element)));
}

Real ratio_place(const Format& element, const Format& scale, Real amax) {
  return place_of(scale, amax / largest_of(element));
}

}  // namespace

Real real_of(const Format& format, Code code) {
  const Decoded decoded = format.decode(code);
  const Real magnitude = decoded.kind == Class::finite     ? magnitude_of(format, decoded.rank)
                         : decoded.kind == Class::infinite ? std::numeric_limits<Real>::infinity()
                                                           : std::numeric_limits<Real>::quiet_NaN();
  return decoded.negative ? -magnitude : magnitude;
}

Rational exact(Real value) {
  constexpr int digits = std::numeric_limits<Real>::digits;
  int exponent = 0;
  const Real fraction = std::frexp(value, &exponent);
  return Rational::dyadic(static_cast<SignedWide>(std::ldexp(fraction, digits)), exponent - digits);
}

Code code_toward_zero(const Format& format, Real value) {
  const bool negative = std::signbit(value);
  const auto rank =
      static_cast<Rank>(std::min(place_of(format, std::abs(value)), static_cast<Real>(format.largest_rank(negative))));
  // With 53 bits of precision a place has no room for v, so it may have been rounded up.
  const Rank below = magnitude_of(format, rank) > std::abs(value) ? rank - 1 : rank;
  return format.encode(negative, std::max<Rank>(below, format.has_zero ? 0 : 1));
}

Real largest_of(const Format& format, bool negative) { return magnitude_of(format, format.largest_rank(negative)); }

Real smallest_normal_of(const Format& format) { return magnitude_of(format, format.first_normal_rank()); }

Real place_of(const Format& format, Real value) {
  if (value == 0) return 0;
  const int gap = format.gap_exponent(std::ilogb(value));
  const Real binades = std::ldexp(static_cast<Real>(gap - format.quantum), format.fraction_bits);
  return std::copysign(binades + std::ldexp(std::abs(value), -gap), value);
}

Real value_at(const Format& format, Real place) {
  const auto rank = static_cast<Rank>(std::abs(place));
  const Dyadic below = format.dyadic(rank);
  const Real v = std::abs(place) - static_cast<Real>(rank);
  return std::copysign(std::ldexp(static_cast<Real>(below.significand) + v, below.exponent), place);
}

std::span<const BlockFormat> block_formats() {
  static constexpr std::array<BlockFormat, 7> table{{
      {"mxfp8_e4m3", "e4m3", "e8m0", 32, false, "mxfp8"},
      {"mxfp8_e5m2", "e5m2", "e8m0", 32, false, ""},
      {"mxfp6_e2m3", "e2m3", "e8m0", 32, false, ""},
      {"mxfp6_e3m2", "e3m2", "e8m0", 32, false, ""},
      {"mxfp4", "e2m1", "e8m0", 32, false, "mxfp4_e2m1"},
      {"mxint8_block", "mxint8", "e8m0", 32, false, ""},
      {"nvfp4", "e2m1", "e4m3", 16, true, ""},
  }};
  return table;
}

const BlockFormat* find_block_format(std::string_view name) {
  for (const BlockFormat& format : block_formats()) {
    if (!name.empty() && (name == format.name || name == format.alias)) return &format;
  }
  return nullptr;
}

Real ScaleRule::scale_for(const Format& element, const Format& scale, Real amax) const {
  const Real least = magnitude_of(scale, 1);
  if (amax == 0) return scale.has_zero ? 0 : least;
  return std::clamp(unclamped(element, scale, amax), least, largest_of(scale));
}

std::span<const ScaleRule> scale_rules() {
  static constexpr std::array<ScaleRule, 7> table{{
      {"nearest", "amax / largest, to the nearest scale",
       [](const Format& element, const Format& scale, Real amax) {
         return value_at(scale, nearest_even(ratio_place(element, scale, amax)));
       }},
      {"ceil", "amax / largest, rounded up",
       [](const Format& element, const Format& scale, Real amax) {
         return value_at(scale, std::ceil(ratio_place(element, scale, amax)));
       }},
      {"floor", "2^(floor(log2 amax) - emax)",
       [](const Format& element, const Format&, Real amax) { return below_top(element, std::ilogb(amax)); }},
      {"down", "amax / largest, rounded down",
       [](const Format& element, const Format& scale, Real amax) {
         return value_at(scale, std::floor(ratio_place(element, scale, amax)));
       }},
      {"even", "2^(floor(log2 a) - emax), where a is amax to the nearest in the element's precision",
       [](const Format& element, const Format&, Real amax) {
         const Real half_gap = std::ldexp(Real{1}, std::ilogb(amax) - element.precision());
         return below_top(element, std::ilogb(amax + half_gap));
       }},
      {"ceil-exponent", "2^(ceil(log2 amax) - emax)",
       [](const Format& element, const Format&, Real amax) {
         const int binade = std::ilogb(amax);
         return below_top(element, amax == std::ldexp(Real{1}, binade) ? binade : binade + 1);
       }},
      {"nearest-exponent", "2^(round(log2 amax) - emax)",
       [](const Format& element, const Format&, Real amax) {
         return below_top(element, std::ilogb(amax * std::sqrt(Real{2})));
       }},
  }};
  return table;
}

const ScaleRule& parse_scale_rule(std::string_view name) {
  std::vector<std::string_view> names;
  for (const ScaleRule& rule : scale_rules()) {
    if (rule.name == (name == "rceil" ? "ceil" : name)) return rule;
    names.push_back(rule.name);
  }
  throw InputError(fmt::format("unknown --scale-rule '{}': use one of {}", name, fmt::join(names, ", ")));
}

}  // namespace sraudit::quantiser
