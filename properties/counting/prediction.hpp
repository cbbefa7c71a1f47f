#pragma once

#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// A word, and whether it must go up. Empty `up` means that either neighbor will do.
struct Expectation {
  std::uint64_t word = 0;
  std::optional<bool> up;
};

/// What a stretch's inputs must do with chosen words.
struct Prediction {
  /// Each input is run with the first two turns; later turns take random words, and the extreme ones.
  static constexpr int plain_turns = 2;
  static constexpr int turns = 4;

  /// Without a layout, results need only be neighbors.
  const Layout* layout = nullptr;
  /// With a behaviour, counts must be its own. Without one they must be within the tolerance.
  const Behaviour* behaviour = nullptr;

  /// The sharpest prediction that the ledger supports for a stretch.
  static Prediction of(const CastSession& session, std::size_t stretch);

  /// The fewest and the most of the layout's integers that may go up.
  std::pair<Wide, Wide> counts(const CastSession& session, const Stretch& in, std::uint64_t index) const;

  /// An integer of the layout, and whether it must go up. Turn 0 takes the last one that must, and turn 1 the first
  /// that must not.
  std::pair<std::uint64_t, bool> choose(std::pair<Wide, Wide> counts, int turn, std::uint64_t noise) const {
    const auto [fewest, most] = counts;
    const Wide total = Wide{layout->largest()} + 1;
    const bool up = turn % 2 == 0 ? fewest > 0 : most == total;
    const Wide choices = up ? fewest : total - most;
    // The distance from the extreme integer on that side.
    auto inward = static_cast<std::uint64_t>(choices - 1);
    if (up != (turn % 2 == 0)) inward = 0;
    if (turn >= plain_turns) inward = noise % 4 == 0 ? 0 : static_cast<std::uint64_t>(choices * mix(noise) >> 64);
    return {up ? layout->largest() - inward : inward, up};
  }

  Expectation expect(std::pair<Wide, Wide> counts, int turn, std::uint64_t noise) const {
    const auto [r, up] = choose(counts, turn, noise);
    return {layout->word(r, noise), up};
  }

  /// A word for a stretch with no layout, or none to round: the extremes of `guide`, and random ones.
  static std::uint64_t any_word(const Layout* guide, int word_bits, int turn, std::uint64_t noise);
};

}  // namespace sraudit
