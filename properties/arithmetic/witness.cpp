#include <sraudit/properties/arithmetic/witness.hpp>

#include <fmt/ranges.h>
#include <sraudit/properties/contract/wording.hpp>

namespace sraudit {
namespace {

void set_extent(Op op, const Trials& trials, std::span<const std::size_t> touched, Finding& finding) {
  std::set<int> exponents;
  std::set<int> distances;
  std::set<std::string_view> regions;
  std::set<std::string_view> signs;
  std::set<std::string_view> directions;
  for (const std::size_t i : touched) {
    const OperandTrial& trial = trials.all[i];
    regions.insert(name_of(trial.target.region));
    if (!trial.target.in_range() || trial.target.region == Region::zero) continue;
    exponents.insert(trial.exponent), distances.insert(std::abs(trial.distance));
    signs.insert(trial.target.negative ? "negative results" : "positive results");
    directions.insert(trial.subtracts ? "magnitudes that are subtracted" : "magnitudes that are added");
  }
  finding.exponents.assign(exponents.begin(), exponents.end());
  std::vector<std::string> parts{fmt::format("{}", fmt::join(regions, ", "))};
  if (!exponents.empty()) parts.push_back("result exponents " + ranges_text(finding.exponents));
  if (signs.size() == 1) parts.emplace_back(*signs.begin());
  if (is_additive(op) && !distances.empty()) {
    parts.push_back("exponent differences " + ranges_text({distances.begin(), distances.end()}));
    if (directions.size() == 1) parts.emplace_back(*directions.begin());
  }
  finding.extent = fmt::format("seen on {} of {} sets of operands: {}", count_text(touched.size()),
                               count_text(trials.all.size()), fmt::join(parts, "; "));
}

}  // namespace

Finding finding_about(const Session& session, const Trials& trials, std::size_t witness,
                      std::span<const std::size_t> touched, std::optional<Source> source) {
  const Witness shown = witness_of(session, trials.all[witness].operands, source);
  Finding finding{.witness = shown, .replay = session.options.command};
  if (session.options.at) return finding;
  if (!finding.replay.empty()) {
    finding.replay += " --at " + shown.code;
    for (std::size_t i = 0; i < shown.operands.size(); ++i)
      finding.replay += fmt::format(" --at{} {}", i + 2, shown.operands[i]);
    if (shown.word) finding.replay += " --word " + *shown.word;
  }
  if (!touched.empty()) set_extent(session.signature.shape.op, trials, touched, finding);
  return finding;
}

}  // namespace sraudit
