#pragma once

#include <functional>
#include <sraudit/properties/capture_calls.hpp>

namespace sraudit {

/// Judges `lanes`, `streams` and, without words, `batch`, from the seed, call and index of a capture's rows.
class CaptureDependence {
 public:
  CaptureDependence(Signature signature, RowColumns columns);

  /// A stray outcome stands for any row that is no draw.
  void add(const Row& row, Outcome outcome, double chance, bool is_fresh);

  struct Verdicts {
    /// Of the checks that the rows touch.
    std::map<CheckId, Status> statuses;
    /// Whether the rows may still be taken as independent draws with one probability for each input.
    bool allows_pooling = true;
    std::vector<std::string> notes;
  };
  /// is_draw(slot, region, chance) tells whether the words of such rows look drawn, and `slack` widens the tolerance.
  Verdicts judge(Session& session, const std::function<bool(int, Region, double)>& is_draw, double slack);

 private:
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

  std::optional<Finding> judge_rarities(Session& session, double tolerance);
  void tell_what_was_left_out(Verdicts& verdicts) const;

  Signature signature_;
  RowColumns columns_;
  CapturedCalls calls_;
  std::vector<Rarity> rarities_;
  std::array<RareKind, 32> rare_kinds_;
};

}  // namespace sraudit
