#include <sraudit/properties/arithmetic/arithmetic.hpp>

#include <fmt/format.h>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/accumulation/accumulation.hpp>
#include <sraudit/properties/arithmetic/findings.hpp>
#include <sraudit/properties/arithmetic/report.hpp>
#include <sraudit/properties/arithmetic/strays.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/summary.hpp>
#include <sraudit/properties/stages/stages.hpp>

namespace sraudit {
namespace {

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
  require(signature.shape.lanes == 1 && contract.vendor.empty() && !(contract.expect && contract.expect->inclusive),
          "a vendor's contract and --lanes are for a plain cast: use --expect RULE:N");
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

/// What the stages of an operation work on.
struct OperationParts {
  OperationParts(Kernel& kernel, Workspace& workspace, const Options& options, const std::set<Area>& avoided)
      : cases(kernel.signature(), on_one_thread(options), avoided),
        card(options.alpha),
        prober(kernel, workspace, cases, card) {}

  OperationCases cases;
  Scorecard card;
  Prober prober;
  OperationState state{prober, cases};
};

class OperationStages final : private OperationParts, public Stages {
 public:
  OperationStages(Kernel& kernel, Workspace& workspace, const Options& options, const std::set<Area>& avoided,
                  const Publish& pass_on)
      : OperationParts(kernel, workspace, options, avoided), Stages(prober, [this, &pass_on] { pass_on(summary()); }) {}

 private:
  /// The operands are the same whatever the reading, so that calibration sees all that may tell readings apart.
  Trials choose_trials(std::uint64_t count, int exhaustive_bits) const {
    Random random(mix(cases.options.seed));
    Trials trials = Trials::choose(cases.operation, cases, count, exhaustive_bits, random);
    require(!trials.all.empty(), "no operands were found within these ranges: widen them");
    return trials;
  }

  /// Takes the reading of the contract under which the fewest results are wrong, and the kernel's spelling of them.
  void calibrate(const std::vector<Reading>& readings) {
    std::vector<Code> numbers((readings.size() == 1 ? 1 : 4) * cases.trials.all.size());
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = i % cases.trials.all.size();
    const std::vector<Code> y = prober.evaluate(numbers);
    Operation& operation = cases.operation;
    operation.reading = std::ranges::min(readings, {}, [&](const Reading& reading) {
      operation.reading = reading;
      std::size_t strays = 0;
      for (std::size_t trial = 0; trial < cases.trials.all.size(); ++trial) {
        const Target target = operation.target(cases.operands(trial));
        for (std::size_t i = trial; i < y.size(); i += cases.trials.all.size())
          strays += operation.judge(target, y[i]) == Outcome::stray ? 1 : 0;
      }
      return strays;
    });
    for (std::size_t i = 0; i < cases.trials.all.size(); ++i) operation.learn(cases.trials.all[i].target, y[i]);
  }

  void prepare() override {
    const Options& options = cases.options;
    const int bits = options.effort >= Effort::sweep ? most_exhaustive_bits
                     : prober.scaled(16) >= 8        ? usual_exhaustive_bits
                                                     : usual_exhaustive_bits - 4;
    const std::uint64_t count = std::min<std::uint64_t>(prober.scaled(1 << 15, 256), 1 << 19);
    const std::vector<Reading> readings = Reading::all(cases.signature, options.contract);
    Operands at{options.at.value_or(0)};
    std::ranges::copy(options.at_operands, at.begin() + 1);
    cases.adopt(readings.size() > 1 ? choose_trials(count, bits)
                : options.at        ? Trials::at(cases.operation, at)
                                    : choose_trials(64, 0));
    calibrate(readings);
    cases.adopt(options.at ? Trials::at(cases.operation, at) : choose_trials(count, bits));
  }

  void judge_word() override { report_findings(state, Diagnosis::of_strays(state)); }

  void explore() override {
    run_every_trial(state);
    report_strays(state, Diagnosis::of_strays(state));
  }

  void measure() override {
    publish();
    const bool has_words = cases.signature.randomness.has_words();
    if (has_words) count_trials(state), compare_with_layout(state);
    sample_trials(state);
    const Diagnosis diagnosis = cases.options.at ? Diagnosis::of_strays(state) : Diagnosis::of(state);
    report_findings(state, diagnosis);
    if (!cases.options.at) normal_ = report_normal_range(state, diagnosis);

    const Evidence evidence = state.evidence;
    const Trials& trials = cases.trials;
    card.cover(probability_checks, evidence);
    card.cover(stray_checks, has_words ? std::max(evidence, Evidence::probed) : Evidence::sampled);
    card.coverage = fmt::format("{}: {}{} {}sets of operands{}", name_of(evidence), trials.is_exhaustive ? "all " : "",
                                count_text(trials.all.size()), trials.is_exhaustive ? "" : "chosen ",
                                evidence == Evidence::complete ? ", with every word" : "");
    for (const CheckId id : probability_checks) {
      if (!prober.can_bound()) card[id].unresolved = needs_independence;
    }
    publish();
  }

  void accumulate() override {
    test_accumulation(prober, cases.operation, [&](CheckId id) { return card[id].failed(); });
  }

  Part summary() {
    for (std::size_t i = 0; i < all_checks.size(); ++i)
      card[static_cast<CheckId>(i)].regions = seen_by_region(state, static_cast<CheckId>(i));
    Part part = summarize(cases, card, &prober);
    Result& result = part.result;
    const Op op = cases.operation.op();
    const Reading& reading = cases.operation.reading;
    result.contract += fmt::format(", of {}", formula_text(op));
    if (reading.first.steps != 0) result.contract += " that " + reading.first.describe(op);
    if (reading.flushes_operands) result.contract += ", flushing subnormal operands";
    for (std::size_t i = 1; i < arity(op); ++i)
      result.provenance[fmt::format("from{}", i + 1)] = operand_format(cases.signature, i).name;
    if (normal_) result.regions = {*normal_}, result.identified = normal_->identified, result.bias = normal_->bias;
    return part;
  }

  std::optional<RegionReport> normal_;
};

}  // namespace

void audit_operation(Kernel& kernel, Workspace& workspace, const Options& options, const std::set<Area>& avoided,
                     const Publish& publish) {
  validate_operation(options, kernel.signature());
  OperationStages(kernel, workspace, options, avoided, publish).run();
}

}  // namespace sraudit
