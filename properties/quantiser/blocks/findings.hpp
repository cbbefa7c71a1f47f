#pragma once

#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/quantiser/blocks/tally.hpp>

/// The parts that all findings on a quantiser are made of.
namespace sraudit::quantiser {

/// A finding whose witness is the block's input at `position`. Its replay repeats the audit.
Finding finding_at(const BlockProber& prober, const BlockInputs& trial, std::size_t position, const Source& source,
                   Cause cause, std::string message);
/// "the scale 0.5", with the tensor scale or the zero point where there is one.
std::string name_scaling(const BlockProber& prober, const Scaling& scaling);
/// "a block whose largest input is 7 (0x40e00000)", or with a zero point both ends of its range.
std::string name_block(const BlockProber& prober, const BlockInputs& trial);
/// "x = 7 (0x40e00000), the largest of its block, has the target 7 under the scale 1, and".
std::string name_element(const BlockProber& prober, const BlockInputs& trial, Code x, const Scaling& scaling);
/// Exact where that is short.
std::string real_text(Real value);

/// Keeps the simplest of the blocks that show one fault, and the binades of them all.
class Occurrences {
 public:
  struct Occurrence {
    const BlockTally* tally = nullptr;
    const ScaleTally* under = nullptr;
    const ElementTally* element = nullptr;
  };

  void add(const BlockProber& prober, const Occurrence& occurrence);
  explicit operator bool() const { return simplest_.tally != nullptr; }
  const Occurrence& operator*() const { return simplest_; }

  /// Its witness is the simplest occurrence's element, or else that block's largest input.
  Finding finding(const BlockProber& prober, Cause cause, std::string message) const;

 private:
  Occurrence simplest_;
  std::tuple<int, int, int> intricacy_;
  Extent extent_;
};

/// A finding about a block's largest input, which `--at` replays if the block was in a plain call.
Finding block_finding(const BlockProber& prober, const Occurrences& seen, Cause cause, std::string message);

/// What was due and what came, of an element with a wrong result.
Finding wrong_result_finding(const BlockProber& prober, const Occurrences& seen, Cause cause, std::string message);

}  // namespace sraudit::quantiser
