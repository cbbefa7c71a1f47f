#pragma once

#include <sraudit/properties/optimizer/storage.hpp>

namespace sraudit::training {

/// The check `updates`: given the stored state, is the mean of each stochastic tensor its value in binary32?
class UpdateErrors {
 public:
  void observe(const Step& step);
  Check conclude(Bench& bench, const std::vector<Storage>& storages) const;

 private:
  static constexpr std::size_t directions = 4;

  /// For each direction and step, the mean error of a tensor's elements.
  struct Errors {
    std::array<std::vector<double>, directions> means;
    /// Sums over the steps.
    double tolerance = 0;
    double variance = 0;
  };

  /// Errors are taken in gaps, and also as shares of a step where that is longer than a gap. Only the second can be
  /// judged once something else is rounded on the way, which shows in results that are no neighbors of their target.
  struct Tally {
    Errors in_gaps;
    Errors in_steps;
    std::uint64_t strays = 0;
    std::size_t elements = 0;
  };

  static void add(Tally& tally, const StoredTensor& old, const StoredTensor& stored, const StoredTensor& target);
  static std::optional<Finding> judge(const Tally& tally, const StoredTensor& tensor, double log_alpha);

  std::vector<Tally> tallies_;
};

}  // namespace sraudit::training
