#pragma once

#include <sraudit/adapters/builtin/builtin.hpp>
#include <sraudit/adapters/mix.hpp>
#include <sraudit/oracle/rule.hpp>

/// The parts from which built-in kernels are put together: a stream of draws, and a way to round with one.
namespace sraudit::builtin {

/// An input, placed on the destination's grid.
struct Site {
  const Signature* signature = nullptr;
  Code x = 0;
  Decoded input;
  Location at;
  /// floor(v * 2^64).
  std::uint64_t v = 0;
  /// The two right results. They are equal where only one is right.
  Code down = 0;
  Code up = 0;
  /// For builtin:RULE:N, how many of its words go up.
  Wide count = 0;

  Site() = default;
  Site(const Signature& of, Code code);

  /// Becomes the site of another input. Within one gap, which is where a probe's next input mostly is, little changes.
  void move_to(const Signature& of, Code code) {
    const int dropped = at.position.dropped;
    const std::uint64_t remainder = code & low_mask(dropped);
    const bool is_in_gap = at.position.remainder != 0 && remainder != 0 && dropped <= of.from.fraction_bits &&
                           dropped < 64 && (x ^ code) >> dropped == 0 && of.from.sign == Sign::magnitude &&
                           of.from.nan == Nan::ieee && of.from.padding == 0;
    if (!is_in_gap) {
      *this = Site(of, code);
      return;
    }
    input.rank += code - x;
    x = code;
    at.position.remainder = remainder;
    v = remainder << (64 - dropped);
  }

  const Format& to() const { return signature->to; }
  bool in_range() const { return input.kind == Class::finite && at.floor < to().largest_rank(input.negative); }
  bool below_normal() const { return input.kind == Class::finite && at.floor < to().first_normal_rank(); }
  /// The result of that rank with the input's sign. Past the largest value it is infinity, NaN or the largest.
  Code result(Wide rank) const;
  /// A destination code in the form that the kernel returns.
  Code output(Code code) const;
  /// Without a branch, which a random outcome would defeat.
  Code pick(bool away) const { return down ^ ((down ^ up) & (0 - static_cast<Code>(away))); }
};

/// One element's randomness, and its place in the call.
struct Draw {
  std::uint64_t word;
  int bits;
  std::size_t index;
  std::size_t size;
  /// The rule of builtin:RULE:N.
  FiniteRule rule;

  /// The word as a fraction of 2^64.
  std::uint64_t uniform() const { return word << (64 - bits); }
};

/// What a seeded or hidden kernel makes its draws from.
struct Key {
  /// The seed, or a counter that goes up by one with each call.
  std::uint64_t seed;
  /// A hash of the seed, and a hash of the number of calls so far.
  std::uint64_t hashed;
  std::uint64_t fresh;
  /// Draws made so far in this call, for a stream that keeps count.
  std::uint64_t taken = 0;
};

/// Rounds every element of a call.
using Loop = void (*)(const Signature&, FiniteRule, const Call&, Key);

struct Recipe {
  BuiltinInfo info;
  Loop loop;
};

const std::vector<Recipe>& recipes();
/// The loop of builtin:RULE:N.
Loop rule_loop();

}  // namespace sraudit::builtin
