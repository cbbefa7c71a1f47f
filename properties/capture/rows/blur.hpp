#pragma once

#include <sraudit/properties/capture/rows/row.hpp>
#include <sraudit/properties/contract/conformance.hpp>

namespace sraudit {

/// Screens rows whose numbers were printed with too few digits. One that any input and result which print alike would
/// explain is no evidence against the kernel.
class BlurScreen {
 public:
  /// A row that leaves its probability open by more than this many gaps is set aside.
  static constexpr double most_doubt = 0x1p-6;

  explicit BlurScreen(const CastCases& cases);

  /// Empty for a row that tells nothing. Otherwise the row, whose y this may correct, is to be judged with that doubt.
  std::optional<Doubt> screen(Row& row, const Probe& probe, const Blur& blur);

  /// Leaves unresolved the checks that rows which were set aside may have broken, and takes those rows out of
  /// what a pass states. `rounded` rows were judged as having an input to round.
  void tell(CastCases& cases, std::uint64_t rounded) const;

 private:
  /// Returns false if more than one result prints as y does.
  bool settle_result(Row& row, Blur::Reach reach) const;
  /// Returns false unless just one of the input's neighbors prints as y does.
  bool settle_on_neighbor(Row& row, const Probe& probe, Blur::Reach reach) const;
  bool prints_alike(Code result, Code y, Blur::Reach reach) const;
  void set_aside(const Row& row);
  bool has_explanation(const Row& row, const Blur& blur) const;
  /// Empty where the inputs reach across too much of a gap to tell anything.
  std::optional<Doubt> doubt_of(const Probe& probe, Blur::Reach reach) const;

  const CastCases& cases_;
  Conformance conformance_;
  std::uint64_t set_aside_ = 0;
  /// The least and the greatest magnitude among their inputs.
  Rank least_ = ~Rank{0};
  Rank most_ = 0;
  /// For each check, the first row that breaks it as printed, and that has digits enough for this to be a surprise.
  std::map<CheckId, std::uint64_t> excused_lines_;
};

}  // namespace sraudit
