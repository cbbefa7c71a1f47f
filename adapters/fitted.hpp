#pragma once

#include <memory>
#include <sraudit/adapters/kernel.hpp>

/// Views under which a kernel takes any flat call, whatever it asks of its own. The kernel must outlive the view.
namespace sraudit {

/// What a kernel asks of its calls, or does to them.
struct Habits {
  bool in_place = false;
  std::size_t multiple_of = 1;
  /// Its offset counts groups of this many elements.
  std::size_t offset_unit = 1;
};

/// Pads each flat call to a length that the kernel takes, by repeating its last element. With a fixed shape no call may
/// be longer than that.
std::unique_ptr<Kernel> fitted(Kernel& kernel, Habits habits);

/// Gives each flat call the kernel's fixed shape, or else one row, or if it is long many. It goes beneath `fitted`.
std::unique_ptr<Kernel> in_rows(Kernel& kernel, std::size_t multiple_of);

/// Makes a call for each value of the operands that are one scalar for a call. Bit i stands for operand i.
std::unique_ptr<Kernel> with_scalar_operands(Kernel& kernel, std::uint8_t operands);

}  // namespace sraudit
