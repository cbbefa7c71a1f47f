#include <sraudit/properties/optimizer/updates.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <set>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/findings/consequence.hpp>
#include <sraudit/stats/mean.hpp>

namespace sraudit::training {
namespace {

/// What binary32 loses to another order of operations, as a share of the values.
constexpr float reordering = 0x1p-21F;

float sign_of(float value) { return value > 0 ? 1.0F : value < 0 ? -1.0F : 0.0F; }

}  // namespace

void UpdateErrors::add(Tally& tally, const StoredTensor& old, const StoredTensor& stored, const StoredTensor& target) {
  const Grid grid(stored.dtype);
  const std::size_t size = tally.elements = stored.values.size();
  const double share = 1 / static_cast<double>(size);
  std::array<std::array<double, directions>, 2> sums{};
  for (std::size_t i = 0; i < size; ++i) {
    const float due = target.values[i];
    const float change = due - old.values[i];
    const float error = stored.values[i] - due;
    if (!std::isfinite(error)) continue;
    const float larger = std::max(std::abs(due), std::abs(old.values[i]));
    const float own_gap = grid.gap(due);
    tally.strays += std::abs(error) > own_gap + 4 * reordering * larger ? 1 : 0;
    const float position = std::abs(due) / own_gap;
    const std::array<float, directions> signs{sign_of(change), sign_of(due),
                                              sign_of(due) * sign_of(position - std::floor(position) - 0.5F), 1};
    const auto add_in = [&](Errors& errors, std::array<double, directions>& own, float unit, float slack) {
      const float scaled = error / unit;
      for (std::size_t k = 0; k < directions; ++k) own[k] += signs[k] * scaled;
      errors.tolerance += share * (slack + reordering * larger) / unit;
      errors.variance += share * scaled * scaled;
    };
    const float gap = grid.gap(larger);
    add_in(tally.in_gaps, sums[0], gap, std::min(gap, std::abs(change)) / 64);
    add_in(tally.in_steps, sums[1], std::max(gap, std::abs(change)), std::abs(change) / 32);
  }
  for (std::size_t k = 0; k < directions; ++k) {
    tally.in_gaps.means[k].push_back(share * sums[0][k]);
    tally.in_steps.means[k].push_back(share * sums[1][k]);
  }
}

void UpdateErrors::observe(const Step& step) {
  if (tallies_.size() != step.after.size()) tallies_.assign(step.after.size(), {});
  for (std::size_t place = 0; place < tallies_.size(); ++place) {
    const StoredTensor* target = find(step.target, step.after[place]);
    if (target != nullptr && Grid(step.after[place].dtype).is_narrow())
      add(tallies_[place], step.before[place], step.after[place], *target);
  }
}

std::optional<Finding> UpdateErrors::judge(const Tally& tally, const StoredTensor& tensor, double log_alpha) {
  static constexpr std::array<std::array<const char*, 2>, directions> ways{
      {{"back toward the old value", "further along the step"},
       {"toward zero", "away from zero"},
       {"toward the farther neighbor", "toward the nearer neighbor"},
       {"downward", "upward"}}};
  const bool is_one_rounding = tally.strays == 0;
  const Errors& errors = is_one_rounding ? tally.in_gaps : tally.in_steps;
  const auto steps = static_cast<double>(errors.means.front().size());
  std::optional<Finding> finding;
  double largest = 0;
  for (std::size_t k = 0; k < directions; ++k) {
    const std::vector<double>& means = errors.means[k];
    const double mean = stats::mean_of(means);
    const double reach = stats::reach_of(means, 1 / static_cast<double>(tally.elements));
    if (std::abs(mean) <= largest || stats::log_p_mean_outside(means, errors.tolerance / steps, reach) > log_alpha)
      continue;
    largest = std::abs(mean);
    finding = {
        .cause = is_one_rounding ? Cause("biased-update") : Cause("rounded-first"),
        .message = fmt::format("the update of {} is biased {}", label_of(tensor), ways.at(k).at(mean > 0 ? 1 : 0)),
        .expected = "given the stored state, its mean should be what the same step gives in binary32",
        .observed = fmt::format("a mean error of {:.2g} of a gap{}, over {} steps", largest,
                                is_one_rounding ? "" : ", or of the step where that is longer", steps),
        .fix = is_one_rounding ? "audit the cast that stores it with sraudit.audit, which names its rule"
                               : "compute all of the update in binary32, and round it once",
        .matters = outgrowing_text(mean, std::sqrt(errors.variance / steps))};
  }
  return finding;
}

Check UpdateErrors::conclude(Bench& bench, const std::vector<Storage>& storages) const {
  const auto is_stochastic = [](const Storage& one) { return one.is(Storage::Kind::stochastic); };
  if (std::ranges::none_of(storages, is_stochastic)) return Bench::excluded("updates", "nothing is stored by SR alone");
  const double log_alpha = bench.alarms.spend() - std::log(static_cast<double>(2 * directions * storages.size()));
  std::vector<Finding> findings;
  std::set<std::string> blamed;
  bool has_judged = false;
  for (std::size_t place = 0; place < storages.size(); ++place) {
    const StoredTensor& tensor = storages[place].tensor;
    if (!is_stochastic(storages[place]) || tallies_[place].elements == 0) continue;
    has_judged = true;
    const auto finding = judge(tallies_[place], tensor, log_alpha);
    if (finding && blamed.insert(tensor.name).second) findings.push_back(*finding);
  }
  if (!has_judged) return Bench::excluded("updates", "the same optimiser does not run in binary32");
  return Bench::check_of("updates", std::move(findings));
}

}  // namespace sraudit::training
