#pragma once

#include <sraudit/properties/block_tally.hpp>

/// The blocks that are worth quantising. Making a plan takes calls, because targets depend on the kernel's scales.
namespace sraudit::quantiser {

/// Blocks of several inputs each, under every scale: with the largest at the edges of each rule and at every position,
/// tiny ones and zeros.
std::vector<Tally> plan_wide(const Bench& bench);

/// Blocks whose largest inputs are evenly spaced across one binade, in rising order.
std::vector<Tally> plan_binade(const Bench& bench);

/// Blocks of one input each beside the largest, at the places of a gap where errors show soonest, under a few scales.
std::vector<Tally> plan_deep(const Bench& bench);

/// Largest inputs, or scales that are given, under which a kernel may take other code than under its pin: an ordinary
/// one, with a zero point where there can be one, a small one and a large one.
std::vector<Pin> plan_pins(const Bench& bench);

/// Blocks of one input each, evenly spaced across one gap.
std::vector<Tally> plan_gap(const Bench& bench);

/// Zero and a large representable value, for an integer format under the unit pin.
std::vector<Tally> plan_integers(const Bench& bench);

/// Blocks with a NaN or an infinity at each position, between plain ones.
std::vector<Tally> plan_specials(const Bench& bench);

/// The block with only that input beside its largest.
Trial concentrated(Trial trial, Code x);

/// For calls of any length: lists of blocks with one setting each, whose scalings are not the pin's.
std::vector<std::vector<Trial>> plan_lengths(const Bench& bench);

}  // namespace sraudit::quantiser
