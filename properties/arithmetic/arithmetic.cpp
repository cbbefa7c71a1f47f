#include <sraudit/properties/arithmetic/arithmetic.hpp>

#include <fmt/format.h>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/accumulation/accumulation.hpp>
#include <sraudit/properties/arithmetic/findings.hpp>
#include <sraudit/properties/arithmetic/report.hpp>
#include <sraudit/properties/arithmetic/strays.hpp>
#include <sraudit/properties/calls/batch.hpp>
#include <sraudit/properties/checks/summary.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/dependence/offsets.hpp>
#include <sraudit/properties/findings/strays.hpp>
#include <sraudit/properties/run/budgets.hpp>

namespace sraudit {
namespace {

constexpr std::initializer_list<CheckId> probability_checks{CheckId::probability, CheckId::mean_bias,
                                                            CheckId::symmetry};

/// Operands of up to this many bits together are all run: by default, and when every one is asked for.
constexpr int usual_exhaustive_bits = 16;
constexpr int most_exhaustive_bits = 20;

void validate_operation(const Options& options, const Signature& signature) {
  const Op op = signature.shape.op;
  const Contract& contract = options.contract;
  require(signature.shape.operands.size() + 1 == arity(op),
          fmt::format("{} takes {} operand(s)", formula_text(op), arity(op)));
  require(!options.at || options.at_operands.size() + 1 == arity(op),
          "--at needs the further operands too: --at2, --at3");
  for (std::size_t i = 0; i <= arity(op); ++i) {
    const Format& format = i == arity(op) ? signature.to : operand_format(signature, i);
    require(format.precision() <= most_exact_precision,
            fmt::format("an operation's formats have at most {} bits of precision, and {} has more",
                        most_exact_precision, format.name));
    require(!options.at || i == 0 || i == arity(op) || format.decode(options.at_operands[i - 1]).kind != Class::invalid,
            fmt::format("--at{} must be a value or a code of {}", i + 1, format.name));
  }
  require(signature.to.has_zero,
          fmt::format("an operation needs a destination with a zero, which {} lacks", signature.to.name));
  require(signature.shape.lanes == 1 && contract.vendor.empty() && contract.reserved_bits == 0 &&
              !contract.skips_overflow && !contract.skips_subnormal && contract.top_gap == TopGap::reported &&
              !(contract.expect && contract.expect->inclusive),
          "a vendor's contract, --lanes, --reserved-bits, --top-gap and --unjudged are for a plain cast: use --expect "
          "RULE:N");
  require(
      options.effort < Effort::sweep || operand_bits(signature) <= most_exhaustive_bits,
      fmt::format("every input can be run only if the operands have at most {} bits together: use --effort standard, "
                  "with a larger --budget for more probes",
                  most_exhaustive_bits));
  const Wide cases = Wide{1} << std::min(operand_bits(signature) + signature.randomness.bits, 100);
  require(
      options.effort != Effort::complete || cases <= options.budget.value_or(std::uint64_t{1} << 40) / 2,
      fmt::format(
          "--effort complete takes {} evaluations, more than half the budget: raise --budget, or use --effort sweep",
          count_text(cases)));
}

Options on_one_thread(Options options) {
  options.threads = 1;
  return options;
}

class ArithmeticAudit {
  using enum CheckId;

 public:
  ArithmeticAudit(Kernel& kernel, Workspace& workspace, const Options& options, const std::set<Area>& avoided,
                  const Host::Publish& publish)
      : session_(kernel, workspace, on_one_thread(options), avoided),
        signature_(session_.signature),
        options_(session_.options),
        operation_(signature_, options_.contract, Reading::all(signature_, options_.contract).front()),
        publish_(publish) {}

  void run() {
    for (const CheckId id : {lanes, streams})
      exclude(id, signature_.randomness.has_words(), "the caller supplies the randomness");
    checkpoint();
    try {
      run_probes();
      session_.cover({execution}, session_.status(CheckId::neighbors).covered.value_or(Evidence::probed));
    } catch (const OutOfBudget&) {
      session_.stopped = out_of_budget_text(session_);
      session_.cover({execution}, Evidence::probed);
    }
    checkpoint();
  }

