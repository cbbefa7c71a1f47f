#include <sraudit/properties/capture/dependence/calls.hpp>

#include <sraudit/adapters/mix.hpp>

namespace sraudit {
namespace {

using Element = CapturedCalls::Element;

auto call_of(const Element& one) { return std::tie(one.call, one.seed, one.offset); }

constexpr auto precedes = [](const Element& one, const Element& other) {
  return std::tie(one.call, one.seed, one.offset, one.index, one.x) <
         std::tie(other.call, other.seed, other.offset, other.index, other.x);
};

bool differ(const Element& one, const Element& other) {
  return one.outcome != other.outcome && one.outcome != Outcome::stray && other.outcome != Outcome::stray;
}

}  // namespace

CapturedCalls::CapturedCalls(Randomness randomness, RowColumns columns, std::size_t room)
    : randomness_(randomness), columns_(columns), room_(room) {
  elements_.reserve(room_ + room_ / 4);
}

CapturedCalls::Element CapturedCalls::element_of(const Row& row, Outcome outcome) const {
  // The order of the rows may depend on their results, and a random one does not.
  const std::uint64_t index = columns_.index ? row.index : shuffles() ? mix(rows_ + 1) : 0;
  return Element{row.call, row.seed, row.offset, index, row.x, row.line & low_mask(56), outcome};
}

void CapturedCalls::add(const Element& element) {
  ++rows_;
  if (limit_ && !precedes(element, *limit_)) return sample(element);
  elements_.push_back(element);
  if (elements_.size() == elements_.capacity()) trim();
}

void CapturedCalls::trim() {
  if (elements_.size() <= room_) return;
  const auto last = elements_.begin() + static_cast<std::ptrdiff_t>(room_);
  if (!std::ranges::is_sorted(elements_, precedes)) std::ranges::nth_element(elements_, last, precedes);
  limit_ = *last;
  const auto is_later = [&](const Element& element) { return !precedes(element, *limit_); };
  later_.reserve(room_ / 4 + 1);
  for (const Element& element : elements_) {
    if (is_later(element)) sample(element);
  }
  std::erase_if(elements_, is_later);
}

/// Rows are taken or left in tiles of 4 calls by 1,024 indices, so that neighbors in both directions stay together.
bool CapturedCalls::is_in_sample(const Element& element) const {
  const std::uint64_t calls = columns_.call ? element.call / 4 : mix(element.seed / 4) + element.offset / 1024;
  return mix(mix(~calls) + (columns_.index ? element.index / 1024 : 0)) < sampled_below_;
}

void CapturedCalls::sample(const Element& element) {
  if (!is_in_sample(element)) return;
  later_.push_back(element);
  while (later_.size() > room_ / 4) {
    sampled_below_ = sampled_below_ / 4 * 3;
    std::erase_if(later_, [&](const Element& one) { return !is_in_sample(one); });
  }
}

std::optional<std::size_t> CapturedCalls::find(const Span& call, std::uint64_t index) const {
  const auto own = elements().subspan(call.first, call.size);
  const std::uint64_t place = call.is_dense ? index - own.front().index
                                            : std::ranges::lower_bound(own, index, {}, &Element::index) - own.begin();
  return place < call.size && own[place].index == index ? std::optional(call.first + place) : std::nullopt;
}

void CapturedCalls::assemble() {
  trim();
  sampled_ = later_.size();
  elements_.insert(elements_.end(), later_.begin(), later_.end());
  later_ = std::vector<Element>();
  if (!std::ranges::is_sorted(elements_, precedes)) std::ranges::sort(elements_, precedes);
  for (std::uint32_t first = 0, end = 0; first < elements_.size(); first = end) {
    bool collides = false;
    for (++end; end < elements_.size() && call_of(elements_[end]) == call_of(elements_[first]); ++end)
      collides = collides || elements_[end].index == elements_[end - 1].index;
    Span call{first, end - first};
    if (shuffles()) {
      for (std::uint32_t i = first; i < end; ++i) elements_[i].index = i - first;
    } else if (collides && !merge_copies(call)) {
      unplaced_ += columns_.index ? call.size : 0;
      continue;
    }
    call.is_dense = elements_[call.end() - 1].index - elements_[first].index == call.size - 1;
    calls_.push_back(call);
  }
  if (randomness_.has_seed()) drop_reused_seeds();
  if (!shuffles()) return;
  const auto is_long = [](const Span& call) { return call.size > 1; };
  std::ranges::copy_if(calls_, std::back_inserter(shuffled_calls_), is_long);
  std::erase_if(calls_, is_long);
}

bool CapturedCalls::merge_copies(Span& call) {
  if (randomness_.has_words() || !columns_.index) return false;
  const auto own = std::span(elements_).subspan(call.first, call.size);
  const std::size_t copies = std::ranges::upper_bound(own, own.front().index, {}, &Element::index) - own.begin();
  if (own.size() % copies != 0) return false;
  std::optional<Conflict> conflict;
  for (std::size_t i = 1; i < own.size(); ++i) {
    const bool is_copy = i % copies != 0;
    if (is_copy != (own[i].index == own[i - 1].index) || (is_copy && own[i].x != own[i - 1].x)) return false;
    if (is_copy && !conflict && differ(own[i - 1], own[i])) conflict = {own[i - 1], own[i]};
  }
  // Only a seed promises the same results again.
  has_repeats = has_repeats || randomness_.has_seed();
  if (conflict) {
    if (!unrepeated && randomness_.has_seed()) unrepeated = conflict;
    return false;
  }
  call.size /= static_cast<std::uint32_t>(copies);
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (i < call.size) own[i] = own[i * copies];
    if (i >= call.size) own[i].outcome = Outcome::stray;
  }
  return true;
}

