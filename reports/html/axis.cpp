#include <sraudit/reports/html/axis.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <cmath>

namespace sraudit::detail {
namespace {

std::string raised(int exponent) { return fmt::format("^{}{}", exponent < 0 ? "−" : "", std::abs(exponent)); }

}  // namespace

std::string number_label(double value, int digits) {
  std::string text = fmt::format("{:.{}g}", std::abs(value), digits);
  if (const std::size_t e = text.find('e'); e != std::string::npos) {
    const std::string power = "10" + raised(std::stoi(text.substr(e + 1)));
    text = text.starts_with("1e") ? power : text.substr(0, e) + "·" + power;
  }
  return value < 0 ? "−" + text : text;
}

bool Axis::can_show(double value) const { return std::abs(value) < 1e300 && (!is_log_ || value > 0); }

void Axis::include(double value) {
  if (!can_show(value)) return;
  const double place = is_log_ ? std::log2(value) : value;
  low_ = std::min(low_, place);
  high_ = std::max(high_, place);
  is_whole_ = is_whole_ && value == std::round(value);
  // Data that start on a power of two, or end on one, are read in powers of two.
  if (place == low_ || place == high_) is_dyadic_ = low_ == std::round(low_) || high_ == std::round(high_);
}

void Axis::close(double margin) {
  if (low_ > high_) low_ = high_ = 0;
  is_whole_ = is_whole_ && high_ - low_ > 2;
  const double least = std::max(std::abs(low_) * 1e-12, 1e-290);
  const double extra = high_ - low_ > least   ? margin * (high_ - low_)
                       : is_log_ || low_ == 0 ? 1
                                              : std::abs(low_) / 2 + least;
  low_ -= extra;
  high_ += extra;
}

double Axis::share(double value) const {
  return can_show(value) ? std::clamp(((is_log_ ? std::log2(value) : value) - low_) / (high_ - low_), 0.0, 1.0) : 0;
}

std::vector<Tick> Axis::log_ticks(int wanted) const {
  const double base = is_dyadic_ || high_ - low_ < 8 ? 2 : 10;
  const double first = low_ / std::log2(base);
  const double last = high_ / std::log2(base);
  const int step = std::max(1, static_cast<int>(std::ceil((last - first) / (wanted + 1))));
  const bool is_plain = low_ > -1 && high_ < 11;
  std::vector<Tick> ticks;
  for (int power = static_cast<int>(std::ceil(first / step)) * step; power <= last; power += step) {
    const double value = std::pow(base, power);
    ticks.push_back({value, is_plain || power == 0 ? number_label(value, 4) : number_label(base) + raised(power)});
  }
  return ticks;
}

std::vector<Tick> Axis::ticks(int wanted) const {
  if (is_log_) return log_ticks(wanted);
  const double rough = (high_ - low_) / wanted;
  const double unit = std::pow(10, std::floor(std::log10(rough)));
  double step = unit * (rough / unit > 7.1 ? 10 : rough / unit > 3.2 ? 5 : rough / unit > 1.45 ? 2 : 1);
  if (is_whole_) step = std::max(step, 1.0);
  const double largest = std::max(std::abs(low_), std::abs(high_));
  const int digits = std::max(5, static_cast<int>(std::log10(largest / step)) + 2);
  if (digits > 7 && wanted > 3) return ticks(3);
  std::vector<Tick> ticks;
  const double first = std::ceil(low_ / step - 1e-9);
  for (int i = 0; i <= 2 * wanted && first + i <= high_ / step + 1e-9; ++i)
    ticks.push_back({(first + i) * step, number_label((first + i) * step, digits)});
  return ticks;
}

}  // namespace sraudit::detail
