#pragma once

#include <sraudit/properties/run/prober.hpp>

/// The probability of single inputs, for a kernel that takes its bits.
namespace sraudit {

/// Words of up to this many bits are all run when one input's probability is in doubt.
inline constexpr int enumerable_bits = 22;

struct Count {
  /// The share of words that go up.
  Fixed up = 0;
  /// Every word that was tried agreed with the layout. Otherwise `up` means nothing.
  bool regular = true;
  bool astray = false;

  /// Some words go each way, so the layout was put to the test.
  bool anchored() const { return regular && up > 0 && up < certain; }
};

/// Finds each probe's threshold in the layout's order, from above and from below, and tries words on both sides of it.
std::vector<Count> count_by_layout(Prober& prober, std::span<const Probe> probes, const Layout& layout);

/// The evaluations that this takes for each probe.
std::uint64_t cost_by_layout(const Layout& layout);

/// Runs every word.
Count count_every_word(Prober& prober, const Probe& probe);

/// Compares `draws` random words with what a layout and a share predict. Empty when all agree; otherwise the
/// probability as corrected by those that do not, which is far sharper than a plain sample of that size.
std::optional<Measurement> cross_check(Prober& prober, const Probe& probe, const Layout& layout, Fixed up,
                                       std::uint64_t draws);

}  // namespace sraudit
