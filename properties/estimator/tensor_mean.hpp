#pragma once

#include <sraudit/properties/estimator.hpp>
#include <sraudit/properties/estimator/mean_search.hpp>

namespace sraudit {

/// The search for a bias in one of an estimator's results, and what it finds in the tensor's own terms.
class TensorMean {
 public:
  /// `plan` has the calls and the known error. Throws InputError if `first` does not fit the reference.
  TensorMean(Estimate reference, const Estimate& first, std::optional<double> tolerance, MeanSearch::Target plan);

  /// Returns a finding in place of taking a result that is not finite.
  std::optional<Finding> add(const Estimate& result, std::uint32_t seed);
  /// Whether two results differ by more than the order of a sum explains.
  bool differ(const Estimate& one, const Estimate& other) const;

  Finding finding_of(const MeanSearch::Projection& bias) const;
  /// The root mean square of the reference.
  double magnitude() const { return magnitude_; }
  double tolerance() const { return tolerance_; }
  const Estimate& reference() const { return reference_; }

 private:
  MeanSearch::Target target(MeanSearch::Target plan) const;
  double allowance(std::size_t element) const;
  std::string element_name(std::size_t element) const;
  Witness witness_at(std::size_t element) const;

  Estimate reference_;
  int precision_;
  double magnitude_;
  double tolerance_;
  std::vector<double> errors_;

 public:
  MeanSearch search;
};

}  // namespace sraudit
