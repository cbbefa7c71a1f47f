#pragma once

#include <sraudit/properties/block_findings.hpp>

/// What only quantisers are checked for. Each function adds its findings and facts to the dossier.
namespace sraudit::quantiser {

/// Makes calls of many lengths between canaries. Returns false when results are left unwritten.
bool test_arrays(const Bench& bench, Dossier& dossier);

/// Judges scales and results in short calls and in a long one. It is for a kernel that has had none wrong so far.
void test_lengths(const Bench& bench, Dossier& dossier);

/// Every known rule's scale is within a factor of 4 above amax / largest and 2 below. One past these misfits its block.
inline constexpr Real most_oversized = 8;
inline constexpr Real most_undersized = 2.01L;

/// What a kernel may do to keep tiny blocks from dividing by 0.
struct ScaleFloor {
  /// Up to this scale, one that is too large for its block may be a floor.
  Real scale = 0;
  /// The most that it may add to amax times the tensor scale. It is 0 unless tiny blocks show a floor of its own.
  Real epsilon = 0;
};

ScaleFloor floor_of_scales(const Bench& bench, std::span<const Tally> tallies);

/// Scales that are invalid, that do not suit their block or that belong to another. Returns whether they can be
/// matched to their blocks.
bool judge_scales(const Bench& bench, std::span<const Tally> tallies, Dossier& dossier);

/// Names the scale rule, and judges a declared one and the clipping. `binade` is the draws on `plan_binade`.
void judge_scale_rule(const Bench& bench, std::span<const Tally> tallies, std::span<const Tally> binade,
                      Dossier& dossier);

/// How a block can be lost at an end of the scale's range. No declaration of clipping accepts these.
enum class Loss { underflow, overflow, saturation };

std::optional<Loss> loss_of(const Bench& bench, Real amax, const Scaling& scaling);
void judge_losses(const Bench& bench, std::span<const Tally> tallies, Dossier& dossier);
/// States the largest inputs between which scales suit their blocks. It bisects from the draws on `plan_wide`.
void describe_range(const Bench& bench, std::span<const Tally> tallies, Dossier& dossier);

/// Results that are those of other elements of their block. Returns whether they are in order.
bool judge_order(const Bench& bench, std::span<const Tally> tallies, Dossier& dossier);
/// Names the other scaling, if there is one, under which wrong results are right. Returns false when it holds under the
/// pin too. It comes before `judge_elements`.
bool judge_convention(const Bench& bench, std::span<const Tally> tallies, Dossier& dossier);
/// Results that no draw should give under the scale that came with them.
void judge_elements(const Bench& bench, std::span<const Tally> tallies, Dossier& dossier);
/// Names the rounded sum behind integers that move, in the draws on `plan_integers`. It comes before `judge_elements`.
void judge_integers(const Bench& bench, std::span<const Tally> tallies, Dossier& dossier);
inline constexpr std::string_view floor_first =
    "in place of floor(value + uniform), take the floor first, and add 1 when the draw is below what that dropped";
void judge_special_blocks(const Bench& bench, std::span<const Tally> tallies, Dossier& dossier);

/// Searches the tallies and deeper draws for a wrong probability, and tests it on fresh ones. It adds its own tallies.
void test_probabilities(const Bench& bench, std::vector<Tally>& tallies, Dossier& dossier);
/// The mean error across one gap, for a kernel that has no unit pin.
void test_gap_mean(const Bench& bench, Dossier& dossier);

/// Dependence between the positions of a block and between blocks, and positions that are not fair.
void test_block_draws(const Bench& bench, Dossier& dossier);
/// The same, and dependence between calls, under other scalings than the pin's. It is for a kernel that has none there.
void test_draws_elsewhere(const Bench& bench, Dossier& dossier);
/// Dependence between the two outputs of a call, or of near seeds.
void test_outputs(const Bench& bench, Dossier& dossier);

}  // namespace sraudit::quantiser