 private:
  /// The operands are the same whatever the reading, so that calibration sees all that may tell readings apart.
  Trials choose_trials() const {
    const int bits = options_.effort >= Effort::sweep ? most_exhaustive_bits
                     : session_.scaled(16) >= 8       ? usual_exhaustive_bits
                                                      : usual_exhaustive_bits - 4;
    Random random(mix(options_.seed));
    const std::uint64_t count = std::min<std::uint64_t>(session_.scaled(1 << 15, 256), 1 << 19);
    return Trials::choose(operation_, count, bits, session_.avoided, random);
  }

  /// Takes the reading of the contract under which the fewest results are wrong.
  void calibrate() {
    const std::vector<Reading> readings = Reading::all(signature_, options_.contract);
    if (readings.size() == 1) return;
    const Trials trials = choose_trials();
    std::vector<std::vector<Code>> results;
    for (int turn = 0; turn < 4; ++turn) {
      Call call = session_.runner.prepare(Runner::padded(trials.all.size()));
      for (std::size_t i = 0; i < call.size; ++i) {
        for (std::size_t k = 0; k < arity(operation_.op()); ++k)
          call.operands[k].set(i, trials.all[i % trials.all.size()].operands[k]);
      }
      session_.randomize(call);
      session_.run(call);
      call.y().read(results.emplace_back(trials.all.size()));
    }
    std::vector<std::size_t> strays;
    for (const Reading& reading : readings) {
      operation_.reading = reading;
      std::size_t& count = strays.emplace_back();
      for (std::size_t i = 0; i < trials.all.size(); ++i) {
        const Target target = operation_.target(trials.all[i].operands);
        for (const std::vector<Code>& y : results) count += operation_.judge(target, y[i]) == Outcome::stray ? 1 : 0;
      }
    }
    operation_.reading = readings[std::ranges::min_element(strays) - strays.begin()];
  }

  void exclude(CheckId id, bool excluded, std::string_view why) {
    if (excluded && session_.status(id).applicable)
      session_.status(id) = {.applicable = false, .summary = std::string(why)};
  }

  void set_applicability() {
    const auto none = [&](auto test) {
      return std::ranges::none_of(trials_.all, [&](const OperandTrial& trial) { return test(trial.target); });
    };
    const bool is_exact = none([](const Target& target) { return target.inexact(); });
    for (const CheckId id : {batch, lanes, streams, CheckId::mean_bias, accumulation})
      exclude(id, options_.at.has_value(), "only one input was run");
    exclude(CheckId::probability, options_.at && is_exact, "the result is not one to round");
    exclude(CheckId::probability, options_.word && options_.contract.layout.empty(), "only one word was run");
    exclude(symmetry, options_.word.has_value(), "only one word was run");
    exclude(symmetry,
            std::ranges::none_of(trials_.all, [](const OperandTrial& trial) { return trial.mirror.has_value(); }),
            "no result to round has its negative in range");
    exclude(CheckId::neighbors, is_exact && none([](const Target& target) { return target.flushed; }),
            "no result lies between two values");
    exclude(exact_values, none([](const Target& target) { return target.in_range() && target.v == 0; }),
            "no result is representable");
    exclude(specials, none([](const Target& target) { return target.is_special(); }), "no result is NaN or infinite");
    exclude(overflow, none([](const Target& target) { return !target.in_range() && !target.is_special(); }),
            "no result lies outside the range");
    if (is_exact && !options_.at) {
      session_.status(CheckId::probability).unresolved =
          fmt::format("there is nothing to round: {} holds every result that is within its range", signature_.to.name);
    }
  }

  void run_probes() {
    calibrate();
    Operands at{options_.at.value_or(0)};
    std::ranges::copy(options_.at_operands, at.begin() + 1);
    trials_ = options_.at ? Trials::at(operation_, at) : choose_trials();
    set_applicability();
    OperationView& view = view_.emplace(session_, operation_, trials_);
    OperationState& state = state_.emplace(OperationState{session_, operation_, trials_, view});
    if (options_.word) return run_one_word(state);

    const bool has_words = signature_.randomness.has_words();
    Session& as_cast = view.session();
    std::optional<Arrangements> arrangements;
    if (!options_.at) {
      bool is_plain = false;
      view.guarded([&] { is_plain = arrangements.emplace(as_cast).run_plain(); });
      if (!is_plain) {
        session_.stopped = "not judged, because results cannot be matched to their inputs until batch passes";
        return;
      }
    }
    run_every_trial(state);
    report_strays(state, Diagnosis::of_strays(state));
    checkpoint();
    if (arrangements && !has_words) {
      view.guarded([&] { arrangements->run_others(); });
      test_independence(as_cast);
      test_offsets(as_cast);
      checkpoint();
    }
    if (has_words) count_trials(state), compare_with_layout(state);
    sample_trials(state);
    const Diagnosis diagnosis = options_.at ? Diagnosis::of_strays(state) : Diagnosis::of(state);
    report_findings(state, diagnosis);
    if (!options_.at) normal_ = report_normal_range(state, diagnosis);
    conclude_probes(state);
    checkpoint();
    if (!arrangements) return;
    test_accumulation(session_, operation_);
    as_cast.alarms = session_.alarms;
    if (!has_words) return;
    // Odd calls are the likeliest to crash a kernel, so they come last.
    checkpoint();
    view.guarded([&] { arrangements->run_others(); });
    as_cast.cover({batch}, Evidence::probed);
  }

