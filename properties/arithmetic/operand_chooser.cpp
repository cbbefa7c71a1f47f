#include <sraudit/properties/arithmetic/operand_chooser.hpp>

namespace sraudit {
namespace {

/// The tries at operands that hit a given binade or distance.
constexpr int turns = 8;

}  // namespace

int home_binade(const Format& to) {
  if (to.is_fixed()) return to.quantum + std::clamp(to.precision() - 2, 0, 2);
  return std::max(normal_binade(to), std::min(0, top_binade(to) - 1));
}

OperandChooser::OperandChooser(const Signature& signature, Random& random)
    : signature_(signature), op_(signature.shape.op), to_(signature.to), random_(random) {}

Operands OperandChooser::next() {
  if (chance(10)) return any_codes();
  const int binade = result_binade();
  Operands codes = is_additive(op_) ? terms(binade) : factors(binade);
  // The last operand is solved for a result with a telling position, or for one that all but cancels.
  if (chance(4)) aim(codes, is_additive(op_) && chance(2) ? binade - between(1, 2 * to_.precision() + 30) : binade);
  return codes;
}

std::optional<Operands> OperandChooser::in_binade(int binade) {
  std::optional<Operands> found;
  for (int turn = 0; turn < turns; ++turn) {
    const Operands codes = is_additive(op_) ? terms(binade) : factors(binade);
    const Exact result = evaluate(op_, values_of(signature_, codes));
    if (!result.is_regular() || result.binade() != binade) continue;
    found = codes;
    if (Place::of(result, to_).position != 0) break;
  }
  return found;
}

std::optional<Operands> OperandChooser::at_distance(int distance, bool subtracts) {
  const std::size_t last = arity(op_) - 1;
  const int top = std::min(top_binade(to_), top_binade(format(distance >= 0 ? 0 : last)));
  // A shift is set by the exponent fields, so the smaller addend is normal where it can be.
  const int lowest = std::max(normal_binade(format(distance >= 0 ? last : 0)) + std::abs(distance), to_.quantum);
  for (int turn = 0; turn < turns; ++turn) {
    Operands codes = terms(std::clamp(result_binade(), std::min(lowest, top), top), std::abs(distance), distance >= 0);
    const Values values = values_of(signature_, codes);
    const auto [left, right] = addends(op_, values);
    if (!left.is_regular() || !right.is_regular() || left.binade() - right.binade() != distance) continue;
    if ((left.negative != right.negative) == subtracts) return codes;
    codes[last] = code_near(-values[last], format(last));
    if (format(last).is_signed()) return codes;
  }
  return std::nullopt;
}

int OperandChooser::result_binade() {
  const int top = top_binade(to_);
  if (random_.below(5) < 2) return home_binade(to_);
  if (chance(8)) return to_.quantum - between(20, deepest_underflow);
  if (!chance(3)) return between(to_.quantum - 20, top + 2);
  return std::array{normal_binade(to_) - 1, normal_binade(to_), to_.quantum - 1, to_.quantum, top}.at(random_.below(5));
}

Exact OperandChooser::patterned(int binade, int precision) {
  const auto bits = [&] { return chance(3) ? random_.next() : chance(2) ? 0 : ~std::uint64_t{0}; };
  std::uint64_t fraction = random_.next();
  if (!chance(4)) {
    const int head = chance(2) ? std::max(binade - to_.gap_exponent(binade), 0) : between(0, precision);
    const std::uint64_t after_head = shift_down(~std::uint64_t{0}, head);
    const std::uint64_t after_run = shift_down(after_head, between(0, precision - head));
    const std::uint64_t tail = chance(4) ? after_run - after_run / 2 : bits();
    fraction = (bits() & ~after_head) | (chance(2) ? after_head & ~after_run : 0) | (tail & after_run);
  }
  return Exact::of(chance(2), std::uint64_t{1} << 61 | fraction >> 3, binade - 61);
}

Code OperandChooser::operand(std::size_t which, int binade, bool is_weight) {
  const Format& own = format(which);
  binade = std::clamp(binade, own.quantum, top_binade(own));
  Exact value = patterned(binade, own.precision());
  value.negative = value.negative && own.is_signed() && op_ != Op::sqrt;
  if (is_weight && binade >= to_.quantum) value = rounded(value, to_.gap_exponent(binade), Rule::fastest);
  return code_near(value, own, Rule::fastest);
}

Operands OperandChooser::any_codes() {
  Operands codes{};
  for (std::size_t i = 0; i < arity(op_); ++i)
    codes[i] = format(i).encode(format(i).is_signed() && chance(2), 1 + random_.below(format(i).largest_rank()));
  return codes;
}

Operands OperandChooser::factors(int binade, bool is_weight) {
  if (arity(op_) == 1) return {operand(0, op_ == Op::sqrt ? 2 * binade + between(0, 1) : binade)};
  const int style = between(0, 5);
  if (style == 0) return {operand(0, binade, is_weight), code_near(exact_one, format(1))};
  if (style == 1 && op_ != Op::div) {
    // A decay: just off 1, or 1 itself.
    const Exact factor = sum(exact_one, patterned(-between(1, format(0).precision() + 2), 4));
    return {code_near(factor, format(0)), operand(1, binade, true)};
  }
  const int sign = op_ == Op::div ? -1 : 1;
  int second = style == 2 ? between(format(1).quantum, top_binade(format(1))) : between(-3, 3);
  const int first = std::clamp(binade - sign * second, normal_binade(format(0)), top_binade(format(0)));
  second = sign * (binade - first);
  return {operand(0, first), operand(1, second)};
}

Operands OperandChooser::terms(int binade) {
  const int precision = to_.is_fixed() ? binade - to_.quantum : to_.precision();
  const int kind = between(0, 9);
  // Close, within reach of the random bits, past the word size, and as far apart as the formats allow.
  const int distance = kind < 2   ? between(0, 3)
                       : kind < 7 ? between(0, precision + 20)
                       : kind < 9 ? between(precision, precision + 136)
                                  : between(0, binade - std::min(format(0).quantum, format(1).quantum));
  return terms(binade, distance, chance(2));
}

Operands OperandChooser::terms(int binade, int distance, bool first_leads) {
  const bool is_weight = chance(3);
  const int first = first_leads ? binade : binade - distance;
  const std::size_t last = arity(op_) - 1;
  Operands codes =
      is_fused(op_) ? factors(first, is_weight && first_leads) : Operands{operand(0, first, is_weight && first_leads)};
  codes[last] = chance(32) ? code_near({}, format(last))
                           : operand(last, first_leads ? binade - distance : binade, is_weight && !first_leads);
  return codes;
}

void OperandChooser::aim(Operands& codes, int binade) {
  const Values values = values_of(signature_, codes);
  const Exact wanted = patterned(binade, to_.precision() + 20);
  const std::size_t which = op_ == Op::div ? 0 : arity(op_) - 1;
  Exact value = wanted;
  if (is_additive(op_)) value = sum(wanted, -addends(op_, values)[0]);
  if (op_ == Op::sub) value = -value;
  if (op_ == Op::mul) value = quotient(wanted, values[0]);
  if (op_ == Op::div || op_ == Op::sqrt) value = product(wanted, op_ == Op::div ? values[1] : wanted);
  if (value.is_regular()) codes[which] = code_near(value, format(which), chance(2) ? Rule::fastest : Rule::ceiling);
}

}  // namespace sraudit
