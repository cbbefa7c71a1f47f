#pragma once

#include <sraudit/properties/capture/rows/row.hpp>

namespace sraudit {

/// Puts a plan's inputs into calls, gives them their randomness, and stops at the budget.
class PlanWriter {
 public:
  using Take = std::function<void(std::span<const Row>)>;

  /// No word has any of the `reserved` bits.
  PlanWriter(const Signature& signature, Random& random, std::uint64_t reserved, std::uint64_t budget, Take take);

  /// The rows that the budget still allows.
  std::uint64_t left() const { return limit_ - written_; }
  std::uint64_t written() const { return written_; }
  /// Keeps some of the budget for the end, or with 0 gives it back.
  void hold_back(std::uint64_t rows) { limit_ = budget_ - std::min(rows, left()); }

  /// Without words: one call on one input.
  void call(Code x, std::uint64_t length, std::uint64_t seed, std::uint64_t offset = 0);
  /// With words: one word, on one input in every slot, or on one for each.
  void group(Code x, std::uint64_t word);
  void group(std::span<const Code> x, std::uint64_t word);

  /// That many rows with fresh randomness, in ordinary calls. With `has_corners`, some words are all zeros or all ones.
  void draws(std::uint64_t rows, const std::function<Code()>& next, bool has_corners = false);
  /// The same on inputs that take turns, in a new order each time.
  void draws(std::uint64_t rows, std::vector<Code> inputs, bool has_corners = false);

  /// Ends the call.
  void flush();

  std::uint64_t fresh_seed() { return has_seed_ ? seeds_.next() : 0; }

  /// The same on every machine, as the standard library's is not.
  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[random_.below(left)]);
  }

 private:
  void put(Code x, std::uint64_t word, std::uint64_t seed, std::uint64_t offset);

  Random& random_;
  Seeds seeds_;
  bool has_seed_;
  bool has_words_;
  std::uint64_t lanes_;
  std::uint64_t usable_bits_;
  std::uint64_t budget_;
  std::uint64_t limit_;
  Take take_;
  std::vector<Row> rows_;
  std::uint64_t written_ = 0;
  std::uint64_t calls_ = 0;
};

}  // namespace sraudit
