#pragma once

#include <bit>
#include <cmath>
#include <functional>
#include <sraudit/adapters/kernel.hpp>
#include <sraudit/adapters/mix.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/properties/cases/random.hpp>

/// A cast, an adder and an MXFP4 quantiser that are right but for their draws, and the ways in which draws are reused.
/// The tests and the benchmark of verdicts share them.
namespace sraudit::reuse {

struct Place {
  const Call& call;
  std::uint64_t i;
  /// The input's binade, or the sum's.
  int exponent;
  bool is_subnormal;
};
using Draw = std::function<std::uint32_t(const Place&)>;

inline std::uint32_t hashed(std::uint64_t key, std::uint64_t index) {
  return static_cast<std::uint32_t>(mix(mix(key + 1) + index) >> 32);
}

enum class Kind { cast, add, mxfp4 };

class DrawnKernel final : public Kernel {
 public:
  /// `bias` is the most by which a smooth bias puts a probability off.
  DrawnKernel(Kind kind, const char* random, Draw draw, double bias = 0)
      : Kernel("test", signature_of(kind, random)), kind_(kind), draw_(std::move(draw)), bias_(bias) {}

  void run(const Call& call) override {
    if (kind_ == Kind::mxfp4) return quantise(call);
    const auto* x = call.x().as<float>();
    const auto* x2 = call.operands[1].as<float>();
    for (std::size_t i = 0; i < call.size; ++i)
      call.y().as<std::uint16_t>()[i] = to_bfloat16(kind_ == Kind::add ? double{x[i]} + x2[i] : x[i], call, i);
  }

 private:
  static Signature signature_of(Kind kind, const char* random) {
    Signature signature{parse_format("binary32"), parse_format(kind == Kind::mxfp4 ? "e2m1" : "bfloat16"),
                        Randomness::parse(random)};
    if (kind == Kind::add) signature.shape = {Op::add, {{"x2", signature.from}}};
    if (kind == Kind::mxfp4) signature.shape = {Op::block, {}, {{"scales", parse_format("e8m0"), 32}}};
    return signature;
  }

  static double power_of_two(int exponent) {
    return std::bit_cast<double>(static_cast<std::uint64_t>(1023 + exponent) << 52);
  }
  static int exponent_of(double value) {
    return static_cast<int>(std::bit_cast<std::uint64_t>(value) >> 52 & 0x7ff) - 1023;
  }

  int rounded(double place, const Place& at) const {
    const int floor = static_cast<int>(place);
    const double v = place - floor;
    return floor + ((draw_(at) + 0.5) * 0x1p-32 < v + 4 * bias_ * v * (1 - v) ? 1 : 0);
  }

  std::uint16_t to_bfloat16(double exact, const Call& call, std::size_t i) const {
    const int exponent = std::clamp(exponent_of(exact), -126, 128);
    const double gaps = exponent == 128 ? 128 : std::abs(exact) * power_of_two(7 - exponent);
    const int code = rounded(gaps, {call, i, exponent, gaps < 128}) + 128 * (exponent + 126);
    return static_cast<std::uint16_t>(code | (std::isnan(exact) ? 0x40 : 0) | (std::signbit(exact) ? 0x8000 : 0));
  }

  /// Under the least scale that clips nothing.
  void quantise(const Call& call) const {
    const auto* x = call.x().as<float>();
    for (std::size_t first = 0; first < call.size; first += 32) {
      const std::size_t end = std::min(first + 32, call.size);
      std::uint32_t largest = 0;
      for (std::size_t i = first; i < end; ++i)
        largest = std::max(largest, std::bit_cast<std::uint32_t>(x[i]) & 0x7fffffff);
      const bool is_special = largest >= 0x7f800000;
      const int scale = std::max(static_cast<int>((largest + 0x3fffff) >> 23), 2) - 2;
      call.results[1].set(first / 32, is_special ? 0xff : scale);
      for (std::size_t i = first; i < end; ++i) {
        const double target = is_special ? 0 : std::abs(x[i]) * power_of_two(127 - scale);
        const double place = target < 2 ? 2 * target : target < 4 ? target + 2 : target / 2 + 4;
        call.y().as<std::uint8_t>()[i] = static_cast<std::uint8_t>(
            rounded(place, {call, i, exponent_of(x[i]), target < 1}) | (std::signbit(x[i]) ? 8 : 0));
      }
    }
  }

