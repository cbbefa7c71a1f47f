#pragma once

#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// Whether each element of a tensor gets the result that it gets in a flat call.
class TensorResults {
 public:
  explicit TensorResults(Prober& prober);

  /// Throws KernelError.
  std::optional<Finding> test(const Tensor& tensor);

 private:
  struct WrongElement {
    Stray seen;
    /// Which of the probes it had.
    std::size_t which = 0;
  };

  /// The probes repeat at a prime distance, so that an element that is taken from another place is another one.
  std::size_t probe_at(const Tensor& tensor, std::size_t place) const;
  bool is_right(std::size_t which, Code y) const;
  Call run(const Tensor& tensor);
  std::optional<WrongElement> first_wrong(const Tensor& tensor);
  /// Without words a rare stray result may come in any call. This one must keep coming here, and never in a flat one.
  bool is_due_to_the_tensor(const Tensor& tensor, const WrongElement& wrong);
  Finding finding_of(const Tensor& tensor, const WrongElement& wrong);

  Prober& prober_;
  std::vector<Probe> probes_;
  std::vector<Code> numbers_;
  std::vector<std::uint64_t> words_;
  /// With words: each probe's result in a flat call.
  std::vector<Code> due_;
};

}  // namespace sraudit
