#include <sraudit/audit/audit.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <sraudit/audit/breakdown.hpp>
#include <sraudit/audit/declarations.hpp>
#include <sraudit/audit/jobs.hpp>
#include <sraudit/audit/remedies.hpp>
#include <sraudit/audit/views.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/findings/merge.hpp>
#include <sraudit/properties/run/prober.hpp>
#include <utility>

namespace sraudit {
namespace {

/// A host whose jobs see one slot of the kernel, as the calls that they replay did.
class SlotHost final : public Host {
 public:
  SlotHost(Host& host, const Options& options, int slot, Tensors tensors)
      : host_(host), options_(options), slot_(slot), tensors_(std::move(tensors)) {}

  Ending run(const Job& job, bool is_replay) override {
    return host_.run(on_slot(job, options_, slot_, tensors_), is_replay);
  }

 private:
  Host& host_;
  const Options& options_;
  int slot_;
  Tensors tensors_;
};

/// A pass that left some inputs out is no pass. `range` has the words for what was run, if that was narrowed.
void withhold_passes(Result& result, std::set<Area> avoided, const std::string& range) {
  std::vector<std::string> names;
  std::ranges::transform(avoided, std::back_inserter(names), &Area::name);
  if (!range.empty()) {
    names.push_back("all but " + range);
    avoided.insert({{Region::normal}, {Region::overflow}, {Region::nan}});
  }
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

/// Audits one slot, and starts again without whatever makes the kernel fail to run.
class SlotAudit {
 public:
  SlotAudit(Host& host, const Options& options, int slot, std::optional<Tensors> tensors = {})
      : host_(host), asked_(options), own_(options), slot_(slot), tensors_(std::move(tensors)) {}

  Part run() {
    Host::Ending ending;
    while (!(ending = host_.run(slot_job(own_, avoided_, slot_, tensors_), false)).failure.empty()) {
      tensors_ = ending.part.value().signature.shape.tensors;
      if (!try_other_tensors(ending) && !get_around(ending)) break;
    }
    Part& part = ending.part.value();
    Result& result = part.result;
    if (own_.threads != asked_.threads) result.notes.emplace_back(thread_note);
    if (!refused_.empty())
      result.covered.refused = refused_ + (result.covered.refused.empty() ? "" : ", ") + result.covered.refused;
    withhold_passes(result, avoided_, own_.contract == asked_.contract ? "" : result.range);
    Check& execution = check_of(result, CheckId::execution);
    if (!breakdowns_.empty()) execution = {execution.id, Verdict::fail, execution.evidence, {}, std::move(breakdowns_)};
    result.settle();
    return std::move(part);
  }

 private:
  /// A kernel that was left to take any tensor may take only matrices, or if it is compiled only flat arrays or
  /// even extents.
  bool try_other_tensors(const Host::Ending& ending) {
    const bool is_matrix = tensors_->are_chosen && tensors_->has_rows();
    const bool is_open = tensors_->kind == Tensors::Kind::any || is_matrix;
    if (!is_open || has_tried_tensors_ || ending.hung || ending.calls.empty() || ending.calls.front().tensor.is_set)
      return false;
    has_tried_tensors_ = true;
    const auto takes = [&](const Tensors& tensors, const Options& options) {
      SlotHost replays(host_, options, slot_, tensors);
      return runs_at(replays, options, {3 << 12});
    };
    if (takes(*tensors_, own_)) return false;
    const Tensors other = is_matrix ? few_tensors(ending.part->signature, own_, true) : Tensors{Tensors::Kind::matrix};
    Options even = own_;
    even.multiple_of = 256;
    if (takes(other, own_)) {
      refused_ = is_matrix ? "tensors of several axes" : "flat arrays";
      tensors_ = other;
    } else if (is_matrix && !own_.multiple_of && takes(*tensors_, even)) {
      refused_ = "odd extents";
      own_ = even;
    }
    return !refused_.empty();
  }

  /// Notes why the kernel failed. Returns whether the audit can go on without that.
  bool get_around(const Host::Ending& ending) {
    SlotHost replays(host_, own_, slot_, *tensors_);
    Breakdown breakdown = diagnose(replays, ending, own_);
    if (!breakdown.reproduced && ending.part->threads != 1) return own_.threads = 1, true;
    // Two failures are one if the kernel, or the signal, says the same.
    const auto [place, is_new] =
        failures_.try_emplace(ending.failure.substr(0, ending.failure.find('\n')), breakdowns_.size());
    if (is_new) breakdowns_.push_back(std::move(breakdown.finding));
    Finding& finding = breakdowns_[place->second];

    if (breakdown.is_of_tensor) return std::exchange(own_.runs_tensors, false);
    if (breakdown.multiple_of) return own_.multiple_of = breakdown.multiple_of, true;
    if (breakdown.longest && breakdown.longest < own_.longest.value_or(~std::uint64_t{0}))
      return own_.longest = breakdown.longest, true;
    // One area leaves more to be judged than a range does. A second binade suggests that there are many.
    const auto is_normal = [](const Area& area) { return area.region == Region::normal; };
    const bool is_alone = breakdown.area && !avoided_.contains(*breakdown.area) &&
                          (!is_normal(*breakdown.area) || std::ranges::none_of(avoided_, is_normal));
    if (breakdown.narrowed && !is_alone) return own_.contract = *breakdown.narrowed, true;
    if (!breakdown.area) return false;
    finding.extent += (finding.extent.empty() ? "seen in: " : ", ") + breakdown.area->name();
    // Each hang costs a timeout.
    const std::size_t most = ending.hung ? 2 : 24;
    return !own_.at && avoided_.size() < most && avoided_.insert(*breakdown.area).second;
  }

  Host& host_;
  const Options& asked_;
  Options own_;
  int slot_;
  std::optional<Tensors> tensors_;
  bool has_tried_tensors_ = false;
  std::string refused_;
  std::set<Area> avoided_;
  std::vector<Finding> breakdowns_;
  std::map<std::string, std::size_t> failures_;
};

/// Adds `lanes`, which no slot can judge alone.
void judge_between_slots(Host& host, const Options& options, Part& whole) {
  Result& result = whole.result;
  Check& lanes = check_of(result, CheckId::lanes);
  if (options.at || options.contract.is_mean_only || lanes.verdict != Verdict::not_applicable) return;
  if (result.check("execution").verdict != Verdict::pass || result.check("batch").verdict != Verdict::pass) {
    lanes = {lanes.id, Verdict::inconclusive, lanes.evidence,
             "slots cannot be compared until batch and execution pass"};
    return;
  }
  const Host::Ending ending = host.run(between_slots_job(options, whole.signature.shape.tensors), false);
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
  std::vector<Part> slots{SlotAudit(host, options, 0).run()};
  const int count = slots.front().slots;
  if (count == 1) return std::move(slots.front());

  // Every slot must follow the reading that the first one does.
  Options own = options;
  if (!slots.front().reading.empty()) own.contract.reading = slots.front().reading;
  for (int slot = 1; slot < count; ++slot)
    slots.push_back(SlotAudit(host, own, slot, slots.front().signature.shape.tensors).run());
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
