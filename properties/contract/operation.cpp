#include <sraudit/properties/contract/operation.hpp>

#include <fmt/ranges.h>

namespace sraudit {
namespace {

static_assert(Place::bits == fixed_bits);

/// A cast from a tiny format whose only values are zeros, overflows, infinities and NaN.
Signature past_the_range(const Signature& signature) {
  const Format& to = signature.to;
  const int top = top_binade(to);
  return {{"", 4, 1, top + 3, Sign::magnitude, Nan::ieee, true},
          to,
          signature.randomness,
          signature.output,
          signature.result_format()};
}

Contract policies_of(Contract contract) {
  contract.flush = Flush::none;
  contract.range = contract.result_range = std::nullopt;
  return contract;
}

/// Whether all the steps are operands that the format holds as they are.
bool changes_nothing(const Signature& signature, unsigned steps, const Format& format) {
  for (std::size_t i = 0; i < arity(signature.shape.op); ++i) {
    const Format& own = operand_format(signature, i);
    const bool is_held = format.precision() >= own.precision() && format.quantum <= own.quantum &&
                         format.magnitude(format.largest_rank()) >= own.magnitude(own.largest_rank(own.is_signed()));
    if ((steps & FirstRounding::x << i) != 0 && !is_held) return false;
  }
  return (steps & ~FirstRounding::operands) == 0;
}

std::vector<unsigned> plain_steps(const Signature& signature, const Format& format) {
  using enum FirstRounding::Step;
  // A result that is rounded to the destination's own precision leaves nothing to chance.
  const bool is_wider = signature.to.is_fixed() || format.precision() > signature.to.precision();
  if (!is_fused(signature.shape.op))
    return is_wider ? std::vector<unsigned>{result, operands} : std::vector<unsigned>{operands};
  if (is_wider) return {result, FirstRounding::product | result, operands};
  return {FirstRounding::product, operands, operands | FirstRounding::product};
}

}  // namespace

Fixed Target::probability(const std::optional<FiniteRule>& rule) const {
  if (!rule) return v;
  return fixed_share(up_count<Wide>(rule->on_magnitudes(negative).rule, rule->bits, static_cast<Wide>(v), fixed_bits),
                     rule->bits);
}

std::string flag_of(const Signature& signature, const FirstRounding& first) {
  const std::vector<unsigned> plain = plain_steps(signature, first.format);
  const bool is_plain =
      first.steps == plain.front() ||
      (first.steps == (FirstRounding::product | FirstRounding::result) && plain.front() == FirstRounding::result);
  return "--intermediate " + first.name(!is_plain);
}

std::vector<Reading> Reading::all(const Signature& signature, const Contract& contract) {
  FirstRounding first;
  if (contract.intermediate)
    first = FirstRounding::parse(*contract.intermediate, contract.intermediate_how, signature.shape.op);
  std::vector<Flush> flushes{contract.flush == Flush::inputs ? Flush::none : contract.flush};
  if (contract.flush == Flush::detect) flushes = {Flush::before, Flush::unbounded, Flush::after, Flush::none};

  std::vector<Reading> readings;
  for (const unsigned steps :
       contract.intermediate&& first.steps == 0 ? plain_steps(signature, first.format) : std::vector{first.steps}) {
    if (steps != 0 && changes_nothing(signature, steps, first.format)) continue;
    first.steps = steps;
    for (const Flush flush : flushes) {
      // Hardware that flushes results mostly flushes operands too, so any declared flush allows that.
      if (flush != Flush::none || contract.flush == Flush::none) readings.push_back({first, flush});
      if (contract.flush != Flush::none) readings.push_back({first, flush, true});
    }
  }
  require_effect(!readings.empty(), "--intermediate",
                 fmt::format("{} holds the operands as they are (:result names the result)", first.format.name));
  return readings;
}

Operation::Operation(const Signature& of, const Contract& contract, Reading read)
    : signature(of), reading(std::move(read)), policy_(past_the_range(of), policies_of(contract)) {
  for (std::size_t stretch = 0; stretch < policy_.stretches().size(); ++stretch) {
    const Stretch& in = policy_[stretch];
    if (in.region != Region::below_range || in.first_rank != 0)
      stretch_of_.at(static_cast<std::size_t>(in.region)).at(in.negative ? 1 : 0) = stretch;
  }
}

Values Operation::values(const Operands& operands, bool flushing) const {
  Values values = values_of(signature, operands);
  for (std::size_t i = 0; flushing && i < arity(op()); ++i) {
    const Format& format = operand_format(signature, i);
    if (format.decode(operands[i]).rank < format.first_normal_rank()) values[i].significand = 0;
  }
  return values;
}

Target Operation::outside(Region region, bool negative) const {
  const Probe usual = policy_.probe(stretch_of_.at(static_cast<std::size_t>(region)).at(negative ? 1 : 0), 0);
  return {.region = region, .negative = negative, .down = usual.down, .up = usual.up};
}

Target Operation::target(const Exact& result) const {
  if (result.kind == Class::nan) return outside(Region::nan, false);
  const bool negative = result.negative && (signature.to.is_signed() || !result.is_zero());
  if (negative && !signature.to.is_signed()) return outside(Region::below_range, true);
  if (!result.is_finite()) return outside(Region::infinite, negative);
  const auto [floor, position] = Place::of(result, signature.to);
  if (floor > largest(negative)) return outside(Region::overflow, negative);
  const auto rank = static_cast<Rank>(floor);
  const Code down = policy_.result(negative, rank);
  if (floor == largest(negative) && position != 0)
    return {Region::just_past, negative, false, rank, 0, down, outside(Region::overflow, negative).up};

  const Region region = result.is_zero()                          ? Region::zero
                        : rank == 0                               ? Region::near_zero
                        : rank < signature.to.first_normal_rank() ? Region::subnormal
                                                                  : Region::normal;
  const Code up = position == 0 ? down : policy_.result(negative, rank + 1);
  Target target{region, negative, false, rank, static_cast<Fixed>(position), down, up};
  if (reading.flush != Flush::none && region != Region::normal && !signature.to.is_fixed()) flush(target, result);
  return target;
}

Area Operation::area(const Operands& operands) const {
  const Exact exact = evaluate(op(), values_of(signature, operands));
  const Region region = Operation::target(exact).region;
  return {region, region == Region::normal ? exact.binade() : 0};
}

void Operation::flush(Target& target, const Exact& result) const {
  const Format& to = signature.to;
  const bool is_last = target.floor + 1 == to.first_normal_rank();
  if (reading.flush == Flush::gap) {
    const Format one_gap{.fraction_bits = Format::fixed_point, .quantum = to.quantum + to.fraction_bits};
    target.v = static_cast<Fixed>(Place::of(result, one_gap).position);
  } else if (reading.flush == Flush::before || !is_last) {
    target.v = 0;
  } else if (reading.flush == Flush::unbounded) {
    target.v = std::max<Fixed>(2 * target.v - certain, 0);
  }
  target.flushed = target.region != Region::zero;
  target.floor = 0;
  target.down = policy_.result(target.negative, 0);
  target.up = target.v == 0 ? target.down : policy_.result(target.negative, to.first_normal_rank());
}

void Operation::learn(const Target& target, Code y) {
  if (target.in_range() && target.negative && judge(target, y) != Outcome::stray)
    policy_.learn_negative(target.region, y);
}

Outcome Operation::judge_decoded(const Target& target, Code y) const {
  const auto as_in = [&](Region region, bool negative, Code up) {
    return policy_.judge({stretch_of_.at(static_cast<std::size_t>(region)).at(negative ? 1 : 0), 0, 0, target.down, up},
                         y);
  };
  if (target.in_range()) return as_in(Region::zero, false, target.up);
  if (target.region != Region::just_past) return as_in(target.region, target.negative, target.up);
  if (as_in(Region::zero, false, target.down) == Outcome::down) return Outcome::down;
  return as_in(Region::overflow, target.negative, target.up) == Outcome::stray ? Outcome::stray : Outcome::up;
}

}  // namespace sraudit
