#pragma once

#include <sraudit/adapters/formula.hpp>
#include <sraudit/properties/contract/cast.hpp>
#include <sraudit/properties/contract/fixed.hpp>

namespace sraudit {

/// What may come of one set of operands. It is to an operation what a Probe is to a cast.
struct Target {
  Region region = Region::normal;
  bool negative = false;
  /// A declared flush to zero decides the result.
  bool flushed = false;
  Rank floor = 0;
  /// The position of the magnitude in its gap.
  Fixed v = 0;
  /// Toward zero and away from it, as the kernel writes them. They are equal where nothing is left to chance.
  Code down = 0;
  Code up = 0;

  bool in_range() const { return region <= Region::zero; }
  bool is_special() const { return region == Region::nan || region == Region::infinite; }
  bool inexact() const { return in_range() && v != 0; }
  /// v in 64 bits, the last one sticky. It is 0 outside the range.
  Position position() const {
    return {
        in_range() ? static_cast<std::uint64_t>(up_count<Wide>(Rule::sticky, 64, static_cast<Wide>(v), fixed_bits)) : 0,
        64};
  }
  /// Of going away from zero, under a rule or else ideal SR.
  Fixed probability(const std::optional<FiniteRule>& rule) const;
};

/// One way to take a contract, whose flags may leave the kind of flush and the rounded step open.
struct Reading {
  FirstRounding first;
  /// Of results. It is neither `detect` nor `inputs`.
  Flush flush = Flush::none;
  bool flushes_operands = false;

  /// Every reading that the contract allows, the plainest first. Throws InputError.
  static std::vector<Reading> all(const Signature& signature, const Contract& contract);
};

/// The shortest flag that declares a first rounding.
std::string flag_of(const Signature& signature, const FirstRounding& first);

/// The arithmetic under audit: it maps operands to their place on the destination's grid, and judges results.
class Operation {
 public:
  Operation(const Signature& of, const Contract& contract, Reading read = {});

  Op op() const { return signature.shape.op; }
  /// With subnormal ones as zero, if `flushing`.
  Values values(const Operands& operands, bool flushing) const;
  Values values(const Operands& operands) const { return values(operands, reading.flushes_operands); }
  Exact result(const Operands& operands) const { return evaluate(op(), values(operands), reading.first); }
  Target target(const Exact& result) const;
  Target target(const Operands& operands) const { return target(result(operands)); }

  /// Where the result lies.
  Area area(const Operands& operands) const;

  Outcome judge(const Target& target, Code y) const {
    return y == target.down ? Outcome::down : y == target.up ? Outcome::up : judge_decoded(target, y);
  }
  /// A result on the destination's grid, and the rank of the largest one.
  Decoded read(Code y) const { return policy_.read(y); }
  /// Whether any value of the destination will do for a target.
  bool allows_any_result(const Target& target) const {
    return target.region == Region::nan && policy_.allows_any_result({.region = Region::nan});
  }
  /// Notes how the kernel spells a negative result, so that later targets offer the same code.
  void learn(const Target& target, Code y);
  Rank largest(bool negative) const { return policy_.largest(negative); }

  const Signature& signature;
  Reading reading;

 private:
  Outcome judge_decoded(const Target& target, Code y) const;
  Target outside(Region region, bool negative) const;
  void flush(Target& target, const Exact& result) const;

  /// A cast to the same destination with a stretch for each policy, which it judges.
  Cast policy_;
  std::array<std::array<std::size_t, 2>, static_cast<std::size_t>(Region::below_range) + 1> stretch_of_{};
};

}  // namespace sraudit
