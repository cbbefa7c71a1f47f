#pragma once

#include <sraudit/adapters/mix.hpp>
#include "harness.hpp"

namespace sraudit::harness {

/// An element of a tensor, as a matrix has it.
struct Entry {
  const Call& call;
  std::size_t place;
  std::size_t row;
  std::size_t column;

  std::uint32_t x() const { return call.x().as<std::uint32_t>()[place]; }
  /// A fair draw for that index of this call.
  std::uint64_t draw(std::uint64_t index) const { return mix(mix(call.seed + 1) + index); }
  Code rounded(std::uint64_t index) const { return add_noise(x(), draw(index)); }
};

/// A cast from binary32 to bfloat16 that takes tensors, as a Python kernel does.
class TensorKernel : public Kernel {
 public:
  using Round = std::function<Code(const Entry&)>;

  TensorKernel(Tensors tensors, Round round, const char* random = "seed")
      : Kernel("test", {.from = parse_format("binary32"),
                        .to = parse_format("bfloat16"),
                        .randomness = Randomness::parse(random),
                        .shape = {.tensors = std::move(tensors)}}),
        round_(std::move(round)) {}

  void run(const Call& call) override {
    const std::size_t columns = call.tensor.is_set ? call.tensor.columns() : call.size;
    for (std::size_t place = 0, row = 0, column = 0; place < call.size; ++place) {
      call.y().as<std::uint16_t>()[place] = static_cast<std::uint16_t>(round_({call, place, row, column}));
      if (++column == columns) column = 0, ++row;
    }
  }
  bool is_interpreted() const override { return true; }
  bool takes_strides() const override { return true; }

 private:
  Round round_;
};

inline Code right_entry(const Entry& at) { return at.rounded(at.place); }

inline Result audit_tensors(Tensors tensors, TensorKernel::Round round, const Options& options = quick(),
                            const char* random = "seed") {
  TensorKernel kernel(std::move(tensors), std::move(round), random);
  return audit(kernel, options);
}

}  // namespace sraudit::harness
