#pragma once

#include <sraudit/adapters/tiles.hpp>
#include <sraudit/properties/quantiser/blocks/tally.hpp>

/// The calls that are not a row of whole blocks: real matrices, and calls whose last blocks are partial.
namespace sraudit::quantiser {

struct Form {
  /// A call without one is flat.
  Tensor tensor;
  std::size_t size = 0;
  Tiling tiling;
  /// An error of the kernel only says that it takes no such call.
  bool may_be_refused = false;

  bool is_ragged() const { return !tiling.is_whole(tiling[tiling.count() - 1]); }
  /// "a transposed tensor of 37 x 224", or "a call of 65 elements".
  std::string name() const;
  /// "[3, 17]", or "element 17".
  std::string name_place(std::size_t place) const;
  /// Gives a finding's witness the tensor's own indices.
  void locate(Finding& finding, std::size_t place) const;
};

/// Those that the kernel may be given. One that is not contiguous follows the same one that is.
std::vector<Form> plan_forms(const BlockProber& prober);

}  // namespace sraudit::quantiser
