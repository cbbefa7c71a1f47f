#pragma once

#include <cmath>
#include <limits>
#include <sraudit/properties/quantiser/blocks/pinned_cast.hpp>

/// Blocks that are quantised many times, and what came of each element under the scale that came back with it.
namespace sraudit::quantiser {

/// The inputs of one block.
struct BlockInputs {
  std::vector<Code> x;
  /// Where the largest magnitude is. With a zero point, `other_end` has the other end of the block's range.
  std::size_t top = 0;
  Setting setting;

  Code largest() const { return x[top]; }
};

/// A result that no draw should give.
struct WrongResult {
  Code y = 0;
  Real place = 0;
  Source source;
};

/// The draws on one input of a block, at whichever positions it has.
struct ElementTally {
  Code x = 0;
  ScaledTarget target;
  std::uint64_t draws = 0;
  /// Allowed results other than the nearest.
  std::uint64_t left = 0;
  std::uint64_t wrong = 0;
  std::optional<WrongResult> first_wrong;
  /// The range of the places seen, and whether any result was NaN.
  Real least = std::numeric_limits<Real>::infinity();
  Real most = -std::numeric_limits<Real>::infinity();
  bool gave_nan = false;
  /// The nearest result and another allowed one, as the kernel writes them.
  std::array<std::optional<Code>, 2> known;

  /// About -ln of the chance that a right kernel looks this wrong.
  double score() const { return wrong > 0 || draws == 0 ? 0 : stats::surprise(left, draws, target.leaving); }
};

/// The draws on a block in which it had one scaling.
struct ScaleTally {
  std::pair<Code, Code> codes;
  Scaling scaling;
  /// Of the block's first element, when it was first seen.
  Source source;
  std::vector<ElementTally> elements;

  /// Its parts are finite, and the tensor scale is not zero.
  bool is_valid() const;
};

struct BlockTally {
  explicit BlockTally(BlockInputs chosen);

  /// The draws on the block's largest input.
  const ElementTally& top_under(const ScaleTally& under) const;
  bool has_wrong_result() const;

  BlockInputs trial;
  /// The block's different inputs, and which of them each position has.
  std::vector<Code> inputs;
  std::vector<std::uint16_t> input_at;
  /// A right kernel may choose among scales by chance.
  std::vector<ScaleTally> scales;
};

/// All that the probes of one output of a quantiser work with.
struct BlockProber {
  static constexpr std::size_t call_length = std::size_t{1} << 16;

  CastSession& session;
  const Calls& calls;
  const Targets& targets;
  const std::optional<Pin>& pin;

  const Format& from() const { return calls.signature.from; }
  const Format& to() const { return calls.signature.to; }
  Real amax_of(const BlockInputs& trial) const { return std::abs(real_of(from(), trial.largest())); }
  /// The inputs that decide a block's scaling.
  Pin pin_of(const BlockInputs& trial, const Scaling& scaling) const {
    return {trial.largest(), trial.setting, scaling,
            calls.scheme.chooses_zero_point() ? std::optional(trial.x[other_end(trial.top)]) : std::nullopt};
  }
  /// The block with that input at all other positions, and one of those.
  BlockInputs filled(BlockInputs trial, Code x) const;
  std::size_t inner_position(const BlockInputs& trial) const { return (trial.top + 2) % calls.block; }
  /// What a block's scale must fit: its largest magnitude, or with a zero point the one that would need the same scale
  /// as its range does. A kernel may or may not stretch that range to hold zero. A scale that is given has 0 to fit.
  Real reach_of(const BlockInputs& trial, bool holds_zero = true) const;
  /// The scale under which that input has the largest element as its target.
  Real fitting_scale(Real amax, const Scaling& scaling) const {
    return amax * std::abs(scaling.tensor) / largest_of(to());
  }
  /// Whether the scale is given or can be no larger, so that a target past the largest value is a plain overflow.
  bool is_saturated(const Scaling& scaling) const;
  /// Whether a declared flush covers a block with that largest input and scale.
  bool is_flushed(Real amax, Real scale) const {
    return session.options.contract.flush != Flush::none && targets.is_tiny(amax, {scale});
  }

  /// Quantises each block that many times more. Neighbors with one setting share their calls.
  void draw(std::span<BlockTally> tallies, std::size_t repeats) const;
  /// One call of `size` elements, which repeats the blocks in turn. They have one setting, and each gets an element.
  void draw_call(std::span<BlockTally> tallies, std::size_t size) const;
  /// Counts the results of a tile that holds some of a block's inputs.
  void count_tile(BlockTally& tally, const Call& done, std::size_t number, const Tiling::Tile& tile) const;
  /// The scaling of a block in a call that holds nothing else. Empty if it varies.
  std::optional<Scaling> scaling_alone(const BlockInputs& trial) const;
};

/// What the probes of a quantiser have found, beside those of the cast under its pin.
struct BlockVerdicts {
  std::map<CheckId, Status> statuses;
  /// The checks whose findings here say more of the cause than the cast's would.
  std::set<CheckId> preferred;
  std::vector<Fact> facts;
  std::vector<Figure> figures;
  /// The kinds of call that the kernel would not take.
  std::set<std::string> refused;

  void add(CheckId id, Finding finding) { statuses[id].findings.push_back(std::move(finding)); }
  bool failed(CheckId id) const { return statuses.contains(id) && statuses.at(id).failed(); }
};

}  // namespace sraudit::quantiser
