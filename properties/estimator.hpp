#pragma once

#include <sraudit/properties/options.hpp>
#include <sraudit/properties/result.hpp>

/// Whether the mean of a random function of tensors is its reference.
namespace sraudit {

/// One of the tensors that a function returns, in row-major order.
struct Estimate {
  /// "y", or its place among several.
  std::string name;
  std::vector<std::uint64_t> shape;
  std::vector<double> values;
  std::string dtype;
};

/// A function with its reference and its inputs. What either raises is thrown as a KernelError.
class Estimator {
 public:
  struct Input {
    std::string name;
    std::string dtype;
    std::uint64_t size = 0;
    /// Its largest magnitude, or 0 if it cannot be scaled.
    double largest = 0;
  };

  /// One input is multiplied by a factor.
  struct Scaling {
    std::size_t input = 0;
    double factor = 1;
  };

  Estimator() = default;
  Estimator(const Estimator&) = delete;
  Estimator& operator=(const Estimator&) = delete;
  virtual ~Estimator() = default;

  virtual std::vector<Estimate> draw(Scaling scaling, std::uint32_t seed) = 0;
  virtual std::vector<Estimate> reference(Scaling scaling) = 0;

  std::string name = "callable";
  /// What it gets the seed as: "seed", "key" or "generator". It is "hidden" if it takes none.
  std::string random = "hidden";
  std::vector<Input> inputs;
  std::map<std::string, std::string> provenance;
};

struct UnbiasedOptions {
  /// Quick or standard.
  Effort effort = Effort::standard;
  double alpha = Options{}.alpha;
  std::uint64_t seed = 1;
  /// The most evaluations to make. A call counts as the elements of its inputs or results, and 4,096 more.
  std::optional<std::uint64_t> budget;
  /// The share of the reference by which the mean may be off. By default 2^-16, and less in binary64.
  std::optional<double> tolerance;
  /// An error that an element can have, however rarely, where that is far more than the draws would show.
  double largest_error = 0;
};

/// Throws InputError, also when the function or its reference raises on the inputs as they were given.
Result audit_unbiased(Estimator& estimator, const UnbiasedOptions& options = {});

}  // namespace sraudit
