#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <sraudit/properties/capture/rows/row.hpp>

namespace sraudit {

/// The words that a capture has for each input. All of them give its probability; fewer only bound it, as they may have
/// been chosen in any way.
class CapturedWords {
 public:
  /// `sharers` such tables divide the memory.
  CapturedWords(CastCases& cases, std::size_t sharers);

  /// Returns false for an input and word that came before, and fails `batch` if their result was another.
  bool add(const RoundedRow& seen);
  /// Enters the counts in the ledger, unless they contradict each other.
  void finish();

  /// The inputs that have every word, and whether there are others.
  std::uint64_t complete() const { return complete_; }
  bool has_incomplete() const { return has_incomplete_ || unkept_ > 0; }
  /// The rows that there was no room for, and whether those that were kept look like a run through all words.
  std::uint64_t unkept() const { return unkept_; }
  bool is_dense() const { return is_dense_; }

  bool has_repeats() const { return has_repeats_; }
  bool has_mirrors() const { return has_mirrors_; }
  bool has_gaps() const { return has_gaps_; }

 private:
  /// An input, and a word without its low six bits.
  using Key = std::pair<Code, std::uint64_t>;
  struct Hash {
    std::size_t operator()(const Key& key) const { return mix(key.first) + key.second; }
  };
  /// A bit for each of 64 words. A stray result sets both.
  struct Block {
    std::uint64_t down = 0;
    std::uint64_t up = 0;

    std::uint64_t seen() const { return down | up; }
  };

  /// Sums over the counted inputs of a gap.
  struct GapSums {
    std::uint64_t inputs = 0;
    std::uint64_t places = 0;
    std::uint64_t ups = 0;
  };

  /// Judges the inputs that have every word, and forgets them. At the end it judges the others too.
  void retire(bool is_last);
  /// Unless every word of its inputs would fit: stops the table growing, and keeps only the inputs that came more than
  /// once and a few others.
  void thin_out();
  void count(const Probe& probe, std::uint64_t ups, bool astray);
  void bound(const Probe& probe, std::uint64_t ups, std::uint64_t words);

  CastCases& cases_;
  Locator locate_;
  int bits_;
  bool is_declared_;
  double share_of_word_;
  /// The greatest doubt of a row. From the first blurred one on, counts only bound a probability.
  std::optional<double> doubt_;
  std::size_t room_;
  std::size_t sparse_room_;
  std::uint64_t words_ = 0;
  boost::unordered_flat_map<Key, Block, Hash> blocks_;
  bool is_full_ = false;
  /// By stretch and index: counted inputs that wait for their mirror, and gaps that wait for more inputs.
  boost::unordered_flat_map<Key, std::uint64_t, Hash> unmirrored_;
  boost::unordered_flat_map<Key, GapSums, Hash> gaps_;
  /// For each stretch, the worst error that some of an input's words prove.
  std::map<std::size_t, Measurement> bounds_;

  std::uint64_t complete_ = 0;
  std::uint64_t unkept_ = 0;
  bool has_incomplete_ = false;
  bool is_dense_ = false;
  bool has_repeats_ = false;
  bool has_mirrors_ = false;
  bool has_gaps_ = false;
};

}  // namespace sraudit
