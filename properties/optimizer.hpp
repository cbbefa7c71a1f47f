#pragma once

#include <memory>
#include <span>
#include <sraudit/properties/options.hpp>
#include <sraudit/properties/result.hpp>

/// Whether a whole optimiser keeps its weights and its state well in a narrow format.
namespace sraudit {

using Extents = std::vector<std::uint64_t>;

/// A parameter's weights, or a tensor of its state that has the same shape.
struct StoredTensor {
  static constexpr std::string_view weights = "weights";

  std::size_t parameter = 0;
  std::string name;
  /// As its library calls it.
  std::string dtype;
  /// In row-major order.
  std::vector<float> values;
};

/// One optimiser with its parameters. Weights and gradients come as those of all parameters in a row, and are first
/// rounded to the narrow format, whatever the parameters' own.
class Training {
 public:
  Training() = default;
  Training(const Training&) = delete;
  Training& operator=(const Training&) = delete;
  virtual ~Training() = default;

  virtual void step(std::span<const float> gradients) = 0;
  virtual std::vector<StoredTensor> read() = 0;
  /// Passes over the tensors that it does not have.
  virtual void write(const std::vector<StoredTensor>& tensors) = 0;
  /// Takes over all the state of another run of the same optimiser.
  virtual void follow(Training& other) = 0;
};

/// What makes trainings. Each of its functions throws InputError if the user's code raises.
class Optimizer {
 public:
  enum class Role {
    tested,
    twin,       ///< the same optimiser in binary32
    reference,  ///< one that the user gives, in binary32
  };

  struct Start {
    std::vector<Extents> shapes;
    std::vector<float> weights;
    /// For the libraries' global generators.
    std::uint32_t seed = 0;
  };

  /// A run under one gradient that saves a checkpoint halfway, or that starts from one and takes the other half.
  struct Leg {
    std::uint32_t seed = 0;
    std::string checkpoint;
    bool restores_generators = true;
  };

  struct Ending {
    std::vector<StoredTensor> tensors;
    std::string checkpoint;
    /// What saving or loading raised.
    std::string error;
  };

  Optimizer() = default;
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;
  virtual ~Optimizer() = default;

  /// The optimiser must have that role.
  virtual std::unique_ptr<Training> start(Role role, const Start& start) = 0;
  /// Runs the legs one after another, here or in one fresh process. It gives none if no such process can make it.
  virtual std::vector<Ending> rehearse(const Start& start, std::span<const float> gradients, std::size_t steps,
                                       const std::vector<Leg>& legs, bool is_fresh) = 0;

  std::string name;
  std::string dtype;
  /// Those of the model's parameters, or else a few that it takes.
  std::vector<Extents> shapes;
  /// It has one of them at least.
  bool has_twin = false;
  bool has_reference = false;
  std::map<std::string, std::string> provenance;
};

struct OptimizerOptions {
  double alpha = Options{}.alpha;
  std::uint64_t seed = 1;
  /// The length of the trajectories.
  std::uint64_t steps = 4096;
  /// The share by which the weights may move further or less far than the reference's.
  double tolerance = 0.1;
  std::string command;
};

/// Throws InputError.
Result audit_optimizer(Optimizer& optimizer, const OptimizerOptions& options = {});

}  // namespace sraudit
