#include <sraudit/properties/run/simd.hpp>

#include <algorithm>
#include <bit>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sraudit/properties/run/simd.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sraudit::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// No wider than 64 bytes, so that a mask fits a word.
template <class T>
using Tag = hn::CappedTag<T, 64 / sizeof(T)>;

template <class T>
void fill_as(T* HWY_RESTRICT data, std::size_t size, std::uint64_t first, std::uint64_t step) {
  const Tag<T> d;
  const std::size_t lanes = hn::Lanes(d);
  auto values = hn::Set(d, static_cast<T>(first));
  std::size_t i = 0;
  if (step != 0 && size >= lanes) {
    for (; i < lanes; ++i) data[i] = static_cast<T>(first + i * step);
    values = hn::LoadU(d, data);
  }
  const auto stride = hn::Set(d, static_cast<T>(lanes * step));
  HWY_UNROLL(4)
  for (; i + lanes <= size; i += lanes) {
    values = hn::Add(values, stride);
    hn::StoreU(values, d, data + i);
  }
  for (; i < size; ++i) data[i] = static_cast<T>(first + i * step);
}

template <class T>
std::size_t count_as(const T* data, std::size_t size, std::uint64_t value) {
  const Tag<T> d;
  const auto wanted = hn::Set(d, static_cast<T>(value));
  std::size_t found = 0;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= size; i += hn::Lanes(d)) found += hn::CountTrue(d, hn::Eq(hn::LoadU(d, data + i), wanted));
  return found + std::count(data + i, data + size, static_cast<T>(value));
}

template <class T>
std::size_t run_length_as(const T* data, std::size_t size) {
  const Tag<T> d;
  const auto first = hn::Set(d, data[0]);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= size; i += hn::Lanes(d)) {
    const auto differs = hn::Not(hn::Eq(hn::LoadU(d, data + i), first));
    if (!hn::AllFalse(d, differs)) return i + hn::FindFirstTrue(d, differs);
  }
  while (i < size && data[i] == data[0]) ++i;
  return i;
}

template <class T>
bool all_match_as(const T* y, const T* offsets, std::size_t size, std::uint64_t one, std::uint64_t other) {
  const Tag<T> d;
  const auto first = hn::Set(d, static_cast<T>(one));
  const auto second = hn::Set(d, static_cast<T>(other));
  const std::size_t whole = size - size % hn::Lanes(d);
  auto wrong = hn::Zero(d);
  if (one == other) {
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < whole; i += hn::Lanes(d)) {
      wrong = hn::Or(wrong, hn::Xor(hn::Sub(hn::LoadU(d, y + i), first), hn::LoadU(d, offsets + i)));
    }
  } else {
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < whole; i += hn::Lanes(d)) {
      const auto base = hn::Sub(hn::LoadU(d, y + i), hn::LoadU(d, offsets + i));
      wrong = hn::Or(wrong, hn::IfThenZeroElse(hn::Eq(base, first), hn::Xor(base, second)));
    }
  }
  bool right = hn::AllTrue(d, hn::Eq(wrong, hn::Zero(d)));
  for (std::size_t i = whole; i < size; ++i) {
    const auto base = static_cast<T>(y[i] - offsets[i]);
    right = right && (base == static_cast<T>(one) || base == static_cast<T>(other));
  }
  return right;
}

template <class T>
bool tally_as(const T* y, const T* counted, const T* other, T* HWY_RESTRICT counts, std::size_t size) {
  const Tag<T> d;
  const std::size_t whole = size - size % hn::Lanes(d);
  const auto one = hn::Set(d, 1);
  auto wrong = hn::Zero(d);
  HWY_UNROLL(4)
  for (std::size_t i = 0; i < whole; i += hn::Lanes(d)) {
    const auto results = hn::LoadU(d, y + i);
    const auto hit = hn::Eq(results, hn::LoadU(d, counted + i));
    const auto before = hn::LoadU(d, counts + i);
    hn::StoreU(hn::IfThenElse(hit, hn::Add(before, one), before), d, counts + i);
    wrong = hn::Or(wrong, hn::IfThenZeroElse(hit, hn::Xor(results, hn::LoadU(d, other + i))));
  }
  bool right = hn::AllTrue(d, hn::Eq(wrong, hn::Zero(d)));
  for (std::size_t i = whole; i < size; ++i) {
    if (y[i] == counted[i]) ++counts[i];
    right = right && (y[i] == counted[i] || y[i] == other[i]);
  }
  return right;
}

// The compiler vectorises this for each instruction set, and knows best how to mix two widths.
template <class T, class Limit>
bool all_chosen_as(const T* y, const T* above, const T* below, const Limit* limits, std::uint64_t value,
                   std::size_t size) {
  T wrong = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const T high = above[i];
    const T low = below[i];
    wrong |= static_cast<T>(y[i] ^ (static_cast<Limit>(value) > limits[i] ? high : low));
  }
  return wrong == 0;
}

template <class T>
void mark_as(const T* data, std::size_t size, std::uint64_t value, std::uint64_t* bits) {
  static_assert(std::endian::native == std::endian::little);
  const Tag<T> d;
  const auto wanted = hn::Set(d, static_cast<T>(value));
  std::fill_n(bits, (size + 63) / 64, 0);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= size; i += hn::Lanes(d)) {
    std::uint64_t mask = 0;
    hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, data + i), wanted), reinterpret_cast<std::uint8_t*>(&mask));
    bits[i / 64] |= mask << i % 64;
  }
  for (; i < size; ++i) bits[i / 64] |= std::uint64_t{data[i] == static_cast<T>(value)} << i % 64;
}

