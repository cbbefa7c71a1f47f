#pragma once

#include <sraudit/properties/sampling/sampler.hpp>

namespace sraudit {

/// Scores at which a cell is worth confirming, needs no more search, and is beyond chance.
inline constexpr double suspicious_cell = 9;
inline constexpr double promoted_cell = 16;
inline constexpr double evident_cell = 30;

/// Where a smooth bias of most shapes is large, and outcomes still tell draws apart.
inline constexpr double pooled_position = 0.3125;

/// The one search for a wrong probability. It looks at cells as it likes, and fails a kernel only on fresh draws, at a
/// level from the false-alarm budget. Each kind of kernel chooses the cells, and keeps what is confirmed.
class Search {
 public:
  explicit Search(Prober& prober) : prober_(prober) {}
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;
  virtual ~Search() = default;

  /// Doubles the draws of cells that look wrong, for as long as they look more so each time. A real error's score
  /// doubles with its draws, and chance does not keep up. A `thrift` of 4 makes a quarter of the usual draws.
  void race(std::vector<Cell>& cells, std::uint64_t thrift = 1);
  /// Tests the three clearest of some suspects, until one is refuted. Returns whether one was.
  bool settle(std::vector<const Cell*> suspects);
  /// The same for cells of whole gaps, which need not be suspects.
  void settle_means(std::vector<Cell> gaps);
  /// Unless something was refuted already: tests one input of the home group on all the draws that the audit has made
  /// of it, and on more. Returns what that rules out.
  std::optional<RuledOut> test_pool();
  /// Where x was refuted, samples x and -x afresh. Returns the pairs that differ.
  std::vector<Asymmetry> compare_signs();

 protected:
  /// Tests a suspect on at most `most` fresh draws, which are returned if they refute it. `rate` is the score for each
  /// draw that the search saw. If they run out on a suspect that is `urgent`, that check is left open.
  struct Refutation {
    Cell fresh;
    Sample sample;
  };
  std::optional<Refutation> confirm(CheckId id, const Cell& suspect, double rate, std::uint64_t most, bool urgent);
  Measurement measurement(const Refutation& refuted) const;

  /// The cases that were refuted, each with the draws that did it, or none if it was counted.
  std::vector<Cell> refuted_;

 private:
  /// Keeps a refutation, and returns whether it stands.
  virtual bool keep(const Refutation& refuted) = 0;
  /// Runs every word of a case, and returns whether it is wrong. Empty if that cannot be done.
  virtual std::optional<bool> count(const Cell& /*suspect*/) { return std::nullopt; }
  /// Of equally clear suspects, the one with the least is the witness.
  virtual int intricacy(const Cell& cell) const = 0;

  /// These serve the cells of a CaseSet.
  virtual void draw_more(std::span<Cell> cells);
  virtual bool draw_afresh(Cell& cell, std::uint64_t count) { return draw_independent(prober_, cell, count); }
  virtual void leave_open(CheckId id, const Cell& cell);

  Prober& prober_;
};

}  // namespace sraudit
