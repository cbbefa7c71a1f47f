#include <sraudit/audit/declarations.hpp>

#include <fmt/ranges.h>
#include <map>
#include <sraudit/adapters/views.hpp>
#include <sraudit/properties/contract/ranges.hpp>
#include <sraudit/properties/run/budgets.hpp>
#include <sraudit/request/request.hpp>
#include <utility>

namespace sraudit {
namespace {

/// A host whose jobs take its kernel to have another signature.
class RedeclaredHost final : public Host {
 public:
  RedeclaredHost(Host& host, Signature signature) : host_(host), signature_(std::move(signature)) {}

  Ending run(const Job& job, bool is_replay) override {
    return host_.run([&](Kernel& kernel, Workspace& workspace,
                         const Publish& publish) { job(*redeclared(kernel, signature_), workspace, publish); },
                     is_replay);
  }

 private:
  Host& host_;
  Signature signature_;
};

/// Empty where the flags contradict what is declared already.
std::optional<Result> audit_under(const std::string& flags, Host& host, const Options& options,
                                  const AuditOnce& audit_once, Part& whole) {
  Signature signature = whole.signature;
  AuditRequest request{{.to = signature.to, .randomness = signature.randomness, .shape = signature.shape}, options};
  Options& own = request.options;
  own.effort = std::min(own.effort, Effort::standard);
  own.certify.reset();
  own.alpha = std::max((options.alpha - whole.alpha_spent) / 2, 1e-30);
  if (own.budget)
    own.budget =
        std::clamp<std::uint64_t>(*own.budget - std::min(*own.budget, whole.result.evaluations), 1, standard_budget);
  try {
    declare(flags, request);
    signature.to = request.kernel.to, signature.shape = request.kernel.shape;
    signature.randomness = request.kernel.randomness.value();
    require_applicable(own, signature.shape);
    validate(own, signature);
  } catch (const InputError&) {
    return std::nullopt;
  }
  RedeclaredHost redeclared(host, signature);
  Part part = audit_once(redeclared, own);
  whole.result.evaluations += part.result.evaluations;
  whole.alpha_spent += part.alpha_spent;
  if (!options.budget) whole.budget += part.budget;
  return std::move(part.result);
}

/// Then the declaration does not describe the kernel.
bool breaks_another_check(const Result& declared, const Result& undeclared) {
  return std::ranges::any_of(undeclared.checks, [&](const Check& check) {
    return check.verdict == Verdict::pass && declared.check(check.id).verdict == Verdict::fail;
  });
}

void add_hidden_faults(const std::string& flags, const Check& declared, Check& check) {
  const std::vector<Finding> known = check.findings;
  for (Finding finding : declared.findings) {
    if (check.verdict != Verdict::fail || std::ranges::count(known, finding.cause, &Finding::cause) > 0) continue;
    finding.message = fmt::format("even with {}, {}", flags, finding.message);
    finding.accept.clear();
    if (!finding.replay.empty()) finding.replay += " " + flags;
    check.findings.push_back(std::move(finding));
  }
}

/// Whether a finding is only of inputs that a range around 1 can leave out.
bool is_of_extremes(const Finding& finding, CheckId id, Op op) {
  // A fault nearer to 1 than this is one of ordinary inputs.
  constexpr int ordinary = 8;
  const auto lies_in = [&](Region region) { return std::ranges::count(finding.regions, name_of(region)) > 0; };
  if (id == CheckId::specials) return true;
  // The extent of a quantiser's finding is that of its elements, which says little of its blocks.
  return op < Op::quantise && !lies_in(Region::zero) && !lies_in(Region::below_range) && !finding.exponents.empty() &&
         std::ranges::all_of(finding.exponents, [](int exponent) { return std::abs(exponent) > ordinary; });
}

/// Has the findings of wrong results on special or extreme inputs offer one range that leaves them all out. Returns
/// that offer if it is sure to hold: with only NaN and infinity left out, `specials` has nothing to judge.
std::string offer_range(const Options& options, Part& whole) {
  const Op op = whole.signature.shape.op;
  const bool is_of_results = op != Op::cast && op < Op::quantise;
  if (options.at || !options.contract.vendor.empty()) return {};
  MagnitudeRange range =
      (is_of_results ? options.contract.result_range : options.contract.range).value_or(MagnitudeRange{});
  std::vector<Finding*> findings;
  bool is_sure = op == Op::cast;
  for (const CheckId id : stray_checks) {
    for (Finding& finding : check_of(whole.result, id).findings) {
      if (!finding.accept.empty() || !is_of_extremes(finding, id, op)) continue;
      findings.push_back(&finding);
      if (id == CheckId::specials) continue;
      is_sure = false;
      for (const int exponent : finding.exponents) {
        range = *common_range(range, exponent < 0 ? MagnitudeRange{Rational::power_of_two(exponent + 1)}
                                                  : MagnitudeRange{0, Rational::power_of_two(exponent - 1)});
      }
    }
  }
  if (range.high && range.low >= *range.high) return {};
  const std::string flag = fmt::format("{} {}", is_of_results ? "--result-range" : "--range", range_words(range));
  for (Finding* finding : findings) finding->accept = flag;
  return is_sure ? flag : "";
}

}  // namespace

void try_declarations(Host& host, const Options& options, const AuditOnce& audit_once, Part& whole) {
  const std::string sure = offer_range(options, whole);
  std::vector<Check>& checks = whole.result.checks;
  std::vector<std::string> offers;
  // Under each check and finding, until it is borne out.
  std::map<std::pair<std::size_t, std::size_t>, std::string> untried;
  for (std::size_t place = 0; place < checks.size(); ++place) {
    std::vector<Finding>& findings = checks[place].findings;
    // A shorter audit may miss what a sweep has found.
    const bool has_other_fault =
        options.effort > Effort::standard && std::ranges::count(findings, "", &Finding::accept) > 0;
    for (std::size_t i = 0; i < findings.size(); ++i) {
      if (findings[i].accept == sure) continue;
      const std::string flags = std::exchange(findings[i].accept, {});
      if (flags.empty() || has_other_fault) continue;
      untried[{place, i}] = flags;
      if (std::ranges::count(offers, flags) == 0) offers.push_back(flags);
    }
  }
  // A check may pass only if every fault is declared.
  const std::string together = fmt::format("{}", fmt::join(offers, " "));
  if (offers.size() > 1) offers.push_back(together);

  for (const std::string& flags : offers) {
    const auto declared = untried.empty() ? std::nullopt : audit_under(flags, host, options, audit_once, whole);
    if (!declared || breaks_another_check(*declared, whole.result)) continue;
    std::erase_if(untried, [&](const auto& offer) {
      const auto [place, i] = offer.first;
      const Verdict verdict = declared->checks[place].verdict;
      // What is left of a budget may be too little for a pass.
      const bool holds = verdict != Verdict::fail && (verdict != Verdict::inconclusive || options.budget);
      if (holds && (flags == offer.second || flags == together)) checks[place].findings[i].accept = flags;
      return !checks[place].findings[i].accept.empty();
    });
    for (std::size_t place = 0; place < checks.size() && flags == together; ++place)
      add_hidden_faults(flags, declared->checks[place], checks[place]);
  }
}

}  // namespace sraudit