// A lambda would not inherit the instruction set, so the width is chosen by a macro.
#undef SRAUDIT_BY_WIDTH
#define SRAUDIT_BY_WIDTH(width, expression) \
  if ((width) == 1) {                       \
    using T = std::uint8_t;                 \
    return expression;                      \
  }                                         \
  if ((width) == 2) {                       \
    using T = std::uint16_t;                \
    return expression;                      \
  }                                         \
  if ((width) == 4) {                       \
    using T = std::uint32_t;                \
    return expression;                      \
  }                                         \
  using T = std::uint64_t;                  \
  return expression

void fill(Column column, std::size_t size, std::uint64_t first, std::uint64_t step) {
  SRAUDIT_BY_WIDTH(column.width, fill_as(column.as<T>(), size, first, step));
}

std::size_t count(Column column, std::size_t size, std::uint64_t value) {
  SRAUDIT_BY_WIDTH(column.width, count_as(column.as<T>(), size, value));
}

std::size_t run_length(Column column, std::size_t size) {
  SRAUDIT_BY_WIDTH(column.width, run_length_as(column.as<T>(), size));
}

bool all_match(Column y, Column offsets, std::size_t size, std::uint64_t one, std::uint64_t other) {
  SRAUDIT_BY_WIDTH(y.width, all_match_as(y.as<T>(), offsets.as<T>(), size, one, other));
}

bool tally(Column y, Column counted, Column other, Column counts, std::size_t size) {
  SRAUDIT_BY_WIDTH(y.width, tally_as(y.as<T>(), counted.as<T>(), other.as<T>(), counts.as<T>(), size));
}

template <class Limit>
bool all_chosen_by(Column y, Column above, Column below, const Limit* limits, std::uint64_t value, std::size_t size) {
  SRAUDIT_BY_WIDTH(y.width, all_chosen_as(y.as<T>(), above.as<T>(), below.as<T>(), limits, value, size));
}

bool all_chosen(Column y, Column above, Column below, Column limits, std::uint64_t value, std::size_t size) {
  return limits.width == 2 ? all_chosen_by(y, above, below, limits.as<std::uint16_t>(), value, size)
                           : all_chosen_by(y, above, below, limits.as<std::uint32_t>(), value, size);
}

void mark(Column column, std::size_t size, std::uint64_t value, std::uint64_t* bits) {
  SRAUDIT_BY_WIDTH(column.width, mark_as(column.as<T>(), size, value, bits));
}

std::uint64_t common_bits(const std::uint64_t* left, const std::uint64_t* mask, const std::uint64_t* right, int shift,
                          std::size_t words) {
  std::uint64_t found = 0;
  for (std::size_t i = 0; i < words; ++i) {
    found += __builtin_popcountll(left[i] & mask[i] & (right[i] >> shift | right[i + 1] << 1 << (63 - shift)));
  }
  return found;
}

const char* target() { return hwy::TargetName(HWY_TARGET); }

}  // namespace
}  // namespace sraudit::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sraudit::simd {

HWY_EXPORT(fill);
HWY_EXPORT(count);
HWY_EXPORT(run_length);
HWY_EXPORT(all_match);
HWY_EXPORT(tally);
HWY_EXPORT(all_chosen);
HWY_EXPORT(mark);
HWY_EXPORT(common_bits);
HWY_EXPORT(target);

void fill(Column column, std::size_t size, std::uint64_t first, std::uint64_t step) {
  HWY_DYNAMIC_DISPATCH(fill)(column, size, first, step);
}

std::size_t count(Column column, std::size_t size, std::uint64_t value) {
  return HWY_DYNAMIC_DISPATCH(count)(column, size, value);
}

std::size_t run_length(Column column, std::size_t size) { return HWY_DYNAMIC_DISPATCH(run_length)(column, size); }

bool all_match(Column y, Column offsets, std::size_t size, std::uint64_t one, std::uint64_t other) {
  return HWY_DYNAMIC_DISPATCH(all_match)(y, offsets, size, one, other);
}

bool tally(Column y, Column counted, Column other, Column counts, std::size_t size) {
  return HWY_DYNAMIC_DISPATCH(tally)(y, counted, other, counts, size);
}

bool all_chosen(Column y, Column above, Column below, Column limits, std::uint64_t value, std::size_t size) {
  return HWY_DYNAMIC_DISPATCH(all_chosen)(y, above, below, limits, value, size);
}

void mark(Column column, std::size_t size, std::uint64_t value, std::uint64_t* bits) {
  HWY_DYNAMIC_DISPATCH(mark)(column, size, value, bits);
}

std::uint64_t common_bits(const std::uint64_t* left, const std::uint64_t* mask, const std::uint64_t* right, int shift,
                          std::size_t words) {
  return HWY_DYNAMIC_DISPATCH(common_bits)(left, mask, right, shift, words);
}

std::string_view target() { return HWY_DYNAMIC_DISPATCH(target)(); }

}  // namespace sraudit::simd
#endif
