#include <sraudit/properties/capture/rows/order.hpp>

#include <cmath>
#include <utility>

namespace sraudit {
namespace {

/// The keys that are the signed values.
constexpr std::size_t input_key = 1;
constexpr std::size_t result_key = 3;
/// A sorted part of the file shows in this many rows.
constexpr std::uint64_t part_rows = 1024;

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(1023 + std::clamp(exponent, -1022, 1023)) << 52);
}

}  // namespace

void RowOrder::Steps::add(const Keys& from, const Keys& to) {
  for (std::size_t key = 0; key < keys; ++key) {
    rises[key] += to[key] > from[key] ? 1.0 : 0.0;
    falls[key] += to[key] < from[key] ? 1.0 : 0.0;
  }
}

RowOrder::Steps& RowOrder::Steps::operator+=(const Steps& other) {
  for (std::size_t key = 0; key < keys; ++key) rises[key] += other.rises[key], falls[key] += other.falls[key];
  return *this;
}

bool RowOrder::Steps::is_sorted(double least, bool has_one_input) const {
  const auto fewer = [&](std::size_t key) { return std::min(rises.at(key), falls.at(key)); };
  for (std::size_t key = input_keys; key < keys; ++key) {
    const double more = std::max(rises.at(key), falls.at(key));
    if (more >= least && 4 * fewer(key) <= more && (has_one_input || fewer(key) < std::min(fewer(0), fewer(1))))
      return true;
  }
  return false;
}

void RowOrder::Runs::add(bool has_happened, double chance) {
  // Without branches, which random outcomes would defeat.
  const auto happened = static_cast<double>(static_cast<int>(has_happened));
  const std::array<double, 2> begins{last * (1 - happened), (1 - last) * happened};
  for (std::size_t kind = 0; kind < 2; ++kind) {
    squares[kind] += begins[kind] * errors[kind] * errors[kind];
    errors[kind] = errors[kind] * (1 - begins[kind]) + (happened - chance);
  }
  changes += begins[0] + begins[1];
  due_changes += chance + last_chance - 2 * chance * last_chance;
  variance += chance * (1 - chance);
  last = happened;
  last_chance = chance;
}

bool RowOrder::Runs::is_sorted() const {
  const double spread = std::min(squares[0] + errors[0] * errors[0], squares[1] + errors[1] * errors[1]);
  return changes < 0.75 * due_changes && spread < variance * (1.25 + 80 / (changes + 1));
}

void RowOrder::add(const RowDraw& draw) {
  const double v = static_cast<double>(draw.at.remainder) * power_of_two(-draw.at.dropped);
  const bool is_up = draw.outcome == Outcome::up;
  const std::array<bool, 3> is_turned{false, draw.in->negative, v <= 0.5};
  const std::array<double, 2> chances{draw.chance, 1 - draw.chance};
  for (std::size_t kind = 0; kind < runs_.size(); ++kind)
    runs_[kind].add(is_up != is_turned[kind], chances[static_cast<std::size_t>(is_turned[kind])]);
  // Any rows of a sorted file are sorted, so of a long one some parts do, with the rows that follow one of their input.
  const std::uint64_t part = rows_++ / part_rows;
  const std::pair own(draw.lower, draw.at.remainder);
  if (std::exchange(last_input_, own) == own || part < 512 || part % 16 == 0) add_steps(draw, v);
}

void RowOrder::add_steps(const RowDraw& draw, double v) {
  const Stretch& in = *draw.in;
  const double sign = in.negative ? -1 : 1;
  const double up = draw.outcome == Outcome::up ? 1 : 0;
  const Dyadic lower = to_.dyadic(draw.lower);
  const double gap = power_of_two(to_.gap_exponent(in.exponent));
  const double floor = static_cast<double>(lower.significand) * power_of_two(lower.exponent);
  const double x = floor + v * gap;
  const double y = floor + up * gap;
  const double error = up - v;
  const double relative = error * gap / x;
  const Keys own{x,
                 sign * x,
                 y,
                 sign * y,
                 error,
                 sign * error,
                 error * gap,
                 sign * error * gap,
                 std::abs(error) * gap,
                 relative,
                 std::abs(relative),
                 std::abs(error),
                 up,
                 sign * (up - 0.5)};

  if (steps_++ > 0) recent_.add(last_, own);
  tie_length_ = own[input_key] == last_[input_key] ? tie_length_ + 1 : 0;
  if (tie_length_ > 0) {
    ++ties_;
    longest_tie_ = std::max(longest_tie_, tie_length_);
    tied_.add(last_, own);
  }
  returns_ += own[result_key] == earlier_result_ ? 1 : 0;
  earlier_result_ = own[result_key] == last_[result_key] ? earlier_result_ : last_[result_key];
  last_ = own;
  if (steps_ % part_rows != 0) return;
  has_sorted_part_ = has_sorted_part_ || recent_.is_sorted(part_rows / 16.0);
  all_ += recent_;
  recent_ = {};
}

bool RowOrder::follows_results() const {
  Steps all = all_;
  all += recent_;
  // Rows of one result are together, and not because their inputs are in order.
  const double changes = all.rises[result_key] + all.falls[result_key];
  const bool is_grouped = 4 * changes < static_cast<double>(steps_) && 16 * returns_ < changes &&
                          8 * std::min(all.rises[0], all.falls[0]) > changes;
  // The few rows that have the input of the row before them by chance tell nothing, and do no harm.
  const bool has_ties = ties_ > rows_ / 64 || longest_tie_ >= 16;
  return has_sorted_part_ || all.is_sorted(1) || is_grouped || tied_.is_sorted(has_ties ? 1 : 64, true) ||
         std::ranges::any_of(runs_, &Runs::is_sorted);
}

}  // namespace sraudit