  Kind kind_;
  Draw draw_;
  double bias_;
};

struct Fault {
  const char* name;
  const char* check;
  const char* random;
  /// Draws the fault's sizes and strides, for calls of up to 2^bits elements.
  std::function<Draw(Random&, int bits)> make;
};

inline std::uint64_t power_between(Random& random, int least, int most) {
  return std::uint64_t{1} << (least + static_cast<int>(random.below(most - least + 1)));
}

/// From that length on, each of 2 to 8 threads takes its share of a call. Otherwise there is one.
inline Draw threaded(Random& random, std::uint64_t from,
                     const std::function<std::uint64_t(std::uint64_t seed, std::uint64_t thread)>& key) {
  return [=, threads = 2 + random.below(7)](const Place& at) {
    const auto share =
        static_cast<std::uint32_t>(at.call.size < from ? at.call.size : (at.call.size + threads - 1) / threads);
    const auto i = static_cast<std::uint32_t>(at.i);
    return hashed(key(at.call.seed, i / share), i % share);
  };
}

inline std::vector<Fault> faults() {
  return {
      {"tail_counts_from_0", "lanes", "seed",
       [](Random& random, int bits) -> Draw {
         return [tile = power_between(random, 6, 13), from = power_between(random, 8, bits - 4)](const Place& at) {
           const std::uint64_t whole = at.call.size < from ? at.call.size : at.call.size & ~(tile - 1);
           return hashed(at.call.seed, at.i < whole ? at.i : at.i - whole);
         };
       }},
      {"index_wraps", "lanes", "seed",
       [](Random& random, int bits) -> Draw {
         return [wrap = static_cast<std::uint32_t>(power_between(random, bits - 6, bits - 2) +
                                                   random.below(2) * random.below(1 << 14))](const Place& at) {
           return hashed(at.call.seed, static_cast<std::uint32_t>(at.i) % wrap);
         };
       }},
      {"index_in_a_float", "lanes", "seed",
       [](Random&, int bits) -> Draw {
         return [precision = bits - 2](const Place& at) {
           const int lost = std::max(static_cast<int>(std::bit_width(at.i)) - precision, 0);
           return hashed(at.call.seed, at.i >> lost << lost);
         };
       }},
      {"threads_share_a_seed", "lanes", "seed",
       [](Random& random, int bits) {
         return threaded(random, power_between(random, bits - 6, bits - 1), [](auto seed, auto) { return seed; });
       }},
      {"long_calls_truncate", "batch", "seed",
       [](Random& random, int bits) -> Draw {
         return [from = power_between(random, bits - 5, bits)](const Place& at) {
           return at.call.size >= from ? ~0U : hashed(at.call.seed, at.i);
         };
       }},
      {"threads_add_to_the_seed", "streams", "seed",
       [](Random& random, int bits) {
         return threaded(random, power_between(random, 0, bits - 2),
                         [stride = 2 + random.below(4095)](auto seed, auto thread) { return seed + stride * thread; });
       }},
      {"threads_multiply_the_seed", "streams", "seed",
       [](Random& random, int bits) {
         return threaded(random, power_between(random, 0, bits - 2),
                         [](auto seed, auto thread) { return seed * (thread + 1); });
       }},
      {"tiles_add_to_the_seed", "streams", "seed",
       [](Random& random, int bits) -> Draw {
         return [tile = power_between(random, 8, bits - 6)](const Place& at) {
           return hashed(at.call.seed + (at.i >> std::countr_zero(tile)), at.i & (tile - 1));
         };
       }},
      {"a_size_class_ignores_the_seed", "streams", "seed",
       [](Random& random, int bits) -> Draw {
         return [least = power_between(random, 10, bits - 3)](const Place& at) {
           return hashed(at.call.size > least && at.call.size <= 2 * least ? 0 : at.call.seed, at.i);
         };
       }},
      {"hidden_period", "streams", "hidden",
       [](Random& random, int bits) -> Draw {
         return [period = power_between(random, bits - 6, bits - 1) - random.below(2),
                 state = std::uint64_t{0}](const Place&) mutable {
           if (++state == period) state = 0;
           return hashed(0, state);
         };
       }},
      {"offset_wraps", "streams", "seed+offset",
       [](Random& random, int bits) -> Draw {
         return [wrap = (1 + 2 * random.below(4)) * power_between(random, bits - 6, bits + 3)](const Place& at) {
           return hashed(at.call.seed, (at.call.offset + at.i) % wrap);
         };
       }},
      {"index_wraps_in_a_binade", "lanes", "seed",
       [](Random& random, int bits) -> Draw {
         return [wrap = power_between(random, 8, bits - 3), binade = static_cast<int>(random.below(200)) - 100](
                    const Place& at) { return hashed(at.call.seed, at.exponent == binade ? at.i & (wrap - 1) : at.i); };
       }},
      {"tail_shares_a_draw_on_subnormals", "lanes", "seed",
       [](Random& random, int) -> Draw {
         return [tile = power_between(random, 6, 10)](const Place& at) {
           return hashed(at.call.seed, at.is_subnormal ? std::min(at.i, at.call.size & ~(tile - 1)) : at.i);
         };
       }},
      {"draws_overlap_by_2_bits", "lanes", "seed",
       [](Random& random, int) -> Draw {
         return [higher = random.below(2)](const Place& at) {
           return hashed(at.call.seed, at.i / 2) >> (at.i % 2 == higher ? 14 : 0) << 16 | 0x8000;
         };
       }},
  };
}

}  // namespace sraudit::reuse