  void run_one_word(OperationState& state) {
    const Probe probe = state.view.probe(0);
    state.view.session().observe({&probe, 1}, {&*options_.word, 1});
    compare_with_layout(state, options_.word);
    report_findings(state, Diagnosis::of_strays(state));
    for (const auto& checks : {stray_checks, probability_checks}) session_.cover(checks, Evidence::probed);
    session_.coverage = "probed: one input and one word";
  }

  void conclude_probes(const OperationState& state) {
    const bool has_words = signature_.randomness.has_words();
    const Evidence evidence = state.evidence;
    session_.cover(probability_checks, evidence);
    session_.cover(stray_checks, has_words ? std::max(evidence, Evidence::probed) : Evidence::sampled);
    session_.coverage =
        fmt::format("{}: {}{} {}sets of operands{}", name_of(evidence), trials_.is_exhaustive ? "all " : "",
                    count_text(trials_.all.size()), trials_.is_exhaustive ? "" : "chosen ",
                    evidence == Evidence::complete ? ", with every word" : "");
    for (const CheckId id : probability_checks) {
      if (!state.view.session().independence.is_full())
        session_.status(id).unresolved = "no bound can be set on the bias until draws are independent";
    }
    exclude(CheckId::mean_bias, trials_.even_gap.empty() && !session_.status(CheckId::mean_bias).failed(),
            "no operands give evenly spaced results");
  }

  std::string describe_reading() const {
    const Reading& reading = operation_.reading;
    std::string text = fmt::format(", of {}", formula_text(operation_.op()));
    if (reading.first.steps != 0) text += " that " + reading.first.describe(operation_.op());
    return text + (reading.flushes_operands ? ", flushing subnormal operands" : "");
  }

  void checkpoint() {
    if (view_) view_->report();
    session_.judged_flush = operation_.reading.flush;
    Result result = summarize(session_);
    result.operation = name_of(operation_.op());
    result.contract += describe_reading();
    for (std::size_t i = 1; i < arity(operation_.op()); ++i)
      result.provenance[fmt::format("from{}", i + 1)] = operand_format(signature_, i).name;
    // What the session's own ledger says is of a cast that was never run.
    for (std::size_t i = 0; i < result.checks.size(); ++i) {
      const auto id = static_cast<CheckId>(i);
      result.checks[i].regions =
          region_verdicts(session_, id, result.checks[i], state_ ? seen_by_region(*state_, id) : SeenByRegion{});
    }
    result.regions.clear();
    if (normal_) result.regions.push_back(*normal_);
    result.identified = normal_ ? normal_->identified : std::nullopt;
    result.bias = normal_ ? normal_->bias : Bias{};
    Check& check = check_of(result, CheckId::probability);
    if (check.verdict != Verdict::inconclusive) check.summary = session_.status(CheckId::probability).summary;
    publish_(result);
  }

  Session session_;
  const Signature& signature_;
  const Options& options_;
  Operation operation_;
  const Host::Publish& publish_;
  Trials trials_;
  std::optional<OperationView> view_;
  std::optional<OperationState> state_;
  std::optional<RegionReport> normal_;
};

}  // namespace

void audit_operation(Kernel& kernel, Workspace& workspace, const Options& options, const std::set<Area>& avoided,
                     const Host::Publish& publish) {
  validate_operation(options, kernel.signature());
  ArithmeticAudit(kernel, workspace, options, avoided, publish).run();
}

}  // namespace sraudit
