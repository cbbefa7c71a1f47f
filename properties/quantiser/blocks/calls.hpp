#pragma once

#include <sraudit/properties/quantiser/blocks/intake.hpp>
#include <sraudit/properties/run/prober.hpp>

namespace sraudit::quantiser {

/// What a block's elements are judged against. An element's target is x * tensor / scale + zero_point.
struct Scaling {
  Real scale = 1;
  Real tensor = 1;
  Real zero_point = 0;

  bool operator==(const Scaling&) const = default;
};

/// What the blocks of one call have in common.
struct Setting {
  /// Unless it is 0, the call ends with a block of this input, which is its largest and so fixes the tensor scale.
  Code anchor = 0;
  /// For a kernel that is given them.
  Code scale = 0;
  std::int32_t zero_point = 0;

  bool operator==(const Setting&) const = default;
};

/// Makes a quantiser's calls in the workspace that a parent process can read, and shows one of its outputs as if that
/// were the only one: its blocks in a row, its elements in y and its scales next.
class Calls {
 public:
  Calls(Kernel& tested, Workspace& memory, const Options& given, int shown);

  /// Room for that many elements, in whole blocks. What a call needs beyond them is filled in.
  Call prepare(std::size_t size, const Setting& setting, int thread = 0, std::size_t shift = 0) const;
  /// Room for just those elements, in a tensor if that is set. The caller puts in any anchor.
  Call prepare_exactly(std::size_t size, const Tensor& tensor, const Setting& setting, int thread = 0,
                       std::size_t shift = 0) const;
  /// Returns the call with the output that is shown in front. The other one takes its place.
  Call run(const Call& call, int thread = 0) const;
  /// Strikes from the record a call that threw, when that is no failure.
  void forget_call() const { Runner(kernel, workspace, 0).forget_call(); }
  /// Takes a call's elements from the session's budget. Throws OutOfBudget.
  static void pay(CastSession& session, const Call& call);
  /// Pays for a call, and runs it with fresh randomness.
  Call draw(CastSession& session, Call call) const;

  /// The codes that decide a block's scaling: cheaper to compare than to decode.
  std::pair<Code, Code> scale_codes(const Call& done, std::size_t index) const {
    if (scheme.is_given()) return {};
    if (scheme.has_zero_point) return {done.results[1].get(index), done.results[2].get(index)};
    return {done.results[1].get(index), scheme.has_tensor_scale ? done.results[2].get(0) : 0};
  }
  /// Whether the first blocks of a call all have the same.
  bool has_one_scaling(const Call& done, std::size_t blocks) const;
  Scaling scaling(const Call& done, std::size_t index, const Setting& setting) const;

  /// Blocks are then too long for each position, and each kind of block in each binade, to get its own probes.
  bool is_large() const { return block > 1024; }

  Kernel& kernel;
  Workspace& workspace;
  const Intake intake;
  /// As probes see the kernel.
  const Signature& signature;
  const Scheme scheme;
  const int output;
  /// Where the scale is given, elements are only taken in groups of this size.
  const std::size_t block;
  const Domain inputs;
  const Domain scales;
  /// As the user gave them. A session has those of the cast under the pin.
  const Options& options;

 private:
  void transpose(Column column, std::size_t size) const;

  Code filler_;
};

/// Fills `count` blocks with copies of one.
void repeat_block(Column x, std::span<const Code> block, std::size_t count);

}  // namespace sraudit::quantiser
