#include <sraudit/properties/optimizer/departures.hpp>

#include <algorithm>
#include <sraudit/stats/mean.hpp>

namespace sraudit::training {
namespace {

using Way = Progress::Way;

constexpr std::size_t windows = 8;

class CellCourses {
 public:
  CellCourses(const Track& track, const Cell& cell, const Storage* storage, const Course& own, const Course& reference)
      : track_(track), cell_(cell), storage_(storage), own_(own), reference_(reference) {}

  Progress measure(std::size_t from, std::size_t to, Way way) {
    const std::vector<double> own_from = held_weights(own_[from], cell_, storage_);
    const std::vector<double> own_to = held_weights(own_[to], cell_, storage_);
    const std::vector<double> due_from = held_weights(reference_[from], cell_, nullptr);
    const std::vector<double> due_to = held_weights(reference_[to], cell_, nullptr);
    Progress progress{cell_, from, to, way};
    const double share = 1 / static_cast<double>(cell_.size);
    differences_.clear();
    gap_ = travel_ = 0;
    double magnitude = 0;
    double wide_gap = 0;
    for (std::size_t i = 0; i < cell_.size; ++i) {
      const double moved = sign_of(i, way) * (own_to[i] - own_from[i]);
      const double due = sign_of(i, way) * (due_to[i] - due_from[i]);
      const auto larger = static_cast<float>(std::max(std::abs(due_from[i]), std::abs(due_to[i])));
      differences_.push_back(moved - due);
      progress.moved += share * moved, progress.due += share * due, progress.stuck += moved == 0 ? share : 0;
      travel_ += share * std::abs(due), magnitude += share * larger, gap_ += share * grid_.gap(larger);
      wide_gap += share * wide_.gap(larger);
    }
    const auto steps = static_cast<double>(track_.step_at(to) - track_.step_at(from));
    progress.resolution = steps * track_.reordering * wide_gap;
    if (is(Storage::Kind::deterministic))
      progress.resolution += from == 0 ? hidden_by_rounding(progress, due_from, due_to) : gap_;
    // With no gradient to stir it, a compensation term loses what is below half of its own gap.
    if (is(Storage::Kind::compensated) && cell_.gradients == Gradients::zero)
      progress.resolution += steps * gap_ * gap_ / magnitude / 2;
    return progress;
  }

  /// Of the last measure.
  double travel() const { return travel_; }
  void judge(Progress& progress, double tolerance, double log_alpha) const {
    const bool is_exact = is(Storage::Kind::compensated) || is(Storage::Kind::copy);
    // A difference is the sum of many small ones, and the only rare outcome is a weight that moves by a gap.
    double reach = is_exact ? 0 : gap_;
    for (const double one : differences_) reach = std::max(reach, 2 * std::abs(one));
    progress.departs = !std::isfinite(progress.moved) ||
                       stats::log_p_mean_outside(differences_, tolerance + progress.resolution, reach) <= log_alpha;
  }

 private:
  bool is(Storage::Kind kind) const { return storage_ != nullptr && storage_->is(kind); }

  /// A master copy that was not seen may hold what the weights do not show yet. This is how much its rounding could
  /// add to a difference of that sign, if it started with the weights and took about the right steps.
  double hidden_by_rounding(const Progress& progress, std::span<const double> from, std::span<const double> to) const {
    const double side = progress.moved < progress.due ? -1 : 1;
    double hidden = 0;
    for (std::size_t i = 0; i < cell_.size; ++i) {
      const double sign = side * sign_of(i, progress.way);
      const double master = to[i] + sign * std::abs(to[i] - from[i]) / 10;
      const double gap = grid_.gap(static_cast<float>(master));
      hidden += std::max(0.0, sign * (std::round(master / gap) * gap - master));
    }
    return hidden / static_cast<double>(cell_.size);
  }

  double sign_of(std::size_t i, Way way) const {
    return way == Way::step ? track_.heading(cell_, cell_.first + i) : track_.inward(cell_, cell_.first + i);
  }

