#include <sraudit/audit/supply.hpp>

#include <fmt/format.h>
#include <sraudit/adapters/views.hpp>
#include <sraudit/audit/plain_calls.hpp>
#include <sraudit/audit/views.hpp>
#include <sraudit/properties/findings/merge.hpp>
#include <sraudit/properties/findings/provenance.hpp>
#include <sraudit/properties/run/prober.hpp>

namespace sraudit {
namespace {

using Half = Options::Half;

/// Every audit publishes before its first call, and a failure to run can be reported only after that.
void publish_start(Kernel& kernel, const Options& options, const AuditKernel& audit, const Publish& publish) {
  struct Started {};
  try {
    audit(kernel, options, [&](const Part& part) {
      publish(part);
      throw Started{};
    });
  } catch (const Started&) {
    return;
  }
}

DrawWatcher::Supply watch(DrawWatcher& watcher, const Signature& signature, Workspace& workspace,
                          const Options& options) {
  const std::unique_ptr<Kernel> shaped = redeclared(watcher, signature);
  const Views views(*shaped, options, 0);
  Runner runner(*views.whole, workspace, 0);
  Random random(options.seed);
  try {
    // Two lengths, so that a number of draws that is right by chance does not pass for one an element.
    for (const std::size_t least : {4096, 32768})
      runner.run(plain_call(runner, views.whole->signature(), options, least, random));
  } catch (const KernelError&) {
    // The audit will meet it again.
    runner.forget_call();
    return {};
  }
  return watcher.supply();
}

Options half_of(Options options, Half half) {
  options.half = half;
  options.alpha /= 2;
  if (options.budget) options.budget = std::max<std::uint64_t>(*options.budget / 2, 1);
  if (half == Half::counts) options.contract.dependent_within = 0, options.contract.period.reset();
  return options;
}

Part merge_halves(const Part& real, Part counted, const std::string& sampler) {
  using enum CheckId;
  Result& result = counted.result;
  const Result& own = real.result;
  for (std::size_t place = 0; place < all_checks.size(); ++place) {
    const auto id = static_cast<CheckId>(place);
    const bool is_of_generator = id == batch || id == lanes || id == streams || id == accumulation;
    const bool is_news = own.checks[place].verdict == Verdict::fail && result.checks[place].verdict != Verdict::fail;
    if (is_of_generator || is_news) result.checks[place] = own.checks[place];
  }
  const auto is_new = [&](const Fact& fact) { return std::ranges::count(result.facts, fact.id, &Fact::id) == 0; };
  std::vector<Fact> facts{{"supplied",
                           fmt::format("the draws of {} were supplied as words of {} bits, to count probabilities. "
                                       "Dependence was tested on the real generator",
                                       sampler, counted.signature.randomness.bits),
                           sampler}};
  std::ranges::copy_if(own.facts, std::back_inserter(facts), is_new);
  result.facts.insert(result.facts.end(), facts.begin(), facts.end());
  std::ranges::copy_if(own.figures, std::back_inserter(result.figures), [&](const Figure& figure) {
    return std::ranges::count(result.figures, figure.id, &Figure::id) == 0;
  });
  result.random = own.random, result.contract = own.contract, result.covered = own.covered;
  // A vendor's contract is about the bits of a word that the user gives.
  result.matches.clear();
  result.provenance = own.provenance;
  result.provenance["algorithm_identified"] = identified_text(result);
  counted.signature = real.signature;
  add_spending(counted, real);
  result.settle();
  return counted;
}

/// Returns why the counts do not stand, if they do not.
std::optional<std::string> audit_in_halves(Kernel& kernel, const DrawWatcher::Supply& supply, Workspace& workspace,
                                           const Options& options, const AuditKernel& audit, const Publish& publish) {
  Part real;
  audit(kernel, half_of(options, Half::draws), [&](const Part& part) { publish(real = part); });
  workspace.thread_state(0).evaluations = 0;
  Part counted;
  try {
    audit(*supply.kernel, half_of(options, Half::counts), [&](const Part& part) { counted = part; });
  } catch (const KernelError& error) {
    Runner(kernel, workspace, 0).forget_call();
    const std::string_view what = error.what();
    return fmt::format("with the draws of {} supplied it {}", supply.text, what.substr(0, what.find('\n')));
  }
  if (counted.result.check("batch").verdict == Verdict::fail && real.result.check("batch").verdict != Verdict::fail)
    return fmt::format("an element's result does not depend on its own draw from {} alone", supply.text);
  Part whole = merge_halves(real, std::move(counted), supply.text);
  whole.result.provenance["alpha"] = fmt::format("{}", options.alpha);
  publish(whole);
  return std::nullopt;
}

}  // namespace

void audit_supplying_draws(Kernel& kernel, Workspace& workspace, const Options& options, const AuditKernel& audit,
                           const Publish& publish) {
  const bool may_supply = options.supplies_draws && options.contract.vendor.empty() && !options.contract.is_mean_only;
  const std::unique_ptr<DrawWatcher> watcher = may_supply ? kernel.watch_draws() : nullptr;
  if (!watcher) return audit(kernel, options, publish);
  publish_start(kernel, options, audit, publish);
  DrawWatcher::Supply supply = watch(*watcher, kernel.signature(), workspace, options);
  workspace.thread_state(0).evaluations = 0;
  if (supply.kernel) {
    const std::optional<std::string> why_not = audit_in_halves(kernel, supply, workspace, options, audit, publish);
    if (!why_not) return;
    // Nothing that the halves found is kept, so they have raised no alarm.
    workspace.thread_state(0).evaluations = 0;
    supply.text = *why_not;
  }
  audit(kernel, options, [&](Part part) {
    if (!supply.text.empty())
      part.result.facts.push_back({"sampled", "its draws could not be supplied: " + supply.text});
    publish(part);
  });
}

}  // namespace sraudit
