#include <sraudit/audit/audit.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <sraudit/audit/breakdown.hpp>
#include <sraudit/audit/declarations.hpp>
#include <sraudit/audit/jobs.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/findings/merge.hpp>
#include <sraudit/properties/run/prober.hpp>

namespace sraudit {
namespace {

/// A host whose jobs see one slot of the kernel, as the calls that they replay did.
class SlotHost final : public Host {
 public:
  SlotHost(Host& host, const Options& options, int slot) : host_(host), options_(options), slot_(slot) {}

  Ending run(const Job& job, bool is_replay) override { return host_.run(on_slot(job, options_, slot_), is_replay); }

 private:
  Host& host_;
  const Options& options_;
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

Part audit_slot(Host& host, const Options& options, int slot) {
  SlotHost replays(host, options, slot);
  Options own = options;
  std::set<Area> avoided;
  std::vector<Finding> breakdowns;
  std::map<std::string, std::size_t> failures;
  Host::Ending ending;
  while (!(ending = host.run(slot_job(own, avoided, slot), false)).failure.empty()) {
    Breakdown breakdown = diagnose(replays, ending, own);
    if (!breakdown.reproduced && ending.part->threads != 1) {
      own.threads = 1;
      continue;
    }
    // Two failures are one if the kernel, or the signal, says the same.
    const auto [place, is_new] =
        failures.try_emplace(ending.failure.substr(0, ending.failure.find('\n')), breakdowns.size());
    if (is_new) breakdowns.push_back(std::move(breakdown.finding));
    Finding& finding = breakdowns[place->second];
    if (breakdown.longest && breakdown.longest < own.longest.value_or(~std::uint64_t{0})) {
      own.longest = breakdown.longest;
      continue;
    }
    if (!breakdown.area) break;
    finding.extent += (finding.extent.empty() ? "seen in: " : ", ") + breakdown.area->name();
    // Each hang costs a timeout.
    const std::size_t most = ending.hung ? 2 : 10;
    if (own.at || avoided.size() >= most || !avoided.insert(*breakdown.area).second) break;
  }

  Result& result = ending.part.value().result;
  if (own.threads != options.threads) result.notes.emplace_back(thread_note);
  withhold_passes(result, avoided);
  Check& execution = check_of(result, CheckId::execution);
  if (!breakdowns.empty()) execution = {execution.id, Verdict::fail, execution.evidence, {}, std::move(breakdowns)};
  result.settle();
  return std::move(*ending.part);
}

/// Adds `lanes`, which no slot can judge alone.
void judge_between_slots(Host& host, const Options& options, Part& whole) {
  Result& result = whole.result;
  Check& lanes = check_of(result, CheckId::lanes);
  if (options.at || lanes.verdict != Verdict::not_applicable) return;
  if (result.check("execution").verdict != Verdict::pass || result.check("batch").verdict != Verdict::pass) {
    lanes = {lanes.id, Verdict::inconclusive, lanes.evidence,
             "slots cannot be compared until batch and execution pass"};
    return;
  }
  const Host::Ending ending = host.run(between_slots_job(options), false);
  add_spending(whole, *ending.part);
  std::ranges::copy(ending.part->result.facts, std::back_inserter(result.facts));
  if (!ending.part->result.checks.empty()) lanes = ending.part->result.checks.front();
  if (ending.failure.empty()) return;
  lanes = {lanes.id, Verdict::inconclusive, lanes.evidence, "the kernel failed before its probes had run"};
  check_of(result, CheckId::execution) = {"execution",
                                          Verdict::fail,
                                          Evidence::probed,
                                          {},
                                          {{.cause = ending.hung ? Cause("hangs") : Cause("fails-to-run"),
                                            .message = "the kernel " + ending.failure,
                                            .replay = options.command}}};
}

Part audit_slots(Host& host, const Options& options) {
  std::vector<Part> slots{audit_slot(host, options, 0)};
  const int count = slots.front().slots;
  if (count == 1) return std::move(slots.front());

  // Every slot must follow the reading that the first one does.
  Options own = options;
  if (!slots.front().reading.empty()) own.contract.reading = slots.front().reading;
  for (int slot = 1; slot < count; ++slot) slots.push_back(audit_slot(host, own, slot));
  Part whole = merge_slots(std::move(slots));
  judge_between_slots(host, own, whole);
  whole.result.provenance["alpha"] = fmt::format("{}", options.alpha);
  whole.result.settle();
  return whole;
}

}  // namespace

Result audit(Kernel& kernel, const Options& options) {
  LocalHost host(kernel);
  return audit(host, options);
}

Result audit(Host& host, const Options& options) {
  Part whole = audit_slots(host, options);
  try_declarations(host, options, audit_slots, whole);
  return result_of(std::move(whole));
}

}  // namespace sraudit
