#include <sraudit/properties/capture/rows/layouts.hpp>

#include <fmt/format.h>

namespace sraudit {
namespace {

bool meets(FiniteRule rule, const Reference& reference, int dropped, std::array<bool, 2> has_sign) {
  for (const bool negative : {false, true}) {
    for (int place = 0; place < dropped && has_sign.at(negative ? 1 : 0); ++place) {
      const std::uint64_t bit = std::uint64_t{1} << place;
      for (const std::uint64_t remainder : {bit, bit - 1, bit + 1, 3 * bit}) {
        const Position at{remainder & low_mask(dropped), dropped};
        const Fixed own = fixed_share(rule.on_magnitudes(negative).count(at), rule.bits);
        if (reference.tolerance.exceeded_by(own - reference.probability(negative, at))) return false;
      }
    }
  }
  return true;
}

}  // namespace

void WordModels::begin() {
  for (int top = as_dropped; top < word_bits_; ++top) {
    for (unsigned kind = 0; kind < 8; ++kind) {
      Order& order = orders_.emplace_back(Order{top, (kind & 4) != 0, (kind & 2) != 0, (kind & 1) != 0});
      for (int bits = 1; bits <= (top == as_dropped ? word_bits_ : top + 1); ++bits) {
        for (const Rule rule : all_rules) order.rules.push_back({rule, bits, order.on_signed_values});
      }
    }
  }
}

void WordModels::add(const RoundedRow& seen) {
  if (rows_++ == 0) begin();
  if (orders_.empty()) return;
  // A kernel must be able to give the result on the input that favours it most.
  const Doubt& doubt = seen.doubt;
  const std::optional<Position> input = !doubt.is_blurred ? seen.probe.at : seen.is_up() ? doubt.highest : doubt.lowest;
  if (!input) return;
  // Rows at the very ends of their gaps tell no orders apart, and a capture of nothing else is not worth the time.
  work_ += orders_.size();
  if (work_ > 8 * rows_ + (1 << 24)) return orders_.clear();

  const Position at = *input;
  const bool negative = seen.in.negative;
  const auto v = static_cast<std::uint64_t>(FiniteRule{Rule::fastest, 64}.count(at));
  middling_rows_ += (v >> 61) % 7 != 0 ? 1 : 0;
  most_dropped_ = std::max(most_dropped_, at.dropped);
  has_sign_.at(negative ? 1 : 0) = true;
  const std::uint64_t reversed = reverse_bits(seen.row.word, word_bits_);
  const std::uint64_t sign = 0 - static_cast<std::uint64_t>(negative);
  bool has_emptied = false;
  for (Order& order : orders_) {
    const int top = order.top == as_dropped ? std::min(at.dropped, word_bits_) - 1 : order.top;
    const std::uint64_t word = order.reversed ? reversed : seen.row.word;
    // Without branches, which random signs and outcomes would defeat.
    const std::uint64_t flip = (order.inverted ? ~std::uint64_t{0} : 0) ^ (order.on_signed_values ? sign : 0);
    const std::uint64_t draw = (word ^ flip) << (63 - top);
    // Rules of N bits agree with ideal SR unless the sum comes within 2^(1-N) of carrying or not.
    const std::uint64_t sum = v + draw;
    const bool carries = sum < draw;
    const int doubtful = carries == seen.is_up() ? std::countl_zero(sum ^ (static_cast<std::uint64_t>(carries) - 1)) + 1
                                                 : most_random_bits;
    if (order.rules.front().bits > doubtful) continue;
    const auto end = std::ranges::upper_bound(order.rules, doubtful, {}, &FiniteRule::bits);
    const auto errs = [&](FiniteRule rule) {
      return ((rule.on_magnitudes(negative).count(at) + (draw >> (64 - rule.bits))) >> rule.bits != 0) != seen.is_up();
    };
    order.rules.erase(std::remove_if(order.rules.begin(), end, errs), end);
    has_emptied = has_emptied || order.rules.empty();
  }
  if (has_emptied) std::erase_if(orders_, [](const Order& order) { return order.rules.empty(); });
}

bool WordModels::has_right(const Reference& reference) const {
  return std::ranges::any_of(orders_, [&](const Order& order) {
    return std::ranges::any_of(
        order.rules, [&](FiniteRule rule) { return meets(rule, reference, std::min(most_dropped_, 64), has_sign_); });
  });
}

std::optional<std::string> WordModels::wrong(const Reference& reference) const {
  if (orders_.empty() || middling_rows_ < 128 || has_right(reference)) return std::nullopt;
  const FiniteRule rule = orders_.back().rules.front();
  return fmt::format("{} on {}", rule.name(), layout_of(orders_.back()).describe(rule.bits));
}

Layout WordModels::layout_of(const Order& order) const {
  const int top = order.top == as_dropped ? std::min(most_dropped_, word_bits_) - 1 : order.top;
  return Layout::field(word_bits_, order.reversed ? word_bits_ - 1 - top : top, order.reversed ? word_bits_ - 1 : 0,
                       order.inverted ? low_mask(word_bits_) : 0);
}

std::optional<WordModels::Fit> WordModels::settled() const {
  std::vector<const Order*> distinct;
  for (const Order& order : orders_) {
    // Rows of one sign cannot tell a rule on signed values from one on magnitudes, nor one bit from its reverse.
    const bool is_echo =
        (order.on_signed_values && !(has_sign_[0] && has_sign_[1])) || (order.reversed && order.rules.back().bits == 1);
    if (order.top != as_dropped && !is_echo) distinct.push_back(&order);
  }
  if (distinct.size() != 1 || middling_rows_ < 32) return std::nullopt;
  return Fit{layout_of(*distinct.front()), distinct.front()->rules};
}

}  // namespace sraudit
