#include <sraudit/properties/audit.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/properties/calls/execution.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/checks/slots.hpp>
#include <sraudit/properties/findings/below_range.hpp>
#include <sraudit/properties/jobs/jobs.hpp>
#include <sraudit/properties/run/budgets.hpp>
#include <sraudit/properties/run/session.hpp>

namespace sraudit {
namespace {

/// A host whose jobs see one slot of the kernel, as the calls that they replay did.
class SlotHost final : public Host {
 public:
  SlotHost(Host& host, const Contract& contract, int slot) : host_(host), contract_(contract), slot_(slot) {}

  Ending run(const Job& job, bool is_replay) override { return host_.run(on_slot(job, contract_, slot_), is_replay); }

 private:
  Host& host_;
  const Contract& contract_;
  int slot_;
};

/// A pass that left some inputs out is no pass.
void withhold_passes(Result& result, const std::set<Area>& avoided) {
  std::vector<std::string> names;
  std::ranges::transform(avoided, std::back_inserter(names), &Area::name);
  for (Check& check : result.checks) {
    const auto covers = [&](Region region) {
      if (region == Region::nan || region == Region::infinite) return check.id == "specials";
      return region > Region::zero ? check.id == "overflow" : check.id != "specials" && check.id != "overflow";
    };
    if (check.id == "execution" || check.verdict == Verdict::fail ||
        std::ranges::none_of(avoided, covers, &Area::region))
      continue;
    if (check.verdict == Verdict::not_applicable &&
        (check.id == "lanes" || check.id == "streams" || check.id == "accumulation"))
      continue;
    check.verdict = Verdict::inconclusive;
    check.regions.clear();
    check.summary = fmt::format("not run on the inputs where the kernel fails to run ({})", fmt::join(names, ", "));
  }
}

Result audit_slot(Host& host, const Options& options, int slot) {
  SlotHost replays(host, options.contract, slot);
  Options own = options;
  std::set<Area> avoided;
  std::vector<Finding> breakdowns;
  Host::Ending ending;
  while (!(ending = host.run(slot_job(own, avoided, slot), false)).failure.empty()) {
    const Result& so_far = ending.result.value();
    const Signature signature{parse_format(so_far.from), parse_format(so_far.to), Randomness::parse(so_far.random)};
    Breakdown breakdown = diagnose(replays, ending, signature, own);
    if (!breakdown.reproduced && so_far.provenance.at("threads") != "1") {
      own.threads = 1;
      continue;
    }
    const auto same = std::ranges::find(breakdowns, breakdown.finding.message, &Finding::message);
    Finding& finding = same == breakdowns.end() ? breakdowns.emplace_back(std::move(breakdown.finding)) : *same;
    if (!breakdown.area) break;
    finding.extent += (finding.extent.empty() ? "seen in: " : ", ") + breakdown.area->name();
    // Each hang costs a timeout.
    const std::size_t most = ending.hung ? 2 : 10;
    if (own.at || avoided.size() >= most || !avoided.insert(*breakdown.area).second) break;
  }

  Result result = std::move(ending.result.value());
  if (own.threads != options.threads) result.notes.emplace_back(thread_note);
  withhold_passes(result, avoided);
  Check& execution = check_of(result, CheckId::execution);
  if (!breakdowns.empty()) execution = {execution.id, Verdict::fail, execution.evidence, {}, std::move(breakdowns)};
  result.settle();
  return result;
}

/// Adds `lanes`, which no slot can judge alone.
void judge_between_slots(Host& host, const Options& options, Result& result) {
  Check& lanes = check_of(result, CheckId::lanes);
  if (options.at || lanes.verdict != Verdict::not_applicable) return;
  if (result.check("execution").verdict != Verdict::pass || result.check("batch").verdict != Verdict::pass) {
    lanes = {lanes.id, Verdict::inconclusive, lanes.evidence,
             "slots cannot be compared until batch and execution pass"};
    return;
  }
  const Host::Ending ending = host.run(between_slots_job(options), false);
  add_spending(result, *ending.result);
  std::ranges::copy(ending.result->facts, std::back_inserter(result.facts));
  if (!ending.result->checks.empty()) lanes = ending.result->checks.front();
  if (ending.failure.empty()) return;
  lanes = {lanes.id, Verdict::inconclusive, lanes.evidence, "the kernel failed before its probes had run"};
  check_of(result, CheckId::execution) = {"execution",
                                          Verdict::fail,
                                          Evidence::probed,
                                          {},
                                          {{.message = "the kernel " + ending.failure, .replay = options.command}}};
}

Result audit_slots(Host& host, const Options& options) {
  std::vector<Result> slots{audit_slot(host, options, 0)};
  const int count = slot_count(slots.front());
  if (count == 1) return std::move(slots.front());

  // Every slot must follow the reading that the first one does.
  Options own = options;
  own.contract.reading = chosen_reading(slots.front()).value_or(options.contract.reading);
  for (int slot = 1; slot < count; ++slot) slots.push_back(audit_slot(host, own, slot));
  Result result = merge_slots(std::move(slots));
  judge_between_slots(host, own, result);
  result.provenance["alpha"] = fmt::format("{}", options.alpha);
  result.settle();
  return result;
}

/// Offers the kernel's convention below the range as "to accept", if a second audit passes under it. That can fail
/// nothing, so it takes no share of alpha, and of a budget that was given it has only the rest.
void offer_convention(Host& host, Options options, Result& result) {
  const auto seen = std::ranges::find(result.facts, convention_fact, &Fact::id);
  if (seen == result.facts.end()) return;
  const std::string name = std::get<std::string>(*seen->value);
  std::erase_if(result.facts, [](const Fact& fact) { return fact.id == convention_fact; });
  Check& overflow = check_of(result, CheckId::overflow);
  if (std::ranges::count(result.checks, Verdict::fail, &Check::verdict) > 1 || overflow.findings.size() != 1 ||
      (options.budget && result.evaluations >= *options.budget))
    return;
  options.contract.below_range =
      static_cast<BelowRange>(std::ranges::find(below_range_names, name) - below_range_names.begin());
  options.effort = std::min(options.effort, Effort::standard);
  if (options.budget) options.budget = std::min(*options.budget - result.evaluations, standard_budget);
  Result declared = audit_slots(host, options);
  declared.provenance.erase("alpha_spent");
  if (options.budget) declared.provenance.erase("budget");
  add_spending(result, declared);
  if (declared.verdict == Verdict::pass) overflow.findings.front().accept = "--below-range " + name;
}

}  // namespace

Result audit(Kernel& kernel, const Options& options) {
  LocalHost host(kernel);
  return audit(host, options);
}

Result audit(Host& host, const Options& options) {
  Result result = audit_slots(host, options);
  offer_convention(host, options, result);
  return result;
}

}  // namespace sraudit