  const Track& track_;
  const Cell& cell_;
  const Storage* storage_;
  const Course& own_;
  const Course& reference_;
  Grid wide_{"binary32"};
  Grid grid_{find(own_.front(), cell_.parameter, StoredTensor::weights)->dtype};
  std::vector<double> differences_;
  double gap_ = 0;
  double travel_ = 0;
};

/// The most that weights of that size decay at one time, where an optimiser saves its decay up until it is large.
double largest_lump(const Track& track, bool is_large, const std::vector<Storage>& storages, const Course& course) {
  double lump = 0;
  for (const Cell& cell : track.cells) {
    if (cell.gradients != Gradients::zero || cell.is_large != is_large) continue;
    CellCourses alone(track, cell, storage_of(storages, cell, StoredTensor::weights), course, course);
    std::vector<double> falls{0};
    for (std::size_t stop = 0; stop < Track::stops; ++stop)
      falls.push_back(alone.measure(stop, stop + 1, Way::decay).moved);
    falls.push_back(0);
    for (std::size_t k = 1; k + 1 < falls.size(); ++k) {
      if (falls[k] > 8 * std::max(std::abs(falls[k - 1]), std::abs(falls[k + 1]))) lump = std::max(lump, falls[k]);
    }
  }
  return lump;
}

}  // namespace

double Progress::severity() const {
  if (!std::isfinite(moved)) return HUGE_VAL;
  return std::abs(moved - due) / (std::abs(moved) + std::abs(due) + resolution);
}

const Storage* storage_of(const std::vector<Storage>& storages, const Cell& cell, std::string_view name) {
  const auto found = std::ranges::find_if(
      storages, [&](const Storage& one) { return one.tensor.parameter == cell.parameter && one.tensor.name == name; });
  return found == storages.end() ? nullptr : &*found;
}

std::vector<double> held_weights(const State& state, const Cell& cell, const Storage* storage) {
  const auto part = [&](const StoredTensor& tensor) { return std::span(tensor.values).subspan(cell.first, cell.size); };
  const auto visible = part(*find(state, cell.parameter, StoredTensor::weights));
  std::vector<double> weights(visible.begin(), visible.end());
  if (const StoredTensor* partner = storage == nullptr ? nullptr : find(state, cell.parameter, storage->partner)) {
    std::ranges::transform(weights, part(*partner), weights.begin(), [&](double own, double other) {
      return storage->is(Storage::Kind::copy) ? other : own + storage->partner_sign * other;
    });
  }
  return weights;
}

double mean_magnitude(const State& state, const Cell& cell, std::string_view name) {
  const StoredTensor* tensor = find(state, cell.parameter, name);
  if (tensor == nullptr) return NAN;
  double sum = 0;
  for (const float value : std::span(tensor->values).subspan(cell.first, cell.size)) sum += std::abs(value);
  return sum / static_cast<double>(cell.size);
}

bool runs_away(const Track& track, const Course& course) {
  constexpr std::size_t last = Track::stops;
  return std::ranges::any_of(track.cells, [&](const Cell& cell) {
    CellCourses alone(track, cell, nullptr, course, course);
    const auto speed = [&](std::size_t stop) { return alone.measure(stop - 1, stop, Way::step).due; };
    const double end = speed(last);
    return !std::isfinite(end) || (cell.gradients == Gradients::steady && end > 2 * speed(3 * last / 4) &&
                                   speed(3 * last / 4) > 2 * speed(last / 2) &&
                                   mean_magnitude(course.back(), cell, StoredTensor::weights) > 16);
  });
}

std::vector<Progress> compare_courses(Bench& bench, const Track& track, const std::vector<Storage>& storages,
                                      const Course& own, const Course& reference) {
  constexpr std::size_t last = Track::stops;
  const double log_alpha = bench.alarms.spend() - std::log(static_cast<double>(track.cells.size() * 2 * (windows + 1)));
  const double share = bench.options.tolerance;
  const auto courses_of = [&](const Cell& cell) {
    return CellCourses(track, cell, storage_of(storages, cell, StoredTensor::weights), own, reference);
  };
  std::vector<Progress> all;
  const auto compare_steps = [&](const Cell& cell) {
    CellCourses courses = courses_of(cell);
    double least_travel = 0;
    const auto compare = [&](std::size_t from, std::size_t to) {
      Progress step = courses.measure(from, to, Way::step);
      const double travel = std::max(courses.travel(), least_travel);
      courses.judge(step, share * travel, log_alpha);
      // A pull toward zero lengthens half of the steps and shortens the others, so their mean does not show it.
      Progress drift = courses.measure(from, to, Way::drift);
      courses.judge(drift, share * travel, log_alpha);
      drift.moved += travel - drift.due, drift.due = travel;
      all.insert(all.end(), {step, drift});
      return travel;
    };
    // Where the reference has all but stopped, a large share of its step is still nothing.
    least_travel = compare(0, last) / (2 * windows);
    for (std::size_t from = 0; from < last; from += last / windows) compare(from, from + last / windows);
  };
  const auto compare_decay = [&](const Cell& cell) {
    const double lump =
        std::max(largest_lump(track, cell.is_large, storages, own), largest_lump(track, cell.is_large, {}, reference));
    CellCourses courses = courses_of(cell);
    Progress alone = courses.measure(0, last, Way::decay);
    alone.resolution += lump;
    courses.judge(alone, share * courses.travel(), log_alpha);
    all.push_back(alone);
    if (alone.due <= 0) return;
    // Decay must also survive beside gradients. Errors in their steps point inward as often as outward.
    const Cell& noisy = *std::ranges::find_if(track.cells, [&](const Cell& one) {
      return one.parameter == cell.parameter && one.is_large == cell.is_large && one.gradients == Gradients::noisy;
    });
    CellCourses beside = courses_of(noisy);
    Progress& decay = all.emplace_back(beside.measure(0, last, Way::decay));
    decay.resolution += lump;
    beside.judge(decay, share * std::max(alone.due, std::abs(decay.due)), log_alpha);
    decay.moved += alone.due - decay.due, decay.due = alone.due;
  };
  for (const Cell& cell : track.cells) cell.gradients == Gradients::zero ? compare_decay(cell) : compare_steps(cell);
  return all;
}

}  // namespace sraudit::training
