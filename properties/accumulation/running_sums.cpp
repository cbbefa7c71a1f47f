#include <sraudit/properties/accumulation/running_sums.hpp>

#include <cmath>

namespace sraudit {
namespace {

/// The operand that takes the terms, beside the one that holds the sum.
std::size_t term_operand(Op op, std::size_t holder) {
  return op == Op::cast ? 0 : is_fused(op) ? (holder == 2 ? 0 : 2) : 1 - holder;
}

bool has_negatives(const Signature& signature) {
  for (std::size_t i = 0; i < arity(signature.shape.op); ++i) {
    if (!operand_format(signature, i).is_signed()) return false;
  }
  return signature.to.is_signed();
}

}  // namespace

std::optional<RunningSums> RunningSums::plan(Prober& prober, const Operation& operation, std::uint64_t length) {
  const Signature& signature = operation.signature;
  const Op op = operation.op();
  // An update scales its weight, x2, and a fused multiply-add adds to x3.
  std::vector<std::size_t> holders{0};
  if (op == Op::add) holders = {0, 1};
  if (is_fused(op)) holders = op == Op::axpy ? std::vector<std::size_t>{1, 2} : std::vector<std::size_t>{2, 1};
  for (const std::size_t holder : holders) {
    if (signature.to.is_fixed() || operand_format(signature, holder).precision() >= signature.to.precision())
      return RunningSums(prober, operation, holder, length);
  }
  return std::nullopt;
}

RunningSums::RunningSums(Prober& prober, const Operation& operation, std::size_t holder, std::uint64_t length)
    : prober_(&prober),
      operation_(&operation),
      holder_(holder),
      slack_(to_double(prober.cases.reference.tolerance.slack() + 1)) {
  const Format& to = operation.signature.to;
  const Format& held = operand_format(operation.signature, holder);
  const Format& terms = operand_format(operation.signature, term_operand(operation.op(), holder));
  const bool is_cast = operation.op() == Op::cast;
  // Near 1, or as high as lets a term be a small part of a gap.
  const int wanted = to.is_fixed() ? to.quantum + std::clamp(held.precision() - (is_cast ? 10 : 2), 1, 10)
                                   : std::max({0, terms.quantum + to.precision() + 11, to.quantum + to.precision()});
  binade_ = std::min({wanted, top_binade(to) - 1, top_binade(held) - 1});
  gap_exponent_ = to.gap_exponent(binade_);

  // The exact sum crosses half of the binade, and chance should not take a sum out of the other half.
  const double gaps = std::ldexp(1, binade_ - gap_exponent_);
  const auto steps = static_cast<double>(length);
  const double finest = std::ldexp(1, (is_cast ? held.gap_exponent(binade_) : terms.quantum) - gap_exponent_);
  mean_term_ = std::min(0.125, gaps / 2 / steps);
  reach_ = std::min(std::max({gaps * gaps / 64 / steps, mean_term_, 2 * finest}), 0.49 - mean_term_);
  if (!has_negatives(operation.signature) && !is_cast) reach_ = mean_term_;

  const std::uint64_t least = std::min<std::size_t>(4 * prober.independence().stride, 1024);
  lanes_.resize(Runner::padded(std::clamp<std::uint64_t>(prober.scaled(1 << 20) / length, least, 1024)));
  for (std::size_t i = 0; i < lanes_.size(); ++i) lanes_[i].sum = start(i);
  nearest_sum_ = start(0);
}

Exact RunningSums::start(std::size_t lane) const {
  const bool negative = lane % 2 == 1 && has_negatives(operation_->signature);
  return rounded(Exact::of(negative, 5, binade_ - 2), gap_exponent_, Rule::fastest);
}

Operands RunningSums::operands_of(const Exact& sum, double gaps) const {
  const Op op = operation_->op();
  const Exact term = Exact::of((gaps < 0) != (sum.negative != (op == Op::sub)),
                               static_cast<std::uint64_t>(std::abs(gaps) * 0x1p52), gap_exponent_ - 52);
  Values values{exact_one, exact_one, exact_one};
  values.at(term_operand(op, holder_)) = term;
  values.at(holder_) = op == Op::cast ? sraudit::sum(sum, term) : sum;
  Operands codes{};
  for (std::size_t i = 0; i < arity(op); ++i) codes[i] = code_near(values[i], operand_format(operation_->signature, i));
  return codes;
}

Operands RunningSums::first_step(double gaps) const { return operands_of(start(0), gaps); }

double RunningSums::in_gaps(Exact value) const {
  value.exponent -= gap_exponent_;
  return value.to_double();
}

RunningSums::Move RunningSums::move_from(const Exact& sum, double term) const {
  const Operands operands = operands_of(sum, term);
  const Exact result = operation_->result(operands);
  Move move{sum, operands, operation_->target(result)};
  const Target& target = move.target;
  if (!target.in_range()) return move;
  const Dyadic below = operation_->signature.to.dyadic(target.floor);
  for (const std::size_t up : {0, 1}) {
    const Exact next = Exact::of(target.negative, below.significand + up, below.exponent);
    move.next.at(up) = next;
    move.changes.at(up) = next.significand != sum.significand || next.exponent != sum.exponent;
  }
  move.gap = below.exponent == gap_exponent_ ? 1 : std::ldexp(1, below.exponent - gap_exponent_);
  move.v = to_double(target.v);
  move.due = prober_->cases.reference.rule ? to_double(target.probability(prober_->cases.reference.rule)) : move.v;
  move.few = to_double(target.probability(few_bits));
  if (operation_->reading.first.steps != 0) {
    const Exact exact = evaluate(operation_->op(), operation_->values(operands));
    move.first_error = std::abs(in_gaps(result)) - std::abs(in_gaps(exact));
  }
  return move;
}

std::size_t RunningSums::find_move(const Exact& sum, double term) {
  const std::uint64_t hash = mix(static_cast<std::uint64_t>(sum.significand >> 62) + (sum.negative ? 1 : 0));
  std::uint16_t& entry = move_by_hash_[hash % move_by_hash_.size()];
  if (entry >= moves_.size() || moves_[entry].from != sum) {
    entry = static_cast<std::uint16_t>(moves_.size());
    moves_.push_back(move_from(sum, term));
  }
  return entry;
}

void RunningSums::advance() {
  const double term = mean_term_ + reach_ * (static_cast<double>(prober_->random.next() >> 11) * 0x1p-52 - 1);
  moves_.clear();
  for (Lane& lane : lanes_) lane.move = find_move(lane.sum, term);
  Call call = prober_->runner.prepare(lanes_.size());
  for (std::size_t k = 0; k < arity(operation_->op()); ++k) {
    for (std::size_t i = 0; i < lanes_.size(); ++i) call.operands[k].set(i, moves_[lanes_[i].move].operands[k]);
  }
  prober_->randomize(call);
  prober_->run(call);
  const auto step_of = [&](std::size_t i) {
    const Move& move = moves_[lanes_[i].move];
    return Step{move.operands, move.target, Source::of(call, i), call.y().get(i)};
  };
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    const Target& target = moves_[lanes_[i].move].target;
    const Outcome outcome = operation_->judge(target, call.y().get(i));
    if (outcome == Outcome::stray && !stray) stray = step_of(i);
    settle(i, outcome);
  }
  latest = step_of(0);
  ++steps_;
  advance_nearest(term);
}

