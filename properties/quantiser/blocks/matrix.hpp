#pragma once

#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/quantiser/blocks/tally.hpp>

/// Outcomes in the geometry of blocks, with every element at its true position. They are compared with each other and
/// never with the reference. A kernel that takes its bits is given independent words.
namespace sraudit::quantiser {

/// An input that is left to chance under the pin.
Code middling_input(const BlockProber& prober);
/// Throws ScaleMoved unless the first `size` elements of a call have one scale.
void require_one_scale(const BlockProber& prober, const Call& done, std::size_t size);
/// How a call wrote the input's result that is farther from zero.
Code upper_result(const BlockProber& prober, const Call& done, std::size_t size, Code x);

/// Enters the finding of the first suspect that is confirmed. The search may throw ScaleMoved.
void settle(const BlockProber& prober, BlockVerdicts& verdicts, CheckId id,
            const std::function<std::vector<Suspect>()>& search);

/// Blocks of one input, with the pin at the position `top`.
class BlockMatrix {
 public:
  BlockMatrix(const BlockProber& prober, std::size_t top) : prober_(&prober), top_(top), x_(middling_input(prober)) {}

  /// All but the pin's.
  std::vector<std::size_t> positions() const;
  /// Those that are compared in pairs: in a large block, only its ends and those around each power of two.
  std::vector<std::size_t> paired_positions() const;

  std::size_t blocks_in_call() const;
  const Independence& independence() const { return prober_->session.independence(); }
  /// Row i has the outcomes of position i, block after block.
  std::vector<Outcomes> draw(std::size_t calls = 8) const;

  /// The length of the calls of `draw_ends`.
  std::size_t short_length() const { return std::max(3 * prober_->calls.block, prober_->calls.scheme.granule()); }
  /// The first block of a short call and then its last, call after call. The tensor's largest input lies between.
  std::vector<Outcomes> draw_ends(std::size_t calls) const;

  Finding finding(std::size_t position, std::string message, const std::string& observed, Cause cause) const;

 private:
  BlockInputs trial() const;

  const BlockProber* prober_;
  std::size_t top_;
  Code x_;
};

}  // namespace sraudit::quantiser
