#pragma once

#include <bit>
#include <sraudit/adapters/device/interface.hpp>

#ifdef __CUDACC__
#define SRAUDIT_DEVICE __device__ __forceinline__
#define SRAUDIT_NVCC_PRAGMA(text) _Pragma(text)
#else
#define SRAUDIT_DEVICE
#define SRAUDIT_NVCC_PRAGMA(text)
#endif

namespace sraudit::device {

/// One input with one slice of words: the work of one GPU thread. It is plain C++, so that it can be tested on a CPU.
/// `Round` names the unsigned types X, Word and Y, and has `static Y round(X, Word)`.
template <class Round>
class Lane {
 public:
  SRAUDIT_DEVICE Lane(const Launch& launch, std::uint32_t lane)
      : launch_(launch),
        word_(static_cast<Word>(launch.first_word + (std::uint64_t{lane / launch.inputs} << launch.slice_bits))),
        left_(1U << launch.slice_bits) {
    const std::uint64_t input = lane % launch.inputs;
    const Position at{(launch.offset + input) & low_mask(launch.dropped), launch.dropped};
    x_ = static_cast<X>(launch.x + input * launch.x_step);
    known_ = down_ = static_cast<Y>(launch.down + shift_down(launch.offset + input, at.dropped) * launch.gap_step);
    up_ = at.remainder == 0 ? down_ : static_cast<Y>(down_ + launch.gap_step);
    if (launch.has_layout) count_ = static_cast<std::uint64_t>(launch.layout.rule.count(at));
  }

  /// Runs every word once, and returns the tally. `unusual_cases` is written only if there are any.
  SRAUDIT_DEVICE std::uint32_t run(UnusualCases& unusual_cases) {
    constexpr int group = 16;
    left_ < group ? run_in_groups<1>() : run_in_groups<group>();
    if (!odd_.first.seen() && !odd_.swapped.seen()) return ups_;
    unusual_cases = odd_;
    return ups_ | has_unusual_cases;
  }

 private:
  using X = typename Round::X;
  using Word = typename Round::Word;
  using Y = typename Round::Y;
  /// A result, as wide as a register.
  using Held = decltype(Y{} + 0U);

  template <int group>
  SRAUDIT_DEVICE void run_in_groups() {
    if (launch_.has_layout) {
      for (Word headroom = headroom_of(word_); left_ > 0 && !odd_.swapped.seen();) run_group<group, true>(headroom);
    }
    for (Word unused = 0; left_ > 0;) run_group<group, false>(unused);
  }

  /// The inner loop. It branches once for a group of words, and only on a result that may be news.
  template <int group, bool by_layout>
  SRAUDIT_DEVICE void run_group(Word& headroom) {
    std::array<Held, group> y;
    bool usual = true;
    SRAUDIT_NVCC_PRAGMA("unroll")
    for (int i = 0; i < group; ++i) {
      y[i] = Round::round(x_, word_ + i);
      if (y[i] == up_) ++ups_;
      if constexpr (by_layout) {
        usual &= y[i] == (headroom < count_ ? up_ : known_);
        headroom ^= step_after(i + 1 < group ? i : word_ + i);
      } else {
        usual &= y[i] == up_ || y[i] == known_;
      }
    }
    if (!usual) {
      // A rolled loop over a copy leaves the registers and the predicates to the loop above.
      std::array<Held, group> copy;
      SRAUDIT_NVCC_PRAGMA("unroll")
      for (int i = 0; i < group; ++i) copy[i] = y[i];
      SRAUDIT_NVCC_PRAGMA("unroll 1")
      for (int i = 0; i < group; ++i) look_closer<by_layout>(word_ + i, copy[i]);
    }
    word_ += group;
    left_ -= group;
  }

  template <bool by_layout>
  SRAUDIT_DEVICE void look_closer(Word word, Held y) {
    const Case seen{word, y};
    const bool neighbor = y == down_ || y == up_;
    if (by_layout && !odd_.swapped.seen()) {
      const bool goes_up = headroom_of(word) < count_;
      if (neighbor && y != (goes_up ? up_ : down_)) odd_.swapped = seen;
      if (!neighbor && goes_up && !odd_.missed.seen()) odd_.missed = seen;
    }
    if (y != up_) known_ = y;
    if (neighbor) return;
    if (!odd_.first.seen()) odd_.first = odd_.least = odd_.greatest = seen;
    if (precedes(y, static_cast<Held>(odd_.least.y))) odd_.least = seen;
    if (precedes(static_cast<Held>(odd_.greatest.y), y)) odd_.greatest = seen;
  }

  SRAUDIT_DEVICE bool precedes(Held one, Held other) const {
    const auto sign = static_cast<Held>(launch_.sign);
    return (one | sign) == (other | sign) ? one < other : (one | sign) < (other | sign);
  }

  /// What the headroom changes by from this word to the next.
  SRAUDIT_DEVICE Word step_after(Word word) const {
    return static_cast<Word>(launch_.layout.steps[trailing_ones(word)]);
  }

  /// Counting up to a word takes step k an odd number of times just where its Gray code has bit k set.
  SRAUDIT_DEVICE Word headroom_of(Word word) const {
    auto headroom = static_cast<Word>(launch_.layout.headroom);
    for (Word gray = word ^ word >> 1; gray != 0; gray &= gray - 1) headroom ^= step_after(gray - 1);
    return headroom;
  }

  static SRAUDIT_DEVICE int trailing_ones(Word word) {
#ifdef __CUDA_ARCH__
    return __popcll(word & ~(word + 1));
#else
    return std::countr_one(word);
#endif
  }

  const Launch& launch_;
  Word word_;
  std::uint32_t left_;
  std::uint32_t ups_ = 0;
  X x_;
  Held down_;
  Held up_;
  /// The last result that was not `up_`. Seeing it again is no news, so a lane of NaNs runs at full speed.
  Held known_;
  std::uint64_t count_ = 0;
  UnusualCases odd_;
};

}  // namespace sraudit::device
