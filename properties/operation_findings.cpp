#include <sraudit/properties/operation_findings.hpp>

#include <fmt/ranges.h>
#include <sraudit/oracle/bias.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/findings.hpp>
#include <sraudit/properties/operation_mistakes.hpp>
#include <sraudit/properties/operation_models.hpp>
#include <sraudit/properties/wording.hpp>
#include <utility>

namespace sraudit {
namespace {

using Indices = std::vector<std::size_t>;
using Mode = FirstRounding::Mode;

constexpr std::array result_checks{CheckId::neighbors, CheckId::exact_values, CheckId::overflow, CheckId::specials};
constexpr std::string_view flushes_results = "flushes subnormal results to zero";
constexpr std::string_view flushes_operands = "flushes subnormal operands to zero";

CheckId check_of(const Target& target) {
  if (target.region == Region::nan || target.region == Region::infinite) return CheckId::specials;
  if (!target.in_range()) return CheckId::overflow;
  return target.v == 0 && !target.flushed ? CheckId::exact_values : CheckId::neighbors;
}

class Explainer {
 public:
  explicit Explainer(Inquiry& inquiry)
      : inquiry_(inquiry),
        session_(inquiry.session),
        signature_(inquiry.session.signature),
        operation_(inquiry.operation),
        all_(inquiry.trials.all),
        mistaken_(mistaken_formula(operation_, all_)) {
    for (const CheckId id : result_checks)
      session_.status(id).findings.clear(), session_.status(id).fails_with_another = false;
  }

  /// The widest fit is tried first, so that one cause is named once.
  void find_cause() {
    const auto is_normal = [](const OperandTrial& trial) { return kind_of_result(trial) == 0; };
    normal_ = fit_models(inquiry_, is_normal);
    const bool has_strays =
        std::ranges::any_of(all_, [](const OperandTrial& trial) { return trial.stray.has_value(); });
    if ((inquiry_.refuting.empty() && !has_strays) || mistaken_) return;
    OperationFit fit = fit_models(inquiry_, [](const OperandTrial&) { return true; });
    if (!fit) fit = normal_;
    if (!fit && !is_mostly_wrong())
      fit = fit_models(inquiry_, [&](const OperandTrial& trial) { return is_normal(trial) && !trial.stray; });
    if (!fit) fit = fit_models(inquiry_, is_normal, true);
    // A rule is the plainer account, unless the rounding is one that code is known to make.
    const bool is_known =
        fit.rounding &&
        (fit.rounding->first->mode == Mode::sticky ||
         (fit.rounding->first->mode == Mode::nearest && !fit.rounding->first->format.name.starts_with("float:")));
    const bool is_deterministic = fit.plain && !fit.plain->last.is_stochastic_rule();
    cause_ = !fit.plain || (is_known && !is_deterministic) ? fit.rounding : fit.plain;
    if (fit.plain && fit.rounding && !is_deterministic) twin_ = cause_->first ? fit.plain : fit.rounding;
  }

  void report_strays() {
    detect_flushes();
    if (!mistaken_ && !(cause_ && cause_->first)) chance_step_ = step_rounded_by_chance(operation_, all_);
    std::map<std::pair<std::string, CheckId>, Indices> groups;
    for (std::size_t i = 0; i < all_.size(); ++i) {
      if (!all_[i].stray) continue;
      if (cause_ && cause_->first && cause_->explains(operation_, all_[i])) {
        explained_strays_.push_back(i);
      } else {
        groups[{cause_of(all_[i]), check_of(all_[i].target)}].push_back(i);
      }
    }
    std::map<std::string, CheckId> named_by;
    for (const auto& [key, trials] : groups) {
      const auto& [cause, id] = key;
      if (const auto [named, is_new] = named_by.emplace(cause, id); !is_new) {
        follows(id, named->second);
        continue;
      }
      Finding finding = stray_finding("the kernel " + cause, trials);
      if (cause == flushes_results || cause == flushes_operands) finding.accept = "--flush-to-zero";
      if (mistaken_) finding.fix = "check --op, and the order and signs of the operands";
      session_.status(id).findings.push_back(std::move(finding));
    }
  }