void RunningSums::advance_nearest(double term) {
  const Exact exact = evaluate(operation_->op(), operation_->values(operands_of(nearest_sum_, term)));
  const Exact nearest = rounded(exact, operation_->signature.to.gap_exponent(exact.binade()), Rule::even);
  growth_ += in_gaps(sum(exact, -nearest_sum_));
  nearest_error_ += in_gaps(sum(nearest, -exact));
  nearest_moves_ += sum(nearest, -nearest_sum_).is_zero() ? 0 : 1;
  nearest_sum_ = nearest;
}

void RunningSums::settle(std::size_t index, Outcome outcome) {
  Lane& lane = lanes_[index];
  const Move& move = moves_[lane.move];
  if (outcome == Outcome::stray || !move.target.in_range() || move.target.flushed) {
    lane.sum = start(index);
    return;
  }
  const std::size_t up = outcome == Outcome::up ? 1 : 0;
  lane.error += move.gap * (static_cast<double>(up) - move.v) + move.first_error;
  ideal_variance_ += move.gap * move.gap * move.v * (1 - move.v);
  few_bits_variance_ += move.gap * move.gap * move.few * (1 - move.few);
  few_bits_drift_ += move.gap * (move.few - move.v);
  // The bets on lanes that share draws would not be fair together.
  if (move.target.inexact()) bet(lane, move, up == 1, is_bet_on(index));

  const Exact& next = move.next[up];
  lane.has_moved = lane.has_moved || move.changes[up];
  // A sum that wanders off starts again, and keeps its error.
  lane.sum = next.is_regular() && std::abs(next.binade() - binade_) <= 1 ? next : start(index);
}

