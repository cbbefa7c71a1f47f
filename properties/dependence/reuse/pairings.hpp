#pragma once

#include <sraudit/properties/dependence/reuse/striped_call.hpp>

namespace sraudit {

/// Pairs of elements of one call that a slip of the code for long calls may join. The index misses them if the copy is
/// short, reversed or inverted, or if there is none. No element is in two pairs.
struct Pairing {
  /// "the last 7 elements and the first".
  std::string name;
  /// Pair k joins `first + k * step` with `other + k * other_step`.
  std::size_t first = 0;
  std::size_t other = 0;
  std::size_t count = 0;
  std::size_t step = 1;
  std::ptrdiff_t other_step = 1;

  /// Of those pairs that are on the plain input.
  stats::PairCounts table(const StripedCall& call) const;
};

/// Neighbors in each part of a call, and parts that are a power of two apart or mirror each other.
std::vector<Pairing> wide_pairings(const Prober& prober, const StripedCall& call);
/// The first element of each tile, with each of the last of the tile before.
std::vector<Pairing> seam_pairings(const Prober& prober, const StripedCall& call);
/// For each size of tile, the last partial one: with the call's start, with the tile before, and with itself. Every
/// call has the same list, with a count of 0 where it has no such tile.
std::vector<Pairing> tail_pairings(const Prober& prober, const StripedCall& call);

}  // namespace sraudit
