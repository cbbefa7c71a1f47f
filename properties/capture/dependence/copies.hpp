#pragma once

#include <sraudit/properties/capture/dependence/calls.hpp>
#include <sraudit/properties/dependence/reuse/run_index.hpp>

namespace sraudit {

/// Two places from which that many rows go the same way.
struct CapturedCopy {
  CapturedCalls::Element earlier;
  CapturedCalls::Element later;
  bool is_within_call = false;
  std::uint64_t size = 0;
  /// It allows for all the places that could have had it, and holds for a biased kernel too.
  double log_p = 0;
};

/// The index of outcome runs, over all the stretches of a capture in which one input has consecutive indices.
class CapturedRuns {
 public:
  explicit CapturedRuns(Randomness randomness) : randomness_(randomness) {}

  /// The calls may have rows that came before.
  void add(const CapturedCalls& calls);
  /// The longest copy within a call, and the longest between calls that a generator with 32 bits of state would hardly
  /// have by chance.
  std::vector<CapturedCopy> copies() const;

 private:
  using Lead = RunIndex::Lead;

  struct Stretch {
    CapturedCalls::Element first;
    std::uint32_t call_size;
    Outcomes outcomes;
  };

  std::optional<CapturedCopy> copy_of(const Lead& lead) const;
  bool is_beyond_chance(const CapturedCopy& copy, const Lead& lead) const;

  Randomness randomness_;
  std::vector<Stretch> stretches_;
  RunIndex index_{0};
  std::uint64_t rows_ = 0;
  std::uint64_t runs_ = 0;
};

}  // namespace sraudit
