#include <sraudit/properties/arithmetic/models.hpp>

#include <cmath>
#include <set>
#include <sraudit/oracle/format_names.hpp>

namespace sraudit {
namespace {

using Kind = Behaviour::Kind;
using Mode = FirstRounding::Mode;

/// One model beats another when its log-likelihood is greater by this.
constexpr double decisive = 20;

Fixed probability_of(const Behaviour& last, const Target& target) {
  if (!target.inexact()) return 0;
  if (last.kind == Kind::ideal) return target.v;
  if (last.kind == Kind::rule) return target.probability(last.rule);
  return last.probability({.negative = target.negative,
                           .size = 1,
                           .offset = target.position().remainder,
                           .dropped = 64,
                           .floor = target.floor},
                          0);
}

/// `own` is the model's target for the trial.
std::optional<Fixed> predict(const Operation& operation, const Behaviour& last, const Target& own,
                             const OperandTrial& trial) {
  const Target& due = trial.target;
  if (trial.stray)
    return operation.judge(own, trial.stray->y) == Outcome::stray ? std::nullopt : std::optional<Fixed>(0);
  if (!due.in_range()) return 0;
  const Outcome down = operation.judge(due, own.down);
  const Outcome up = operation.judge(due, own.up);
  const Fixed rises = probability_of(last, own);
  // A stray that it would give half of the time or more would have been seen.
  if ((rises > certain / 2 ? up : down) == Outcome::stray && trial.draws >= 32) return std::nullopt;
  return (up == Outcome::up ? rises : 0) + (down == Outcome::up ? certain - rises : 0);
}

/// A formula that leaves out the count of random bits need only come close.
double slack_of(const OperationModel& model) {
  const bool is_loose = model.first ? model.last.kind == Kind::ideal : !model.last.is_exact();
  return is_loose ? to_double(Behaviour::leeway) : 0;
}

/// How badly a prediction fits: the error of a count, or the surprise of draws. Empty when it is refuted.
std::optional<double> misfit(const OperationModel& model, std::optional<Fixed> up, const OperandTrial& trial) {
  if (!up) return std::nullopt;
  if (trial.stray || !trial.target.inexact()) return 0;
  const double slack = slack_of(model);
  if (trial.counted) {
    const Fixed error = magnitude(*up - *trial.counted);
    // Few random bits do not put right what a first rounding has made wrong.
    const bool is_right = model.first && magnitude(*trial.counted - trial.target.v) < certain >> 30;
    const Fixed allowed = slack == 0 ? 0 : is_right ? certain >> 16 : Behaviour::leeway;
    return error > allowed ? std::nullopt : std::optional(to_double(error));
  }
  const double p = std::clamp(to_double(*up), 0x1p-24, 1 - 0x1p-24);
  if (stats::surprise(trial.ups, trial.draws, {p - slack, p + slack}) > 2 * promoted_cell) return std::nullopt;
  return stats::surprise(trial.ups, trial.draws, {p, p});
}

/// The squared Hellinger distance, which is about the evidence in one draw, whichever probability is right.
double evidence_per_draw(double p, double q) {
  return p == q ? 0 : std::pow(std::sqrt(p) - std::sqrt(q), 2) + std::pow(std::sqrt(1 - p) - std::sqrt(1 - q), 2);
}

std::vector<unsigned> step_choices(Op op) {
  using enum FirstRounding::Step;
  constexpr unsigned scaled = FirstRounding::product;
  const unsigned possible = FirstRounding::steps_of(op);
  const unsigned all = operands & possible;
  std::vector<unsigned> steps{
      result, scaled, scaled | result, aligned, aligned | result, reciprocal, reciprocal | result, x,
      x2,     x3,     x | x2,          all,     all | result,     x | scaled, x3 | scaled,         all | scaled};
  std::erase_if(steps, [&](unsigned some) { return (some & ~possible) != 0; });
  return steps;
}

/// The plainest first: named formats, then bare precisions.
std::vector<FirstRounding> first_roundings(const Signature& signature) {
  std::vector<Format> formats;
  if (!signature.to.is_fixed()) formats.push_back(signature.to);
  for (const auto& [format, aliases] : named_formats()) {
    if (format.bits >= 16 && !format.is_fixed() && format.name != signature.to.name) formats.push_back(format);
  }
  for (int precision = 2; precision <= most_exact_precision; ++precision) formats.push_back(with_precision(precision));
  std::vector<FirstRounding> all;
  for (const unsigned steps : step_choices(signature.shape.op)) {
    for (const Mode mode : {Mode::nearest, Mode::sticky, Mode::truncate, Mode::ties_away, Mode::floor, Mode::ignore}) {
      if (mode == Mode::ignore && steps != FirstRounding::aligned) continue;
      if (mode == Mode::floor && (steps & FirstRounding::aligned) == 0) continue;
      // Guard bits come in any number, and no named format is meant by them.
      const bool is_bare = mode == Mode::sticky || (steps & FirstRounding::aligned) != 0;
      for (const Format& format : formats) {
        if (!is_bare || is_bare_precision(format)) all.push_back({steps, mode, format});
      }
    }
  }
  return all;
}

class Fitting {
 public:
  Fitting(OperationState& state, const std::function<bool(const OperandTrial&)>& covers, bool is_lenient)
      : state_(state), operation_(state.operation), all_(state.trials.all) {
    std::array<std::vector<std::size_t>, 3> tiers;
    for (std::size_t i = 0; i < all_.size(); ++i) {
      if (!all_[i].target.in_range() || !covers(all_[i])) continue;
      const bool is_wrong = all_[i].stray || state.looks_wrong(i);
      tiers.at(is_wrong ? 0 : all_[i].draws >= 1024 && !all_[i].counted ? 1 : 2).push_back(i);
      is_sampled_ = is_sampled_ || (all_[i].target.inexact() && !all_[i].counted && !all_[i].stray);
    }
    has_fault_ = !tiers[0].empty();
    most_outliers_ = is_lenient ? std::min<std::size_t>(tiers[0].size() / 32, 32) : 0;
    // Wrong trials come first, because they refute the most models.
    for (const std::vector<std::size_t>& tier : tiers) {
      const std::size_t step = tier.size() / (is_sampled_ ? 1024 : 4096) + 1;
      for (std::size_t k = 0; k < tier.size(); k += step) evidence_.push_back(tier[k]);
    }
    for (const Measurement& failed : state.refuting) {
      if (covers(all_[failed.index]) && std::ranges::count(evidence_, failed.index) == 0)
        evidence_.push_back(failed.index);
    }
  }

