#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <sraudit/stats/binomial.hpp>
#include <string>
#include <vector>

namespace sraudit {

/// A way to sort elements into parts, any one of which may be biased alone.
struct Partition {
  static constexpr std::uint32_t none = ~std::uint32_t{0};

  /// For each element.
  std::vector<std::uint32_t> part_of;
  /// Completes "the mean is off ...", as "on the diagonal" does.
  std::function<std::string(std::uint32_t part)> name;
  /// It singles out the part 0, and leaves the other elements in none.
  bool is_one_part = false;
};

/// Looks for a bias in the errors of independent calls, whose elements may depend on each other in any way. A pilot
/// chooses a few weighted sums of errors, and only later calls test them.
class MeanSearch {
 public:
  struct Target {
    /// What each element's error would be a multiple of, if the bias were a wrong gain.
    std::vector<double> gain;
    /// How far each element's mean may be off.
    std::vector<double> allowance;
    std::vector<Partition> partitions;
    /// An error of this size is possible, whether or not it is seen.
    double known_error = 0;
    /// The calls to make in any case, and to settle a suspect.
    std::uint64_t calls = 0;
    std::uint64_t most_calls = 0;
  };

  /// The mean of a weighted sum of errors. Its unit is that of the errors, or for `gain` the target's.
  struct Projection {
    enum class Weights { equal, gain, own };

    Weights weights = Weights::equal;
    /// Empty for all elements.
    std::string where;
    std::vector<std::uint32_t> elements;
    double mean = 0;
    stats::Interval interval{};
  };

  /// Over some elements: the root mean square of their biases, that of their standard deviations, and the element whose
  /// bias is the most evident.
  struct Size {
    double bias = 0;
    double noise = 0;
    std::uint32_t worst = 0;
  };

  explicit MeanSearch(Target target);

  void add(std::span<const double> errors);
  /// Tells of a possible error that no call has shown, and of the mean correlation of two such errors.
  void allow_for(double error, double coherence);

  std::uint64_t calls() const { return calls_; }
  bool is_pilot_done() const { return calls_ == pilot_calls_; }
  bool has_varied() const;
  bool wants_more(double log_alpha) const;

  /// The confirmed bias that explains the most.
  std::optional<Projection> bias(double log_alpha) const;
  /// Whether a sum looks biased although the calls ran out before that was settled.
  bool is_unsettled() const;
  /// Whether a sum is biased unless its elements have rare outcomes, all at once, that no call has shown.
  bool rests_on_rare_calls(double log_alpha) const;
  /// The bias in gain of all elements, whether or not there is one.
  Projection overall(double log_alpha) const;

  Size size_over(std::span<const std::uint32_t> elements) const;
  double mean_error(std::size_t element) const { return first_[element] + sums_[element] / count(); }
  double variance(std::size_t element) const;
  /// The largest error of an element that the tests allow for.
  double reach() const;

 private:
  struct Sum {
    Projection projection;
    /// For each of its elements.
    std::vector<double> weights;
    double tolerance = 0;
    double largest_weight = 0;
    double all_weight = 0;
    /// One for each call after the pilot.
    std::vector<double> samples;
  };

  double count() const { return static_cast<double>(calls_); }
  void measure_coherence();
  void choose_sums();
  void choose_parts(const Partition& partition, Projection::Weights weights);
  void choose_patterns();
  void add_sum(Projection projection, const std::function<double(std::uint32_t)>& weight);
  /// What rare outcomes could add to a sum in one call.
  double rare_share(double largest_weight, double all_weight, double elements) const;
  double rare_share(const Sum& sum) const;
  double reach_of(const Sum& sum) const;
  bool is_confirmed(const Sum& sum, double log_alpha) const { return is_confirmed(sum, log_alpha, reach_of(sum)); }
  bool is_confirmed(const Sum& sum, double log_alpha, double reach) const;
  Projection measured(const Sum& sum, double log_alpha) const;

  Target target_;
  std::uint64_t pilot_calls_;
  std::uint64_t calls_ = 0;
  /// The sums are of the differences from the first call's errors, so an element that never varies has none.
  std::vector<double> first_;
  std::vector<double> sums_;
  std::vector<double> squares_;
  /// The pilot's totals of all errors: plain, and with the sign of the gain.
  std::array<std::vector<double>, 2> totals_;
  /// The mean correlation of two elements.
  double coherence_ = 0;
  std::vector<Sum> chosen_;
};

}  // namespace sraudit
