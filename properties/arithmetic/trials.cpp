#include <sraudit/properties/arithmetic/trials.hpp>

#include <sraudit/properties/arithmetic/operand_chooser.hpp>
#include <sraudit/properties/contract/ranges.hpp>
#include <unordered_map>

namespace sraudit {
namespace {

std::vector<Code> special_codes(const Format& format) {
  std::vector<Code> codes;
  const Rank normal = format.first_normal_rank();
  const Rank unit = format.decode(code_near(exact_one, format)).rank;
  for (const bool negative : {false, true}) {
    if (negative && !format.is_signed()) continue;
    const Rank largest = format.largest_rank(negative);
    for (const Rank rank : {Rank{0}, Rank{1}, normal - 1, normal, unit, largest}) {
      if (rank <= largest && (rank > 0 || format.has_zero)) codes.push_back(format.encode(negative, rank));
    }
    std::ranges::copy(nonfinite_codes(format, negative), std::back_inserter(codes));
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

OperandTrial trial_of(const Operation& operation, const Operands& operands) {
  const Op op = operation.op();
  const Values values = operation.values(operands);
  const Exact result = evaluate(op, values, operation.reading.first);
  OperandTrial trial{operands, operation.target(result), result.is_regular() ? result.binade() : 0};
  const auto [left, right] = addends(op, values);
  if (is_additive(op) && left.is_regular() && right.is_regular())
    trial.distance = left.binade() - right.binade(), trial.subtracts = left.negative != right.negative;
  for (std::size_t i = 0; i < arity(op); ++i) {
    const Format& format = operand_format(operation.signature, i);
    const Decoded operand = format.decode(operands[i]);
    if (operand.kind == Class::finite && operand.rank > 0 && operand.rank < format.first_normal_rank())
      trial.has_subnormal_operand = true;
  }
  return trial;
}

bool lies_within(const Exact& result, const MagnitudeRange& range) {
  if (!result.is_regular()) return result.is_finite() && range.low == 0;
  const int binade = result.binade();
  const bool is_near_an_end =
      (range.low > 0 && binade == range.low.floor_log2()) || (range.high && binade == range.high->floor_log2());
  const Rational magnitude =
      is_near_an_end ? Rational::dyadic(static_cast<SignedWide>(result.significand >> 1), result.exponent + 1)
                     : Rational::power_of_two(binade);
  return magnitude >= range.low && (!range.high || magnitude <= *range.high);
}

struct HashOperands {
  std::size_t operator()(const Operands& codes) const { return mix(mix(mix(codes[0]) + codes[1]) + codes[2]); }
};

class Collector {
 public:
  Collector(const Operation& operation, const Options& options, std::set<Area> avoided)
      : operation_(operation),
        signature_(operation.signature),
        op_(operation.op()),
        avoided_(std::move(avoided)),
        scalar_operands_(options.scalar_operands),
        result_range_(options.contract.result_range) {
    for (std::size_t i = 0; i < arity(op_); ++i)
      ranges_.emplace_back(operand_format(signature_, i), options.contract.*Contract::ranges.at(i));
  }

  std::uint32_t add(const OperandTrial& trial) {
    const auto [entry, is_new] = index_.try_emplace(trial.operands, trials.all.size());
    if (is_new) trials.all.push_back(trial);
    return entry->second;
  }

  std::uint32_t add(const Operands& operands) { return add(trial_of(operation_, operands)); }

  void add_with_mirror(const Operands& operands) {
    const std::uint32_t own = add(operands);
    const Target target = trials.all[own].target;
    if (!target.inexact() || op_ == Op::sqrt || trials.all[own].mirror) return;
    const Values values = values_of(signature_, operands);
    Operands negated = operands;
    for (const std::size_t i : {std::size_t{0}, is_additive(op_) ? arity(op_) - 1 : 0})
      negated[i] = values[i].is_finite() ? code_near(-values[i], operand_format(signature_, i)) : operands[i];
    const OperandTrial mirror = trial_of(operation_, negated);
    const Target& other = mirror.target;
    if (!other.inexact() || other.negative == target.negative || other.floor != target.floor || other.v != target.v)
      return;
    const std::uint32_t twin = add(mirror);
    trials.all[own].mirror = twin;
    trials.all[twin].mirror = own;
  }

  void reserve(std::size_t count) { trials.all.reserve(count), index_.reserve(count); }

  /// Returns whether they are judged.
  bool offer(const Operands& operands) {
    const bool is_taken = is_judged(operands);
    if (is_taken) add_with_mirror(operands);
    return is_taken;
  }

  /// Chosen operands, moved into their ranges. Each value of a scalar costs a call, so those have few.
  Operands admitted(Operands operands) {
    constexpr std::size_t most_scalars = 24;
    Operands scalars{};
    for (std::size_t i = 0; i < arity(op_); ++i) {
      operands[i] = ranges_[i].folded(operands[i]);
      if ((scalar_operands_ >> i & 1) != 0) scalars[i] = operands[i];
    }
    if (scalar_operands_ == 0 || std::ranges::count(scalars_, scalars) > 0) return operands;
    if (scalars_.size() < most_scalars) return scalars_.push_back(scalars), operands;
    for (std::size_t i = 0; i < arity(op_); ++i) {
      if ((scalar_operands_ >> i & 1) != 0) operands[i] = scalars_[HashOperands()(scalars) % most_scalars][i];
    }
    return operands;
  }

  /// A shift can be wrong at one count alone, which chance would miss. So every exponent difference is run, in both
  /// orders and signs, and every binade of the result. `most` bounds each kind; the least differences come first.
  void add_every_shift(OperandChooser& chooser, int most) {
    const auto take = [&](const std::optional<Operands>& operands) {
      if (operands && is_judged(admitted(*operands))) add(admitted(*operands));
    };
    const Format& to = signature_.to;
    const int lowest = to.quantum - OperandChooser::deepest_underflow;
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
    std::vector binades{home_binade(signature_.to), top_binade(signature_.to) - 1};
    if (result_range_ && result_range_->high) binades.push_back(result_range_->high->floor_log2() - 1);
    if (result_range_ && result_range_->low > 0) binades.push_back(result_range_->low.floor_log2() + 1);
    for (int bits = most_bits; bits >= 2 && op_ != Op::sqrt; --bits) {
      for (const int binade : binades) {
        for (const int way : {0, 1, 2}) {
          if (try_even_gap(binade, bits, way)) return;
        }
      }
    }
  }

  Trials trials;

 private:
  bool is_avoided(const Operands& operands) const {
    for (std::size_t i = 0; i < arity(op_); ++i) {
      if (!ranges_[i].holds_code(operands[i])) return true;
    }
    if (result_range_ && !lies_within(evaluate(op_, values_of(signature_, operands)), *result_range_)) return true;
    return !avoided_.empty() && avoided_.contains(operation_.area(operands));
  }

  bool is_judged(const Operands& operands) const {
    const FirstRounding& first = operation_.reading.first;
    if (is_avoided(operands) || (first.steps != 0 && depends_on_route(op_, operation_.values(operands), first)))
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
      const Values values = is_fused(op_)                ? Values{exact_one, left, right}
                            : is_additive(op_)           ? Values{left, op_ == Op::sub ? -right : right}
                            : way == 0 || op_ != Op::mul ? Values{whole, exact_one}
                                                         : Values{exact_one, whole};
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
  std::uint8_t scalar_operands_;
  std::vector<RankRange> ranges_;
  std::optional<MagnitudeRange> result_range_;
  std::vector<Operands> scalars_;
  std::unordered_map<Operands, std::uint32_t, HashOperands> index_;
};

}  // namespace

Trials Trials::choose(const Operation& operation, const CaseSet& cases, std::uint64_t count, int exhaustive_bits,
                      Random& random) {
  Collector collector(operation, cases.options, cases.avoided);
  collector.trials.is_exhaustive = operand_bits(operation.signature) <= exhaustive_bits;
  // Mirrors at most double the count, and the other trials are fewer than it.
  collector.reserve(3 * count);
  collector.add_even_gap(std::clamp(static_cast<int>(std::bit_width(count)) - 4, 2, 12));
  collector.add_combinations(collector.trials.is_exhaustive ? all_codes : special_codes);
  if (collector.trials.is_exhaustive) return std::move(collector.trials);
  OperandChooser chooser(operation.signature, random);
  // Most results may lie outside a range.
  const std::uint64_t tries = cases.options.contract.result_range ? 32 * count : count;
  for (std::uint64_t i = 0, taken = 0; i < tries && taken < count; ++i)
    taken += collector.offer(collector.admitted(chooser.next())) ? 1 : 0;
  collector.add_every_shift(chooser, static_cast<int>(count / 2));
  return std::move(collector.trials);
}

Trials Trials::at(const Operation& operation, const Operands& operands) {
  Collector collector(operation, {}, {});
  collector.add_with_mirror(operands);
  return std::move(collector.trials);
}

bool Trials::has_strays() const {
  return std::ranges::any_of(all, [](const OperandTrial& trial) { return trial.stray.has_value(); });
}

int operand_bits(const Signature& signature) {
  int bits = 0;
  for (std::size_t i = 0; i < arity(signature.shape.op); ++i) bits += operand_format(signature, i).bits;
  return bits;
}

Intricacy intricacy_of(const Signature& signature, const OperandTrial& trial) {
  int digits = 0;
  for (const Exact& value : values_of(signature, trial.operands)) {
    digits += 4 * std::popcount(static_cast<std::uint64_t>(value.significand >> 61)) + (value.negative ? 2 : 0) +
              (value.is_regular() ? std::abs(value.binade()) / 4 : 0);
  }
  return {trial.target.region, std::abs(trial.exponent - home_binade(signature.to)) / 2, trial.target.negative, digits,
          trial.operands};
}

}  // namespace sraudit