  OperationFit fit() {
    if (evidence_.empty()) return {};
    std::vector<Behaviour> lasts = catalogue(operation_.signature);
    std::erase_if(
        lasts, [](const Behaviour& one) { return one.kind == Kind::rounded_first || one.kind == Kind::normal_noise; });
    // Draws that agree with ideal SR agree with every rule of many bits too.
    try_models({}, {lasts.front()});
    if (!rivals_.empty() && !has_fault_) return {.plain = rivals_.front().model, .is_sure = !is_sampled_};
    try_models({}, {lasts.begin() + 1, lasts.end()});
    if (has_fault_) {
      const std::vector<FirstRounding> firsts = first_roundings(operation_.signature);
      for (const FirstRounding& first : firsts) try_models(first, {lasts.front()});
      std::erase_if(lasts, [](const Behaviour& one) {
        return one.kind != Kind::rule || one.rule.bits == 0 || one.rule.bits > 16 || one.rule.on_signed_values ||
               (one.rule.rule != Rule::fastest && one.rule.rule != Rule::ceiling && one.rule.rule != Rule::even);
      });
      if (rivals_.empty() && most_outliers_ == 0) {
        for (const FirstRounding& first : firsts) try_models(first, lasts);
      }
    }
    if (rivals_.empty()) return {};
    if (is_sampled_) tell_apart();

    // Of the models that are about as likely as any, the plainest is named.
    const double least = std::ranges::min(rivals_, {}, &Rival::misfit).misfit;
    std::erase_if(rivals_, [&](const Rival& rival) { return rival.misfit > least + (is_sampled_ ? decisive : 0); });
    std::ranges::sort(rivals_, {}, [&](const Rival& rival) {
      return std::pair(std::max(rival.misfit, least + decisive / 4), rival.order);
    });
    if (is_sampled_ && !is_borne_out(rivals_.front())) return {};
    OperationFit found;
    const Rival* plain = nullptr;
    for (const Rival& rival : rivals_) {
      if (rival.model.first) {
        if (!found.rounding) found.rounding = rival.model;
      } else if (plain == nullptr) {
        plain = &rival, found.plain = rival.model;
      } else if (rival.up != plain->up) {
        found.is_sure = false;
      }
    }
    return found;
  }

