#pragma once

#include <sraudit/properties/capture/rows/row.hpp>

namespace sraudit {

/// The plain kernels that would have given every row so far: a rule on a field of the word, perhaps reversed or
/// inverted. Rows that one of them explains are no evidence against it, however their words were chosen.
class WordModels {
 public:
  explicit WordModels(int word_bits) : word_bits_(word_bits) {}

  /// The outcome must not be stray.
  void add(const RoundedRow& seen);

  /// Whether one of them meets the reference.
  bool has_right(const Reference& reference) const;
  /// One of them, in words, if the rows are too many to fit it by chance and none meets the reference.
  std::optional<std::string> wrong(const Reference& reference) const;

  struct Fit {
    Layout layout;
    std::vector<FiniteRule> rules;
  };
  /// The layout and the rules that fit with it, if the rows leave just one layout.
  std::optional<Fit> settled() const;

 private:
  /// Where the random integer starts in the word, and the rules that fit with it, those of fewest bits first.
  struct Order {
    /// Its top bit, or `as_dropped` for as many low bits as the input drops.
    int top;
    bool reversed;
    bool inverted;
    bool on_signed_values;
    std::vector<FiniteRule> rules;
  };
  static constexpr int as_dropped = -1;

  void begin();
  Layout layout_of(const Order& order) const;

  int word_bits_;
  std::vector<Order> orders_;
  std::uint64_t rows_ = 0;
  std::uint64_t middling_rows_ = 0;
  std::uint64_t work_ = 0;
  int most_dropped_ = 0;
  std::array<bool, 2> has_sign_{};
};

}  // namespace sraudit