  void report_probabilities() {
    Status& status = session_.status(CheckId::probability);
    bool has_cause = false;
    for (const Measurement& failed : inquiry_.refuting) {
      const OperandTrial& trial = all_[failed.index];
      const int kind = kind_of_result(trial);
      if (cause_ && cause_->explains(operation_, trial) && !session_.options.at) {
        if (!std::exchange(has_cause, true)) status.findings.push_back(probability_finding(failed, cause_, true));
      } else if (is_mostly_wrong() || chance_step_ || (kind == 2 && flushes_results_) ||
                 (trial.has_subnormal_operand && flushes_operands_)) {
        status.fails_with_another = true;
        status.summary = "follows from the wrong results";
      } else if (status.findings.empty() || (has_cause && kind == 2)) {
        const auto is_alike = [&](const OperandTrial& other) { return kind_of_result(other) == kind && !other.stray; };
        const auto own = kind == 2 && !session_.options.at ? fit_models(inquiry_, is_alike).plain : std::nullopt;
        status.findings.push_back(probability_finding(failed, own, false));
      }
    }
    if (!explained_strays_.empty()) {
      const CheckId home = has_cause ? CheckId::probability : check_of(all_[simplest(explained_strays_)].target);
      for (const std::size_t i : explained_strays_) follows(check_of(all_[i].target), home);
      if (!has_cause) {
        Finding finding = stray_finding("the kernel " + describe(*cause_), explained_strays_);
        advise(finding, *cause_, true);
        session_.status(home).findings.push_back(std::move(finding));
      }
    }
    if (inquiry_.misplaced && !status.failed()) status.findings.push_back(layout_finding());
    if (inquiry_.asymmetry) session_.status(CheckId::symmetry).findings.push_back(symmetry_finding());
    report_mean();
  }

  RegionReport report() const {
    RegionReport report{.region = std::string(name_of(Region::normal))};
    const std::optional<OperationModel>& model = cause_ && cause_->first ? cause_ : normal_.plain;
    if (model && (normal_.is_sure || model->first)) report.behaves_as = describe(*model, false);
    measured_bias(report.bias);
    if (!normal_.plain || !normal_.is_sure || !normal_.plain->last.is_stochastic_rule()) return report;
    const Behaviour& last = normal_.plain->last;
    const bool is_ideal = last.kind == Behaviour::Kind::ideal;
    const Inputs inputs = normal_inputs();
    report.identified = {is_ideal ? "ideal" : std::string(rule_name(last.rule.rule)),
                         is_ideal ? inputs.dropped.value_or(most_random_bits) : last.rule.bits};
    report.on_signed_values = last.rule.on_signed_values;
    const Session& guise = inquiry_.view.session();
    if (const auto& layout = guise.layouts[*guise.home]) report.layout = layout->describe(report.identified->bits);
    if (operation_.reading.first.steps != 0 || is_ideal) return report;
    const BiasCauses causes = bias_causes(last.rule, inputs);
    report.bias = {.mean = mean_bias(last.rule, inputs).fraction(),
                   .worst = worst_bias(last.rule, inputs).fraction(),
                   .limited_random_bits = causes.limited_random_bits.fraction(),
                   .limited_precision_inputs = causes.limited_precision_inputs.fraction()};
    return report;
  }

 private:
  void follows(CheckId id, CheckId cause) {
    if (id == cause) return;
    session_.status(id).fails_with_another = true;
    session_.status(id).summary = fmt::format("follows from {}", all_checks()[static_cast<std::size_t>(cause)].id);
  }

  /// Where most normal results are stray, what the others do says nothing.
  bool is_mostly_wrong() const {
    if (mistaken_) return true;
    int balance = 0;
    for (const OperandTrial& trial : all_) balance += kind_of_result(trial) != 0 ? 0 : trial.stray ? 1 : -1;
    return balance > 0;
  }

  std::size_t simplest(const Indices& trials) const {
    return *std::ranges::min_element(
        trials, [&](std::size_t one, std::size_t other) { return is_simpler(signature_, all_[one], all_[other]); });
  }

  /// How normal results fall in a gap: on every real number, unless few bits are ever dropped.
  Inputs normal_inputs() const {
    Wide positions = 0;
    for (const OperandTrial& trial : all_) positions |= trial.target.region == Region::normal ? trial.target.v : 0;
    if (static_cast<std::uint64_t>(positions << 8) != 0) return real_inputs;
    return dropping_bits(64 - std::countr_zero(static_cast<std::uint64_t>(positions >> (fixed_bits - 64))));
  }

