#include <sraudit/properties/checks/summary.hpp>

#include <fmt/format.h>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/checks/region_verdicts.hpp>
#include <sraudit/properties/findings/contract_text.hpp>
#include <sraudit/properties/findings/explanation.hpp>
#include <sraudit/properties/findings/provenance.hpp>

namespace sraudit {

Result summarize(const Session& session) {
  const Signature& signature = session.signature;
  Result result{.kernel = session.kernel.name(),
                .from = signature.from.name,
                .to = signature.to.name,
                .random = signature.randomness.name(),
                .contract = describe_contract(session),
                .evaluations = session.evaluations(),
                .coverage = session.coverage,
                .regions = report_regions(session),
                .ruled_out = session.ruled_out,
                .notes = session.notes,
                .matches = session.matches,
                .facts = session.facts,
                .figures = session.figures};
  for (const CheckInfo& info : all_checks()) {
    const auto id = static_cast<CheckId>(result.checks.size());
    Check& check = result.checks.emplace_back(info.judge(session));
    check.id = info.id;
    check.regions = region_verdicts(session, id, check);
  }
  if (result.check("probability").verdict == Verdict::fail) result.ruled_out.clear();
  if (!result.regions.empty() && result.regions.front().region == name_of(Region::normal)) {
    result.identified = result.regions.front().identified;
    result.bias = result.regions.front().bias;
  } else if (session.home && session.cast[*session.home].region != Region::normal && !session.options.at &&
             result.check("exact-values").verdict == Verdict::pass) {
    // Every input of the normal range is representable.
    result.identified = {"ideal", 0};
    result.bias = {"0", "0"};
  }
  result.provenance = {{"budget", std::to_string(session.budget)},
                       {"alpha_spent", fmt::format("{:.6g}", session.alarms.spent())},
                       {"threads", std::to_string(session.threads)}};
  add_provenance(result, session.options, &session.kernel);
  result.settle();
  return result;
}

}  // namespace sraudit
