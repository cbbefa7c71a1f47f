#include <sraudit/properties/optimizer/draws.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <set>
#include <sraudit/properties/checks.hpp>
#include <sraudit/stats/binomial.hpp>

namespace sraudit::training {
namespace {

/// Weights that are computed from a rounded moment follow it a little.
constexpr stats::Interval by_chance{0.4, 0.6};
constexpr std::size_t longest_lag = 256;
/// Between two tensors, a shared seed such as step + index shows at a short lag.
constexpr std::size_t longest_lag_between = 16;

}  // namespace

void DrawRecord::observe(const Step& step) {
  shapes_ = step.shapes;
  if (splits_.size() != step.after.size()) splits_.assign(step.after.size(), {});
  for (std::size_t place = 0; place < splits_.size(); ++place) {
    const StoredTensor& tensor = step.after[place];
    const Grid grid(tensor.dtype);
    const std::size_t half = step.half(tensor.parameter);
    const bool is_weights = tensor.name == StoredTensor::weights;
    Splits& splits = splits_[place].emplace_back();
    for (std::size_t i = 0; grid.is_narrow() && i < std::min(half, splits.is_split.size()); ++i) {
      const float one = tensor.values[i];
      const float copy = tensor.values[i + half];
      const float gap = grid.gap(std::min(std::abs(one), std::abs(copy)));
      const bool is_long = std::abs(one + copy - 2 * step.before[place].values[i]) > 4 * gap;
      if (std::abs(one - copy) != gap || (is_weights && is_long)) continue;
      splits.is_split[i] = true;
      splits.went_up[0][i] = std::abs(one) > std::abs(copy);
      splits.went_up[1][i] = one > copy;
    }
  }
}

std::vector<DrawRecord::Link> DrawRecord::links_between(const std::vector<Storage>& storages) const {
  std::vector<Link> links;
  for (std::size_t one = 0; one < storages.size(); ++one) {
    for (std::size_t other = 0; other < storages.size(); ++other) {
      if (!storages[one].is(Storage::Kind::stochastic) || !storages[other].is(Storage::Kind::stochastic)) continue;
      for (std::size_t lag = one < other ? 0 : 1; lag <= (one == other ? longest_lag : longest_lag_between); ++lag)
        links.push_back({one, other, lag});
      if (one != other) continue;
      links.push_back({one, one, 0, shapes_[storages[one].tensor.parameter].back()});
      for (std::size_t shift = 1; shift <= 1024; shift *= 2) links.push_back({one, one, 0, shift});
    }
  }
  std::ranges::stable_sort(links, {}, &Link::lag);
  return links;
}

std::array<std::uint64_t, 3> DrawRecord::agreement(const Link& link) const {
  std::array<std::uint64_t, 3> counts{};
  for (std::size_t step = link.lag; step < splits_[link.tensor].size(); ++step) {
    const Splits& one = splits_[link.tensor][step];
    const Splits& other = splits_[link.other][step - link.lag];
    const Splits::Bits both = one.is_split & other.is_split >> link.shift;
    counts[2] += both.count();
    for (std::size_t sense = 0; sense < 2; ++sense)
      counts[sense] += (both & ~(one.went_up[sense] ^ other.went_up[sense] >> link.shift)).count();
  }
  return counts;
}

Finding DrawRecord::finding_of(const Link& link, const std::vector<Storage>& storages) {
  const StoredTensor& one = storages[link.tensor].tensor;
  const StoredTensor& other = storages[link.other].tensor;
  if (link.lag > 0 && link.tensor == link.other) {
    return {.cause = Cause("steps-share-draws"),
            .message = fmt::format("steps {} apart round {} with the same draws", link.lag, label_of(one)),
            .fix = "seed the generator once, or give every step a seed of its own",
            .matters =
                "an element meets the same draws again, so its errors add up from step to step and small "
                "updates never reach most weights"};
  }
  const std::string when = link.lag == 0 ? "" : fmt::format(", {} step{} apart", link.lag, link.lag == 1 ? "" : "s");
  if (link.tensor == link.other) {
    return {.cause = Cause("shared-draws"),
            .message = fmt::format("elements of {} that are {} apart have the same draws", label_of(one), link.shift),
            .fix = "draw for every element",
            .matters = "the errors of those elements add up in a layer's output, where independent ones would cancel"};
  }
  if (one.parameter != other.parameter) {
    return {.cause = Cause("parameters-share-draws"),
            .message = fmt::format("{} of one parameter and {} of another have the same draws{}", label_of(one),
                                   label_of(other), when),
            .fix = "let the draws go on from one parameter to the next, or give each step of each a seed of its own",
            .matters = "the errors of all layers move together, where independent ones would cancel"};
  }
  return {.cause = Cause("tensors-share-draws"),
          .message = fmt::format("{} and {} have the same draws{}", label_of(one), label_of(other), when),
          .fix = "draw afresh for each tensor that is stored",
          .matters = "their errors are correlated, so what is computed from both is biased though each is not"};
}

Check DrawRecord::conclude(Bench& bench, const std::vector<Storage>& storages) const {
  const std::vector<Link> links = links_between(storages);
  if (links.empty()) return Bench::excluded("draws", "nothing is stored by SR alone");
  const double log_alpha = bench.alarms.spend() - std::log(2 * static_cast<double>(links.size()));
  std::vector<Finding> findings;
  // One fault links many pairs. Each cause is told once, by its shortest lag.
  const auto blame = [&](Finding finding) {
    if (std::ranges::count(findings, finding.cause, &Finding::cause) == 0) findings.push_back(std::move(finding));
  };
  std::set<std::size_t> repeating;
  for (const Link& link : links) {
    if (link.lag > 0 && link.tensor != link.other && repeating.contains(link.tensor)) continue;
    const auto [away, upward, both] = agreement(link);
    for (const std::uint64_t agreed : {away, upward}) {
      if (stats::surprise(agreed, both, by_chance) < -log_alpha / 2 ||
          stats::log_p_outside(agreed, both, by_chance) > log_alpha)
        continue;
      Finding finding = finding_of(link, storages);
      finding.expected = "two roundings that could go either way should agree half the time";
      finding.observed = fmt::format("{} of {} agree", agreed, both);
      blame(std::move(finding));
      if (link.lag > 0 && link.tensor == link.other) repeating.insert(link.tensor);
    }
  }
  for (std::size_t place = 0; place < storages.size(); ++place) {
    const Extents& shape = shapes_[storages[place].tensor.parameter];
    if (storages[place].halves_share) blame(finding_of({place, place, 0, half_of(shape)}, storages));
  }
  return Bench::check_of("draws", std::move(findings));
}

}  // namespace sraudit::training
