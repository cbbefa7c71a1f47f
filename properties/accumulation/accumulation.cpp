#include <sraudit/properties/accumulation/accumulation.hpp>

#include <fmt/format.h>
#include <sraudit/properties/accumulation/running_sums.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit {
namespace {

using Stage = RunningSums::Stage;

constexpr std::uint64_t usual_length = 4096;
/// Longer sums are advised on, and run to this length.
constexpr std::uint64_t longest_run = std::uint64_t{1} << 18;

/// The power of n with which an error grows over the last sixteenth of the stages' lengths.
double growth_power(const std::vector<Stage>& stages, double Stage::* error) {
  const Stage& last = stages.back();
  const Stage& earlier = *std::ranges::lower_bound(stages, last.steps / 16, {}, &Stage::steps);
  if (earlier.*error == 0 || last.*error == 0) return 0;
  return std::log(last.*error / earlier.*error) /
         std::log(static_cast<double>(last.steps) / static_cast<double>(earlier.steps));
}

void report_growth(Prober& prober, const RunningSums& sums, const std::vector<Stage>& stages) {
  const Stage& last = stages.back();
  const double power = growth_power(stages, &Stage::root_mean_square);
  prober.card.facts.push_back(
      {"stagnation",
       fmt::format(
           "in {} steps of under half a gap the exact sum grows by {:.4g} gaps; rounding to nearest moves in {} "
           "of them, and {} of the kernel's {} sums never move",
           count_text(last.steps), sums.growth(), count_text(sums.nearest_moves()), sums.stagnant_lanes(),
           sums.lanes()),
       static_cast<double>(sums.stagnant_lanes()) / static_cast<double>(sums.lanes())});
  const std::string precision = sums.lanes_bet_on() == sums.lanes()
                                    ? fmt::format("standard error {:.2g}", last.deviation / std::sqrt(sums.lanes()))
                                    : "no standard error, because they share draws";
  prober.card.facts.push_back(
      {"drift",
       fmt::format("their mean error is {:+.3g} gaps ({}; standard deviation {:.3g}), or {:+.2g} a step", last.mean,
                   precision, last.deviation, last.mean / static_cast<double>(last.steps)),
       last.mean / static_cast<double>(last.steps)});
  prober.card.facts.push_back(
      {"error-growth",
       fmt::format("root mean square {:.3g} gaps, growing as n^{:.2f}; ideal SR predicts {:.3g} (n^{:.2f}), {} {:.3g} "
                   "(n^{:.2f}), and rounding to nearest gives {:.3g} (n^{:.2f})",
                   last.root_mean_square, power, last.ideal, growth_power(stages, &Stage::ideal),
                   RunningSums::few_bits.name(), last.with_few_bits, growth_power(stages, &Stage::with_few_bits),
                   last.nearest, growth_power(stages, &Stage::nearest)),
       power});

  Figure figure{"accumulation",
                "Error of a running sum",
                fmt::format("{} sums in {} of the same terms, each under half a gap, one in each lane. The line is "
                            "their root mean square error, and the band holds four in five of them.",
                            sums.lanes(), prober.signature.to.name),
                "steps",
                "error, in gaps",
                true,
                true};
  const auto add = [&](std::string name, Series::Mark mark, double Stage::* error) {
    Series series{std::move(name), mark};
    for (const Stage& stage : stages) {
      // A logarithmic axis has no zero.
      if (stage.*error == 0) continue;
      series.x.push_back(static_cast<double>(stage.steps));
      series.y.push_back(stage.*error);
      if (error != &Stage::root_mean_square) continue;
      series.low.push_back(std::max(stage.spread[0], stage.*error / 64));
      series.high.push_back(std::max(stage.spread[1], series.low.back()));
    }
    if (!series.x.empty()) figure.series.push_back(std::move(series));
  };
  add("this kernel", Series::Mark::line, &Stage::root_mean_square);
  add("ideal SR, predicted", Series::Mark::dashed, &Stage::ideal);
  add(RunningSums::few_bits.name() + ", predicted", Series::Mark::dashed, &Stage::with_few_bits);
  add("rounding to nearest", Series::Mark::line, &Stage::nearest);
  prober.card.figures.push_back(std::move(figure));
}

/// Zero mean says nothing of a nonlinear function of the result.
void report_square(Prober& prober, const Operation& operation, const RunningSums& sums) {
  const Operands operands = sums.first_step(0.25);
  const Target target = operation.target(operands);
  if (!target.inexact()) return;
  Call call = prober.runner.prepare(Runner::padded(std::min<std::uint64_t>(prober.scaled(1 << 16, 4096), 1 << 16)));
  for (std::size_t k = 0; k < arity(operation.op()); ++k) simd::fill(call.operands[k], call.size, operands[k]);
  prober.randomize(call);
  prober.run(call);
  double ups = 0;
  for (std::size_t i = 0; i < call.size; ++i) ups += operation.judge(target, call.y().get(i)) == Outcome::up ? 1 : 0;
  const double p = ups / static_cast<double>(call.size);
  const Rational v = to_rational(target.v);
  prober.card.facts.push_back(
      {"mean-square",
       fmt::format(
           "a squared result is biased: for {} the mean of y^2 exceeds the square of y's mean by {:.4f} of a gap "
           "squared in {} draws, and under ideal SR it exceeds the exact result's square by the variance, {}",
           operands_text(prober.signature, operands), p * (1 - p), count_text(call.size), share_text(v * (1 - v))),
       p * (1 - p)});
}

/// El Arar, Fasi, Filip and Mikaitis: r bits add an error of order n 2^-r to one of order sqrt(n).
void advise_bits(Prober& prober, std::uint64_t length) {
  const auto bits = static_cast<int>(std::bit_width(length - 1) + 1) / 2;
  prober.card.facts.push_back({"advised-bits",
                               fmt::format("{} random bits keep the drift of a sum of {} terms near its random error: "
                                           "ceil(log2(n) / 2), a guideline and no pass mark",
                                           bits, count_text(length)),
                               std::to_string(bits)});
}

void blame_stray(Prober& prober, const RunningSums::Step& step, const HasFailed& has_failed) {
  Status& status = prober.card[CheckId::accumulation];
  if (has_failed(CheckId::neighbors) || has_failed(CheckId::exact_values)) return status.follow(follows_from_strays);
  Finding& finding = status.findings.emplace_back(Finding{Cause("wrong-result")});
  finding.witness = witness_of(prober.signature, step.operands, step.source);
  finding.message = "a step of a sum gives a result that is no neighbor of the exact one";
  finding.expected =
      fmt::format("{} should give {} or {}", operands_text(prober.signature, step.operands),
                  name_result(prober.cases, step.target.down), name_result(prober.cases, step.target.up));
  finding.observed =
      fmt::format("{} it gives {}", name_source(prober.cases, step.source), name_result(prober.cases, step.y));
}

/// `won` holds the bets that refuted the contract.
void blame_bets(Prober& prober, const RunningSums& sums, const std::set<std::size_t>& won, bool is_biased) {
  Status& status = prober.card[CheckId::accumulation];
  const bool remembers = *won.rbegin() >= RunningSums::first_history_bet;
  // A kernel that never draws has one threshold too, and fails `probability`.
  const bool reuses = remembers && sums.keeps_one_draw() && (!is_biased || prober.population());
  if (is_biased && !reuses) return status.follow(CheckId::probability);
  const auto strength = [&](std::size_t one) { return std::abs(sums.walks.at(one).sum); };
  const std::size_t bet =
      *std::ranges::max_element(won.lower_bound(reuses ? RunningSums::first_history_bet : 0), won.end(), {}, strength);
  const double per_step = sums.walks.at(bet).sum / static_cast<double>(sums.roundings);
  Finding& finding = status.findings.emplace_back();
  finding.cause = reuses                                  ? Cause("sum-reuses-draw")
                  : bet >= RunningSums::first_history_bet ? Cause("sum-remembers")
                                                          : Cause("wrong-probability");
  finding.witness = witness_of(prober.signature, sums.latest.operands, sums.latest.source);
  finding.message = reuses ? "each sum reuses one draw at every step, so its errors add up in one direction"
                    : bet >= RunningSums::first_history_bet
                        ? "the error of a step depends on the earlier errors of its sum"
                        : "the steps of a running sum are biased";
  finding.expected =
      "each step's error has zero mean given all before it, to " + prober.cases.reference.tolerance.text();
  const std::string direction =
      bet > RunningSums::first_history_bet
          ? fmt::format("in the direction of the error {} step(s) before", bet - RunningSums::first_history_bet)
          : std::array{"away from zero", "toward plus infinity", "in the direction of the sum's error so far"}.at(bet);
  finding.observed = fmt::format("over {} steps of {} sums it is {:+.3g} of a gap {}", count_text(sums.steps()),
                                 sums.lanes_bet_on(), per_step, direction);
  if (bet >= RunningSums::first_history_bet)
    finding.fix = "draw afresh at every step: advance the generator, or key it by the step as well as the element";
}

}  // namespace

