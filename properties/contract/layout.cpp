#include <sraudit/properties/contract/layout.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <set>
#include <span>
#include <sraudit/oracle/input_error.hpp>
#include <sstream>

namespace sraudit {
namespace {

/// Bits as fields, such as "23:16+7:0", each running down by one.
std::string fields_text(std::span<const int> order) {
  std::string text;
  for (std::size_t first = 0, end = 1; first < order.size(); first = end++) {
    while (end < order.size() && order[end] == order[end - 1] - 1) ++end;
    text += fmt::format("{}{}", first == 0 ? "" : "+", order[first]);
    if (end - first > 1) text += fmt::format(":{}", order[end - 1]);
  }
  return text;
}

bool take_suffix(std::string_view& text, std::string_view suffix) {
  const bool found = text.ends_with(suffix);
  if (found) text.remove_suffix(suffix.size());
  return found;
}

}  // namespace

int Layout::Lfsr::degree() const { return static_cast<int>(std::bit_width(polynomial >> 1)); }

std::uint64_t Layout::Lfsr::advanced(std::uint64_t word) const {
  const int bits = degree();
  std::uint64_t state = word & low_mask(bits);
  for (int step = 0; step < steps; ++step) state = state << 1 ^ (state >> (bits - 1)) * polynomial;
  return (word & ~low_mask(bits)) | state;
}

std::uint64_t Layout::Lfsr::rewound(std::uint64_t word) const {
  const std::uint64_t mask = low_mask(degree());
  std::uint64_t state = word & mask;
  for (int step = 0; step < steps; ++step) state = (state ^ (state & 1) * polynomial) >> 1;
  return (word & ~mask) | state;
}

Layout::Lfsr Layout::Lfsr::take(std::string_view& text, int word_bits) {
  constexpr std::string_view marker = "-lfsr:";
  constexpr int most_steps = 1024;
  const std::size_t start = text.find(marker);
  if (start == std::string_view::npos) return {};
  std::istringstream numbers{std::string(text.substr(start + marker.size()))};
  Lfsr lfsr;
  char colon = 0;
  require((numbers >> std::hex >> lfsr.polynomial >> colon >> std::dec >> lfsr.steps) && colon == ':' &&
              numbers.eof() && lfsr.polynomial % 2 == 1 && lfsr.degree() >= 1 && lfsr.degree() <= word_bits &&
              lfsr.steps >= 0 && lfsr.steps <= most_steps,
          fmt::format("--layout {} must end in an odd polynomial of degree 1 to {} and at most {} steps, as in "
                      "-lfsr:0x1000000c5:7",
                      text, word_bits, most_steps));
  text = text.substr(0, start);
  return lfsr;
}

Layout::Layout(int word_bits, std::vector<int> order, std::uint64_t flip)
    : word_bits_(word_bits),
      bits_(static_cast<int>(order.size())),
      order_(std::move(order)),
      unused_(low_mask(word_bits)) {
  for (const int bit : order_) unused_ &= ~(std::uint64_t{1} << bit);
  flip_ = flip & low_mask(word_bits) & ~unused_;
  if (std::ranges::adjacent_find(order_, [](int one, int next) { return next != one - 1; }) == order_.end()) {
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
  const Lfsr lfsr = Lfsr::take(place, word_bits);
  const bool inverted = take_suffix(place, "-inverted");
  const bool reversed = take_suffix(place, "-reversed");
  std::istringstream fields{place == "low"    ? fmt::format("{}:0", bits - 1)
                            : place == "high" ? fmt::format("{}:{}", word_bits - 1, word_bits - bits)
                                              : std::string(place)};
  std::vector<int> order;
  for (std::string field; std::getline(fields, field, '+');) {
    std::istringstream ends(field);
    int high = 0;
    int low = 0;
    char colon = 0;
    if (!(ends >> high >> colon >> low) || colon != ':' || !ends.eof() || high > 64 || low < -64) {
      throw InputError(fmt::format(
          "unknown --layout '{}': use low, high or fields such as 23:8 or 23:16+7:0, then -reversed or -inverted",
          text));
    }
    for (int bit = high; bit >= low; --bit) order.push_back(bit);
  }
  const std::set<int> distinct(order.begin(), order.end());
  if (std::ssize(order) != bits || std::ssize(distinct) != bits || *distinct.begin() < 0 ||
      *distinct.rbegin() >= word_bits) {
    throw InputError(
        fmt::format("--layout {} must name the {} bits of --expect within a word of {} bits", text, bits, word_bits));
  }
  if (reversed) std::ranges::reverse(order);
  Layout layout(word_bits, std::move(order), inverted ? low_mask(word_bits) : 0);
  if (lfsr.steps > 0) layout.lfsr_ = lfsr;
  return layout;
}

Layout Layout::declared(const Contract& contract, int word_bits, bool negative) {
  const Layout layout = parse(contract.layout, word_bits, contract.expect->bits);
  return negative && contract.expect->on_signed_values ? layout.inverted() : layout;
}

int Layout::width() const {
  return std::max(static_cast<int>(std::bit_width(low_mask(word_bits_) & ~unused_)), lfsr_.degree());
}

std::uint64_t Layout::integer(std::uint64_t word) const {
  if (lfsr_.steps > 0) word = lfsr_.advanced(word);
  if (shift_ >= 0) return (word ^ flip_) >> shift_ & largest();
  std::uint64_t r = 0;
  for (const int bit : order_) r = r << 1 | ((word ^ flip_) >> bit & 1);
  return r;
}

Layout Layout::inverted() const {
  if (is_table()) return {word_bits_, {table_.rbegin(), table_.rend()}};
  Layout other(word_bits_, order_, ~flip_);
  other.lfsr_ = lfsr_;
  return other;
}

std::string Layout::describe(int used) const {
  if (!table_.empty()) return "a scramble of the whole word";
  used = std::clamp(used, 1, bits_);
  std::vector<int> order(order_.begin(), order_.begin() + used);
  std::uint64_t mask = 0;
  for (const int bit : order) mask |= std::uint64_t{1} << bit;
  const std::string forward = fields_text(order);
  std::ranges::reverse(order);
  const std::string backward = fields_text(order);
  std::string text = backward.size() < forward.size() || (used == 2 && order[0] == order[1] + 1)
                         ? fmt::format("bits[{}], reversed", backward)
                         : fmt::format("bits[{}]", forward);
  if (lfsr_.steps > 0) text += fmt::format(" after {} step(s) of the LFSR {:#x}", lfsr_.steps, lfsr_.polynomial);
  if ((flip_ & mask) == mask) return text + ", going up on small draws";
  return (flip_ & mask) == 0 ? text : fmt::format("{}, xored with {:#x}", text, flip_ & mask);
}

}  // namespace sraudit
