#pragma once

#include <sraudit/properties/capture/rows/row.hpp>

namespace sraudit {

/// Tells whether a capture's results chose the order of its rows. In any other order a right kernel's rows are
/// independent, so the order may be tested. This only chooses which exact tests are made.
class RowOrder {
 public:
  explicit RowOrder(Format to) : to_(std::move(to)) {}

  /// The outcome must not be stray.
  void add(const RowDraw& draw);
  bool follows_results() const;

 private:
  /// What rows may be sorted by: two keys of the input, and then those of the result.
  static constexpr std::size_t keys = 14;
  static constexpr std::size_t input_keys = 2;
  using Keys = std::array<double, keys>;

  /// How often each key rises and falls from one row to the next. Shared draws favour neither.
  struct Steps {
    Keys rises{};
    Keys falls{};

    void add(const Keys& from, const Keys& to);
    Steps& operator+=(const Steps& other);
    /// Whether a key of the result takes `least` steps one way, and far fewer the other: fewer too than the input does.
    bool is_sorted(double least, bool has_one_input = false) const;
  };

  /// The runs of an event. Sorting makes them long, as shared draws do, but leaves the right total in each two of them.
  struct Runs {
    double last = 0;
    double last_chance = 0;
    double changes = 0;
    double due_changes = 0;
    double variance = 0;
    /// Since the last run without the event began, and the last with it: the sum of errors, and the earlier squares.
    std::array<double, 2> errors{};
    std::array<double, 2> squares{};

    void add(bool has_happened, double chance);
    bool is_sorted() const;
  };

  void add_steps(const RowDraw& draw, double v);

  Format to_;
  std::uint64_t rows_ = 0;
  /// The rows whose keys were compared.
  std::uint64_t steps_ = 0;
  std::pair<Rank, std::uint64_t> last_input_;
  Keys last_{};
  Steps all_;
  Steps recent_;
  bool has_sorted_part_ = false;
  /// Between rows of one input.
  Steps tied_;
  std::uint64_t ties_ = 0;
  std::uint64_t tie_length_ = 0;
  std::uint64_t longest_tie_ = 0;
  /// The result before the last change of it, and how often a change went back to that.
  double earlier_result_ = 0;
  double returns_ = 0;
  /// Going away from zero, toward plus infinity, and to the nearer neighbor.
  std::array<Runs, 3> runs_;
};

}  // namespace sraudit
