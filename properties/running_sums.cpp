#include <sraudit/properties/running_sums.hpp>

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

std::optional<RunningSums> RunningSums::plan(Session& session, const Operation& operation, std::uint64_t length) {
  const Signature& signature = operation.signature;
  const Op op = operation.op();
  // An update scales its weight, x2, and a fused multiply-add adds to x3.
  std::vector<std::size_t> holders{0};
  if (op == Op::add) holders = {0, 1};
  if (is_fused(op)) holders = op == Op::axpy ? std::vector<std::size_t>{1, 2} : std::vector<std::size_t>{2, 1};
  for (const std::size_t holder : holders) {
    if (signature.to.is_fixed() || operand_format(signature, holder).precision() >= signature.to.precision())
      return RunningSums(session, operation, holder, length);
  }
  return std::nullopt;
}

RunningSums::RunningSums(Session& session, const Operation& operation, std::size_t holder, std::uint64_t length)
    : session_(&session), operation_(&operation), holder_(holder) {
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

  lanes_.resize(Runner::padded(std::clamp<std::uint64_t>(session.scaled(1 << 20) / length, 1, 1024)));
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
  Values values;
  values.fill(Exact::of(false, 1, 0));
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

void RunningSums::advance() {
  const double term = mean_term_ + reach_ * (static_cast<double>(session_->random.next() >> 11) * 0x1p-52 - 1);
  std::vector<Step> steps(lanes_.size());
  Call call = session_->runner.prepare(lanes_.size());
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    steps[i].operands = operands_of(lanes_[i].sum, term);
    for (std::size_t k = 0; k < arity(operation_->op()); ++k) call.operands[k].set(i, steps[i].operands[k]);
  }
  session_->randomize(call);
  for (std::size_t i = 0; i < lanes_.size(); ++i) steps[i].source = Source::of(call, i);
  session_->run(call);
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    steps[i].target = operation_->target(steps[i].operands);
    steps[i].y = call.y().get(i);
    settle(i, steps[i]);
  }
  latest = steps.front();
  ++steps_;

  const Exact exact = evaluate(operation_->op(), operation_->values(operands_of(nearest_sum_, term)));
  const Exact nearest = rounded(exact, operation_->signature.to.gap_exponent(exact.binade()), Rule::even);
  growth_ += in_gaps(sum(exact, -nearest_sum_));
  nearest_error_ += in_gaps(sum(nearest, -exact));
  nearest_moves_ += sum(nearest, -nearest_sum_).is_zero() ? 0 : 1;
  nearest_sum_ = nearest;
}

void RunningSums::settle(std::size_t index, const Step& step) {
  Lane& lane = lanes_[index];
  const Target& target = step.target;
  const Outcome outcome = operation_->judge(target, step.y);
  if (outcome == Outcome::stray && !stray) stray = step;
  if (outcome == Outcome::stray || !target.in_range() || target.flushed) {
    lane.sum = start(index);
    return;
  }
  const Format& to = operation_->signature.to;
  const Dyadic below = to.dyadic(target.floor);
  const bool up = outcome == Outcome::up;
  const Exact next = Exact::of(target.negative, below.significand + (up ? 1 : 0), below.exponent);
  const double gap = std::ldexp(1, below.exponent - gap_exponent_);
  const double v = to_double(target.v);
  lane.error += gap * ((up ? 1 : 0) - v);
  if (operation_->reading.first.steps != 0) {
    const Exact exact = evaluate(operation_->op(), operation_->values(step.operands));
    lane.error += std::abs(in_gaps(operation_->result(step.operands))) - std::abs(in_gaps(exact));
  }
  const double few = to_double(target.probability(few_bits));
  ideal_variance_ += gap * gap * v * (1 - v);
  few_bits_variance_ += gap * gap * few * (1 - few);
  few_bits_drift_ += gap * (few - v);
  // The bets on lanes that share draws would not be fair together.
  if (target.inexact()) bet(lane, target, up, session_->independence.lanes || index == 0);

  lane.has_moved = lane.has_moved || next.significand != lane.sum.significand || next.exponent != lane.sum.exponent;
  // A sum that wanders off starts again, and keeps its error.
  lane.sum = next.is_regular() && std::abs(next.binade() - binade_) <= 1 ? next : start(index);
}

void RunningSums::bet(Lane& lane, const Target& target, bool up, bool counts) {
  const double due = to_double(target.probability(session_->reference.rule));
  const double slack = to_double(session_->reference.tolerance.slack() + 1);
  const double error = (up ? 1 : 0) - due;
  const auto sign = [](double of) { return static_cast<std::int8_t>(of > 0 ? 1 : of < 0 ? -1 : 0); };
  const std::array<std::int8_t, bets> stakes{1,
                                             sign(target.negative ? -1 : 1),
                                             sign(lane.surplus),
                                             lane.signs[0],
                                             lane.signs[1],
                                             lane.signs[2],
                                             lane.signs[3]};
  for (std::size_t k = 0; k < bets && counts; ++k) {
    if (stakes[k] == 0) continue;
    walks[k].sum += stakes[k] * error;
    walks[k].drift += slack;
    walks[k].variance += due * (1 - due) + slack;
  }
  roundings += counts ? 1 : 0;
  lane.surplus += error;
  lane.signs = {sign(error), lane.signs[0], lane.signs[1], lane.signs[2]};
  const double v = to_double(target.v);
  if (up) lane.least_up = std::min(lane.least_up, v);
  if (!up) lane.greatest_down = std::max(lane.greatest_down, v);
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
