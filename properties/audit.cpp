#include <sraudit/properties/audit.hpp>

#include <fmt/ranges.h>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/properties/arithmetic.hpp>
#include <sraudit/properties/execution.hpp>
#include <sraudit/properties/quantisers.hpp>
#include <sraudit/properties/stages.hpp>
#include <sraudit/properties/summary.hpp>

namespace sraudit {
namespace {

constexpr std::string_view thread_note =
    "The kernel is not thread-safe: results seen beside other threads did not come again alone. It was audited on one "
    "thread.";

Host::Job whole_audit(const Options& options, const std::set<Area>& avoided) {
  return [&](Kernel& kernel, Workspace& workspace, const Host::Publish& publish) {
    validate(options, kernel.signature());
    const Op op = kernel.signature().shape.op;
    if (op != Op::cast)
      return (op >= Op::quantise ? audit_quantiser : audit_arithmetic)(kernel, workspace, options, publish);
    for (Options own = options;; own.threads = 1) {
      Session session(kernel, workspace, own, avoided);
      if (own.threads != options.threads) session.notes.emplace_back(thread_note);
      try {
        run_stages(session, [&] { publish(summarize(session)); });
        return;
      } catch (const NotThreadSafe&) {
        workspace.reset();
      }
    }
  };
}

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
    if (check.verdict == Verdict::not_applicable && (check.id == "lanes" || check.id == "streams")) continue;
    check.verdict = Verdict::inconclusive;
    check.summary = fmt::format("not run on the inputs where the kernel fails to run ({})", fmt::join(names, ", "));
  }
}

}  // namespace

Result audit(Kernel& kernel, const Options& options) {
  LocalHost host(kernel);
  return audit(host, options);
}

Result audit(Host& host, const Options& options) {
  Options own = options;
  std::set<Area> avoided;
  std::vector<Finding> breakdowns;
  Host::Ending ending;
  while (!(ending = host.run(whole_audit(own, avoided), false)).failure.empty()) {
    const Result& so_far = ending.result.value();
    const Signature signature{parse_format(so_far.from), parse_format(so_far.to), Randomness::parse(so_far.random)};
    Breakdown breakdown = diagnose(host, ending, signature, own);
    if (!breakdown.reproduced && so_far.provenance.at("threads") != "1") {
      own.threads = 1;
      continue;
    }
    const auto same = std::ranges::find(breakdowns, breakdown.finding.message, &Finding::message);
    Finding& finding = same == breakdowns.end() ? breakdowns.emplace_back(std::move(breakdown.finding)) : *same;
    if (!breakdown.area) break;
    finding.extent += (finding.extent.empty() ? "seen in: " : ", ") + breakdown.area->name();
    // Each hang costs a timeout.
    const std::size_t most = ending.failure.starts_with("hangs") ? 2 : 10;
    if (own.at || avoided.size() >= most || !avoided.insert(*breakdown.area).second) break;
  }

  Result result = std::move(ending.result.value());
  if (own.threads != options.threads) result.notes.emplace_back(thread_note);
  withhold_passes(result, avoided);
  Check& execution = *std::ranges::find(result.checks, "execution", &Check::id);
  if (!breakdowns.empty()) execution = {execution.id, Verdict::fail, execution.evidence, {}, std::move(breakdowns)};
  result.settle();
  return result;
}

}  // namespace sraudit
