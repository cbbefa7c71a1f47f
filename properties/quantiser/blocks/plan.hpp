#pragma once

#include <sraudit/properties/quantiser/blocks/tally.hpp>

/// The blocks that are worth quantising. Making a plan takes calls, because targets depend on the kernel's scales.
namespace sraudit::quantiser {

/// Blocks of several inputs each, under every scale: with the largest at the edges of each rule and at every position,
/// tiny ones and zeros.
std::vector<BlockTally> plan_wide(const BlockProber& prober);

/// Blocks whose largest inputs are evenly spaced across one binade, in rising order.
std::vector<BlockTally> plan_binade(const BlockProber& prober);

/// Blocks of one input each beside the largest, at the places of a gap where errors show soonest, under a few scales.
std::vector<BlockTally> plan_deep(const BlockProber& prober);

/// Largest inputs, or scales that are given, under which a kernel may take other code than under its pin: an ordinary
/// one, with a zero point where there can be one, a small one and a large one.
std::vector<Pin> plan_pins(const BlockProber& prober);

/// Blocks of one input each, evenly spaced across one gap.
std::vector<BlockTally> plan_gap(const BlockProber& prober);

/// Zero and a large representable value, for an integer format under the unit pin.
std::vector<BlockTally> plan_integers(const BlockProber& prober);

/// Blocks with a NaN or an infinity at each position, between plain ones.
std::vector<BlockTally> plan_specials(const BlockProber& prober);

/// The block with only that input beside its largest.
BlockInputs concentrated(const BlockProber& prober, BlockInputs trial, Code x);

/// For calls of any length: lists of blocks with one setting each, whose scalings are not the pin's.
std::vector<std::vector<BlockInputs>> plan_lengths(const BlockProber& prober);

/// For the tiles of a tensor. The first block has the largest input, and in half of them all others are small.
std::vector<BlockInputs> plan_tiles(const BlockProber& prober);

}  // namespace sraudit::quantiser
