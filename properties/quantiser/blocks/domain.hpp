#pragma once

#include <algorithm>
#include <cmath>
#include <sraudit/oracle/block_formats.hpp>
#include <sraudit/properties/options.hpp>

namespace sraudit::quantiser {

/// The finite values that a kernel may be given. Every input and scale that an audit makes up comes from here.
class Domain {
 public:
  static Domain of_inputs(const Format& from, const Contract& contract) { return {from, contract.range, 0}; }
  /// Zero is never one of them.
  static Domain of_scales(const Format& scale, const Contract& contract) { return {scale, contract.range2, 1}; }

  /// The value next to this one toward zero, or else the end of the range that has its sign.
  Code code(Real value) const {
    return code_toward_zero(format_, std::copysign(std::clamp(std::abs(value), least_, most_), value));
  }
  bool holds(Real value) const { return std::abs(value) >= least_ && std::abs(value) <= most_; }
  /// Those binades, as far as it has them, or else its nearest.
  std::pair<int, int> binades(int low, int high) const;

  bool is_declared() const { return is_declared_; }
  Real least() const { return least_; }
  Real most() const { return most_; }

 private:
  /// Throws InputError if the format has no value in the range.
  Domain(const Format& format, const std::optional<MagnitudeRange>& range, Rank first);

  Format format_;
  bool is_declared_;
  Real least_;
  Real most_;
};

}  // namespace sraudit::quantiser
