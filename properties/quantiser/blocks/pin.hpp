#pragma once

#include <sraudit/adapters/tiles.hpp>
#include <sraudit/properties/quantiser/blocks/calls.hpp>

namespace sraudit::quantiser {

/// Where a block with a zero point has the other end of its range, if its largest magnitude is at `top`.
constexpr std::size_t other_end(std::size_t top) { return top == 0 ? 1 : top - 1; }

/// An input that holds a block's scaling fixed, for as long as no other element is larger.
struct Pin {
  /// Unused where the scale is given.
  Code x = 0;
  Setting setting;
  Scaling scaling;
  /// With a zero point, the other end of the block's range.
  std::optional<Code> other;

  /// Targets are then the inputs themselves.
  bool is_unit() const { return scaling == Scaling{}; }
  /// The least and the greatest input that leave it in charge.
  std::pair<Real, Real> ends(const Calls& calls) const;
  /// Calls put(position, input) for what it takes up in a block.
  void place(std::size_t top, const auto& put) const {
    put(top, x);
    if (other) put(other_end(top), *other);
  }
};

/// Puts the pin into every tile: at its end in turn 0, its start in turn 1 and its middle in turn 2. Any anchor fills
/// the last, the first or the middle tile likewise. So each element is left free in one of the turns.
void pin_tiles(const Pin& pin, const Tiling& tiling, Column x, int turn);

/// The largest element, times the power of two that is nearest to 1 and leaves room for a block within `--range`.
Real usual_amax(const Calls& calls);

/// Looks for the largest input that pins the scales to 1, and failing that for one that pins them at all.
std::optional<Pin> find_pin(const Calls& calls);

/// A block's scale was not the one that its pin should hold.
struct ScaleMoved {};

}  // namespace sraudit::quantiser
