#pragma once

#include <cmath>
#include <sraudit/adapters/mix.hpp>

#include "harness.hpp"

namespace sraudit::harness {

inline std::uint64_t draw(std::uint64_t seed, std::uint64_t index) { return mix(mix(seed) + index); }

/// A kernel of any shape that is given by what it does to each element.
class ShapedKernel final : public Kernel {
 public:
  using Compute = std::function<Code(const Call&, std::size_t index, double u)>;

  ShapedKernel(Signature signature, Compute compute)
      : Kernel("test", std::move(signature)), compute_(std::move(compute)) {}

  void run(const Call& call) override {
    for (std::size_t i = 0; i < call.size; ++i) {
      const std::uint64_t word = call.words.width == 0 ? draw(call.seed, i) >> 32 : call.words.get(i);
      call.y().set(i, compute_(call, i, static_cast<double>(word) * 0x1p-32));
    }
  }

 private:
  Compute compute_;
};

/// Audits a bfloat16 adder that rounds what `sum` gives, with the draw that it leaves.
inline Result audit_adder(const char* random, double (*sum)(double, double, double& u), const Options& options = {}) {
  const Format format = parse_format("bfloat16");
  const auto value = [](Code code) { return std::bit_cast<float>(static_cast<std::uint32_t>(code) << 16); };
  ShapedKernel kernel(
      {.from = format, .to = format, .randomness = Randomness::parse(random), .shape = {Op::add, {{"x2", format}}}},
      [=](const Call& call, std::size_t i, double u) -> Code {
        const double exact = sum(value(call.x().get(i)), value(call.operands[1].get(i)), u);
        if (!std::isfinite(exact) || exact == 0)
          return add_noise(std::bit_cast<std::uint32_t>(static_cast<float>(exact)), 0);
        const int gap = std::max(std::ilogb(exact), -126) - 7;
        const double gaps = std::ldexp(std::abs(exact), -gap);
        const double rounded = std::ldexp(std::floor(gaps) + (u < gaps - std::floor(gaps) ? 1 : 0), gap);
        return std::bit_cast<std::uint32_t>(static_cast<float>(std::copysign(rounded, exact))) >> 16;
      });
  return audit(kernel, options);
}

}  // namespace sraudit::harness
