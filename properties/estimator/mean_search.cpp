#include <sraudit/properties/estimator/mean_search.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <sraudit/stats/mean.hpp>

namespace sraudit {
namespace {

using Weights = MeanSearch::Projection::Weights;

/// About the log of the wealth that a confirmation takes.
constexpr double proof = 30;

double variance_of(std::span<const double> samples) {
  const double mean = stats::mean_of(samples);
  double squares = 0;
  for (const double one : samples) squares += (one - mean) * (one - mean);
  return squares / static_cast<double>(std::max<std::size_t>(samples.size(), 2) - 1);
}

/// The calls that confirm a bias `excess` past its tolerance, by Bernstein's bound.
double calls_to_confirm(double excess, double variance, double reach) {
  return excess <= 0 ? HUGE_VAL : proof * (2 * variance / excess + reach) / excess;
}

/// How many standard errors past its tolerance a mean lies. It guides the search, and decides no failure.
double suspicion(std::span<const double> samples, double tolerance) {
  const double excess = std::abs(stats::mean_of(samples)) - tolerance;
  return excess <= 0 ? 0 : excess / std::sqrt(variance_of(samples) / static_cast<double>(samples.size()));
}

std::vector<std::uint32_t> elements_where(std::size_t size, auto holds) {
  std::vector<std::uint32_t> elements;
  for (std::uint32_t i = 0; i < size; ++i) {
    if (holds(i)) elements.push_back(i);
  }
  return elements;
}

}  // namespace

MeanSearch::MeanSearch(Target target)
    : target_(std::move(target)),
      pilot_calls_(std::max<std::uint64_t>(target_.calls / 4, 2)),
      sums_(target_.gain.size()),
      squares_(sums_.size()) {}

void MeanSearch::add(std::span<const double> errors) {
  if (calls_ == 0) first_.assign(errors.begin(), errors.end());
  for (std::size_t i = 0; i < errors.size(); ++i) {
    const double change = errors[i] - first_[i];
    sums_[i] += change;
    squares_[i] += change * change;
  }
  const auto larger = [](double one, double other) { return std::max(std::abs(one), std::abs(other)); };
  target_.known_error = std::reduce(errors.begin(), errors.end(), target_.known_error, larger);
  for (Sum& sum : chosen_) {
    const std::vector<std::uint32_t>& elements = sum.projection.elements;
    sum.samples.push_back(elements.size() == errors.size()
                              ? std::transform_reduce(errors.begin(), errors.end(), sum.weights.begin(), 0.0)
                              : std::transform_reduce(elements.begin(), elements.end(), sum.weights.begin(), 0.0,
                                                      std::plus{}, [&](auto i, double by) { return errors[i] * by; }));
  }
  if (++calls_ > pilot_calls_) return;
  totals_[0].push_back(std::reduce(errors.begin(), errors.end()));
  totals_[1].push_back(std::transform_reduce(errors.begin(), errors.end(), target_.gain.begin(), 0.0, std::plus{},
                                             [](double error, double gain) { return gain < 0 ? -error : error; }));
  if (is_pilot_done()) measure_coherence(), choose_sums();
}

void MeanSearch::allow_for(double error, double coherence) {
  target_.known_error = std::max(target_.known_error, error);
  coherence_ = coherence;
}

bool MeanSearch::has_varied() const {
  return std::ranges::any_of(squares_, [](double square) { return square > 0; });
}

double MeanSearch::variance(std::size_t element) const {
  return std::max(0.0, squares_[element] - sums_[element] * sums_[element] / count()) / (count() - 1);
}

void MeanSearch::measure_coherence() {
  double apart = 0;
  double deviations = 0;
  for (std::size_t i = 0; i < sums_.size(); ++i) apart += variance(i), deviations += std::sqrt(variance(i));
  if (apart == 0) return;
  const double together = deviations * deviations;
  const double seen = std::max(variance_of(totals_[0]), variance_of(totals_[1]));
  coherence_ = together < 2 * apart ? 1 : std::clamp((seen - apart) / (together - apart), 0.0, 1.0);
}

double MeanSearch::rare_share(double largest_weight, double all_weight, double elements) const {
  return target_.known_error * std::min(all_weight, largest_weight * (1 + coherence_ * (elements - 1)));
}

double MeanSearch::rare_share(const Sum& sum) const {
  return rare_share(sum.largest_weight, sum.all_weight, static_cast<double>(sum.weights.size()));
}

double MeanSearch::reach() const { return stats::unseen_outcomes * target_.known_error; }
double MeanSearch::reach_of(const Sum& sum) const { return stats::reach_of(sum.samples, rare_share(sum)); }

void MeanSearch::add_sum(Projection projection, const std::function<double(std::uint32_t)>& weight) {
  Sum sum{.projection = std::move(projection)};
  // With this divisor, a bias that has the weights' own pattern is measured as its factor.
  double squares = 0;
  for (const std::uint32_t i : sum.projection.elements) squares += weight(i) * weight(i);
  for (const std::uint32_t i : sum.projection.elements) {
    const double share = sum.weights.emplace_back(squares > 0 ? weight(i) / squares : 0);
    sum.tolerance += std::abs(share) * target_.allowance[i];
    sum.largest_weight = std::max(sum.largest_weight, std::abs(share));
    sum.all_weight += std::abs(share);
  }
  chosen_.push_back(std::move(sum));
}

void MeanSearch::choose_parts(const Partition& partition, Weights weights) {
  struct Tally {
    double bias, tolerance, variance, largest_weight, all_weight, elements;
  };
  const auto weight = [&](std::uint32_t i) { return weights == Weights::gain ? target_.gain[i] : 1; };
  std::vector<Tally> parts;
  for (std::uint32_t i = 0; i < sums_.size(); ++i) {
    const std::uint32_t part = partition.part_of[i];
    if (part == Partition::none) continue;
    if (part >= parts.size()) parts.resize(part + 1);
    Tally& tally = parts[part];
    const double size = std::abs(weight(i));
    tally.bias += weight(i) * mean_error(i);
    tally.tolerance += size * target_.allowance[i];
    tally.variance += size * size * variance(i);
    tally.largest_weight = std::max(tally.largest_weight, size);
    tally.all_weight += size;
    ++tally.elements;
  }
  const auto cost = [&](const Tally& tally) {
    const double seen = std::abs(tally.bias) + 4 * std::sqrt(tally.variance);
    const double rare = rare_share(tally.largest_weight, tally.all_weight, tally.elements);
    return calls_to_confirm(std::abs(tally.bias) - tally.tolerance, tally.variance,
                            stats::unseen_outcomes * std::max(seen, rare));
  };
  const auto best = std::ranges::min_element(parts, {}, cost);
  if (best == parts.end() || std::isinf(cost(*best))) return;
  const auto part = static_cast<std::uint32_t>(best - parts.begin());
  auto elements = elements_where(sums_.size(), [&](std::uint32_t i) { return partition.part_of[i] == part; });
  if (elements.size() < sums_.size()) add_sum({weights, partition.name(part), std::move(elements)}, weight);
}

/// The pilot's own mean errors find a bias of any pattern: a dense one, one within a part that has been singled out,
/// and one that few elements stand out with.
void MeanSearch::choose_patterns() {
  const auto excess = [&](std::uint32_t i) {
    return std::copysign(std::max(0.0, std::abs(mean_error(i)) - target_.allowance[i]), mean_error(i));
  };
  add_sum({Weights::own, {}, chosen_.front().projection.elements}, excess);
  for (const Partition& partition : target_.partitions) {
    if (!partition.is_one_part) continue;
    const auto is_in = [&](std::uint32_t i) { return partition.part_of[i] == 0; };
    add_sum({Weights::own, partition.name(0), elements_where(sums_.size(), is_in)}, excess);
  }
  const auto sign = [&](std::uint32_t i) { return std::copysign(1.0, excess(i)); };
  auto evident =
      elements_where(sums_.size(), [&](auto i) { return excess(i) * excess(i) * count() > 16 * variance(i); });
  if (!evident.empty()) add_sum({Weights::own, {}, std::move(evident)}, sign);
}

void MeanSearch::choose_sums() {
  const auto all = elements_where(sums_.size(), [](std::uint32_t) { return true; });
  add_sum({Weights::gain, {}, all}, [&](std::uint32_t i) { return target_.gain[i]; });
  add_sum({Weights::equal, {}, all}, [](std::uint32_t) { return 1; });
  for (const Partition& partition : target_.partitions) {
    for (const Weights weights : {Weights::gain, Weights::equal}) choose_parts(partition, weights);
  }
  choose_patterns();
}

bool MeanSearch::is_confirmed(const Sum& sum, double log_alpha, double reach) const {
  return stats::log_p_mean_outside(sum.samples, sum.tolerance, reach) <=
         log_alpha - std::log(static_cast<double>(chosen_.size()));
}

bool MeanSearch::wants_more(double log_alpha) const {
  if (calls_ < target_.calls) return true;
  if (calls_ >= target_.most_calls) return false;
  if (calls_ % target_.calls != 0 || !std::has_single_bit(calls_ / target_.calls)) return true;
  if (std::ranges::any_of(chosen_, [&](const Sum& sum) { return is_confirmed(sum, log_alpha); })) return false;
  return std::ranges::any_of(chosen_, [&](const Sum& sum) {
    const double excess = std::abs(stats::mean_of(sum.samples)) - sum.tolerance;
    return suspicion(sum.samples, sum.tolerance) > 3 &&
           calls_to_confirm(excess, variance_of(sum.samples), reach_of(sum)) <
               2 * static_cast<double>(target_.most_calls);
  });
}

bool MeanSearch::is_unsettled() const {
  return std::ranges::any_of(chosen_, [&](const Sum& sum) {
    // A sum that has not shown outcomes as large as it can have is bound to look biased.
    return suspicion(sum.samples, sum.tolerance) > 6 && stats::reach_of(sum.samples) >= reach_of(sum) / 2;
  });
}

bool MeanSearch::rests_on_rare_calls(double log_alpha) const {
  return std::ranges::any_of(chosen_, [&](const Sum& sum) {
    return is_confirmed(sum, log_alpha, stats::reach_of(sum.samples, target_.known_error * sum.largest_weight));
  });
}

MeanSearch::Projection MeanSearch::measured(const Sum& sum, double log_alpha) const {
  Projection projection = sum.projection;
  projection.mean = stats::mean_of(sum.samples);
  projection.interval = stats::mean_interval(sum.samples, reach_of(sum), log_alpha);
  return projection;
}

std::optional<MeanSearch::Projection> MeanSearch::bias(double log_alpha) const {
  const Sum* best = nullptr;
  double most = 0;
  for (const Sum& sum : chosen_) {
    const double mean = stats::mean_of(sum.samples);
    const double squares = std::transform_reduce(sum.weights.begin(), sum.weights.end(), sum.weights.begin(), 0.0);
    // A plainer account wins unless another explains clearly more.
    const bool is_placed = !sum.projection.where.empty();
    const double plainness = sum.projection.weights == Weights::own ? (is_placed ? 0.6 : 0.3) : (is_placed ? 1 : 1.1);
    const double explained = plainness * mean * mean / squares;
    if (explained > most && is_confirmed(sum, log_alpha)) best = &sum, most = explained;
  }
  return best == nullptr ? std::nullopt : std::optional(measured(*best, log_alpha));
}

MeanSearch::Projection MeanSearch::overall(double log_alpha) const { return measured(chosen_.front(), log_alpha); }

MeanSearch::Size MeanSearch::size_over(std::span<const std::uint32_t> elements) const {
  double biases = 0;
  double variances = 0;
  for (const std::uint32_t i : elements) biases += mean_error(i) * mean_error(i), variances += variance(i);
  const auto evidence = [&](std::uint32_t i) { return std::abs(mean_error(i)) - 3 * std::sqrt(variance(i) / count()); };
  const auto size = static_cast<double>(elements.size());
  return {std::sqrt(std::max(0.0, biases - variances / count()) / size), std::sqrt(variances / size),
          std::ranges::max(elements, {}, evidence)};
}

}  // namespace sraudit