bool RunningSums::is_bet_on(std::size_t lane) const {
  const Independence& independence = prober_->independence();
  if (independence.is_one_in_call) return lane == 0;
  return lane < independence.span() && (lane + 1) % independence.stride == 0;
}

std::size_t RunningSums::lanes_bet_on() const {
  std::size_t count = 0;
  for (std::size_t lane = 0; lane < lanes(); ++lane) count += is_bet_on(lane) ? 1 : 0;
  return count;
}

void RunningSums::bet(Lane& lane, const Move& move, bool up, bool counts) {
  const double error = (up ? 1 : 0) - move.due;
  const double variance = move.due * (1 - move.due) + slack_;
  const auto sign = [](double of) { return static_cast<std::int8_t>((of > 0 ? 1 : 0) - (of < 0 ? 1 : 0)); };
  const std::array<std::int8_t, bets> stakes{1,
                                             sign(move.target.negative ? -1 : 1),
                                             sign(lane.surplus),
                                             lane.signs[0],
                                             lane.signs[1],
                                             lane.signs[2],
                                             lane.signs[3]};
  for (std::size_t k = 0; k < bets && counts; ++k) {
    if (stakes[k] == 0) continue;
    walks[k].sum += stakes[k] * error;
    walks[k].drift += slack_;
    walks[k].variance += variance;
  }
  roundings += counts ? 1 : 0;
  lane.surplus += error;
  lane.signs = {sign(error), lane.signs[0], lane.signs[1], lane.signs[2]};
  if (up) lane.least_up = std::min(lane.least_up, move.v);
  if (!up) lane.greatest_down = std::max(lane.greatest_down, move.v);
}

RunningSums::Stage RunningSums::stage() const {
  const auto count = static_cast<double>(lanes_.size());
  std::vector<double> sizes;
  double total = 0;
  double squares = 0;
  for (const Lane& lane : lanes_)
    sizes.push_back(std::abs(lane.error)), total += lane.error, squares += lane.error * lane.error;
  std::ranges::sort(sizes);
  const double mean = total / count;
  return {steps_,
          mean,
          std::sqrt(std::max(0.0, (squares - total * mean) / (count - 1))),
          std::sqrt(squares / count),
          {sizes[sizes.size() / 10], sizes[sizes.size() * 9 / 10]},
          std::sqrt(ideal_variance_ / count),
          std::hypot(std::sqrt(few_bits_variance_ / count), few_bits_drift_ / count),
          std::abs(nearest_error_)};
}

bool RunningSums::keeps_one_draw() const {
  const auto has_threshold = [](const Lane& lane) { return lane.greatest_down <= lane.least_up; };
  return static_cast<std::size_t>(std::ranges::count_if(lanes_, has_threshold)) * 4 >= lanes_.size() * 3;
}

std::size_t RunningSums::stagnant_lanes() const { return std::ranges::count(lanes_, false, &Lane::has_moved); }

}  // namespace sraudit
