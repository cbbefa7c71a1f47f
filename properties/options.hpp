#pragma once

#include <array>
#include <optional>
#include <sraudit/oracle/format.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/oracle/rule.hpp>
#include <string>
#include <vector>

namespace sraudit {

struct Signature;

enum class Effort { quick, standard, sweep, complete };

enum class Overflow { saturate, inf, nan };

/// What becomes zero.
enum class Flush {
  none,
  detect,     ///< whichever of the next four the kernel does
  before,     ///< an input below the smallest normal value
  after,      ///< a subnormal result, rounded on the subnormal grid
  unbounded,  ///< a result below the smallest normal value, rounded as if exponents had no end
  inputs,     ///< an input that is subnormal in the source
  gap,        ///< nothing: there are no subnormals, and one gap runs from zero to the smallest normal value
  half,       ///< an input of a cast that is below half the smallest positive value
};

enum class ZeroSign { keep, positive };

/// The result for an input below the range of an unsigned format. Undeclared, it is either of the first two.
enum class BelowRange {
  saturate,
  nan,
  magnitude,  ///< a cast drops the sign, and rounds what is left
  wrap,       ///< a cast to fixed point gives a neighbor of the input, modulo 2^bits codes
};

/// The result of an input that has no neighbors: a NaN or an infinity.
struct Special {
  /// `signed_nan`, `infinity` and `largest` have the input's sign.
  enum class Kind { nan, signed_nan, infinity, largest, positive_largest, zero, code };

  Kind kind = Kind::nan;
  /// For `code`: a code of the destination.
  Code code = 0;

  bool operator==(const Special&) const = default;
};

/// What happens less than one gap past the largest value.
enum class TopGap {
  reported,   ///< the largest value or an overflow, with any probability
  rounded,    ///< it is rounded as in any gap, and overflows when it goes up
  overflows,  ///< it always overflows
};

/// The finite magnitudes from `low` to `high`, both included.
struct MagnitudeRange {
  Rational low;
  std::optional<Rational> high;

  bool operator==(const MagnitudeRange&) const = default;
};

/// What the kernel claims. Where a policy is left empty, any of its usual results will do.
struct Contract {
  /// The reference of every check. Empty means ideal SR.
  std::optional<FiniteRule> expect;
  /// Which bits of the word are the rule's random integer, with commas between slots. It needs `expect`.
  std::string layout;
  /// In gaps. An error must be below them. They default to 2^-16 for ideal SR, and to equality for a rule.
  std::optional<Rational> tolerance;
  std::optional<Rational> mean_tolerance;
  std::optional<Overflow> overflow;
  Flush flush = Flush::none;
  std::optional<ZeroSign> zero_sign;
  std::optional<BelowRange> below_range;
  /// An overflow to NaN gives the NaN that infinity does.
  std::optional<Special> nan_gives;
  std::optional<Special> infinity_gives;
  TopGap top_gap = TopGap::reported;
  /// Inputs with results below the normal range, or past the largest value, are not run.
  bool skips_subnormal = false;
  bool skips_overflow = false;
  /// Bits of the word that must be zero, so that no probe sets them.
  std::uint64_t reserved_bits = 0;
  /// The slots of a packed word may depend on each other.
  bool shares_bits = false;

  /// A name from `all_vendors`, which stands for the fields above. Only `overflow` may be set beside it.
  std::string vendor;
  /// What a report calls the contract, where it has a name, and which reading of it this is, where it has several.
  std::string name;
  std::string reading;

  /// The format that an operation's intermediate result is rounded to first.
  std::optional<Format> intermediate;
  /// Which step is rounded to it and how, as in "product" or "aligned:sticky". Empty is to nearest, wherever it shows.
  std::string intermediate_how;
  /// How a block quantiser chooses its scale, and whether it may then clip.
  std::string scale_rule;
  bool may_clip = false;

  /// Draws up to this many elements apart may depend on each other.
  std::uint64_t dependent_within = 0;
  /// The generator may come round after this many elements, or more.
  std::optional<std::uint64_t> period;

  /// Only these values of each operand, and only these exact results, are run and judged.
  std::optional<MagnitudeRange> range;
  std::optional<MagnitudeRange> range2;
  std::optional<MagnitudeRange> range3;
  std::optional<MagnitudeRange> result_range;

  /// Only the mean result is judged, and not which values occur.
  bool is_mean_only = false;

  /// The first three, by the number of their operand.
  static constexpr std::array ranges{&Contract::range, &Contract::range2, &Contract::range3};

  bool operator==(const Contract&) const = default;
};

struct Options {
  Contract contract;
  Effort effort = Effort::standard;
  /// The chance that a right kernel fails the whole audit is at most this.
  double alpha = 1e-6;
  /// Decides every probe, word and seed that the audit chooses.
  std::uint64_t seed = 1;
  /// The most evaluations to make. Each effort has its own default.
  std::optional<std::uint64_t> budget;
  /// 0 is every core for a kernel that takes its bits, and one thread for any other.
  int threads = 0;
  /// Draw until the bias is bounded by this many gaps.
  std::optional<Rational> certify;
  /// Audit only this input and its negative, and with `word` only that word.
  std::optional<Code> at;
  std::optional<std::uint64_t> word;
  /// The length of the sums that `accumulation` runs, and advises on.
  std::optional<std::uint64_t> sum_length;
  /// The command line that runs this audit. Findings add to it to say how they are replayed.
  std::string command;
  /// The further operands that go with `at`.
  std::vector<Code> at_operands;
  /// The most elements in a call. By default 2^26, or what the budget, the memory and the kernel's speed allow.
  std::optional<std::uint64_t> longest;

  /// The kernel may overwrite its inputs.
  bool in_place = false;
  /// Lengths, and the last extent of a tensor, are multiples of this.
  std::optional<std::uint64_t> multiple_of;
  /// Bit i says that operand i is one scalar for the call.
  std::uint8_t scalar_operands = 0;
  /// The kernel's offset counts groups of this many elements.
  std::uint64_t offset_unit = 1;
  /// It is cleared once the kernel has failed to run on a tensor, so that the rest can be judged.
  bool runs_tensors = true;
  /// Where a kernel draws through its library's samplers, the audit supplies those draws and counts.
  bool supplies_draws = true;
  /// It then has two halves: `draws` judges the real generator and odd calls, and `counts` the probabilities.
  enum class Half { both, draws, counts };
  Half half = Half::both;
};

/// An option would have no effect on this kernel, so a caller that gives it to many kernels can leave it out.
class NoEffect : public InputError {
 public:
  NoEffect(const std::string& flag, const std::string& why) : InputError(why + ": leave out " + flag), option_(flag) {}

  std::string option() const { return option_.what(); }

 private:
  /// It is copied without throwing, as a string is not.
  std::runtime_error option_;
};

inline void require_effect(bool has_effect, const char* option, const std::string& why_not) {
  if (!has_effect) throw NoEffect(option, why_not);
}

void require_alpha(double alpha);

/// Throws InputError when the options contradict themselves or the kernel's signature, and NoEffect.
void validate(const Options& options, const Signature& signature);

}  // namespace sraudit
