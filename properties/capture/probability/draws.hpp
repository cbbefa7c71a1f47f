#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <sraudit/properties/capture/probability/groups.hpp>
#include <sraudit/properties/capture/rows/layouts.hpp>
#include <sraudit/properties/capture/rows/reuse.hpp>

namespace sraudit {

/// How often a capture's rows go up: for each input, and for pools of inputs with like probabilities.
class DrawCounts {
 public:
  /// A pass needs the bias bounded by this many gaps.
  static constexpr double passing_bound = 0x1p-6;

  /// `sharers` such tables divide the memory.
  DrawCounts(CastCases& cases, std::size_t sharers);

  /// The outcome must not be stray.
  void add(const RoundedRow& seen, Freshness freshness);

  /// Which rows may be taken as draws, each as a bit for a group of WordSpread.
  struct Trust {
    unsigned bounding = ~0U;
    unsigned refuting = ~0U;
    /// Added to the tolerance.
    double slack = 0;
    /// How many times a row may be there, and how many times it is in the bound.
    double most_copies = 1;
    double usual_copies = 1;

    /// The models are those of the normal range, and of below it.
    static Trust of_words(const WordSpread& spread, const std::array<WordModels, 2>& models,
                          const Reference& reference);
  };

  struct Verdicts {
    /// What the draws bound the bias by. Empty if too many rows are no draws.
    std::optional<RuledOut> bound;
    /// Whether there were draws enough to judge those checks.
    bool has_mirrors = false;
    bool has_gaps = false;
  };
  /// Tests the probabilities, and enters what fails in the cases. `group` is one that has failed already: it is named
  /// unless a pool here is further off.
  Verdicts judge(const Trust& trust, const std::optional<RowGroups::Wrong>& group);
  /// Only the part of that which tests pools of inputs.
  void test_pools(const Trust& trust, const std::optional<RowGroups::Wrong>& group = {});

  /// Keeps, for each region, the behaviours under which the draws are likeliest. Returns whether it did so for the
  /// normal range.
  bool narrow();

  /// Fails `streams`, and returns true, if the outcomes are a function of the input that no rounding mode is.
  bool blame_the_input_alone();

 private:
  struct UpCounts {
    std::uint64_t draws = 0;
    std::uint64_t ups = 0;
    /// The sum of the reference's probabilities, and how far it may be off.
    double due = 0;
    double doubt = 0;

    void add(const RoundedRow& seen) {
      ++draws, ups += seen.is_up() ? 1 : 0, due += seen.chance, doubt += seen.doubt.chance;
    }
    double mean_doubt() const { return doubt / static_cast<double>(draws); }
    UpCounts& operator+=(const UpCounts& other);
    double error() const { return (static_cast<double>(ups) - due) / static_cast<double>(draws); }
    stats::Interval error_interval(double log_level) const;
  };
  /// Rows that are independent of each other, and all rows.
  struct Pool {
    UpCounts fresh;
    UpCounts all;
    Code x = 0;
    std::uint64_t line = 0;

    Pool& operator+=(const Pool& other);
  };
  /// An input's rows that reuse another input's randomness are a sample of their own.
  struct Input {
    Pool pool;
    UpCounts reusing;

    const UpCounts& larger() const { return reusing.draws > pool.fresh.draws ? reusing : pool.fresh; }
  };
  /// A stretch, a range of probabilities, and the parity of the gap.
  struct Place {
    std::uint32_t stretch;
    std::uint16_t bin;
    std::uint16_t parity;
  };

  /// The log of the p-value, or 0 where all rows together do not bear it out.
  static double log_p(const UpCounts& sample, const UpCounts& all, double tolerance);
  bool is_trusted(unsigned groups, std::size_t stretch, double chance) const;
  Measurement measure(const Probe& probe, const UpCounts& sample, double log_level) const;

  void test_inputs(const Trust& trust, Verdicts& verdicts);
  bool test_gaps(const Trust& trust);
  std::optional<RuledOut> bound(const Trust& trust);

  CastCases& cases_;
  Locator locate_;
  double tolerance_;
  std::size_t room_;
  bool is_full_ = false;
  bool has_blurs_ = false;
  std::uint64_t rows_ = 0;
  boost::unordered_flat_map<Code, Input> inputs_;
  boost::unordered_flat_map<std::uint64_t, Pool> pools_;
  /// For each stretch of whole gaps, its rows by the first eight bits of their place in the gap.
  std::vector<std::vector<std::uint32_t>> places_;
};

}  // namespace sraudit
