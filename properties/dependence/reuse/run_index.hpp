#pragma once

#include <memory>
#include <sraudit/properties/dependence/outcomes.hpp>

namespace sraudit {

/// Runs of outcomes that come again, at any two places of any calls. A run is the 64 outcomes after a certain pattern
/// or at a round place, so the same draws are filed alike wherever they stand, and most places cost nothing. Outcomes
/// can be compared only where they have about the same probability.
class RunIndex {
 public:
  /// The runs that the call `later` has at i, from `first` to below `end`, and `earlier` has at i - shift.
  struct Lead {
    std::uint32_t earlier = 0;
    std::uint32_t later = 0;
    std::int64_t shift = 0;
    std::uint64_t first = 0;
    std::uint64_t end = 0;
    std::uint64_t runs = 0;

    bool is_within_call() const { return earlier == later; }
    std::uint64_t size() const { return end - first; }
  };

  /// Independent outcomes of any one probability make a given run with a chance below e to this.
  static constexpr double log_chance = -30;

  /// With room for about that many outcomes.
  explicit RunIndex(std::uint64_t outcomes);
  RunIndex(const RunIndex&) = delete;
  RunIndex& operator=(const RunIndex&) = delete;
  ~RunIndex();

  /// Files the outcomes of a call's elements `first`, `first + step` and so on. Returns how many runs they have.
  std::uint64_t add(std::uint32_t call, const Outcomes& outcomes, std::uint64_t first = 0, std::uint64_t step = 1);
  /// Each run is set beside the first place that had it.
  const std::vector<Lead>& leads() const { return leads_; }

 private:
  struct Tables;

  void file(std::uint64_t run, std::uint32_t call, std::uint64_t index, std::uint64_t size);

  std::unique_ptr<Tables> tables_;
  std::vector<Lead> leads_;
};

}  // namespace sraudit