void test_accumulation(Prober& prober, const Operation& operation, const HasFailed& has_failed) {
  Status& status = prober.card[CheckId::accumulation];
  if (!status.applicable) return;
  const std::uint64_t asked = prober.options.sum_length.value_or(
      std::min(prober.calls(usual_length, 64), prober.scaled(16 * usual_length, 64)));
  const std::uint64_t length = std::min({asked, longest_run, std::max<std::uint64_t>(prober.remaining() / 128, 2)});
  if (prober.options.sum_length) advise_bits(prober, asked);
  std::optional<RunningSums> sums = RunningSums::plan(prober, operation, length);
  if (!sums) {
    status = {.applicable = false, .summary = fmt::format("no operand can hold a sum in {}", prober.signature.to.name)};
    return;
  }

  // The bound holds at every step at once, so each step may be looked at.
  const bool has_cycle = prober.independence().calls == Independence::Calls::cycle;
  const double level = (prober.card.alarms.spend() - std::log(RunningSums::bets)) *
                       (has_cycle ? prober.independence().repeats(length * sums->lanes()) : 1);
  std::set<std::size_t> won;
  std::vector<Stage> stages;
  for (std::uint64_t next = 1; sums->steps() < length;) {
    sums->advance();
    for (std::size_t bet = 0; bet < RunningSums::bets; ++bet) {
      if (!won.contains(bet) && stats::log_p_drifting(sums->walks.at(bet)) <= level) won.insert(bet);
    }
    if (sums->steps() != next && sums->steps() != length) continue;
    stages.push_back(sums->stage());
    next += std::max<std::uint64_t>(std::bit_floor(next) / 2, 1);
  }
  if (sums->roundings == 0 && !sums->stray) {
    status = {.applicable = false, .summary = "no step of a sum has anything to round"};
    return;
  }
  prober.card.cover({CheckId::accumulation}, Evidence::sampled);
  status.summary = fmt::format("{} sums of {} steps", sums->lanes(), count_text(length));
  if (sums->stray) return blame_stray(prober, *sums->stray, has_failed);
  if (!won.empty()) blame_bets(prober, *sums, won, has_failed(CheckId::probability));
  if (length < std::min(asked, longest_run))
    status.unresolved = "the budget does not hold sums of that length: raise --budget";
  if (sums->lanes_bet_on() < 4)
    status.unresolved = "too few sums could be tested to show much, because lanes share draws";
  report_growth(prober, *sums, stages);
  report_square(prober, operation, *sums);
}

