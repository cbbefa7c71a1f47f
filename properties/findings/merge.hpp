#pragma once

#include <functional>
#include <span>
#include <sraudit/properties/ledger/scorecard.hpp>

/// The one way in which what was found apart becomes one result.
namespace sraudit {

/// Says in a finding which parts have it, by their numbers.
using Locate = std::function<void(Finding&, const std::vector<int>& parts)>;

/// Makes a finding cover the inputs of another too.
void absorb(Finding& finding, const Finding& other);

/// The worst verdict, on the least evidence, with each cause once.
Check merge_checks(std::span<const Check> parts, const Locate& locate = {});

/// The same for every check, with all notes and all that was spent. The rest is that of the part that is `shown`.
Part merge_parts(std::span<const Part> parts, const Part& shown, const Locate& locate);

/// The parts of a packed word's slots, in order.
Part merge_slots(std::vector<Part> slots);

/// Adds a part's evaluations, budget and share of alpha to those of the whole audit.
void add_spending(Part& whole, const Part& part);

/// The result, with how it ran in its provenance.
Result result_of(Part whole);

}  // namespace sraudit
