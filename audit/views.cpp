#include <sraudit/audit/views.hpp>

#include <numeric>
#include <sraudit/adapters/arrays.hpp>
#include <sraudit/adapters/device/device.hpp>
#include <sraudit/adapters/fitted.hpp>
#include <sraudit/adapters/tiles.hpp>
#include <sraudit/adapters/views.hpp>
#include <sraudit/properties/contract/layout.hpp>
#include <sraudit/properties/contract/vendors.hpp>
#include <sraudit/properties/run/lengths.hpp>

namespace sraudit {
namespace {

/// The slots of a vendor's first reading, whichever one the kernel turned out to follow.
int grouping(const Signature& signature, Contract contract) {
  contract.reading.clear();
  return slots_of(readings(contract, signature).front());
}

}  // namespace

Views::Views(Kernel& kernel, const Options& options, int slot)
    : contracts(readings(options.contract, kernel.signature())),
      // A quantiser's slots are audited together.
      lanes(kernel.signature().shape.op == Op::block
                ? 1
                : std::max(kernel.signature().shape.lanes, grouping(kernel.signature(), options.contract))),
      packing(kernel.signature().shape.packing),
      whole(&kernel) {
  // A device function takes one element, whatever the length.
  if (DeviceKernel::of(kernel) == nullptr) fit(options);
  if (packing != Packing::none) whole = keep(unpacked(*whole));
  const std::uint64_t reserved = contracts.front().reserved_bits & low_mask(kernel.signature().randomness.bits);
  const std::size_t longest = options.longest.value_or(lanes > 1 ? longest_slow_call : usual_longest_call);
  one = lanes > 1 || reserved != 0 ? keep(slot_of(*whole, lanes, slot, reserved, longest)) : whole;
}

void Views::fit(const Options& options) {
  const Signature& signature = whole->signature();
  Habits habits{options.in_place, options.multiple_of.value_or(1), options.offset_unit};
  const bool is_shaped = signature.shape.tensors.kind >= Tensors::Kind::matrix;
  if (is_shaped) whole = keep((signature.shape.op == Op::block ? in_tiles : in_rows)(*whole, habits.multiple_of));
  // A quantiser's tiles see to the multiple.
  if (is_shaped && signature.shape.op == Op::block) habits.multiple_of = 1;
  const std::size_t fixed = fixed_length(whole->signature());
  if (is_shaped || habits.in_place || habits.multiple_of > 1 || habits.offset_unit > 1 || whole->compiles_each_shape())
    whole = keep(fitted(*whole, habits));
  if (options.scalar_operands != 0) whole = keep(with_scalar_operands(*whole, options.scalar_operands));
  if (fixed == 0 && !options.longest) return;
  // Room is left for what `fitted` adds.
  const std::size_t most = fixed != 0 ? fixed : *options.longest - *options.longest % habits.multiple_of;
  whole = keep(in_pieces(*whole, most - (habits.offset_unit - 1)));
}

Tensors few_tensors(const Signature& signature, const Options& options, bool is_flat) {
  const Shape& shape = signature.shape;
  const std::array<std::size_t, 2> tile =
      shape.op == Op::block ? shape.results.front().tile : std::array<std::size_t, 2>{1, 1};
  const std::size_t block = shape.op == Op::block ? shape.results.front().sharing : 1;
  const std::size_t side = has_whole_result(signature) ? 2053 : 257;
  const auto extent = [&](std::size_t usual, std::size_t own, std::size_t step) {
    step = std::lcm(step, own == Port::whole_axis ? 1 : own);
    return own == Port::whole_axis ? block : rounded_up(usual, step);
  };
  const std::size_t step =
      std::lcm<std::size_t>(options.multiple_of.value_or(1), shape.op == Op::block ? 1 : granule(signature));
  if (is_flat) return {Tensors::Kind::fixed, {extent(side * (side + 6), granule(signature), step)}, true};
  return {Tensors::Kind::fixed, {extent(side, tile[0], 1), extent(side + 6, tile[1], step)}, true};
}

}  // namespace sraudit
