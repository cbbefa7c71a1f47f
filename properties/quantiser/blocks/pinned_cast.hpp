#pragma once

#include <sraudit/properties/quantiser/blocks/scaled_target.hpp>

namespace sraudit::quantiser {

/// An input that holds a block's scaling fixed, for as long as no other element is larger.
struct Pin {
  /// Unused where the scale is given.
  Code x = 0;
  Setting setting;
  Scaling scaling;

  /// Targets are then the inputs themselves.
  bool is_unit() const { return scaling == Scaling{}; }
};

/// Looks for the largest input that pins the scales to 1, and failing that for one that pins them at all.
std::optional<Pin> find_pin(const Calls& calls);

/// A block's scale was not the one that its pin should hold.
struct ScaleMoved {};

/// A quantiser as the cast that it is under a pin. Each call is passed on whole, with the pin put into every
/// block, so it neither makes nor removes dependence. Under a pin that is not the unit one, inputs are scaled first:
/// that rounds them, which only the tests of dependence can bear.
class PinnedCast final : public Kernel {
 public:
  /// `session_memory` is the workspace in which this cast is called.
  PinnedCast(const Calls& calls, const Targets& targets, const std::optional<Pin>& pin, Workspace& session_memory);

  /// Throws ScaleMoved.
  void run(const Call& call) override;
  bool is_interpreted() const override { return calls_.kernel.is_interpreted(); }
  bool speaks_text() const override { return calls_.kernel.speaks_text(); }
  Widening widening() const override;
  std::map<std::string, std::string> provenance() const override { return calls_.kernel.provenance(); }

  /// The inputs that the pin does not hold.
  std::set<Area> areas_outside() const;

  /// From now on, a long call has a stripe of blocks in each binade in which they can stand, twice. Their inputs are
  /// multiplied by a power of two, which leaves their targets as they were.
  void spread_over_binades();
  /// That power at one of the quantiser's indices, in a call of that length.
  int exponent_at(std::size_t index, std::size_t length) const;

 private:
  /// Calls visit(first, size, exponent) for each of those stripes.
  template <class Visit>
  void for_each_stripe(std::size_t length, Visit visit) const;
  /// Calls visit(index in the cast's call, index in the quantiser's, count) for the elements between each two pins.
  /// With words the pin takes each position in turn. Without them it is the last of each block, so that draws which
  /// repeat or overlap stay in step.
  template <class Visit>
  void for_each_span(std::size_t size, Visit visit) const;
  void spread(Column from, Column to, std::size_t size, std::size_t length, Code pin) const;

  /// A call of the quantiser with the randomness and the alignment of the cast's.
  Call prepare(const Call& call, std::size_t size) const;
  /// Returns the elements. Throws ScaleMoved.
  Column run_pinned(const Call& inner, std::size_t blocks) const;

  /// These take and give the quantiser's own inputs and results.
  void run_unscaled(const Call& call) const;
  void run_given(const Call& call) const;
  void run_between_pins(const Call& call) const;
  /// With an offset, element i must take draw offset + i, so it cannot move aside for a pin. The call is widened to
  /// whole blocks and made twice, with the pin in another place, and each element is read where it was not displaced.
  void run_in_place(const Call& call) const;

  const Calls& calls_;
  const Targets& targets_;
  std::optional<Pin> pin_;
  Workspace& session_memory_;
  std::vector<int> exponents_;
};

}  // namespace sraudit::quantiser