  void measured_bias(Bias& bias) const {
    if (const auto& mean = inquiry_.mean) {
      bias.mean = to_rational(mean->bias).fraction();
      if (const auto& sample = mean->sample) {
        const double shift = to_double(mean->bias - mean->up);
        bias = {.mean = to_double(mean->bias),
                .estimated = true,
                .mean_interval = Bounds{sample->interval.low + shift, sample->interval.high + shift}};
      }
    }
    std::optional<Measurement> worst;
    for (std::size_t i = 0; i < all_.size(); ++i) {
      if (!all_[i].counted || all_[i].stray || all_[i].target.region != Region::normal) continue;
      const Measurement one = inquiry_.measure(i, *all_[i].counted);
      if (!worst || magnitude(one.bias) > magnitude(worst->bias)) worst = one;
    }
    if (!worst || inquiry_.evidence == Evidence::sampled) return;
    // Rounded up to 64 bits, so that an error a hair below 1/4 reads as 1/4.
    const Wide size = up_count<Wide>(Rule::ceiling, 64, magnitude(worst->bias), fixed_bits);
    bias.worst = Rational::dyadic(static_cast<SignedWide>(size), -64).fraction();
  }

  std::string describe(const OperationModel& model, bool with_twin = true) const {
    std::string text = model.first ? model.first->describe(operation_.op()) : model.last.describe();
    if (model.first && model.last.kind != Behaviour::Kind::ideal) text += ", and then " + model.last.describe();
    if (with_twin && twin_) text += fmt::format(" (the same as if it {})", describe(*twin_, false));
    return text;
  }

  void advise(Finding& finding, const OperationModel& model, bool is_everywhere) const {
    const bool has_rule = model.last.kind == Behaviour::Kind::rule && model.last.is_stochastic_rule();
    std::vector<std::string> flags;
    if (model.first) {
      const int needed = signature_.to.precision() + 16;
      finding.fix =
          (model.first->steps & FirstRounding::product) != 0
              ? fmt::format("fuse the product with the sum, as fma does, in {} bits or more", needed)
              : fmt::format("round only once: keep each step exact, or the final result to {} bits or more", needed);
      flags.push_back(flag_of(signature_, *model.first));
    } else if (!session_.reference.rule) {
      finding.fix = has_rule ? "use 16 random bits or more, with as many bits of the exact result" : model.last.fix(0);
    }
    if (has_rule) flags.push_back("--expect " + model.last.rule.name());
    if (is_everywhere) finding.accept = fmt::format("{}", fmt::join(flags, " "));
  }

  Target with_flushed_operands(const OperandTrial& trial) const {
    return operation_.target(
        evaluate(operation_.op(), operation_.values(trial.operands, true), operation_.reading.first));
  }

  /// A flush is named only if it accounts for most of the trials on which it alone would show.
  void detect_flushes() {
    int for_results = 0;
    int for_operands = 0;

    for (const OperandTrial& trial : all_) {
      const Target flushed = with_flushed_operands(trial);
      if (trial.target.region == Region::subnormal && flushed.floor > 0)
        for_results += trial.stray && operation_.read(trial.stray->y).rank == 0 ? 1 : -1;
      if (trial.has_subnormal_operand && operation_.judge(trial.target, flushed.down) == Outcome::stray &&
          (trial.target.region != Region::subnormal || flushed.floor > 0))
        for_operands += trial.stray && operation_.judge(flushed, trial.stray->y) != Outcome::stray ? 1 : -1;
    }
    flushes_results_ = for_results > 0 && !is_mostly_wrong();
    flushes_operands_ = for_operands > 0 && !is_mostly_wrong();
  }