void exclude_accumulation(Prober& prober) {
  const Signature& signature = prober.signature;
  const auto exclude = [&](const char* why) { prober.card.exclude({CheckId::accumulation}, why); };
  if (prober.options.at) exclude("only one input was run");
  if (prober.options.half == Options::Half::counts) exclude("sums are run on the real generator");
  if ((prober.options.scalar_operands & ~(is_fused(signature.shape.op) ? 1 : 0)) != 0)
    exclude("an operand of the sum is one scalar for the call");
  // Sums start near 1, with terms far below a gap.
  const Contract& contract = prober.options.contract;
  const auto is_narrow = [](const std::optional<MagnitudeRange>& range) {
    return range && (range->low > 0 || range->high.value_or(1 << 14) < 1 << 14);
  };
  if (std::ranges::any_of(std::array{contract.range, contract.range2, contract.range3, contract.result_range},
                          is_narrow))
    exclude("a sum could leave the range");
  if (signature.shape.op == Op::cast && !prober.options.sum_length) exclude("a cast is summed only with --sum-length");
  if (signature.shape.op != Op::cast && !is_additive(signature.shape.op)) exclude("the operation is no step of a sum");
  if (std::max(signature.from.precision(), signature.to.precision()) > most_exact_precision || !signature.to.has_zero ||
      (prober.cases.reference.rule && prober.cases.reference.rule->inclusive))
    exclude("these formats or this contract cannot be summed");
}

}  // namespace sraudit
