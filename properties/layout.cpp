#include <sraudit/properties/layout.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <cstdio>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

/// Whether each of the first `count` bits lies `step` from the one before.
bool steps_by(const std::vector<int>& order, int count, int step) {
  for (int i = 1; i < count; ++i) {
    if (order[i] != order[i - 1] + step) return false;
  }
  return true;
}

bool take_suffix(std::string_view& text, std::string_view suffix) {
  const bool found = text.ends_with(suffix);
  if (found) text.remove_suffix(suffix.size());
  return found;
}

}  // namespace

Layout::Layout(int word_bits, std::vector<int> order, std::uint64_t flip)
    : word_bits_(word_bits),
      bits_(static_cast<int>(order.size())),
      order_(std::move(order)),
      unused_(low_mask(word_bits)) {
  for (const int bit : order_) unused_ &= ~(std::uint64_t{1} << bit);
  flip_ = flip & low_mask(word_bits) & ~unused_;
  if (steps_by(order_, bits_, -1)) {
    shift_ = order_.back();
    return;
  }
  spread_.resize((bits_ + 7) / 8);
  for (int bit = 0; bit < bits_; ++bit) {
    for (std::uint64_t byte = 0; byte < 256; ++byte)
      spread_[bit / 8][byte] |= (byte >> bit % 8 & 1) << order_[bits_ - 1 - bit];
  }
}

Layout::Layout(int word_bits, std::vector<std::uint64_t> table)
    : word_bits_(word_bits), bits_(word_bits), table_(std::move(table)) {}

Layout Layout::field(int word_bits, int high, int low, std::uint64_t flip) {
  std::vector<int> order{high};
  while (order.back() != low) order.push_back(order.back() + (high < low ? 1 : -1));
  return {word_bits, std::move(order), flip};
}

Layout Layout::parse(std::string_view text, int word_bits, int bits) {
  std::string_view place = text;
  const bool inverted = take_suffix(place, "-inverted");
  const bool reversed = take_suffix(place, "-reversed");
  int high = place == "low" ? bits - 1 : word_bits - 1;
  int low = high - bits + 1;
  int length = 0;
  if (place != "low" && place != "high" &&
      (std::sscanf(std::string(place).c_str(), "%2d:%2d%n", &high, &low, &length) != 2 ||
       length != std::ssize(place))) {
    throw InputError(
        fmt::format("unknown --layout '{}': use low, high or a field such as 23:8, then -reversed or -inverted", text));
  }
  if (low < 0 || high >= word_bits || high - low + 1 != bits) {
    throw InputError(
        fmt::format("--layout {} must name the {} bits of --expect within a word of {} bits", text, bits, word_bits));
  }
  return field(word_bits, reversed ? low : high, reversed ? high : low, inverted ? low_mask(word_bits) : 0);
}

Layout Layout::declared(const Contract& contract, int word_bits, bool negative) {
  const Layout layout = parse(contract.layout, word_bits, contract.expect->bits);
  return negative && contract.expect->on_signed_values ? layout.inverted() : layout;
}

std::uint64_t Layout::integer(std::uint64_t word) const {
  if (shift_ >= 0) return (word ^ flip_) >> shift_ & largest();
  std::uint64_t r = 0;
  for (const int bit : order_) r = r << 1 | ((word ^ flip_) >> bit & 1);
  return r;
}

Layout Layout::inverted() const {
  if (table_.empty()) return {word_bits_, order_, ~flip_};
  return {word_bits_, {table_.rbegin(), table_.rend()}};
}

std::string Layout::describe(int used) const {
  if (!table_.empty()) return "a scramble of the whole word";
  used = std::clamp(used, 1, bits_);
  std::string list;
  std::uint64_t mask = 0;
  for (int i = 0; i < used; ++i) {
    list += fmt::format("{}{}", i == 0 ? "" : ",", order_[i]);
    mask |= std::uint64_t{1} << order_[i];
  }
  std::string text = fmt::format("bits[{}]", list);
  if (used > 1 && steps_by(order_, used, -1)) text = fmt::format("bits[{}:{}]", order_[0], order_[used - 1]);
  if (used > 1 && steps_by(order_, used, 1)) text = fmt::format("bits[{}:{}], reversed", order_[used - 1], order_[0]);
  if ((flip_ & mask) == mask) return text + ", going up on small draws";
  return (flip_ & mask) == 0 ? text : fmt::format("{}, xored with {:#x}", text, flip_ & mask);
}

}  // namespace sraudit