  std::string cause_of(const OperandTrial& trial) const {
    if (mistaken_) return fmt::format("computes {} and not {}", *mistaken_, formula_text(operation_.op()));
    const Target& target = trial.target;
    const Code y = trial.stray->y;
    const Decoded got = operation_.read(y);
    const bool is_zero = got.kind == Class::finite && got.rank == 0;
    if (got.kind == Class::invalid) return fmt::format("gives results that are not values of {}", signature_.to.name);
    if (target.flushed) return "does not flush to zero as declared";
    if (flushes_results_ && is_zero && target.region == Region::subnormal) return std::string(flushes_results);
    if (flushes_operands_ && trial.has_subnormal_operand &&
        operation_.judge(with_flushed_operands(trial), y) != Outcome::stray)
      return std::string(flushes_operands);
    if (target.region == Region::nan) {
      const Values values = operation_.values(trial.operands);
      return std::ranges::count(values, Class::nan, &Exact::kind) > 0 ? "loses NaN"
                                                                      : "gives a number for an invalid operation";
    }
    if (target.region == Region::infinite) return "gives no overflow where the exact result is infinite";
    if (target.region == Region::below_range) return "does not treat results below the range as declared";
    if (!target.in_range())
      return session_.options.contract.overflow ? "does not overflow as declared"
                                                : "gives no overflow past the largest value";
    if (chance_step_) {
      return fmt::format("first rounds {} to {}, now up and now down, so that it rounds twice", *chance_step_,
                         signature_.to.name);
    }
    if (got.kind != Class::finite)
      return fmt::format("gives {} for results within the range", got.kind == Class::nan ? "NaN" : "infinity");
    if (is_zero && target.floor == 0) return "gives zero the wrong sign";
    const Rank fraction = low_mask(signature_.to.fraction_bits);
    if (!signature_.to.is_fixed() && fraction > 0 && target.v != 0 && (target.floor & fraction) == fraction &&
        got.rank == target.floor - fraction)
      return "loses the carry from the fraction into the exponent";
    return target.v == 0 ? "moves results that are representable"
                         : "gives results that are not neighbors of the exact one";
  }

  std::string allowed_results(const Target& target) const {
    if (target.region == Region::nan) return "NaN";
    if (target.region == Region::below_range) return "the declared result below the range";
    std::string down = operation_.name_result(target.down);
    if (target.in_range()) return target.up == target.down ? down : down + " or " + operation_.name_result(target.up);
    if (target.region == Region::overflow && session_.options.contract.overflow) return down;
    return target.region == Region::just_past ? down + " or an overflow" : "an overflow result";
  }

  /// A finding's witness, its replay, and the trials that it touches.
  Finding about(std::size_t witness, const Indices& trials, std::optional<Source> source = {}) const {
    Finding finding{.witness = witness_of(signature_, all_[witness].operands, source),
                    .replay = session_.options.command};
    if (session_.options.at) return finding;
    if (!finding.replay.empty()) {
      finding.replay += " --at " + finding.witness->code;
      for (std::size_t i = 0; i < finding.witness->operands.size(); ++i)
        finding.replay += fmt::format(" --at{} {}", i + 2, finding.witness->operands[i]);
      if (finding.witness->word) finding.replay += " --word " + *finding.witness->word;
    }
    if (trials.empty()) return finding;
    std::set<int> exponents;
    std::set<int> distances;
    std::set<std::string_view> regions;
    std::set<std::string_view> signs;
    std::set<std::string_view> directions;
    for (const std::size_t i : trials) {
      const OperandTrial& trial = all_[i];
      regions.insert(name_of(trial.target.region));
      if (!trial.target.in_range() || trial.target.region == Region::zero) continue;
      exponents.insert(trial.exponent), distances.insert(std::abs(trial.distance));
      signs.insert(trial.target.negative ? "negative results" : "positive results");
      directions.insert(trial.subtracts ? "magnitudes that are subtracted" : "magnitudes that are added");
    }
    finding.exponents.assign(exponents.begin(), exponents.end());
    std::vector<std::string> parts{fmt::format("{}", fmt::join(regions, ", "))};
    if (!exponents.empty()) parts.push_back("result exponents " + ranges_text(finding.exponents));
    if (signs.size() == 1) parts.emplace_back(*signs.begin());
    if (is_additive(operation_.op()) && !distances.empty()) {
      parts.push_back("exponent differences " + ranges_text({distances.begin(), distances.end()}));
      if (directions.size() == 1) parts.emplace_back(*directions.begin());
    }
    finding.extent = fmt::format("seen on {} of {} sets of operands: {}", count_text(trials.size()),
                                 count_text(all_.size()), fmt::join(parts, "; "));
    return finding;
  }

