#pragma once

#include "harness.hpp"

namespace sraudit::harness {

inline Options small(Contract contract = {}) { return {.contract = std::move(contract), .budget = 1 << 23}; }

inline std::string fact(const Result& result, std::string_view id) {
  const auto found = std::ranges::find(result.facts, id, &Fact::id);
  return found == result.facts.end() ? "" : found->text;
}

}  // namespace sraudit::harness
