#include <sraudit/properties/capture/plan_writer.hpp>

#include <utility>

namespace sraudit {
namespace {

constexpr std::size_t ordinary_call = 4096;

}  // namespace

PlanWriter::PlanWriter(const Signature& signature, Random& random, std::uint64_t reserved, std::uint64_t budget,
                       Take take)
    : random_(random),
      seeds_(random, signature.randomness.bits),
      has_seed_(signature.randomness.has_seed()),
      has_words_(signature.randomness.has_words()),
      lanes_(signature.shape.lanes),
      usable_bits_(low_mask(signature.randomness.bits) & ~reserved),
      budget_(budget / lanes_ * lanes_),
      limit_(budget_),
      take_(std::move(take)) {}

void PlanWriter::put(Code x, std::uint64_t word, std::uint64_t seed, std::uint64_t offset) {
  if (left() == 0) return;
  rows_.push_back({.x = x,
                   .word = word & usable_bits_,
                   .seed = seed,
                   .offset = offset,
                   .call = calls_,
                   .index = has_words_ ? written_ : rows_.size()});
  ++written_;
  if (has_words_ && rows_.size() == ordinary_call) flush();
}

void PlanWriter::flush() {
  if (rows_.empty()) return;
  take_(rows_);
  rows_.clear();
  calls_ += has_words_ ? 0 : 1;
}

void PlanWriter::call(Code x, std::uint64_t length, std::uint64_t seed, std::uint64_t offset) {
  for (std::uint64_t i = 0; i < length; ++i) put(x, 0, seed, offset);
  flush();
}

void PlanWriter::group(Code x, std::uint64_t word) {
  for (std::uint64_t slot = 0; slot < lanes_; ++slot) put(x, word, 0, 0);
}

void PlanWriter::group(std::span<const Code> x, std::uint64_t word) {
  for (const Code one : x) put(one, word, 0, 0);
}

void PlanWriter::draws(std::uint64_t rows, const std::function<Code()>& next, bool has_corners) {
  rows = std::min(rows, left());
  if (has_words_) {
    for (std::uint64_t group = 0; group < rows / lanes_; ++group) {
      const std::uint64_t kind = has_corners ? random_.below(8) : 2;
      const std::uint64_t word = kind < 2 ? 0 - kind : random_.next();
      for (std::uint64_t slot = 0; slot < lanes_; ++slot) put(next(), word, 0, 0);
    }
    return;
  }
  for (std::uint64_t first = 0; first < rows; first += ordinary_call) {
    const std::uint64_t seed = fresh_seed();
    for (std::uint64_t i = first; i < std::min<std::uint64_t>(first + ordinary_call, rows); ++i)
      put(next(), 0, seed, 0);
    flush();
  }
}

void PlanWriter::draws(std::uint64_t rows, std::vector<Code> inputs, bool has_corners) {
  if (inputs.empty()) return;
  std::size_t turn = 0;
  const auto next = [&] {
    if (turn == 0) shuffle(inputs);
    return inputs[std::exchange(turn, (turn + 1) % inputs.size())];
  };
  draws(rows, next, has_corners);
}

}  // namespace sraudit