  Finding stray_finding(std::string message, const Indices& trials) const {
    const std::size_t witness = simplest(trials);
    const OperandTrial& trial = all_[witness];
    Finding finding = about(witness, trials, trial.stray->source);
    finding.message = std::move(message);
    finding.expected = fmt::format("{} should give {}", operation_.name(trial.operands), allowed_results(trial.target));
    finding.observed = fmt::format("{} it gives {}", name_source(session_, trial.stray->source),
                                   operation_.name_result(trial.stray->y));
    return finding;
  }

  /// The reference's probability, free of the sticky bit that `Target` holds it with.
  Rational exact_reference(const OperandTrial& trial) const {
    if (session_.reference.rule || operation_.reading.first.steps != 0 || trial.target.flushed ||
        operation_.op() == Op::sqrt)
      return to_rational(inquiry_.reference(trial));
    const Values values = operation_.values(trial.operands);
    const auto [left, right] = addends(operation_.op(), values);
    const Rational exact = is_additive(operation_.op()) ? left.rational() + right.rational()
                           : operation_.op() == Op::div ? values[0].rational() / values[1].rational()
                                                        : evaluate(operation_.op(), values).rational();
    const Rank floor = trial.target.floor;
    return probability({signature_.to.magnitude(floor), signature_.to.magnitude(floor + 1)}, exact.abs());
  }

  Finding probability_finding(const Measurement& failed, const std::optional<OperationModel>& model,
                              bool is_cause) const {
    const OperandTrial& trial = all_[failed.index];
    Indices trials;
    Fixed largest = magnitude(failed.error);
    for (std::size_t i = 0; i < all_.size(); ++i) {
      if (all_[i].stray || !inquiry_.looks_wrong(i)) continue;
      const bool is_causes = cause_ && cause_->explains(operation_, all_[i]);
      if (is_causes != is_cause) continue;
      trials.push_back(i);
      if (all_[i].counted) largest = std::max(largest, magnitude(*all_[i].counted - inquiry_.reference(all_[i])));
    }
    const Rational due = exact_reference(trial);
    Finding finding = about(failed.index, trials);
    const bool is_low = std::ranges::all_of(trials, [&](std::size_t i) { return kind_of_result(all_[i]) == 2; });
    finding.message = fmt::format("{}the kernel {}: off by {}{}",
                                  is_low && !session_.options.at && !trials.empty() ? "below the normal range, " : "",
                                  model ? describe(*model, is_cause) : "goes up with the wrong probability",
                                  failed.sample ? "about " + estimate_text(to_double(magnitude(failed.error)))
                                                : "up to " + share_text(to_rational(largest)),
                                  session_.reference.rule ? " from " + session_.reference.name() : "");
    finding.expected =
        fmt::format("{} should give {} with probability {}", operation_.name(trial.operands),
                    operation_.name_result(trial.target.up),
                    due < 1 && 1 - due < Rational::power_of_two(-20) ? "1 - " + share_text(1 - due) : share_text(due));
    finding.observed = "it does so " + describe_frequency(session_, failed);
    if (const auto up = !failed.sample ? failed.up : model ? model->probability(operation_, trial) : std::nullopt) {
      finding.observed += fmt::format(": a bias of {} of a gap{}", signed_share_text(to_rational(*up) - due),
                                      failed.sample ? ", as derived from that cause" : "");
    }
    if (model) advise(finding, *model, is_cause);
    return finding;
  }

  Finding layout_finding() const {
    const auto [i, word] = *inquiry_.misplaced;
    const Target& target = all_[i].target;
    const Layout& layout = *session_.declared_layout(target.negative);
    const bool up =
        layout.goes_up(static_cast<Wide>(inquiry_.reference(all_[i])) >> (fixed_bits - layout.bits()), word);
    Finding finding = about(i, {}, Source{word});
    finding.message = fmt::format("the kernel does not follow {} on {}", session_.reference.name(),
                                  layout.describe(most_random_bits));
    finding.expected = fmt::format("{} should give {}", operation_.name(all_[i].operands),
                                   operation_.name_result(up ? target.up : target.down));
    finding.observed = fmt::format("{} it gives {}", name_source(session_, {word}),
                                   operation_.name_result(up ? target.down : target.up));
    return finding;
  }