 private:
  struct Rival {
    OperationModel model;
    double misfit = 0;
    std::size_t order = 0;
    std::size_t outliers = 0;
    /// For each trial of the evidence, where some were sampled.
    std::vector<double> up;
  };

  void try_models(const std::optional<FirstRounding>& first, const std::vector<Behaviour>& lasts) {
    constexpr std::size_t most = 2048;
    std::vector<Rival> alive;
    alive.reserve(lasts.size());
    for (const Behaviour& last : lasts) alive.push_back({{first, last}});
    for (std::size_t k = 0; k < evidence_.size() && !alive.empty(); ++k) {
      const OperandTrial& trial = all_[evidence_[k]];
      const Target own = alive.front().model.target(operation_, trial);
      const bool is_open = alive.front().model.leaves_open(operation_, trial);
      for (Rival& rival : alive) {
        const auto up = predict(operation_, rival.model.last, own, trial);
        const std::optional<double> off = is_open ? 0 : misfit(rival.model, up, trial);
        if (off) {
          rival.misfit += *off;
        } else {
          // Another cause may account for a wrong trial, but not for a right one.
          const bool is_excused =
              ++rival.outliers <= most_outliers_ && (trial.stray || state_.looks_wrong(evidence_[k]));
          rival.misfit += is_excused ? 2 * promoted_cell : INFINITY;
        }
        if (is_sampled_) rival.up.push_back(std::clamp(to_double(up.value_or(0)), 0x1p-24, 1 - 0x1p-24));
      }
      std::erase_if(alive,
                    [&](const Rival& rival) { return !(rival.misfit <= best_ + (is_sampled_ ? 2 * decisive : 0)); });
    }
    for (Rival& rival : alive) {
      best_ = std::min(best_, rival.misfit);
      rival.order = rivals_.size();
      if (rivals_.size() < most) rivals_.push_back(std::move(rival));
    }
  }

  /// Draws where the likeliest model differs most from a rival, while that is affordable.
  void tell_apart() {
    const std::uint64_t most = std::min(state_.prober.scaled(std::uint64_t{1} << 20), state_.prober.remaining() / 256);
    for (int round = 0; round < 24 && !state_.prober.population(); ++round) {
      std::ranges::stable_sort(rivals_, {}, &Rival::misfit);
      std::erase_if(rivals_, [bar = rivals_.front().misfit + decisive](const Rival& one) { return one.misfit > bar; });
      std::pair<double, std::size_t> telling{};
      for (const Rival& rival : rivals_) {
        for (std::size_t k = 0; k < evidence_.size(); ++k) {
          const double rate = evidence_per_draw(rivals_.front().up[k], rival.up[k]);
          const OperandTrial& trial = all_[evidence_[k]];
          if (rate > telling.first && !trial.stray && !trial.counted && !rival.model.leaves_open(operation_, trial) &&
              !rivals_.front().model.leaves_open(operation_, trial))
            telling = {rate, k};
        }
      }
      const auto [rate, k] = telling;
      if (rate * static_cast<double>(most) < decisive / 8) return;
      Cell cell = state_.cell(evidence_[k], std::min(most, static_cast<std::uint64_t>(2 * decisive / rate) + 256));
      draw(state_.prober, {&cell, 1});
      for (Rival& rival : rivals_) rival.misfit += stats::surprise(cell.ups, cell.draws, {rival.up[k], rival.up[k]});
    }
  }

