#pragma once

#include <functional>
#include <sraudit/properties/capture/dependence/bets.hpp>
#include <sraudit/properties/capture/dependence/copies.hpp>
#include <sraudit/properties/capture/dependence/heaps.hpp>

namespace sraudit {

/// Judges `lanes`, `streams` and, without words, `batch`, from the seed, call and index of a capture's rows.
/// The rows that there is room for are tested together at the end. The later ones are tested a window at a time: as
/// they pass while they come in the order of their calls and indices, and otherwise from a temporary file.
class CaptureDependence {
 public:
  CaptureDependence(const Signature& signature, RowColumns columns);
  /// For rows whose places are not known. It takes the capture as one call of hidden draws, so give each row its number
  /// as its index, and no call, seed or offset. It tests only distances between rows.
  static CaptureDependence of_file_order(Signature signature, RowColumns columns);

  void add(const Row& row, const RowDraw& draw, bool is_fresh, CastCases& cases);

  struct Verdicts {
    /// Of the checks that the rows touch.
    std::map<CheckId, Status> statuses;
    /// Whether the rows may still be taken as independent draws with one probability for each input.
    bool allows_pooling = true;
    std::vector<std::string> notes;
    /// The log of the p-value of the first finding of `lanes`, if that is of pairs of rows. A wrong group of rows that
    /// lie together gives such a finding too.
    std::optional<double> log_p_of_pairs;

    Status& touch(CheckId id) { return statuses[id]; }
  };
  /// Whether the words of rows with that slot, region and probability look drawn.
  using IsDraw = std::function<bool(int, Region, double)>;
  /// `slack` widens the tolerance. With `is_sorted`, the order of the rows follows their results.
  Verdicts judge(CastCases& cases, const IsDraw& is_draw, double slack, bool is_sorted);

 private:
  CaptureDependence(Signature signature, RowColumns columns, std::size_t room);

  /// An outcome so unlikely that two side by side tell much. These are kept from all rows.
  struct Rarity {
    /// The octave of its probability, twice, and 1 if it is going down.
    std::size_t kind;
    std::uint64_t call;
    std::uint64_t index;
    Code x;
    std::uint64_t line;

    auto operator<=>(const Rarity&) const = default;
  };
  struct RareKind {
    std::uint64_t rows = 0;
    double likeliest = 0;
  };

  void add_to_window(const Row& row, Outcome outcome, CastCases& cases);
  void add_to_heaps(const Row& row, Outcome outcome);
  void test_window(CastCases& cases);
  void test_heaps(CastCases& cases);
  void judge_copies(CastCases& cases, const Residuals& residuals, double tolerance, Verdicts& verdicts) const;
  void add_if_rare(const Row& row, Outcome outcome, double chance);

  double tolerance_of(const CastCases& cases, double slack) const;
  Residuals residuals_of(const CapturedCalls& calls, const CastCases& cases, const IsDraw& is_draw,
                         double tolerance) const;
  /// May change the residuals.
  void settle_bets(const CapturedCalls& calls, Residuals& residuals, const CastCases& cases, double tolerance,
                   double log_level, Verdicts& verdicts) const;
  void tell_conflicts(const CapturedCalls& calls, const CastCases& cases, Verdicts& verdicts) const;
  std::optional<Finding> judge_rarities(CastCases& cases, double tolerance);
  void tell_what_was_left_out(Verdicts& verdicts) const;

  Signature signature_;
  RowColumns columns_;
  std::size_t room_;
  std::uint64_t rows_ = 0;
  bool is_file_order_ = false;
  CapturedCalls calls_;
  std::vector<Rarity> rarities_;
  std::array<RareKind, 32> rare_kinds_;
  bool has_blurs_ = false;
  double doubt_ = 0;

  std::unique_ptr<CapturedRuns> runs_;

  /// Whether the rows past the room are tested, and whether all have come in order so far.
  bool takes_windows_;
  bool is_in_order_ = true;
  /// From the first row out of order on, or from the very first if that came within the room.
  std::unique_ptr<RowHeaps> heaps_;
  bool are_all_in_heaps_ = false;
  Row last_row_;
  std::optional<CapturedCalls> window_;
  std::uint64_t windows_ = 0;
  /// The log of the share of alpha that all windows divide.
  double windows_level_ = 0;
  Verdicts of_windows_;
};

}  // namespace sraudit
