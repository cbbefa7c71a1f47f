#pragma once

#include <sraudit/properties/capture/dependence/dependence.hpp>
#include <sraudit/properties/capture/probability/coarse.hpp>
#include <sraudit/properties/capture/probability/counts.hpp>
#include <sraudit/properties/capture/probability/draws.hpp>
#include <sraudit/properties/capture/rows/blur.hpp>
#include <sraudit/properties/capture/rows/layouts.hpp>
#include <sraudit/properties/capture/rows/repeats.hpp>
#include <sraudit/properties/capture/rows/reuse.hpp>

namespace sraudit {

/// Judges the rows of one slot of a word, which are all rows without lanes, against one reading of the contract.
class SlotJudge {
 public:
  /// The contract's flush must not be `detect`. `sharers` judges divide the memory.
  SlotJudge(const Signature& signature, const Options& options, RowColumns columns, std::size_t sharers);

  /// With words, the freshness is worked out here. `number` is the row's place in the capture, from 0.
  RowDraw add(const Row& row, std::uint64_t number, Freshness freshness, const Blur& blur);

  /// How many stretches have a row that the contract rules out.
  std::size_t faults() const;
  /// The bits of the word that are declared to decide its results, or that every plain kernel which gives its rows
  /// uses.
  std::uint64_t used_bits() const;
  /// Call it after the last row, with what all rows show of their order and their copies. It frees the memory that the
  /// counts take, and looks for a wrong group.
  void close(bool is_sorted, const Repeats& repeats);
  const std::optional<RowGroups::Wrong>& wrong_group() const { return wrong_group_; }
  bool is_draw(Region region, double chance) const {
    return (trust_.bounding >> WordSpread::group_of(region, chance) & 1) != 0;
  }
  double slack() const { return trust_.slack; }
  Part finish(const CaptureDependence::Verdicts& dependence);

  CastCases cases;

 private:
  RowDraw judge(const Row& row, std::uint64_t number, const Probe& probe, Freshness freshness, const Doubt& doubt);
  void judge_probability(bool allows_pooling);
  std::string why_unproven(const std::optional<RuledOut>& bound) const;
  void name_the_rule(bool from_draws);
  void name_a_misplaced_row(Result& result) const;
  void touch(CheckId id) { touched_.at(static_cast<std::size_t>(id)) = true; }

  Locator locate_;
  std::size_t sharers_;
  bool has_words_;
  bool is_declared_;
  std::vector<bool> is_in_scope_;
  /// A flag for each stretch with rows that were judged, and for each with such rows to round.
  std::vector<bool> is_judged_;
  std::vector<bool> is_seen_;
  std::array<bool, all_checks.size()> touched_{};

  /// Each from the first row that needs it.
  std::optional<BlurScreen> screen_;
  std::unique_ptr<CoarseRows> coarse_;
  CapturedWords counts_;
  DrawCounts draws_;
  std::optional<RowGroups> groups_;
  std::optional<RowGroups::Wrong> wrong_group_;
  WordSpread spread_;
  /// The same for the step from each word to the next. Words that count, or are sorted, are even only in large groups.
  WordSpread steps_;
  std::uint64_t last_word_ = 0;
  /// Within the normal range, and below it.
  std::array<WordModels, 2> models_;
  /// The deterministic modes that all of that many rows follow.
  std::vector<const Behaviour*> modes_;
  std::uint64_t mode_rows_ = 0;
  DrawCounts::Trust trust_;
  /// How many times the rows that repeat are there, or 0.
  std::uint64_t copies_ = 0;

  std::uint64_t rows_ = 0;
  std::uint64_t rounded_ = 0;
  std::uint64_t strays_ = 0;
  std::uint64_t reused_ = 0;
  std::uint64_t skipped_ = 0;
  /// Some input's probability is no multiple of what one word adds, to the tolerance.
  bool is_word_too_narrow_ = false;
  bool is_sampled_ = false;
  /// Rows of different inputs share a seed.
  bool has_rivals_ = false;
};

}  // namespace sraudit