void CapturedCalls::drop_reused_seeds() {
  const auto seed_of = [&](const Span& call) { return front(call).seed & low_mask(randomness_.bits); };
  const auto start_of = [&](const Span& call) { return front(call).offset + front(call).index; };
  const auto key = [&](const Span& call) { return std::tuple(seed_of(call), start_of(call), ~call.size, call.first); };
  std::ranges::sort(calls_, {}, key);
  std::vector<Span> kept;
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    const Span& call = calls_[i];
    const bool has_own_draws = kept.empty() || seed_of(kept.back()) != seed_of(call) ||
                               (randomness_.has_offset && (columns_.index || kept.back().size == 1) &&
                                start_of(call) > front(kept.back()).offset + elements_[kept.back().end() - 1].index);
    if (has_own_draws) {
      kept.push_back(call);
    } else if (columns_.index) {
      compare(kept.back(), call);
      if (calls_[i - 1].first != kept.back().first) compare(calls_[i - 1], call);
    }
  }
  std::ranges::sort(kept, {}, &Span::first);
  calls_ = std::move(kept);
}

void CapturedCalls::compare(const Span& kept, const Span& other) {
  if (front(kept).seed != front(other).seed) return;
  const auto own = elements().subspan(other.first, other.size);
  // Without an offset, only the very same call must give the same: a draw may depend on the length or the inputs.
  const bool is_cut = is_partial() && std::max(call_of(front(kept)), call_of(own.front())) >= call_of(*limit_);
  const bool is_same =
      front(kept).offset == own.front().offset && own.front().index == 0 && other.is_dense && !is_cut &&
      std::ranges::equal(elements().subspan(kept.first, kept.size), own,
                         [](const auto& a, const auto& b) { return a.index == b.index && a.x == b.x; });
  if (!is_same && !randomness_.has_offset) return;
  std::optional<Conflict>& conflict = is_same ? unrepeated : split;
  for (const Element& element : own) {
    const auto twin = find(kept, element.offset + element.index - front(kept).offset);
    if (!twin || elements_[*twin].x != element.x) continue;
    (is_same ? has_repeats : has_splits) = true;
    if (!conflict && differ(elements_[*twin], element)) conflict = {elements_[*twin], element};
  }
}

}  // namespace sraudit
