#include <sraudit/properties/checks/strays.hpp>

#include <fmt/ranges.h>
#include <rapidcheck/Shrinkable.h>
#include <rapidcheck/seq/Create.h>
#include <rapidcheck/shrinkable/Create.h>
#include <rapidcheck/shrinkable/Operations.h>
#include <numeric>
#include <sraudit/properties/checks/explanation.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

/// An input's index in its stretch, and a word.
using Case = std::pair<std::uint64_t, std::uint64_t>;

/// The same case with fewer bits set, the boldest steps first.
rc::Seq<Case> simpler_cases(const Case& from) {
  std::vector<Case> cases;
  for (int width = 64; width > 0; width /= 4) {
    for (int low = 0; low < 64; low += width) {
      const std::uint64_t cleared = low_mask(width) << low;
      if ((from.first & cleared) != 0) cases.emplace_back(from.first & ~cleared, from.second);
      if ((from.second & cleared) != 0) cases.emplace_back(from.first, from.second & ~cleared);
    }
  }
  return rc::seq::fromContainer(std::move(cases));
}

}  // namespace

void StrayGroup::add(const Cast& cast, const Stray& stray) {
  if (is_simpler(cast, stray.probe.stretch, stray.probe.index, simplest.probe.stretch, simplest.probe.index))
    simplest = stray;
  stretches.push_back(stray.probe.stretch);
}

std::vector<StrayGroup> stray_groups(const CastCases& cases, CheckId id) {
  std::vector<StrayGroup> groups;
  for (const std::size_t stretch : cases.scope) {
    for (const auto& stray : {cases.ledger[stretch].stray, cases.ledger[stretch].moved}) {
      if (!stray || check_of_stray(cases.groups[stretch], stray->probe.at) != id) continue;
      const StrayCause cause = cause_of(cases, *stray);
      auto group = std::ranges::find(groups, cause.id, [](const StrayGroup& one) { return one.cause.id; });
      if (group == groups.end()) group = groups.insert(group, {cause, *stray});
      group->add(cases.cast, *stray);
    }
  }
  return groups;
}

Finding stray_finding(const CastCases& cases, const StrayGroup& group, const std::string& should_give) {
  const Probe& probe = group.simplest.probe;
  Finding finding = wrong_result(cases, group.cause.id, group.cause.text, group.simplest, should_give);
  finding.fix = group.cause.fix;
  finding.accept = group.cause.accept;
  if (const auto rate = cases.stray_rates.find(probe.x); rate != cases.stray_rates.end())
    finding.observed += "; " + rate->second;
  set_extent(cases, check_of_stray(cases.of(probe), probe.at), group.stretches, finding);
  return finding;
}

void judge_strays(const CastCases& cases, CheckId id, Status& status,
                  const std::function<Finding(const StrayGroup&)>& finding_of, std::string summary) {
  std::map<Cause, CheckId> named;
  for (const CheckId earlier : stray_checks) {
    if (earlier == id) break;
    for (const StrayGroup& group : stray_groups(cases, earlier)) named.emplace(group.cause.id, earlier);
  }
  for (const StrayGroup& group : stray_groups(cases, id)) {
    if (named.contains(group.cause.id)) {
      status.follow(named.at(group.cause.id));
    } else {
      status.findings.push_back(finding_of(group));
    }
  }
  if (!status.failed() && !summary.empty()) status.summary = std::move(summary);
}

void shrink_strays(CastSession& session) {
  if (!session.signature.randomness.has_words() || session.options.word) return;
  for (const CheckId id : stray_checks) {
    for (const StrayGroup& group : stray_groups(session, id)) {
      const std::size_t stretch = group.simplest.probe.stretch;
      const auto still_fails = [&](const Case& tried) {
        const Probe probe = session.cast.probe(stretch, tried.first);
        const Stray result{probe, {tried.second}, session.evaluate({&probe.x, 1}, {&tried.second, 1}).front()};
        const bool same = session.cast.judge(probe, result.y) == Outcome::stray &&
                          check_of_stray(session.groups[stretch], probe.at) == id &&
                          cause_of(session, result).id == group.cause.id;
        if (same) session.ledger.see(probe, result.source, result.y);
        return same;
      };
      rc::shrinkable::findLocalMin(
          rc::shrinkable::shrinkRecur(Case{group.simplest.probe.index, group.simplest.source.word}, &simpler_cases),
          still_fails);
    }
  }
}

void measure_stray_rates(CastSession& session) {
  constexpr int most_bits = 16;
  const Randomness& randomness = session.signature.randomness;
  const bool every_word = randomness.has_words() && randomness.bits <= most_bits;
  std::vector<std::uint64_t> words(every_word ? std::size_t{1} << randomness.bits : 0);
  std::iota(words.begin(), words.end(), 0);
  const std::size_t size = every_word ? words.size() : session.scaled(std::size_t{1} << 20, 1 << most_bits);
  for (const CheckId id : stray_checks) {
    for (const StrayGroup& group : stray_groups(session, id)) {
      if (session.options.word || session.remaining() / 8 < size) return;
      const Probe& probe = group.simplest.probe;
      const auto strays = std::ranges::count(session.evaluate(std::vector<Code>(size, probe.x), words), Outcome::stray,
                                             [&](Code y) { return session.cast.judge(probe, y); });
      session.stray_rates[probe.x] =
          strays == 0 ? fmt::format("that is rare, and did not come again in {} draws of plain calls", count_text(size))
                      : fmt::format("it is wrong {} {} of {} {}", every_word ? "for" : "in", count_text(strays),
                                    count_text(size), every_word ? "words" : "further draws");
    }
  }
}

std::string results_seen(const CastCases& cases, std::initializer_list<Region> regions) {
  unsigned classes = 0;
  for (const std::size_t stretch : cases.scope) {
    if (std::ranges::count(regions, cases.cast[stretch].region) > 0) classes |= cases.ledger[stretch].classes;
  }
  const bool overflows =
      std::ranges::count(regions, Region::overflow) + std::ranges::count(regions, Region::infinite) > 0;
  const std::array names{overflows ? "the largest value" : "a finite value", "infinity", "NaN", "an invalid code"};
  std::vector<std::string_view> seen;
  for (std::size_t kind = 0; kind < names.size(); ++kind) {
    if ((classes >> kind & 1) != 0) seen.emplace_back(names.at(kind));
  }
  return fmt::format("{}", fmt::join(seen, " or "));
}

}  // namespace sraudit
