#include <sraudit/properties/arithmetic/cases.hpp>

#include <cmath>
#include <map>
#include <sraudit/properties/arithmetic/operand_chooser.hpp>

namespace sraudit {
namespace {

/// The paths that an adder has for normal results.
enum class Route { plain, subtracting, second_leads, remote };

Route route_of(const OperandTrial& trial, int home_exponent) {
  if (trial.target.region != Region::normal) return Route::plain;
  if (trial.subtracts) return Route::subtracting;
  return trial.exponent != home_exponent ? Route::remote : trial.distance < 0 ? Route::second_leads : Route::plain;
}

}  // namespace

OperationCases::OperationCases(Signature of, Options chosen, std::set<Area> left_out)
    : CaseSet(std::move(of), std::move(chosen), std::move(left_out)),
      operation(signature, options.contract, Reading::all(signature, options.contract).front()) {}

void OperationCases::adopt(Trials chosen) {
  trials = std::move(chosen);
  judged_flush = operation.reading.flush;
  groups.clear(), scope.clear(), members_.clear(), operands_.clear(), group_of_.clear();
  std::map<std::tuple<Region, bool, bool, Route>, std::uint32_t> numbers;
  for (const OperandTrial& trial : trials.all) {
    const Target& target = trial.target;
    const auto [entry, is_new] = numbers.try_emplace(
        {target.region, target.negative, target.flushed, route_of(trial, home_binade(signature.to))}, groups.size());
    if (is_new) {
      scope.push_back(groups.size());
      members_.emplace_back();
      groups.push_back({.region = target.region,
                        .negative = target.negative,
                        .flushed = target.flushed,
                        .allows_any = operation.allows_any_result(target),
                        .depth = target.floor == 0 ? std::optional(0) : std::nullopt});
    }
    Group& group = groups[entry->second];
    ++group.size;
    (target.inexact() ? group.has_inexact : group.has_exact) |= target.in_range();
    members_[entry->second].emplace_back(target.position().remainder, operands_.size());
    operands_.push_back(trial.operands);
    group_of_.push_back(entry->second);
  }
  for (std::size_t i = 0; i < trials.all.size(); ++i) {
    if (const auto twin = trials.all[i].mirror) groups[group_of_[i]].mirror = group_of_[*twin];
  }
  if (!trials.even_gap.empty()) groups[group_of_[trials.even_gap.front()]].gaps = 1;
  for (Members& members : members_) std::ranges::sort(members);
  add_home();
  layouts.assign(groups.size(), nullptr);
}

/// It has one trial for each position: of the plainest group, or of all of its sign if that reaches few.
void OperationCases::add_home() {
  home.reset();
  const std::vector<std::size_t> rounded = inexact();
  if (rounded.empty()) return;
  const std::size_t plainest = std::ranges::min(rounded, {}, [&](std::size_t group) {
    const OperandTrial& trial = trials.all[members_[group].back().second];
    return std::tuple(groups[group].region, groups[group].negative, route_of(trial, home_binade(signature.to)));
  });
  Members members;
  const auto add = [&](std::size_t group) {
    const Members& more = members_[group];
    const auto added = members.insert(members.end(), more.begin(), more.end());
    std::ranges::inplace_merge(members, added, {}, &Members::value_type::first);
    members.erase(std::ranges::unique(members, {}, &Members::value_type::first).begin(), members.end());
  };
  add(plainest);
  const bool has_few = members.size() < 512;
  for (const std::size_t group : rounded) {
    if (has_few && groups[group].negative == groups[plainest].negative) add(group);
  }
  home = groups.size();
  groups.push_back(groups[plainest]);
  groups.back().size = members.size();
  members_.push_back(std::move(members));
}

Probe OperationCases::numbered(Code number) const {
  const Target& target = trials.all[number].target;
  return {group_of_[number], 0, number, target.down, target.up, target.position()};
}

std::vector<Probe> OperationCases::every_probe() const {
  std::vector<Probe> probes(trials.all.size());
  for (std::size_t i = 0; i < probes.size(); ++i) probes[i] = numbered(i);
  return probes;
}

Probe OperationCases::probe(std::size_t group, std::uint64_t index) const {
  Probe probe = numbered(members_[group][index].second);
  probe.index = index;
  return probe;
}

std::size_t OperationCases::exact_count(std::size_t group) const {
  return std::ranges::upper_bound(members_[group], 0U, {}, &Members::value_type::first) - members_[group].begin();
}

Probe OperationCases::near(std::size_t group, double v, std::uint64_t /*gap*/) const {
  const Members& members = members_[group];
  const auto wanted = std::max<std::uint64_t>(static_cast<std::uint64_t>(std::min(v, 1 - 0x1p-53) * 0x1p64), 1);
  auto above = std::ranges::lower_bound(members, wanted, {}, &Members::value_type::first);
  const bool has_lower = above != members.begin() && above[-1].first != 0;
  if (above == members.end() || (has_lower && wanted - above[-1].first < above->first - wanted)) --above;
  return probe(group, above - members.begin());
}

std::optional<Probe> OperationCases::mirror(const Probe& probe) const {
  const auto twin = trials.all[probe.x].mirror;
  return twin ? std::optional(numbered(*twin)) : std::nullopt;
}

std::vector<Probe> OperationCases::landmarks(std::uint64_t count, Random& random) const {
  std::vector<Probe> probes;
  for (const std::size_t group : scope) {
    const std::uint64_t size = groups[group].size;
    const std::uint64_t share = std::min(size, count / scope.size() / 2 + count * size / trials.all.size() / 2 + 1);
    for (std::uint64_t i = 0; i < share; ++i) probes.push_back(probe(group, share == size ? i : random.below(size)));
  }
  return probes;
}

std::vector<Probe> OperationCases::exact_cases(std::uint64_t each, Random& random) const {
  std::vector<Probe> probes;
  for (const std::size_t group : scope) {
    for (std::uint64_t i = 0; groups[group].has_exact && i < each; ++i)
      probes.push_back(probe(group, random.below(exact_count(group))));
  }
  return probes;
}

std::vector<Probe> OperationCases::in_every_binade(double v) const {
  std::map<std::pair<bool, int>, std::pair<Fixed, std::size_t>> nearest;
  for (std::size_t i = 0; i < trials.all.size(); ++i) {
    const OperandTrial& trial = trials.all[i];
    if (!trial.target.inexact()) continue;
    const std::pair own(magnitude(trial.target.v - to_fixed(v)), i);
    auto& kept = nearest.try_emplace({trial.target.negative, trial.exponent}, own).first->second;
    kept = std::min(kept, own);
  }
  std::vector<Probe> probes;
  probes.reserve(nearest.size());
  for (const auto& [binade, trial] : nearest) probes.push_back(numbered(trial.second));
  return probes;
}

std::optional<Gap> OperationCases::gap_for(std::size_t group) const {
  constexpr int bits = 23;
  return Gap{1 << bits, [=, this](std::uint64_t position) { return near(group, std::ldexp(position, -bits)); }};
}

void OperationCases::pick_from_gap(const Probe& /*first*/, Random random, std::span<Code> numbers) const {
  for (Code& number : numbers) number = trials.even_gap[random.below(trials.even_gap.size())];
}

void OperationCases::load(const Call& call, std::span<const Code> numbers) const {
  for (std::size_t k = 0; k < arity(operation.op()); ++k) {
    with_width(call.operands[k].width, [&, all = operands_.data()]<class T>(T) {
      std::ranges::transform(numbers, call.operands[k].as<T>(), [=](Code i) { return static_cast<T>(all[i][k]); });
    });
  }
}

std::optional<Wide> OperationCases::declared_count(const Probe& probe) const {
  const OperandTrial& trial = trials.all[probe.x];
  if (!trial.target.inexact()) return std::nullopt;
  return static_cast<Wide>(due(trial)) >> (fixed_bits - reference.rule->bits);
}

Measurement OperationCases::measure(std::size_t trial, Fixed up, std::optional<Sample> sample) const {
  const OperandTrial& own = trials.all[trial];
  Fixed bias = up - own.target.v;
  if (operation.reading.first.steps != 0) {
    // A declared first rounding may have moved the result to another gap.
    const Target exact = operation.target(evaluate(operation.op(), operation.values(own.operands)));
    bias = up - exact.v + std::clamp<Fixed>(static_cast<Fixed>(own.target.floor) - exact.floor, -64, 64) * certain;
  }
  return {0, trial, up, up - due(own), bias, sample};
}

Measurement OperationCases::measure(const Probe& probe, bool whole_gap, Fixed up, std::optional<Sample> sample) const {
  if (!whole_gap) return measure(probe.x, up, sample);
  Measurement mean{.up = up, .sample = sample};
  for (const std::uint32_t trial : trials.even_gap) {
    const Measurement one = measure(trial, up);
    mean.error += one.error / std::ssize(trials.even_gap);
    mean.bias += one.bias / std::ssize(trials.even_gap);
  }
  return mean;
}

Outcome OperationCases::note_unusual(const Probe& probe, const Source& source, Code y) {
  const Outcome outcome = judge(probe, y);
  auto& kept = trials.all[probe.x].stray;
  if (outcome == Outcome::stray && (!kept || std::popcount(source.word) < std::popcount(kept->source.word)))
    kept = {source, y};
  return outcome;
}

void OperationCases::note_misplaced(const Stray& seen) {
  if (!misplaced || intricacy(seen.probe.x) < intricacy(misplaced->probe.x)) misplaced = seen;
}

}  // namespace sraudit
