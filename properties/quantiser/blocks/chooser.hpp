#pragma once

#include <cmath>
#include <sraudit/properties/quantiser/blocks/tally.hpp>

namespace sraudit::quantiser {

/// Makes up blocks at random, and aims their inputs at places of the grid once their scalings are known.
class BlockChooser {
 public:
  explicit BlockChooser(const BlockProber& prober)
      : prober_(prober), from_(prober.from()), scheme_(prober.calls.scheme), random_(prober.session.random) {}

  Real uniform() { return static_cast<Real>(random_.next() >> 11) * 0x1p-53L; }
  Real any_sign() { return random_.below(2) == 0 ? 1 : -1; }
  Real somewhere_in(int binade) { return std::ldexp(1 + uniform(), binade); }
  int between(int low, int high) { return low + static_cast<int>(random_.below(std::max(high - low, 0) + 1)); }
  Code input(Real value) const { return prober_.calls.inputs.code(value); }

  /// The binades of a block's or a tensor's largest input, or of a scale that is given. With `past_the_scales` they go
  /// on to blocks for which the scale's format has no normal value.
  std::pair<int, int> binades(bool past_the_scales = false) const;
  /// The setting in which the tensor's largest input is the pin's, or else this one.
  Setting plain_setting(Real amax) const;
  /// A block with that largest input, at the next position, and others that are at most `share` of it. With a zero
  /// point, its range may hold zero, end there, or lie on one side of it.
  BlockInputs block(Real amax, const Setting& setting, Real share = 1);
  /// The next block has its largest input there.
  void move_top(std::size_t position) { next_top_ = position; }
  /// The places that a block's inputs can have.
  std::pair<Real, Real> places(const BlockInputs& trial, const Scaling& scaling) const;
  /// An input near that place, which does not displace the block's largest.
  Code input_at(const BlockInputs& trial, Real place, const Scaling& scaling) const;
  /// The same block with inputs at telling places of the grid, given the scaling that it had.
  BlockInputs aimed(const BlockInputs& trial, const Scaling& scaling);
  /// Runs each block once, and returns it with its scaling if that has targets.
  std::vector<std::pair<BlockInputs, std::optional<Scaling>>> scouted(std::vector<BlockInputs> trials) const;
  /// Blocks under every scale that the formats reach, and blocks of zeros.
  std::vector<BlockInputs> every_scale();
  /// A block at a scale that is no power of two, where the format has such scales.
  BlockInputs ordinary();
  BlockInputs ordinary_in(int binade);

 private:
  /// That scale, with a zero point that is a usual one half of the time.
  Setting given(Real scale);
  std::pair<int, int> formats_binades(bool past_the_scales) const;
  BlockInputs arranged(const Pin& ends, std::size_t top, std::span<const Code> others);
  /// The largest inputs at which scale rules step, and some others.
  void add_binade(std::vector<BlockInputs>& trials, int binade, const Setting& setting, Real most);
  void add_tensor(std::vector<BlockInputs>& trials, Code anchor, bool is_thorough);

  const BlockProber& prober_;
  const Format& from_;
  const Scheme& scheme_;
  Random& random_;
  std::size_t next_top_ = 0;
};

}  // namespace sraudit::quantiser
