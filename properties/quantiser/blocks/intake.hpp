#pragma once

#include <sraudit/adapters/quantiser_shape.hpp>
#include <sraudit/properties/quantiser/blocks/domain.hpp>
#include <sraudit/properties/run/runner.hpp>

namespace sraudit::quantiser {

/// Turns the calls that probes make into the kernel's own. It works in the workspace, which therefore holds just what
/// the kernel was given, should it die.
///
/// Where lanes share a word, probes give a seed, and the words are drawn from it. Where the kernel declares a first
/// rounding, probes give values of that format. Each is widened, and moved almost half way to a neighbor, so that only
/// a rounding to nearest brings it back. Those that decide a block's scale stay, as that may be taken before or after.
class Intake {
 public:
  Intake(const Signature& own, const Contract& contract);

  /// The kernel, as probes see it.
  const Signature& seen() const { return seen_; }
  /// A call of the kernel, with the arrays that probes fill.
  Call shown(Call call) const;
  void run(Runner& runner, const Call& shown) const;

  /// The code in the kernel's source format of a probe's input.
  Code widened(Code x) const;

 private:
  Code moved(Code x) const;
  void widen(Column narrow, const Call& call) const;

  const Signature& own_;
  Signature seen_;
  Scheme scheme_;
  Domain domain_;
  bool widens_;
  /// `moved`, for each code of a narrow format.
  std::vector<Code> moves_;
};

}  // namespace sraudit::quantiser
