#pragma once

#include <sraudit/properties/quantiser/blocks/findings.hpp>
#include <sraudit/properties/quantiser/blocks/forms.hpp>

/// What only quantisers are checked for. Each function adds its findings and facts to the block verdicts.
namespace sraudit::quantiser {

/// Makes calls of many lengths between canaries. Returns false when results are left unwritten.
bool test_arrays(const BlockProber& prober, BlockVerdicts& verdicts);

/// Judges scales and results in short calls and in a long one. It is for a kernel that has had none wrong so far.
void test_lengths(const BlockProber& prober, BlockVerdicts& verdicts);

/// The same in the longest call. Under the pin all scales are alike, so one that belongs to a far block shows only
/// here.
void test_longest_call(const BlockProber& prober, BlockVerdicts& verdicts);

/// Judges scales and results in real matrices and in last partial blocks, where the kernel takes those. With
/// `has_strays` it has wrong results in plain calls too, so a few more say nothing of a shape.
void test_geometry(const BlockProber& prober, bool has_strays, BlockVerdicts& verdicts);

struct Fault {
  CheckId id;
  Finding finding;
};

/// The first check that has a finding, with that.
std::optional<Fault> first_of(BlockVerdicts& found);

/// What to say of a fault that only one kind of call has.
struct Blame {
  Cause cause;
  /// As in "a call of 64 elements".
  std::string call;
  std::string fix;
  std::string accept;
};

/// Enters a fault of those blocks in an odd call of `size` elements: as one of `batch` if the usual calls lack it.
void blame_call(const BlockProber& prober, std::span<const BlockInputs> trials, std::size_t size, Fault fault,
                const Blame& blame, BlockVerdicts& verdicts);

/// Every known rule's scale is within a factor of 4 above amax / largest and 2 below. One past these misfits its block.
inline constexpr Real most_oversized = 8;
inline constexpr Real most_undersized = 2.01L;

/// No floor that a kernel puts under its scales may be higher.
inline constexpr Real highest_floor = 0x1p-16L;

/// What a kernel may do to keep tiny blocks from dividing by 0.
struct ScaleFloor {
  /// Up to this scale, one that is too large for its block may be a floor.
  Real scale = 0;
  /// The most that it may add to amax times the tensor scale. It is 0 unless tiny blocks show a floor of its own.
  Real epsilon = 0;
};

ScaleFloor floor_of_scales(const BlockProber& prober, std::span<const BlockTally> tallies);

/// Whether a scaling is valid, and neither far too large nor far too small for the block.
bool could_be_own(const BlockProber& prober, const BlockInputs& trial, const Scaling& scaling,
                  const ScaleFloor& floor = {highest_floor});

/// Scales that are invalid, that do not suit their block or that belong to another. Returns whether they can be
/// matched to their blocks.
bool judge_scales(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts);

/// Names the scale rule, and judges a declared one and the clipping. `binade` is the draws on `plan_binade`.
void judge_scale_rule(const BlockProber& prober, std::span<const BlockTally> tallies,
                      std::span<const BlockTally> binade, BlockVerdicts& verdicts);

/// The same for blocks with a zero point, which follow no named rule.
void judge_clipped_ends(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts);

/// How a block can be lost at an end of the scale's range. No declaration of clipping accepts these.
enum class Loss { underflow, overflow, saturation, small_tensor_scale };

std::optional<Loss> loss_of(const BlockProber& prober, Real amax, const Scaling& scaling);
void judge_losses(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts);
/// States the largest inputs between which scales suit their blocks. It bisects from the draws on `plan_wide`.
void describe_range(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts);

/// Results that are those of other elements of their block. Returns whether they are in order.
bool judge_order(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts);
/// Names the other scaling, if there is one, under which wrong results are right. Returns false when it holds under the
/// pin too. It comes before `judge_elements`.
bool judge_convention(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts);
/// Results that no draw should give under the scale that came with them.
void judge_elements(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts);
/// Names the rounded sum behind integers that move, in the draws on `plan_integers`. It comes before `judge_elements`.
void judge_integers(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts);
inline constexpr std::string_view floor_first =
    "in place of floor(value + uniform), take the floor first, and add 1 when the draw is below what that dropped";
void judge_special_blocks(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts);

/// Searches the tallies and deeper draws for a wrong probability, and tests it on fresh ones. It adds its own tallies.
void test_probabilities(const BlockProber& prober, std::vector<BlockTally>& tallies, BlockVerdicts& verdicts);
/// The mean error across one gap, for a kernel that has no unit pin.
void test_gap_mean(const BlockProber& prober, BlockVerdicts& verdicts);

/// Dependence between the positions of a block and between blocks, and positions that are not fair.
void test_block_draws(const BlockProber& prober, BlockVerdicts& verdicts);
/// The same, and dependence between calls, under other scalings than the pin's. It is for a kernel that has none there.
void test_draws_elsewhere(const BlockProber& prober, BlockVerdicts& verdicts);
/// Dependence between the two outputs of a call, or of near seeds.
void test_outputs(const BlockProber& prober, BlockVerdicts& verdicts);

}  // namespace sraudit::quantiser
