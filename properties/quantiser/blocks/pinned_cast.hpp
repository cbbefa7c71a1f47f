#pragma once

#include <sraudit/properties/quantiser/blocks/pin.hpp>
#include <sraudit/properties/quantiser/blocks/scaled_target.hpp>

namespace sraudit::quantiser {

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
  bool compiles_each_shape() const override { return calls_.kernel.compiles_each_shape(); }
  bool takes_strides() const override { return calls_.kernel.takes_strides(); }
  Widening widening() const override;
  std::map<std::string, std::string> provenance() const override { return calls_.kernel.provenance(); }

  /// Whether the elements of a flat call move aside for one pin in each block.
  bool makes_room() const;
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
  /// An element cannot move aside for a pin in a tensor, nor where it must take draw offset + i, and two pins would be
  /// two gaps. The call is made two or three times, with the pins in other places, and each element is read where it
  /// was not displaced.
  void run_in_place(const Call& call) const;

  const Calls& calls_;
  const Targets& targets_;
  std::optional<Pin> pin_;
  Workspace& session_memory_;
  std::vector<int> exponents_;
};

}  // namespace sraudit::quantiser
