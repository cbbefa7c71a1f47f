#include <sraudit/properties/trials.hpp>

#include <map>

namespace sraudit {
namespace {

constexpr Exact one{Class::finite, false, Wide{1} << (Exact::width - 1), 1 - Exact::width};

/// Results are aimed this many binades below the least value, which is past a shift of 128 bits.
constexpr int deepest_underflow = 150;

int normal_binade(const Format& format) { return format.quantum + (format.is_fixed() ? 0 : format.fraction_bits); }

/// Draws operands at random, with the odds tilted toward those on which arithmetic goes wrong.
class Chooser {
 public:
  Chooser(const Signature& signature, Random& random)
      : signature_(signature), op_(signature.shape.op), to_(signature.to), random_(random) {}

  Operands next() {
    if (chance(10)) return any_codes();
    const int binade = result_binade();
    Operands codes = is_additive(op_) ? terms(binade) : factors(binade);
    // The last operand is solved for a result with a telling position, or for one that all but cancels.
    if (chance(4)) aim(codes, is_additive(op_) && chance(2) ? binade - between(1, 2 * to_.precision() + 30) : binade);
    return codes;
  }

  /// Operands whose result is in that binade, and has something to round if any that were tried did.
  std::optional<Operands> in_binade(int binade) {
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

  /// Operands whose first addend lies that many binades above the last, or below it if negative.
  std::optional<Operands> at_distance(int distance, bool subtracts) {
    const std::size_t last = arity(op_) - 1;
    const int top = std::min(top_binade(to_), top_binade(format(distance >= 0 ? 0 : last)));
    // A shift is set by the exponent fields, so the smaller addend is normal where it can be.
    const int lowest = std::max(normal_binade(format(distance >= 0 ? last : 0)) + std::abs(distance), to_.quantum);
    for (int turn = 0; turn < turns; ++turn) {
      Operands codes =
          terms(std::clamp(result_binade(), std::min(lowest, top), top), std::abs(distance), distance >= 0);
      const Values values = values_of(signature_, codes);
      const auto [left, right] = addends(op_, values);
      if (!left.is_regular() || !right.is_regular() || left.binade() - right.binade() != distance) continue;
      if ((left.negative != right.negative) == subtracts) return codes;
      codes[last] = code_near(-values[last], format(last));
      if (format(last).is_signed()) return codes;
    }
    return std::nullopt;
  }

 private:
  static constexpr int turns = 8;

  bool chance(std::uint64_t one_in) { return random_.below(one_in) == 0; }
  int between(int low, int high) { return low + static_cast<int>(random_.below(std::max(high - low, 0) + 1)); }
  const Format& format(std::size_t operand) const { return operand_format(signature_, operand); }

  int result_binade() {
    const int top = top_binade(to_);
    if (random_.below(5) < 2) return home_binade(to_);
    if (chance(8)) return to_.quantum - between(20, deepest_underflow);
    if (!chance(3)) return between(to_.quantum - 20, top + 2);
    return std::array{normal_binade(to_) - 1, normal_binade(to_), to_.quantum - 1, to_.quantum, top}.at(
        random_.below(5));
  }

  /// A value of about that many bits: a head, a run of zeros or of ones, and a tail.
  Exact patterned(int binade, int precision) {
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

  /// A weight is a value of the destination too.
  Code operand(std::size_t which, int binade, bool is_weight = false) {
    const Format& own = format(which);
    binade = std::clamp(binade, own.quantum, top_binade(own));
    Exact value = patterned(binade, own.precision());
    value.negative = value.negative && own.is_signed() && op_ != Op::sqrt;
    if (is_weight && binade >= to_.quantum) value = rounded(value, to_.gap_exponent(binade), Rule::fastest);
    return code_near(value, own, Rule::fastest);
  }

  Operands any_codes() {
    Operands codes{};
    for (std::size_t i = 0; i < arity(op_); ++i)
      codes[i] = format(i).encode(format(i).is_signed() && chance(2), 1 + random_.below(format(i).largest_rank()));
    return codes;
  }

  /// x and x2 of a product, a quotient or a root in that binade.
  Operands factors(int binade, bool is_weight = false) {
    if (arity(op_) == 1) return {operand(0, op_ == Op::sqrt ? 2 * binade + between(0, 1) : binade)};
    const int style = between(0, 5);
    if (style == 0) return {operand(0, binade, is_weight), code_near(one, format(1))};
    if (style == 1 && op_ != Op::div) {
      // A decay: just off 1, or 1 itself.
      const Exact factor = sum(one, patterned(-between(1, format(0).precision() + 2), 4));
      return {code_near(factor, format(0)), operand(1, binade, true)};
    }
    const int sign = op_ == Op::div ? -1 : 1;
    int second = style == 2 ? between(format(1).quantum, top_binade(format(1))) : between(-3, 3);
    const int first = std::clamp(binade - sign * second, normal_binade(format(0)), top_binade(format(0)));
    second = sign * (binade - first);
    return {operand(0, first), operand(1, second)};
  }

  Operands terms(int binade) {
    const int precision = to_.is_fixed() ? binade - to_.quantum : to_.precision();
    const int kind = between(0, 9);
    // Close, within reach of the random bits, past the word size, and as far apart as the formats allow.
    const int distance = kind < 2   ? between(0, 3)
                         : kind < 7 ? between(0, precision + 20)
                         : kind < 9 ? between(precision, precision + 136)
                                    : between(0, binade - std::min(format(0).quantum, format(1).quantum));
    return terms(binade, distance, chance(2));
  }

  Operands terms(int binade, int distance, bool first_leads) {
    const bool is_weight = chance(3);
    const int first = first_leads ? binade : binade - distance;
    const std::size_t last = arity(op_) - 1;
    Operands codes = is_fused(op_) ? factors(first, is_weight && first_leads)
                                   : Operands{operand(0, first, is_weight && first_leads)};
    codes[last] = chance(32) ? code_near({}, format(last))
                             : operand(last, first_leads ? binade - distance : binade, is_weight && !first_leads);
    return codes;
  }

  void aim(Operands& codes, int binade) {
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

  const Signature& signature_;
  Op op_;
  const Format& to_;
  Random& random_;
};

std::vector<Code> special_codes(const Format& format) {
  std::vector<Code> codes;
  const Rank normal = format.first_normal_rank();
  const Rank unit = format.decode(code_near(one, format)).rank;
  for (const bool negative : {false, true}) {
    if (negative && !format.is_signed()) continue;
    const Rank largest = format.largest_rank(negative);
    for (const Rank rank : {Rank{0}, Rank{1}, normal - 1, normal, unit, largest}) {
      if (rank <= largest && (rank > 0 || format.has_zero)) codes.push_back(format.encode(negative, rank));
    }
    if (format.has_infinity) codes.push_back(format.infinity(negative));
    if (format.has_nan()) codes.push_back(format.quiet_nan(negative));
    if (format.nan != Nan::ieee) continue;
    for (const Code payload : {Code{1}, low_mask(format.fraction_bits)})
      codes.push_back(format.infinity(negative) + (payload << format.padding));
  }
  return codes;
}

std::vector<Code> all_codes(const Format& format) {
  std::vector<Code> codes;
  for (Code fields = 0; fields <= low_mask(format.bits); ++fields) {
    if (format.decode(fields << format.padding).kind != Class::invalid) codes.push_back(fields << format.padding);
  }
  return codes;
}

class Collector {
 public:
  Collector(const Operation& operation, std::set<Area> avoided)
      : operation_(operation), signature_(operation.signature), op_(operation.op()), avoided_(std::move(avoided)) {}

  std::uint32_t add(const Operands& operands) {
    const auto [entry, is_new] = index_.try_emplace(operands, trials.all.size());
    if (!is_new) return entry->second;
    const Exact result = operation_.result(operands);
    OperandTrial trial{operands, operation_.target(result), result.is_regular() ? result.binade() : 0};
    const auto [left, right] = addends(op_, operation_.values(operands));
    if (is_additive(op_) && left.is_regular() && right.is_regular())
      trial.distance = left.binade() - right.binade(), trial.subtracts = left.negative != right.negative;
    for (std::size_t i = 0; i < arity(op_); ++i) {
      const Format& format = operand_format(signature_, i);
      const Decoded operand = format.decode(operands[i]);
      if (operand.kind == Class::finite && operand.rank > 0 && operand.rank < format.first_normal_rank())
        trial.has_subnormal_operand = true;
    }
    trials.all.push_back(trial);
    return entry->second;
  }

  void add_with_mirror(const Operands& operands) {
    const std::uint32_t own = add(operands);
    const Target target = trials.all[own].target;
    if (!target.inexact() || op_ == Op::sqrt) return;
    const Values values = values_of(signature_, operands);
    Operands negated = operands;
    for (const std::size_t i : {std::size_t{0}, is_additive(op_) ? arity(op_) - 1 : 0})
      negated[i] = values[i].is_finite() ? code_near(-values[i], operand_format(signature_, i)) : operands[i];
    const Target other = operation_.target(negated);
    if (!other.inexact() || other.negative == target.negative || other.floor != target.floor || other.v != target.v)
      return;
    const std::uint32_t twin = add(negated);
    trials.all[own].mirror = twin;
    trials.all[twin].mirror = own;
  }

  void offer(const Operands& operands) {
    if (is_judged(operands)) add_with_mirror(operands);
  }

  /// A shift can be wrong at one count alone, which chance would miss. So every exponent difference is run, in both
  /// orders and signs, and every binade of the result. `most` bounds each kind; the least differences come first.
  void add_every_shift(Chooser& chooser, int most) {
    const auto take = [&](const std::optional<Operands>& operands) {
      if (operands && is_judged(*operands)) add(*operands);
    };
    const Format& to = signature_.to;
    const int lowest = to.quantum - deepest_underflow;
    const int stride = (top_binade(to) - lowest) / most + 1;
    for (int binade = top_binade(to); binade >= lowest; binade -= stride) take(chooser.in_binade(binade));
    if (!is_additive(op_)) return;
    const int least = std::min(signature_.from.quantum, operand_format(signature_, arity(op_) - 1).quantum);
    const int reach = std::min(top_binade(to) - least, most / 4);
    for (int distance = -reach; distance <= reach; ++distance) {
      for (const bool subtracts : {false, true}) take(chooser.at_distance(distance, subtracts));
    }
  }

  void add_combinations(std::vector<Code> (*codes_of)(const Format&)) {
    std::array<std::vector<Code>, 3> codes{{{0}, {0}, {0}}};
    for (std::size_t i = 0; i < arity(op_); ++i) codes.at(i) = codes_of(operand_format(signature_, i));
    for (const Code x : codes[0]) {
      for (const Code x2 : codes[1]) {
        for (const Code x3 : codes[2]) offer({x, x2, x3});
      }
    }
  }

  /// As many results as the operands can space evenly across the first gap of a binade.
  void add_even_gap(int most_bits) {
    for (int bits = most_bits; bits >= 2 && op_ != Op::sqrt; --bits) {
      for (const int binade : {home_binade(signature_.to), top_binade(signature_.to) - 1}) {
        for (const int way : {0, 1, 2}) {
          if (try_even_gap(binade, bits, way)) return;
        }
      }
    }
  }

  Trials trials;

 private:
  bool is_avoided(const Operands& operands) const {
    return !avoided_.empty() && avoided_.contains(operation_.area(operands));
  }

  bool is_judged(const Operands& operands) const {
    if (is_avoided(operands) || depends_on_route(op_, operation_.values(operands), operation_.reading.first))
      return false;
    if (op_ != Op::axpy) return true;
    // An update is not asked to recover from a product that overflows, as a fused multiply-add is.
    const Values values = values_of(signature_, operands);
    const Exact scaled = addends(op_, values)[0];
    return !scaled.is_regular() || scaled.binade() < top_binade(signature_.to) ||
           rounded(scaled, signature_.to, Rule::ceiling).is_finite() || values[2].negative == scaled.negative;
  }

  bool try_even_gap(int binade, int bits, int way) {
    const Exact start = Exact::of(false, 1, binade);
    std::vector<Operands> found;
    for (std::uint64_t k = 0; k >> bits == 0; ++k) {
      const Exact offset = Exact::of(false, k, signature_.to.gap_exponent(binade) - bits);
      const Exact whole = sum(start, offset);
      const Exact left = way == 0 ? start : way == 1 ? offset : whole;
      const Exact right = way == 0 ? offset : way == 1 ? start : Exact{};
      const Values values = is_fused(op_)                ? Values{one, left, right}
                            : is_additive(op_)           ? Values{left, op_ == Op::sub ? -right : right}
                            : way == 0 || op_ != Op::mul ? Values{whole, one}
                                                         : Values{one, whole};
      Operands codes{};
      for (std::size_t i = 0; i < arity(op_); ++i) codes[i] = code_near(values[i], operand_format(signature_, i));
      const Target target = operation_.target(evaluate(op_, values_of(signature_, codes)));
      if (target.region != Region::normal || target.v != fixed_share(k, bits) || is_avoided(codes)) return false;
      found.push_back(codes);
    }
    for (const Operands& codes : found) trials.even_gap.push_back(add(codes));
    return true;
  }

  const Operation& operation_;
  const Signature& signature_;
  Op op_;
  std::set<Area> avoided_;
  std::map<Operands, std::uint32_t> index_;
};

}  // namespace

Trials Trials::choose(const Operation& operation, std::uint64_t count, int exhaustive_bits,
                      const std::set<Area>& avoided, Random& random) {
  Collector collector(operation, avoided);
  collector.trials.is_exhaustive = operand_bits(operation.signature) <= exhaustive_bits;
  collector.add_even_gap(std::clamp(static_cast<int>(std::bit_width(count)) - 4, 2, 12));
  collector.add_combinations(collector.trials.is_exhaustive ? all_codes : special_codes);
  if (collector.trials.is_exhaustive) return std::move(collector.trials);
  Chooser chooser(operation.signature, random);
  for (std::uint64_t i = 0; i < count; ++i) collector.offer(chooser.next());
  collector.add_every_shift(chooser, static_cast<int>(count / 2));
  return std::move(collector.trials);
}

Trials Trials::at(const Operation& operation, const Operands& operands) {
  Collector collector(operation, {});
  collector.add_with_mirror(operands);
  return std::move(collector.trials);
}

int operand_bits(const Signature& signature) {
  int bits = 0;
  for (std::size_t i = 0; i < arity(signature.shape.op); ++i) bits += operand_format(signature, i).bits;
  return bits;
}

int home_binade(const Format& to) {
  if (to.is_fixed()) return to.quantum + std::clamp(to.precision() - 2, 0, 2);
  return std::max(normal_binade(to), std::min(0, top_binade(to) - 1));
}

bool is_simpler(const Signature& signature, const OperandTrial& first, const OperandTrial& second) {
  const auto key = [&](const OperandTrial& trial) {
    int intricacy = 0;
    for (const Exact& value : values_of(signature, trial.operands)) {
      intricacy += 4 * std::popcount(static_cast<std::uint64_t>(value.significand >> 61)) + (value.negative ? 2 : 0) +
                   (value.is_regular() ? std::abs(value.binade()) / 4 : 0);
    }
    return std::tuple(trial.target.region, std::abs(trial.exponent - home_binade(signature.to)) / 2,
                      trial.target.negative, intricacy, trial.operands);
  };
  return key(first) < key(second);
}

}  // namespace sraudit
