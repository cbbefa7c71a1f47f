#pragma once

#include <sraudit/properties/options.hpp>

namespace sraudit {

/// The values of a format that a range holds. Without a range they are all, NaN and infinity too.
class RankRange {
 public:
  RankRange(Format format, const std::optional<MagnitudeRange>& range);

  bool is_empty() const { return least > most; }
  bool holds(Rank rank) const { return rank >= least && rank <= most; }
  bool holds_code(Code code) const;
  /// The code itself if it is held, and otherwise the nearer end with its sign.
  Code nearest(Code code) const;
  /// The same, but a finite value keeps its fraction and moves by whole binades where it can.
  Code folded(Code code) const;

  Rank least = 0;
  Rank most = ~Rank{0};

 private:
  Format format_;
  bool is_bounded_;
};

/// What both hold.
std::optional<MagnitudeRange> common_range(const std::optional<MagnitudeRange>& one,
                                           const std::optional<MagnitudeRange>& other);

/// "--range" or "--range2".
std::string range_option(std::size_t operand);
/// As its option takes it: "2^-6:448".
std::string range_words(const MagnitudeRange& range);
/// "0.5 <= |x| <= 448", for each range that the contract has.
std::string ranges_in_words(const Contract& contract, bool has_given_scale);

}  // namespace sraudit
