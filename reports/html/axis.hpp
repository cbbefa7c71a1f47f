#pragma once

#include <limits>
#include <string>
#include <vector>

namespace sraudit::detail {

struct Tick {
  double value = 0;
  std::string label;
};

/// The range of one axis of a plot: it is shown every value first, and then places them.
class Axis {
 public:
  explicit Axis(bool is_log) : is_log_(is_log) {}

  bool can_show(double value) const;
  void include(double value);
  /// Widens the range by that share of it on both sides, and gives one of no width some.
  void close(double margin);

  /// From 0 at the low end to 1 at the high end. What cannot be shown is at the low end.
  double share(double value) const;
  /// About that many round values, or fewer where their labels are long.
  std::vector<Tick> ticks(int wanted) const;

 private:
  std::vector<Tick> log_ticks(int wanted) const;

  bool is_log_;
  /// On a log axis, these are logarithms to base 2.
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -std::numeric_limits<double>::infinity();
  bool is_whole_ = true;
  bool is_dyadic_ = true;
};

/// A short number with a true minus sign. In it and in a tick's label, what follows ^ is an exponent.
std::string number_label(double value, int digits = 3);

}  // namespace sraudit::detail
