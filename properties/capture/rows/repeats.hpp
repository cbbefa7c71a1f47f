#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <sraudit/properties/capture/rows/row.hpp>

namespace sraudit {

/// How far a capture's rows repeat.
struct Repeats {
  /// The most times that a row may be there. It divides the exponent of a tail bound (Janson, 2004).
  double most = 1;
  /// How many times the rows that repeat are mostly there, or 0 where none are known to.
  std::uint64_t usual = 0;
  /// The inputs repeat with their results. Otherwise rows of one input that share draws look the same.
  bool is_of_inputs = false;
};

/// Finds copies among rows that nothing tells apart, such as those of a log that was written several times. A frozen
/// generator gives the same rows. Rounding that is not stochastic does not: its repeated results follow a rule.
class RowRepeats {
 public:
  /// The outcome must not be stray. Copies agree in the input and in `origin`, a hash of the further columns.
  void add(const Row& row, std::uint64_t origin, const RowDraw& draw);
  /// Rows that do not repeat are said to with a chance of about e^log_level.
  Repeats judge(bool is_sorted, double log_level) const;

 private:
  /// Rows that agree in all but their results.
  struct Alike {
    std::uint32_t rows = 0;
    std::uint32_t ups = 0;
    float chance = 0;
    bool is_negative = false;
    bool is_odd = false;
  };

  /// Sets of like rows, by the octave of their size, and how often all of a set have one result.
  class Unanimity {
   public:
    void add(const Alike& set);
    void enter(Repeats& repeats, double log_level) const;

   private:
    /// A rule leaves one of these out: up, down, to plus and minus infinity, to odd and even, to the farther neighbor.
    /// The last is any result.
    static constexpr std::size_t kinds = 8;
    struct Octave {
      std::uint64_t sets = 0;
      std::array<std::uint64_t, kinds> seen{};
      std::array<double, kinds> due{};
      std::uint32_t largest = 0;
      /// The size that most have, if more than half do (Boyer and Moore).
      std::uint32_t usual = 0;
      std::uint64_t lead = 0;
    };
    std::array<Octave, 33> octaves_;
  };

  /// Counts under those hashes that lie below a limit, which falls as the room runs out. So order changes nothing.
  template <class Count>
  struct HashSample {
    std::uint64_t limit;
    boost::unordered_flat_map<std::uint64_t, Count> counts;

    Count* find(std::uint64_t hash);
  };

  void add_to_window(std::uint64_t row, bool is_up, bool is_far);
  void enter_common_factor(Repeats& repeats, double log_level) const;

  HashSample<Alike> sets_{~std::uint64_t{0}};

  /// The like rows that have just come one after the other, and the earlier such runs.
  std::uint64_t run_key_ = 0;
  Alike run_;
  Unanimity runs_;

  /// The last rows, with whether each changed the outcome and went to the farther neighbor in their low two bits.
  static constexpr std::size_t window = 256;
  std::array<std::uint64_t, window> last_{};
  std::uint64_t rows_ = 0;
  std::uint64_t window_hash_ = 0;
  std::uint64_t changes_ = 0;
  std::uint64_t far_ = 0;
  bool was_up_ = false;
  HashSample<std::uint32_t> windows_{~std::uint64_t{0} / 32};

  /// An input of each of the first origins, and whether one of them has another too.
  boost::unordered_flat_map<std::uint64_t, Code> first_inputs_;
  bool has_varied_origin_ = false;
};

}  // namespace sraudit