  Finding symmetry_finding() const {
    const auto& [one, other] = *inquiry_.asymmetry;
    Finding finding = about(one.index, {});
    finding.message = "a result and its negative go away from zero with different probabilities";
    finding.expected = fmt::format("{} goes away from zero {}", operation_.name(all_[one.index].operands),
                                   describe_frequency(session_, one));
    finding.observed =
        fmt::format("{} does so {}", operation_.name(all_[other.index].operands), describe_frequency(session_, other));
    return finding;
  }

  void report_mean() {
    Status& status = session_.status(CheckId::mean_bias);
    const std::vector<std::uint32_t>& gap = inquiry_.trials.even_gap;
    const auto towards = [](const Rational& error) { return error < 0 ? "toward zero" : "away from zero"; };
    Finding finding{.replay = session_.options.command};
    if (inquiry_.mean_refuted && std::ranges::any_of(gap, [&](std::uint32_t i) { return all_[i].stray.has_value(); })) {
      status.fails_with_another = true;
      status.summary = "follows from the wrong results";
      return;
    }
    if (inquiry_.mean_refuted) {
      const Rational error = to_rational(inquiry_.mean->error);
      const Target& inside = all_[gap[1]].target;
      finding.observed = inquiry_.mean->sample ? "about " + estimate_text(error.to_double()) : signed_share_text(error);
      finding.message = fmt::format("{} of a gap, {}{}", finding.observed, towards(error),
                                    cause_ ? ": the kernel " + describe(*cause_, false) : "");
      finding.witness = witness_of(signature_, all_[gap[1]].operands);
      finding.expected = fmt::format("{} evenly spaced results from {} to {} should have no mean error, to {}",
                                     count_text(gap.size()), operation_.name_result(inside.down),
                                     operation_.name_result(inside.up), session_.reference.mean_tolerance.text());
    } else {
      // A rule's mean is known, where the even gap is too coarse to show it. Counts are certain; a rule that was named
      // from draws counts only beside a failed probability.
      const auto& model = normal_.plain;
      if (!status.applicable || !model || !normal_.is_sure || model->last.kind != Behaviour::Kind::rule ||
          !model->last.is_stochastic_rule() || (inquiry_.evidence == Evidence::sampled && inquiry_.refuting.empty()))
        return;
      const Inputs inputs = normal_inputs();
      const auto& expected = session_.reference.rule;
      const Rational error = mean_bias(model->last.rule.on_magnitudes(false), inputs) -
                             (expected ? mean_bias(expected->on_magnitudes(false), inputs) : 0);
      if (!session_.reference.mean_tolerance.exceeded_by(to_fixed(error))) return;
      finding.observed = signed_share_text(error) + ", as derived from the rule";
      finding.message = fmt::format("{} of a gap, {}: the kernel {}", signed_share_text(error), towards(error),
                                    model->last.describe());
      finding.expected =
          "results that fill a gap evenly should have no mean error, to " + session_.reference.mean_tolerance.text();
    }
    finding.observed.insert(0, "it is ");
    if (cause_) advise(finding, *cause_, true), finding.fix.clear();
    status.findings.push_back(std::move(finding));
  }

  Inquiry& inquiry_;
  Session& session_;
  const Signature& signature_;
  const Operation& operation_;
  const std::vector<OperandTrial>& all_;
  /// Another formula that the kernel computes, and a step that it rounds either way first.
  std::optional<std::string_view> mistaken_;
  std::optional<std::string_view> chance_step_;
  /// The fit of normal results; the model that findings blame; and one that cannot be told from it.
  OperationFit normal_;
  std::optional<OperationModel> cause_;
  std::optional<OperationModel> twin_;
  Indices explained_strays_;
  bool flushes_results_ = false;
  bool flushes_operands_ = false;
};

}  // namespace

RegionReport explain_operation(Inquiry& inquiry) {
  Explainer explainer(inquiry);
  if (!inquiry.session.options.at) explainer.find_cause();
  explainer.report_strays();
  explainer.report_probabilities();
  return explainer.report();
}

void report_wrong_results(Inquiry& inquiry) { Explainer(inquiry).report_strays(); }

}  // namespace sraudit
