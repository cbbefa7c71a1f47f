#pragma once

#include <sraudit/properties/scaled_target.hpp>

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

/// The scaling of blocks with that largest input, if it is the same whatever else they hold.
std::optional<Scaling> steady_scaling(const Calls& calls, Code x, const Setting& setting);

/// Looks for the largest input that pins the scales to 1, and failing that for one that pins them at all.
std::optional<Pin> find_pin(const Calls& calls);

/// A block's scale was not the one that its pin should hold.
struct ScaleMoved {};

/// A quantiser as the cast that it is under a pin. Each call is one call of the quantiser, with the pin put into every
/// block, so it neither makes nor removes dependence. Under a pin that is not the unit one, inputs are scaled first:
/// that rounds them, which only the tests of dependence can bear.
class PinnedCast final : public Kernel {
 public:
  /// `session_memory` is the workspace in which this cast is called.
  PinnedCast(const Calls& calls, const Targets& targets, const std::optional<Pin>& pin, Workspace& session_memory);

  /// Throws ScaleMoved.
  void run(const Call& call) override;
  bool is_interpreted() const override { return calls_.kernel.is_interpreted(); }
  std::map<std::string, std::string> provenance() const override { return calls_.kernel.provenance(); }

  /// The inputs that the pin does not hold.
  std::set<Area> areas_outside() const;

 private:
  /// With words the pin takes each position in turn. Without them it is the last of each block, so that draws which
  /// repeat or overlap stay in step.
  std::size_t pin_position(std::size_t block) const;
  void spread(Column from, Column to, std::size_t size, Code pin) const;
  void gather(Column from, Column to, std::size_t size) const;

  const Calls& calls_;
  const Targets& targets_;
  std::optional<Pin> pin_;
  Workspace& session_memory_;
};

}  // namespace sraudit::quantiser
