#pragma once

#include <span>
#include <sraudit/oracle/format.hpp>
#include <string_view>

/// Formats whose elements share a scale, the rules that choose it, and the place of a scaled value on a grid.
namespace sraudit::quantiser {

/// Holds every value of binary64 and the product of two of binary32, and no flush-to-zero mode reaches that far down.
using Real = long double;

/// An invalid code gives NaN.
Real real_of(const Format& format, Code code);
/// The value must be finite.
Rational exact(Real value);
/// The value of the format that is next to a finite one toward zero, or the end of the format's range.
Code code_toward_zero(const Format& format, Real value);
Real largest_of(const Format& format, bool negative = false);
/// 1 for an integer format.
Real smallest_normal_of(const Format& format);

/// Where a finite value lies on a grid that goes on past the largest value: rank + v, with the value's sign. So grid
/// points are the whole numbers, and the mean place of ideal SR's result is the place of its input.
Real place_of(const Format& format, Real value);
/// The inverse of `place_of`.
Real value_at(const Format& format, Real place);

struct BlockFormat {
  std::string_view name;
  std::string_view element;
  std::string_view scale;
  std::size_t size;
  bool has_tensor_scale;
  /// Another name, or empty.
  std::string_view alias;
};

std::span<const BlockFormat> block_formats();
/// By its name or alias, in lower case. Null if there is none.
const BlockFormat* find_block_format(std::string_view name);

/// How a block's scale follows from its largest magnitude. No rule's scale falls as that rises.
struct ScaleRule {
  std::string_view name;
  std::string_view formula;
  Real (*unclamped)(const Format& element, const Format& scale, Real amax);

  /// Within the range of the scale's format, and zero only for a block of zeros.
  Real scale_for(const Format& element, const Format& scale, Real amax) const;
};

/// Where two rules agree, the earlier one is the name to give.
std::span<const ScaleRule> scale_rules();
/// Throws InputError.
const ScaleRule& parse_scale_rule(std::string_view name);

}  // namespace sraudit::quantiser
