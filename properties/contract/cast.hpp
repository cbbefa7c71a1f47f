#pragma once

#include <sraudit/adapters/kernel.hpp>
#include <sraudit/properties/options.hpp>
#include <vector>

namespace sraudit {

/// The first four have a right answer in the destination's range; the rest are judged by policy.
enum class Region { normal, subnormal, near_zero, zero, just_past, overflow, infinite, nan, below_range };

inline constexpr std::array rounded_regions{Region::normal, Region::subnormal, Region::near_zero};

/// Consecutive inputs of one sign, binade and region. They are evenly spaced, and so are their neighbors.
struct Stretch {
  Region region = Region::normal;
  bool negative = false;
  /// The inputs lie in [2^exponent, 2^(exponent+1)).
  int exponent = 0;
  /// Input i has the code first + i * step, and the source rank first_rank + i.
  Code first = 0;
  Code step = 0;
  Rank first_rank = 0;
  std::uint64_t size = 0;
  /// The number of bits in an input's significand, from its leading one.
  int significant = 0;
  /// Input i lies (offset + i) / 2^dropped gaps above the destination rank `floor`, and a gap is `rank_step` ranks.
  std::uint64_t offset = 0;
  int dropped = 0;
  Rank floor = 0;
  Rank rank_step = 1;
  /// A declared flush to zero decides the result.
  bool flushed = false;
  /// Its inputs are negative and wrap around, so each has neighbors of its own although it is out of range.
  bool wraps = false;
  /// It lies outside the contract's range of magnitudes.
  bool is_outside = false;
  /// The stretch whose input i is the negative of this one's.
  std::optional<std::size_t> mirror;
  /// Outside the range: an allowed result that the kernel was seen to give, so that most results need no decoding.
  std::optional<Code> usual;

  bool in_range() const { return region <= Region::zero; }
  /// Whether the allowed results change from one gap to the next.
  bool has_gaps() const { return in_range() || wraps; }
  /// Whether it has inputs to round.
  bool inexact() const { return in_range() && dropped > 0 && (offset > 0 || size > 1); }
  /// The number of gaps that it fills with evenly spaced inputs.
  std::uint64_t whole_gaps() const { return inexact() && floor > 0 && offset == 0 ? shift_down(size, dropped) : 0; }
  std::uint64_t gap_of(std::uint64_t index) const { return shift_down(offset + index, dropped); }
  Position position(std::uint64_t index) const { return {(offset + index) & low_mask(dropped), dropped}; }
  Code code(std::uint64_t index) const { return first + index * step; }
};

/// Inputs that are left out together, because the kernel fails to run on one: a region, or one binade of the normal
/// range.
struct Area {
  Region region = Region::normal;
  int exponent = 0;

  static Area of(const Stretch& in) { return {in.region, in.region == Region::normal ? in.exponent : 0}; }
  std::string name() const;
  auto operator<=>(const Area&) const = default;
};

/// One input, with the results that may come of it.
struct Probe {
  std::size_t stretch = 0;
  std::uint64_t index = 0;
  Code x = 0;
  /// Toward zero and away from it, as the kernel writes them. They are equal where nothing is left to chance.
  Code down = 0;
  Code up = 0;
  Position at;
};

/// The result that a call holds before the kernel writes to it.
inline constexpr Code poison = 0x5a5a5a5a5a5a5a5a;

enum class Outcome { down, up, stray };

/// The operation under audit: it maps each input to its place on the destination's grid, and judges results.
class Cast {
 public:
  /// The contract's flush must not be `detect`.
  Cast(Signature signature, Contract contract);

  const std::vector<Stretch>& stretches() const { return stretches_; }
  const Stretch& operator[](std::size_t stretch) const { return stretches_[stretch]; }
  const Stretch& of(const Probe& probe) const { return stretches_[probe.stretch]; }

  Probe probe(std::size_t stretch, std::uint64_t index) const;
  /// The probe that a code would be in that stretch. Its index is past the stretch's size if it is not there.
  Probe probe_in(std::size_t stretch, Code x) const;
  /// The code must be a valid one of the source.
  Probe probe_of(Code x) const;
  /// The probe of -x, if that is in range too.
  std::optional<Probe> mirror(const Probe& probe) const;
  /// Adds a stretch that holds just this input, and one for its mirror. Returns them.
  std::vector<std::size_t> isolate(const Probe& probe);

  Outcome judge(const Probe& probe, Code y) const {
    return y == probe.down ? Outcome::down : y == probe.up ? Outcome::up : judge_decoded(probe, y);
  }
  /// Whether the contract says anything of a stretch's inputs.
  bool judges(const Stretch& in) const;
  /// Whether it lets them have any value of the destination, which need not be the same each time.
  bool allows_any_result(const Stretch& in) const;

  /// How far the code of a result moves from one gap of a stretch to the next.
  Code gap_step(std::size_t stretch) const;

  /// How many of the expected rule's integers send an input up. Empty where the rule does not decide the result.
  std::optional<Wide> declared_count(const Probe& probe) const;

  /// A result on the destination's grid. It is invalid when it is no value of the destination.
  Decoded read(Code y) const;
  /// A finite result as the kernel writes it.
  Code result(bool negative, Rank rank) const;
  /// The rank of the largest result. A value that the source cannot hold cannot be returned in it.
  Rank largest(bool negative) const { return largest_.at(negative ? 1 : 0); }

  /// Notes how the kernel spells an allowed result, so that `probe` can offer the same code.
  void learn(const Probe& probe, Code y);
  /// The same for an allowed result of a negative input within the range.
  void learn_negative(Region region, Code y);

 private:
  struct Zone;
  Zone zone_of(bool negative, Rank rank) const;
  void add_finite(bool negative);
  void add_special(bool negative, Region region, Code first, std::uint64_t size);
  /// Whether an input of that sign has a negative result.
  bool keeps_minus(bool negative) const { return negative && contract_.below_range != BelowRange::magnitude; }
  /// What to expect of a stretch that has no neighbors.
  Code allowed_result(const Stretch& in) const;
  Outcome judge_decoded(const Probe& probe, Code y) const;
  bool is_value(const Decoded& result, Code wanted) const;
  bool is_below_range_result(const Decoded& result, const Stretch& in) const;
  bool is_overflow_result(const Decoded& result, bool negative, std::optional<Overflow> declared) const;

  bool is_special_result(const Special& special, Code y, bool negative) const;
  Code special_result(const Special& special, bool negative) const;

  Signature signature_;
  Contract contract_;
  std::array<Rank, 2> largest_{};
  std::vector<Stretch> stretches_;
  /// For each sign, the stretches of zero and the finite inputs, in the order of their ranks.
  std::array<std::vector<std::size_t>, 2> by_rank_;
  bool signs_zero_ = true;
  bool sign_extends_ = false;
};

/// "normal", "subnormal", "next to zero" and so on.
std::string_view name_of(Region region);

}  // namespace sraudit