  /// A model may have no rival and still be wrong. So it is tried where it foretells an error that was not seen yet.
  bool is_borne_out(const Rival& best) {
    // By the direction of that error: the draws that it takes to see it, and the place in the evidence.
    std::array<std::vector<std::pair<double, std::size_t>>, 2> telling;
    for (std::size_t k = 0; k < evidence_.size() && !state_.prober.population(); ++k) {
      const OperandTrial& trial = all_[evidence_[k]];
      if (!trial.target.inexact() || trial.stray || trial.counted || state_.looks_wrong(evidence_[k]) ||
          best.model.leaves_open(operation_, trial))
        continue;
      const double due = to_double(state_.cases.due(trial));
      telling.at(best.up[k] > due ? 1 : 0).emplace_back(decisive / evidence_per_draw(best.up[k], due), k);
    }
    std::vector<Cell> cells;
    for (auto& places : telling) {
      std::ranges::sort(places);
      auto left =
          static_cast<double>(std::min(state_.prober.scaled(std::uint64_t{1} << 23), state_.prober.remaining() / 16));
      // The cheapest are all alike, and may all be where another fault does the same.
      std::set<int> distances;
      for (const auto& [needed, k] : places) {
        if (!distances.insert(std::abs(all_[evidence_[k]].distance)).second) continue;
        left -= needed;
        if (left < 0 || distances.size() > 12) break;
        cells.push_back(state_.cell(evidence_[k], static_cast<std::uint64_t>(needed) + 64));
        const double slack = slack_of(best.model);
        cells.back().allowed = {best.up[k] - slack, best.up[k] + slack};
      }
    }
    draw(state_.prober, cells);
    return std::ranges::all_of(cells, [](const Cell& cell) { return cell.score() < promoted_cell; });
  }

  OperationState& state_;
  const Operation& operation_;
  const std::vector<OperandTrial>& all_;
  std::vector<std::size_t> evidence_;
  bool is_sampled_ = false;
  bool has_fault_ = false;
  std::size_t most_outliers_ = 0;
  std::vector<Rival> rivals_;
  double best_ = 1e300;
};

}  // namespace

Target OperationModel::target(const Operation& operation, const OperandTrial& trial) const {
  return first ? operation.target(evaluate(operation.op(), operation.values(trial.operands), *first)) : trial.target;
}

std::optional<Fixed> OperationModel::probability(const Operation& operation, const OperandTrial& trial) const {
  return predict(operation, last, target(operation, trial), trial);
}

bool OperationModel::leaves_open(const Operation& operation, const OperandTrial& trial) const {
  return first && (depends_on_route(operation.op(), operation.values(trial.operands), *first) ||
                   (!trial.stray && !target(operation, trial).in_range()));
}

bool OperationModel::explains(const Operation& operation, const OperandTrial& trial) const {
  return leaves_open(operation, trial) || misfit(*this, probability(operation, trial), trial).has_value();
}

std::string OperationModel::describe(Op op) const {
  if (!first) return last.describe();
  return first->describe(op) + (last.kind == Kind::ideal ? "" : ", and then " + last.describe());
}

OperationFit fit_models(OperationState& state, const std::function<bool(const OperandTrial&)>& covers,
                        bool is_lenient) {
  return Fitting(state, covers, is_lenient).fit();
}

}  // namespace sraudit
